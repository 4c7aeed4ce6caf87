"""A snapshot as the tree of plain values that the browser shows and patches."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from vidlab.errors import about
from vidlab.lab.following import is_stale
from vidlab.lab.patch import Op, patched
from vidlab.lab.snapshot import MOST_KEYS, Held, Point, Snapshot
from vidlab.recipe.curve import Keyed
from vidlab.recipe.step import STEP_TYPES, Step
from vidlab.recipe.storage import value_from_json, value_to_json


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray) or (isinstance(value, Keyed) and len(value.keys) > MOST_KEYS):
        return Held(value)
    return [encode(item) for item in value] if isinstance(value, tuple) else value_to_json(value)


def decode(node: Any) -> Any:
    if isinstance(node, Held):
        return node.value
    return tuple(map(decode, node)) if isinstance(node, list) else value_from_json(node)


def for_browser(node: Any) -> Any:
    if isinstance(node, Held):
        return {"held": type(node.value).__name__}
    if isinstance(node, dict):
        return {name: for_browser(item) for name, item in node.items()}
    return [for_browser(item) for item in node] if isinstance(node, list) else node


def step_node(id_: str, step: Step) -> dict[str, Any]:
    values = {name: encode(getattr(step, name)) for name in step.fields}
    return {"id": id_, "step": type(step).__name__, **values}


def _step(node: dict[str, Any]) -> Step:
    kind = STEP_TYPES[node["step"]]
    values = {}
    for name in kind.fields:
        with about(f"{kind.__name__}.{name}"):
            values[name] = decode(node[name])
    return kind(**values)


def _point_node(point: Point) -> dict[str, Any]:
    position = value_to_json(point.track) if point.track else {"track": [], "ease": "linear"}
    named = {"id": point.id, "name": point.name, "color": point.color}
    return named | {
        "position": position,
        "dense": point.dense,
        "feature": point.is_feature,
        "stale": is_stale(point),
    }


def _point(node: dict[str, Any]) -> Point:
    track = value_from_json(node["position"]) if node["position"]["track"] else None
    return Point(node["id"], node["name"], node["color"], track, node["dense"])


class Tree:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        recipe = snapshot.recipe
        self.root: dict[str, Any] = {
            "steps": list(map(step_node, snapshot.step_ids, recipe.steps)),
            "points": list(map(_point_node, snapshot.points)),
            "fill": encode(recipe.fill),
            "interpolation": recipe.interpolation,
            "seed": snapshot.seed,
        }

    def patched(self, ops: Iterable[Op]) -> Snapshot:
        """The snapshot after these patches. Only what they touch is parsed again."""
        old, root = self.snapshot, self.root
        for op in ops:
            root = patched(root, op)
        nodes = self.root["steps"] + self.root["points"]
        parsed: list[Any] = [*old.recipe.steps, *old.points]
        known = dict(zip(map(id, nodes), parsed, strict=True))
        steps = [known.get(id(node)) or _step(node) for node in root["steps"]]
        points = [known.get(id(node)) or _point(node) for node in root["points"]]
        recipe = old.recipe.replace(
            steps=steps, fill=decode(root["fill"]), interpolation=root["interpolation"]
        )
        return dataclasses.replace(
            old,
            recipe=old.recipe if recipe == old.recipe else recipe,
            step_ids=tuple(node["id"] for node in root["steps"]),
            points=old.points if root["points"] == self.root["points"] else tuple(points),
            seed=root["seed"],
        )
