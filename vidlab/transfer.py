"""Copying many frames between the host and a GPU, on the current stream.

The driver copies ordinary memory at one core's pace. Here several threads each pass pieces through
a small pinned buffer, which the card reads and writes far quicker.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cupy
import cupyx
import numpy as np

from vidlab.arrays import Ints, Pixels, as_index
from vidlab.parallel import each_on_threads

Piece = TypeVar("Piece")

_PIECE_BYTES = 8 << 20
_THREADS, _PIECES_A_THREAD = 12, 2


def write(target: Any, arrays: Sequence[np.ndarray], stream: Any) -> None:
    """Pack the arrays, one after another, into the GPU's memory."""
    pinned, start = cupyx.empty_pinned(sum(each.nbytes for each in arrays), np.uint8), 0
    for array in arrays:
        np.ndarray(array.shape, array.dtype, pinned, start)[:] = array
        start += array.nbytes
    target.copy_from_host_async(pinned.ctypes.data, pinned.nbytes, stream)
    stream.record().synchronize()


def to_gpu(frames: Pixels, numbers: Ints) -> cupy.ndarray:
    """These frames, whose numbers ascend, packed."""
    # NumPy is slow to turn BGR or grey into RGB, so the GPU does that.
    if frames.strides[3] < 0:
        return cupy.ascontiguousarray(to_gpu(frames[..., ::-1], numbers)[..., ::-1])
    if frames.strides[3] == 0 and frames.shape[3] > 1:
        return to_gpu(frames[..., :1], numbers).repeat(3, axis=3)
    out = cupy.empty((len(numbers), *frames.shape[1:]), np.uint8)
    frame_bytes, line_bytes = out.strides[:2]
    count, lines = max(1, _PIECE_BYTES // frame_bytes), _PIECE_BYTES // line_bytes

    def copy(place: tuple[int, int], stream: Any) -> None:
        first, top = place
        piece = frames[as_index(numbers[first : first + count]), top : top + lines]
        write(out.data + (first * frame_bytes + top * line_bytes), [piece], stream)

    starts = range(0, len(numbers), count), range(0, frames.shape[1], lines)
    _each(copy, list(itertools.product(*starts)))
    return out


def to_host(array: cupy.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`out` must be packed."""
    if array.nbytes < _PIECES_A_THREAD * _PIECE_BYTES or not array.flags.c_contiguous:
        return array.get(out=out)
    out = np.empty(array.shape, array.dtype) if out is None else out
    flat = out.reshape(-1).view(np.uint8)

    def copy(start: int, stream: Any) -> None:
        piece = flat[start : start + _PIECE_BYTES]
        pinned = cupyx.empty_pinned(piece.shape, np.uint8)
        (array.data + start).copy_to_host_async(pinned.ctypes.data, pinned.nbytes, stream)
        stream.record().synchronize()
        piece[:] = pinned

    with array.device:
        _each(copy, range(0, len(flat), _PIECE_BYTES))
    return out


def _each(copy: Callable[[Piece, Any], None], pieces: Sequence[Piece]) -> None:
    gpu, stream = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream()
    # A per-thread default stream is another stream in each thread, which would not wait for this.
    stream.synchronize()

    def on_device(piece: Piece) -> None:
        with cupy.cuda.Device(gpu):
            copy(piece, stream)

    each_on_threads(on_device, pieces, min(_THREADS, 1 + len(pieces) // _PIECES_A_THREAD))
