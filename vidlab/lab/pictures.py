"""The preview stream: runs of frames, encoded, each with what is drawn over it."""

from __future__ import annotations

import contextlib
import threading
import weakref
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import Ints
from vidlab.errors import BadValueError
from vidlab.lab.handles import Handles
from vidlab.lab.snapshot import Footage, Snapshot
from vidlab.media.pictures import encode_all, encode_jpeg
from vidlab.preview import Previewer, preview
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe

CACHE_BYTES = 256 << 20  # of decoded frames, for one lab
LABS_WITH_CACHES = 3
THUMBNAIL_HEIGHT = 64

# Rerunning a cell leaves its old lab alive, so only the labs last looked at keep decoded frames.
_recent: list[weakref.ref[Pictures]] = []
_recent_lock = threading.Lock()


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
        timeline = np.arange(run["start"], run["start"] + run["count"])
        first, *others = self._previewers_for(snapshot.footage)
        plan = snapshot.plan(snapshot.frames_within(timeline))
        previews = [first.draw(plan, run["width"], run["source"])]
        for other in others:
            frames = np.minimum(timeline, len(other.clip) - 1).tolist()
            previews.append(other.render(snapshot.recipe, frames, run["width"]))
        images = [previews[0].source] * run["source"] + [each.result for each in previews]
        around = np.arange(timeline[0] - run["trail"], timeline[-1] + run["trail"] + 1)
        rows = range(len(timeline))
        reply = {
            "sizes": [each.plan.size for each in previews],
            "points": [point.id for point in snapshot.points],
            "first": int(around[0]),
            "frames": [_overlay(snapshot, plan, row, run["step"]) for row in rows],
        }
        encoded = encode_all([stack[row] for row in rows for stack in images], run["quality"])
        return reply, [_positions(snapshot, snapshot.frames_within(around)), *encoded]


def _positions(snapshot: Snapshot, frames: Ints) -> bytes:
    """(frame, pane, point, xy), where the panes are the source and the result."""
    table = np.zeros((len(frames), 2, max(1, len(snapshot.points)), 2), "<f4")
    if snapshot.points:
        scene = snapshot.scene(frames)
        for pane, points in enumerate((scene.points, snapshot.recipe.plan(scene).points)):
            table[:, pane] = np.stack([points[point.name] for point in snapshot.points], axis=1)
    return table.tobytes()


def _overlay(snapshot: Snapshot, plan: Plan, row: int, step_id: str | None) -> dict[str, Any]:
    values = {
        id_: {
            name: value[row].tolist()
            for name, value in vars(stage.params).items()
            if isinstance(value, np.ndarray)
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
