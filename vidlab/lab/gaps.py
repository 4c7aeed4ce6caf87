"""Mending a whole unknown stretch at once: as out of shot, or as a line between its ends.

A bridged frame has a position and no confidence. The tracker scores all that it finds, so this
tells a bridge from tracking, in the lab file too.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from vidlab.arrays import Bools, Floats
from vidlab.errors import BadValueError
from vidlab.lab.doubts import runs
from vidlab.lab.snapshot import Point
from vidlab.points.positions import Positions


def hidden(point: Point, frame: int, length: int) -> Positions:
    """The point's dense positions, with the unknown stretch around this frame out of shot."""
    old, gap = _gap(point, frame, length)
    out_of_shot = old.out_of_shot.copy()
    out_of_shot[gap] = True
    return Positions(old.xy, out_of_shot=out_of_shot, confidence=_unscored(old, out_of_shot))


def bridged(point: Point, frame: int, length: int) -> Positions:
    """The same, with that stretch as a line. Its ends may be mended frames."""
    old, gap = _gap(point, frame, length)
    line = _line(point.at(np.arange(length)), gap)
    if line is None:
        raise BadValueError(
            f"{point.name!r} needs a position on both sides of frames {gap.start} to "
            f"{gap.stop - 1}; click where it is at the open end first"
        )
    xy = old.xy.copy()
    xy[gap] = line
    return Positions(xy, out_of_shot=old.out_of_shot, confidence=_unscored(old, gap))


def with_bridges_of(old: Positions, new: Positions, keys: Collection[float]) -> Positions:
    """Newly tracked positions, with the old bridges drawn again between their ends and keys."""
    assert old.confidence is not None
    bridges = np.isfinite(old.xy[:, 0]) & np.isnan(old.confidence)
    xy = new.xy.copy()
    for start, stop in runs(bridges & ~np.isin(np.arange(len(xy)), list(keys))).tolist():
        line = _line(new.xy, gap := slice(start, stop))
        xy[gap] = old.xy[gap] if line is None else line
    return Positions(xy, out_of_shot=new.out_of_shot, confidence=_unscored(new, bridges))


def _gap(point: Point, frame: int, length: int) -> tuple[Positions, slice]:
    for start, stop in runs(point.unknown(np.arange(length))).tolist():
        if point.dense and start <= frame < stop:
            return point.dense.value, slice(start, stop)
    raise BadValueError(f"{point.name!r} is not unknown on frame {frame}")


def _line(xy: Floats, gap: slice) -> Floats | None:
    """From the frame before the gap to the one after it, if both have a position."""
    if gap.start == 0 or gap.stop == len(xy) or np.isnan(xy[[gap.start - 1, gap.stop]]).any():
        return None
    return np.linspace(xy[gap.start - 1], xy[gap.stop], gap.stop - gap.start + 2)[1:-1]


def _unscored(positions: Positions, frames: Bools | slice) -> Floats | None:
    if positions.confidence is None:
        return None
    scores = positions.confidence.copy()
    scores[frames] = np.nan
    return scores
