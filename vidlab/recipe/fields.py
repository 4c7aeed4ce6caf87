"""The kinds of parameter that a step can declare.

A field checks what the user gave, evaluates it per frame, converts it to another clip's size and
length, and describes itself to the editor.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from vidlab.arrays import (
    Floats,
    Ints,
    as_floats,
    finite_number,
    frozen,
    largest,
    smallest,
    spelled,
    whole_number,
)
from vidlab.errors import BadValueError, brief
from vidlab.limits import MAX_SIDE
from vidlab.recipe.curve import Curve, Track
from vidlab.recipe.expr import Expr
from vidlab.recipe.random import Chance, Random
from vidlab.recipe.scene import Scene

Value: TypeAlias = float | Sequence[float] | Floats | Curve | Expr | Random
Place: TypeAlias = Sequence[Any] | Floats | Track | str
Unit: TypeAlias = Literal["x", "y", "pixels", "frames", "degrees", "ratio"]

MAX_MAGNITUDE = 1e9
_ROUNDING = 1e-9  # 5 * sin(2 * pi) is a hair below 0, and is still a fine sigma


class Stretch(NamedTuple):
    """How one clip compares with another."""

    x: float
    y: float
    old_length: int
    new_length: int

    @property
    def time(self) -> float:
        return (self.new_length - 1) / (self.old_length - 1) if self.old_length > 1 else 1

    def factor(self, unit: Unit | None) -> float:
        by_unit = {
            "x": self.x,
            "y": self.y,
            "pixels": math.sqrt(self.x * self.y),
            "frames": self.time,
        }
        return by_unit.get(unit or "", 1)

    def retime(self, rows: Floats) -> Floats:
        _check_length(rows, self.old_length)
        position = np.linspace(0, self.old_length - 1, self.new_length)
        before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
        share = (position - before).reshape(-1, *[1] * (rows.ndim - 1))
        return rows[before] + share * (rows[after] - rows[before])


@dataclass(frozen=True, kw_only=True)
class Field:
    kind: ClassVar[str]
    unit: Unit | None = None
    handle: str | None = None  # the handle on the editor's picture that drives it

    def check(self, value: Any) -> Any:
        """The value in its one stored form, or an error."""
        raise NotImplementedError

    def evaluate(self, value: Any, scene: Scene) -> Any:
        return value

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        return value

    def reads_points(self, value: Any) -> bool:
        places = value if isinstance(value, tuple) else (value,)
        return any(isinstance(place, str) for place in places)

    def columns(self, evaluated: Any) -> Iterator[tuple[str, Any]]:
        """(name suffix, column) for the table of values."""
        yield "", evaluated

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "low": None, "high": None, **dataclasses.asdict(self)}


def param(field: Field, *, default: Any = dataclasses.MISSING, kw_only: bool = False) -> Any:
    """Declare a step's parameter. One whose default is None may be None."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"field": field})


@dataclass(frozen=True, kw_only=True)
class Number(Field):
    """A constant, one number a frame, a Curve, an Expr or a Random."""

    kind = "number"
    low: float | None = None
    high: float | None = None

    @property
    def _low(self) -> float:
        return -MAX_MAGNITUDE if self.low is None else self.low

    @property
    def _high(self) -> float:
        return MAX_MAGNITUDE if self.high is None else self.high

    def check(self, value: Any) -> Any:
        if type(value) in (int, float) and self._low <= value <= self._high:
            return float(value)
        if isinstance(value, Expr):
            return value
        if isinstance(value, Random):
            for bound in (value.low, value.high):
                Number.check(self, bound)
            return value
        if isinstance(value, Curve):
            self._within(np.array([key.value for key in value.keys.values()]), list(value.keys))
            return value
        dimensions = getattr(value, "ndim", None)
        if dimensions == 0 or (dimensions is None and isinstance(value, Real | str)):
            return float(self._within(np.array([finite_number(value)]))[0])
        numbers = as_floats(value)
        if numbers is None or numbers.ndim != 1:
            raise BadValueError(
                f"expected a number, one number a frame, a Curve or an Expr, not {brief(value)}"
            )
        return frozen(self._within(numbers, range(len(numbers))))

    def evaluate(self, value: Any, scene: Scene) -> Floats:
        if isinstance(value, np.ndarray):
            return on_frames(value, scene)
        if isinstance(value, Curve):
            numbers = value.at(scene.frames)
        elif isinstance(value, Expr):
            numbers = np.broadcast_to(value.evaluate(scene.variable), scene.frames.shape)
        elif isinstance(value, Random):
            low, high = (Number.evaluate(self, bound, scene) for bound in (value.low, value.high))
            return low + (high - low) * value.share(scene)
        else:
            return np.full(len(scene.frames), value)
        return self._within(numbers, scene.frames)

    def _within(self, numbers: Floats, frames: Sequence[float] | Ints | None = None) -> Floats:
        low, high = self._low, self._high
        if numbers.size and low <= smallest(numbers) and largest(numbers) <= high:
            return numbers
        fine = (numbers >= low - _ROUNDING) & (numbers <= high + _ROUNDING)
        if not fine.all():
            index = int(fine.argmin())
            bad = numbers[index]
            rule = f"must be at least {low:g}" if bad < low else f"must be at most {high:g}"
            if bad < low == 0:
                rule = "must not be negative"
            if not np.isfinite(bad):
                rule = "must be a finite number"
            where = "" if frames is None else f" on frame {frames[index]}"
            raise BadValueError(f"{rule}, but is {spelled(bad)}{where}")
        return np.minimum(np.maximum(numbers, low), high)

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        return _scaled(value, stretch.factor(self.unit), stretch)


