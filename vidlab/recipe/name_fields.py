"""The kinds of parameter that hold names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vidlab.arrays import FrozenDict, whole_number
from vidlab.errors import BadValueError, about, brief
from vidlab.recipe.fields import Field, Position, Stretch, items_of
from vidlab.recipe.scene import Scene


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    kind = "choice"
    choices: tuple[str, ...]

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or value not in self.choices:
            raise BadValueError(f"expected one of {', '.join(self.choices)}, not {brief(value)}")
        return value

    def reads_points(self, value: Any) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class Names(Field):
    """Points' names; one alone needs no list."""

    kind = "names"
    at_least_one: bool = False

    def check(self, value: Any) -> tuple[str, ...]:
        listed = list(value) if isinstance(value, Mapping) else value
        names = (value,) if isinstance(value, str) else items_of(listed, None, "a list of names")
        if not all(isinstance(name, str) for name in names) or (self.at_least_one and not names):
            raise BadValueError(f"expected the names of points, not {brief(value)}")
        return tuple(dict.fromkeys(map(str, names)))

    def reads_points(self, value: Any) -> bool:
        return value != ()  # None stands for all of them

    def columns(self, evaluated: Any) -> Iterator[tuple[str, Any]]:
        return iter(())


class NamePairs(Names):
    kind = "pairs"

    def check(self, value: Any) -> Any:
        wanted = "pairs of names, such as [('left', 'right')]"
        pairs = tuple(items_of(pair, 2, wanted) for pair in items_of(value, None, wanted))
        names = [name for pair in pairs for name in pair]
        if len(super().check(names)) < len(names):
            raise BadValueError(f"expected {wanted}, each name once, not {brief(value)}")
        return pairs


@dataclass(frozen=True, kw_only=True)
class Targets(Field):
    """A Position for each of some points."""

    kind = "targets"
    handle: str | None = "targets"
    most: int = 10_000

    def check(self, value: Any) -> Any:
        if not isinstance(value, Mapping) or len(value) > self.most:
            raise BadValueError(
                f"expected up to {self.most} {{name: position}}, not {brief(value)}"
            )
        checked = {}
        for name, place in zip(Names().check(value), value.values(), strict=True):
            with about(repr(name)):
                checked[name] = Position().check(place)
        return FrozenDict(checked)

    def reads_points(self, value: Any) -> bool:
        return True

    def evaluate(self, value: Any, scene: Scene) -> Any:
        return {name: Position().evaluate(place, scene) for name, place in value.items()}

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        return {name: Position().rescale(place, stretch) for name, place in value.items()}

    def columns(self, evaluated: Any) -> Iterator[tuple[str, Any]]:
        for name, xy in evaluated.items():
            for axis, column in Position().columns(xy):
                yield f".{name}{axis}", column


class Reference(Targets):
    """A frame's number, negative from the end; or Targets."""

    kind = "reference"

    def check(self, value: Any) -> Any:
        return super().check(value) if isinstance(value, Mapping) else whole_number(value, -(10**9))

    def evaluate(self, value: Any, scene: Scene) -> Any:
        if not isinstance(value, int):
            return super().evaluate(value, scene)
        if not -scene.length <= value < scene.length:
            raise BadValueError(f"there is no frame {value} in a clip of {scene.length} frames")
        return value % scene.length

    def rescale(self, value: Any, stretch: Stretch) -> Any:
        if isinstance(value, int):
            return round(value % stretch.old_length * stretch.time)
        return super().rescale(value, stretch)

    def columns(self, evaluated: Any) -> Iterator[tuple[str, Any]]:
        return iter([("", evaluated)]) if isinstance(evaluated, int) else super().columns(evaluated)
