"""Values over time, by their path in the tree: sampled for the timeline, or given a key."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from vidlab.arrays import Floats, Ints
from vidlab.errors import BadValueError
from vidlab.lab import doubts
from vidlab.lab.patch import Op, TreePath, slot
from vidlab.lab.snapshot import Point, Snapshot
from vidlab.recipe.curve import Curve, Keyed, Track
from vidlab.recipe.fields import Number
from vidlab.recipe.random import Random
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Step
from vidlab.recipe.storage import value_to_json

_JUST_BEFORE = 1e-6  # frames; sampled there too, a held key's step is drawn upright


def step_index(snapshot: Snapshot, id_: str | int) -> int:
    return slot([{"id": each} for each in snapshot.step_ids], id_)


def scene_at(snapshot: Snapshot, step_id: str | int, frames: Ints) -> Scene:
    """What a step sees of the clip."""
    steps, index = snapshot.solved.steps, step_index(snapshot, step_id)
    before = () if steps[index].reads_input else steps[:index]
    return snapshot.recipe.replace(steps=before).plan(snapshot.scene(frames)).scene


def value_of(snapshot: Snapshot, path: TreePath) -> Any:
    """A Point, or a parameter as its step holds it."""
    root, id_, name, *indices = path
    if root == "points":
        return snapshot.points[slot([{"id": point.id} for point in snapshot.points], id_)]
    step: Step = snapshot.recipe.steps[step_index(snapshot, id_)]
    if indices[:1] == ["by_name"]:
        del indices[0]
    try:
        return functools.reduce(
            lambda value, index: value[index], indices, getattr(step, str(name))
        )
    except (TypeError, LookupError):
        raise BadValueError("what it changes is no longer there") from None


def evaluate(snapshot: Snapshot, path: TreePath, frames: Ints) -> Floats:
    value = value_of(snapshot, path)
    if isinstance(value, Point | Curve | Track):
        return value.at(frames)
    if isinstance(value, np.ndarray):
        return value[frames]
    if isinstance(value, float):
        return np.full(len(frames), value)
    _, id_, name, *indices = path
    params = snapshot.plan(frames).stages[step_index(snapshot, id_)].params
    if params is None:
        raise BadValueError("the step is bypassed; turn it on first")
    rows = getattr(params, str(name))
    if indices[:1] == ["by_name"]:
        rows, indices = rows[indices[1]], indices[2:]
    return rows[:, *indices]


def key_op(path: TreePath, value: Any, frame: int, to: Any) -> Op:
    """Give a number or a position a key, keeping the easing and handles of one that is there."""
    keyed = value if isinstance(value, Keyed) else None
    if np.ndim(to):
        kind, ease, key = "track", "linear", {"frame": frame, "xy": to}
    else:
        old = value_to_json(keyed)["curve"] if keyed else []
        kept: Op = next((each for each in old if each["frame"] == frame), {})
        kind, ease, key = "curve", "smooth", kept | {"frame": frame, "value": to}
    if keyed or isinstance(value, Point):
        return {"op": "keys", "path": [*path, kind], "put": [key], "drop": []}
    return {"op": "set", "path": path, "value": {kind: [key], "ease": ease}}


def key_here(snapshot: Snapshot, path: TreePath, frame: int) -> Op:
    now = evaluate(snapshot, path, snapshot.frames_within([frame]))[0]
    if np.isnan(now).any():
        raise BadValueError("it has no position on this frame; click the picture to give it one")
    return key_op(path, value_of(snapshot, path), frame, tidy(now))


def tidy(value: Any) -> Any:
    """Six digits: finer than anything that shows, and short in exported code."""
    return [tidy(each) for each in value] if np.ndim(value) else float(f"{value:.6g}")


def plot(snapshot: Snapshot, request: dict[str, Any]) -> dict[str, Any]:
    """Lines for the timeline, at a cost that does not grow with the clip's length."""
    start, stop, columns = request["start"], request["stop"], request["columns"]
    reply: dict[str, Any] = {"lines": {}}
    for path in request["paths"]:
        try:
            line = _line(snapshot, path, np.linspace(start, stop, columns))
        except BadValueError:
            # The browser may ask about a path that an edit on its way is about to remove.
            continue
        reply["lines"]["/".join(map(str, path))] = line
    if request["gaps"]:
        whole = snapshot.frames_within(np.arange(np.floor(start), np.ceil(stop) + 1))
        reply["gaps"] = {
            each.id: doubts.stretches(each, whole, columns) for each in snapshot.landmarks
        }
    return reply


def _line(snapshot: Snapshot, path: TreePath, across: Floats) -> dict[str, Any]:
    value = value_of(snapshot, path)
    if isinstance(value, Point) and value.dense is None:
        value = value.track
    frames: Any
    if isinstance(value, Curve | Track):
        keys = np.array([frame for frame in value.keys if across[0] <= frame <= across[-1]])
        keys = keys if len(keys) < len(across) else keys[:0]
        frames = np.unique(np.concatenate([across, keys, keys - _JUST_BEFORE]))
        values = value.at(frames)
    else:
        mended = list(value.track.keys) if isinstance(value, Point) and value.track else []
        frames = np.unique(snapshot.frames_within([*across.round(), *mended]))
        values = evaluate(snapshot, path, frames)
    lines = values.reshape(len(frames), -1).T[:2].round(5)
    line = {
        "frames": frames.round(2).tolist(),
        "values": np.where(np.isfinite(lines), lines.astype(object), None).tolist(),  # type: ignore[call-overload]
    }
    if isinstance(value, Curve):
        line["handles"] = dict(zip(map(str, value.keys), value.handles(), strict=True))
    if isinstance(value, Random):
        line["band"] = _band(snapshot, path, value, frames)
    return line


def _band(snapshot: Snapshot, path: TreePath, value: Random, frames: Ints) -> list[list[float]]:
    """Its two bounds, whose formulas see the picture's size at that step."""
    scene = scene_at(snapshot, path[1], frames)
    return [Number().evaluate(bound, scene).round(5).tolist() for bound in (value.low, value.high)]
