"""Cropping and resizing on the CPU, with DALI's triangle filter."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Floats, Pixels
from vidlab.recipe.geometry import affine
from vidlab.recipe.passes import Resample

# A band's floats should stay in the cache, but each band waits six times for Python's lock.
_BAND_PIXELS, _FEWEST_ROWS = 128_000, 32
_TILE_SIDE = 256  # OpenCV may hold positions in float32, which is too coarse further out


def resample(spec: Resample, frame: Any, into: Pixels | None) -> Any:
    width, height = spec.size
    if spec.offset is not None:
        left, top = spec.offset
        return frame[top : top + height, left : left + width]
    out = np.empty((height, width, *frame.shape[2:]), np.uint8) if into is None else into
    (_shrink if spec.shrinks else _enlarge)(spec, frame, out)
    return out


def _enlarge(spec: Resample, frame: Any, out: Pixels) -> None:
    """The filter is then bilinear. In floats, as OpenCV's weights for bytes are coarser."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for made, read, sampling in _tiles(spec):
        source, tile = frame[read].astype(np.float32), out[made]
        size = tile.shape[1], tile.shape[0]
        floats = cv2.warpAffine(source, sampling, size, None, flags, cv2.BORDER_REPLICATE)
        cv2.convertScaleAbs(floats, tile)


def _shrink(spec: Resample, frame: Any, out: Pixels) -> None:
    (across, bands), channels = _resamplers(spec), frame.shape[2:]
    for rows, source_rows, down in bands:
        band = frame[source_rows]
        band = down @ band.reshape(len(band), -1).astype(np.float32)
        band = cv2.transpose(band.reshape(len(band), -1, *channels))
        band = (across @ band.reshape(len(band), -1)).reshape(spec.size[0], -1, *channels)
        cv2.transpose(cv2.convertScaleAbs(band), out[rows])


@functools.lru_cache(maxsize=16)
def _tiles(spec: Resample) -> list[tuple[Any, Any, Floats]]:
    """Each tile's place in the output and in the source, and the matrix between their indices."""

    def spans(axis: int) -> Iterator[tuple[slice, slice, float, float]]:
        step, centers = spec.centers(axis)
        for start in range(0, len(centers), _TILE_SIDE):
            some = centers[made := slice(start, start + _TILE_SIDE)]
            first = max(math.floor(some[0]), 0)
            yield made, slice(first, math.floor(some[-1]) + 2), step, some[0] - first

    return [
        ((rows, columns), (read_rows, read_columns), affine(xx=xx, yy=yy, x=x, y=y)[:2])
        for rows, read_rows, yy, y in spans(1)
        for columns, read_columns, xx, x in spans(0)
    ]


@functools.lru_cache(maxsize=16)
def _resamplers(spec: Resample) -> tuple[Any, list[tuple[slice, slice, Any]]]:
    """Sparse matrices: one across, and one down for each band of output rows."""
    from scipy.sparse import csr_array

    def matrix(axis: int) -> Any:
        first, weights = spec.taps(axis)
        count, taps = weights.shape
        columns = np.clip(first[:, None] + np.arange(taps), 0, spec.source_size[axis] - 1)
        starts = np.arange(0, weights.size + 1, taps)
        entries = weights.astype(np.float32).ravel(), columns.ravel(), starts
        return csr_array(entries, (count, spec.source_size[axis]))

    down, bands = matrix(1), []
    pixels_a_row = max(spec.source_size[0] * max(spec.centers(1)[0], 1), spec.size[0])
    rows = max(_FEWEST_ROWS, int(_BAND_PIXELS / pixels_a_row))
    for top in range(0, spec.size[1], rows):
        band = down[top : top + rows]
        used = slice(int(band.indices.min()), int(band.indices.max()) + 1)
        bands.append((slice(top, top + rows), used, band[:, used]))
    return matrix(0), bands
