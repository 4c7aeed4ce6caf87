"""What every track file boils down to: rows of frame, name and position."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats
from vidlab.errors import BadValueError
from vidlab.limits import check_positions
from vidlab.points.points import Points
from vidlab.points.positions import Positions

CORNER_ORIGIN = 0.5  # to add to a format that puts the first pixel's centre at (0, 0)


@dataclass
class Column:
    """One point's rows."""

    frames: Any
    xy: Floats
    confidence: Floats | None = None
    out_of_shot: Bools | None = None


def points_of(columns: dict[str, Column], frames: Any, sparse: bool = False) -> Points:
    """`frames` are all that the file lists. If those are 0, 1, 2…, it lists every frame."""
    listed = np.asarray(frames, float)
    if not columns or not listed.size:
        raise BadValueError("it holds no points")
    if (wrong := listed[~(listed >= 0) | (listed != listed.round())]).size:
        raise BadValueError(f"frames are whole numbers from 0, not {wrong.min():g}")
    check_positions(listed.max() + 1, len(columns))
    is_listed = np.bincount(listed.astype(np.int64)) > 0
    length, named = len(is_listed), {}

    def spread(rows: Any, values: Any, blank: Any) -> Any:
        if len(rows) == length and (rows[1:] > rows[:-1]).all():
            return values
        dense = np.full((length, *np.shape(blank)), blank)
        dense[rows] = values
        return dense

    for name, column in columns.items():
        rows = np.asarray(column.frames, np.int64)
        if (counts := np.bincount(rows, minlength=1)).max() > 1:
            raise BadValueError(f"{name!r} is listed twice on frame {counts.argmax()}")
        scored = column.confidence is not None and not np.isnan(column.confidence).all()
        named[name] = Positions(
            spread(rows, column.xy, (np.nan, np.nan)),
            out_of_shot=None
            if column.out_of_shot is None
            else spread(rows, column.out_of_shot, False),
            confidence=spread(rows, column.confidence, np.nan) if scored else None,
        )
    return Points.none(length, sparse=sparse or length == 1 or not is_listed.all()).updated(named)


def joined_name(individual: str, part: str, several: bool) -> str:
    return f"{individual}/{part}" if several else part


def individuals(tracks: Sequence[str], frames: Sequence[Any]) -> list[str]:
    """Each instance's track; those without one are numbered in their order on the frame."""
    seen: dict[Any, int] = {}
    names = []
    for track, frame in zip(tracks, frames, strict=True):
        if not track:
            seen[frame] = seen.get(frame, 0) + 1
        names.append(track or f"untracked{seen[frame]}")
    return names


def frame_in(image: str) -> int | None:
    """The last number in a picture's name, as in labeled-data/day2/img0042.png."""
    stem = re.split(r"[\\/]", image)[-1].rsplit(".", 1)[0]
    numbers = re.findall(r"\d{1,15}", stem)
    return int(numbers[-1]) if numbers else None
