// Warp, blur and colour in one launch over a batch. The structs are mirrored in cuda_filter.py.
//
// A block makes one tile. It warps the tile and a halo around it into shared memory, blurs that
// downwards into floats, and then blurs across, colours and stores four pixels a thread.

constexpr int TILE_WIDTH = 64, TILE_HEIGHT = 32;
constexpr int STRIP = 8;  // rows that one thread blurs downwards, so that it reads each pixel once

// One a frame.
struct Row {
    const u8* source;
    u8* output;
    float sampling[9];  // output index to source index
    float color[12];
    float mix;  // x + mix · (blurred − x)
    int halo;   // the blur's radius, raised to one of those that the kernel is compiled for
    int radius;
};

struct Batch {
    const Row* rows;
    const float* weights;  // a row a frame, from the centre outwards
    int weight_count;
    int source_width, source_height, width, height;
    int border;
    u32 fill;
    int has_color;
};

DEVICE u32 finish(const Batch& batch, const Row& row, u32 word) {
    return batch.has_color ? pack(transform(row.color, unpack(word))) : word;
}

DEVICE u32 mixed(float mix, u32 original, Rgb blurred) {
    Rgb sum = {0, 0, 0};
    add(sum, 1 - mix, unpack(original));
    add(sum, mix, blurred);
    return pack(sum);
}

// Calls `pixel(x, y)` for the tile's own columns, over the halo's rows too. A warp takes a patch
// of 8×4, which keeps its reads close together at any angle.
template <class Pixel>
DEVICE void for_columns(int halo, u32* tile, Pixel pixel) {
    const int i = threadIdx.x / 4, pitch = TILE_WIDTH + 2 * halo;
    int j = threadIdx.x % 4;
    const float x = (int)blockIdx.x * TILE_WIDTH + i;
    float y = (int)blockIdx.y * TILE_HEIGHT - halo + j;
    u32* at = tile + j * pitch + halo + i;
    for (; j + 12 < TILE_HEIGHT + 2 * halo; j += 16, y += 16, at += 16 * pitch) {
        u32 words[4];  // four loads in flight
#pragma unroll
        for (int k = 0; k < 4; ++k) words[k] = pixel(x, y + 4 * k);
#pragma unroll
        for (int k = 0; k < 4; ++k) at[4 * k * pitch] = words[k];
    }
#pragma unroll 1
    for (; j < TILE_HEIGHT + 2 * halo; j += 4, y += 4, at += 4 * pitch) *at = pixel(x, y);
}

// The same for the halo's columns, left and right of the tile.
template <class Pixel>
DEVICE void for_sides(int halo, u32* tile, Pixel pixel) {
    const int pitch = TILE_WIDTH + 2 * halo, count = 2 * halo * (TILE_HEIGHT + 2 * halo);
#pragma unroll 1
    for (int task = THREADS - 1 - threadIdx.x; task < count; task += THREADS) {
        const int j = __fdividef(task + 0.5f, 2 * halo), side = task - j * 2 * halo;
        const int i = side < halo ? side : side + TILE_WIDTH;
        tile[j * pitch + i] = pixel((int)blockIdx.x * TILE_WIDTH - halo + i, (int)blockIdx.y * TILE_HEIGHT - halo + j);
    }
}

DEVICE float reflected(float position, int size) {
    return position >= 0 && position < size ? position : reflected((int)position, size);
}

