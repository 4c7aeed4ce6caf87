"""Edits that need arithmetic. Each becomes plain patches, worked out on the state before it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from vidlab.errors import BadValueError
from vidlab.lab import channels
from vidlab.lab.fitting import few_keys
from vidlab.lab.handles import Handles
from vidlab.lab.patch import Op, TreePath
from vidlab.lab.snapshot import Point, Snapshot
from vidlab.lab.tree import step_node
from vidlab.recipe.plan import Plan
from vidlab.recipe.step import STEP_TYPES, Step
from vidlab.recipe.storage import value_to_json


def as_patches(snapshot: Snapshot, ops: Iterable[Op]) -> list[Op]:
    return [patch for op in ops for patch in _patches(snapshot, op)]


def _patches(snapshot: Snapshot, op: Op) -> Iterable[Op]:
    def plan() -> Plan:
        return snapshot.plan(snapshot.frames_within([op.get("frame", 0)]))

    match op:
        case {"op": "add_step", "id": id_, "name": name}:
            return [
                {"op": "append", "path": ["steps"], "value": step_node(id_, _starter(name, plan()))}
            ]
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


def _starter(name: str, plan: Plan) -> Step:
    seen = {point: xy[0] for point, xy in plan.points.items() if np.isfinite(xy).all()}
    return STEP_TYPES[name].starter(*plan.size, {n: channels.tidy(xy) for n, xy in seen.items()})


def _simplified(snapshot: Snapshot, path: TreePath) -> list[Op]:
    frames = np.arange(len(snapshot.footage.bare))
    values, point = channels.evaluate(snapshot, path, frames), channels.value_of(snapshot, path)
    ops = []
    if isinstance(point, Point):
        # As keys, unknown frames would pass for out of shot, and Redact would leave them in view.
        if (unknown := np.isnan(values[:, 0]) & ~point.out_of_shot(frames, values)).any():
            raise BadValueError(
                f"{point.name!r} is unknown on frame {unknown.argmax()}, which keys cannot say; "
                "mend such frames first"
            )
        ops.append({"op": "set", "path": [*path[:2], "dense"], "value": None})
    return [*ops, {"op": "set", "path": path, "value": value_to_json(few_keys(values))}]
