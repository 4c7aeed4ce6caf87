"""Array types, and the checks that turn users' numbers into them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidlab.errors import BadValueError, brief

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]
DeviceArray: TypeAlias = Any  # NumPy's or CuPy's
Size: TypeAlias = tuple[int, int]


def finite_number(value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    # Real alone would do, but is slow to ask.
    if not isinstance(value, (float, int, Real)) or isinstance(value, bool):
        raise BadValueError(f"expected a number, not {brief(value)}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise BadValueError(f"expected a finite number, not {spelled(number)}")
    return number


def whole_number(value: object, low: int, high: float = math.inf) -> int:
    number = int(value) if isinstance(value, Integral) else finite_number(value)
    if isinstance(value, bool) or number != int(number) or not low <= number <= high:
        span = f"from {low} to {high}" if high < math.inf else f"of {low} or more"
        raise BadValueError(f"expected a whole number {span}, not {brief(value)}")
    return int(number)


def as_floats(value: object) -> Floats | None:
    """A read-only copy of an array of numbers, or None if `value` is something else."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return None
    return frozen(array.astype(np.float64)) if array.dtype.kind in "fiu" else None


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array


def as_index(numbers: Ints) -> Ints | slice:
    """A slice if the numbers are in a row, as that picks without copying."""
    first, last = numbers.item(0), numbers.item(-1)
    in_a_row = last - first == len(numbers) - 1 and (np.diff(numbers) == 1).all()
    return slice(first, last + 1) if in_a_row else numbers


def largest(numbers: Floats) -> float:
    """NaN if any is. On a table's few rows, argmax takes a fifth of the time that max does."""
    return numbers.item(numbers.argmax())


def smallest(numbers: Floats) -> float:
    return numbers.item(numbers.argmin())


class FrozenDict(Mapping[str, Any]):
    def __init__(self, items: Mapping[str, Any]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


def comparable(value: Any) -> Hashable:
    """The value in a form that == and hash take, however deep its arrays lie."""
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0.0).tobytes()  # adding 0 turns -0 into 0
    if isinstance(value, Mapping):
        return frozenset((name, comparable(item)) for name, item in value.items())
    return tuple(map(comparable, value)) if isinstance(value, tuple) else value


def spelled(number: float) -> str:
    return "NaN" if math.isnan(number) else f"{number:g}"


def plain(number: float) -> int | float:
    """The same number, without a needless ".0" when it is printed."""
    return int(number) if abs(number) < 1e15 and number == int(number) else float(number)
