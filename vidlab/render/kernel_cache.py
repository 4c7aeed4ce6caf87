"""Compiling the .cu files on first use. CuPy keeps the results on disk."""

from __future__ import annotations

import functools
from importlib import resources
from typing import Any

import numpy as np

THREADS = 256  # as in common.cuh
MAX_FRAMES_A_LAUNCH = 65535  # CUDA's limit on a grid's depth
OPTIONS = ("--std=c++17", "--device-as-default-execution-space")

# Joined here and not by #include, since CuPy's disk cache would not notice a changed header.
_HEADERS = {
    "convert.cu": ("common.cuh", "resize.cuh"),
    "cover.cu": ("common.cuh",),
    "filter.cu": ("common.cuh", "batch.cuh", "sample.cuh", "bend.cuh", "warp.cuh"),
    "move.cu": ("common.cuh", "batch.cuh", "sample.cuh"),
    "resample.cu": ("common.cuh", "sample.cuh", "resize.cuh"),
    "wide_blur.cu": ("common.cuh", "batch.cuh"),
}


def source(file: str) -> str:
    folder = resources.files("vidlab.render") / "kernels"
    return "\n".join((folder / name).read_text("utf-8") for name in (*_HEADERS[file], file))


@functools.cache
def kernel(file: str, name: str, gpu: int) -> Any:
    """A kernel for the current GPU, which is `gpu`. `name` may instantiate a template."""
    import cupy

    templates = [name] if "<" in name else None
    module = cupy.RawModule(code=source(file), options=OPTIONS, name_expressions=templates)
    return module.get_function(name)


def upload(table: np.ndarray) -> Any:
    """A C-ordered table's bytes, on the current stream. Several times quicker than cupy.asarray."""
    import cupy

    memory = cupy.cuda.alloc(table.nbytes)
    memory.copy_from_host_async(table.ctypes.data, table.nbytes)
    return memory


def by_value(struct: bytes) -> np.ndarray:
    """A kernel's argument. It has no fields, which CuPy would go through at every launch."""
    return np.frombuffer(struct, f"V{len(struct)}")


def blocks(count: int, each: int) -> int:
    return -(-count // each)
