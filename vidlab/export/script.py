"""A whole vidlab script: how the clip was made, the recipe, and the result."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from vidlab.clip import Clip
from vidlab.history import Made
from vidlab.recipe.code import INDENT, Call, Code, Verbatim, Writer
from vidlab.recipe.curve import Track
from vidlab.recipe.recipe import Recipe


def script(clip: Clip, recipe: Recipe, seed: int = 0) -> Code:
    """Defines `clip`, `recipe` and `result`; or `make(clip)`, if the frames came from memory."""
    return Code(lambda writer: _script(clip, recipe, seed, writer))


def _script(clip: Clip, recipe: Recipe, seed: int, writer: Writer) -> str:
    builder = _ClipCode(clip.history, writer)
    recipe_code = writer.statement("recipe = ", recipe)
    call = writer.flat(Call("recipe", [Verbatim("clip")], {"seed": seed} if seed else {}))
    if not builder.parameters:
        return writer.script("\n".join(builder.lines), recipe_code, f"result = {call}")
    body = "".join(f"{line}\n" for line in builder.lines)
    function = f"\ndef make({', '.join(builder.parameters)}):\n{body}{INDENT}return {call}"
    return writer.script(recipe_code, function)


class _ClipCode:
    """The statements that leave a clip in the variable `clip`."""

    def __init__(self, made: Made, writer: Writer) -> None:
        self.lines: list[str] = []
        self._writer = writer
        self._uses = Counter(each for node in made.ancestry() for each in node.inputs)
        arrays = [node for node in made.ancestry() if node.verb == "memory"]
        self.parameters = ["clip" if n == 1 else f"clip{n}" for n in range(1, len(arrays) + 1)]
        self._names = dict(zip(arrays, self.parameters, strict=True))
        self._indent = INDENT if arrays else ""
        self._variables = Counter[str]()
        self._write(made, "clip")

    def _variable(self, stem: str) -> str:
        self._variables[stem] += 1
        return f"{stem}{self._variables[stem]}"

    def _write(self, made: Made, target: str | None) -> str:
        """Write the statements for a clip, and return the variable that holds it."""
        if made in self._names:
            return self._names[made]
        calls = [made]
        while len(calls[-1].inputs) == 1 and calls[-1].verb != "concat":
            earlier = calls[-1].inputs[0]
            if self._uses[earlier] > 1 or earlier in self._names:
                break
            calls.append(earlier)
        first = calls[-1]
        inputs = [Verbatim(self._write(each, None)) for each in first.inputs]
        target = target or self._variable("source" if self._uses[made] > 1 else "part")
        for call in _without_overwritten_points(calls[::-1]):
            value = self._expression(call, inputs)
            self.lines.append(self._writer.statement(f"{target} = ", value, self._indent))
            inputs = [Verbatim(target)]
        self._names[made] = target
        return target

    def _expression(self, made: Made, inputs: list[Verbatim]) -> Any:
        match made.verb, made.arguments:
            case "open" | "demo", _:
                return Call(f"vl.{made.verb}", made.arguments, made.keywords)
            case "concat", _:
                return Call("vl.concat", [inputs])
            case "__getitem__", [slice() as span]:
                ends = [
                    "" if end is None else str(int(end))
                    for end in (span.start, span.stop, span.step)
                ]
                return Verbatim(f"{inputs[0]}[{':'.join(ends).removesuffix(':')}]")
            case "__getitem__", [frames]:
                return Verbatim(f"{inputs[0]}[{self._writer.flat(np.array(frames))}]")
            case "with_points", [points]:
                return Call(f"{inputs[0]}.with_points", [{n: _brief(p) for n, p in points.items()}])
        return Call(f"{inputs[0]}.{made.verb}", made.arguments, made.keywords)


def _without_overwritten_points(calls: list[Made]) -> list[Made]:
    """Neighbouring additions of points as one, and no calls that do nothing."""
    kept: list[Made] = []
    for call in calls:
        last = kept[-1] if kept and kept[-1].verb == "with_points" else None
        if last and call.verb == "with_points":
            kept[-1] = Made(call.verb, arguments=[last.arguments[0] | call.arguments[0]])
        else:
            kept.append(call)
    idle: Any = (("with_points", [{}]), ("without_points", []))
    return [kept[0], *(c for c in kept[1:] if (c.verb, list(c.arguments)) not in idle)]


def _brief(point: Any) -> Any:
    """A point that never moves is just its (x, y)."""
    if isinstance(point, Track) and point.ease == "linear" and list(point.keys) == [0]:
        return point.keys[0] or point
    return point
