// Cropping and resizing packed frames. `frames` holds a source and an output address for each.

struct Fours : Frame {
    DEVICE Fours(u8* const* frames, const Resize& spec)
        : Frame{{frames[2 * blockIdx.z], spec.across.size, spec.down.size}, EDGE} {}

    DEVICE void read(int x, int y, u32 (&words)[4]) const {
        const uint4 pixels = four(x, y);
        words[0] = pixels.x, words[1] = pixels.y, words[2] = pixels.z, words[3] = pixels.w;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) resample(u8* const* frames, const Resize spec) {
    resize<4>(Fours(frames, spec), spec, frames[2 * blockIdx.z + 1]);
}

constexpr int ROWS = 16;  // that a thread enlarges, four pixels of each

DEVICE float2 two_weights(const ResizeTaps& taps, int i) {
    return {taps.weight(i, 0), taps.count > 1 ? taps.weight(i, 1) : 0};
}

DEVICE Rgb blend(float2 weights, Rgb first, Rgb second) {
    Rgb sum = {0, 0, 0};
    add(sum, weights.x, first), add(sum, weights.y, second);
    return sum;
}

// The same sums where nothing shrinks. There are then two taps each way, so a thread keeps its two
// source rows in registers as it moves down.
extern "C" __global__ void __launch_bounds__(THREADS / 2, 4) enlarge(u8* const* frames, const Resize spec) {
    const int x = 4 * (blockIdx.x * 32 + threadIdx.x % 32);
    const int top = ROWS * (blockIdx.y * (THREADS / 64) + threadIdx.x / 32);
    if (x >= spec.width || top >= spec.height) return;
    const Fours source(frames, spec);
    u8* const out = frames[2 * blockIdx.z + 1];
    int columns[4][2], row = spec.down.first(top) - 2;
    float2 across[4];
    Rgb upper[4][2], lower[4][2] = {};
    for (int n = 0; n < 4; ++n) {
        const int own = min(x + n, spec.width - 1);
        for (int k = 0; k < 2; ++k) columns[n][k] = spec.across.border(spec.across.first(own) + k);
        across[n] = two_weights(spec.across, own);
    }
    for (int y = top; y < min(top + ROWS, spec.height); ++y) {
        for (const int first = spec.down.first(y); row < first; ++row) {
            const u8* later = source.pixels + 3 * (spec.down.border(row + 4) * source.width + columns[0][0]);
            asm volatile("prefetch.global.L1 [%0];" ::"l"(later));
            for (int n = 0; n < 4; ++n) {
                for (int k = 0; k < 2; ++k) {
                    upper[n][k] = lower[n][k];
                    lower[n][k] = unpack(source.word(columns[n][k], spec.down.border(row + 2)));
                }
            }
        }
        const float2 down = two_weights(spec.down, y);
        u32 words[4];
        for (int n = 0; n < 4; ++n) {
            const Rgb left = blend(down, upper[n][0], lower[n][0]), right = blend(down, upper[n][1], lower[n][1]);
            words[n] = pack(blend(across[n], left, right));
        }
        store(out, spec.width, x, y, words);
    }
}