// Returns the halo that is left to blur with: none where the tile shows only the fill.
template <int INTERPOLATION, bool PERSPECTIVE>
DEVICE int warp_tile(const Batch& batch, const Row& row, int halo, u32* tile) {
    const Frame frame = {{row.source, batch.source_width, batch.source_height}, batch.border, batch.fill};
    float m[9];
    for (int i = 0; i < 9; ++i) m[i] = row.sampling[i];
    const auto map = [&](float x, float y) {
        const float scale = PERSPECTIVE ? 1 / fmaf(m[7], y, fmaf(m[6], x, m[8])) : 1;
        return make_float2(scale * fmaf(m[1], y, fmaf(m[0], x, m[2])), scale * fmaf(m[4], y, fmaf(m[3], x, m[5])));
    };
    const auto fill_tile = [&](auto pixel) {
        for_columns(halo, tile, pixel);
        for_sides(halo, tile, pixel);
        return halo;
    };

    if (!PERSPECTIVE) {
        const float x = blockIdx.x * TILE_WIDTH + (TILE_WIDTH - 1) / 2.0f, half_width = (TILE_WIDTH - 1) / 2.0f + halo;
        const float y = blockIdx.y * TILE_HEIGHT + (TILE_HEIGHT - 1) / 2.0f, half_height = (TILE_HEIGHT - 1) / 2.0f + halo;
        // Half a pixel more covers rounding. Taps that the picture's edge reflects stay in range.
        const float2 center = map(x, y);
        const float across = fabsf(m[0]) * half_width + fabsf(m[1]) * half_height + 0.5f;
        const float down = fabsf(m[3]) * half_width + fabsf(m[4]) * half_height + 0.5f;
        const float left = center.x - across, right = center.x + across, top = center.y - down, bottom = center.y + down;
        if (frame.misses(left, top, right, bottom)) {
            for_columns(0, tile, [&](float, float) { return frame.fill; });
            return 0;
        }
        const bool reflects = halo && (x < half_width || y < half_height || x + half_width >= batch.width || y + half_height >= batch.height);
        if (INTERPOLATION == LINEAR && !reflects && frame.width % 4 == 0 && frame.surrounds(left, top, right, bottom))
            return fill_tile([&](float x, float y) {
                const float2 at = map(x, y);
                return linear_inside<true>(frame, at.x, at.y);
            });
    }
    return fill_tile([&](float x, float y) {
        const float2 at = halo ? map(reflected(x, batch.width), reflected(y, batch.height)) : map(x, y);
        return sample<INTERPOLATION>(frame, at.x, at.y);
    });
}

DEVICE void store_four(const Batch& batch, const Row& row, int i, int j, u32 (&words)[4]) {
    const int x = blockIdx.x * TILE_WIDTH + i, y = blockIdx.y * TILE_HEIGHT + j;
    if (y >= batch.height) return;
    for (int k = 0; k < 4; ++k) words[k] = finish(batch, row, words[k]);
    u8* pixel = row.output + 3 * (y * batch.width + x);
    if (x + 4 <= batch.width && ((u64)pixel & 3) == 0) {
        ((u32*)pixel)[0] = __byte_perm(words[0], words[1], 0x4210);
        ((u32*)pixel)[1] = __byte_perm(words[1], words[2], 0x5421);
        ((u32*)pixel)[2] = __byte_perm(words[2], words[3], 0x6542);
    } else {
        for (int k = 0; k < 4; ++k)
            if (x + k < batch.width) store(pixel + 3 * k, words[k]);
    }
}

