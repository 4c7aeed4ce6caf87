"""Label masks. Each label is carried as the three bytes of a pixel, so the renderers move it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray, Ints, Pixels, Size
from vidlab.errors import BadValueError
from vidlab.media.memory import ArraySource, as_array
from vidlab.parallel import each_on_threads
from vidlab.recipe.passes import Filter, Pass, Resample
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render
from vidlab.render.jobs import Job, Jobs

_LABELS = 1 << 24
_BYTES_A_THREAD = 1 << 20  # of one frame


@dataclass(frozen=True)
class Masks:
    jobs: Jobs
    dtype: np.dtype[Any]
    lowest: int  # 0, or the most negative label; the codes at the top stand for those

    @classmethod
    def of(cls, given: Any, shape: tuple[int, ...], device: str) -> Masks:
        labels = as_array(given)
        if labels.dtype.kind not in "biu" or labels.shape != shape:
            raise BadValueError(
                f"masks are integers of shape {shape}, not {labels.dtype} {labels.shape}"
            )
        with devices.using(devices.device_of(labels)) as xp:
            lowest, highest = min(int(labels.min()), 0), max(int(labels.max()), 0)
            if highest - lowest >= _LABELS:
                raise BadValueError(
                    f"mask labels may span {_LABELS:,}, not {lowest:,} to {highest:,}"
                )
            pixels = xp.empty((*shape, 3), np.uint8)
            for frame, codes in zip(labels, pixels, strict=True):
                _drop_top_byte(xp.ascontiguousarray(frame, "<i4")[..., None].view(np.uint8), codes)
        return cls(Jobs.whole(ArraySource(pixels)), labels.dtype, lowest).loaded(shape, device)

    def loaded(self, shape: tuple[int, ...], device: str) -> Masks:
        if job_lists.held(self.jobs, device) is not None:
            return self
        source = ArraySource(render(self.jobs, (*shape, 3), device))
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
            pixels = render(self.jobs, (*shape, 3), device)
            if isinstance(pixels, np.ndarray):
                return self._labels_on_host(pixels)
            if self.dtype.itemsize == 1:
                return pixels[..., 0].astype(self.dtype)
            low, middle, high = (pixels[..., byte].astype(np.int32) for byte in range(3))
            return self._decoded(low | middle << 8 | high << 16).astype(self.dtype)

    def _labels_on_host(self, pixels: Pixels) -> np.ndarray:
        """A frame at a time, which stays in the cache."""
        import cv2

        labels = np.empty(pixels.shape[:3], self.dtype)

        def decode(number: int) -> None:
            frame = pixels[number]
            if self.dtype.itemsize == 1:
                cv2.extractChannel(frame, 0, labels[number].view(np.uint8))
            else:
                words = cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA).view("<i4")[..., 0]
                labels[number] = self._decoded(words)

        each_on_threads(decode, range(len(pixels)), 1 + pixels[0].nbytes // _BYTES_A_THREAD)
        return labels

    def _decoded(self, words: DeviceArray) -> DeviceArray:
        """The labels that the low three bytes stand for, in place."""
        words -= self.lowest
        words &= _LABELS - 1
        words += self.lowest
        return words

    @staticmethod
    def chain(parts: Sequence[Masks | None], lengths: Sequence[int], size: Size) -> Masks | None:
        """One after another, with label 0 where a part has none."""
        if not (given := [part for part in parts if part]):
            return None
        blank = ArraySource(np.zeros((1, *size[::-1]), np.uint8))
        outputs = (
            part.jobs if part else [Job(blank, np.zeros(length, np.int64), np.arange(length))]
            for part, length in zip(parts, lengths, strict=True)
        )
        dtype = np.result_type(*(part.dtype for part in given))
        return Masks(job_lists.chain(outputs), dtype, min(part.lowest for part in given))


def _drop_top_byte(words: DeviceArray, pixels: DeviceArray) -> None:
    if isinstance(words, np.ndarray):
        import cv2

        cv2.cvtColor(words, cv2.COLOR_RGBA2RGB, pixels)  # NumPy would go a pixel at a time
    else:
        pixels[...] = words[..., :3]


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
