"""The preview stream: runs of frames, encoded, each with what is drawn over it."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import weakref
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import Ints, Pixels, whole_number
from vidlab.clip import Clip
from vidlab.errors import BadValueError, about
from vidlab.lab import doubts
from vidlab.lab.handles import Handles
from vidlab.lab.snapshot import Footage, Snapshot
from vidlab.media.pictures import encode_all, encode_jpeg
from vidlab.overlay import draw_boxes, draw_masks
from vidlab.preview import Preview, Previewer, preview
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe

CACHE_BYTES = 256 << 20  # of decoded frames, for one lab
LABS_WITH_CACHES = 3
THUMBNAIL_HEIGHT = 64
_RUN_BOUNDS = {"count": (1, 1000), "quality": (1, 100), "trail": (0, 1000), "draws": (0, 64)}

# Rerunning a cell leaves its old lab alive, so only the labs last looked at keep decoded frames.
_recent: list[weakref.ref[Pictures]] = []
_recent_lock = threading.Lock()


def _check(run: dict[str, Any]) -> None:
    for name, (low, high) in _RUN_BOUNDS.items():
        if run.get(name) is not None:
            with about(name):
                whole_number(run[name], low, high)


def thumbnail(footage: Footage, frame: int) -> bytes:
    clip = footage.longest
    width = max(1, round(THUMBNAIL_HEIGHT * clip.width / clip.height))
    return encode_jpeg(preview(clip, Recipe(), [frame], width).source[0], 80)


class Pictures:
    def __init__(self) -> None:
        self._footage: Footage | None = None
        self._previewers: list[Previewer] = []

    def release(self) -> None:
        """Give back the decoded frames, to the system and not only to CuPy's pool."""
        previewers, self._previewers, self._footage = self._previewers, [], None
        for previewer in previewers:
            previewer.close()
            with devices.using(previewer.clip.device) as xp:
                if xp is not np:
                    xp.get_default_memory_pool().free_all_blocks()
                    xp.get_default_pinned_memory_pool().free_all_blocks()

    def _previewers_for(self, footage: Footage) -> list[Previewer]:
        with _recent_lock:
            _recent[:] = [ref for ref in _recent if ref() not in (None, self)] + [weakref.ref(self)]
            if len(_recent) > LABS_WITH_CACHES and (oldest := _recent.pop(0)()):
                oldest.release()
            if footage is not self._footage:
                share = CACHE_BYTES // len(footage.clips)
                self._footage = footage
                self._previewers = [Previewer(clip, share) for clip in footage.clips]
            return self._previewers

    def run(self, snapshot: Snapshot, run: dict[str, Any]) -> tuple[dict[str, Any], list[bytes]]:
        """The reply and its buffers, as `RunReply` in js/src/protocol.ts lays them out."""
        _check(run)
        timeline = np.arange(run["start"], run["start"] + run["count"])
        first, *others = self._previewers_for(snapshot.footage)
        frames = snapshot.frames_within(timeline)
        plan = snapshot.plan(frames)
        shown = [(first, plan)]
        if run.get("draws") and snapshot.recipe.is_random:
            seeds = range(snapshot.seed + 1, snapshot.seed + run["draws"])
            shown += [(first, dataclasses.replace(snapshot, seed=s).plan(frames)) for s in seeds]
        else:
            for other in others:
                scene = other.clip.scene(
                    np.minimum(timeline, len(other.clip) - 1), seed=snapshot.seed
                )
                shown.append((other, snapshot.recipe.plan(scene)))
        images = []
        for index, (previewer, each) in enumerate(shown):
            with_source = run["source"] and index == 0
            drawn = previewer.draw(each, run["width"], with_source)
            if run.get("labels"):
                drawn = _with_labels(drawn, previewer.clip)
            images += [drawn.source] * with_source + [drawn.result]
        around = np.arange(timeline[0] - run["trail"], timeline[-1] + run["trail"] + 1)
        rows = range(len(timeline))
        reply = {
            "sizes": [each.size for _, each in shown],
            "points": [point.id for point in snapshot.landmarks],
            "first": int(around[0]),
            "frames": [
                _overlay(snapshot, plan, row, run["step"]) | doubt
                for row, doubt in enumerate(doubts.on_frames(snapshot, frames))
            ],
        }
        encoded = encode_all([stack[row] for row in rows for stack in images], run["quality"])
        return reply, [_positions(snapshot, snapshot.frames_within(around)), *encoded]


def _with_labels(drawn: Preview, clip: Clip) -> Preview:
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


def _positions(snapshot: Snapshot, frames: Ints) -> bytes:
    """(frame, pane, point, xy), where the panes are the source and the result."""
    landmarks = snapshot.landmarks
    table = np.zeros((len(frames), 2, max(1, len(landmarks)), 2), "<f4")
    if landmarks:
        scene = snapshot.scene(frames)
        for pane, points in enumerate((scene.points, snapshot.solved.plan(scene).points)):
            table[:, pane] = np.stack([points[point.name] for point in landmarks], axis=1)
    return table.tobytes()


def _row(value: Any, row: int) -> Any:
    """An evaluated parameter on one frame, laid out as it is in the tree."""
    if isinstance(value, dict):
        return {"by_name": {name: _row(item, row) for name, item in value.items()}}
    return value[row].tolist()


def _overlay(snapshot: Snapshot, plan: Plan, row: int, step_id: str | None) -> dict[str, Any]:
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
