// Warp, blur and colour in one launch over a batch.
//
// A block makes one tile. It warps the tile and a halo around it into shared memory, blurs that
// downwards into floats, and then blurs across, colours and stores four pixels a thread.

// Fewer registers a thread let more blocks hide one another's waits, where a card can run so many.
#if __CUDA_ARCH__ == 750
constexpr int MIN_BLOCKS = 4, MIN_BLOCKS_UNBLURRED = 4;
#else
constexpr int MIN_BLOCKS = 5, MIN_BLOCKS_UNBLURRED = 6;
#endif
constexpr int STRIP = 8;  // rows that one thread blurs downwards, so that it reads each pixel once

template <int HALO>
struct Tile {
    static constexpr int PITCH = TILE_WIDTH + 2 * HALO, FLOAT_PITCH = (PITCH + 3) / 4 * 4;
    static constexpr int PLANE = FLOAT_PITCH * TILE_HEIGHT;

    const Batch& batch;
    u32* words;
    float weights[HALO + 1];

    DEVICE float* planes() const { return (float*)(words + PITCH * (TILE_HEIGHT + 2 * HALO)); }

    DEVICE void load_weights(int axis) {
#pragma unroll
        for (int k = 0; k <= HALO; ++k) weights[k] = __ldg(batch.blur_weights(axis) + k);
    }

    DEVICE void blur_down(int i, int top) const {
        Rgb sums[STRIP] = {};
#pragma unroll
        for (int j = 0; j < STRIP + 2 * HALO; ++j)
            spread<HALO>(sums, weights, j, unpack(words[(top + j) * PITCH + i]));
#pragma unroll
        for (int k = 0; k < STRIP; ++k) {
            float* at = planes() + (top + k) * FLOAT_PITCH + i;
            at[0] = sums[k].r, at[PLANE] = sums[k].g, at[2 * PLANE] = sums[k].b;
        }
    }

    DEVICE void blur_across(int i, int j, u32 (&out)[4]) const {
        Rgb sums[4] = {};
#pragma unroll
        for (int n = 0; n < 4 + 2 * HALO; n += 4) {
            const float4* at = (const float4*)(planes() + j * FLOAT_PITCH + i + n);
            const float4 r = at[0], g = at[PLANE / 4], b = at[PLANE / 2];
            spread<HALO>(sums, weights, n, {r.x, g.x, b.x}), spread<HALO>(sums, weights, n + 1, {r.y, g.y, b.y});
            spread<HALO>(sums, weights, n + 2, {r.z, g.z, b.z}), spread<HALO>(sums, weights, n + 3, {r.w, g.w, b.w});
        }
        const float mix = batch.row().mix;
        if (mix == 1)
            for (int k = 0; k < 4; ++k) out[k] = pack(sums[k]);
        else
            for (int k = 0; k < 4; ++k) out[k] = mixed(mix, words[(j + HALO) * PITCH + i + HALO + k], sums[k]);
    }

    DEVICE void finish() {
        if (HALO > 0) {
            load_weights(1);
#pragma unroll 1
            for (u32 task = threadIdx.x; task < PITCH * TILE_HEIGHT / STRIP; task += THREADS)
                blur_down(task % PITCH, task / PITCH * STRIP);
            load_weights(0);
            __syncthreads();
        }
        const int i = threadIdx.x % (TILE_WIDTH / 4) * 4;
#pragma unroll 1
        for (int j = threadIdx.x / (TILE_WIDTH / 4); j < TILE_HEIGHT; j += 4 * THREADS / TILE_WIDTH) {
            __align__(16) u32 out[4];
            if (HALO > 0)
                blur_across(i, j, out);
            else
                *(uint4*)out = *(const uint4*)(words + j * PITCH + i);
            finish_four(batch, blockIdx.x * TILE_WIDTH + i, blockIdx.y * TILE_HEIGHT + j, out);
        }
    }
};

template <int HALO, int... OTHERS>
DEVICE void finish_tile(const Batch& batch, int halo, u32* words) {
    if (halo == HALO)
        Tile<HALO>{batch, words}.finish();
    else if constexpr (sizeof...(OTHERS) > 0)
        finish_tile<OTHERS...>(batch, halo, words);
}

template <int INTERPOLATION, int KIND, int... HALOS>
__global__ void __launch_bounds__(THREADS, sizeof...(HALOS) > 1 ? MIN_BLOCKS : MIN_BLOCKS_UNBLURRED)
    filter(const Batch batch) {
    extern __shared__ __align__(16) u32 tile[];
    const int halo = warp_tile<INTERPOLATION, KIND>(batch, sizeof...(HALOS) > 1 ? batch.row().halo : 0, tile);
    __syncthreads();
    finish_tile<HALOS...>(batch, halo, tile);
}
