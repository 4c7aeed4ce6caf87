"""An interactive video lab for Jupyter, on the GPU or without one."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from vidlab.clip import Clip, concat, stack
from vidlab.errors import DamagedFramesWarning, VidlabError
from vidlab.opening import demo, open
from vidlab.recipe import steps as _steps
from vidlab.recipe.curve import Curve, Key, Track
from vidlab.recipe.expr import Expr
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.steps import *  # noqa: F403

if TYPE_CHECKING:
    from vidlab.lab import Lab as Lab
    from vidlab.tfrecord import read_tfrecord as read_tfrecord
    from vidlab.tfrecord import write_tfrecord as write_tfrecord

__version__ = "0.1.0"

# These bring in large libraries, so they load when they are first used.
_LAZY = {
    "Lab": "vidlab.lab",
    "read_tfrecord": "vidlab.tfrecord",
    "write_tfrecord": "vidlab.tfrecord",
}

__all__ = [
    "Clip",
    "Curve",
    "DamagedFramesWarning",
    "Expr",
    "Key",
    "Recipe",
    "Track",
    "VidlabError",
    "concat",
    "demo",
    "open",
    "stack",
]
__all__ += _steps.__all__


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vidlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY])
