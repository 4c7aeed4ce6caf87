"""The preview stream: runs of frames, encoded, each with what is drawn over it."""

from __future__ import annotations

import dataclasses
import threading
import weakref
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import whole_number
from vidlab.errors import about
from vidlab.lab import doubts, overlays
from vidlab.lab.snapshot import Footage, Snapshot
from vidlab.media.pictures import encode_all, encode_jpeg
from vidlab.preview import Previewer, preview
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
                drawn = overlays.with_labels(drawn, previewer.clip)
            images += [drawn.source] * with_source + [drawn.result]
        around = np.arange(timeline[0] - run["trail"], timeline[-1] + run["trail"] + 1)
        rows = range(len(timeline))
        reply = {
            "sizes": [each.size for _, each in shown],
            "points": [point.id for point in snapshot.landmarks],
            "first": int(around[0]),
            "frames": [
                overlays.on_frame(snapshot, plan, row, run["step"])
                | doubt
                | {"dots": [overlays.dots(snapshot, each, row) for _, each in shown[1:]]}
                for row, doubt in enumerate(doubts.on_frames(snapshot, frames))
            ],
        }
        encoded = encode_all([stack[row] for row in rows for stack in images], run["quality"])
        return reply, [overlays.positions(snapshot, snapshot.frames_within(around)), *encoded]
