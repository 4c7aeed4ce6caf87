"""A few frames of a recipe's result, at the size they are shown."""

from __future__ import annotations

import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray, Ints, Pixels, Size
from vidlab.clip import Clip
from vidlab.media.memory import ArraySource
from vidlab.recipe.geometry import affine
from vidlab.recipe.passes import Cover, Pass, Resample, blur_table
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe
from vidlab.render.dispatch import render
from vidlab.render.jobs import Job

_SIZES_KEPT = 2  # a drag may be shown smaller than the picture at rest


@dataclass(frozen=True)
class Preview:
    source: Pixels  # without frames, if it was not asked for
    result: Pixels
    plan: Plan  # at full size


class _Shelf:
    """The latest frames of a clip at one size, in one array that kernels read in place."""

    def __init__(self, clip: Clip, capacity: int) -> None:
        self._clip, self.capacity = clip, capacity
        self.pixels = devices.empty_pixels((capacity, *clip.shape[1:]), clip.device)
        self._rows: OrderedDict[int, int] = OrderedDict()
        self._free = list(range(capacity))[::-1]

    def rows(self, frames: list[int]) -> Ints:
        for frame in self._rows.keys() & frames:
            self._rows.move_to_end(frame)
        if missing := sorted(set(frames) - self._rows.keys()):
            decoded = self._clip[missing].array()
            rows = [(self._free or [self._rows.popitem(last=False)[1]]).pop() for _ in missing]
            self.pixels[rows] = decoded
            self._rows.update(zip(missing, rows, strict=True))
        return np.array([self._rows[frame] for frame in frames])


class Previewer:
    """Previews of one clip. It keeps the latest source frames, so that edits need no decoding."""

    def __init__(self, clip: Clip, cache_bytes: int) -> None:
        self._pixels = clip.without_points(*clip.points)
        self.clip = clip
        self._cache_bytes = cache_bytes
        self._shelves: dict[Size, _Shelf] = {}
        self._lock = threading.Lock()

    def draw(self, plan: Plan, width: int, with_source: bool = True) -> Preview:
        """The plan's frames, with the source at most `width` wide and the result in proportion."""
        clip, frames = self.clip, plan.scene.frames.tolist()
        scale = min(1, width / clip.width)
        with self._lock, devices.using(clip.device):
            shelf = self._shelf(_scaled_size((clip.width, clip.height), scale), len(set(frames)))
            rows, passes = shelf.rows(frames), tuple(_scaled(each, scale) for each in plan.passes)
            job = Job(ArraySource(shelf.pixels), rows, np.arange(len(rows)), passes)
            shape = (len(rows), *_scaled_size(plan.size, scale)[::-1], 3)
            result = _downloaded(render([job], shape, clip.device))
            source = _downloaded(shelf.pixels[rows] if with_source else shelf.pixels[:0])
        return Preview(source, result, plan)

    def _shelf(self, size: Size, needed: int) -> _Shelf:
        shelf = self._shelves.pop(size, None)
        if shelf is None or shelf.capacity < needed:
            while len(self._shelves) >= _SIZES_KEPT:
                del self._shelves[next(iter(self._shelves))]
            fitting = self._cache_bytes // (_SIZES_KEPT * 3 * size[0] * size[1])
            shelf = _Shelf(self._pixels.resize(*size), max(needed, min(fitting, len(self.clip))))
        self._shelves[size] = shelf
        return shelf

    def close(self) -> None:
        with self._lock:
            self._shelves.clear()


def _downloaded(pixels: DeviceArray) -> Pixels:
    """Into page-locked memory, which is quicker to fill and which CuPy pools."""
    if isinstance(pixels, np.ndarray) or not pixels.size:
        return devices.to_host(pixels)
    import cupyx

    return pixels.get(out=cupyx.empty_pinned(pixels.shape, np.uint8))


def preview(clip: Clip, recipe: Recipe, frames: Sequence[int], width: int) -> Preview:
    return Previewer(clip, 0).draw(recipe.plan(clip.scene(np.asarray(frames))), width)


def _scaled_size(size: Size, scale: float) -> Size:
    return max(1, math.floor(size[0] * scale + 0.5)), max(1, math.floor(size[1] * scale + 0.5))


def _scaled(spec: Pass, scale: float) -> Pass:
    """The pass that does to a smaller picture what this one does to the full one."""
    if scale == 1:
        return spec
    source_size, size = _scaled_size(spec.source_size, scale), _scaled_size(spec.size, scale)
    x, y = np.divide(source_size, spec.source_size).tolist()
    if isinstance(spec, Resample):
        left, top, right, bottom = spec.box
        return Resample(source_size, size, (left * x, top * y, right * x, bottom * y))
    if isinstance(spec, Cover):
        # The source was shrunk before it was covered, which spread it by a pixel.
        discs = spec.discs * (x, y, max(x, y))
        discs[..., 2] += discs[..., 2] > 0
        return Cover(source_size, size, discs)
    tables = dict(spec.tables)
    if spec.warp is not None:
        across, down = np.divide(size, spec.size)
        last = "warp" if spec.bend is None else "rewarp"
        tables["warp"] = spec.warp @ affine(xx=1 / x, yy=1 / y)
        tables[last] = affine(xx=across, yy=down) @ tables[last]
    if spec.blur is not None:
        # A window may cut the Gaussian short, so it is the kernel's true spread that is scaled.
        weights = spec.blur_weights
        spreads = scale * np.sqrt(2 * weights @ np.arange(weights.shape[2]) ** 2)
        radius = np.ceil(3 * spreads.max(axis=1))
        tables["blur"] = blur_table(spreads[:, 0], spreads[:, 1], radius, spec.blur[:, 3])
    return spec.changed(source_size=source_size, size=size, **tables)
