"""The CPU renderer: OpenCV, a frame at a time through all its passes, on every core."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Pixels, Size
from vidlab.opencv_pool import making_way
from vidlab.parallel import Task, run_all, shared
from vidlab.recipe.geometry import corners_of
from vidlab.recipe.passes import Cover, Fill, Filter, Resample
from vidlab.render.cpu_convert import in_color, oriented, upright
from vidlab.render.cpu_positions import positions
from vidlab.render.jobs import Job, Pictures, readings

_BORDERS = {"edge": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT_101}
_INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
}
_BAND_ROWS = 32
_MAX_REFLECTIONS = 16
_CACHE_BYTES = 4 << 20
# Of one frame. More threads on small frames would only queue for the interpreter's lock.
_FEW_THREADS, _PIXELS_A_THREAD = 8, 7000


def render(jobs: Sequence[Job], out: Pixels) -> None:
    """Each NumPy or OpenCV call lets another thread in and then waits for it, so they are few."""

    def work(job: Job, slots: list[int], pictures: Pictures) -> Task:
        last = len(job.passes)
        for rows, picture in pictures:
            first = None if job.passes else out[slots[rows[0]]]
            source = upright(picture, first)
            for row in rows:
                frame, target = (
                    source,
                    first if first is not None and row == rows[0] else out[slots[row]],
                )
                for count, each in enumerate(job.passes, 1):
                    into = target if count == last and frame.ndim == 3 else None
                    if isinstance(each, Resample):
                        frame = _resample(frame, each, into)
                    elif isinstance(each, Cover):
                        frame = _cover(frame, each, row, into)
                    else:
                        frame = _filter(frame, each, row, into)
                frame = in_color(frame, target)
                if frame is not target:
                    target[:] = frame
            yield

    runs, workers = readings(jobs, "cpu")
    pixels = max(math.prod(part.size) for job in jobs for part in (job.source, *job.passes))
    workers = min(workers, max(_FEW_THREADS, math.ceil(pixels / _PIXELS_A_THREAD)))
    slots, tasks = [job.slots.tolist() for job in jobs], []
    for place, pictures in runs:
        # A few long runs, as from a file with few keyframes, would leave cores idle.
        helpers = min(-(-workers // len(runs)), len(slots[place]))
        tasks += [work(jobs[place], slots[place], each) for each in shared(pictures, helpers)]
    with making_way(min(len(tasks), workers)):
        run_all(tasks, workers)


def _filter(frame: Any, spec: Filter, row: int, into: Pixels | None) -> Any:
    """The last stage writes to `into`, if that is given."""
    radius, mix = (0, 1) if spec.blur is None else spec.blur[row, 2:].tolist()
    if spec.warp is not None:
        frame = _warp(frame, spec, row, None if radius else into)
    if radius:
        reach = slice(spec.largest_radius - int(radius), spec.largest_radius + int(radius) + 1)
        across, down = spec.blur_kernels[row, :, reach]
        # GaussianBlur rounds its weights to 8 bits, which is up to 3 levels off, and is no faster.
        if mix == 1:
            frame = cv2.sepFilter2D(frame, -1, across, down, into)
        else:
            blurred = cv2.sepFilter2D(frame, cv2.CV_32F, across, down)
            frame = cv2.addWeighted(frame, 1 - mix, blurred, mix, 0, into, cv2.CV_8U)
    if spec.color is not None:
        frame = cv2.transform(in_color(frame), spec.color[row], into)
    return frame


def _cover(frame: Any, spec: Cover, row: int, into: Pixels | None) -> Any:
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


def _opencv_reflects(spec: Filter, row: int) -> bool:
    """Its cubic reflects only once, and the others take a step for each picture's width."""
    x, y, weight = spec.sampling[row] @ np.insert(corners_of(spec.size), 2, 1, axis=1).T
    reach = _MAX_REFLECTIONS * weight * np.array(spec.source_size)[:, None]
    return spec.interpolation != "cubic" and bool((np.abs([x, y]) < reach).all())


def _moved_whole(frame: Any, sampling: list[Any], size: Size, into: Pixels | None) -> Any:
    """The result of a shift, mirror or quarter turn by whole pixels inside the frame, or None."""
    (xx, xy, left, yx, yy, top), (width, height) = sampling, size
    if turned := xx == yy == 0:
        frame, (xx, xy, left, yx, yy, top) = frame.swapaxes(0, 1), (yx, yy, top, xx, xy, left)
    if not (xy == yx == left % 1 == top % 1 == 0 and abs(xx) == abs(yy) == 1):
        return None
    left, top = int(min(left, left + xx * (width - 1))), int(min(top, top + yy * (height - 1)))
    if not (0 <= left <= frame.shape[1] - width and 0 <= top <= frame.shape[0] - height):
        return None
    part = frame[top : top + height, left : left + width]
    return oriented(part.swapaxes(0, 1) if turned else part, turned, xx < 0, yy < 0, into)


