"""Handles on the picture: where a step's handles lie, and what dragging one does to it.

They come from the `handle` hints of the step's fields, so no step is known by name.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from vidlab.arrays import Floats
from vidlab.errors import BadValueError
from vidlab.lab.channels import key_op, step_index, value_of
from vidlab.lab.patch import Op, TreePath
from vidlab.lab.snapshot import Snapshot
from vidlab.recipe.curve import Curve, Track
from vidlab.recipe.geometry import corners_of
from vidlab.recipe.plan import Plan

ARM = 0.32  # how far the turn and scale handles are from the pivot, in result heights


class Handles:
    """One step on one frame, which is row `row` of `plan`."""

    def __init__(self, snapshot: Snapshot, step_id: str, plan: Plan, row: int) -> None:
        index = step_index(snapshot, step_id)
        stage = plan.stages[index]
        if stage.params is None:
            raise BadValueError("the step is bypassed; turn it on first")
        self._snapshot, self._id, self._row = snapshot, step_id, row
        self._params, self._size, self._result_size = stage.params, stage.size, plan.size
        self._fields: dict[str | None, list[str]] = {}
        self._step = snapshot.recipe.steps[index]
        for name, field in self._step.fields.items():
            if getattr(stage.params, name) is not None:
                self._fields.setdefault(field.handle, []).append(name)
        routes = plan.routes()
        spaces = {"input": routes[index], "output": routes[index + 1], "result": plan.route}
        self._routes = {name: route.take(slice(row, row + 1)) for name, route in spaces.items()}
        self._pivot = self._now("pivot") if "pivot" in self._fields else np.divide(stage.size, 2)
        self._frame = int(plan.scene.frames[row])

    def _carry(self, xy: Any, start: str, end: str) -> Floats:
        """Between the source, this step's input, its output and the result."""
        xy = np.asarray(xy, np.float64)[None]
        xy = xy if start == "source" else self._routes[start].back(xy)
        return (xy if end == "source" else self._routes[end].forward(xy))[0]

    def _now(self, hint: str) -> Any:
        value = getattr(self._params, self._fields[hint][0])
        return value[self._row] if np.ndim(value) else value

    def describe(self) -> list[dict[str, Any]]:
        """For each pane that has any, an outline and the handles, in that pane's pixels."""
        if "crop-width" in self._fields:
            size = self._now("crop-width"), self._now("crop-height")
            box = corners_of(size) + self._pivot - np.divide(size, 2)
            return [self._crop(pane, box) for pane in ("source", "result")]
        if "targets" in self._fields:
            handles = [
                _handle(f"target {name}", self._carry(xy, "output", "result"))
                for name, xy in self._targets().items()
            ]
            return [_gizmo("result", np.empty((0, 2)), handles)]
        outline = self._carry(corners_of(self._size), "input", "result")
        return [_gizmo("result", outline, list(self._on_result()))]

    def _targets(self) -> dict[str, Floats]:
        targets = self._now("targets")  # or a frame's number, where that is the reference
        return {n: xy[self._row] for n, xy in targets.items()} if isinstance(targets, dict) else {}

    def _crop(self, pane: str, box: Floats) -> dict[str, Any]:
        outline = self._carry(box, "input", pane)
        handles = [_handle(f"crop {index}", xy) for index, xy in enumerate(outline)]
        if "pivot" in self._fields:
            middle = self._carry(self._pivot, "input", pane)
            handles.append(_handle("pivot", middle) | {"kind": "move"})
        return _gizmo(pane, outline, handles)

    def _on_result(self) -> Iterator[dict[str, Any]]:
        near = self._pivot + np.array([(0, 0), (0, -1), (1, 1)])
        pivot, above, aslant = self._carry(near, "input", "result")
        if self._fields.keys() & {"move-x", "move-y"}:
            yield _handle("move", pivot)
        if "pivot" in self._fields:
            yield _handle("pivot", pivot)
        for hint, towards in (("turn", above), ("scale", aslant)):
            if hint in self._fields:
                # At a fixed distance, so that it stays in reach however far the picture is zoomed.
                arm = towards - pivot
                arm *= ARM * min(self._result_size) / np.hypot(*arm)
                yield _handle(hint, pivot + arm) | {"anchor": pivot.tolist()}
        if "corners" in self._fields:
            for index, xy in enumerate(self._carry(self._now("corners"), "output", "result")):
                yield _handle(f"corner {index}", xy)

    def drag(self, handle: str, pane: str, trace: Any) -> Iterator[Op]:
        """The ops for a handle that was taken along `trace`, in its pane's pixels."""
        kind, _, index = handle.partition(" ")
        on_input = self._carry(trace, pane, "input")
        on_output = self._carry(trace, pane, "output")
        pivot = self._carry(self._pivot, "input", "output")
        arms, shift = on_output - pivot, on_output[-1] - on_output[0]
        if kind == "move":
            for hint, by in zip(("move-x", "move-y"), shift, strict=True):
                yield from self._change(hint, lambda now, by=by: round(now + by, 2))
        elif kind == "turn":
            angles = np.degrees(np.unwrap(np.arctan2(-arms[:, 1], arms[:, 0])))
            yield from self._change("turn", lambda now: round(now + angles[-1] - angles[0], 2))
        elif kind == "scale":
            ratio = max(0.01, np.hypot(*arms[-1]) / np.hypot(*arms[0]))
            yield from self._change("scale", lambda now: float(f"{now * ratio:.4g}"))
        elif kind == "corner":
            path = [*self._path("corners"), int(index)]
            yield from self._key(path, self._now("corners")[int(index)] + shift)
        elif kind == "target":
            path = [*self._path("targets"), "by_name", index]
            to = self._targets()[index] + shift
            if self._is_fixed_reference(path):
                yield {"op": "set", "path": path, "value": to.round(2).tolist()}
            else:
                yield from self._key(path, to)
        elif kind == "pivot":
            crop = "crop-width" in self._fields
            by = on_input[-1] - on_input[0] if crop else shift
            yield from self._key(self._path("pivot"), self._pivot + by)
        else:
            sides = 2 * np.abs(on_input[-1] - self._pivot)
            for hint, side in zip(("crop-width", "crop-height"), sides, strict=True):
                yield {"op": "set", "path": self._path(hint), "value": max(1, round(side))}

    def _is_fixed_reference(self, path: TreePath) -> bool:
        """A reference says where to hold a point still; keys from two drags would make it drift."""
        value = value_of(self._snapshot, path)
        fixed = isinstance(value, tuple) and all(isinstance(axis, float) for axis in value)
        return fixed and self._step.fields[str(path[2])].kind == "reference"

    def _path(self, hint: str) -> list[str | int]:
        return ["steps", self._id, self._fields[hint][0]]

    def _change(self, hint: str, change: Any) -> Iterator[Op]:
        for name in self._fields.get(hint, ()):
            to = change(float(getattr(self._params, name)[self._row]))
            yield from self._key(["steps", self._id, name], to)

    def _key(self, path: TreePath, to: Any) -> Iterator[Op]:
        value = value_of(self._snapshot, path)
        if isinstance(value, tuple) and not all(isinstance(axis, float) for axis in value):
            for axis in (0, 1):
                yield from self._key([*path, axis], round(to[axis], 2))
            return
        if isinstance(value, str):
            raise BadValueError(f"{path[2]} follows {value!r}; drag that point instead")
        if not isinstance(value, float | tuple | Curve | Track | None):
            raise BadValueError(f"{path[2]} is a formula or an array; turn it into keys to drag it")
        yield key_op(path, value, self._frame, to.round(2).tolist() if np.ndim(to) else float(to))


def _handle(name: str, xy: Floats) -> dict[str, Any]:
    return {"name": name, "kind": name.partition(" ")[0], "xy": xy.tolist()}


def _gizmo(pane: str, outline: Floats, handles: list[dict[str, Any]]) -> dict[str, Any]:
    # A perspective warp can send a corner to infinity, which JSON cannot carry.
    return {
        "pane": pane,
        "outline": outline.tolist() if np.isfinite(outline).all() else [],
        "handles": [handle for handle in handles if np.isfinite(handle["xy"]).all()],
    }
