// The antialiased crop and resize. Its structs are mirrored in cuda_convert.py.
//
// A block makes THREADS pixels of N output rows, from a source that reads N pixels at a time.

// The tables of Resample.taps, for one axis.
struct ResizeTaps {
    const int* firsts;
    const float* weights;
    int count, size;

    DEVICE int first(int i) const { return firsts[i]; }
    DEVICE float weight(int i, int k) const { return weights[i * count + k]; }
    DEVICE int border(int index) const { return clamped(index, size); }
};

struct Resize {
    ResizeTaps across, down;
    int width, height;
};

// The block's threads first filter the source columns that it needs downwards, into shared memory,
// and then each filters one output column across. `row` and `column` are the thread's own N pixels.
template <int N, class Source>
DEVICE void filtered(const Source& source, const Resize& spec, int row, int column, u32 (&words)[N]) {
    constexpr int SPAN = N == 1 ? 4 * THREADS : 3 * THREADS;
    __shared__ __align__(16) Rgb columns[N][SPAN];
    const ResizeTaps &across = spec.across, &down = spec.down;
    const int left = blockIdx.x * THREADS, y = min(blockIdx.y * N + row, spec.height - 1);
    const int x = min(left + (int)threadIdx.x, spec.width - 1), first = across.first(x);
    const int end = across.first(min(left + THREADS, spec.width) - 1) + across.count;
    const int top = down.first(y);
    Rgb sums[N] = {};
    for (int start = across.first(left); start < end; start += SPAN) {
        __syncthreads();
        for (int i = column; i < min(SPAN, end - start); i += THREADS) {
            Rgb totals[N] = {};
#pragma unroll(N == 1 ? 4 : 2)
            for (int k = 0; k < down.count; ++k) {
                source.read(start + i, down.border(top + k), words);
                for (int n = 0; n < N; ++n) add(totals[n], down.weight(y, k), unpack(words[n]));
            }
            for (int n = 0; n < N; ++n) columns[row][i + n] = totals[n];
        }
        __syncthreads();
        for (int k = max(0, start - first); k < min(across.count, start + SPAN - first); ++k)
            for (int n = 0; n < N; ++n) add(sums[n], across.weight(x, k), columns[n][first + k - start]);
    }
    // From a column of each row a thread, to N pixels of one, which are stored as whole words.
    __shared__ __align__(16) u32 turned[N][THREADS];
    for (int n = 0; n < N; ++n) turned[n][threadIdx.x] = pack(sums[n]);
    if (N > 1) __syncthreads();
    for (int n = 0; n < N; ++n) words[n] = turned[row][column + n];
}

template <int N, class Source>
DEVICE void resize(const Source& source, const Resize& spec, u8* out) {
    const int row = threadIdx.x / (THREADS / N), column = threadIdx.x % (THREADS / N) * N;
    const int x = blockIdx.x * THREADS + column, y = blockIdx.y * N + row;
    const bool inside = x < spec.width && y < spec.height;
    u32 words[N];
    if (spec.across.count > 1 || spec.down.count > 1)
        filtered(source, spec, row, column, words);
    else if (inside)  // a plain cut
        source.read(spec.across.first(x), spec.down.border(spec.down.first(y)), words);
    if (inside) store(out, spec.width, x, y, words);
}
