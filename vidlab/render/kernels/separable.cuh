// A separable filter of any length, for resizing and for blurs too wide for a tile.
//
// A block makes up to THREADS pixels of one output row. Its threads first filter the source columns
// that those need downwards, into shared memory, and then one pixel each across.

constexpr int SPAN = 4 * THREADS;

// Taps give `count` weights from source index `first(i)` on, and `border` maps an index inside.
template <class Source, class Taps>
DEVICE Rgb separable(const Source& source, const Taps& across, const Taps& down, int width) {
    __shared__ Rgb columns[SPAN];
    const int left = blockIdx.x * THREADS, y = blockIdx.y;
    const int x = min(left + (int)threadIdx.x, width - 1), first = across.first(x);
    const int end = across.first(min(left + THREADS, width) - 1) + across.count;
    const int top = down.first(y);
    Rgb sum = {0, 0, 0};
    for (int start = across.first(left); start < end; start += SPAN) {
        __syncthreads();
        for (int i = threadIdx.x; i < min(SPAN, end - start); i += THREADS) {
            const int column = across.border(start + i);
            Rgb filtered = {0, 0, 0};
#pragma unroll 4
            for (int k = 0; k < down.count; ++k)
                add(filtered, down.weight(y, k), unpack(source.word(column, down.border(top + k))));
            columns[i] = filtered;
        }
        __syncthreads();
        for (int k = max(0, start - first); k < min(across.count, start + SPAN - first); ++k)
            add(sum, across.weight(x, k), columns[first + k - start]);
    }
    return sum;
}
