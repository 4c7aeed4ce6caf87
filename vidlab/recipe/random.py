"""Random values. A draw depends on the seed, the value's place in its recipe, and nothing else."""

from __future__ import annotations

import copy
import hashlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vidlab.arrays import Floats, as_floats, comparable, finite_number
from vidlab.errors import BadValueError, about, brief
from vidlab.recipe.curve import Curve
from vidlab.recipe.expr import Expr
from vidlab.recipe.scene import Scene

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's scrambler. Spelled out, since NumPy's generators may change between releases."""
    bits = bits + _GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _uniform(bits: NDArray[np.uint64]) -> Floats:
    return (bits >> np.uint64(11)) * 2.0**-53


class Drawn:
    """A value that the seed decides."""

    _stream = np.uint64(0)

    def arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def placed(self, place: str) -> Self:
        """A copy that draws from the stream of this place in a recipe."""
        placed = copy.copy(self)
        placed._stream = np.uint64(int.from_bytes(hashlib.sha256(place.encode()).digest()[:8]))
        return placed

    def _bits(self, scene: Scene) -> NDArray[np.uint64]:
        seeds = np.full(len(scene.frames), scene.seed, np.uint64)
        return mix(mix(seeds) ^ self._stream)

    def _key(self) -> Any:
        return type(self).__name__, comparable(tuple(self.arguments().values()))

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Drawn) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.arguments().values()))})"


class Random(Drawn):
    """One uniform draw for each clip; or, with a period in frames, smooth noise over time.

    The bounds may be numbers, curves, formulas or one number a frame.
    """

    def __init__(self, low: Any, high: Any, period: float | None = None) -> None:
        with about("Random"):
            self._low, self._high = _checked_bound(low), _checked_bound(high)
            self._period = None if period is None else finite_number(period)
            if self._period is not None and self._period < 1e-3:
                raise BadValueError(f"the period must be above 0 frames, not {period}")
            if isinstance(self._low, float) and isinstance(self._high, float) and low > high:
                raise BadValueError(f"low, {low}, is above high, {high}")

    @property
    def low(self) -> Any:
        return self._low

    @property
    def high(self) -> Any:
        return self._high

    @property
    def period(self) -> float | None:
        return self._period

    def arguments(self) -> dict[str, Any]:
        return {"low": self._low, "high": self._high, "period": self._period}

    def share(self, scene: Scene) -> Floats:
        """How far from low to high each frame is."""
        bits = self._bits(scene)
        if self._period is None:
            return _uniform(bits)
        # A fresh draw every period, from a random phase, and eased so that speed does not jump.
        gone, knot = np.modf(scene.frames / self._period + _uniform(bits))
        knots = knot.astype(np.uint64) + np.array([[0], [1]], np.uint64)
        before, after = _uniform(mix(bits + knots * _GOLDEN))
        return before + (after - before) * gone * gone * (3 - 2 * gone)


class Chance(Drawn):
    """Yes for a share `p` of clips, and no for the others."""

    def __init__(self, p: float) -> None:
        with about("Chance"):
            self._p = finite_number(p)
            if not 0 <= self._p <= 1:
                raise BadValueError(f"p must be from 0 to 1, not {p}")

    @property
    def p(self) -> float:
        return self._p

    def arguments(self) -> dict[str, Any]:
        return {"p": self._p}

    def draw(self, scene: Scene) -> NDArray[np.bool_]:
        return _uniform(self._bits(scene)) < self._p


def _checked_bound(bound: Any) -> Any:
    if isinstance(bound, Curve | Expr):
        return bound
    numbers = as_floats(bound)
    if numbers is None or numbers.ndim > 1:
        raise BadValueError(f"a bound is a number, a list, a Curve or an Expr, not {brief(bound)}")
    return numbers if numbers.ndim else finite_number(numbers)
