"""Warping, blurring and colouring with OpenCV."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from vidlab.arrays import Bools, Pixels
from vidlab.picture import UPRIGHT, Orientation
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
_FEW_BYTES = 32 << 10  # a frame so small is in the cache after its first few rows
_BAND_BYTES = 400_000


class _Part(NamedTuple):
    columns: slice
    rows: slice
    margins: list[int] | None  # of fill: top, bottom, left, right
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
                frame = _mixed(frame, across, down, mix, into)
        if self._spec.color is not None:
            frame = cv2.transform(in_color(frame), self._spec.color[row], into)
        return frame

    def _warp(
        self, frame: Any, row: int, into: Pixels | None, warp: Any, matrix: Any, turns: bool
    ) -> Any:
        if frame.ndim == 2 and len(set(self._border[1])) > 1:
            frame = in_color(frame)
        if warp is None:
            return self._remap(frame, row, into)
        if isinstance(warp, _Part):
            return self._cut(frame, warp, into)
        # A turn waits for memory at every row it crosses, so a copy first brings it into the cache.
        if turns and _FEW_BYTES < frame.size <= self._copied_bytes and not frame.flags.owndata:
            frame = frame.copy()
        if into is None:  # OpenCV would wait for the interpreter's lock to make it
            into = np.empty(self._spec.size[::-1] + frame.shape[2:], np.uint8)
        return warp(frame, matrix, self._spec.size, into, self._flags, *self._border)

    def _cut(self, frame: Any, part: _Part, into: Pixels | None) -> Any:
        frame = frame[part.rows, part.columns]
        if part.margins:
            (kind, fill), (top, bottom, left, right) = self._border, part.margins
            direct = into if part.orientation == UPRIGHT else None
            frame = cv2.copyMakeBorder(frame, top, bottom, left, right, kind, direct, fill)
        return oriented(frame, *part.orientation, into)

    def _remap(self, frame: Any, row: int, into: Pixels | None) -> Any:
        spec = self._spec
        if spec.fill == "reflect" and 1 in spec.source_size:  # on which OpenCV 5.0 never returns
            frame = np.tile(frame, [1 + (side == 1) for side in frame.shape])
        sampling = positions(spec, row), None, _INTERPOLATIONS[spec.interpolation]
        if spec.interpolation == "cubic" or frame.ndim == 2:
            return cv2.remap(frame, *sampling, into, *self._border)
        # The other ways take half the time on four channels that they take on three.
        words = cv2.remap(cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA), *sampling, None, *self._border)
        return cv2.cvtColor(words, cv2.COLOR_RGBA2RGB, into)


def _mixed(frame: Any, across: Any, down: Any, mix: float, into: Pixels | None) -> Any:
    """x + mix · (blurred − x), a band of rows at a time, so that the floats stay in the cache."""
    out, radius = np.empty(frame.shape, np.uint8) if into is None else into, len(down) // 2
    rows = max(_BAND_BYTES // frame[0].size, 20 * radius)
    for top in range(0, len(frame), rows):
        band, above = slice(top, top + rows), min(top, radius)
        blurred = cv2.sepFilter2D(frame[top - above : band.stop + radius], cv2.CV_32F, across, down)
        cv2.addWeighted(frame[band], 1 - mix, blurred[above:][:rows], mix, 0, out[band], cv2.CV_8U)
    return out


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
    sampling = spec.sampling
    if spec.bend is not None:
        return [(None, None, False)] * len(sampling)
    warps: list[Any] = [cv2.warpAffine] * len(sampling)
    matrices, turns = list(sampling[:, :2]), sampling[:, 1, 0].astype(bool).tolist()
    for row in np.flatnonzero((sampling[:, 2] != (0, 0, 1)).any(axis=1)).tolist():
        warps[row], matrices[row] = cv2.warpPerspective, sampling[row]
    if spec.fill == "reflect":
        for row in np.flatnonzero(~_opencv_reflects(spec)).tolist():
            warps[row] = None
    parts: dict[bytes, _Part | None] = {}
    for row in np.flatnonzero(spec.copies).tolist():
        if (key := matrices[row].tobytes()) not in parts:
            parts[key] = _part(matrices[row].round().tolist(), spec)  # without nearest's nudge
        warps[row] = parts[key] or warps[row]
    return list(zip(warps, matrices, turns, strict=True))


def _part(matrix: list[list[float]], spec: Filter) -> _Part | None:
    """For a move by whole pixels, unless it shows nothing of the frame, or a reflection."""
    (xx, xy, left), (yx, yy, top) = matrix
    spans, turned = [], xx == 0
    margins: list[int] = []
    sides = spec.size[::-1] if turned else spec.size
    for start, step, side, room in zip(
        (left, top), (xx + xy, yx + yy), sides, spec.source_size, strict=True
    ):
        first = int(min(start, start + step * (side - 1)))
        if not -side < first < room:
            return None
        spans.append(slice(max(first, 0), first + side))
        margins = [max(-first, 0), max(first + side - room, 0), *margins]
    if any(margins) and spec.fill == "reflect":
        return None
    orientation = Orientation(turned, xx + yx < 0, xy + yy < 0)
    return _Part(spans[0], spans[1], margins if any(margins) else None, orientation)


def _opencv_reflects(spec: Filter) -> Bools:
    """Its cubic reflects only once, and the others take a step for each picture's width."""
    corners = corners_through(spec.sampling, spec.size)
    reach = _MAX_REFLECTIONS * corners[:, 2:] * np.array(spec.source_size)[:, None]
    near = (np.abs(corners[:, :2]) < reach).all(axis=(1, 2))
    return near & (spec.interpolation != "cubic")
