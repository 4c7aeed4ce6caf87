// Warping a tile of the output, and a halo around it, into shared memory.

constexpr int TILE_WIDTH = 64, TILE_HEIGHT = 32, MAX_HALO = 8;

constexpr int PREFETCH_BLOCKS = 700;  // about as many as a large card runs at once

enum MapKind { AFFINE, PERSPECTIVE, BENT };

// From an output index to a source index.
template <int KIND>
struct Map {
    float m[9];
    const Bend bend;

    DEVICE Map(const Batch& batch) : bend(batch) {
        for (int i = 0; i < 9; ++i) m[i] = batch.row().sampling[i];
    }

    DEVICE float2 operator()(float x, float y) const {
        const float2 at = KIND == BENT ? bend(x, y) : float2{x, y};
        return project<KIND != AFFINE>(m, at.x, at.y);
    }
};

// The source pixels that a rectangle of the output reads, or a width of 0 if that is not known.
struct __align__(16) Footprint {
    int left, top, width, height;
};

template <int KIND>
DEVICE Footprint footprint(const Map<KIND>& map, float left, float top, float right, float bottom) {
    if (KIND == BENT) return {};
    float2 low = {FAR, FAR}, high = {-FAR, -FAR};
    int in_front = 0;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
        const float x = corner & 1 ? right : left, y = corner & 2 ? bottom : top;
        const float2 at = map(x, y);
        low = {fminf(low.x, at.x), fminf(low.y, at.y)}, high = {fmaxf(high.x, at.x), fmaxf(high.y, at.y)};
        in_front += KIND == AFFINE || map.m[6] * x + map.m[7] * y + map.m[8] > 0.05f * fabsf(map.m[8]);
    }
    // Near the horizon, or very far out, rounding could take a position out of the corners' hull.
    if (in_front < 4 || !(fmaxf(fmaxf(-low.x, high.x), fmaxf(-low.y, high.y)) < 32768)) return {};
    const int x = (split(low.x).whole - REACH) & ~3, y = split(low.y).whole - REACH;
    return {x, y, (split(high.x).whole + REACH + 5 - x) & ~3, split(high.y).whole + REACH + 2 - y};
}

// Stores `pixel(i, j)` for each column and row of the tile and its halo.
template <int IN_FLIGHT, class Pixel>
DEVICE void fill_tile(u32* tile, int halo, Pixel pixel) {
    const int pitch = TILE_WIDTH + 2 * halo, rows = TILE_HEIGHT + 2 * halo;
    const int i = threadIdx.x % TILE_WIDTH;
    int j = threadIdx.x / TILE_WIDTH;
    if (IN_FLIGHT > 1) {
#pragma unroll 1
        for (; j < TILE_HEIGHT; j += 4 * IN_FLIGHT) {
            u32 words[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; ++k) words[k] = pixel(i, j + 4 * k);
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; ++k) tile[(j + 4 * k) * pitch + i] = words[k];
        }
    }
#pragma unroll 1
    for (; j < rows; j += 4) tile[j * pitch + i] = pixel(i, j);
#pragma unroll 1
    for (int task = THREADS - 1 - threadIdx.x; task < 2 * halo * rows; task += THREADS) {
        const int j = __fdividef(task + 0.5f, 2 * halo), i = TILE_WIDTH + task - j * 2 * halo;
        tile[j * pitch + i] = pixel(i, j);
    }
}

// Copies a footprint to shared memory. Each thread keeps to one group of four columns.
DEVICE void stage(const Frame& frame, const Footprint& seen, u32* staging, int pitch) {
    const int groups = seen.width / 4, step = __fdividef(THREADS + 0.5f, groups);
    const int first = __fdividef(threadIdx.x + 0.5f, groups), i = 4 * (threadIdx.x - first * groups);
    if (first >= step) return;
    uint4* to = (uint4*)(staging + first * pitch + i);
    const bool inside = seen.left >= 0 && seen.top >= 0 && seen.left + seen.width <= frame.width &&
                        seen.top + seen.height <= frame.height;
    if (inside && (frame.width | (u64)frame.pixels) % 4 == 0) {
        const u32* from = (const u32*)(frame.pixels + 3 * ((seen.top + first) * frame.width + seen.left + i));
#pragma unroll 2
        for (int j = first; j < seen.height; j += step, from += step * frame.width / 4 * 3, to += step * pitch / 4)
            *to = four_of({__ldg(from), __ldg(from + 1), __ldg(from + 2)});
    } else {
#pragma unroll 1
        for (int j = first; j < seen.height; j += step, to += step * pitch / 4)
            *to = frame.four(seen.left + i, seen.top + j);
    }
}

