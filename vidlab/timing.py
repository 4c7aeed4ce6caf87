"""When a clip's frames are shown. Worked out on demand, as a long file may have to be read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vidlab.arrays import Floats, finite_number, frozen
from vidlab.errors import BadValueError, about

if TYPE_CHECKING:
    from vidlab.media.video import Video


@dataclass(frozen=True)
class Timing:
    """Evenly spaced frames."""

    length: int
    fps: float

    def times(self) -> Floats:
        return frozen(self._times)

    @cached_property
    def _times(self) -> Floats:
        return self._compute()

    def _compute(self) -> Floats:
        return np.arange(self.length) / self.fps


def even_timing(length: int, fps: float) -> Timing:
    with about("fps"):
        if (fps := finite_number(fps)) <= 0:
            raise BadValueError(f"must be above 0, not {fps:g}")
    return Timing(length, fps)


@dataclass(frozen=True)
class VideoTiming(Timing):
    video: Video

    def _compute(self) -> Floats:
        return self.video.times


@dataclass(frozen=True)
class SlicedTiming(Timing):
    whole: Timing
    part: slice

    def _compute(self) -> Floats:
        times = self.whole.times()[self.part]
        return np.abs(times - times[0])


@dataclass(frozen=True)
class ChainedTiming(Timing):
    parts: Sequence[Timing]

    @classmethod
    def of(cls, parts: Sequence[Timing]) -> ChainedTiming:
        # Flat, so that a clip that is built up in a loop is not nested ever deeper.
        parts = [each for p in parts for each in (p.parts if isinstance(p, cls) else [p])]
        length, fps = sum(part.length for part in parts), parts[0].fps
        if any(part.fps != fps for part in parts):
            fps = length / sum(part.length / part.fps for part in parts)
        return cls(length, fps, parts)

    def _compute(self) -> Floats:
        ends = np.cumsum([0, *(part.times()[-1] + 1 / part.fps for part in self.parts)])
        return np.concatenate([p.times() + end for p, end in zip(self.parts, ends, strict=False)])
