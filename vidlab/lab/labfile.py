"""The lab file: versioned JSON with the recipe and the points. docs/editor.md describes it."""

from __future__ import annotations

import base64
import json
import weakref
from typing import Any, Literal

import numpy as np

from vidlab.arrays import Floats
from vidlab.clip import Clip
from vidlab.errors import BadValueError
from vidlab.lab.snapshot import Footage, Held, Point, Snapshot, Tracked
from vidlab.points.positions import Positions
from vidlab.recipe.curve import Track
from vidlab.recipe.storage import (
    StoredModel,
    check_header,
    format_errors,
    parse_json,
    recipe_from_json,
    recipe_to_json,
    value_from_json,
    value_to_json,
)

FORMAT = "vidlab.lab"
VERSION = 1

# The file is written after every edit, and most of a large one is positions that never change.
_dense_json: weakref.WeakKeyDictionary[Held, bytes] = weakref.WeakKeyDictionary()


class _Point(StoredModel):
    id: str
    name: str
    color: str
    keys: dict[str, Any] | None
    dense: dict[str, Any] | None


class _LabFile(StoredModel):
    format: Literal["vidlab.lab"]
    version: Literal[1]
    footage: str
    applied: dict[str, int]
    recipe: dict[str, Any]
    step_ids: list[str]
    seed: int = 0
    points: list[_Point]


def dump(snapshot: Snapshot, applied: dict[str, int]) -> list[bytes]:
    """The file, in pieces. `applied` tells which of each browser page's edits it holds."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "footage": snapshot.footage.identity,
        "applied": applied,
        "recipe": recipe_to_json(snapshot.recipe),
        "step_ids": snapshot.step_ids,
    } | ({"seed": snapshot.seed} if snapshot.seed else {})
    lines = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in head.items())
    pieces = [f'{{\n{lines}  "points": ['.encode()]
    for index, point in enumerate(snapshot.points):
        named = {"id": point.id, "name": point.name, "color": point.color}
        opening = json.dumps(named | {"keys": value_to_json(point.track)}).removesuffix("}")
        pieces += [f'{"," * bool(index)}\n    {opening}, "dense": '.encode(), _dense(point), b"}"]
    return [*pieces, b"\n  ]\n}\n"]


def _dense(point: Point) -> bytes:
    if point.dense is None:
        return b"null"
    if point.dense not in _dense_json:
        value = point.dense.value
        if isinstance(value, Track):
            data = value_to_json(value)
        else:
            data = {"float64": _packed(value.xy), "confidence": _packed(value.confidence)}
            data["out_of_shot"] = np.flatnonzero(value.out_of_shot).tolist()
        if isinstance(point.dense, Tracked):
            data["tracked_from"] = value_to_json(point.dense.keys)
        _dense_json[point.dense] = json.dumps(data).encode()
    return _dense_json[point.dense]


def _packed(numbers: Floats | None) -> str | None:
    return None if numbers is None else base64.b64encode(numbers.astype("<f8").tobytes()).decode()


def _unpacked(text: str | None, *shape: int) -> Floats | None:
    if text is None:
        return None
    return np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(shape)


def is_lab(data: Any) -> bool:
    return isinstance(data, dict) and data.get("format") == FORMAT


def parsed(data: Any) -> _LabFile:
    check_header(data, "lab file", FORMAT, VERSION)
    with format_errors():
        return _LabFile.model_validate(data)


def load(content: bytes, footage: Footage) -> tuple[Snapshot, dict[str, int]]:
    stored = parsed(parse_json(content))
    if stored.footage != footage.identity:
        raise BadValueError("it was made on another video, or on another cut or size of this one")
    points = tuple(
        Point(each.id, each.name, each.color, _track(each.keys), _held(each, len(footage.bare)))
        for each in stored.points
    )
    recipe = recipe_from_json(stored.recipe)
    snapshot = Snapshot(footage, points, recipe, tuple(stored.step_ids), stored.seed)
    snapshot.check()
    return snapshot, stored.applied


def _track(data: dict[str, Any] | None) -> Track | None:
    track = value_from_json(data)
    if not isinstance(track, Track | None):
        raise BadValueError("a point's keys must be a track")
    return track


def _held(point: _Point, length: int) -> Held | None:
    if point.dense is None:
        return None
    if "float64" not in point.dense:
        return Held(_track(point.dense))
    try:
        xy = _unpacked(point.dense["float64"], length, 2)
        confidence = _unpacked(point.dense.get("confidence"), length)
        positions = Positions(xy, out_of_shot=point.dense.get("out_of_shot"), confidence=confidence)
    except (ValueError, TypeError):
        raise BadValueError(f"point {point.name!r} does not hold {length} positions") from None
    keys = _track(point.dense.get("tracked_from"))
    return Tracked(positions, keys) if keys and confidence is not None else Held(positions)


def with_saved_points(clip: Clip, content: bytes) -> Clip:
    """The clip with the points of a lab file that was made on it."""
    footage = Footage([clip])
    return footage.with_points(load(content, footage)[0].points)