// Starts the same footprint of a later frame on its way to the L2 cache. Matrices change little
// from frame to frame, so the block that needs it then seldom waits for memory.
DEVICE void prefetch(const Batch& batch, const Footprint& seen) {
    const u32 later = blockIdx.z + 1 + PREFETCH_BLOCKS / (gridDim.x * gridDim.y);
    const int across = threadIdx.x % 4 * 20, x = seen.left + across, y = seen.top + threadIdx.x / 4;
    if (later >= gridDim.z || across >= seen.width || threadIdx.x / 4 >= seen.height) return;
    if ((u32)x < (u32)batch.source_width && (u32)y < (u32)batch.source_height)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(batch.rows[later].source + 3 * (y * batch.source_width + x)));
}

// Returns the halo that is left to blur with: none where the tile shows only the fill.
template <int INTERPOLATION, int KIND>
DEVICE int warp_tile(const Batch& batch, int halo, u32* tile) {
    __shared__ float xs[TILE_WIDTH + 2 * MAX_HALO], ys[TILE_HEIGHT + 2 * MAX_HALO];
    __shared__ Footprint shared_footprint;
    const Frame frame = {{batch.row().source, batch.source_width, batch.source_height}, batch.border, batch.fill};
    const Map<KIND> map(batch);
    const int left = blockIdx.x * TILE_WIDTH - halo, pitch = TILE_WIDTH + 2 * halo;
    const int top = blockIdx.y * TILE_HEIGHT - halo, rows = TILE_HEIGHT + 2 * halo;

    // What all threads need, a few work out. The blur reflects at the picture's edge, so the halo
    // does too.
    const int t = threadIdx.x;
    if (t < pitch)
        xs[t] = reflected(min(left + t, batch.width - 1 + halo), batch.width);
    else if (t >= THREADS / 2 && t - THREADS / 2 < rows)
        ys[t - THREADS / 2] = reflected(min(top + t - THREADS / 2, batch.height - 1 + halo), batch.height);
    else if (t == THREADS - 1)
        shared_footprint = footprint(map, max(left, 0), max(top, 0), min(left + pitch, batch.width) - 1,
                                     min(top + rows, batch.height) - 1);
    if (KIND == BENT && t >= THREADS - 32) map.bend.prepare(left + pitch / 2, top + rows / 2);
    __syncthreads();
    const Footprint seen = shared_footprint;
    if (seen.width && frame.border == CONSTANT &&
        (seen.left >= frame.width || seen.top >= frame.height || seen.left + seen.width <= 0 || seen.top + seen.height <= 0)) {
        fill_tile<4>(tile, 0, [&](int, int) { return frame.fill; });
        return 0;
    }

    // Reading the footprint once, in order, takes a third of the cache's time that scattered
    // taps do. It goes where the blur's floats will be.
    const int staged_pitch = seen.width | 4;
    if (seen.width && seen.width <= 4 * THREADS && staged_pitch * seen.height <= batch.shared_words - pitch * rows) {
        stage(frame, seen, tile + pitch * rows, staged_pitch);
        prefetch(batch, seen);
        __syncthreads();
        const Staged staged = {tile + pitch * rows, staged_pitch, -seen.top * staged_pitch - seen.left};
        fill_tile<INTERPOLATION == CUBIC ? 1 : 4>(
            tile, halo, [&](int i, int j) { return sample<INTERPOLATION>(staged, map(xs[i], ys[j])); });
    } else {
        fill_tile<1>(tile, halo, [&](int i, int j) {
            const float2 at = map(xs[i], ys[j]);
            return sample<INTERPOLATION>(frame, {held(at.x), held(at.y)});
        });
    }
    return halo;
}
