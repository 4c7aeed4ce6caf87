"""The base of all steps, and the effects that a step can ask of the plan."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, dataclass_transform

import numpy as np

from vidlab.arrays import Bools, Floats, FrozenDict, Size, comparable
from vidlab.errors import VidlabError, about
from vidlab.recipe.code import Call
from vidlab.recipe.expr import Expr
from vidlab.recipe.fields import Center, Field, Flag, Stretch, param
from vidlab.recipe.passes import Resample
from vidlab.recipe.random import Drawn
from vidlab.recipe.scene import Scene

STEP_TYPES: dict[str, type[Step]] = {}
_BARE = {float, int, bool, np.ndarray}  # values that hold no others

Params: TypeAlias = SimpleNamespace  # a step's parameters, each with one row a frame


class Swap(NamedTuple):
    pairs: tuple[tuple[str, str], ...]
    mirrored: Bools  # the frames on which they trade names


class Move(NamedTuple):
    matrices: Floats
    size: Size
    cuts: bool = False  # whether later steps see only what is inside `size`
    swap: Swap | None = None
    rigid: bool = False  # it keeps distances, so it cannot be singular


class Bend(NamedTuple):
    table: Floats  # as route.py describes it


class Hide(NamedTuple):
    discs: Floats  # as a Cover holds them


class Blur(NamedTuple):
    sigma: Floats
    radius: Floats
    mix: Floats | float = 1


class Tint(NamedTuple):
    matrices: Floats


Effect: TypeAlias = Move | Bend | Resample | Blur | Tint | Hide


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(param,))
class StepBase:
    """Makes each subclass a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)


class Step(StepBase):
    """One thing that a recipe does. A subclass declares its parameters and gives its effect."""

    bypass: bool = param(Flag(), default=False, kw_only=True)
    fields: ClassVar[dict[str, Field]] = {}
    defaults: ClassVar[dict[str, Any]] = {}
    reads_input: ClassVar[bool] = False  # whether it sees the recipe's input, wherever it stands
    # Each step settles these for itself.
    is_random: ClassVar[bool] = False
    reads_seconds: ClassVar[bool] = False

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__()
        declared = sorted(dataclasses.fields(cls), key=lambda each: each.name == "bypass")
        cls.fields = {each.name: each.metadata["field"] for each in declared}
        cls.defaults = {
            each.name: each.default for each in declared if each.default is not dataclasses.MISSING
        }
        if not abstract:
            STEP_TYPES[cls.__name__] = cls

    def __post_init__(self) -> None:
        values = vars(self)
        for name, field in self.fields.items():
            if values[name] is None and self._is_optional(name):
                continue
            try:
                value = values[name] = field.check(values[name])
            except VidlabError:
                with self._about(name):
                    raise
            for leaf in () if type(value) in _BARE else leaves_of(value):
                if isinstance(leaf, Drawn):
                    values["is_random"] = True
                elif isinstance(leaf, Expr) and "seconds" in leaf.variables:
                    values["reads_seconds"] = True

    def _about(self, name: str) -> about:
        return about(f"{type(self).__name__}.{name}")

    def effect(self, at: Params, scene: Scene) -> Effect | None:
        raise NotImplementedError

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        """A valid step for the editor's menu, for a picture of this size with points at (x, y)."""
        required = cls.fields.keys() - cls.defaults.keys()
        neutral: dict[str, Any] = {
            name: {"x": width, "y": height}.get(str(field.unit), 1)
            if field.kind == "size"
            else {"ratio": 1, "pixels": 2}.get(str(field.unit), 0)
            for name, field in cls.fields.items()
            if name in required
        }
        return cls(**neutral)

    @classmethod
    def describe(cls) -> dict[str, Any]:
        return {
            "name": cls.__name__,
            "summary": (inspect.getdoc(cls) or "").split("\n")[0],
            "fields": [
                {"name": name, "optional": cls._is_optional(name), **field.describe()}
                for name, field in cls.fields.items()
                if name != "bypass"
            ],
        }

    @classmethod
    def _is_optional(cls, name: str) -> bool:
        return cls.defaults.get(name, ...) is None

    def evaluate(self, scene: Scene) -> Params:
        at = Params()
        given, values = vars(self), vars(at)
        for name, field in self.fields.items():
            if (value := given[name]) is None:
                values[name] = scene.center if isinstance(field, Center) else None
                continue
            try:
                values[name] = field.evaluate(value, scene)
            except VidlabError:
                with self._about(name):
                    raise
        return at

    @property
    def reads_points(self) -> bool:
        return any(field.reads_points(getattr(self, name)) for name, field in self.fields.items())

    def placed(self, occurrence: int) -> Self:
        """The step with a stream of its own for each random value.

        Streams go by the kind of step and its count among those, so other kinds can come and go.
        """
        if not self.is_random:
            return self
        placed, place = object.__new__(type(self)), f"{type(self).__name__}/{occurrence}"
        for name in self.fields:
            vars(placed)[name] = _placed(getattr(self, name), f"{place}/{name}")
        return placed

    def rescale(self, stretch: Stretch) -> Self:
        changed = {}
        for name, field in self.fields.items():
            if (value := getattr(self, name)) is not None:
                with self._about(name):
                    changed[name] = field.rescale(value, stretch)
        return dataclasses.replace(self, **changed)

    def as_call(self) -> Call:
        """How a user would write the step: required values by position, defaults left out."""
        values = {name: getattr(self, name) for name in self.fields}
        keywords = {
            name: values[name]
            for name, default in self.defaults.items()
            if comparable(values[name]) != comparable(default)
        }
        return Call(type(self), [v for n, v in values.items() if n not in self.defaults], keywords)

    def _key(self) -> Hashable:
        return type(self).__name__, *(comparable(getattr(self, name)) for name in self.fields)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Step) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return self.as_call().summary()


class Geometric(Step, abstract=True):
    """A step that moves the picture by a matrix, within the same canvas."""

    def matrices(self, at: Params, scene: Scene) -> Floats:
        raise NotImplementedError

    def effect(self, at: Params, scene: Scene) -> Effect:
        return Move(self.matrices(at, scene), scene.size)


def _placed(value: Any, place: str) -> Any:
    if isinstance(value, Drawn):
        return value.placed(place)
    if isinstance(value, tuple):
        return tuple(_placed(item, f"{place}/{index}") for index, item in enumerate(value))
    if isinstance(value, Mapping):
        return FrozenDict({name: _placed(item, f"{place}/{name}") for name, item in value.items()})
    return value


def leaves_of(*values: Any) -> list[Any]:
    """The values, and every value inside them."""
    leaves = list(values)
    for value in values:
        if isinstance(value, Drawn):
            leaves += value.arguments().values()
        elif type(value) in (tuple, FrozenDict):
            leaves += leaves_of(*(value if isinstance(value, tuple) else value.values()))
    return leaves
