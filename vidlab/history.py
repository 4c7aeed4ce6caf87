"""How a clip was made, so that it can be written out as code."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False, slots=True)
class Made:
    """One call. `verb` is a function of vidlab or a method of Clip, or "memory" for an array."""

    verb: str
    inputs: Sequence[Made] = ()
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def then(self, verb: str, *arguments: Any, **keywords: Any) -> Made:
        given = {name: value for name, value in keywords.items() if value is not None}
        return Made(verb, (self,), arguments, given)

    def ancestry(self) -> Iterator[Made]:
        """This call and every call behind it, once each, from first input to last."""
        seen, waiting = set(), [self]
        while waiting:
            if (call := waiting.pop()) not in seen:
                seen.add(call)
                waiting += reversed(call.inputs)
                yield call
