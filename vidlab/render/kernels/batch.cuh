// A launch's tables, mirrored in cuda_filter.py, and the stages that follow any blur.

// One a frame.
struct Row {
    const u8* source;
    u8* output;
    float sampling[9];  // to the source index
    float color[12];
    float mix;  // x + mix · (blurred − x)
    int halo;   // the blur's radius, raised to one of those that tiles are compiled for
    int radius;
};

struct Batch {
    const Row* rows;
    const float* weights;  // for each frame, across and then down, from the centre outwards
    const float* bends;    // for each frame, as bend.cuh reads them
    int weight_count, pin_count;
    int source_width, source_height, width, height;
    int border;
    u32 fill;
    int has_color, shared_words;

    DEVICE const Row& row() const { return rows[blockIdx.z]; }
    DEVICE const float* blur_weights(int axis) const { return weights + (2 * blockIdx.z + axis) * weight_count; }
};

DEVICE u32 mixed(float mix, u32 original, Rgb blurred) {
    Rgb sum = {0, 0, 0};
    add(sum, 1 - mix, unpack(original));
    add(sum, mix, blurred);
    return pack(sum);
}

// Colours four pixels of a row and stores those that are inside the picture.
DEVICE void finish_four(const Batch& batch, int x, int y, u32 (&words)[4]) {
    if (y >= batch.height) return;
    if (batch.has_color)
        for (int k = 0; k < 4; ++k) words[k] = pack(transform(batch.row().color, unpack(words[k])));
    store(batch.row().output, batch.width, x, y, words);
}

// Adds input number `j` to each of N consecutive blurred outputs that it reaches. Output 0 is
// centred on input RADIUS. Every blur sums in this order, so all give the same bits.
template <int RADIUS, int N>
DEVICE void spread(Rgb (&sums)[N], const float* weights, int j, Rgb color) {
#pragma unroll
    for (int k = 0; k < N; ++k)
        if (abs(j - RADIUS - k) <= RADIUS) add(sums[k], weights[abs(j - RADIUS - k)], color);
}
