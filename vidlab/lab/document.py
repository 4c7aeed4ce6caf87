"""The one truth of a lab. It changes only by whole transactions, each undoable and saved."""

from __future__ import annotations

import dataclasses
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from vidlab.clip import Clip
from vidlab.errors import BadValueError, MissingFileError, UnknownNameError, VidlabError
from vidlab.files import PathLike
from vidlab.lab.commands import as_patches
from vidlab.lab.doubts import black_frames
from vidlab.lab.keeper import Keeper
from vidlab.lab.patch import Op
from vidlab.lab.snapshot import Footage, Snapshot, step_ids
from vidlab.lab.tree import Tree, for_browser
from vidlab.recipe.recipe import Recipe

UNDO_STEPS = 5000
_AUTHORS_KEPT = 50


def message_of(error: Exception) -> str:
    return str(error) if isinstance(error, VidlabError) else f"{type(error).__name__}: {error}"


def _refuse_if_in_use(before: Snapshot, after: Snapshot) -> None:
    kept = {point.name for point in after.points}
    for name in (point.name for point in before.points if point.name not in kept):
        if steps := after.steps_naming(name):
            raise UnknownNameError(
                f"{name!r} is used by {' and '.join(steps)}; take it out there first"
            ) from None


class Document:
    """Safe to use from any thread: handlers may run while a cell does."""

    def __init__(
        self, clips: Sequence[Clip], recipe: Recipe, file: PathLike | None, seed: int = 0
    ) -> None:
        self.lock = threading.RLock()
        self.keeper = Keeper(file)
        self.serial = 0  # counts changes of the state message
        self.revision = 0  # counts changes of the snapshot
        self._applied: dict[str, int] = {}  # the last edit dealt with, by the page that made it
        self._undo: deque[tuple[str, Snapshot]] = deque(maxlen=UNDO_STEPS)
        self._redo: deque[tuple[str, Snapshot]] = deque()
        self._notices: list[str] = []
        self._edited_here = False
        footage = Footage(clips)
        if self.keeper.file and (stored := self.keeper.file.read(footage)):
            snapshot, self._applied = stored
            self._notices.append(
                f"Opened {self.keeper.file.path.name}. Its recipe and points are used, "
                "in place of any given in the cell."
            )
        else:
            snapshot = Snapshot(footage, footage.points(), recipe, step_ids(recipe), seed)
            snapshot.check()
        self.tree = Tree(snapshot)
        self.clip = footage.with_points(snapshot.points)

    @property
    def snapshot(self) -> Snapshot:
        return self.tree.snapshot

    def now(self) -> tuple[Snapshot, Clip]:
        """The snapshot and the first clip with its points, as of the same edit."""
        with self.lock:
            return self.snapshot, self.clip

    def results(self) -> Iterator[Clip]:
        """The recipe applied to each clip."""
        now, first = self.now()
        return (now.recipe(clip, now.seed) for clip in (first, *now.footage.clips[1:]))

    def set_recipe(self, recipe: Recipe) -> None:
        with self.lock:
            if recipe != self.snapshot.recipe:
                ids = step_ids(recipe)
                self._set(dataclasses.replace(self.snapshot, recipe=recipe, step_ids=ids))

    def set_seed(self, seed: int) -> None:
        with self.lock:
            self._set(dataclasses.replace(self.snapshot, seed=seed))

    def set_clip(self, clip: Clip) -> None:
        with self.lock:
            if clip is self.clip:
                return
            old = self.snapshot
            footage = Footage([clip, *old.footage.clips[1:]], old.points)
            if self.keeper.file and footage.identity != old.footage.identity:
                raise BadValueError(
                    f"{self.keeper.file.path.name} belongs to this lab's video; "
                    "make a new Lab for another one"
                )
            self._set(dataclasses.replace(old, footage=footage, points=footage.points(old.points)))

    def _set(self, snapshot: Snapshot) -> None:
        self._commit("Change from Python", snapshot)
        # Code can be run again; it is clicks that need a recovery copy.
        if self.keeper.file or self._edited_here:
            self.keeper.save(self.snapshot, self._applied)

    def apply(self, edits: Sequence[dict[str, Any]]) -> list[str]:
        """Make the browser's edits in order, each once. Returns why any of them were refused."""
        refusals = []
        with self.lock:
            revision = self.revision
            for edit in edits:
                author = edit["author"]
                if edit["serial"] <= self._applied.get(author, 0):
                    continue
                try:
                    self._perform(edit["label"], edit["ops"])
                except Exception as error:  # whatever is wrong with it, later edits must not wait
                    why = message_of(error)
                    # A message that begins with a step's name already says what it is about.
                    refusals.append(why if why[:1].isupper() else f"{edit['label']}: {why}")
                self._note_applied({author: edit["serial"]})
                self.serial += 1
            if self.revision != revision:
                self._edited_here = True
                self.keeper.save(self.snapshot, self._applied)
        return refusals

    def land(self, label: str | None, snapshot: Snapshot) -> None:
        """Keep a job's result. With no label it completes the last edit, and is undone with it."""
        with self.lock:
            if label is None:
                snapshot.check()
                self._become(snapshot)
            else:
                self._commit(label, snapshot)
            self._edited_here = True
            self.keeper.save(self.snapshot, self._applied)

    def _note_applied(self, serials: dict[str, int]) -> None:
        for author, serial in serials.items():
            self._applied[author] = max(serial, self._applied.pop(author, 0))
        self._applied = dict(list(self._applied.items())[-_AUTHORS_KEPT:])

    def _perform(self, label: str, ops: list[Op]) -> None:
        match ops:
            case [{"op": "undo"}]:
                self._travel(self._undo, self._redo)
            case [{"op": "redo"}]:
                self._travel(self._redo, self._undo)
            case [{"op": "restore", "copy": lab} as op]:
                try:
                    snapshot, applied = self.keeper.restore(self.snapshot.footage, lab)
                except MissingFileError:
                    if op.get("optional"):
                        return  # that kernel died before its first edit, which the browser has
                    raise
                self._commit(label, snapshot)
                self._note_applied(applied)
            case _:
                snapshot = self.tree.patched(as_patches(self.snapshot, ops))
                try:
                    self._commit(label, snapshot)
                except UnknownNameError:
                    _refuse_if_in_use(self.snapshot, snapshot)
                    raise

    def _commit(self, label: str, snapshot: Snapshot) -> None:
        before = self.snapshot
        if snapshot.parts == before.parts:
            return
        snapshot.check()
        self._become(snapshot)
        self._undo.append((label, before))
        self._redo.clear()

    def _travel(self, source: deque[tuple[str, Snapshot]], to: deque[tuple[str, Snapshot]]) -> None:
        if not source:
            raise BadValueError("this lab's history goes no further")
        label, snapshot = source.pop()
        to.append((label, self.snapshot))
        self._become(snapshot)

    def _become(self, snapshot: Snapshot) -> None:
        before, tree = self.snapshot, Tree(snapshot)
        if (snapshot.footage, snapshot.points) != (before.footage, before.points):
            self.clip = snapshot.footage.with_points(snapshot.points)
        self.tree = tree
        self.revision += 1
        self.serial += 1

    def forget_history(self) -> None:
        with self.lock:
            self._undo.clear()
            self._redo.clear()

    def state(self) -> dict[str, Any]:
        """All that the browser shows of the document."""
        with self.lock:
            file, trouble = self.keeper.file, self.keeper.trouble
            notices = [{"text": text, "warning": False} for text in self._notices]
            return {
                "lab": self.keeper.lab,
                "serial": self.serial,
                "revision": self.revision,
                "doc": for_browser(self.tree.root),
                "footage": self.snapshot.footage.description,
                "random": self.snapshot.recipe.is_random,
                "black": black_frames(self.snapshot),
                "applied": dict(self._applied),
                "undo": self._undo[-1][0] if self._undo else None,
                "redo": self._redo[-1][0] if self._redo else None,
                # Edits made while the file cannot be written belong with the recovery copy.
                "file": {"name": file.path.name, "key": file.key} if file and not trouble else None,
                "notices": notices + ([{"text": trouble, "warning": True}] if trouble else []),
            }
