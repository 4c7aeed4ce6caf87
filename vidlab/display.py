"""How a Clip shows at the end of a cell: an animation that a saved notebook keeps."""

from __future__ import annotations

import base64
import html
import io
import textwrap
from typing import Any

from vidlab.clip import Clip
from vidlab.media.encoders import Footage, encode
from vidlab.media.pictures import encode_jpeg
from vidlab.overlay import draw_boxes, draw_masks, draw_points

MAX_FRAMES = 240
MAX_SIDE = 480


def mime_bundle(clip: Clip) -> dict[str, Any]:
    """HTML with a WebP, which nbconvert keeps, and a still for viewers that drop HTML."""
    shown = clip[:MAX_FRAMES]
    if max(clip.width, clip.height) > MAX_SIDE:
        shown = shown.resize(MAX_SIDE) if clip.width > clip.height else shown.resize(None, MAX_SIDE)
    frames = shown.numpy()
    if (masks := shown.masks) is not None:
        draw_masks(frames, masks)
    draw_boxes(frames, shown.boxes)
    draw_points(frames, shown.points)
    animation = io.BytesIO()
    footage = Footage((shown.width, shown.height), shown.times, shown.fps, [frames])
    encode(animation, ".webp", footage, 70, {"compression_level": 0})

    caption = (
        f"{len(clip):,} frames · {clip.width}×{clip.height} · {clip.fps:.4g} fps · {clip.device}"
    )
    if len(shown) < len(clip):
        caption += f" · preview of the first {len(shown)} frames"
    if shown.width < clip.width:
        caption += f" · shown at {shown.width}×{shown.height}"
    if clip.points:
        caption += f" · points: {textwrap.shorten(', '.join(clip.points), 120, placeholder='…')}"
    page = (
        f'<div><img src="data:image/webp;base64,{_base64(animation.getvalue())}" alt="Video clip" '
        f'style="max-width:100%"><div style="font-size:85%;opacity:.7">{html.escape(caption)}'
        "</div></div>"
    )
    still = encode_jpeg(frames[0])
    return {"text/html": page, "image/jpeg": _base64(still), "text/plain": repr(clip)}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