@dataclass(frozen=True, kw_only=True)
class OddNumber(Number):
    """A window's width. Curves and formulas are rounded to the nearest odd number."""

    stride: int = 2  # from `low`; the editor drags the number in these steps

    def check(self, value: Any) -> Any:
        value = super().check(value)
        if isinstance(value, float | np.ndarray) and np.count_nonzero(even := value % 2 != 1):
            raise BadValueError(f"must be an odd whole number, not {np.extract(even, value)[0]:g}")
        return value

    def evaluate(self, value: Any, scene: Scene) -> Floats:
        numbers = super().evaluate(value, scene)
        return numbers if isinstance(value, float | np.ndarray) else _nearest_odd(numbers)

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        factor = stretch.factor(self.unit)
        if isinstance(value, Random):
            return _scaled_random(value, lambda bound: self.rescale(bound, stretch), stretch)
        if isinstance(value, Curve):
            keys = value.scaled(stretch.time, factor).keys
            at_least_one = {
                f: dataclasses.replace(k, value=max(k.value, 1)) for f, k in keys.items()
            }
            return Curve(at_least_one, value.ease)
        if isinstance(value, Expr):
            scaled = value.scaled(factor, stretch.x, stretch.y)
            return Expr(f"max(1, {scaled.text})") if factor < 1 else scaled
        return _nearest_odd((_scaled(value, 1, stretch) - 1) * factor + 1)


@dataclass(frozen=True, kw_only=True)
class Position(Field):
    """An (x, y) of two Numbers, an (F, 2) array, a Track, or the name of a point."""

    kind = "position"

    def check(self, value: Any) -> Any:
        if isinstance(value, Track | str):
            return value
        rows = as_floats(value)
        if rows is not None and rows.ndim == 2 and rows.shape[1] == 2:
            return _finite(rows)
        return tuple(
            map(Number().check, items_of(value, 2, "an (x, y), a Track or a point's name"))
        )

    def evaluate(self, value: Any, scene: Scene) -> Floats:
        if isinstance(value, str):
            return scene.unbroken(lambda on: on.point(value))
        if isinstance(value, Track):
            return scene.unbroken(lambda on: value.at(on.frames))
        if isinstance(value, np.ndarray):
            return on_frames(value, scene)
        return np.stack([Number().evaluate(axis, scene) for axis in value], axis=-1)

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        if isinstance(value, str):
            return value
        if isinstance(value, Track):
            return value.scaled(stretch.time, stretch.x, stretch.y)
        if isinstance(value, np.ndarray):
            return stretch.retime(value) * (stretch.x, stretch.y)
        return _scaled(value[0], stretch.x, stretch), _scaled(value[1], stretch.y, stretch)

    def columns(self, evaluated: Floats) -> Iterator[tuple[str, Any]]:
        yield from zip((".x", ".y"), evaluated.T, strict=True)


@dataclass(frozen=True, kw_only=True)
class Center(Position):
    """A Position that is the picture's centre unless it is given."""

    handle: str | None = "pivot"


@dataclass(frozen=True, kw_only=True)
class Corners(Field):
    """Four Positions, or an (F, 4, 2) array."""

    kind = "corners"

    def check(self, value: Any) -> Any:
        rows = as_floats(value)
        if rows is not None and rows.ndim == 3 and rows.shape[1:] == (4, 2):
            return _finite(rows)
        return tuple(map(Position().check, items_of(value, 4, "four corners")))

    def evaluate(self, value: Any, scene: Scene) -> Floats:
        if isinstance(value, np.ndarray):
            return on_frames(value, scene)
        return np.stack([Position().evaluate(corner, scene) for corner in value], axis=1)

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        if isinstance(value, np.ndarray):
            return Position().rescale(value, stretch)
        return tuple(Position().rescale(corner, stretch) for corner in value)

    def columns(self, evaluated: Floats) -> Iterator[tuple[str, Any]]:
        for corner in range(4):
            for axis, column in Position().columns(evaluated[:, corner]):
                yield f".{corner}{axis}", column


