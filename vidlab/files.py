"""Writing files so that a failure leaves things as they were."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from vidlab.errors import MediaError, MissingFileError, about
from vidlab.limits import MAX_TEXT_BYTES, check_count

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    """Turn the system's errors into ones that say what was tried, on which file."""
    try:
        yield
    except MediaError:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else MediaError
        raise kind(f"cannot {action} {path}: {error.strerror or error}") from error


def read_whole(path: PathLike) -> bytes:
    with file_errors("read", path):
        source = Path(path).expanduser()
        with about(str(path)):
            check_count(source.stat().st_size, "bytes", MAX_TEXT_BYTES)
        return source.read_bytes()


@contextmanager
def atomic_write(path: PathLike, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at; it becomes `path` if all goes well."""
    with file_errors("write", path):
        target = Path(path).expanduser().resolve()
        _refuse_existing(target, overwrite)
        # Beside the target, because a rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(prefix=".vidlab-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            _refuse_existing(target, overwrite)
            if draft.is_dir():
                _replace_folder(draft, target)
                return
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)


def _refuse_existing(target: Path, overwrite: bool) -> None:
    occupied = any(target.iterdir()) if target.is_dir() else target.exists()
    if occupied and not overwrite:
        raise MediaError(f"{target} already exists; pass overwrite=True to replace it")


def _replace_folder(draft: Path, target: Path) -> None:
    former = draft.with_name(draft.name + ".former")
    try:
        if target.is_dir():
            target.rename(former)
        draft.rename(target)
    except BaseException:
        if former.exists() and not target.exists():
            former.rename(target)
        raise
