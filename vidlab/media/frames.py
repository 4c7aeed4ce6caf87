"""Turning RGB pixels into the frames that an encoder takes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange

from vidlab.arrays import Pixels, Size
from vidlab.opencv_pool import making_way
from vidlab.parallel import core_count, each_on_threads

Converter: TypeAlias = Callable[[Pixels], Iterator[av.VideoFrame]]  # from (F, H, W, 3)

_BT709 = 1  # its code point for matrix, primaries and transfer alike
_LUMA = np.array([0.2126, 0.7152, 0.0722])
_DIFFERENCES = np.array([((0, 0, 1) - _LUMA) / 1.8556, ((1, 0, 0) - _LUMA) / 1.5748])
_TO_YUV = np.column_stack([np.vstack([219 * _LUMA, 224 * _DIFFERENCES]) / 255, (16, 128, 128)])
_BYTES_AT_ONCE = 4 << 20
_PALETTE_SAMPLES = 40_000


def converter_for(encoder: Any) -> Converter:
    """It also tags the encoder with the colours that it will be given."""
    size, layout = (encoder.width, encoder.height), encoder.pix_fmt
    if layout == "pal8":
        return functools.partial(map, _with_palettes(size))
    if layout != "yuv420p":
        return functools.partial(map, functools.partial(_blue_first, layout=layout))
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
    encoder.color_range = ColorRange.MPEG
    return functools.partial(_all_yuv420, size=size)


def _rows(plane: Any) -> Pixels:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height]


def _blue_first(pixels: Pixels, layout: str) -> av.VideoFrame:
    height, width, _ = pixels.shape
    frame = av.VideoFrame(width, height, layout)
    samples = _rows(frame.planes[0])[:, : 4 * width].reshape(height, width, 4)
    cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA, samples)
    return frame


def _all_yuv420(frames: Pixels, size: Size) -> Iterator[av.VideoFrame]:
    parts = np.array_split(frames, min(len(frames), frames.nbytes // _BYTES_AT_ONCE + 1))
    with making_way(min(len(parts), core_count())):
        converted = each_on_threads(functools.partial(_yuv420, size=size), parts)
    return itertools.chain.from_iterable(converted)


def _yuv420(frames: Pixels, size: Size) -> list[av.VideoFrame]:
    """Not by swscale, which is either slow or a level dark. Several go as one tall picture."""
    count, height, width, _ = frames.shape
    if width % 2 or height % 2:
        frames = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), "edge")
    full = cv2.transform(frames.reshape(-1, *frames.shape[2:]), _TO_YUV)
    half = cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    converted = [av.VideoFrame(*size, "yuv420p") for _ in range(count)]
    for frame, luma, chroma in zip(
        converted, np.split(full, count), np.split(half, count), strict=True
    ):
        frame.colorspace, frame.color_range = _BT709, ColorRange.MPEG
        for channel, plane in enumerate(frame.planes):
            shown = np.s_[: plane.height, : plane.width]
            cv2.extractChannel((chroma if channel else luma)[shown], channel, _rows(plane)[shown])
    return converted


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
