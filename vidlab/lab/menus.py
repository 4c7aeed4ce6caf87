"""What the editor offers: steps, presets, code targets and colours."""

from __future__ import annotations

import inspect
from typing import Any

from vidlab.export.targets import TARGETS
from vidlab.overlay import PALETTE
from vidlab.recipe.presets import PRESETS
from vidlab.recipe.step import STEP_TYPES, Step

_OFF_WHEN_NONE = {("Stabilize", "smooth")}  # any other None is worked out from the rest


def menus() -> dict[str, Any]:
    presets = [
        {"name": name, "summary": f"Random: {', '.join(type(s).__name__ for s in recipe.steps)}"}
        for name, recipe in PRESETS.items()
    ]
    catalog = list(map(_described, STEP_TYPES.values()))
    return {"catalog": catalog, "presets": presets, "targets": TARGETS, "palette": PALETTE}


def _described(kind: type[Step]) -> dict[str, Any]:
    entry = kind.describe()
    fields = [
        field | {"unset": "off" if (entry["name"], field["name"]) in _OFF_WHEN_NONE else "auto"}
        for field in entry["fields"]
    ]
    return entry | {"fields": fields, "description": inspect.getdoc(kind) or ""}
