"""What a lab gives to take away: code, the recipe and the points."""

from __future__ import annotations

import tempfile
from pathlib import Path

from vidlab.clip import Clip
from vidlab.export.script import script
from vidlab.export.targets import baked
from vidlab.lab.snapshot import Snapshot
from vidlab.recipe.code import Code


def code(snapshot: Snapshot, clip: Clip, target: str, bake: bool) -> Code:
    recipe, seed = snapshot.recipe, snapshot.seed
    if target != "vidlab":
        return recipe.to_code(target, clip, bake=bake, seed=seed)
    if bake:
        recipe = baked(recipe, snapshot.plan())
    return script(clip, recipe, seed if recipe.is_random else 0)


def files(snapshot: Snapshot, clip: Clip, what: str, target: str, bake: bool) -> dict[str, bytes]:
    """By name. "code" stands alone, for pasting; "script" keeps long arrays in a second file."""
    if what == "code":
        return {"result.py": code(snapshot, clip, target, bake).encode()}
    if what == "script":
        return code(snapshot, clip, target, bake).files("result.py", stamped=True)
    with tempfile.TemporaryDirectory() as scratch:
        if what == "recipe":
            snapshot.recipe.save(path := Path(scratch, "recipe.json"))
        else:
            clip.points.save(path := Path(scratch, "points.csv"))
        return {path.name: path.read_bytes()}
