"""Launching the kernels that turn decoded pictures into RGB, and that resize."""

from __future__ import annotations

import contextlib
import functools
import itertools
import struct
from typing import Any

import cupy
import numpy as np

from vidlab.arrays import Ints
from vidlab.picture import Coding, Transfer
from vidlab.recipe.passes import Resample
from vidlab.render import tone
from vidlab.render.kernel_cache import THREADS, blocks, by_value, kernel, upload

_PICTURES_A_LAUNCH = 32
# The kernels of resample.cu, with the threads and the pixels of a block.
_RESAMPLE, _ENLARGE = ("resample", THREADS, (THREADS, 4)), ("enlarge", THREADS // 2, (128, 64))
_PAIR = struct.Struct("2Q")
_TAPS = np.dtype([("firsts", "u8"), ("weights", "u8"), ("count", "i4"), ("size", "i4")])
_RESIZE = np.dtype([("across", _TAPS), ("down", _TAPS), ("size", "i4", 2)])
_CODING = np.dtype(
    [
        ("tables", "u8", 2),
        ("matrix", "f4", (3, 4)),
        ("gamut", "f4", (3, 4)),
        ("luma", "f4", 4),
        ("siting", "f4", 4),
        ("sizes", "i4", 4),
        ("layout", "i4", 6),
        ("flags", "i4", 4),
    ]
)


def resample(spec: Resample, sources: Ints, outputs: Ints, gpu: int) -> None:
    """Resize packed frames, given by their addresses."""
    frames = upload(np.column_stack([sources, outputs]))
    name, threads, tile = _RESAMPLE if spec.shrinks or spec.offset else _ENLARGE
    grid = *map(blocks, spec.size, tile), len(sources)
    argument, _ = _resize_argument(spec, gpu)
    kernel("resample.cu", name, gpu)(grid, (threads,), (frames.ptr, argument))


class Converter:
    """Turns pictures into packed RGB, resized on the way."""

    def __init__(self, spec: Resample, gpu: int) -> None:
        self._gpu, self._kernel = gpu, kernel("convert.cu", "convert", gpu)
        self._grid = blocks(spec.size[0], THREADS), spec.size[1]
        self._resize, self._tables = _resize_argument(spec, gpu)

    def __call__(self, coding: Coding, from_nvdec: bool, pairs: list[tuple[int, int]]) -> None:
        """Launch on the current stream, for pairs of a picture's address and an output's."""
        described = _coding_argument(coding, from_nvdec, self._gpu)
        for start in range(0, len(pairs), _PICTURES_A_LAUNCH):
            some = pairs[start : start + _PICTURES_A_LAUNCH]
            packed = b"".join(itertools.starmap(_PAIR.pack, some))
            pictures = by_value(packed.ljust(_PICTURES_A_LAUNCH * _PAIR.size, b"\0"))
            self._kernel((*self._grid, len(some)), (THREADS,), (pictures, described, self._resize))


def _shared(*tables: np.ndarray) -> list[Any]:
    """Tables on the GPU that any stream may read at once."""
    uploaded = [cupy.asarray(table) for table in tables]
    cupy.cuda.get_current_stream().synchronize()
    return uploaded


class _Kept(list[Any]):
    """Tables that kernels on any stream may still be reading when they leave the cache."""

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # the interpreter may be shutting down
            self[0].device.synchronize()


@functools.lru_cache(maxsize=256)
def _resize_argument(spec: Resample, gpu: int) -> tuple[np.ndarray, list[Any]]:
    argument, kept = np.zeros(1, _RESIZE), _Kept()
    for axis, name in enumerate(("across", "down")):
        first, weights = spec.taps(axis)
        kept += (
            tables := _shared(first.astype(np.int32), np.ascontiguousarray(weights, np.float32))
        )
        argument[name] = (*(t.data.ptr for t in tables), weights.shape[1], spec.source_size[axis])
    argument["size"] = spec.size
    return by_value(argument.tobytes()), kept


@functools.cache
def _tone_tables(transfer: Transfer, gpu: int) -> list[Any]:
    light, _, levels = tone.tone_map(transfer)
    return _shared(light, levels)


@functools.lru_cache(maxsize=256)
def _coding_argument(coding: Coding, from_nvdec: bool, gpu: int) -> np.ndarray:
    width, height = coding.size
    across, down = (blocks(*each) for each in zip(coding.size, coding.chroma_step, strict=True))
    area, matrix = width * height, coding.rgb_matrix()
    # Luma's pitch and step, chroma's pitch and step, and where Cb and Cr start.
    if coding.model == "rgb":
        layout = 3 * width, 3, 3 * width, 3, 1, 2
    elif coding.model == "gray":
        layout = width, 1, width, 1, 0, 0
    elif from_nvdec and coding.chroma_step != (1, 1):
        layout = width, 1, 2 * across, 2, area, area + 1
    else:
        layout = width, 1, across, 1, area, area + across * down
    if from_nvdec and coding.bits > 8:
        matrix[:, :3] /= 2 ** (16 - coding.bits)
    argument = np.zeros(1, _CODING)
    argument["matrix"], argument["layout"] = matrix, layout
    argument["siting"] = coding.chroma_matrix()[[0, 0, 1, 1], [0, 2, 1, 2]]
    argument["sizes"] = width, height, across, down
    argument["flags"] = coding.bits > 8, *coding.orientation
    if coding.hdr:
        argument["tables"] = [table.data.ptr for table in _tone_tables(coding.hdr, gpu)]
        argument["gamut"][..., :3] = tone.BT2020_TO_BT709 / tone.PEAK
        argument["luma"] = *tone.BT2020_LUMA, tone.tone_map(coding.hdr).luma_power
    return by_value(argument.tobytes())