def _warp(frame: Any, spec: Filter, row: int, into: Pixels | None) -> Any:
    (width, height), sampling = spec.size, spec.sampling[row]
    entries = sampling.ravel().tolist()
    affine, turns = entries[6:] == [0, 0, 1] and spec.bend is None, entries[3]
    if affine and (moved := _moved_whole(frame, entries[:6], spec.size, into)) is not None:
        return moved
    if spec.bend is not None or (spec.fill == "reflect" and not _opencv_reflects(spec, row)):
        return _remap(in_color(frame), spec, row, into)
    if frame.ndim == 2 and not isinstance(spec.fill, str) and len(set(spec.fill)) > 1:
        frame = in_color(frame)
    # A turn waits for memory at every row it crosses, so a copy first brings it into the cache.
    if turns and not frame.flags.owndata and frame.size <= min(_CACHE_BYTES, 6 * width * height):
        frame = frame.copy()
    flags = _INTERPOLATIONS[spec.interpolation] | cv2.WARP_INVERSE_MAP
    if affine:
        return cv2.warpAffine(frame, sampling[:2], spec.size, into, flags, *_border(spec.fill))
    return cv2.warpPerspective(frame, sampling, spec.size, into, flags, *_border(spec.fill))


def _border(fill: Fill) -> tuple[int, tuple[int, int, int]]:
    return (_BORDERS[fill], (0, 0, 0)) if isinstance(fill, str) else (cv2.BORDER_CONSTANT, fill)


def _remap(frame: Any, spec: Filter, row: int, into: Pixels | None) -> Any:
    if spec.fill == "reflect" and 1 in spec.source_size:  # on which OpenCV 5.0 never returns
        frame = np.tile(frame, [*(1 + (side == 1) for side in frame.shape[:2]), 1])
    sampling = positions(spec, row), None, _INTERPOLATIONS[spec.interpolation]
    if spec.interpolation == "cubic":
        return cv2.remap(frame, *sampling, into, *_border(spec.fill))
    # The other ways take half the time on four channels that they take on three.
    words = cv2.remap(cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA), *sampling, None, *_border(spec.fill))
    return cv2.cvtColor(words, cv2.COLOR_RGBA2RGB, into)


def _resample(frame: Any, spec: Resample, into: Pixels | None) -> Any:
    width, height = spec.size
    if spec.offset is not None:
        left, top = spec.offset
        return frame[top : top + height, left : left + width]
    (across, bands), channels = _resamplers(spec), frame.shape[2:]
    out = np.empty((height, width, *channels), np.uint8) if into is None else into
    # A band at a time, so that the floats stay in the cache.
    for rows, source_rows, down in bands:
        band = frame[source_rows]
        short = down @ band.reshape(len(band), -1).astype(np.float32)
        turned = cv2.transpose(short.reshape(len(short), -1, *channels))
        narrow = (across @ turned.reshape(len(turned), -1)).reshape(width, -1, *channels)
        cv2.transpose(cv2.convertScaleAbs(narrow), out[rows])
    return out


@functools.lru_cache(maxsize=16)
def _resamplers(spec: Resample) -> tuple[Any, list[tuple[slice, slice, Any]]]:
    """Sparse matrices: one across, and one down for each band of output rows."""
    from scipy.sparse import csr_array

    def matrix(axis: int) -> Any:
        first, weights = spec.taps(axis)
        count, taps = weights.shape
        columns = np.clip(first[:, None] + np.arange(taps), 0, spec.source_size[axis] - 1)
        starts = np.arange(0, weights.size + 1, taps)
        entries = weights.astype(np.float32).ravel(), columns.ravel(), starts
        return csr_array(entries, (count, spec.source_size[axis]))

    down, bands = matrix(1), []
    for top in range(0, spec.size[1], _BAND_ROWS):
        band = down[top : top + _BAND_ROWS]
        used = slice(int(band.indices.min()), int(band.indices.max()) + 1)
        bands.append((slice(top, top + _BAND_ROWS), used, band[:, used]))
    return matrix(0), bands
