"""What renderers read: passes over the picture, with one table row a frame."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidlab.arrays import Bools, Floats, Ints, Size, as_floats, largest, whole_number
from vidlab.errors import BadValueError, about, brief
from vidlab.limits import MAX_SIDE
from vidlab.recipe.geometry import affine, invert, moves_whole_pixels
from vidlab.recipe.route import BEND_UNIT, Route

Fill: TypeAlias = tuple[int, int, int] | Literal["edge", "reflect"]
Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]
Box: TypeAlias = tuple[float, float, float, float]

_FROM_INDEX = affine(x=0.5, y=0.5)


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

    def route(self, count: int) -> Route:
        return Route((np.broadcast_to(self.matrix, (count, 3, 3)),))

    @property
    def offset(self) -> tuple[int, int] | None:
        """Where the output starts in the source, if it is a cut along pixel borders."""
        left, top, right, bottom = self.box
        whole = left == int(left) and top == int(top) and (right - left, bottom - top) == self.size
        return (int(left), int(top)) if whole else None

    @property
    def shrinks(self) -> bool:
        left, top, right, bottom = self.box
        return right - left > self.size[0] or bottom - top > self.size[1]

    def centers(self, axis: int) -> tuple[float, Floats]:
        """The step between output columns (axis 0) or rows, and the source index of each."""
        start, end = self.box[axis], self.box[axis + 2]
        step = (end - start) / self.size[axis]
        return step, start + (np.arange(self.size[axis]) + 0.5) * step - 0.5

    def taps(self, axis: int) -> tuple[Ints, Floats]:
        """Each output column's (axis 0) or row's first source index, and the weights from there.

        Indices may lie outside the picture, where its edge stands in.
        """
        step, centers = self.centers(axis)
        radius = max(step, 1)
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
class _Tabled:
    source_size: Size
    size: Size

    @property
    def _values(self) -> dict[str, Any]:
        known = vars(self)
        return {name: known[name] for name in self.__dataclass_fields__}

    @cached_property
    def tables(self) -> dict[str, Any]:
        return {name: each for name, each in self._values.items() if isinstance(each, np.ndarray)}

    @cached_property
    def layout(self) -> Hashable:
        """Passes with one layout differ only in their rows, and can be rendered together."""
        shapes = {name: table.shape[1:] for name, table in self.tables.items()}
        return tuple((self._values | shapes).values())

    @cached_property
    def repeats(self) -> dict[int, Any]:
        """The last pass that was made by joining this one to itself, by the count."""
        return {}

    def take(self, rows: Ints | slice) -> Self:
        return self.changed(**{name: table[rows] for name, table in self.tables.items()})

    def changed(self, **values: Any) -> Self:
        """A copy with other values, several times quicker than by dataclasses.replace."""
        copy = object.__new__(type(self))
        vars(copy).update(self._values, **values)
        return copy


@dataclass(frozen=True, eq=False)
class Cover(_Tabled):
    """Paint black every pixel that a disc touches."""

    discs: Floats  # (F, N, 3): x, y and radius, which is inf for the whole frame and -inf for none

    @cached_property
    def reaches(self) -> NDArray[np.float32]:
        """The discs about pixel indices, grown so that they hold every touched pixel's centre."""
        grown = self.discs + np.array([-0.5, -0.5, 0.71])
        grown[..., 2] = np.where(self.discs[..., 2] > 0, grown[..., 2], -1)
        return grown.clip(-1e15, 1e15).astype(np.float32)

    def route(self, count: int) -> Route:
        return Route.straight(count)


