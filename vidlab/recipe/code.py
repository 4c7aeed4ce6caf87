"""Values as Python source that reads as if a person had typed it, and loses no digit."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidlab.arrays import plain
from vidlab.recipe.curve import Curve, Key, Track
from vidlab.recipe.expr import Expr

LINE_LENGTH = 88
INDENT = "    "


@dataclass(frozen=True)
class Call:
    """A call of a class or of a dotted name."""

    callee: type | str
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def summary(self) -> str:
        return _Summary().flat(self)


class Writer:
    """Writes the statements of one script, and gathers the imports that they need."""

    def __init__(self) -> None:
        self.imports = {"import vidlab as vl"}

    def script(self, *blocks: str) -> str:
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        return "\n\n".join(["\n".join(imports), *blocks]) + "\n"

    def statement(self, lead: str, value: Any, indent: str = "") -> str:
        """`lead` and the value: on one line if that fits, else with an item a line."""
        flat = indent + lead + self.flat(value)
        parts = self._parts(value)
        if len(flat) < LINE_LENGTH or isinstance(parts, str):
            return flat
        opening, items, closing = parts
        inner = indent + INDENT
        if all(not key and isinstance(item, int | float) for key, item in items):
            numbers = " ".join(f"{self.flat(item)}," for _, item in items)
            lines = [inner + line for line in textwrap.wrap(numbers, LINE_LENGTH - len(inner))]
        else:
            lines = [self.statement(key, item, inner) + "," for key, item in items]
        return "\n".join([indent + lead + opening, *lines, indent + closing])

    def flat(self, value: Any) -> str:
        parts = self._parts(value)
        if isinstance(parts, str):
            return parts
        opening, items, closing = parts
        comma = "," if opening == "(" and len(items) == 1 else ""
        return opening + ", ".join(key + self.flat(item) for key, item in items) + comma + closing

    def _parts(self, value: Any) -> str | tuple[str, list[tuple[str, Any]], str]:
        """An atom's text, or a bracket, the (prefix, item) pairs inside, and a bracket."""
        match value := _as_call(value):
            case Call(callee, arguments, keywords):
                named = [(f"{name}=", item) for name, item in keywords.items()]
                return f"{self._name(callee)}(", [*(("", item) for item in arguments), *named], ")"
            case Mapping():
                return "{", [(f"{self.flat(key)}: ", item) for key, item in value.items()], "}"
            case np.ndarray():
                return self._array(value)
            case list():
                return "[", [("", item) for item in value], "]"
            case tuple():
                return "(", [("", item) for item in value], ")"
            case str():
                # JSON's escapes of printable text are Python's, and it prefers double quotes.
                return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
            case float() if math.isnan(value):
                self.imports.add("from math import nan")
                return "nan"
            case float():
                return repr(plain(value))
        return repr(value)

    def _array(self, array: np.ndarray) -> str | tuple[str, list[tuple[str, Any]], str]:
        return self._parts(array.tolist())

    def _name(self, callee: type | str) -> str:
        if isinstance(callee, str):
            return callee
        if callee.__module__.startswith("vidlab."):
            return f"vl.{callee.__name__}"
        if callee.__module__ != "__main__":
            self.imports.add(f"from {callee.__module__} import {callee.__name__}")
        return callee.__name__


class _Summary(Writer):
    def _array(self, array: np.ndarray) -> str:
        return f"<{len(array)} frames>"

    def _name(self, callee: type | str) -> str:
        return callee if isinstance(callee, str) else callee.__name__


def _as_call(value: Any) -> Any:
    match value:
        case Curve():
            return Call(Curve, [value.keys], {} if value.ease == "smooth" else {"ease": value.ease})
        case Track():
            return Call(Track, [value.keys], {} if value.ease == "linear" else {"ease": value.ease})
        case Key():
            options = {"ease": value.ease, "left": value.left, "right": value.right}
            given = {name: option for name, option in options.items() if option is not None}
            return Call(Key, [value.value], given) if given else value.value
        case Expr():
            return Call(Expr, [value.text])
    return value.as_call() if hasattr(value, "as_call") else value
