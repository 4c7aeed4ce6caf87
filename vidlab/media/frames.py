"""Turning RGB pixels into the frames that an encoder takes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import av
import cv2
import numpy as np
from av.filter import Graph

from vidlab.arrays import Pixels, Size
from vidlab.media import yuv420
from vidlab.media.coding import planes_of

Converter: TypeAlias = Callable[[Pixels], Iterable[av.VideoFrame]]  # from (F, H, W, 3)

_PALETTE_SAMPLES = 40_000


def converter_for(layout: str, size: Size) -> Converter:
    if layout == "pal8":
        return functools.partial(map, _with_palettes(size))
    if layout == "yuv420p":
        return functools.partial(yuv420.from_rgb, size=size)
    return functools.partial(map, functools.partial(_blue_first, layout=layout))


def _blue_first(pixels: Pixels, layout: str) -> av.VideoFrame:
    height, width, _ = pixels.shape
    frame = av.VideoFrame(width, height, layout)
    (words,) = planes_of(frame, np.uint32)
    cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA, words[..., None].view(np.uint8))
    return frame


def _with_palettes(size: Size) -> Callable[[Pixels], av.VideoFrame]:
    """Gives each frame the 256 colours that suit it. Ordered dither keeps still parts still."""
    graph = Graph()
    source = graph.add("buffer", f"video_size={size[0]}x{size[1]}:pix_fmt=rgb24:time_base=1/1")
    split, use = graph.add("split"), graph.add("paletteuse", "new=1:dither=bayer:bayer_scale=5")
    step = max(1, (size[0] * size[1] / _PALETTE_SAMPLES) ** 0.5)
    sample = graph.add("scale", f"ceil(iw/{step}):ceil(ih/{step}):flags=neighbor")
    choose = graph.add("palettegen", "stats_mode=single:reserve_transparent=0")
    source.link_to(split)
    split.link_to(use, 0, 0)
    split.link_to(sample, 1, 0)
    sample.link_to(choose)
    choose.link_to(use, 0, 1)
    use.link_to(graph.add("buffersink"))
    graph.configure()
    clock = itertools.count()

    def convert(pixels: Pixels) -> Any:
        frame = av.VideoFrame.from_numpy_buffer(pixels, "rgb24")
        frame.pts = next(clock)
        graph.push(frame)
        return graph.pull()

    return convert
