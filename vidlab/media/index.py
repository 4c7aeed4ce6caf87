"""The one table of a video's frames: which packet shows which frame, and when.

Packets are in decode order and fall into groups, each from one keyframe to the next. A frame's
number is its group's first number plus its rank by presentation time within the group, so it does
not depend on how the frame was reached.
"""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field
from typing import Literal

import av
import numpy as np
from av.format import Flags
from av.video.stream import VideoStream

from vidlab.arrays import Bools, Floats, Ints
from vidlab.errors import MediaError
from vidlab.media.container import Demuxer, Keyframes
from vidlab.media.location import Location

NONE = np.iinfo(np.int64).min
_MAX_TABLE_KEYS = 10_000  # of more, only some are used
_MAX_GAP_SECONDS = 10  # a broadcast stream that jumps further has restarted its clock
_WITHOUT_TIMES = {"avi", "asf"}  # these store decode times only


@dataclass
class Index:
    keyframes: Keyframes
    shown: Bools  # a packet; edit lists and undecodable lead-ins hide some
    stored: int  # packets that are whole in the file
    pts: Ints  # a packet; NONE until its group is read, if the container's table was used
    timed: bool  # False if pts cannot order the frames, and only a decoder can
    tick: float  # seconds
    fps: float
    dts: Ints | None = None  # None if the container's table has them
    jumps: bool = False  # whether the clock may restart
    lost: int = 0  # frames that the header promises after the last packet
    starts: Ints = field(init=False)  # each group's first packet, and the packet count
    firsts: Ints = field(init=False)  # each group's first frame, and the frame count

    def __post_init__(self) -> None:
        self.starts = np.append(self.keyframes.packets, len(self.shown))
        self.hide(np.arange(self.starts[0]))

    def hide(self, packets: Ints) -> None:
        self.shown[packets] = False
        counts = np.add.reduceat(self.shown, self.starts[:-1], dtype=np.int64)
        self.firsts = np.append(0, np.cumsum(counts))

    def span(self, group: int) -> slice:
        return slice(int(self.starts[group]), int(self.starts[group + 1]))

    def group_of(self, frames: Ints | int) -> Ints:
        return np.searchsorted(self.firsts, frames, "right") - 1

    def seconds(self, stamps: Ints) -> Floats:
        """Times from 0 for the stamps of the shown frames, in display order."""
        steps = np.diff(stamps) * self.tick
        broken = (steps <= 0) | (self.jumps & (steps > _MAX_GAP_SECONDS))
        if broken.any():
            times = np.append(0, np.cumsum(np.where(broken, 1 / self.fps, steps)))
        else:
            times = (stamps - stamps[0]) * self.tick
        after = np.arange(1, self.firsts[-1] + self.lost - len(times) + 1) / self.fps
        return np.append(times, times[-1] + after)


def build_index(demuxer: Demuxer) -> Index:
    index = _from_table(demuxer) or _from_scan(demuxer)
    if not index.firsts[-1]:
        raise MediaError(f"cannot read {demuxer.location.name}: it has no frames")
    return index


def table_times(demuxer: Demuxer) -> Ints:
    return np.array([entry.timestamp for entry in demuxer.stream.index_entries], np.int64)


def _from_table(demuxer: Demuxer) -> Index | None:
    """MP4, QuickTime and AVI list every packet in a table, so a long file opens at once."""
    stream, size = demuxer.stream, demuxer.location.size
    entries = stream.index_entries
    count = len(entries)
    name = demuxer.container.format.name.split(",")[0]
    if name not in ("mov", "avi") or count < 2 or count != stream.frames:
        return None
    tick, last = float(stream.time_base or 0), entries[count - 1]
    span = last.timestamp - entries[0].timestamp
    keys = _table_keys(stream)
    # A table that ends long before the stream does has fragments after it.
    if not keys.size or span <= 0 or span * count / (count - 1) < 0.9 * (stream.duration or 0):
        return None
    stored = count
    if last.pos + last.size > size:
        stored = bisect.bisect(range(count), size, key=lambda i: entries[i].pos + entries[i].size)
    return Index(
        Keyframes(keys, "dts"),
        shown=_table_shown(stream, keys),
        stored=stored,
        pts=np.full(count, NONE),
        timed=name not in _WITHOUT_TIMES,
        tick=tick,
        fps=_rate(demuxer, (count - 1) / (span * tick)),
    )


def _table_keys(stream: VideoStream) -> Ints:
    """Hops from keyframe to keyframe, as touching every entry of a long table takes too long."""
    entries, keys = stream.index_entries, []
    if stream.codec_context.codec.intra_only:
        return np.arange(len(entries))
    place, stride = 0, 1 + len(entries) // _MAX_TABLE_KEYS
    while place < len(entries):
        key = entries.search_timestamp(entries[place].timestamp, backward=False)
        if key < 0:
            break
        keys += [key] * (key >= place)
        place = max(key, place) + stride
    return np.array(keys, np.int64)


