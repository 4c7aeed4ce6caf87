"""The pictures that MP4 and WebM are written from: 8-bit 4:2:0, in BT.709's limited range."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from vidlab.arrays import Pixels, Size
from vidlab.media.coding import BT709, planes_of
from vidlab.opencv_pool import making_way
from vidlab.parallel import core_count, each_on_threads
from vidlab.picture import Coding

_CODING = Coding((0, 0), "yuv", chroma_step=(2, 2), luma_weights=BT709, full_range=False)
_CODE_POINT = 1  # BT.709's, for matrix, primaries and transfer alike
_BYTES_AT_ONCE = 4 << 20

FROM_RGB = np.linalg.inv(np.vstack([255 * _CODING.rgb_matrix(), (0, 0, 0, 1)]))[:3]


@functools.lru_cache(maxsize=16)
def coding(size: Size) -> Coding:
    return dataclasses.replace(_CODING, size=size)


def tag(encoder: Any) -> None:
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = _CODE_POINT
    encoder.color_range = ColorRange.MPEG


def empty(size: Size) -> av.VideoFrame:
    frame = av.VideoFrame(*size, "yuv420p")
    frame.colorspace, frame.color_range = _CODE_POINT, ColorRange.MPEG
    return frame


def from_rgb(frames: Pixels, size: Size) -> list[av.VideoFrame]:
    """`size` is that of the frames, or that raised to even numbers."""
    parts = np.array_split(frames, min(len(frames), frames.nbytes // _BYTES_AT_ONCE + 1))
    with making_way(min(len(parts), core_count())):
        converted = each_on_threads(functools.partial(_converted, size=size), parts)
    return [frame for part in converted for frame in part]


def _converted(frames: Pixels, size: Size) -> list[av.VideoFrame]:
    """Not by swscale, which is either slow or a level dark. Several go as one tall picture."""
    count, height, width, _ = frames.shape
    if width % 2 or height % 2:
        frames = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), "edge")
    full = cv2.transform(frames.reshape(-1, *frames.shape[2:]), FROM_RGB)
    half = cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    converted = [empty(size) for _ in range(count)]
    for frame, luma, chroma in zip(
        converted, np.split(full, count), np.split(half, count), strict=True
    ):
        for channel, plane in enumerate(planes_of(frame)):
            samples = chroma if channel else luma
            cv2.extractChannel(samples[: plane.shape[0], : plane.shape[1]], channel, plane)
    return converted
