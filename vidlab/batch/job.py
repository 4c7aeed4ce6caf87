"""One file of a many-file job: its outputs, and the record that lets a rerun skip it.

The record is written before the outputs are moved into place, and names their content. So wherever
a run is killed, the next can tell its outputs from anybody else's files.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from vidlab import opening
from vidlab.batch.labels import lab_file_for, with_lab_points, with_track_file
from vidlab.batch.tasks import RECORDS, Task, paired_file
from vidlab.clip import Clip
from vidlab.errors import MediaError, VidlabError
from vidlab.files import atomic_write, file_errors
from vidlab.media.location import Location
from vidlab.progress import Progress
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.storage import recipe_to_json


class Outcome(NamedTuple):
    source: Path
    state: Literal["rendered", "skipped", "planned", "failed"]
    detail: str  # the video that was written, or the error
    lab: Path | None = None  # the lab file whose points were used


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    lab: Path | None  # the lab file that the recipe is from, if it has points
    output: Path
    points: str | None  # a pattern
    min_confidence: float | None
    max_gap: int
    pad: bool
    points_format: str
    points_suffix: str
    like: tuple[int, int, int] | None  # frames, height and width
    suffix: str
    quality: float | None
    seed: int
    overwrite: bool
    dry_run: bool

    def run(self, task: Task, device: str, progress: Progress = lambda *_: None) -> Outcome:
        """Whatever is wrong with one file is its outcome, and stops no other."""
        try:
            with file_errors("write", self.output / task.name):
                return self._run(task, device, progress)
        except Exception as error:
            cause = (
                str(error) if isinstance(error, VidlabError) else f"{type(error).__name__}: {error}"
            )
            return Outcome(task.source, "failed", cause)

    def _run(self, task: Task, device: str, progress: Progress) -> Outcome:
        base = self.output / task.name
        video, table = Path(f"{base}{self.suffix}"), Path(f"{base}.points{self.points_suffix}")
        record_path, record = self.output / RECORDS / f"{task.name}.json", {}
        with contextlib.suppress(OSError, ValueError):
            record = dict(json.loads(record_path.read_bytes()))
        # A lab file wins over a track file, as it holds the points after they were mended.
        lab = lab_file_for(task.source, self.lab)
        labels = lab or (paired_file(task.source, self.points) if self.points else None)
        made_from = self._made_from(task.source, labels, record)
        known = (
            record.get("outputs", {}) if record.get("made_from") == made_from["made_from"] else {}
        )
        existing = [path for path in (video, table) if path.exists()]
        own = [
            path
            for path in existing
            if path.is_file() and known.get(path.name) == _fingerprint(path)
        ]
        drafts = self.output / RECORDS / f"{task.name}.partial"
        if not self.dry_run:
            shutil.rmtree(drafts, ignore_errors=True)
        if known and len(own) == len(known):
            return Outcome(task.source, "skipped", str(video))
        if any(
            path.samefile(given)
            for path in existing
            for given in (task.source, labels or task.source)
        ):
            raise MediaError(f"{video} or its points would replace an input")
        if own != existing and not self.overwrite:
            other = next(path for path in existing if path not in own)
            raise MediaError(
                f"{other} exists, and is not from this recipe and input; --overwrite replaces it"
            )

        result = self._result(task.source, lab, labels, device)
        if self.dry_run:
            return Outcome(task.source, "planned", str(video), lab)
        drafts.mkdir(parents=True)
        try:
            result.save(drafts / video.name, quality=self.quality, progress=progress)
            if result.points:
                result.points.save(drafts / table.name, self.points_format)
            outputs = {path.name: _fingerprint(path) for path in sorted(drafts.iterdir())}
            # Among the drafts, where the next run clears what a killed one left.
            with atomic_write(drafts / record_path.name) as draft:
                draft.write_text(json.dumps(made_from | {"outputs": outputs}))
            (drafts / record_path.name).replace(record_path)
            video.parent.mkdir(parents=True, exist_ok=True)
            if table.name not in outputs:
                table.unlink(missing_ok=True)  # it would not match the new video
            for name in outputs:
                (drafts / name).replace(video.with_name(name))
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
        return Outcome(task.source, "rendered", str(video), lab)

    def _made_from(
        self, source: Path, labels: Path | None, record: dict[str, Any]
    ) -> dict[str, Any]:
        stamp = list(Location(source).stamp)
        # A file whose size and time are as recorded need not be read through again.
        content = record.get("content") if record.get("stamp") == stamp else _digest(source)
        facts = [
            content,
            labels and _digest(labels),
            recipe_to_json(self.recipe),
            self.like,
            self.seed,
        ]
        facts += [
            self.min_confidence,
            self.max_gap,
            self.pad,
            self.points_format,
            self.suffix,
            self.quality,
        ]
        made_from = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        return {"stamp": stamp, "content": content, "made_from": made_from}

    def _result(self, source: Path, lab: Path | None, tracks: Path | None, device: str) -> Clip:
        clip, recipe = opening.open(source, device=device), self.recipe
        reading: dict[str, Any] = {"min_confidence": self.min_confidence, "max_gap": self.max_gap}
        if lab:
            clip = with_lab_points(clip, lab, **reading)
        elif tracks:
            clip = with_track_file(clip, tracks, self.pad, **reading)
        if self.like:
            recipe = recipe.rescale(Clip(np.broadcast_to(np.uint8(0), (*self.like, 3))), clip)
        return recipe(clip, self.seed)


def _digest(path: Path) -> str:
    with file_errors("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(path: Path) -> str:
    return Location(path).fingerprint().hex() if path.stat().st_size else ""
