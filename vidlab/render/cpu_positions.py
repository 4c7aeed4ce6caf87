"""Where each output pixel samples its source, for the warps that OpenCV has no call for.

A bend takes a logarithm for each pin and pixel. So it is worked out on a lattice and interpolated,
and pixel by pixel only in the cells where that would be off, which are those near a pin.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidlab.recipe.passes import Filter

_CELL = 8
_TOLERANCE = 2e-4  # pixels, about what float32 holds of a position
_ERROR_A_FOURTH_DIFFERENCE = 3 / 128  # of a cubic, half way between its middle nodes
_PIXELS_AT_ONCE = 1 << 16  # which stay in the cache
# (_CELL, 4): the cubic through the nodes at -1, 0, 1 and 2, at each pixel from 0 to 1.
_CUBIC = np.vander(np.arange(_CELL) / _CELL, 4) @ np.linalg.inv(np.vander([-1, 0, 1, 2]))


def positions(spec: Filter, row: int) -> Any:
    """(H, W, 2) source indices. With a reflecting fill they lie inside the source."""
    width, height = spec.size
    nodes = _exact(spec, row, _grid(*(np.arange(-2, -(-side // _CELL) + 3) for side in spec.size)))
    dense = _interpolated(nodes[1:-1, 1:-1])
    cells = dense.reshape(len(dense) // _CELL, _CELL, -1, _CELL, 2).swapaxes(1, 2)
    rough, within = np.argwhere(_is_rough(nodes)), _grid(*[np.arange(_CELL) / _CELL] * 2)
    for some in _parts(rough, _CELL * _CELL):
        indices = _CELL * some[:, None, ::-1] + within.reshape(-1, 2)
        cells[*some.T] = _exact(spec, row, indices).reshape(-1, *within.shape)
    if spec.fill == "reflect":
        periods = np.maximum(2 * np.array(spec.source_size, np.float32) - 2, 1e-6)
        period = np.tile(periods, dense.shape[1])  # NumPy is slow along an axis of two
        for band in _parts(dense.reshape(len(dense), -1), width):
            np.abs(band - period * np.rint(band / period), out=band)
    return dense[:height, :width]


def _grid(across: Any, down: Any) -> Any:
    """The pixel indices at so many cells across and down."""
    grid = np.empty((len(down), len(across), 2))
    grid[..., 0], grid[..., 1] = _CELL * across, _CELL * down[:, None]
    return grid


def _parts(rows: Any, pixels_a_row: int) -> list[Any]:
    count = max(1, _PIXELS_AT_ONCE // pixels_a_row)
    return [rows[start : start + count] for start in range(0, len(rows), count)]


def _exact(spec: Filter, row: int, indices: Any) -> Any:
    if spec.bend is not None:
        indices = _bent(cv2.perspectiveTransform(indices, spec.to_bend[row]), spec.bend[row])
    return cv2.perspectiveTransform(indices, spec.sampling[row])


def _bent(xy: Any, table: Any) -> Any:
    x, y = cv2.split(xy)
    bent = [offset + along * x + down * y for offset, along, down in table[-3:, 2:].T.tolist()]
    for pin_x, pin_y, *weights in table[:-3].tolist():
        squared = np.square(x - pin_x) + np.square(y - pin_y) + 1e-30
        radial = squared * cv2.log(squared)
        for axis, weight in zip(bent, weights, strict=True):
            cv2.scaleAdd(radial, weight, axis, axis)
    return cv2.merge(bent)


def _interpolated(nodes: Any) -> Any:
    """The pixels of all cells but the outermost."""
    cubic = _CUBIC.astype(np.float32)
    dense = nodes.astype(np.float32)
    for _ in "xy":
        lines = cv2.transpose(dense)
        windows = sliding_window_view(lines.reshape(len(lines), -1), 4, axis=0)
        dense = (cubic @ windows.swapaxes(1, 2)).reshape(-1, *lines.shape[1:])
    return dense


def _is_rough(nodes: Any) -> Any:
    """For each cell within the outermost two."""
    fourth = abs(np.diff(nodes[2:-2], 4, axis=1)) + abs(np.diff(nodes[:, 2:-2], 4, axis=0))
    fine = np.maximum(fourth[..., 0], fourth[..., 1]) < _TOLERANCE / _ERROR_A_FOURTH_DIFFERENCE
    return ~(fine[1:, 1:] & fine[1:, :-1] & fine[:-1, 1:] & fine[:-1, :-1])
