"""An interactive video lab for Jupyter, on the GPU or without one."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from vidlab.clip import Clip
from vidlab.errors import DamagedFramesWarning, VidlabError
from vidlab.joining import concat, stack
from vidlab.opening import demo, open
from vidlab.points.positions import Positions
from vidlab.recipe import point_steps as _point_steps
from vidlab.recipe import presets
from vidlab.recipe import steps as _steps
from vidlab.recipe.curve import Curve, Key, Track
from vidlab.recipe.expr import Expr
from vidlab.recipe.point_steps import *  # noqa: F403
from vidlab.recipe.random import Chance, Random
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.steps import *  # noqa: F403

if TYPE_CHECKING:
    from vidlab.batch.files import render_files as render_files
    from vidlab.batch.loader import Loader as Loader
    from vidlab.lab import Lab as Lab
    from vidlab.points.reading import read_points as read_points
    from vidlab.tfrecord import read_tfrecord as read_tfrecord
    from vidlab.tfrecord import write_tfrecord as write_tfrecord
    from vidlab.tracking import track as track

__version__ = "0.1.0"

# These bring in large libraries, so they load when they are first used.
_LAZY = {
    "Lab": "vidlab.lab",
    "Loader": "vidlab.batch.loader",
    "read_points": "vidlab.points.reading",
    "render_files": "vidlab.batch.files",
    "track": "vidlab.tracking",
    "read_tfrecord": "vidlab.tfrecord",
    "write_tfrecord": "vidlab.tfrecord",
}

__all__ = [
    "Chance",
    "Clip",
    "Curve",
    "DamagedFramesWarning",
    "Expr",
    "Key",
    "Positions",
    "Random",
    "Recipe",
    "Track",
    "VidlabError",
    "concat",
    "demo",
    "open",
    "presets",
    "stack",
]
__all__ += _steps.__all__
__all__ += _point_steps.__all__


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vidlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY])
