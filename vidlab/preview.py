"""A few frames of a recipe's result, at the size they are shown."""

from __future__ import annotations

import dataclasses
import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray, Pixels, Size
from vidlab.clip import Clip
from vidlab.media.memory import ArraySource
from vidlab.recipe.geometry import affine
from vidlab.recipe.passes import Cover, Pass, Resample, blur_table
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe
from vidlab.render.dispatch import render
from vidlab.render.jobs import Job

CACHE_BYTES = 512 << 20


@dataclass(frozen=True)
class Preview:
    source: Pixels
    result: Pixels
    plan: Plan  # at full size


class Previewer:
    """Previews of one clip. It keeps the latest source frames, so that edits need no decoding."""

    def __init__(self, clip: Clip, cache_bytes: int = CACHE_BYTES) -> None:
        self._pixels = clip.without_points(*clip.points)
        self.clip = clip  # may be replaced by one that differs only in its points
        self._cache_bytes = cache_bytes
        self._cache: OrderedDict[tuple[Size, int], tuple[DeviceArray, Pixels]] = OrderedDict()
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def render(self, recipe: Recipe, frames: Sequence[int], width: int, seed: int = 0) -> Preview:
        """These frames, with the source at most `width` wide and the result in proportion."""
        return self.draw(recipe.plan(self.clip.scene(np.asarray(frames), seed=seed)), width)

    def draw(self, plan: Plan, width: int) -> Preview:
        """As `render`, for a plan that was made on some of this clip's frames."""
        clip = self.clip
        size, scale = (clip.width, clip.height), min(1, width / clip.width)
        with self._lock, devices.using(clip.device) as xp:
            cached = self._sources(plan.scene.frames.tolist(), _scaled_size(size, scale))
            rows = np.arange(len(cached))
            source = ArraySource(xp.stack([on_device for on_device, _ in cached]))
            job = Job(source, rows, rows, tuple(_scaled(each, scale) for each in plan.passes))
            shape = (len(rows), *_scaled_size(plan.size, scale)[::-1], 3)
            result = devices.to_host(render([job], shape, clip.device))
        return Preview(np.stack([on_host for _, on_host in cached]), result, plan)

    def _sources(self, frames: list[int], size: Size) -> list[tuple[DeviceArray, Pixels]]:
        if missing := sorted({frame for frame in frames if (size, frame) not in self._cache}):
            for frame, pixels in zip(
                missing, self._pixels[missing].resize(*size).array(), strict=True
            ):
                own = pixels.copy()  # a view would keep the whole batch alive
                self._cache[size, frame] = own, devices.to_host(own)
                self._cached_bytes += own.nbytes
        for frame in frames:
            self._cache.move_to_end((size, frame))
        found = [self._cache[size, frame] for frame in frames]
        while self._cached_bytes > self._cache_bytes:
            self._cached_bytes -= self._cache.popitem(last=False)[1][0].nbytes
        return found

    def close(self) -> None:
        with self._lock:
            self._cache.clear()
            self._cached_bytes = 0


def preview(clip: Clip, recipe: Recipe, frames: Sequence[int], width: int) -> Preview:
    return Previewer(clip).render(recipe, frames, width)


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
    return dataclasses.replace(spec, source_size=source_size, size=size, **tables)
