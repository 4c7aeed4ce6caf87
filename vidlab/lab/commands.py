"""Edits that need arithmetic. Each becomes plain patches, worked out on the state before it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from vidlab.errors import BadValueError
from vidlab.lab import channels, gaps
from vidlab.lab.doubts import redacted
from vidlab.lab.fitting import few_keys
from vidlab.lab.handles import Handles
from vidlab.lab.patch import Op, TreePath
from vidlab.lab.snapshot import Point, Snapshot
from vidlab.lab.tree import encode, step_node
from vidlab.points.positions import Positions
from vidlab.recipe.fields import Position
from vidlab.recipe.plan import Plan
from vidlab.recipe.point_steps import Redact, Stabilize
from vidlab.recipe.presets import PRESETS
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.step import STEP_TYPES, Step
from vidlab.recipe.storage import value_to_json


def as_patches(snapshot: Snapshot, ops: Iterable[Op]) -> list[Op]:
    return [patch for op in ops for patch in _patches(snapshot, op)]


def _patches(snapshot: Snapshot, op: Op) -> Iterable[Op]:
    def plan() -> Plan:
        return snapshot.plan(snapshot.frames_within([op.get("frame", 0)]))

    match op:
        case {"op": "add_step", "id": id_, "name": name}:
            return [_append_step(id_, _starter(snapshot, name, plan()))]
        case {"op": "add_preset", "id": id_, "name": name}:
            return _preset(snapshot, id_, PRESETS[name])
        case {"op": "add_targets", "path": path, "names": names, "frame": frame}:
            return [_with_targets(snapshot, path, names, frame)]
        case {"op": "hide_stretch", "point": id_, "frame": frame}:
            return [_gap_mended(snapshot, id_, frame, gaps.hidden)]
        case {"op": "bridge", "point": id_, "frame": frame}:
            return [_gap_mended(snapshot, id_, frame, gaps.bridged)]
        case {"op": "bridge_black", "frame": frame}:
            return _black_bridged(snapshot, frame)
        case {"op": "place", "point": id_, "frame": frame, "xy": xy}:
            on_source = plan().route.back(np.array([xy], float))[0]
            key = {"frame": frame, "xy": on_source.round(3).tolist()}
            path = ["points", id_, "position", "track"]
            return [{"op": "keys", "path": path, "put": [key], "drop": []}]
        case {"op": "handle", "step": id_}:
            return Handles(snapshot, id_, plan(), 0).drag(op["handle"], op["pane"], op["trace"])
        case {"op": "key_here", "path": path, "frame": frame}:
            return [channels.key_here(snapshot, path, frame)]
        case {"op": "simplify", "path": path}:
            return _simplified(snapshot, path)
    return [op]


def _append_step(id_: str, step: Step) -> Op:
    return {"op": "append", "path": ["steps"], "value": step_node(id_, step)}


def _starter(snapshot: Snapshot, name: str, plan: Plan) -> Step:
    kind = STEP_TYPES[name]
    if kind is Stabilize and len(snapshot.points) == 1:
        return Stabilize(model="translation")  # the one model that a single point can steer
    places = {point.name: plan.points[point.name][0] for point in snapshot.landmarks}
    seen = {point: channels.tidy(xy) for point, xy in places.items() if np.isfinite(xy).all()}
    if kind is Redact and not seen:
        raise BadValueError("Redact needs a point on this frame; click what it should hide")
    return kind.starter(*plan.size, seen)


def _preset(snapshot: Snapshot, id_: str, preset: Recipe) -> list[Op]:
    ops = [_append_step(f"{id_}{index or ''}", step) for index, step in enumerate(preset.steps)]
    if not snapshot.recipe.steps:  # otherwise the fill is the user's choice
        ops.append({"op": "set", "path": ["fill"], "value": encode(preset.fill)})
    return ops


def _with_targets(snapshot: Snapshot, path: TreePath, names: list[str], frame: int) -> Op:
    """Give each of these points a target: where it is on this frame, as the step sees it."""
    scene = channels.scene_at(snapshot, path[1], snapshot.frames_within([frame]))
    old = channels.value_of(snapshot, path)
    new = {name: tuple(channels.tidy(Position().evaluate(name, scene)[0])) for name in names}
    targets = {**old, **new} if isinstance(old, Mapping) else new
    return {"op": "set", "path": path, "value": encode(targets)}


def _gap_mended(
    snapshot: Snapshot, id_: str, frame: int, mend: Callable[[Point, int, int], Positions]
) -> Op:
    path = ["points", id_, "dense"]
    point = channels.value_of(snapshot, path)
    new = mend(point, frame, len(snapshot.footage.bare))
    return {"op": "set", "path": path, "value": dataclasses.replace(point.dense, value=new)}


def _black_bridged(snapshot: Snapshot, frame: int) -> list[Op]:
    here = snapshot.frames_within([frame])
    if not (lost := [point for point in redacted(snapshot) if point.unknown(here)[0]]):
        raise BadValueError(f"frame {frame} is not black")
    return [_gap_mended(snapshot, point.id, frame, gaps.bridged) for point in lost]


def _simplified(snapshot: Snapshot, path: TreePath) -> list[Op]:
    frames = np.arange(len(snapshot.footage.bare))
    values, point = channels.evaluate(snapshot, path, frames), channels.value_of(snapshot, path)
    ops = []
    if isinstance(point, Point):
        # As keys, unknown frames would pass for out of shot, and Redact would leave them in view.
        if (unknown := point.unknown(frames)).any():
            raise BadValueError(
                f"{point.name!r} is unknown on frame {unknown.argmax()}, which keys cannot say; "
                "mend such frames first"
            )
        ops.append({"op": "set", "path": [*path[:2], "dense"], "value": None})
    return [*ops, {"op": "set", "path": path, "value": value_to_json(few_keys(values))}]
