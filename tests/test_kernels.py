"""The kernels suit a T4, which free notebook services lend."""

import pytest

from vidlab.render import kernel_cache

T4_SHARED_BYTES = 48 << 10  # that a block gets without asking, of the card's 64 KB


@pytest.mark.parametrize("file", kernel_cache._HEADERS)
def test_kernels_compile_for_a_t4_and_fit_its_shared_memory(gpu, file):
    import cupy

    from vidlab.render.cuda_filter import HALOS, kernel_name, shared_bytes

    variants = ("linear", "affine", False), ("cubic", "perspective", True), ("cubic", "bent", False)
    names = [kernel_name(*variant) for variant in variants if file == "filter.cu"]
    source, options = kernel_cache.source(file), kernel_cache.OPTIONS
    binary, _ = cupy.cuda.compiler.compile_using_nvrtc(
        source, options, "75", name_expressions=names
    )
    assert binary
    for name in names:
        fixed = kernel_cache.kernel(file, name, 0).shared_size_bytes
        assert fixed + shared_bytes(HALOS[-1]) <= T4_SHARED_BYTES
