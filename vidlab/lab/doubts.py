"""The frames that need a person's eye: where a point is unknown, or its confidence is low."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidlab.arrays import Bools, Ints
from vidlab.lab.snapshot import Point, Snapshot
from vidlab.recipe.point_steps import Redact

DOUBTFUL_BELOW = 0.6  # DeepLabCut's default cut-off


def runs(marked: Bools) -> Ints:
    """(first, one past the last) of each unbroken run."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _doubtful(point: Point, frames: Ints) -> Bools:
    return point.unknown(frames) | (point.confidence(frames) < DOUBTFUL_BELOW)


def stretches(point: Point, frames: Ints, columns: int) -> dict[str, list[list[int]]]:
    """For the timeline, as [first, last]. One narrower than a column is widened, never dropped."""
    starts = np.arange(0, len(frames), -(-len(frames) // columns))
    marks = {"doubtful": point.confidence(frames) < DOUBTFUL_BELOW} if point.is_scored else {}
    if point.has_gaps:
        marks |= {
            "hidden": point.out_of_shot(frames, point.at(frames)),
            "unknown": point.unknown(frames),
        }
    edges = frames[0] + np.append(starts, len(frames))
    return {
        kind: (edges[runs(np.logical_or.reduceat(marked, starts))] - (0, 1)).tolist()
        for kind, marked in marks.items()
    }


def on_frames(snapshot: Snapshot, frames: Ints) -> list[dict[str, Any]]:
    """For each frame, the ids of the unknown points, and the confidence of those that have any."""
    unknown = {each.id: each.unknown(frames) for each in snapshot.landmarks if each.has_gaps}
    scores = {each.id: each.confidence(frames) for each in snapshot.landmarks if each.is_scored}
    return [
        {
            "unknown": [id_ for id_, lost in unknown.items() if lost[row]],
            "confidence": {i: float(s[row]) for i, s in scores.items() if np.isfinite(s[row])},
        }
        for row in range(len(frames))
    ]


def redacted(snapshot: Snapshot) -> list[Point]:
    steps = [step for step in snapshot.recipe.steps if isinstance(step, Redact) and not step.bypass]
    return [point for point in snapshot.points if any(point.name in s.points for s in steps)]


def black_frames(snapshot: Snapshot) -> int:
    """How many frames Redact paints all black."""
    frames = np.arange(len(snapshot.footage.bare))
    unknown = [point.unknown(frames) for point in redacted(snapshot) if point.has_gaps]
    return int(np.any(unknown, axis=0).sum())


def following(snapshot: Snapshot, frame: int, direction: int, among: str | None) -> dict[str, Any]:
    """Where the next doubtful stretch begins, going round the clip's end, and whose it is.

    `among` is "black" for the frames that Redact blacks out, a point's id, or None for all points.
    """
    frames = np.arange(len(snapshot.footage.bare))
    if among == "black":
        marks = {point.id: point.unknown(frames) for point in redacted(snapshot)}
    else:
        marks = {p.id: _doubtful(p, frames) for p in snapshot.landmarks if among in (None, p.id)}
    found = [
        (((start - frame) * direction - 1) % len(frames), start, id_)
        for id_, marked in marks.items()
        for start in runs(marked)[:, 0].tolist()
    ]
    _, start, id_ = min(found, default=(None, None, None))
    return {"frame": start, "point": id_}
