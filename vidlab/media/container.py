"""Opening a container safely, and reading its video packets from any keyframe."""

from __future__ import annotations

import itertools
import operator
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.stream import VideoStream

from vidlab.arrays import Ints
from vidlab.errors import MediaError
from vidlab.files import file_errors
from vidlab.media.location import Location, is_picture

_BATCH_BYTES = 16 << 20
_OVERSHOOT = 600  # packets to look through after a seek that may have landed early
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these text files
# PyAV 18 refuses a file whose title is not UTF-8; 19 reads it, and has no such option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}

Untimed: TypeAlias = tuple[Any, bool]  # a buffer with a packet's bytes, and if it is a keyframe


@dataclass(frozen=True)
class Keyframes:
    """How to get back to each keyframe, and know it on sight."""

    packets: Ints  # places in decode order
    field: Literal["pts", "dts", "pos"]
    # A row each: the time or byte to seek to, the field's value, and the packet's size.
    landmarks: Ints | None = None  # None where the container's own table has them


def open_container(location: Location, *, sound: bool = False) -> InputContainer:
    """Only the file protocol is allowed, so that a playlist cannot lead to the network."""
    target: BinaryIO | str
    if location.path is None:
        target, protocols = location.open(), "none"
    else:
        target, protocols = f"file:{location.unchanged_path()}", "file"
    options = {"protocol_whitelist": protocols}
    if not sound and _is_mp4(location):
        # Its header lists the streams, so FFmpeg need not decode several frames to learn of them.
        options |= {"codec_whitelist": "none", "probesize": "32"}
    if location.path and "%" in str(location.path) and is_picture(location.path):
        options["pattern_type"] = "none"  # FFmpeg would take "shot%d.png" for a numbered series
    try:
        return av.open(target, "r", container_options=options, **_LENIENT_TAGS)
    except av.FFmpegError as error:
        raise MediaError(f"cannot read {location.name}: {_cause(location, error)}") from None


def _is_mp4(location: Location) -> bool:
    return location.head[4:8] == b"ftyp"


def _cause(location: Location, error: av.FFmpegError) -> str:
    if _is_mp4(location):
        return "its index (the moov box) is missing or damaged, as when a recording is cut off"
    if location.head.startswith((b"#EXTM3U", b"ffconcat")):
        return "it is a playlist whose parts are not local video files"
    return f"it is not a video, or its header is damaged ({error.strerror})"


def video_stream(container: InputContainer, name: str) -> VideoStream:
    """The stream that a player would show, which a cover picture is not."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams or container.format.name in _NOT_VIDEO:
        raise MediaError(f"cannot read {name}: it has no video stream")
    stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
    if stream.codec_context is None:
        raise MediaError(f"cannot read {name}: there is no decoder for its video codec")
    return stream


class Demuxer:
    """One open container. Hold `lock` while using it."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.lock = threading.RLock()
        self._open()

    def _open(self) -> None:
        self.container = open_container(self.location)
        self.stream = video_stream(self.container, self.location.name)
        for other in self.container.streams:
            if other.index != self.stream.index:
                other.discard = Discard.all
        packets = _whole_packets(self.container, self.stream)
        first = list(itertools.islice(packets, 1))
        # A palette is handed over once, with the first packet, and every decoder needs it.
        self.palette = b"".join(
            bytes(p.get_sidedata("palette")) for p in first if p.has_sidedata("palette")
        )
        self._packets: Iterator[av.Packet[Any]] = itertools.chain(first, packets)
        self._position: int | None = 0

    def close(self) -> None:
        self.container.close()

    def __del__(self) -> None:
        # PyAV's containers are in reference cycles, and would hold their files until a collection.
        if hasattr(self, "container"):
            self.close()

    def scan(self) -> Iterator[av.Packet[Any]]:
        """Every packet, from the start."""
        self._rewind()
        return self._packets

    def read(self, keyframes: Keyframes, group: int, start: int, stop: int) -> list[av.Packet[Any]]:
        """Packets `start` to `stop` of a keyframe's group: fewer if many, none past the end."""
        position, self._position = self._position, None  # unknown, should this be interrupted
        if position is None or not keyframes.packets[group] - 8 <= position <= start:
            position = self._seek(keyframes, group)
        packets, size = [], 0
        for packet in self._packets:
            position += 1
            if position > start:
                packets.append(packet)
                size += packet.size
            if position >= stop or size > _BATCH_BYTES:
                self._position = position
                break
        return packets

    def listed(self, span: slice) -> Ints:
        """By the container's table: each packet's first byte, its size, and if it is a keyframe."""
        rows = ((e.pos, e.size, e.is_keyframe) for e in self.stream.index_entries[span])
        return np.fromiter(itertools.chain.from_iterable(rows), np.int64).reshape(-1, 3)

    def detached_stream(self) -> VideoStream:
        """The stream's parameters, which hold no file open and need no lock."""
        return av.open("-", "w", "null").add_stream_from_template(self.stream, opaque=True)

    def _seek(self, keyframes: Keyframes, group: int) -> int:
        """Go to a keyframe or to the start, and say which packet comes next."""
        target, field = int(keyframes.packets[group]), keyframes.field
        _, *wanted = self._landmark(keyframes, group)
        for earlier in (max(group - back, 0) for back in (0, 1, 4)):
            offset = self._landmark(keyframes, earlier)[0]
            try:
                self.container.seek(
                    offset, stream=self.stream, unsupported_byte_offset=field == "pos"
                )
            except av.FFmpegError:
                break
            packets = _whole_packets(self.container, self.stream)
            for packet in itertools.islice(
                packets, target - keyframes.packets[earlier] + _OVERSHOOT
            ):
                if [getattr(packet, field), packet.size] == wanted:
                    self._packets = itertools.chain([packet], packets)
                    return target
        self._rewind()
        return 0

    def _landmark(self, keyframes: Keyframes, group: int) -> list[int]:
        if keyframes.landmarks is not None:
            return keyframes.landmarks[group].tolist()
        entries = self.stream.index_entries
        key, *following = keyframes.packets[group : group + 2].tolist()
        # The demuxer seeks by presentation time, so aim as late in the group as can be.
        last = entries[following[0] if following else len(entries) - 1].timestamp - len(following)
        return [last, entries[key].timestamp, entries[key].size]

    def _rewind(self) -> None:
        if self._position != 0:
            self.close()
            self._open()
        self._position = None


def listed_packets(location: Location, listed: Ints) -> list[Untimed]:
    """The packets in one read; none if they are far apart or not all there.

    Threads can do this side by side, where they must take turns to demux.
    """
    starts, sizes, are_keyframes = listed.T.tolist()
    first, end = min(starts), max(map(operator.add, starts, sizes))
    if not (first >= 0 and min(sizes) > 0 and end <= min(first + _BATCH_BYTES, location.size)):
        return []
    with location.open() as file, file_errors("read", location.name):
        file.seek(first)
        data = memoryview(file.read(end - first))
    pieces = (data[at - first : at - first + size] for at, size in zip(starts, sizes, strict=True))
    return list(zip(pieces, are_keyframes, strict=True)) if len(data) == end - first else []


def _whole_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[Any]]:
    """The stream's packets, up to the end of the file or the place where it breaks off."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError:
        return
