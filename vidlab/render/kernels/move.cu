// A warp that only shifts or mirrors by whole pixels, and colour: nothing is sampled or blurred.

constexpr int ROWS = 4;  // a thread reads so many at once, and four pixels of each

extern "C" __global__ void __launch_bounds__(THREADS) move_whole(const Batch batch) {
    const int x = 4 * (blockIdx.x * 32 + threadIdx.x % 32);
    const int y = ROWS * (blockIdx.y * (THREADS / 32) + threadIdx.x / 32);
    if (x >= batch.width) return;
    const Frame frame = {{batch.row().source, batch.source_width, batch.source_height}, batch.border, batch.fill};
    const float* m = batch.row().sampling;
    const bool mirrored = m[0] < 0;
    const int left = (int)rintf(held(m[2])) + (mirrored ? -x - 3 : x), top = rintf(held(m[5]));
    uint4 read[ROWS];
#pragma unroll
    for (int j = 0; j < ROWS; ++j) read[j] = frame.four(left, top + (m[4] < 0 ? -y - j : y + j));
#pragma unroll
    for (int j = 0; j < ROWS; ++j) {
        const uint4 p = read[j];
        u32 words[4] = {mirrored ? p.w : p.x, mirrored ? p.z : p.y, mirrored ? p.y : p.z, mirrored ? p.x : p.w};
        finish_four(batch, x, y + j, words);
    }
}
