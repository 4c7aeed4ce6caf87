"""One immutable state of a lab: the footage, the points on it and the recipe."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidlab.arrays import Bools, Floats, Ints
from vidlab.clip import Clip
from vidlab.errors import BadValueError, VidlabError, about, brief
from vidlab.lab.solved import Solver
from vidlab.overlay import PALETTE
from vidlab.points.positions import Positions
from vidlab.recipe.curve import Track
from vidlab.recipe.plan import Plan
from vidlab.recipe.point_steps import FEATURE_PREFIX
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import Scene, checked_seed
from vidlab.recipe.step import Step, leaves_of

MOST_KEYS = 1000  # a longer curve or track from Python stays in the kernel, as an array does

_POSITIONS_PARTS = "xy", "out_of_shot", "confidence"
_footage_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Held:
    """A value that is too long to send to the browser."""

    value: Any


@dataclass(frozen=True, eq=False)
class Tracked(Held):
    """Positions that the lab tracked from these keys, and so may track again."""

    keys: Track


@dataclass(frozen=True, eq=False)
class Point:
    """With `dense`, the track's keys are mended frames on top of those positions."""

    id: str
    name: str
    color: str
    track: Track | None
    dense: Held | None = None  # Positions, or a long Track

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise BadValueError("a point needs a name")
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.color):
            raise BadValueError(f"a colour is written as #rrggbb, not {brief(self.color)}")
        if self.track is None and self.dense is None:
            raise BadValueError(f"point {self.name!r} has no position")

    @cached_property
    def _keyed(self) -> Track | None:
        """The point as one Track, unless it rests on Positions."""
        if self.dense is None:
            return self.track
        long = self.dense.value
        if not isinstance(long, Track):
            return None
        return Track({**long.keys, **self.track.keys}, long.ease) if self.track else long

    @property
    def _measured(self) -> Positions:
        assert self.dense is not None
        return self.dense.value

    def _mended(self, frames: Ints) -> Bools:
        return np.isin(frames, list(self.track.keys) if self.track else [])

    def at(self, frames: Ints) -> Floats:
        if self._keyed:
            return self._keyed.at(frames)
        xy = self._measured.xy.take(frames, axis=0)
        if self.track:
            mended = self._mended(frames)
            xy[mended] = self.track.at(frames[mended])
        return xy

    def out_of_shot(self, frames: Ints, xy: Floats) -> Bools:
        """Where `xy`, its positions on these frames, is absent and not merely unknown."""
        absent = np.isnan(xy[:, 0])
        if self._keyed or not absent.any():
            return absent
        return absent & (self._measured.out_of_shot[frames] | self._mended(frames))

    def unknown(self, frames: Ints) -> Bools:
        xy = self.at(frames)
        return np.isnan(xy[:, 0]) & ~self.out_of_shot(frames, xy)

    @property
    def is_feature(self) -> bool:
        """Whether the tracker picked it. There are dozens, so the editor shows them as one."""
        return self.dense is not None and self.name.startswith(FEATURE_PREFIX)

    @property
    def is_scored(self) -> bool:
        return not self._keyed and self._measured.confidence is not None

    def confidence(self, frames: Ints) -> Floats:
        """NaN where there is none. A frame that the user has mended is certain."""
        if self._keyed or (scores := self._measured.confidence) is None:
            return np.full(len(frames), np.nan)
        return np.where(self._mended(frames), 1, scores[frames])

    @cached_property
    def has_gaps(self) -> bool:
        keyed = self._keyed or self.track
        if keyed and None in keyed.keys.values():
            return True
        return not self._keyed and bool(np.isnan(self._measured.xy).any())

    def position(self) -> Track | Positions:
        """As `with_points` takes it."""
        if self._keyed or not self.track:
            return self._keyed or self._measured
        frames = np.arange(len(self._measured))
        xy, confidence = self.at(frames), self.confidence(frames) if self.is_scored else None
        return Positions(xy, out_of_shot=self.out_of_shot(frames, xy), confidence=confidence)


class Footage:
    """The clips as they were given. Points are edited on the first.

    A clip holds a tracked or mended point as plain positions. Where those are still an `earlier`
    point's, it keeps that point's keys.
    """

    def __init__(self, clips: Iterable[Clip], earlier: Sequence[Point] = ()) -> None:
        self.clips = tuple(clips)
        self.serial = next(_footage_serials)
        self.identity = self.clips[0].identity
        self.solver = Solver()
        self.longest = max(self.clips, key=len)
        first = self.clips[0]
        self.bare = first.without_points(*first.points)
        self.positions = {name: _given_position(first, name) for name in first.points}
        for point in earlier:
            if point.dense and point.name in first.points and _lies_on(point, first):
                self.positions[point.name] = point.track, point.dense

    @cached_property
    def description(self) -> dict[str, Any]:
        return {
            "key": self.identity,
            "serial": self.serial,
            "frames": len(self.longest),
            "fps": self.longest.fps,
            "sizes": [(clip.width, clip.height) for clip in self.clips],
            "device": self.clips[0].device,
            "labelled": any(clip.boxes or clip.contents.masks for clip in self.clips),
        }

    def points(self, earlier: Sequence[Point] = ()) -> tuple[Point, ...]:
        """The first clip's points. Those named in `earlier` keep their id and colour."""
        known = {point.name: point for point in earlier if point.name in self.positions}
        taken = {point.id for point in known.values()}
        points = []
        for index, (name, position) in enumerate(self.positions.items()):
            if name in known:
                id_, color = known[name].id, known[name].color
            else:
                # Not random, so that an edit still finds its point after a restart.
                id_ = next(f"{n}:{name}" for n in itertools.count() if f"{n}:{name}" not in taken)
                color = PALETTE[index % len(PALETTE)]
            points.append(Point(id_, name, color, *position))
        return tuple(points)

    def with_points(self, points: Sequence[Point]) -> Clip:
        """The first clip with these points. What was not edited stays as it was given."""
        clip = self.clips[0]
        wanted = [point.name for point in points]
        kept = [name for name in clip.points if name in wanted]
        if kept != wanted[: len(kept)]:
            kept = []
        if gone := [name for name in clip.points if name not in kept]:
            clip = clip.without_points(*gone)
        changed = {
            point.name: point.position()
            for point in points
            if point.name not in kept or (point.track, point.dense) != self.positions[point.name]
        }
        return clip.with_points(changed) if changed else clip