@dataclass(frozen=True, kw_only=True)
class Matrix(Field):
    """Two or three rows of three Numbers, or one such matrix a frame."""

    kind = "matrix"

    def check(self, value: Any) -> Any:
        wanted = "a 2×3 or 3×3 matrix, or one a frame"
        stack = as_floats(value)
        if stack is not None:
            if stack.ndim not in (2, 3) or stack.shape[-2:] not in ((2, 3), (3, 3)):
                raise BadValueError(f"expected {wanted}, not shape {stack.shape}")
            if stack.ndim == 3:
                return _finite(stack)
        rows = items_of(value, 2 if isinstance(value, Sized) and len(value) == 2 else 3, wanted)
        return tuple(tuple(map(Number().check, items_of(row, 3, wanted))) for row in rows)

    def evaluate(self, value: Any, scene: Scene) -> Floats:
        matrices = np.zeros((len(scene.frames), 3, 3))
        matrices[:, 2, 2] = 1
        if isinstance(value, np.ndarray):
            matrices[:, : value.shape[1]] = on_frames(value, scene)
        else:
            for row, column in np.ndindex(len(value), 3):
                matrices[:, row, column] = Number().evaluate(value[row][column], scene)
        return matrices

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        scales = np.array([stretch.x, stretch.y, 1])
        factors = scales[:, None] / scales
        if isinstance(value, np.ndarray):
            return stretch.retime(value) * factors[: value.shape[1]]
        return [
            [_scaled(entry, float(factors[i, j]), stretch) for j, entry in enumerate(row)]
            for i, row in enumerate(value)
        ]

    def columns(self, evaluated: Floats) -> Iterator[tuple[str, Any]]:
        for row, column in np.ndindex(3, 3):
            yield f".{row}{column}", evaluated[:, row, column]


@dataclass(frozen=True, kw_only=True)
class Side(Field):
    """An output's width or height: whole, and the same on every frame."""

    kind = "size"
    low: int = 1
    high: int = MAX_SIDE

    def check(self, value: Any) -> int:
        return whole_number(value, self.low, self.high)

    def rescale(self, value: int, stretch: Stretch) -> int:
        return max(1, round(value * stretch.factor(self.unit)))


@dataclass(frozen=True, kw_only=True)
class Flag(Field):
    """True or False; with `chance`, also a Chance, and then it is evaluated for each frame."""

    kind = "flag"
    chance: bool = False

    def check(self, value: Any) -> Any:
        if self.chance and isinstance(value, Chance):
            return value
        if not isinstance(value, bool | np.bool_):
            raise BadValueError(f"expected True or False, not {brief(value)}")
        return bool(value)

    def evaluate(self, value: Any, scene: Scene) -> Any:
        if isinstance(value, Chance):
            return value.draw(scene)
        return np.full(len(scene.frames), value) if self.chance else value


def on_frames(rows: Floats, scene: Scene) -> Floats:
    _check_length(rows, scene.length)
    return rows[scene.frames]


def _check_length(rows: Floats, length: int) -> None:
    if len(rows) != length:
        raise BadValueError(
            f"has {len(rows)} values, one a frame, but the clip has {length} frames"
        )


def _finite(rows: Floats) -> Floats:
    Number().check(np.abs(rows).max(axis=tuple(range(1, rows.ndim))))
    return rows


def items_of(value: Any, count: int | None, wanted: str) -> tuple[Any, ...]:
    listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    if not listed or count not in (None, len(value)):
        raise BadValueError(f"expected {wanted}, not {brief(value)}")
    return tuple(value)


def _scaled_random(value: Random, scale: Callable[[Any], Any], stretch: Stretch) -> Random:
    period = value.period and max(value.period * stretch.time, 1e-3)
    return Random(scale(value.low), scale(value.high), period)


def _scaled(value: Any, factor: float, stretch: Stretch) -> Any:
    if isinstance(value, Random):
        return _scaled_random(value, lambda bound: _scaled(bound, factor, stretch), stretch)
    if isinstance(value, Curve):
        return value.scaled(stretch.time, factor)
    if isinstance(value, Expr):
        return value.scaled(factor, stretch.x, stretch.y)
    return (stretch.retime(value) if isinstance(value, np.ndarray) else value) * factor


def _nearest_odd(numbers: Any) -> Any:
    return 2 * np.floor(numbers / 2) + 1
