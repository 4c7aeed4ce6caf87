"""A module that defines `apply(frames, points=None)` from tables, without vidlab."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from vidlab.recipe.code import INDENT, Call, Verbatim, Writer

_DIGITS = 10

_APPLY = '''
def apply(frames, points=None{extra}):
    """Take uint8 RGB frames of SHAPE and (F, P, 2) points, and return both, moved.

    A point is (x, y), with the first pixel's centre at (0.5, 0.5).
    """
    if tuple(frames.shape) != SHAPE:
        raise ValueError(f"expected frames of shape {{SHAPE}}, not {{tuple(frames.shape)}}")
    if "uint8" not in str(frames.dtype).lower():
        raise ValueError(f"expected uint8 frames, not {{frames.dtype}}")
{frames}
    if points is not None:
        points = np.broadcast_to(points, (SHAPE[0], *np.shape(points)[-2:]))
{points}
    return frames, points
'''


class Module:
    def __init__(self, writer: Writer, shape: tuple[int, ...]) -> None:
        self._writer = writer
        self._tables = [writer.statement("SHAPE = ", shape)]
        self._helpers: dict[str, None] = {}
        self._counts = Counter[str]()
        writer.imports.add("import numpy as np")

    def table(self, name: str, rows: Any) -> str:
        """Declare an array with a row a frame, and return its name."""
        self._counts[name] += 1
        name += f"_{self._counts[name]}" * (self._counts[name] > 1)
        rows = np.asarray(rows)
        if rows.dtype.kind == "f":
            rows = np.char.mod(f"%.{_DIGITS}g", rows.round(14) + 0.0).astype(float)
        kind = Verbatim("float" if rows.dtype.kind == "f" else "int")
        if (rows == rows[0]).all():
            value = Call("np.full", [rows.shape, rows[0].tolist(), kind])
        else:
            value = Call("np.array", [rows, kind])
        self._tables.append(self._writer.statement(f"{name} = ", value))
        return name

    def uses(self, *helpers: str) -> None:
        self._helpers.update(dict.fromkeys(helpers))

    def call(self, lead: str, name: str, *arguments: Any, depth: int = 1, **keywords: Any) -> str:
        """A statement in `apply`. Text arguments are code."""
        given = [Verbatim(each) if isinstance(each, str) else each for each in arguments]
        named = {
            key: Verbatim(each) if isinstance(each, str) else each for key, each in keywords.items()
        }
        return self._writer.statement(lead, Call(name, given, named), INDENT * depth)

    def text(
        self, frames: Sequence[str], points: Sequence[str], order: list[int] | None, extra: str = ""
    ) -> str:
        points = [
            *points,
            *(
                [f"{INDENT * 2}points = points[:, {order}]  # left and right trade places"]
                if order
                else []
            ),
        ]
        apply = _APPLY.format(extra=extra, frames="\n".join(frames), points="\n".join(points))
        functions = ("\n" + textwrap.dedent(each).strip() for each in (*self._helpers, apply))
        return self._writer.script("\n".join(self._tables), *functions)
