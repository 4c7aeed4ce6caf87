"""The CPU renderer: OpenCV, a frame at a time through all its passes, on every core."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np

from vidlab.arrays import Pixels, as_index
from vidlab.opencv_pool import making_way
from vidlab.parallel import Task, each_on_threads, run_all, shared
from vidlab.picture import Picture
from vidlab.recipe.passes import Cover, Filter, Pass, Resample
from vidlab.render.cpu_convert import in_color, upright
from vidlab.render.cpu_filter import Filtering
from vidlab.render.cpu_resample import resample
from vidlab.render.jobs import Job, Pictures, readings

Painter: TypeAlias = Callable[[list[int], Picture], object]  # draws a picture for these rows
Stage: TypeAlias = Callable[[Any, int, Pixels | None], Any]  # from a frame, its row and a target

# In warped pixels a frame. With less to do, threads would only queue for the interpreter's lock.
_FEW_THREADS, _PIXELS_A_THREAD, _PIXELS_A_THREAD_OF_FEW = 8, 7000, 2500
_COPYING, _RESIZING = 1 / 12, 1 / 6  # one call's time for a pixel, beside a warp's
_COPIED_BYTES = 8 << 20


def render(jobs: Sequence[Job], out: Pixels) -> None:
    def painter(job: Job) -> Painter:
        stages, slots = list(map(stage_of, job.passes)), job.slots.tolist()

        def paint(rows: list[int], picture: Picture) -> None:
            first = None if stages else out[slots[rows[0]]]
            source = upright(picture, first)
            for row in rows:
                target = first if first is not None and row == rows[0] else out[slots[row]]
                through(stages, source, row, target)

        return paint

    if out.ndim == 4 and all(map(_is_copy, jobs)):
        pieces = [piece for job in jobs for piece in _pieces(job)]
        each_on_threads(functools.partial(_copy, out=out), pieces)
    else:
        paint_all(jobs, painter)


def _is_copy(job: Job) -> bool:
    """Whether packed frames on the host are wanted as they are."""
    view = job.source.view("cpu") if job.source.held_on == "cpu" and not job.passes else None
    return view is not None and view.flags.c_contiguous


def _pieces(job: Job) -> list[Job]:
    count = max(1, _COPIED_BYTES // (3 * math.prod(job.source.size)))
    return [job.take(slice(start, start + count)) for start in range(0, len(job.slots), count)]


def _copy(job: Job, out: Pixels) -> None:
    frames: Any = job.source.view("cpu")
    out[as_index(job.slots)] = frames[as_index(job.numbers)]


def through(stages: list[Stage], frame: Any, row: int, target: Pixels) -> None:
    """Each NumPy or OpenCV call lets another thread in and then waits for it, so they are few."""
    for stage in stages:
        is_last = stage is stages[-1] and frame.ndim == target.ndim
        frame = stage(frame, row, target if is_last else None)
    if frame.ndim < target.ndim:
        in_color(frame, target)
    elif frame is not target:
        target[:] = frame[..., 0] if frame.ndim > target.ndim else frame


def paint_all(jobs: Sequence[Job], painter: Callable[[Job], Painter]) -> None:
    """Give each job's pictures to its painter, on as many threads as pay."""
    runs, workers = readings(jobs, "cpu")
    pixels = max(map(_longest_call, jobs))
    few = min(_FEW_THREADS, math.ceil(pixels / _PIXELS_A_THREAD_OF_FEW))
    workers = min(workers, max(few, math.ceil(pixels / _PIXELS_A_THREAD)))
    painters, tasks = list(map(painter, jobs)), []
    for place, pictures in runs:
        # A few long runs, as from a file with few keyframes, would leave cores idle.
        helpers = min(-(-workers // len(runs)), len(jobs[place].slots))
        tasks += [_painting(painters[place], share) for share in shared(pictures, helpers)]
    with making_way(min(len(tasks), workers)):
        run_all(tasks, workers)


def _longest_call(job: Job) -> float:
    """How long a frame's work goes on without the interpreter's lock, in warped pixels."""
    pixels = math.prod(job.source.size)
    decoding = 0 if job.source.held_on == "cpu" else pixels
    return max(decoding, max(map(_effort, job.passes), default=pixels * _COPYING))


def _effort(spec: Pass) -> float:
    pixels = math.prod(spec.size)
    if isinstance(spec, Resample) and spec.offset is None:
        return max(pixels, math.prod(spec.source_size)) * _RESIZING
    samples = isinstance(spec, Filter) and (
        spec.blur is not None or (spec.warp is not None and not spec.copies.all())
    )
    return pixels * (1 if samples else _COPYING)


def _painting(paint: Painter, pictures: Pictures) -> Task:
    for rows, picture in pictures:
        yield paint(rows, picture)


def stage_of(spec: Pass) -> Stage:
    if isinstance(spec, Filter):
        return Filtering(spec)
    if isinstance(spec, Cover):
        return functools.partial(_cover, spec)
    return lambda frame, _, into: resample(spec, frame, into)


def _cover(spec: Cover, frame: Any, row: int, into: Pixels | None) -> Any:
    source = in_color(frame)
    frame = np.empty_like(source, order="C") if into is None else into
    frame[:] = source
    columns, rows = (np.arange(side, dtype=np.float32) for side in spec.size)
    for x, y, reach in spec.reaches[row]:
        across, down = (np.flatnonzero(abs(at - c) <= reach) for at, c in ((columns, x), (rows, y)))
        if across.size and down.size:
            near = np.s_[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
            squared = (rows[near[0], None] - y) ** 2 + (columns[near[1]] - x) ** 2
            frame[near] *= cv2.merge([(squared > reach * reach).view(np.uint8)] * 3)
    return frame
