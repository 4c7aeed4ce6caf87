// Reading a picture between its pixels. Positions are pixel indices: (0, 0) is the first centre.

enum Interpolation { NEAREST, LINEAR, CUBIC };
enum Border { CONSTANT, EDGE, REFLECT };

constexpr float FAR = 4e6f;  // positions are held within this, where WHOLE still rounds them
constexpr int REACH = 2;     // no tap is further than this from its position

// Consecutive packed pixels, read as aligned words and shifted into place.
template <int WORDS>
DEVICE void load_bytes(const u8* first, int count, u32 (&words)[WORDS]) {
    const u32 skew = (u64)first & 3;
    const u32* aligned = (const u32*)(first - skew);
    u32 raw[WORDS + 1];
#pragma unroll
    for (int i = 0; i <= WORDS; ++i) raw[i] = 4 * i < count || 4 * i < count + skew ? __ldg(aligned + i) : 0;
#pragma unroll
    for (int i = 0; i < WORDS; ++i) words[i] = __funnelshift_r(raw[i], raw[i + 1], 8 * skew);
}

DEVICE uint4 four_of(const u32 (&bytes)[3]) {
    return {bytes[0], __byte_perm(bytes[0], bytes[1], 0x543), __byte_perm(bytes[1], bytes[2], 0x432), bytes[2] >> 8};
}

// Not inlined, as it is long and seldom needed.
__device__ __noinline__ u32 beyond(const Packed frame, int border, int x, int y) {
    if (border == EDGE) return frame.word(clamped(x, frame.width), clamped(y, frame.height));
    return frame.word(reflected(x, frame.width), reflected(y, frame.height));
}

// A frame in global memory, and what lies beyond its edges.
struct Frame : Packed {
    int border;
    u32 fill;

    DEVICE u32 tap(int x, int y) const {
        if ((u32)x < (u32)width && (u32)y < (u32)height) return word(x, y);
        return border == CONSTANT ? fill : beyond(*this, border, x, y);
    }

    // Whether these pixels, and the whole words that they lie in, are inside the frame.
    DEVICE bool holds(int x, int y, int count) const {
        return x > 0 && x + count < width && (u32)y < (u32)height;
    }

    DEVICE uint2 two(int x, int y) const {
        if (!holds(x, y, 2)) return {tap(x, y), tap(x + 1, y)};
        u32 w[2];
        load_bytes(pixels + 3 * (y * width + x), 6, w);
        return {w[0], __byte_perm(w[0], w[1], 0x543)};
    }

    DEVICE uint4 four(int x, int y) const {
        if (!holds(x, y, 4)) return {tap(x, y), tap(x + 1, y), tap(x + 2, y), tap(x + 3, y)};
        u32 w[3];
        load_bytes(pixels + 3 * (y * width + x), 12, w);
        return four_of(w);
    }
};

// A part of a frame in shared memory, a word a pixel, with the border already applied.
struct Staged {
    const u32* words;
    int pitch, origin;  // `origin` is where pixel (0, 0) would be

    DEVICE u32 tap(int x, int y) const { return words[y * pitch + x + origin]; }
    DEVICE uint2 two(int x, int y) const { return {tap(x, y), tap(x + 1, y)}; }
    DEVICE uint4 four(int x, int y) const { return {tap(x, y), tap(x + 1, y), tap(x + 2, y), tap(x + 3, y)}; }
};

template <bool DIVIDES>
DEVICE float2 project(const float* m, float x, float y) {
    const float scale = DIVIDES ? 1 / fmaf(m[7], y, fmaf(m[6], x, m[8])) : 1;
    return {scale * fmaf(m[1], y, fmaf(m[0], x, m[2])), scale * fmaf(m[4], y, fmaf(m[3], x, m[5]))};
}

DEVICE float held(float position) { return fminf(fmaxf(position, -FAR), FAR); }

struct Split {
    int whole;
    float fraction;
};

DEVICE Split split(float position) {
    const float floored = __fadd_rd(position, WHOLE);
    return {(int)(__float_as_uint(floored) - WHOLE_BITS), position - (floored - WHOLE)};
}

// Adds two neighbours to 16.16 fixed-point sums; they share a weight of `total` out of 65535.
DEVICE void add_pair(u32 (&sums)[3], uint2 pixels, float right, float total) {
    const u32 weights = __byte_perm(__float_as_uint(fmaf(1 - right, total, WHOLE)),
                                    __float_as_uint(fmaf(right, total, WHOLE)), 0x5410);
    const u32 red_green = __byte_perm(pixels.x, pixels.y, 0x5140);
    sums[0] = __dp2a_lo(weights, red_green, sums[0]);
    sums[1] = __dp2a_hi(weights, red_green, sums[1]);
    sums[2] = __dp2a_lo(weights, __byte_perm(pixels.x, pixels.y, 0x62), sums[2]);
}

// Keys' cubic with a = -0.75, which is OpenCV's, for the taps at -1, 0, 1 and 2.
DEVICE float4 cubic_weights(float t) {
    const float rest = 1 - t;
    return {-0.75f * t * rest * rest, (1.25f * t - 2.25f) * t * t + 1, (1.25f * rest - 2.25f) * rest * rest + 1,
            -0.75f * rest * t * t};
}

template <int INTERPOLATION, class Picture>
DEVICE u32 sample(const Picture& picture, float2 at) {
    if (INTERPOLATION == NEAREST) return picture.tap(split(at.x + 0.5f).whole, split(at.y + 0.5f).whole);
    const Split x = split(at.x), y = split(at.y);
    if (INTERPOLATION == LINEAR) {
        const u32 half = 32768 + 128;  // and what weights that add up to 65535, not 65536, leave out
        u32 sums[3] = {half, half, half};
        add_pair(sums, picture.two(x.whole, y.whole), x.fraction, fmaf(-65535, y.fraction, 65535));
        add_pair(sums, picture.two(x.whole, y.whole + 1), x.fraction, 65535 * y.fraction);
        return __byte_perm(__byte_perm(sums[0], sums[1], 0x62), sums[2], 0x610);
    }
    const float4 across = cubic_weights(x.fraction), down = cubic_weights(y.fraction);
    Rgb sum = {0, 0, 0};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
        const uint4 pixels = picture.four(x.whole - 1, y.whole - 1 + j);
        Rgb line = {0, 0, 0};
        add(line, across.x, unpack(pixels.x)), add(line, across.y, unpack(pixels.y));
        add(line, across.z, unpack(pixels.z)), add(line, across.w, unpack(pixels.w));
        add(sum, j == 0 ? down.x : j == 1 ? down.y : j == 2 ? down.z : down.w, line);
    }
    return pack(sum);
}
