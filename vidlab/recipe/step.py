"""The base of all steps, and the effects that a step can ask of the plan."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Hashable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

import numpy as np

from vidlab.arrays import Floats, Size
from vidlab.errors import about
from vidlab.recipe.code import Call
from vidlab.recipe.fields import Center, Field, Flag, Stretch, param
from vidlab.recipe.passes import Resample
from vidlab.recipe.scene import Scene

STEP_TYPES: dict[str, type[Step]] = {}

Params: TypeAlias = SimpleNamespace  # a step's parameters, each with one row a frame


@dataclass(frozen=True)
class Move:
    matrices: Floats
    size: Size
    cuts: bool = False  # whether later steps see only what is inside `size`
    swaps: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Blur:
    sigma: Floats
    radius: Floats
    mix: Floats | float = 1


@dataclass(frozen=True)
class Tint:
    matrices: Floats


Effect: TypeAlias = Move | Resample | Blur | Tint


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
        for name, field in self.fields.items():
            value = getattr(self, name)
            if value is not None or not self._is_optional(name):
                with about(f"{type(self).__name__}.{name}"):
                    object.__setattr__(self, name, field.check(value))

    def effect(self, at: Params, scene: Scene) -> Effect:
        raise NotImplementedError

    @classmethod
    def starter(cls, width: int, height: int) -> Self:
        """A valid step for a picture of this size, for the editor's menu."""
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
        for name, field in self.fields.items():
            value = getattr(self, name)
            if value is not None:
                with about(f"{type(self).__name__}.{name}"):
                    value = field.evaluate(value, scene)
            elif isinstance(field, Center):
                value = scene.center
            setattr(at, name, value)
        return at

    def rescale(self, stretch: Stretch) -> Self:
        changed = {}
        for name, field in self.fields.items():
            if (value := getattr(self, name)) is not None:
                with about(f"{type(self).__name__}.{name}"):
                    changed[name] = field.rescale(value, stretch)
        return dataclasses.replace(self, **changed)

    def as_call(self) -> Call:
        """How a user would write the step: required values by position, defaults left out."""
        values = {name: getattr(self, name) for name in self.fields}
        keywords = {
            name: values[name]
            for name, default in self.defaults.items()
            if _comparable(values[name]) != _comparable(default)
        }
        return Call(type(self), [v for n, v in values.items() if n not in self.defaults], keywords)

    def _key(self) -> Hashable:
        return type(self).__name__, *(_comparable(getattr(self, name)) for name in self.fields)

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


def _comparable(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0.0).tobytes()  # adding 0 turns -0 into 0
    return tuple(map(_comparable, value)) if isinstance(value, tuple) else value
