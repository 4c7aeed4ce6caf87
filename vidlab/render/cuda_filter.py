"""Launching the kernels that warp, blur, colour and cover."""

from __future__ import annotations

import functools
import itertools
import struct
import weakref
from typing import Any

import cupy
import numpy as np

from vidlab.arrays import Floats, Ints
from vidlab.recipe.geometry import is_perspective, moves_whole_pixels
from vidlab.recipe.passes import Cover, Filter, Pass
from vidlab.render.kernel_cache import THREADS, blocks, by_value, kernel, upload

TILE_WIDTH, TILE_HEIGHT, RUN = 64, 32, 16  # as in warp.cuh and wide_blur.cu
HALOS = (0, 1, 2, 3, 4, 5, 6, 8)  # the last fills the 48 KB of shared memory that every card has
_STAGING_WORDS = 6400  # holds what a tile reads at any angle, unless the warp shrinks
_MOVED = 128, 32  # by a block of move.cu
_WIDE_BLUR_BYTES = 512 << 20

_ROW = np.dtype(
    [
        ("source", "u8"),
        ("output", "u8"),
        ("sampling", "f4", 9),
        ("color", "f4", (3, 4)),
        ("mix", "f4"),
        ("halo", "i4"),
        ("radius", "i4"),
    ]
)
_BATCH = struct.Struct("3Q10i")
_BORDERS = {"edge": 1, "reflect": 2}
_HALO_BY_RADIUS = np.array(HALOS)[np.searchsorted(HALOS, np.arange(HALOS[-1] + 1))]

_launches: weakref.WeakKeyDictionary[Filter, _Launch] = weakref.WeakKeyDictionary()


def launchable(spec: Pass) -> tuple[Pass, ...]:
    """The pass as one that the kernels can do in one go, or else as two."""
    if not isinstance(spec, Filter) or spec.warp is None:
        return (spec,)
    # A bend is worked out about each tile's middle, so a halo would differ from the next tile.
    fused = HALOS[-1] if spec.bend is None else 0
    return spec.split if spec.largest_radius > fused else (spec,)


def apply(spec: Filter, sources: Ints, outputs: Ints, gpu: int) -> None:
    """Filter packed frames, given by their addresses, on the current stream."""
    if (launch := _launches.get(spec)) is None:
        launch = _launches[spec] = _Launch(spec, len(sources))
    launch(sources, outputs, gpu)


def cover(spec: Cover, sources: Ints, outputs: Ints, gpu: int) -> None:
    frames, discs = (
        upload(np.column_stack([sources, outputs])),
        upload(np.ascontiguousarray(spec.reaches)),
    )
    sizes = by_value(struct.pack("3i", *spec.size, spec.discs.shape[1]))
    grid = blocks(spec.size[0], THREADS), spec.size[1], len(sources)
    kernel("cover.cu", "cover", gpu)(grid, (THREADS,), (frames.ptr, discs.ptr, sizes))


