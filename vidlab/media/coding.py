"""Reading from a decoded frame what its samples mean."""

from __future__ import annotations

import dataclasses
import functools
import re
from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData

from vidlab.picture import Coding, Orientation, Picture, Transfer

# Keyed by the code points of ITU-T H.273, which FFmpeg uses.
_BT601, BT709, _BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
_LUMA_WEIGHTS = {
    1: BT709,
    4: (0.3, 0.11),
    5: _BT601,
    6: _BT601,
    7: (0.212, 0.087),
    9: _BT2020,
    10: _BT2020,
}
_TRANSFERS: dict[int, Transfer] = {16: "pq", 18: "hlg"}
_LIMITED, _FULL = 1, 2
_H264_IDR, _SLICE_BYTES = 5, 128
_HEADER_BYTES = 2048
# A start code or a short length, the unit's type, and then all up to the next unit.
_SEQUENCE_HEADERS = {
    codec: re.compile(rb"\0\0(?:\x01|\0.)%b(.+?)\0\0[\0\x01]" % unit, re.DOTALL)
    for codec, unit in {"h264": rb"[\x27\x47\x67]", "hevc": rb"\x42\x01"}.items()
}
_CHROMA_STEPS = {
    "444": (1, 1),
    "422": (2, 1),
    "420": (2, 2),
    "440": (1, 2),
    "411": (4, 1),
    "410": (4, 4),
}
_PLANAR = re.compile(r"(?:yuv[aj]?(\d{3})p|gray)(?:(\d+)le)?")


def coding_of(frame: av.VideoFrame, codec: str) -> Coding:
    """The coding that players assume for a stream that starts with this frame."""
    size = frame.width, frame.height
    hdr = _TRANSFERS.get(frame.color_trc)
    is_hd = max(size) >= 1280 or min(size) > 576
    guess = _BT2020 if hdr else BT709 if is_hd else _BT601
    usually_full = frame.format.name.startswith(("yuvj", "gray", "ya", "mono"))
    return _with_layout(
        Coding(
            size,
            chroma_centered=codec in ("mjpeg", "mpeg1video", "h261", "h263"),
            luma_weights=_LUMA_WEIGHTS.get(frame.colorspace, guess),
            full_range=frame.color_range == _FULL
            or (usually_full and frame.color_range != _LIMITED),
            hdr=hdr,
            orientation=_orientation(frame),
        ),
        _readable_format(frame.format),
    )


def headers_of(keyframe: av.Packet[Any], context: av.CodecContext) -> av.Packet[Any]:
    """An H.264 keyframe cut short after its first slice's header, and any other as it is.

    It decodes to a frame that is described alike, in a tenth of the time.
    """
    found = idr_slice(keyframe, context.name, context.extradata)
    if found is None:
        return keyframe
    (start, body, length), data = found, memoryview(keyframe)
    kept = data[body : body + min(length, _SLICE_BYTES)]
    return av.Packet(b"".join([data[:start], len(kept).to_bytes(body - start), kept]))


def idr_slice(
    packet: av.Packet[Any] | memoryview, codec: str, setup: bytes | None
) -> tuple[int, int, int] | None:
    """The start, body and length of the first IDR slice, in H.264 as MP4 stores it."""
    if codec != "h264" or not setup or len(setup) < 5 or setup[0] != 1:
        return None
    data = memoryview(packet)
    width, start = 1 + (setup[4] & 3), 0  # each unit starts with its length, in `width` bytes
    while start + width < len(data):
        body, length = start + width, int.from_bytes(data[start : start + width])
        if data[body] & 31 == _H264_IDR:
            return start, body, length
        start = body + length
    return None


def sequence_header(keyframe: av.Packet[Any] | memoryview, codec: str) -> bytes | None:
    """The sequence parameter set at the head of an H.264 or HEVC keyframe, if it has one."""
    pattern = _SEQUENCE_HEADERS.get(codec)
    found = pattern and pattern.search(memoryview(keyframe), 0, _HEADER_BYTES)
    return found[1] if found else None


def picture_of(frame: av.VideoFrame, coding: Coding) -> Picture:
    """The frame's planes, uncopied where they can be. A stream may change its size or format."""
    name = _readable_format(frame.format)
    frame = frame.reformat(*coding.size, format=name)
    coding = _with_layout(coding, name)
    if coding.model == "rgb":
        return Picture(coding, (frame.to_ndarray(),))
    planes = planes_of(frame, np.uint8 if coding.bits == 8 else np.uint16)
    return Picture(coding, planes[: 3 if coding.model == "yuv" else 1])


def planes_of(frame: av.VideoFrame, sample: Any = np.uint8) -> tuple[np.ndarray, ...]:
    """Views of a planar frame's own memory."""
    planes: Any = frame.planes
    return tuple(np.frombuffer(p, sample).reshape(p.height, -1)[:, : p.width] for p in planes)


def _readable_format(stored: av.VideoFormat) -> str:
    """The format itself if it is planar, else the nearest that the renderers read."""
    if _PLANAR.fullmatch(stored.name):
        return stored.name
    if stored.is_rgb or stored.has_palette or stored.is_bayer:
        return "rgb24"
    deep = stored.components[0].bits > 8
    if len(stored.components) < 3:
        return "gray16le" if deep else "gray"
    steps = 16 // stored.chroma_width(16), 16 // stored.chroma_height(16)
    return f"yuv{ {(2, 1): 422, (2, 2): 420}.get(steps, 444) }p{'16le' * deep}"


@functools.lru_cache(maxsize=64)
def _with_layout(coding: Coding, name: str) -> Coding:
    planar = _PLANAR.fullmatch(name)
    if planar is None:
        return Coding(coding.size, orientation=coding.orientation)
    return dataclasses.replace(
        coding,
        model="yuv" if planar[1] else "gray",
        bits=int(planar[2] or 8),
        chroma_step=_CHROMA_STEPS[planar[1] or "444"],
    )


def _orientation(frame: av.VideoFrame) -> Orientation:
    """The display matrix sends (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
