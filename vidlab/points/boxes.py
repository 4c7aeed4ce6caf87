"""Boxes, (left, top, right, bottom) on each frame, and how passes move them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vidlab.arrays import Floats, as_floats
from vidlab.errors import BadValueError, about, brief
from vidlab.points.points import checked_name
from vidlab.recipe.geometry import corners_of
from vidlab.recipe.passes import Filter, Pass, Resample

_CORNERS = [(0, 1), (2, 1), (2, 3), (0, 3)]
_SAMPLES_A_SIDE = 32  # for a bend, which leaves no side straight


def checked_boxes(given: Mapping[str, Any], length: int) -> dict[str, Floats]:
    if not isinstance(given, Mapping):
        raise BadValueError(f"boxes are a mapping of names to boxes, not {brief(given)}")
    boxes = {}
    for name, value in given.items():
        with about(f"box {checked_name(name)!r}"):
            rows = as_floats(value)
            if rows is None or rows.shape not in ((4,), (length, 4)):
                found = brief(value) if rows is None else f"shape {rows.shape}"
                raise BadValueError(f"expected 4 numbers or a ({length}, 4) array, not {found}")
            rows = np.broadcast_to(rows, (length, 4))
            if (wrong := (rows[:, :2] > rows[:, 2:]).any(1) | np.isinf(rows).any(1)).any():
                raise BadValueError(
                    f"{rows[wrong.argmax()].tolist()} on frame {wrong.argmax()} is not "
                    "(left, top, right, bottom)"
                )
            boxes[name] = np.where(np.isnan(rows).any(axis=1, keepdims=True), np.nan, rows)
    return boxes


def moved_boxes(boxes: Mapping[str, Floats], passes: Sequence[Pass]) -> dict[str, Floats]:
    """The hull of each box's corners, clipped wherever the pixels are. NaN once it has left."""
    if not boxes:
        return {}
    rows = np.stack(list(boxes.values()), axis=1)
    for spec in passes:
        if isinstance(spec, Resample) or (isinstance(spec, Filter) and spec.warp is not None):
            route, outline = spec.route(len(rows)), rows[..., _CORNERS]
            if route.bends:
                share = np.linspace(0, 1, _SAMPLES_A_SIDE, endpoint=False)[:, None, None]
                sides = outline[:, :, None] + share * (np.roll(outline, 1, 2) - outline)[:, :, None]
                outline = sides.reshape(*rows.shape[:2], -1, 2)
            outline = route.forward(outline)
            low, high = np.fmin.reduce(outline, axis=2), np.fmax.reduce(outline, axis=2)
            rows = np.concatenate([low, high], axis=2).clip(0, spec.size * 2)
            rows[~_overlaps(low, high, outline, spec.size, convex=not route.bends)] = np.nan
    return dict(zip(boxes, rows.swapaxes(0, 1), strict=True))


def _overlaps(low: Floats, high: Floats, outline: Floats, size: Any, convex: bool) -> Any:
    """A turned box may have left by a corner of the picture while its hull has not."""
    overlaps = ((low < size) & (high > 0)).all(axis=2)
    if not convex:
        return overlaps
    normals = (np.roll(outline, 1, axis=2) - outline)[..., ::-1] * (1, -1)
    own, picture = normals @ outline.swapaxes(2, 3), normals @ corners_of(size).T
    apart = (own.max(axis=3) < picture.min(axis=3)) | (own.min(axis=3) > picture.max(axis=3))
    return overlaps & ~apart.any(axis=2)
