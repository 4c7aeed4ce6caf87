"""What a step knows of the clip that reaches it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidlab.arrays import Bools, Floats, Ints, Size, whole_number
from vidlab.errors import BadValueError, about, unknown_name


@functools.lru_cache(maxsize=16)
def _centers(size: Size, count: int) -> Floats:
    return np.broadcast_to(np.divide(size, 2), (count, 2))


def checked_seed(seed: int) -> int:
    if type(seed) is int and 0 <= seed < 2**64:
        return seed
    with about("seed"):
        return whole_number(seed, -(2**63), 2**64 - 1) % 2**64


@dataclass(slots=True)  # not frozen, which is slow to make
class Scene:
    """A clip without its pixels, on some or all of its frames."""

    size: Size
    length: int
    frames: Ints  # the frames being evaluated
    points: Mapping[str, Floats]  # on those frames
    seconds: Callable[[], Floats]  # on those frames; lazy, as a long file may have to be read
    widen: Callable[[], Scene] | None = None  # None when `frames` is the whole clip
    seed: int | NDArray[np.uint64] = 0  # one a frame, where several clips are planned at once
    out_of_shot: Mapping[str, Bools] = field(default_factory=dict)  # on the recipe's input
    box_names: Collection[str] = ()

    def whole(self) -> Scene:
        """The same scene on every frame, for steps that look across time."""
        return self if self.widen is None else self.widen()

    @property
    def center(self) -> Floats:
        return _centers(self.size, len(self.frames))

    def variable(self, name: str) -> Any:
        """The value of one of a formula's variables."""
        if name == "t":
            return self.frames / max(self.length - 1, 1)
        if name == "seconds":
            return self.seconds()
        width, height = self.size
        return {"frame": self.frames, "frames": self.length, "width": width, "height": height}[name]

    def point(self, name: str) -> Floats:
        if name not in self.points:
            raise unknown_name("point", name, self.points)
        return self.points[name]

    def unbroken(self, path: Callable[[Scene], Floats]) -> Floats:
        """A path of positions, interpolated where it is absent or on a perspective's horizon."""
        xy = path(self)
        if np.isfinite(xy).all():
            return xy
        everywhere = path(self.whole())
        known = np.flatnonzero(np.isfinite(everywhere).all(axis=1))
        if not known.size:
            raise BadValueError("the point is absent on every frame")
        return np.stack([np.interp(self.frames, known, axis) for axis in everywhere[known].T], -1)
