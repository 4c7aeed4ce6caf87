"""Where a lab's work is kept: in its file, or in a recovery copy in the user's state folder."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from vidlab.errors import BadValueError, MediaError, VidlabError, about
from vidlab.files import PathLike, atomic_write, file_errors, read_whole
from vidlab.lab import labfile
from vidlab.lab.snapshot import Footage, Snapshot

COPIES_KEPT = 10  # for each clip, however old
COPY_DAYS = 30  # how long further ones are kept
COPIES_OFFERED = 20
_LOCK_SECONDS = 10


def state_folder(*parts: str) -> Path:
    """A folder of the user's own, which no one else can read."""
    root = Path(os.environ.get("VIDLAB_STATE_DIR") or platformdirs.user_state_dir("vidlab"))
    folder = root.joinpath(*parts)
    with file_errors("create", folder):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _write(path: Path, pieces: list[bytes]) -> None:
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)


class LabFile:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()
        self.key = _digest([os.fsencode(self.path)])[:32]
        self._known: str | None = None
        if not self.path.parent.is_dir():
            raise MediaError(f"cannot keep a lab in {self.path}: its folder does not exist")

    def _content(self) -> bytes | None:
        with file_errors("read", self.path):
            return read_whole(self.path) if self.path.exists() else None

    def read(self, footage: Footage) -> tuple[Snapshot, dict[str, int]] | None:
        if (content := self._content()) is None:
            return None
        self._known = _digest([content])
        with about(f"{self.path} cannot be opened, and is left as it is"):
            return labfile.load(content, footage)

    def write(self, pieces: list[bytes]) -> None:
        lock = FileLock(state_folder("locks") / self.key, timeout=_LOCK_SECONDS)
        with file_errors("write", self.path), lock:
            content = self._content()
            if content is not None and _digest([content]) != self._known:
                raise MediaError(
                    f"{self.path.name} was changed by something else, so this lab leaves it alone"
                )
            _write(self.path, pieces)
            self._known = _digest(pieces)


class Keeper:
    def __init__(self, file: PathLike | None) -> None:
        self.lab = secrets.token_hex(8)
        self.file = None if file is None else LabFile(file)
        self.trouble: str | None = None  # why the last save did not go where it should

    def save(self, snapshot: Snapshot, applied: dict[str, int]) -> None:
        """Never raises: the edit is made, and the lab tells the user where it is kept."""
        pieces = labfile.dump(snapshot, applied)
        troubles = []
        if self.file:
            try:
                self.file.write(pieces)
            except VidlabError as error:
                troubles.append(f"Not saved: {error}.")
        if troubles or not self.file:
            try:
                _write(self._copy(snapshot.footage, self.lab), pieces)
            except VidlabError as error:
                troubles.append(f"There is no recovery copy: {error}. Export your work.")
            else:
                if troubles:
                    troubles.append("Your edits go to a recovery copy, which the next lab offers.")
        self.trouble = " ".join(troubles) or None

    def _copy(self, footage: Footage, lab: str) -> Path:
        if not lab.isalnum():
            raise BadValueError(f"{lab!r} names no recovery copy")
        return state_folder("recovery", footage.identity) / f"{lab}.json"

    def restore(self, footage: Footage, lab: str) -> tuple[Snapshot, dict[str, int]]:
        return labfile.load(read_whole(self._copy(footage, lab)), footage)

    def discard(self, footage: Footage, lab: str) -> None:
        self._copy(footage, lab).unlink(missing_ok=True)

    def offers(self, current: Snapshot) -> list[dict[str, Any]]:
        """Other labs' copies of this clip that hold something different, newest first."""
        try:
            folder = self._copy(current.footage, self.lab).parent
            copies = sorted(((p.stat().st_mtime, p) for p in folder.glob("*.json")), reverse=True)
        except (VidlabError, OSError):
            return []  # without a state folder there are no copies; a save will say so
        seen = {_digest(labfile.dump(current, {}))} if copies else set()
        offers: list[dict[str, Any]] = []
        for place, (seconds, path) in enumerate(copies):
            expired = place >= COPIES_KEPT and time.time() - seconds > COPY_DAYS * 86400
            if path.stem == self.lab or (len(offers) == COPIES_OFFERED and not expired):
                continue
            # A copy that is damaged, or is from a later vidlab, is not offered and is left alone.
            with contextlib.suppress(VidlabError):
                snapshot, _ = self.restore(current.footage, path.stem)
                if expired:
                    path.unlink(missing_ok=True)
                elif (content := _digest(labfile.dump(snapshot, {}))) not in seen:
                    seen.add(content)
                    summary = _summary(snapshot)
                    offers.append({"lab": path.stem, "seconds": seconds, "summary": summary})
        return offers


def _summary(snapshot: Snapshot) -> str:
    counts = {"step": len(snapshot.recipe.steps), "point": len(snapshot.points)}
    return " and ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
