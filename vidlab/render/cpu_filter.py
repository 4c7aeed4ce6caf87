"""Warping, blurring and colouring with OpenCV."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from vidlab.arrays import Pixels
from vidlab.picture import Orientation
from vidlab.recipe.geometry import corners_through
from vidlab.recipe.passes import Filter
from vidlab.render.cpu_convert import in_color, oriented
from vidlab.render.cpu_positions import positions

_BORDERS = {"edge": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT_101}
_INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
}
_MAX_REFLECTIONS = 16
_CACHE_BYTES = 4 << 20
_SQUARE = (1, 0, 0, 1), (0, 1, 1, 0)


class _Part(NamedTuple):
    columns: slice
    rows: slice
    orientation: Orientation


class Filtering:
    """A pass with its rows looked up beforehand, as a thread in Python holds up all the others."""

    def __init__(self, spec: Filter) -> None:
        self._spec, fill = spec, spec.fill
        self._border: tuple[int, tuple[int, int, int]] = (
            (_BORDERS[fill], (0, 0, 0)) if isinstance(fill, str) else (cv2.BORDER_CONSTANT, fill)
        )
        self._flags = _INTERPOLATIONS[spec.interpolation] | cv2.WARP_INVERSE_MAP
        self._copied_bytes = min(_CACHE_BYTES, 6 * spec.size[0] * spec.size[1])
        self._warps = None if spec.warp is None else _warps(spec)
        self._blurs = None if spec.blur is None else _blurs(spec)

    def __call__(self, frame: Any, row: int, into: Pixels | None) -> Any:
        """The last stage writes to `into`, if that is given."""
        blur = self._blurs and self._blurs[row]
        if self._warps:
            frame = self._warp(frame, row, None if blur else into, *self._warps[row])
        if blur:
            across, down, mix = blur
            # GaussianBlur's weights have 8 bits, which is up to 3 levels off, and it is no faster.
            if mix == 1:
                frame = cv2.sepFilter2D(frame, -1, across, down, into)
            else:
                blurred = cv2.sepFilter2D(frame, cv2.CV_32F, across, down)
                frame = cv2.addWeighted(frame, 1 - mix, blurred, mix, 0, into, cv2.CV_8U)
        if self._spec.color is not None:
            frame = cv2.transform(in_color(frame), self._spec.color[row], into)
        return frame

    def _warp(
        self, frame: Any, row: int, into: Pixels | None, warp: Any, matrix: Any, turns: bool
    ) -> Any:
        if isinstance(warp, _Part):
            return oriented(frame[warp.rows, warp.columns], *warp.orientation, into)
        if warp is None:
            return self._remap(in_color(frame), row, into)
        if frame.ndim == 2 and len(set(self._border[1])) > 1:
            frame = in_color(frame)
        # A turn waits for memory at every row it crosses, so a copy first brings it into the cache.
        if turns and not frame.flags.owndata and frame.size <= self._copied_bytes:
            frame = frame.copy()
        if into is None:  # OpenCV would wait for the interpreter's lock to make it
            into = np.empty(self._spec.size[::-1] + frame.shape[2:], np.uint8)
        return warp(frame, matrix, self._spec.size, into, self._flags, *self._border)

    def _remap(self, frame: Any, row: int, into: Pixels | None) -> Any:
        spec = self._spec
        if spec.fill == "reflect" and 1 in spec.source_size:  # on which OpenCV 5.0 never returns
            frame = np.tile(frame, [*(1 + (side == 1) for side in frame.shape[:2]), 1])
        sampling = positions(spec, row), None, _INTERPOLATIONS[spec.interpolation]
        if spec.interpolation == "cubic":
            return cv2.remap(frame, *sampling, into, *self._border)
        # The other ways take half the time on four channels that they take on three.
        words = cv2.remap(cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA), *sampling, None, *self._border)
        return cv2.cvtColor(words, cv2.COLOR_RGBA2RGB, into)


def _blurs(spec: Filter) -> list[tuple[Any, Any, float] | None]:
    """Each row's kernels across and down, and its mix."""
    assert spec.blur is not None
    kernels, middle = spec.blur_kernels, spec.largest_radius
    blurs = []
    for row, (radius, mix) in enumerate(spec.blur[:, 2:].tolist()):
        reach = slice(middle - int(radius), middle + int(radius) + 1)
        blurs.append((kernels[row, 0, reach], kernels[row, 1, reach], mix) if radius else None)
    return blurs


def _warps(spec: Filter) -> list[tuple[Any, Any, bool]]:
    """Each row's part or OpenCV's function (None if neither will do), matrix, and if it turns."""
    sampling, warps = spec.sampling, []
    fills = _opencv_reflects(spec) if spec.fill == "reflect" else [True] * len(sampling)
    for row, (across, down, last) in enumerate(sampling.tolist()):
        affine = last == [0, 0, 1] and spec.bend is None
        warp: Any
        if affine and (part := _part(across, down, spec)):
            warp = part
        elif spec.bend is None and fills[row]:
            warp = cv2.warpAffine if affine else cv2.warpPerspective
        else:
            warp = None
        warps.append((warp, sampling[row, :2] if affine else sampling[row], down[0] != 0))
    return warps


def _part(across: list[float], down: list[float], spec: Filter) -> _Part | None:
    """For a shift, mirror or quarter turn by whole pixels that stays inside the frame."""
    (xx, xy, left), (yx, yy, top) = across, down
    if left % 1 or top % 1 or (abs(xx), abs(xy), abs(yx), abs(yy)) not in _SQUARE:
        return None
    spans, turned = [], xx == 0
    sides = spec.size[::-1] if turned else spec.size
    for start, step, side, room in zip(
        (left, top), (xx + xy, yx + yy), sides, spec.source_size, strict=True
    ):
        first = int(min(start, start + step * (side - 1)))
        if not 0 <= first <= room - side:
            return None
        spans.append(slice(first, first + side))
    return _Part(spans[0], spans[1], Orientation(turned, xx + yx < 0, xy + yy < 0))


def _opencv_reflects(spec: Filter) -> list[bool]:
    """Its cubic reflects only once, and the others take a step for each picture's width."""
    corners = corners_through(spec.sampling, spec.size)
    reach = _MAX_REFLECTIONS * corners[:, 2:] * np.array(spec.source_size)[:, None]
    near = (np.abs(corners[:, :2]) < reach).all(axis=(1, 2))
    return (near & (spec.interpolation != "cubic")).tolist()
