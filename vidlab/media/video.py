"""A video file as numbered packets: the index, filled in as groups are read."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.stream import VideoStream

from vidlab.arrays import Floats, Ints, Size, frozen
from vidlab.errors import MediaError
from vidlab.media.coding import coding_of, headers_of, idr_slice, sequence_header
from vidlab.media.container import Demuxer, Untimed, listed_packets
from vidlab.media.index import NONE, build_index, table_times
from vidlab.media.location import Location
from vidlab.media.software import CodecSetup, SoftwareDecoder

MAX_OPEN_FILES = 64
_PROBE_PACKETS = 1000
_MAX_COPIED_ENTRIES = 2000
_SLOW_READ_SECONDS = 0.02

_demuxing = threading.Lock()


class Order(NamedTuple):
    """For each packet of a group that is in the file."""

    ranks: Ints  # its place in display order among all the video's packets, hidden ones too
    numbers: Ints  # its frame's number, or -1 if hidden


class Video:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._orders: dict[int, Order] = {}
        with self.demuxer() as demuxer:
            self.index = build_index(demuxer)
            first = self._probe(demuxer)
            stream = demuxer.stream
            aspect = float(
                stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
            )
            self.has_sound = bool(demuxer.container.streams.audio)
            self._by_table = self.setup.codec == "h264" and self.index.keyframes.landmarks is None
        self.coding = coding_of(first, self.setup.codec)
        self.interlaced = bool(first.interlaced_frame)
        width, height = max(1, round(first.width * aspect)), first.height
        self.shown_size: Size = (height, width) if self.coding.orientation[0] else (width, height)
        self._hide_lead_in(first.pts or 0)
        self.length = int(self.index.firsts[-1]) + self.index.lost

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_parameters"}

    def prepare_for_nvdec(self) -> None:
        """PyAV gives up the interpreter's lock at each call, which is slow among busy threads."""
        _ = self._parameters, self._entries

    @cached_property
    def _parameters(self) -> VideoStream | None:
        with self.demuxer() as demuxer:
            return demuxer.detached_stream() if self.setup.codec in ("h264", "hevc") else None

    @cached_property
    def _entries(self) -> Ints | None:
        """A copy of a short file's table."""
        if not self._by_table or len(self.index.shown) > _MAX_COPIED_ENTRIES:
            return None
        with self.demuxer() as demuxer:
            return demuxer.listed(slice(None))

    def _probe(self, demuxer: Demuxer) -> av.VideoFrame:
        """Find the codec's set-up and the first frame, with its place in decode order as its pts.

        The stream's own decoder is used, as it alone knows the container's rotation and colours.
        """
        context, index = demuxer.stream.codec_context, self.index
        context.thread_count = 1
        due = np.argsort(self._pts(0), kind="stable") if index.timed else np.arange(1)
        delay = int((due - np.arange(len(due))).max(initial=0))
        context.options = {"ec": "0"}  # concealing the rest of a shortened picture takes time
        attempts, start = [self._packets_from(0, _PROBE_PACKETS)], int(index.starts[0])
        keyframe = self._read(0, start, start + 1)[0]
        self.sequence_header = sequence_header(keyframe, context.codec.canonical_name)
        # One picture tells all, if the times say that the keyframe is the first to be shown.
        if index.timed and 0 in due[:1]:
            attempts.insert(0, iter([(start, headers_of(keyframe, context))]))
        for packets in attempts:
            for place, packet in itertools.chain(packets, [(0, None)]):
                if packet is not None:
                    packet.pts = place
                with suppress(av.FFmpegError):
                    for frame in context.decode(packet):
                        self.setup = CodecSetup.of(context, demuxer.palette, delay)
                        return frame
            context.flush_buffers()
        raise MediaError(f"cannot read {self.location.name}: none of its first frames decodes")

    def _hide_lead_in(self, first_decoded: int) -> None:
        """A stream cut at an open group starts with pictures that lean on ones that are gone."""
        ranks = self.order(0).ranks
        start = self.index.starts[0]
        decoded = ranks[first_decoded - start] if first_decoded - start < len(ranks) else ranks[0]
        if (lead_in := np.flatnonzero(ranks < min(ranks[0], decoded))).size:
            self.index.hide(start + lead_in)
            self._orders.clear()

    @contextmanager
    def demuxer(self) -> Iterator[Demuxer]:
        demuxer = _open_files.get(self)
        with demuxer.lock:
            yield demuxer

    def packets(self, group: int) -> Iterator[av.Packet[Any]]:
        """A group's whole packets, in decode order."""
        span = self.index.span(group)
        start, stop = span.start, min(span.stop, self.index.stored)
        while start < stop:
            batch = self._read(group, start, stop)
            start += len(batch)
            yield from batch

    def closed_group(self, group: int) -> list[Untimed] | None:
        """A group's packets, or None if it is open."""
        setup = self.setup
        if self._by_table:
            listed = listed_packets(self.location, self._listed(self.index.span(group)))
            if listed and idr_slice(listed[0][0], setup.codec, setup.attributes.get("extradata")):
                return listed
        with _in_turn():
            packets = list(self.packets(group))
        is_closed = min(packets, key=lambda each: each.pts or 0) is packets[0]
        return [(packet, packet.is_keyframe) for packet in packets] if is_closed else None

    def annex_b_filter(self) -> av.BitStreamFilterContext | None:
        """NVDEC wants start codes, and the parameter sets again wherever it may start."""
        if self._parameters is None:
            return None
        chain = f"{self.setup.codec}_mp4toannexb,dump_extra"
        return av.BitStreamFilterContext(chain, self._parameters)

    def _listed(self, span: slice) -> Ints:
        if self._entries is not None:
            return self._entries[span]
        with self.demuxer() as demuxer:
            return demuxer.listed(span)

    def _read(self, group: int, start: int, stop: int) -> list[av.Packet[Any]]:
        with self.demuxer() as demuxer:
            batch = demuxer.read(self.index.keyframes, group, start, stop)
        if not batch:
            frame = self.index.firsts[group] + start - self.index.starts[group]
            raise MediaError(f"{self.location.name} is damaged: it breaks off near frame {frame}")
        return batch

    def _packets_from(self, group: int, limit: int) -> Iterator[tuple[int, av.Packet[Any]]]:
        """Up to `limit` packets with their places, reading on through later groups."""
        start = int(self.index.starts[group])
        groups = range(group, len(self.index.starts) - 1)
        packets = itertools.chain.from_iterable(map(self.packets, groups))
        return zip(range(start, start + limit), packets, strict=False)

    def order(self, group: int) -> Order:
        if group not in self._orders:
            span = self.index.span(group)
            by_time = np.argsort(self._stamps(group), kind="stable")
            shown = self.index.shown[span][by_time]
            ranks, numbers = np.empty((2, len(by_time)), np.int64)
            ranks[by_time] = span.start + np.arange(len(by_time))
            numbers[by_time] = np.where(shown, self.index.firsts[group] + np.cumsum(shown) - 1, -1)
            self._orders[group] = Order(ranks, numbers)
        return self._orders[group]

    def _stamps(self, group: int) -> Ints:
        """Numbers that sort a group's stored packets into display order."""
        index, span = self.index, self.index.span(group)
        count = max(0, min(span.stop, index.stored) - span.start)
        if count <= 1 or not (index.timed or self._reorders):
            return np.arange(count)
        return self._pts(group) if index.timed else self._decoded_order(group, count)

    @property
    def _reorders(self) -> bool:
        return bool(self.setup.attributes.get("reorder_depth"))

    def _pts(self, group: int) -> Ints:
        span = self.index.span(group)
        pts = self.index.pts[span.start : min(span.stop, self.index.stored)]
        if pts.size and pts[-1] == NONE:
            pts[:] = [packet.pts or 0 for packet in self.packets(group)]
        return pts

    def _decoded_order(self, group: int, count: int) -> Ints:
        """Without times, only a decoder can say in which order frames are shown."""
        start = int(self.index.starts[group])
        for origin in range(group, max(group - 2, -1), -1):  # an open group needs the one before
            decoder = SoftwareDecoder(self.setup, None)
            emitted = []
            for place, packet in self._packets_from(
                origin, start + count - self.index.starts[origin]
            ):
                packet.pts = place
                emitted += [frame.pts for frame in decoder.frames(packet)]
            emitted += [frame.pts for frame in decoder.frames(None)]
            places = [place - start for place in emitted if place is not None and place >= start]
            if len(places) >= count:
                break
        # A packet that gave no frame is taken to come just before the one decoded ahead of it.
        stamps = np.full(count, -1)
        stamps[places] = 2 * np.arange(len(places)) + 1
        for place in np.flatnonzero(stamps < 0).tolist():
            stamps[place] = max(stamps[place - 1] - 1, 0) if place else 0
        return stamps

    def key_number(self, group: int) -> int:
        """The first frame that decoding from this group's keyframe gives."""
        if not group or not self._reorders:
            return int(self.index.firsts[group])
        ranks, numbers = self.order(group)
        return int(self.index.firsts[group] + ((ranks < ranks[0]) & (numbers >= 0)).sum())

    @cached_property
    def readable(self) -> int:
        """How many frames there are before the place where the file is cut short, if it is."""
        index = self.index
        if index.stored == len(index.shown) and not index.lost:
            return self.length
        group = int(np.searchsorted(index.starts, index.stored - 1, "right")) - 1
        numbers = self.order(group).numbers
        good = int((numbers >= 0).sum())
        if self._reorders and index.timed:
            # The last pictures in the file may be due after ones that did not make it.
            pts = np.sort(self._pts(group)[numbers >= 0])
            gaps = np.flatnonzero(np.diff(pts) * index.tick > 1.5 / index.fps) + 1
            good = min([good, *gaps[gaps >= good - self.setup.attributes["reorder_depth"] - 1]])
        elif self._reorders:
            good = max(0, good - self.setup.attributes["reorder_depth"])
        return int(index.firsts[group] + good)

    def check_readable(self, frame: int) -> None:
        if frame >= self.readable:
            raise MediaError(
                f"{self.location.name} is cut short: the last good frame is {self.readable - 1} "
                f"of {self.length}, so clip[:{self.readable}] can be read"
            )

    @cached_property
    def _display_stamps(self) -> Ints:
        """The shown frames' times, in the stream's ticks."""
        index = self.index
        if not index.timed:
            with self.demuxer() as demuxer:
                dts = table_times(demuxer) if index.dts is None else index.dts
            return dts[: np.count_nonzero(index.shown)]
        last = int(index.group_of(self.readable - 1))
        if index.dts is None and (even := self._even_stamps(last)) is not None:
            return even
        return np.concatenate([self._shown_pts(group) for group in range(last + 1)])[
            : self.readable
        ]

    def _shown_pts(self, group: int) -> Ints:
        pts = self._pts(group)
        return np.sort(pts[self.index.shown[self.index.span(group)][: len(pts)]])

    def _even_stamps(self, last: int) -> Ints | None:
        """Spares reading a long file, if its decode times and both its ends keep one pace."""
        with self.demuxer() as demuxer:
            steps = np.diff(table_times(demuxer))
        head, tail = self._shown_pts(int(self.index.group_of(0))), self._shown_pts(last)
        even = head[0] + steps[0] * np.arange(self.readable)
        ends_agree = np.array_equal(head, even[: len(head)]) and np.array_equal(
            tail, even[-len(tail) :]
        )
        return even if ends_agree and (steps == steps[0]).all() else None

    @cached_property
    def times(self) -> Floats:
        return frozen(self.index.seconds(self._display_stamps))

    def clock(self, frame: int) -> float:
        """When a frame is due on the container's clock, which the sound shares."""
        start = self._display_stamps[0] * self.index.tick if self.index.timed else 0
        return float(start + self.times[frame])


