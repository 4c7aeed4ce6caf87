"""Label masks. Each label is carried as a pixel, so the renderers move it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray, Ints, Size
from vidlab.errors import BadValueError
from vidlab.label_codes import Span
from vidlab.media.memory import ArraySource, as_array
from vidlab.recipe.passes import Filter, Pass, Resample
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render
from vidlab.render.jobs import Job, Jobs


@dataclass(frozen=True)
class Masks:
    jobs: Jobs
    dtype: np.dtype[Any]
    span: Span

    @classmethod
    def of(cls, given: Any, shape: tuple[int, ...], device: str) -> Masks:
        labels = as_array(given)
        if labels.dtype.kind not in "biu" or labels.shape != shape:
            raise BadValueError(
                f"masks are integers of shape {shape}, not {labels.dtype} {labels.shape}"
            )
        with devices.using(devices.device_of(labels)):
            span = Span.around(int(labels.min()), int(labels.max()))
        return cls(_jobs_of(labels, span), labels.dtype, span).loaded(shape, device)

    def loaded(self, shape: tuple[int, ...], device: str) -> Masks:
        if self._is_grey_on(device):
            source, _, _, passes = self.jobs[0]
            if len(self.jobs) == 1 and not passes and source.held_on == device:
                return self
        elif job_lists.held(self.jobs, device) is not None:
            return self
        source = ArraySource(self._pixels(shape, device))
        return dataclasses.replace(self, jobs=Jobs.whole(source))

    def as_given(self, shape: tuple[int, ...]) -> Any:
        """The labels for a clip's history, made only if code is written from it."""
        return _Labels(self, shape)

    def take(self, frames: Ints) -> Masks:
        return dataclasses.replace(self, jobs=job_lists.take(self.jobs, frames))

    def through(self, passes: Sequence[Pass], count: int) -> Masks:
        moves = [move for each in passes if (move := _move_of(each, count))]
        jobs = job_lists.extend(self.jobs, moves)
        return dataclasses.replace(
            self, jobs=Jobs(j._replace(passes=_merged(j.passes)) for j in jobs)
        )

    def labels(self, shape: tuple[int, ...], device: str) -> DeviceArray:
        with devices.using(device):
            return self.span.decoded(self._pixels(shape, device), self.dtype)

    def _is_grey_on(self, device: str) -> bool:
        return self.span.fits_a_byte and device == "cpu"

    def _pixels(self, shape: tuple[int, ...], device: str) -> DeviceArray:
        if self._is_grey_on(device):
            return render(self.jobs, shape, device)[..., None]
        return render(self.jobs, (*shape, 3), device)

    @staticmethod
    def chain(
        parts: Sequence[Masks | None], lengths: Sequence[int], size: Size, device: str
    ) -> Masks | None:
        """One after another, with label 0 where a part has none."""
        if not (given := [part for part in parts if part]):
            return None
        span = Span.around(*(end for part in given for end in part.span))
        blank = ArraySource(np.zeros((1, *size[::-1], 1), np.uint8))

        def jobs_of(part: Masks | None, length: int) -> Sequence[Job]:
            if part is None:
                return [Job(blank, np.zeros(length, np.int64), np.arange(length))]
            if part.span.fits_a_byte == span.fits_a_byte:
                return part.jobs
            return _jobs_of(part.labels((length, *size[::-1]), device), span)

        dtype = np.result_type(*(part.dtype for part in given))
        return Masks(job_lists.chain(map(jobs_of, parts, lengths)), dtype, span)


def _jobs_of(labels: DeviceArray, span: Span) -> Jobs:
    return Jobs.whole(ArraySource(span.encoded(labels)))


@dataclass(frozen=True)
class _Labels:
    masks: Masks
    shape: tuple[int, ...]

    def as_call(self) -> np.ndarray:
        return self.masks.labels(self.shape, "cpu")


@dataclass(frozen=True, eq=False)
class _Move(Filter):
    """A nearest warp that remembers what lets it merge with its neighbours."""

    stays_inside: bool = False  # it reads nothing outside its source
    keeps_all: bool = False  # it cuts nothing off


def _move_of(spec: Pass, count: int) -> _Move | None:
    sizes = spec.source_size, spec.size
    if isinstance(spec, Resample):
        whole = spec.box == (0, 0, *spec.source_size)
        warp = spec.route(count).matrices
        return _Move(*sizes, interpolation="nearest", warp=warp, stays_inside=True, keeps_all=whole)
    if isinstance(spec, Filter) and spec.warp is not None:
        return _Move(*sizes, (0, 0, 0), "nearest", spec.warp, spec.bend, spec.rewarp)
    return None


def _merged(moves: Sequence[Any]) -> tuple[Pass, ...]:
    """Each resampling shifts an edge by up to half a pixel, so there are as few as can be."""
    merged: list[_Move] = []
    for move in moves:
        last = merged[-1] if merged else None
        if (
            last
            and (last.keeps_all or move.stays_inside)
            and (last.bend is None or move.bend is None)
        ):
            count = len(move.warp)
            route = merged.pop().route(count).then(move.route(count))
            move = _Move(
                last.source_size,
                move.size,
                interpolation="nearest",
                warp=route.legs[0],
                bend=route.bends[0] if route.bends else None,
                rewarp=route.legs[1] if route.bends else None,
                stays_inside=last.stays_inside and move.stays_inside,
                keeps_all=last.keeps_all and move.keeps_all,
            )
        merged.append(move)
    return tuple(merged)
