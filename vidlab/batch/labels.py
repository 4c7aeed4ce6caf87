"""What a job takes from lab files and track files: a recipe, and each input's points."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from vidlab import opening
from vidlab.clip import Clip
from vidlab.errors import BadValueError, about
from vidlab.files import PathLike, read_whole
from vidlab.lab import labfile
from vidlab.points.reading import read_points, trusted
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.storage import read_json, recipe_from_json


def load_any_recipe(path: PathLike) -> tuple[Recipe, int, Path | None]:
    """A recipe file's or a lab file's recipe, its seed, and the path if it is a lab with points."""
    data = read_json(path)
    with about(str(path)):
        if not labfile.is_lab(data):
            return recipe_from_json(data), 0, None
        stored = labfile.parsed(data)
        lab = Path(path).expanduser().absolute() if stored.points else None
        return recipe_from_json(stored.recipe), stored.seed, lab


def lab_file_for(source: Path, given: Path | None) -> Path | None:
    """The given lab file if it was made on this video, or else one with points beside it."""
    if given and labfile.parsed(read_json(given)).footage == opening.open(source).identity:
        return given
    beside = Path(f"{source}.lab.json"), source.with_suffix(".lab.json")
    return next((lab for lab in beside if lab.is_file() and _has_points(lab)), None)


def _has_points(lab: Path) -> bool:
    """Opening a video in the lab just to design the recipe must not hide its track file."""
    with contextlib.suppress(BadValueError):  # loading it will say what is wrong
        return bool(labfile.parsed(read_json(lab)).points)
    return True


def with_lab_points(clip: Clip, lab: Path, **reading: Any) -> Clip:
    """Mended frames are certain, so no threshold drops them."""
    content = read_whole(lab)
    with about(str(lab)):
        clip = labfile.with_saved_points(clip, content)
        kept = trusted(clip.points, **reading)
    return clip if kept == clip.points else clip.with_points(kept)


def with_track_file(clip: Clip, path: Path, pad: bool = False, **reading: Any) -> Clip:
    points = read_points(path, **reading)
    with about(str(path)):
        return clip.with_points(points, pad=pad)