template <int HALO>
DEVICE void blur_tile(const Batch& batch, const Row& row, u32* tile) {
    constexpr int PITCH = TILE_WIDTH + 2 * HALO, FLOAT_PITCH = (PITCH + 3) / 4 * 4;
    constexpr int PLANE = FLOAT_PITCH * TILE_HEIGHT;
    float* planes = (float*)(tile + PITCH * (TILE_HEIGHT + 2 * HALO));
    float weights[HALO + 1];
    if (HALO > 0) {
#pragma unroll
        for (int k = 0; k <= HALO; ++k) weights[k] = batch.weights[blockIdx.z * batch.weight_count + k];

        for (int task = threadIdx.x; task < PITCH * TILE_HEIGHT / STRIP; task += THREADS) {
            const int i = task % PITCH, top = task / PITCH * STRIP;
            Rgb sums[STRIP] = {};
#pragma unroll
            for (int j = 0; j < STRIP + 2 * HALO; ++j) {
                const Rgb color = unpack(tile[(top + j) * PITCH + i]);
#pragma unroll
                for (int k = 0; k < STRIP; ++k)
                    if (abs(j - HALO - k) <= HALO) add(sums[k], weights[abs(j - HALO - k)], color);
            }
#pragma unroll
            for (int k = 0; k < STRIP; ++k) {
                float* at = planes + (top + k) * FLOAT_PITCH + i;
                at[0] = sums[k].r, at[PLANE] = sums[k].g, at[2 * PLANE] = sums[k].b;
            }
        }
        __syncthreads();
    }
    for (int task = threadIdx.x; task < TILE_WIDTH * TILE_HEIGHT / 4; task += THREADS) {
        const int i = task % (TILE_WIDTH / 4) * 4, j = task / (TILE_WIDTH / 4);
        const u32* originals = tile + (j + HALO) * PITCH + i + HALO;
        u32 words[4];
        if (HALO == 0) {
            *(uint4*)words = *(const uint4*)originals;
        } else {
            float sums[3][4] = {};
#pragma unroll
            for (int c = 0; c < 3; ++c) {
#pragma unroll
                for (int n = 0; n < 4 + 2 * HALO; n += 4) {
                    const float4 four = *(const float4*)(planes + c * PLANE + j * FLOAT_PITCH + i + n);
                    const float values[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
                    for (int tap = 0; tap < 16; ++tap) {
                        const int k = tap / 4, distance = abs(n + tap % 4 - HALO - k);
                        if (distance <= HALO) sums[c][k] = fmaf(weights[distance], values[tap % 4], sums[c][k]);
                    }
                }
            }
#pragma unroll
            for (int k = 0; k < 4; ++k) {
                const Rgb blurred = {sums[0][k], sums[1][k], sums[2][k]};
                words[k] = row.mix == 1 ? pack(blurred) : mixed(row.mix, originals[k], blurred);
            }
        }
        store_four(batch, row, i, j, words);
    }
}

template <int HALO, int... OTHERS>
DEVICE void blur_with_halo(const Batch& batch, const Row& row, int halo, u32* tile) {
    if (halo == HALO)
        blur_tile<HALO>(batch, row, tile);
    else if constexpr (sizeof...(OTHERS) > 0)
        blur_with_halo<OTHERS...>(batch, row, halo, tile);
}

template <int INTERPOLATION, bool PERSPECTIVE, int... HALOS>
__global__ void __launch_bounds__(THREADS, 4) filter(const Batch batch) {
    extern __shared__ __align__(16) u32 tile[];
    const Row& row = batch.rows[blockIdx.z];
    const int halo = warp_tile<INTERPOLATION, PERSPECTIVE>(batch, row, sizeof...(HALOS) > 1 ? row.halo : 0, tile);
    __syncthreads();
    blur_with_halo<HALOS...>(batch, row, halo, tile);
}

struct BlurTaps {
    const float* weights;
    int count, size;

    DEVICE int first(int i) const { return i - count / 2; }
    DEVICE float weight(int, int k) const { return weights[abs(k - count / 2)]; }
    DEVICE int border(int index) const { return reflected(index, size); }
};

// Blur and colour without a warp, for radii too large for a tile.
extern "C" __global__ void __launch_bounds__(THREADS) wide_blur(const Batch batch) {
    const Row& row = batch.rows[blockIdx.z];
    const Packed source = {row.source, batch.width, batch.height};
    const float* weights = batch.weights + blockIdx.z * batch.weight_count;
    const int count = 2 * row.radius + 1, x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;
    const Rgb blurred = separable(source, BlurTaps{weights, count, batch.width},
                                  BlurTaps{weights, count, batch.height}, batch.width);
    if (x < batch.width)
        store(row.output + 3 * (y * batch.width + x), finish(batch, row, mixed(row.mix, source.word(x, y), blurred)));
}
