// Blur and colour for radii too large for a tile: downwards into floats that are stored turned, and
// then down those, which is across the picture. Both passes read memory in order.

constexpr int RUN = 16;  // outputs a thread

// `read(i)` is the colour at index i of the line. The weights are padded with 2 · RUN zeros.
template <class Read>
DEVICE void blur_run(const Batch& batch, int axis, int first, int size, Read read, Rgb (&sums)[RUN]) {
    const int radius = batch.row().radius;
    for (int start = -radius; start < RUN + radius; start += RUN) {
        float weights[2 * RUN - 1];
#pragma unroll
        for (int n = 0; n < 2 * RUN - 1; ++n) weights[n] = __ldg(batch.blur_weights(axis) + abs(start + n - RUN + 1));
        const bool inside = first + start >= 0 && first + start + RUN <= size;
#pragma unroll
        for (int j = 0; j < RUN; ++j) {
            const Rgb color = read(inside ? first + start + j : reflected(first + start + j, size));
#pragma unroll
            for (int k = 0; k < RUN; ++k) add(sums[k], weights[j - k + RUN - 1], color);
        }
    }
}

// Each frame has three planes of `width` lines, each line padded to a whole number of runs.
struct Turned {
    float* plane;
    int pitch, area;

    DEVICE Turned(const Batch& batch, float* floats) {
        pitch = (batch.height + RUN - 1) / RUN * RUN, area = pitch * batch.width;
        plane = floats + (u64)blockIdx.z * 3 * area;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS / 2) blur_down(const Batch batch, float* floats) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * RUN;
    if (x >= batch.width) return;
    const Packed source = {batch.row().source, batch.width, batch.height};
    Rgb sums[RUN] = {};
    blur_run(batch, 1, y, batch.height, [&](int row) { return unpack(source.word(x, row)); }, sums);
    const Turned turned(batch, floats);
#pragma unroll
    for (int k = 0; k < RUN; k += 4) {
        float4* at = (float4*)(turned.plane + x * turned.pitch + y + k);
        at[0] = {sums[k].r, sums[k + 1].r, sums[k + 2].r, sums[k + 3].r};
        at[turned.area / 4] = {sums[k].g, sums[k + 1].g, sums[k + 2].g, sums[k + 3].g};
        at[turned.area / 2] = {sums[k].b, sums[k + 1].b, sums[k + 2].b, sums[k + 3].b};
    }
}

extern "C" __global__ void __launch_bounds__(THREADS / 2) blur_across(const Batch batch, float* floats) {
    const int y = blockIdx.y * blockDim.x + threadIdx.x, x = blockIdx.x * RUN;
    if (y >= batch.height) return;
    const Turned turned(batch, floats);
    Rgb sums[RUN] = {};
    const auto read = [&](int column) {
        const float* at = turned.plane + column * turned.pitch + y;
        return Rgb{__ldg(at), __ldg(at + turned.area), __ldg(at + 2 * turned.area)};
    };
    blur_run(batch, 0, x, batch.width, read, sums);
    const Packed source = {batch.row().source, batch.width, batch.height};
    const float mix = batch.row().mix;
#pragma unroll
    for (int n = 0; n < RUN; n += 4) {
        u32 words[4];
#pragma unroll
        for (int k = 0; k < 4; ++k)
            words[k] = mix == 1 ? pack(sums[n + k]) : mixed(mix, source.word(min(x + n + k, batch.width - 1), y), sums[n + k]);
        finish_four(batch, x + n, y, words);
    }
}