@contextmanager
def _in_turn() -> Iterator[None]:
    """Threads that demux at once trade the interpreter's lock at each packet, and all finish late.

    A thread that has waited long goes ahead, since the delay is then the disk's.
    """
    with ExitStack() as turn:
        if _demuxing.acquire(timeout=_SLOW_READ_SECONDS):
            turn.callback(_demuxing.release)
        yield


class _OpenFiles:
    """Keeps the containers of the latest videos open, and no more."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._demuxers: OrderedDict[weakref.ref[Any], Demuxer] = OrderedDict()

    def get(self, video: Video) -> Demuxer:
        with self._lock:
            if (key := weakref.ref(video)) in self._demuxers:
                self._demuxers.move_to_end(key)
                return self._demuxers[key]
        demuxer = Demuxer(video.location)
        with self._lock:
            self._demuxers[weakref.ref(video, self._forget)] = demuxer
            if len(self._demuxers) > MAX_OPEN_FILES:
                self._demuxers.popitem(last=False)
        return demuxer

    def _forget(self, key: weakref.ref[Any]) -> None:
        with self._lock:
            self._demuxers.pop(key, None)

    def reset(self) -> None:
        self._lock, self._demuxers = threading.RLock(), OrderedDict()


_open_files = _OpenFiles()
if hasattr(os, "register_at_fork"):
    # A forked child would share each file's read position with its parent.
    os.register_at_fork(after_in_child=_open_files.reset)
