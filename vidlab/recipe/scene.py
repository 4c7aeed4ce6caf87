"""What a step knows of the clip that reaches it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab.arrays import Floats, Ints, Size
from vidlab.errors import BadValueError, unknown_name


@dataclass(frozen=True)
class Scene:
    """A clip without its pixels, on some or all of its frames."""

    size: Size
    length: int
    frames: Ints  # the frames being evaluated
    points: Mapping[str, Floats]  # on those frames
    times: Callable[[], Floats]  # of the whole clip; lazy, as a long file may have to be read
    widen: Callable[[], Scene] | None = None  # None when `frames` is the whole clip

    def whole(self) -> Scene:
        """The same scene on every frame, for steps that look across time."""
        return self if self.widen is None else self.widen()

    @property
    def center(self) -> Floats:
        return np.broadcast_to(np.divide(self.size, 2), (len(self.frames), 2))

    def variable(self, name: str) -> Any:
        """The value of one of a formula's variables."""
        if name == "t":
            return self.frames / max(self.length - 1, 1)
        if name == "seconds":
            return self.times()[self.frames]
        width, height = self.size
        return {"frame": self.frames, "frames": self.length, "width": width, "height": height}[name]

    def point(self, name: str) -> Floats:
        if name not in self.points:
            raise unknown_name("point", name, self.points)
        return self.points[name]

    def unbroken(self, path: Callable[[Scene], Floats]) -> Floats:
        """A path of positions with its absent stretches interpolated."""
        xy = path(self)
        if not np.isnan(xy).any():
            return xy
        everywhere = path(self.whole())
        known = np.flatnonzero(~np.isnan(everywhere).any(axis=1))
        if not known.size:
            raise BadValueError("the point is absent on every frame")
        return np.stack([np.interp(self.frames, known, axis) for axis in everywhere[known].T], -1)
