"""What renderers read: passes over the picture, with one table row a frame."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidlab.arrays import MAX_SIDE, Floats, Ints, Size, as_floats, whole_number
from vidlab.errors import BadValueError, about, brief
from vidlab.recipe.geometry import affine, invert

Fill: TypeAlias = tuple[int, int, int] | Literal["edge", "reflect"]
Interpolation: TypeAlias = Literal["nearest", "linear"]
Box: TypeAlias = tuple[float, float, float, float]


@dataclass(frozen=True)
class Resample:
    """Crop to a box and resize with DALI's triangle filter, alike on every frame."""

    source_size: Size
    size: Size
    box: Box

    @classmethod
    def of(
        cls, source_size: Size, width: int | None, height: int | None, crop: Any = None
    ) -> Resample:
        left, top, right, bottom = box = _checked_box(crop, source_size)
        scales = {}
        for name, side, span in (("width", width, right - left), ("height", height, bottom - top)):
            if side is not None:
                with about(name):
                    scales[name] = whole_number(side, 1, MAX_SIDE) / span
        either = next(iter(scales.values()), 1)
        width = max(1, math.floor((right - left) * scales.get("width", either) + 0.5))
        height = max(1, math.floor((bottom - top) * scales.get("height", either) + 0.5))
        return cls(source_size, checked_size((width, height)), box)

    @property
    def matrix(self) -> Floats:
        left, top, right, bottom = self.box
        x, y = self.size[0] / (right - left), self.size[1] / (bottom - top)
        return affine(xx=x, yy=y, x=-left * x, y=-top * y)

    @property
    def offset(self) -> tuple[int, int] | None:
        """Where the output starts in the source, if it is a cut along pixel borders."""
        left, top, right, bottom = self.box
        whole = left == int(left) and top == int(top) and (right - left, bottom - top) == self.size
        return (int(left), int(top)) if whole else None

    def taps(self, axis: int) -> tuple[Ints, Floats]:
        """Each output column's (axis 0) or row's first source index, and the weights from there.

        Indices may lie outside the picture, where its edge stands in.
        """
        start, end = self.box[axis], self.box[axis + 2]
        step = (end - start) / self.size[axis]
        radius = max(step, 1)
        centers = start + (np.arange(self.size[axis]) + 0.5) * step - 0.5
        first = np.floor(centers - radius).astype(np.int64) + 1
        indices = first[:, None] + np.arange(math.ceil(2 * radius))
        weights = np.maximum(1 - np.abs(indices - centers[:, None]) / radius, 0)
        weights = weights[:, : np.flatnonzero(weights.any(axis=0))[-1] + 1]
        return first, weights / weights.sum(axis=1, keepdims=True)

    @property
    def layout(self) -> Hashable:
        return self

    def take(self, rows: Ints | slice) -> Resample:
        return self


@dataclass(frozen=True, eq=False)
class Filter:
    """Warp, then blur, then colour, each optional and each giving whole levels."""

    source_size: Size
    size: Size
    fill: Fill = (0, 0, 0)
    interpolation: Interpolation = "linear"
    warp: Floats | None = None  # (F, 3, 3), source to output
    blur: Floats | None = None  # (F, 3): sigma, radius, and mix in x + mix · (blurred − x)
    color: Floats | None = None  # (F, 3, 4), on RGB from 0 to 255

    @property
    def tables(self) -> dict[str, Any]:
        named = {"warp": self.warp, "blur": self.blur, "color": self.color}
        return {name: table for name, table in named.items() if table is not None}

    @property
    def layout(self) -> Hashable:
        """Passes with one layout differ only in their rows, and can be rendered together."""
        return self.source_size, self.size, self.fill, self.interpolation, *self.tables

    def take(self, rows: Ints | slice) -> Filter:
        return dataclasses.replace(self, **{n: table[rows] for n, table in self.tables.items()})

    @cached_property
    def sampling(self) -> Floats:
        """(F, 3, 3) from an output pixel's index to the source index to sample."""
        assert self.warp is not None
        # Nearest breaks ties upwards; the nudge keeps float32 from breaking them at random.
        nudge = max(*self.size, *self.source_size) * 2**-22 * (self.interpolation == "nearest")
        return affine(x=nudge - 0.5, y=nudge - 0.5) @ invert(self.warp) @ affine(x=0.5, y=0.5)

    @cached_property
    def blur_weights(self) -> NDArray[np.float32]:
        """(F, largest radius + 1) Gaussian weights, from the centre outwards."""
        assert self.blur is not None
        sigma, radius = self.blur[:, :1], self.blur[:, 1:2]
        distance = np.arange(int(radius.max()) + 1)
        weights = np.exp(-0.5 * (distance / np.maximum(sigma, 1e-3)) ** 2) * (distance <= radius)
        return (weights / (2 * weights.sum(axis=1, keepdims=True) - 1)).astype(np.float32)


Pass: TypeAlias = Resample | Filter


def join(passes: Sequence[Pass]) -> Pass:
    """One pass with the rows of several that share a layout."""
    first = passes[0]
    if isinstance(first, Resample) or len(passes) == 1:
        return first
    tables: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in passes]) for name in first.tables
    }
    return dataclasses.replace(first, **tables)


def checked_size(size: Size) -> Size:
    if max(size) > MAX_SIDE:
        raise BadValueError(f"the picture would be {size[0]}×{size[1]}; the limit is {MAX_SIDE}")
    return size


def _checked_box(crop: Any, size: Size) -> Box:
    if crop is None:
        return 0, 0, *size
    box = as_floats(crop)
    if box is None or box.shape != (4,):
        raise BadValueError(f"crop is (left, top, right, bottom), not {brief(crop)}")
    left, top, right, bottom = box.tolist()
    if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
        raise BadValueError(
            f"crop {brief(crop)} is not a (left, top, right, bottom) inside the "
            f"{size[0]}×{size[1]} picture"
        )
    return left, top, right, bottom
