"""Edits that need arithmetic. Each becomes plain patches, worked out on the state before it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from vidlab.lab import channels
from vidlab.lab.fitting import few_keys
from vidlab.lab.handles import Handles, through
from vidlab.lab.patch import Op
from vidlab.lab.snapshot import Snapshot
from vidlab.lab.tree import step_node
from vidlab.recipe.step import STEP_TYPES
from vidlab.recipe.storage import value_to_json


def as_patches(snapshot: Snapshot, ops: Iterable[Op]) -> list[Op]:
    return [patch for op in ops for patch in _patches(snapshot, op)]


def _patches(snapshot: Snapshot, op: Op) -> Iterable[Op]:
    match op:
        case {"op": "add_step", "id": id_, "name": name}:
            step = STEP_TYPES[name].starter(*snapshot.plan([0]).size)
            return [{"op": "append", "path": ["steps"], "value": step_node(id_, step)}]
        case {"op": "place", "point": id_, "frame": frame, "xy": xy}:
            matrix = snapshot.plan(snapshot.frames_within([frame])).matrices[0]
            key = {"frame": frame, "xy": through(np.linalg.inv(matrix), xy).round(3).tolist()}
            path = ["points", id_, "position", "track"]
            return [{"op": "keys", "path": path, "put": [key], "drop": []}]
        case {"op": "handle", "step": id_, "frame": frame}:
            handles = Handles(snapshot, id_, snapshot.plan(snapshot.frames_within([frame])), 0)
            return handles.drag(op["handle"], op["pane"], op["trace"])
        case {"op": "key_here", "path": path, "frame": frame}:
            return [channels.key_here(snapshot, path, frame)]
        case {"op": "simplify", "path": path}:
            values = channels.evaluate(snapshot, path, np.arange(len(snapshot.footage.bare)))
            keyed = {"op": "set", "path": path, "value": value_to_json(few_keys(values))}
            no_array = {"op": "set", "path": [*path[:2], "dense"], "value": None}
            return [keyed, no_array] if path[0] == "points" else [keyed]
    return [op]
