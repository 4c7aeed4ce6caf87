"""Decoding with PyAV, on the CPU."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.video.codeccontext import VideoCodecContext

from vidlab.media.coding import picture_of
from vidlab.picture import Coding, Picture

_MAX_THREADS = 16
_COPIED = ("extradata", "width", "height", "pix_fmt", "bits_per_coded_sample")


@dataclass(frozen=True)
class CodecSetup:
    """What a decoder must know of a stream, so that it needs no container of its own."""

    decoder: str
    codec: str
    profile: str | None
    attributes: dict[str, Any]
    palette: bytes

    @classmethod
    def of(cls, context: VideoCodecContext, palette: bytes, delay: int) -> CodecSetup:
        """`delay` is how many frames the times show that a decoder must hold back."""
        attributes = {name: value for name in _COPIED if (value := getattr(context, name))}
        attributes["reorder_depth"] = max(context.reorder_depth, delay)
        if context.name not in ("h264", "hevc", "vp8", "vp9"):
            with contextlib.suppress(UnicodeError):
                attributes["codec_tag"] = context.codec_tag.ljust(4, "\0")
        return cls(context.name, context.codec.canonical_name, context.profile, attributes, palette)

    def context(self, threads: int) -> VideoCodecContext:
        context: Any = av.CodecContext.create(self.decoder, "r")
        for name, value in self.attributes.items():
            setattr(context, name, value)
        context.thread_count, context.thread_type = min(threads, _MAX_THREADS), "AUTO"
        return context


class SoftwareDecoder:
    kind = None  # not worth keeping for another video

    def __init__(self, setup: CodecSetup, coding: Coding | None, threads: int = 1) -> None:
        self._context = setup.context(threads)
        self._palette, self._coding = setup.palette, coding

    def frames(self, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
        """The frames that this packet releases; None drains them all, ready for any keyframe."""
        if packet is not None and self._palette:
            kind = packet_sidedata_type_from_literal("palette")
            palette = PacketSideData(kind, len(self._palette))  # type: ignore[call-arg]
            palette.update(self._palette)
            packet.set_sidedata(palette)
            self._palette = b""
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            frames = []  # a player would carry on; the reader notices what is missing
        if packet is None:
            self._context.flush_buffers()
        return frames

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[tuple[int, Picture, bool]]:
        """(The packet's pts, picture, whether it is whole) for each frame that comes out."""
        assert self._coding is not None
        for frame in self.frames(packet):
            if frame.pts is not None:
                yield frame.pts, picture_of(frame, self._coding), not frame.is_corrupt
