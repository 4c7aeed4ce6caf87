"""The Lab widget.

The kernel owns the truth and the browser owns the clock. They talk in custom messages, whose types
are in js/src/protocol.ts:

- The browser asks and the kernel answers from the handler, with a result or an error under the
  request's id. Only a change made in Python is sent unasked.
- A `sync` request carries every finished edit that is not yet confirmed, the drag in hand as a
  `draft`, and the frames and graph lines wanted. So one round trip shows an edit.
- Edits are numbered by the page that made them. Each is applied once, and is confirmed only after
  it is on disk; until then the page keeps it, and can give it to a lab in a later kernel.
- A draft is applied to a copy and forgotten, so a drag is one transaction from its starting state.
- Tracking and saving run on threads, and the browser asks how they are going. A `track` request
  turns a finished result into an edit, and starts on the stretches beside any mended frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib import resources
from typing import Any, TypeVar

import anywidget
import traitlets

from vidlab.clip import Clip
from vidlab.errors import BadValueError, brief
from vidlab.files import PathLike
from vidlab.lab import exporting
from vidlab.lab.document import Document
from vidlab.lab.server import Message, Server
from vidlab.recipe.code import Code
from vidlab.recipe.recipe import Recipe

Kind = TypeVar("Kind")


def _static(name: str) -> str:
    # Text and not a Path, with which anywidget would keep every lab alive.
    return (resources.files("vidlab.lab") / "static" / name).read_text(encoding="utf-8")


def _checked(value: Any, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise BadValueError(f"a Lab takes a {kind.__name__} here, not {brief(value)}")
    return value


class _DocumentTrait(traitlets.TraitType[Kind, Kind]):
    """A trait that has no value of its own, and so can never disagree with the document."""

    def get(self, obj: Any, cls: Any = None) -> Kind:
        return obj._current()[self.name]

    def set(self, obj: Any, value: Kind) -> None:
        obj._assign(self.name, value)


class Lab(anywidget.AnyWidget):
    """An editor for a clip's points and recipe. A list of clips plays as a grid.

    `recipe`, `clip` and `seed` are observable, and are set from either side. With `file`, each edit
    is saved there, and a file that exists wins over the recipe, points and seed given.
    """

    _esm = _static("editor.js")
    _css = _static("editor.css")

    recipe = _DocumentTrait[Recipe]()
    clip = _DocumentTrait[Clip]()
    seed = _DocumentTrait[int]()

    def __init__(
        self,
        clip: Clip | Sequence[Clip],
        recipe: Recipe | None = None,
        *,
        file: PathLike | None = None,
        seed: int = 0,
    ) -> None:
        clips = clip if isinstance(clip, list | tuple) and clip else [clip]
        recipe = Recipe() if recipe is None else _checked(recipe, Recipe)
        self._document = Document([_checked(each, Clip) for each in clips], recipe, file, seed)
        self._server = Server(self._document)
        self._announced = self._current()
        super().__init__()
        self.on_msg(Lab._on_request)

    @property
    def result(self) -> Clip:
        """The recipe applied to the clip."""
        return next(self._document.results())

    @property
    def results(self) -> list[Clip]:
        """The recipe applied to each clip of a batch."""
        return list(self._document.results())

    def to_code(self, target: str = "vidlab", *, bake: bool = False) -> Code:
        """A whole script that defines `clip`, `recipe` and `result`; or "dali" or "opencv" code.

        `bake` freezes the values that randomness and points take on this clip, with this seed.
        """
        return exporting.code(*self._document.now(), target, bake)

    def close(self) -> None:
        """Remove the lab from the page and free its frames. Its recipe and clip stay readable."""
        # Also called on a lab whose construction failed.
        if self.comm is not None:
            self._server.close()
            self.layout.close()
        super().close()

    def _current(self) -> dict[str, Any]:
        now, clip = self._document.now()
        return {"recipe": now.recipe, "clip": clip, "seed": now.seed}

    def _assign(self, name: str, value: Any) -> None:
        serial = self._document.serial
        if name == "recipe":
            self._document.set_recipe(_checked(value, Recipe))
        elif name == "seed":
            self._document.set_seed(value)
        else:
            self._document.set_clip(_checked(value, Clip))
        if self._document.serial != serial:
            self.send({"state": self._document.state()})
        self._announce()

    def _on_request(self, request: Message, _buffers: Any) -> None:
        self.send(*self._server.answer(request))
        self._announce()

    def _announce(self) -> None:
        """Tell observers what changed. They run outside the lock, and may set either trait."""
        for name in self._announced:
            with self._document.lock:
                old, new = self._announced[name], self._current()[name]
                self._announced[name] = new
            if new is not old:
                change = {"name": name, "old": old, "new": new, "owner": self, "type": "change"}
                self.notify_change(traitlets.Bunch(change))