class _Launch:
    """All that a pass's launch needs but the frames' addresses, so that a repeat is quick."""

    def __init__(self, spec: Filter, count: int) -> None:
        self._size, self._wide = spec.size, spec.largest_radius > HALOS[-1]
        weight_count = spec.largest_radius + 2 * RUN if self._wide else HALOS[-1] + 2
        pins = 0 if spec.bend is None else spec.bend.shape[1] - 3
        # One buffer for the three tables, as each upload has a fixed cost.
        self._row_bytes = (
            _ROW.itemsize,
            48 * (pins + 3) * (pins > 0),
            8 * weight_count * (spec.blur is not None),
        )
        self._starts = list(itertools.accumulate((count * n for n in self._row_bytes), initial=0))
        self._tables = np.zeros(self._starts.pop(), np.uint8)
        rows = np.ndarray(count, _ROW, self._tables)
        rows["sampling"] = (np.eye(3) if spec.warp is None else spec.sampling).reshape(-1, 9)
        if spec.color is not None:
            rows["color"] = spec.color
        if spec.bend is not None:
            bends = (
                self._tables[self._starts[1] : self._starts[2]].view(np.float32).reshape(count, -1)
            )
            table, doubles = spec.bend.reshape(count, -1), 12 + 4 * pins
            bends[:, :9], bends[:, 12:doubles] = spec.to_bend.reshape(count, 9), table[:, :-12]
            bends[:, doubles:].view(np.float64)[:] = table
        if spec.blur is not None:
            rows["radius"], rows["mix"] = spec.blur[:, 2], spec.blur[:, 3]
            rows["halo"] = _HALO_BY_RADIUS.take(rows["radius"], mode="clip")
            weights = np.ndarray(
                (count, 2, weight_count), np.float32, self._tables, self._starts[2]
            )
            weights[..., : spec.largest_radius + 1] = spec.blur_weights

        halo = _HALO_BY_RADIUS.item(min(spec.largest_radius, HALOS[-1]))
        self._shared_bytes = shared_bytes(halo)
        if isinstance(spec.fill, str):
            border, fill = _BORDERS[spec.fill], 0
        else:
            border, fill = 0, int.from_bytes(bytes(spec.fill), "little")
        self._numbers: tuple[int, ...] = (
            weight_count,
            pins,
            *spec.source_size,
            *spec.size,
            border,
            fill,
        )
        self._numbers += (spec.color is not None, self._shared_bytes // 4)
        self._moves_whole = not halo and not pins and (spec.warp is None or _only_shifts(spec.warp))
        if spec.warp is None:
            self._name = kernel_name("nearest", "affine", halo > 0)
        else:
            kind = "bent" if pins else "perspective" if is_perspective(spec.warp) else "affine"
            self._name = kernel_name(spec.interpolation, kind, halo > 0)

    def __call__(self, sources: Ints, outputs: Ints, gpu: int) -> None:
        count, (width, height) = len(sources), self._size
        tables = self._tables.copy()
        addresses = np.ndarray((count, _ROW.itemsize // 8), np.int64, tables)
        addresses[:, 0], addresses[:, 1] = sources, outputs
        uploaded = upload(tables)

        def batch(first: int) -> Any:
            rows, bends, weights = (
                uploaded.ptr + start + first * step
                for start, step in zip(self._starts, self._row_bytes, strict=True)
            )
            return by_value(_BATCH.pack(rows, weights, bends, *self._numbers))

        if self._moves_whole:
            grid = blocks(width, _MOVED[0]), blocks(height, _MOVED[1]), count
            kernel("move.cu", "move_whole", gpu)(grid, (THREADS,), (batch(0),))
            return
        if not self._wide:
            grid = blocks(width, TILE_WIDTH), blocks(height, TILE_HEIGHT), count
            function = kernel("filter.cu", self._name, gpu)
            function(grid, (THREADS,), (batch(0),), shared_mem=self._shared_bytes)
            return
        frame_bytes, threads = 12 * width * RUN * blocks(height, RUN), THREADS // 2
        at_once = min(count, max(1, _WIDE_BLUR_BYTES // frame_bytes))
        floats = cupy.cuda.alloc(at_once * frame_bytes)
        for first in range(0, count, at_once):
            depth, arguments = min(at_once, count - first), (batch(first), floats.ptr)
            down = blocks(width, threads), blocks(height, RUN), depth
            kernel("wide_blur.cu", "blur_down", gpu)(down, (threads,), arguments)
            across = blocks(width, RUN), blocks(height, threads), depth
            kernel("wide_blur.cu", "blur_across", gpu)(across, (threads,), arguments)


def _only_shifts(warp: Floats) -> bool:
    """Or mirrors, by whole pixels. The last row settles most at once."""
    return abs(warp[-1, 0, 0]) == 1 and bool(
        (moves_whole_pixels(warp) & (warp[:, 0, 1] == 0)).all()
    )


@functools.cache
def kernel_name(interpolation: str, kind: str, blurs: bool) -> str:
    arguments = [interpolation.upper(), kind.upper(), *(HALOS if blurs else [0])]
    return f"filter<{', '.join(map(str, arguments))}>"


@functools.cache
def shared_bytes(halo: int) -> int:
    pitch = TILE_WIDTH + 2 * halo
    floats = 3 * TILE_HEIGHT * 4 * blocks(pitch, 4)
    return 4 * (pitch * (TILE_HEIGHT + 2 * halo) + max(floats, _STAGING_WORDS))
