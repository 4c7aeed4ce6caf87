"""Launching kernels/filter.cu: warp, blur and colour."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import cupy
import numpy as np

from vidlab.arrays import Ints
from vidlab.recipe.geometry import is_perspective
from vidlab.recipe.passes import Filter, Pass
from vidlab.render.kernel_cache import THREADS, blocks, kernel

TILE_WIDTH, TILE_HEIGHT = 64, 32  # as in filter.cu
HALOS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16)  # the last fills a T4's 64 KB of shared memory

_ROW = np.dtype(
    [
        ("source", "u8"),
        ("output", "u8"),
        ("sampling", "f4", (3, 3)),
        ("color", "f4", (3, 4)),
        ("mix", "f4"),
        ("halo", "i4"),
        ("radius", "i4"),
    ]
)
_BATCH = np.dtype([("addresses", "u8", 2), ("numbers", "i4", 8)])
_BORDERS = {"edge": 1, "reflect": 2}
_HALO_BY_RADIUS = np.array(HALOS)[np.searchsorted(HALOS, np.arange(HALOS[-1] + 1))]


def _is_wide(spec: Filter) -> bool:
    return spec.blur is not None and spec.blur[:, 1].max() > HALOS[-1]


def launchable(spec: Pass) -> list[Pass]:
    """The pass as one that a kernel can do in one go, or else as two."""
    if isinstance(spec, Filter) and spec.warp is not None and _is_wide(spec):
        warp = dataclasses.replace(spec, blur=None, color=None)
        return [warp, dataclasses.replace(spec, source_size=spec.size, warp=None)]
    return [spec]


def apply(spec: Filter, sources: Ints, outputs: Ints, gpu: int) -> None:
    """Filter packed frames, given by their addresses, on the current stream."""
    count, (width, height) = len(sources), spec.size
    weight_count = 0 if spec.blur is None else max(spec.blur_weights.shape[1], HALOS[-1] + 1)
    # One buffer for both tables, as each upload has a fixed cost.
    tables = np.zeros(count * (_ROW.itemsize + 4 * weight_count), np.uint8)
    rows = tables[: count * _ROW.itemsize].view(_ROW)
    rows["source"], rows["output"] = sources, outputs
    rows["sampling"] = np.eye(3) if spec.warp is None else spec.sampling
    if spec.color is not None:
        rows["color"] = spec.color
    if spec.blur is not None:
        rows["radius"], rows["mix"] = spec.blur[:, 1], spec.blur[:, 2]
        rows["halo"] = _HALO_BY_RADIUS.take(rows["radius"], mode="clip")
        weights = tables[rows.nbytes :].view(np.float32).reshape(count, -1)
        weights[:, : spec.blur_weights.shape[1]] = spec.blur_weights
    uploaded = cupy.asarray(tables)

    if isinstance(spec.fill, str):
        border, fill = _BORDERS[spec.fill], 0
    else:
        border, fill = 0, int.from_bytes(bytes(spec.fill), "little")
    addresses = uploaded.data.ptr, uploaded.data.ptr + rows.nbytes
    numbers = weight_count, *spec.source_size, width, height, border, fill, spec.color is not None
    batch = np.array([(addresses, numbers)], _BATCH)
    if _is_wide(spec):
        grid = blocks(width, THREADS), height, count
        kernel("filter.cu", "wide_blur", gpu)(grid, (THREADS,), (batch,))
        return
    halo = int(rows["halo"].max())
    perspective = spec.warp is not None and bool(is_perspective(spec.warp).any())
    name = kernel_name(
        "nearest" if spec.warp is None else spec.interpolation, perspective, halo > 0
    )
    grid = blocks(width, TILE_WIDTH), blocks(height, TILE_HEIGHT), count
    _filter_kernel(name, gpu)(grid, (THREADS,), (batch,), shared_mem=shared_bytes(halo))


def kernel_name(interpolation: str, perspective: bool, blurs: bool) -> str:
    arguments = [interpolation.upper(), str(perspective).lower(), *(HALOS if blurs else [0])]
    return f"filter<{', '.join(map(str, arguments))}>"


def shared_bytes(halo: int) -> int:
    pitch = TILE_WIDTH + 2 * halo
    floats = 3 * TILE_HEIGHT * 4 * blocks(pitch, 4) if halo else 0
    return 4 * (pitch * (TILE_HEIGHT + 2 * halo) + floats)


@functools.cache
def _filter_kernel(name: str, gpu: int) -> Any:
    function = kernel("filter.cu", name, gpu)
    function.max_dynamic_shared_size_bytes = shared_bytes(HALOS[-1])
    return function
