// Pin's thin-plate spline: an affine map, plus weight · r² · ln r² for each pin at distance r.
//
// The terms of crowded pins are large and cancel, which float32 would miss by up to a pixel. So
// ln r² is split into ln R, with R about the pin's squared distance from the tile, and the small
// rest. The first parts add up to a quadratic, which is worked out once a tile, in doubles.

constexpr float NEAR = 1.f / 1024;  // added to R, so that it is never 0: (32 pixels)² in a bend's units

struct Quadratic {
    float2 center;
    float terms[2][4];  // for x and y, the coefficients of 1, dx, dy and dx² + dy²
};

struct Bend {
    const float* to_bend;  // then a float4 a pin, and then route.py's whole table in doubles
    int count;

    DEVICE Bend(const Batch& batch)
        : to_bend(batch.bends + blockIdx.z * 12 * (batch.pin_count + 3)), count(batch.pin_count) {}

    DEVICE const float4* pins() const { return (const float4*)to_bend + 3; }

    DEVICE static Quadratic& quadratic() {
        __shared__ Quadratic of_tile;
        return of_tile;
    }

    // Called by one whole warp, with the output index of the tile's middle.
    DEVICE void prepare(float x, float y) const {
        const float2 seen = project<true>(to_bend, x, y);  // not finite on the horizon
        const float2 center = {fminf(fmaxf(seen.x, -32), 32), fminf(fmaxf(seen.y, -32), 32)};
        const double(*table)[4] = (const double(*)[4])(pins() + count);
        const int lane = threadIdx.x % 32, axis = lane / 16;
        if (lane == 0) quadratic().center = center;
        double terms[4] = {};
        if (lane % 16 == 0) {
            terms[1] = table[count + 1][2 + axis], terms[2] = table[count + 2][2 + axis];
            terms[0] = table[count][2 + axis] + terms[1] * center.x + terms[2] * center.y;
        }
        for (int k = lane % 16; k < count; k += 16) {
            const double ex = center.x - table[k][0], ey = center.y - table[k][1], squared = ex * ex + ey * ey;
            const double weight = table[k][2 + axis] * log(squared + NEAR);
            terms[0] += weight * squared, terms[1] += weight * 2 * ex, terms[2] += weight * 2 * ey, terms[3] += weight;
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            for (int apart = 8; apart; apart /= 2) terms[i] += __shfl_xor_sync(~0u, terms[i], apart);
            if (lane % 16 == 0) quadratic().terms[axis][i] = terms[i];
        }
    }

    DEVICE float2 operator()(float x, float y) const {
        const Quadratic& q = quadratic();
        const float2 p = project<true>(to_bend, x, y), d = {p.x - q.center.x, p.y - q.center.y};
        const float squared = d.x * d.x + d.y * d.y;
        float u = q.terms[0][1] * d.x + q.terms[0][2] * d.y + q.terms[0][3] * squared;
        float v = q.terms[1][1] * d.x + q.terms[1][2] * d.y + q.terms[1][3] * squared;
        for (int k = 0; k < count; ++k) {
            const float4 pin = __ldg(pins() + k);
            const float ex = q.center.x - pin.x, ey = q.center.y - pin.y, R = ex * ex + ey * ey + NEAR;
            const float beyond = squared - NEAR + 2 * (d.x * ex + d.y * ey);  // r² − R
            const float rest = (R + beyond) * log1pf(fmaxf(__fdividef(beyond, R), -0.99999994f));
            u += pin.z * rest, v += pin.w * rest;
        }
        return {q.terms[0][0] + u, q.terms[1][0] + v};
    }
};
