"""What is shown over and beside a preview: labels, points, handles and parameter values."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from vidlab.arrays import Ints, Pixels
from vidlab.clip import Clip
from vidlab.errors import BadValueError
from vidlab.lab.handles import Handles
from vidlab.lab.snapshot import Snapshot
from vidlab.overlay import PALETTE, draw_boxes, draw_masks
from vidlab.preview import Preview
from vidlab.recipe.plan import Plan
from vidlab.recipe.point_steps import FEATURE_PREFIX

_FARTHEST = float(np.finfo(np.float32).max)  # of a position that the browser can be sent


def with_labels(drawn: Preview, clip: Clip) -> Preview:
    if not (clip.boxes or clip.contents.masks):
        return drawn
    source = clip.without_points(*clip.points)[drawn.plan.scene.frames]
    result = Clip.holding(source.contents.through(drawn.plan, source.history))
    return Preview(_labelled(drawn.source, source), _labelled(drawn.result, result), drawn.plan)


def _labelled(pixels: Pixels, clip: Clip) -> Pixels:
    """A clip's masks and boxes, over its frames at any size."""
    if not len(pixels):
        return pixels
    pixels, (height, width) = pixels.copy(), pixels.shape[1:3]
    scale = np.divide((width, height), (clip.width, clip.height))
    if (masks := clip.masks) is not None:
        x, y = (
            ((np.arange(n) + 0.5) / by).astype(int)
            for n, by in zip((width, height), scale, strict=True)
        )
        draw_masks(pixels, masks.take(y, axis=1).take(x, axis=2))
    draw_boxes(pixels, {name: rows * np.tile(scale, 2) for name, rows in clip.boxes.items()})
    return pixels


def positions(snapshot: Snapshot, frames: Ints) -> bytes:
    """(frame, pane, point, xy), where the panes are the source and the result."""
    landmarks = snapshot.landmarks
    table = np.zeros((len(frames), 2, max(1, len(landmarks)), 2))
    if landmarks:
        scene = snapshot.scene(frames)
        for pane, points in enumerate((scene.points, snapshot.solved.plan(scene).points)):
            table[:, pane] = np.stack([points[point.name] for point in landmarks], axis=1)
    return table.clip(-_FARTHEST, _FARTHEST).astype("<f4").tobytes()


def dots(snapshot: Snapshot, plan: Plan, row: int) -> list[dict[str, Any]]:
    """The points of another clip or draw, in the colours of their namesakes on the first."""
    colors = {point.name: point.color for point in snapshot.points}
    return [
        {"name": name, "color": colors.get(name, PALETTE[index % len(PALETTE)]), "xy": xy.tolist()}
        for index, (name, path) in enumerate(plan.points.items())
        if np.isfinite(xy := path[row]).all() and not name.startswith(FEATURE_PREFIX)
    ]


def _row(value: Any, row: int) -> Any:
    """An evaluated parameter on one frame, laid out as it is in the tree."""
    if isinstance(value, dict):
        return {"by_name": {name: _row(item, row) for name, item in value.items()}}
    return value[row].tolist()


def on_frame(snapshot: Snapshot, plan: Plan, row: int, step_id: str | None) -> dict[str, Any]:
    """Every parameter's value, and the handles of the selected step."""
    values = {
        id_: {
            name: _row(value, row)
            for name, value in vars(stage.params).items()
            if isinstance(value, np.ndarray | dict)
        }
        for id_, stage in zip(snapshot.step_ids, plan.stages, strict=True)
        if stage.params is not None
    }
    gizmos = []
    if step_id is not None:
        # The browser's selection may be a step that an edit has just removed or bypassed.
        with contextlib.suppress(BadValueError):
            gizmos = Handles(snapshot, step_id, plan, row).describe()
    return {"values": values, "gizmos": gizmos}
