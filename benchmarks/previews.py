"""From an edit's message to its encoded pictures, on the kernel's side."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

import vidlab as vl
from benchmarks.measure import Row, median_ms
from benchmarks.workloads import WarpBlur, h264_file
from vidlab.lab.document import Document
from vidlab.lab.server import Server


def rows(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    clip = vl.open(h264_file(footage, scratch / "1080.mp4", 1080, length=240))
    name = "An edit to the first preview frame, 960×540 from 1080p"
    yield Row(name, _edit_ms(clip, scratch, 15, 1, 960), target="5 ms")

    small = clip.resize(384, 216)
    result = WarpBlur(240).recipe()(small.load())

    def as_webp() -> None:
        first, *rest = map(Image.fromarray, result.numpy())
        first.save(io.BytesIO(), "webp", save_all=True, append_images=rest, minimize_size=True)

    ms, peer_ms = _edit_ms(small, scratch, 0, 240, 384), median_ms(as_webp, warm_ups=0)
    yield Row("An edit to all 240 preview frames of 384×216", ms, "One WebP", peer_ms, "30 ms")


def _edit_ms(clip: vl.Clip, scratch: Path, start: int, count: int, width: int) -> float:
    recipe, nudges = WarpBlur(len(clip)).recipe(), itertools.count(1)
    server = Server(Document([clip], recipe, scratch / f"{width}.lab.json"))
    run = {"start": start, "count": count, "width": width, "quality": 85, "source": False}
    request: dict[str, Any] = {"kind": "sync", "edits": [], "known": None, "plot": None}

    def edit() -> list[bytes]:
        draft = [
            {"op": "set", "path": ["steps", "0:Scale", "x"], "value": 1.1 + next(nudges) / 1e7}
        ]
        reply, buffers = server.answer(
            request | {"draft": draft, "run": run | {"trail": 0, "step": None}}
        )
        request["known"] = reply.get("state", {}).get("serial", request["known"])
        return buffers

    shown = np.asarray(Image.open(io.BytesIO(edit()[1])))
    wanted = recipe(clip)[start : start + 1].resize(width).numpy()[0]
    if (off := cv2.absdiff(shown, wanted).mean()) > 4:
        raise AssertionError(f"the preview is {off:.1f} levels off on average")
    ms = median_ms(edit)
    server.close()
    return ms
