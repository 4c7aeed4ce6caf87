// Pieces that all kernels share. They need no header, so NVRTC alone can compile them.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define DEVICE __device__ __forceinline__

constexpr int THREADS = 256;

// A float of this size has no fraction, so adding it rounds, and leaves the integer in the low
// bits. That is several times quicker than the conversion instructions.
constexpr float WHOLE = 12582912.0f;
constexpr u32 WHOLE_BITS = 0x4B400000;

struct Rgb {
    float r, g, b;
};

DEVICE void add(Rgb& sum, float weight, Rgb color) {
    sum.r = fmaf(weight, color.r, sum.r);
    sum.g = fmaf(weight, color.g, sum.g);
    sum.b = fmaf(weight, color.b, sum.b);
}

// A word holds one pixel: red in its lowest byte, then green, then blue.
DEVICE float channel(u32 word, int index) {
    return __uint_as_float(__byte_perm(word, WHOLE_BITS, 0x7640 + index)) - WHOLE;
}

DEVICE Rgb unpack(u32 word) { return {channel(word, 0), channel(word, 1), channel(word, 2)}; }

DEVICE u32 level(float value) {
    return __float_as_uint(fmaf(__saturatef(value * (1.0f / 255)), 255.0f, WHOLE));
}

DEVICE u32 pack(Rgb color) {
    return __byte_perm(__byte_perm(level(color.r), level(color.g), 0x40), level(color.b), 0x410);
}

// Row-major 3×4.
DEVICE Rgb transform(const float* m, Rgb c) {
    return {m[0] * c.r + m[1] * c.g + m[2] * c.b + m[3], m[4] * c.r + m[5] * c.g + m[6] * c.b + m[7],
            m[8] * c.r + m[9] * c.g + m[10] * c.b + m[11]};
}

DEVICE int clamped(int index, int size) { return min(max(index, 0), size - 1); }

// Reflects about the first and last pixel's centres: c b | a b c.
DEVICE int reflected(int index, int size) {
    if ((u32)index < (u32)size) return index;
    const int period = max(2 * size - 2, 1);
    index = abs(index) % period;
    return index < size ? index : period - index;
}

DEVICE void store(u8* pixel, u32 word) {
    pixel[0] = word;
    pixel[1] = word >> 8;
    pixel[2] = word >> 16;
}

// Those of N pixels in a row that are inside a packed frame.
template <int N>
DEVICE void store(u8* frame, int width, int x, int y, const u32 (&words)[N]) {
    u8* pixel = frame + 3 * (y * width + x);
    if constexpr (N == 4) {
        if (x + 4 <= width && ((u64)pixel & 3) == 0) {
            ((u32*)pixel)[0] = __byte_perm(words[0], words[1], 0x4210);
            ((u32*)pixel)[1] = __byte_perm(words[1], words[2], 0x5421);
            ((u32*)pixel)[2] = __byte_perm(words[2], words[3], 0x6542);
            return;
        }
    }
    for (int k = 0; k < N; ++k)
        if (x + k < width) store(pixel + 3 * k, words[k]);
}

// A frame of packed RGB.
struct Packed {
    const u8* pixels;
    int width, height;

    DEVICE u32 word(int x, int y) const {
        const u8* pixel = pixels + 3 * (y * width + x);
        return __ldg(pixel) | __ldg(pixel + 1) << 8 | __ldg(pixel + 2) << 16;
    }
};