def _table_shown(stream: VideoStream, keys: Ints) -> Bools:
    """An edit list hides packets at the table's ends, or at a cut, where it hides a keyframe."""
    entries = stream.index_entries
    borders = [0, *keys.tolist(), len(entries)]
    suspects = {0, 1, len(keys) - 1, len(keys)}
    if not stream.codec_context.codec.intra_only:
        for group, key in enumerate(keys.tolist()):
            if entries[key].is_discard or entries[max(key - 1, 0)].is_discard:
                suspects |= {group, group + 1}
    shown = np.ones(len(entries), bool)
    for group in suspects:
        span = slice(*borders[group : group + 2])
        shown[span] = [not entry.is_discard for entry in entries[span]]
    return shown


def _from_scan(demuxer: Demuxer) -> Index:
    is_vp8 = demuxer.stream.codec_context.name == "vp8"
    rows = [
        (
            NONE if packet.pts is None else packet.pts,
            NONE if packet.dts is None else packet.dts,
            NONE if packet.pos is None else packet.pos,
            packet.size,
            packet.is_keyframe,
            # VP8 keeps references that are never shown in packets of their own.
            not packet.is_discard and (not is_vp8 or bool(memoryview(packet)[0] & 0x10)),
            packet.is_corrupt,
        )
        for packet in demuxer.scan()
    ]
    if not rows:
        raise MediaError(f"cannot read {demuxer.location.name}: it has no frames")
    pts, dts, positions, sizes, is_key, shown, torn = np.array(rows, np.int64).T
    stream, container = demuxer.stream, demuxer.container
    name, flags = container.format.name, Flags(container.format.flags)
    bare = bool(flags & Flags.no_timestamps)
    timed = not bare and name not in _WITHOUT_TIMES and bool((pts != NONE).all())
    by: Literal["pts", "dts", "pos"] = "pts" if timed else "dts"
    if bare or flags & Flags.ts_discont:
        by = "pos"
    elif "mov" in name:
        by = "dts"
    marks = {"pts": pts, "dts": dts, "pos": positions}[by]
    keys = np.flatnonzero(is_key & (marks != NONE))
    if is_key[0] or not keys.size:
        keys = np.union1d([0], keys)
    seeks = pts if timed and by != "pos" else marks

    stamps = np.sort((pts if timed else dts)[(shown == 1) | ~shown.any()])
    tick, measured = float(stream.time_base or 0), None
    if not bare and stamps[0] != NONE and stamps[-1] > stamps[0] and not flags & Flags.ts_discont:
        measured = (len(stamps) - 1) / ((stamps[-1] - stamps[0]) * tick)
    fps = _rate(demuxer, measured)
    if bare or (not timed and stamps[0] == NONE):
        dts, tick = np.arange(len(rows)), 1 / fps

    # A table that reaches past the end of the file, or a header that says the file is longer.
    entries = stream.index_entries if "mov" in name else ()
    lost = sum(e.pos >= demuxer.location.size and not e.is_discard for e in entries)
    if _declared_size(demuxer.location) > demuxer.location.size:
        promised = stream.frames or round((container.duration or 0) / av.time_base * fps)
        lost = max(1, promised - len(rows))
    return Index(
        Keyframes(keys, by, np.column_stack([seeks, marks, sizes])[keys]),
        shown=shown.astype(bool),
        stored=len(rows) - int(torn[-1]),
        pts=pts.copy(),
        timed=timed,
        tick=tick,
        fps=fps,
        dts=dts.copy(),
        jumps=bool(flags & Flags.ts_discont),
        lost=lost,
    )


def _rate(demuxer: Demuxer, measured: float | None) -> float:
    """The rate that the file states if its times bear that out, or else their mean rate."""
    stream = demuxer.stream
    rates = stream.codec_context.framerate, stream.guessed_rate, stream.average_rate
    stated = [float(rate) for rate in rates if rate]
    if measured is None:
        return stated[0] if stated else 25.0
    nearest = min(stated, key=lambda rate: abs(rate - measured), default=measured)
    return nearest if abs(nearest / measured - 1) < 0.005 else float(measured)


def _declared_size(location: Location) -> int:
    """The length that an AVI or Matroska header gives its file; 0 if it gives none."""
    head = location.head
    if head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:8], "little")
        return 0 if size == 0xFFFFFFFF else size
    segment = head.find(b"\x18\x53\x80\x67")
    if not head.startswith(b"\x1a\x45\xdf\xa3") or not 0 < segment < 200:
        return 0
    length = 9 - head[segment + 4].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(head[segment + 4 : segment + 4 + length]) & unknown
    return 0 if size == unknown else segment + 4 + length + size
