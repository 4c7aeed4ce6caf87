"""What tracking makes of a lab's points. Nothing here touches the document."""

from __future__ import annotations

import dataclasses
import secrets
from collections.abc import Sequence

import numpy as np

from vidlab.arrays import Bools
from vidlab.clip import Clip
from vidlab.errors import BadValueError
from vidlab.lab.doubts import runs
from vidlab.lab.gaps import with_bridges_of
from vidlab.lab.snapshot import Held, Point, Snapshot, Tracked
from vidlab.overlay import PALETTE
from vidlab.points.points import Points
from vidlab.points.positions import Positions
from vidlab.progress import Progress
from vidlab.recipe.curve import Track
from vidlab.recipe.point_steps import Stabilize
from vidlab.tracking import track


def _clicks(keys: Track | None) -> dict[float, tuple[float, float]]:
    return {frame: xy for frame, xy in (keys.keys.items() if keys else ()) if xy}


def is_stale(point: Point) -> bool:
    """Whether it was tracked here, and from other keys than it has now."""
    clicks = _clicks(point.track)
    return isinstance(point.dense, Tracked) and clicks not in ({}, _clicks(point.dense.keys))


def check_trackable(point: Point) -> None:
    if point.dense and not isinstance(point.dense, Tracked):
        raise BadValueError(f"{point.name!r} came with its positions, which tracking would replace")
    if not _clicks(point.track):
        raise BadValueError(f"{point.name!r} has no key to track from; place it on a frame first")


def followed(clip: Clip, points: Sequence[Point], progress: Progress) -> list[Tracked]:
    """Each point's positions. Of one that was tracked before, only the stale stretches are new."""
    fresh = {point.name: point.track for point in points if point.dense is None}
    found = track(clip, fresh, progress=progress) if fresh else Points.none(len(clip))
    return [
        _mended(clip, point, progress)
        if point.dense
        else Tracked(found.positions(point.name), Track(_clicks(point.track)))
        for point in points
    ]


def _mended(clip: Clip, point: Point, progress: Progress) -> Tracked:
    assert isinstance(point.dense, Tracked)
    old, before, clicks = point.dense.value, _clicks(point.dense.keys), _clicks(point.track)
    xy, hidden, scores = old.xy.copy(), old.out_of_shot.copy(), old.confidence.copy()
    changed = [frame for frame in {*before, *clicks} if before.get(frame) != clicks.get(frame)]
    for start, stop in runs(old.out_of_shot).tolist():
        # A key inside a stretch that is out of shot says that the point is back from there on.
        hidden[
            int(min((f for f in changed if f in clicks and f >= start), default=stop)) : stop
        ] = 0
    for first, last in runs(_beside(changed, list(clicks), len(clip))).tolist():
        keys = {frame - first: at for frame, at in clicks.items() if first <= frame <= last}
        span = slice(first, last + 1)
        part = track(clip[span], {point.name: keys}, progress=progress)
        xy[span], scores[span] = part[point.name], part.confidence[point.name]
    scores[hidden] = np.nan
    new = Positions(xy, out_of_shot=hidden, confidence=scores)
    return Tracked(with_bridges_of(old, new, clicks), Track(clicks))


def _beside(changed: list[float], keys: list[float], length: int) -> Bools:
    """For each move from a frame to the next: whether no key lies between it and a change."""
    marked = np.zeros(length - 1, bool)
    for frame in changed:
        first = max((key for key in keys if key < frame), default=0)
        marked[int(first) : int(min((key for key in keys if key > frame), default=length))] = True
    return marked


def stabilized(snapshot: Snapshot, features: Points) -> Snapshot:
    """With these features in place of any earlier ones, and a first step that holds them still."""
    names = [name for name in features if all(name != p.name for p in snapshot.landmarks)]
    others = list(snapshot.landmarks)
    added = [
        Point(secrets.token_hex(6), name, PALETTE[0], None, Held(features.positions(name)))
        for name in names
    ]
    # The user's own points may be on something that moves.
    step = Stabilize(names if others else None)
    steps, ids = snapshot.recipe.steps, snapshot.step_ids
    if step not in steps:
        steps, ids = (step, *steps), (secrets.token_hex(6), *ids)
    recipe = snapshot.recipe.replace(steps=steps)
    return dataclasses.replace(snapshot, points=(*others, *added), recipe=recipe, step_ids=ids)