@dataclass(frozen=True, eq=False)
class Filter(_Tabled):
    """Warp, then blur, then colour, each optional and each giving whole levels."""

    fill: Fill = (0, 0, 0)
    interpolation: Interpolation = "linear"
    warp: Floats | None = None  # (F, 3, 3), source to output; with a bend, to where that starts
    bend: Floats | None = None  # as route.py describes it
    rewarp: Floats | None = None  # (F, 3, 3), from the bend to the output
    blur: Floats | None = None  # (F, 4), as blur_table makes it
    color: Floats | None = None  # (F, 3, 4), on RGB from 0 to 255

    def route(self, count: int) -> Route:
        if self.warp is None:
            return Route.straight(count)
        if self.bend is None or self.rewarp is None:
            return Route((self.warp,))
        return Route((self.warp, self.rewarp), (self.bend,))

    @cached_property
    def sampling(self) -> Floats:
        """(F, 3, 3) to the source index to sample: from an output index, or from the bend."""
        assert self.warp is not None
        # Nearest breaks ties upwards; the nudge keeps float32 from breaking them at random.
        nudge = max(*self.size, *self.source_size) * 2**-22 * (self.interpolation == "nearest")
        entries = invert(self.warp).reshape(-1, 9)
        return entries.dot(_between_indices(nudge, self.bend is not None)).reshape(-1, 3, 3)

    @cached_property
    def copies(self) -> Bools:
        """Whether each row's warp only moves whole pixels about."""
        assert self.warp is not None
        return moves_whole_pixels(self.warp) & (self.bend is None)

    @cached_property
    def to_bend(self) -> Floats:
        """(F, 3, 3) from an output index to the position that the bend takes."""
        assert self.rewarp is not None
        return affine(xx=1 / BEND_UNIT, yy=1 / BEND_UNIT) @ invert(self.rewarp) @ _FROM_INDEX

    @cached_property
    def largest_radius(self) -> int:
        return 0 if self.blur is None else int(largest(self.blur[:, 2]))

    @cached_property
    def split(self) -> tuple[Filter, Filter]:
        """The same as a warp alone, and then the rest."""
        rest = Filter(self.size, self.size, blur=self.blur, color=self.color)
        return self.changed(blur=None, color=None), rest

    @cached_property
    def blur_weights(self) -> NDArray[np.float32]:
        """(F, 2, largest radius + 1) Gaussian weights across and down, from the centre outwards."""
        assert self.blur is not None
        sigmas, radius = self.blur.T[:2], self.blur[:, 2]
        # Most blurs are round, and then one axis serves for both.
        sigmas = sigmas[:1] if sigmas[0].tobytes() == sigmas[1].tobytes() else sigmas.copy()
        # Distance is the first axis here, which NumPy sums over far quicker than a short last one.
        distance = np.arange(self.largest_radius + 1.0)[:, None, None]
        # The exponent is bounded because exp is slow where it underflows.
        exponents = np.maximum(distance * distance * (-0.5 / (sigmas * sigmas + 1e-12)), -40)
        weights = np.exp(exponents) * (distance <= radius)
        table = np.empty((len(radius), 2, len(distance)), np.float32)
        table.T[...] = weights / (2 * np.add.reduce(weights) - 1)
        return table

    @cached_property
    def blur_kernels(self) -> NDArray[np.float32]:
        """The same from side to side."""
        return self.blur_weights.take(
            np.abs(np.arange(-self.largest_radius, self.largest_radius + 1)), axis=2
        )


Pass: TypeAlias = Resample | Filter | Cover


@lru_cache(maxsize=64)
def _between_indices(nudge: float, bent: bool) -> Floats:
    """9×9, that turns a flat matrix between positions into one between pixel indices."""
    start = affine(xx=BEND_UNIT, yy=BEND_UNIT) if bent else _FROM_INDEX
    return np.kron(affine(x=nudge - 0.5, y=nudge - 0.5).T, start).astype(float)


def blur_table(sigma_x: Floats, sigma_y: Floats, radius: Floats, mix: Floats | float) -> Floats:
    """Rows of the two sigmas, the radius, and `mix` in x + mix · (blurred − x)."""
    table = np.empty((len(radius), 4))
    table[:, 0], table[:, 1], table[:, 3] = sigma_x, sigma_y, mix
    # Below a sigma of 0.15 the neighbours weigh less than 1e-9.
    table[:, 2] = radius * (np.maximum(sigma_x, sigma_y) > 0.15)
    return table


def join(passes: Sequence[Pass]) -> Pass:
    """One pass with the rows of several that share a layout."""
    first = passes[0]
    if isinstance(first, Resample) or len(passes) == 1:
        return first
    repeated = all(each is first for each in passes)
    if repeated and (known := first.repeats.get(len(passes))):
        return known
    tables: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in passes]) for name in first.tables
    }
    joined = first.changed(**tables)
    if repeated:
        first.repeats.clear()
        first.repeats[len(passes)] = joined
    return joined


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