def _given_position(clip: Clip, name: str) -> tuple[Track | None, Held | None]:
    track = clip.points.track(name)
    if track is not None and len(track.keys) <= MOST_KEYS:
        return track, None
    return None, Held(track or clip.points.positions(name))


def _lies_on(point: Point, clip: Clip) -> bool:
    ours, track = point.position(), clip.points.track(point.name)
    if isinstance(ours, Track) or track is not None:
        return ours == track
    theirs = clip.points.positions(point.name)
    pairs = ((getattr(ours, name), getattr(theirs, name)) for name in _POSITIONS_PARTS)
    return all(
        a is b if a is None or b is None else np.array_equal(a, b, equal_nan=True) for a, b in pairs
    )


def _point_names(step: Step) -> set[str]:
    values = {name: getattr(step, name) for name in step.fields}
    leaves = leaves_of(*(v for name, v in values.items() if step.fields[name].reads_points(v)))
    keys = [key for leaf in leaves if isinstance(leaf, Mapping) for key in leaf]
    return {leaf for leaf in (*leaves, *keys) if isinstance(leaf, str)}


def step_ids(recipe: Recipe) -> tuple[str, ...]:
    """Ids by place and kind: an edit made before a restart finds its step, or none."""
    return tuple(f"{index}:{type(step).__name__}" for index, step in enumerate(recipe.steps))


@dataclass(frozen=True, eq=False)
class Snapshot:
    footage: Footage
    points: tuple[Point, ...]
    recipe: Recipe
    step_ids: tuple[str, ...]
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", checked_seed(self.seed))
        for name, count in Counter(point.name for point in self.points).items():
            if count > 1:
                raise BadValueError(f"there is already a point named {name!r}")
        if not all(isinstance(id_, str) for id_ in (*self.step_ids, *(p.id for p in self.points))):
            raise BadValueError("an id is text")
        ids = [*self.step_ids, *(f"point {point.id}" for point in self.points)]
        if len(set(ids)) != len(self.recipe.steps) + len(self.points):
            raise BadValueError("each step and each point needs an id of its own")

    @property
    def parts(self) -> list[Any]:
        return [getattr(self, each.name) for each in dataclasses.fields(self)]

    @property
    def landmarks(self) -> list[Point]:
        """The points but for the tracker's own features."""
        return [point for point in self.points if not point.is_feature]

    def scene(self, frames: ArrayLike | None = None) -> Scene:
        """As the first clip's scene, at a cost that does not grow with its length."""
        scene = self.footage.bare.scene(frames, seed=self.seed)
        points = {point.name: point.at(scene.frames) for point in self.points}
        hidden = {
            each.name: each.out_of_shot(scene.frames, points[each.name]) for each in self.points
        }
        widen = scene.widen and self.scene
        return dataclasses.replace(scene, points=points, out_of_shot=hidden, widen=widen)

    @cached_property
    def solved(self) -> Recipe:
        """The recipe, made quick to plan on a few of the first clip's frames."""
        points = {point.name: point for point in self.points}
        return self.footage.solver.solved(self.recipe, points, self.seed, self.scene)

    def plan(self, frames: ArrayLike | None = None) -> Plan:
        return self.solved.plan(self.scene(frames))

    def frames_within(self, frames: ArrayLike) -> Ints:
        """In a batch, a clip that is shorter than the timeline rests on its last frame."""
        return np.clip(np.asarray(frames, np.int64), 0, len(self.footage.bare) - 1)

    def steps_naming(self, name: str) -> list[str]:
        """The steps that are on and name this point, as "Crop (step 2)"."""
        return [
            f"{type(step).__name__} (step {place})"
            for place, step in enumerate(self.recipe.steps, 1)
            if not step.bypass and name in _point_names(step)
        ]

    def check(self) -> None:
        """Raise unless the recipe works on every frame of every clip."""
        try:
            # Moving long tracks is most of a plan's work, and few recipes depend on them.
            self.recipe.plan(self.footage.bare.scene(seed=self.seed))
        except VidlabError:
            self.plan()
        for index, clip in enumerate(self.footage.clips[1:], 1):
            with about(f"clip {index}"):
                self.recipe.plan(clip.scene(seed=self.seed))
