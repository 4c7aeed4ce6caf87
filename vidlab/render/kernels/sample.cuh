// Reading a frame between its pixels. Positions are pixel indices: (0, 0) is the first centre.

enum Interpolation { NEAREST, LINEAR };
enum Border { CONSTANT, EDGE, REFLECT };

constexpr float FAR = 4e6f;  // positions are held within this, where WHOLE still rounds them

// Two neighbouring pixels as (r0, r1, g0, g1) and (b0, b1), the order that dp2a multiplies in.
struct Pair {
    u32 red_green, blue;
};

struct Frame : Packed {
    int border;
    u32 fill;

    DEVICE u32 tap(int x, int y) const {
        if (border == EDGE) return word(clamped(x, width), clamped(y, height));
        if (border == REFLECT) return word(reflected(x, width), reflected(y, height));
        return (u32)x < (u32)width && (u32)y < (u32)height ? word(x, y) : fill;
    }

    DEVICE Pair pair(int x, int y) const {
        const u32 left = tap(x, y), right = tap(x + 1, y);
        return {__byte_perm(left, right, 0x5140), __byte_perm(left, right, 0x62)};
    }

    // Whether linear taps anywhere in this range, and the words they are read in, are inside.
    DEVICE bool surrounds(float left, float top, float right, float bottom) const {
        return left >= 1 && top >= 0 && right < width - 2 && bottom < height - 1;
    }

    // Whether only the fill is seen in this range.
    DEVICE bool misses(float left, float top, float right, float bottom) const {
        return border == CONSTANT && (right <= -1 || bottom <= -1 || left >= width || top >= height);
    }
};

// A pair from aligned words; it starts `skew` bytes into the first, and may end in a third.
DEVICE Pair aligned_pair(const u32* words, u32 skew) {
    const u32 first = __ldg(words), second = __ldg(words + 1);
    const u32 third = skew == 3 ? __ldg(words + 2) : 0;
    const u32 low = __funnelshift_r(first, second, 8 * skew), high = __funnelshift_r(second, third, 8 * skew);
    return {__byte_perm(low, high, 0x4130), __byte_perm(low, high, 0x52)};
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

// Two 16-bit weights in one word, that share `total` between a left and a right pixel.
DEVICE u32 weights(float right, float total) {
    return __byte_perm(__float_as_uint(fmaf(1 - right, total, WHOLE)),
                       __float_as_uint(fmaf(right, total, WHOLE)), 0x5410);
}

DEVICE u32 blend(Pair top, Pair bottom, float right, float down) {
    const u32 upper = weights(right, 65535 - 65535 * down), lower = weights(right, 65535 * down);
    const u32 half = 32768 + 128;  // and what weights that add up to 65535, not 65536, leave out
    const u32 r = __dp2a_lo(upper, top.red_green, __dp2a_lo(lower, bottom.red_green, half));
    const u32 g = __dp2a_hi(upper, top.red_green, __dp2a_hi(lower, bottom.red_green, half));
    const u32 b = __dp2a_lo(upper, top.blue, __dp2a_lo(lower, bottom.blue, half));
    return __byte_perm(__byte_perm(r, g, 0x62), b, 0x610);
}

__device__ __noinline__ u32 linear_at_border(const Frame frame, float u, float v) {
    const Split x = split(held(u)), y = split(held(v));
    return blend(frame.pair(x.whole, y.whole), frame.pair(x.whole, y.whole + 1), x.fraction, y.fraction);
}

// Where the frame surrounds the position. With ROWS_ALIKE, a row is a whole number of words.
template <bool ROWS_ALIKE>
DEVICE u32 linear_inside(const Frame& frame, float u, float v) {
    const Split x = split(u), y = split(v);
    const u32 skew = (u64)frame.pixels & 3, pitch = 3 * frame.width;
    const u32* words = (const u32*)(frame.pixels - skew);
    const u32 above = skew + y.whole * pitch + 3 * x.whole, below = above + pitch;
    const Pair top = aligned_pair(words + above / 4, above % 4);
    const Pair bottom = ROWS_ALIKE ? aligned_pair(words + above / 4 + pitch / 4, above % 4)
                                   : aligned_pair(words + below / 4, below % 4);
    return blend(top, bottom, x.fraction, y.fraction);
}

template <int INTERPOLATION>
DEVICE u32 sample(const Frame& frame, float u, float v) {
    if (INTERPOLATION == NEAREST) return frame.tap(split(held(u) + 0.5f).whole, split(held(v) + 0.5f).whole);
    if (frame.surrounds(u, v, u, v)) return linear_inside<false>(frame, u, v);
    return frame.misses(u, v, u, v) ? frame.fill : linear_at_border(frame, u, v);
}
