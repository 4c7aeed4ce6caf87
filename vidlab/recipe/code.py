"""Values as Python source that reads as if a person had typed it, and loses no digit."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import io
import json
import math
import sys
import textwrap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from vidlab.arrays import plain
from vidlab.files import PathLike, atomic_write
from vidlab.recipe.curve import Curve, Key, Track
from vidlab.recipe.expr import Expr
from vidlab.recipe.random import Chance, Random

LINE_LENGTH = 88
_LONGEST_LAID_OUT, _LONGEST_BESIDE_A_FILE = 2000, 64  # numbers; more go into an .npz
INDENT = "    "


@dataclass(frozen=True)
class Call:
    """A call of a class or of a dotted name."""

    callee: type | str
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def summary(self) -> str:
        return _Summary().flat(self)


class Verbatim:
    """Code that a Writer is to leave as it is."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class Code(str):
    """Python source that stands alone. `save` moves its long arrays to a file beside it."""

    _write: Callable[[Writer], str]

    def __new__(cls, write: Callable[[Writer], str]) -> Code:
        code = super().__new__(cls, write(Writer()))
        code._write = write
        return code

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def files(self, name: str, *, stamped: bool = False) -> dict[str, bytes]:
        """The script under this name, and its .npz if it needs one.

        `stamped` puts a digest in the second name, as a browser would rename a second download.
        """
        stamp = f"-{hashlib.sha256(self.encode()).hexdigest()[:8]}" * stamped
        writer = Writer(data_name=f"{Path(name).stem}{stamp}.npz")
        files = {name: self._write(writer).encode()}
        if writer.data_name and writer.data:
            files[writer.data_name] = writer.npz()
        return files

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        with contextlib.ExitStack() as drafts:
            for name, content in self.files(Path(path).name).items():
                target = Path(path).with_name(name)
                drafts.enter_context(atomic_write(target, overwrite=overwrite)).write_bytes(content)


class Writer:
    """Writes the statements of one script, and gathers the imports and data that they need."""

    def __init__(self, data_name: str | None = None) -> None:
        self.imports: set[str] = set()
        self.data_name = data_name  # None packs the data into the script
        self.data: dict[str, Any] = {}
        self._longest = _LONGEST_BESIDE_A_FILE if data_name else _LONGEST_LAID_OUT
        self._stored: dict[Hashable, str] = {}

    def npz(self) -> bytes:
        np.savez_compressed(buffer := io.BytesIO(), **self.data)
        return buffer.getvalue()

    def _data_source(self) -> str:
        if self.data_name:
            self.imports.add("from pathlib import Path")
            return f"Path(__file__).with_name({self.flat(self.data_name)})"
        self.imports |= {"from base64 import b64decode", "from io import BytesIO"}
        return f'BytesIO(b64decode("{base64.b64encode(self.npz()).decode()}"))'

    def script(self, *blocks: str) -> str:
        if self.data:
            self.imports.add("import numpy as np")
            blocks = f"data = dict(np.load({self._data_source()}))", *blocks
        lines = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        standard = [line for line in lines if line.split()[1] in sys.stdlib_module_names]
        groups = standard, [line for line in lines if line not in standard]
        return "\n\n".join([*("\n".join(group) for group in groups if group), *blocks]) + "\n"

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
            case MappingProxyType() if len(value) > self._longest:
                return self._long_keys(value)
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
        if array.size <= self._longest:
            return self._parts(array.tolist())
        # Not `comparable`, which would hold a copy of every mask as floats.
        content = array.shape, array.dtype, hashlib.sha256(array.tobytes()).digest()
        name = self._stored.setdefault(content, f"table{len(self._stored) + 1}")
        self.data[name] = array
        return f'data["{name}"]'

    def _long_keys(self, keys: Mapping[float, Any]) -> str:
        """Keys from two stored arrays, and after them the few that are more than numbers."""
        plain_keys = {
            f: k
            for f, k in ((f, _as_call(k)) for f, k in keys.items())
            if isinstance(k, float | tuple)
        }
        frames, values = (
            self.flat(np.array([*part])) for part in (plain_keys, plain_keys.values())
        )
        others = {frame: key for frame, key in keys.items() if frame not in plain_keys}
        return f"dict(zip({frames}, {values}))" + f" | {self.flat(others)}" * bool(others)

    def _name(self, callee: type | str) -> str:
        if isinstance(callee, str):
            return callee
        if callee.__module__.startswith("vidlab."):
            self.imports.add("import vidlab as vl")
            return f"vl.{callee.__name__}"
        if callee.__module__ != "__main__":
            self.imports.add(f"from {callee.__module__} import {callee.__name__}")
        return callee.__name__


class _Summary(Writer):
    def _array(self, array: np.ndarray) -> str:
        return f"<{len(array)} frames>"

    def _long_keys(self, keys: Mapping[float, Any]) -> str:
        return f"<{len(keys)} keys>"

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
        case Random():
            return Call(
                Random, [value.low, value.high], {"period": value.period} if value.period else {}
            )
        case Chance():
            return Call(Chance, [value.p])
    return value.as_call() if hasattr(value, "as_call") else value
