"""Which inputs a job has, and what each one's outputs are called."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vidlab.errors import BadValueError, MediaError
from vidlab.files import PathLike

_VIDEO_NAME = re.compile(
    r"[^.].*\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m?ts|m2ts|wmv|flv|ogv|mxf|3gp|gif|h?26[45]|hevc"
    r"|mjpe?g|y4m|dv|vob)",
    re.IGNORECASE | re.DOTALL,
)
RECORDS = ".vidlab"  # the folder, in an output folder, that says what made each output


class Task(NamedTuple):
    source: Path
    name: str  # the outputs' path within the output folder, without a suffix


def find_tasks(inputs: Iterable[PathLike], output: Path) -> list[Task]:
    found: dict[Path, Task] = {}
    for given in inputs:
        path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100, which keeps links
        if path.resolve() == output.resolve():
            raise BadValueError(
                f"{output} is both an input and the output; give another output folder"
            )
        for file in _videos_in(path, output.resolve()) if path.is_dir() else [path]:
            inside = file.relative_to(path if path.is_dir() else path.parent)
            found.setdefault(file, Task(file, inside.with_suffix("").as_posix()))
    if not found:
        raise MediaError("the inputs hold no video files")
    return _told_apart(list(found.values()))


def _videos_in(folder: Path, output: Path) -> Iterator[Path]:
    def is_output(path: Path) -> bool:
        return path.resolve() == output or (path / RECORDS).is_dir()

    def refuse(error: OSError) -> None:
        raise MediaError(f"cannot read {error.filename}: {error.strerror}")

    for root, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(
            n for n in folders if not n.startswith(".") and not is_output(Path(root, n))
        )
        yield from (Path(root, name) for name in sorted(files) if _VIDEO_NAME.fullmatch(name))


def _told_apart(tasks: list[Task]) -> list[Task]:
    """Names that clash gain their folders, then their suffix, then a digest of their path."""

    def with_folders(task: Task, others: list[Task]) -> str:
        common = os.path.commonpath([other.source.parent for other in others])
        inside = task.source.relative_to(common).with_suffix("").as_posix()
        return inside if len({other.source.parent for other in others}) > 1 else task.name

    def with_suffix(task: Task, _: list[Task]) -> str:
        return f"{task.name}-{task.source.suffix[1:]}"

    def with_digest(task: Task, _: list[Task]) -> str:
        return f"{task.name}-{hashlib.sha256(os.fsencode(task.source)).hexdigest()[:8]}"

    for rename in (with_folders, with_suffix, with_digest):
        alike = defaultdict(list)
        for task in tasks:
            alike[task.name.casefold()].append(task)  # some file systems ignore case
        clashes = [alike[task.name.casefold()] for task in tasks]
        tasks = [
            task._replace(name=rename(task, others)) if len(others) > 1 else task
            for task, others in zip(tasks, clashes, strict=True)
        ]
    return tasks


def paired_file(source: Path, pattern: str) -> Path:
    """The one file that a pattern such as "{stem}DLC*.csv" finds, beside the video or from here."""
    filled = pattern.replace("{stem}", glob.escape(source.stem)).replace(
        "{name}", glob.escape(source.name)
    )
    for folder in (source.parent, Path.cwd()):
        matches = sorted(glob.glob(filled, root_dir=folder, recursive=True))  # noqa: PTH207
        if len(matches) > 1:
            raise MediaError(f"{filled} matches several track files: {', '.join(matches)}")
        if matches:
            return folder / matches[0]
    raise MediaError(f"no track file matches {filled}")
