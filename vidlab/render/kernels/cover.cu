// Copies frames, with black wherever a disc reaches.

struct Cover {
    int width, height, disc_count;
};

// `frames` holds a source and an output address for each frame, and `discs` its (x, y, reach).
extern "C" __global__ void __launch_bounds__(THREADS) cover(u8* const* frames, const float* discs, const Cover spec) {
    const int x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;
    if (x >= spec.width) return;
    u32 word = Packed{frames[2 * blockIdx.z], spec.width, spec.height}.word(x, y);
    for (int k = 0; k < spec.disc_count; ++k) {
        const float* disc = discs + 3 * (blockIdx.z * spec.disc_count + k);
        const float across = x - disc[0], down = y - disc[1];
        // Not fused, so that the rim falls on the same pixels as on the CPU.
        const float squared = __fadd_rn(__fmul_rn(across, across), __fmul_rn(down, down));
        if (disc[2] >= 0 && squared <= disc[2] * disc[2]) word = 0;
    }
    store(frames[2 * blockIdx.z + 1] + 3 * (y * spec.width + x), word);
}
