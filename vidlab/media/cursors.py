"""Decoders at a place in a video, and the pool that keeps them between reads.

Keeping them makes reading frame by frame as cheap as reading in one go, and spares NVDEC's start.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import weakref
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import av

from vidlab.media.nvdec import Kind, Nvdec, NvdecError
from vidlab.media.software import SoftwareDecoder
from vidlab.media.video import Video
from vidlab.picture import Picture

MAX_IDLE_SOFTWARE = 4
MAX_IDLE_HARDWARE = 32
_PIXELS_THAT_REPAY_A_SWAP = 500e6  # a decoder takes a quarter of a second to destroy and replace

Decoded = tuple[int, Picture, bool]  # frame number, picture, and whether it decoded whole


class Cursor:
    def __init__(self, decoder: SoftwareDecoder | Nvdec) -> None:
        self.decoder = decoder
        self.video: weakref.ref[Video] | None = None  # while it is paused there
        self.next_number = 0
        self._goal = 0
        self._end = 0  # the first frame that it cannot give, once it has been drained
        self._frames: Generator[Decoded, None, None] | None = None

    def reset(self, video: Video) -> None:
        """Leave its place, and get the decoder ready for any keyframe of this video."""
        if self._frames is not None:
            self._frames.close()
            for _ in self.decoder.decode(None):
                pass
        self._frames = self.video = None
        if isinstance(self.decoder, Nvdec):
            self.decoder.start(video.coding, video.annex_b_filter(), video.sequence_header)

    def start(self, video: Video, group: int) -> None:
        self.reset(video)
        self.video, self.next_number = weakref.ref(video), video.key_number(group)
        self._end = video.length
        # Proxies, so that a paused cursor keeps neither its video nor itself alive.
        self._frames = Cursor._decode(weakref.proxy(self), weakref.proxy(video), group)

    def reaches(self, video: Video, key_number: int, first: int, last: int) -> bool:
        """Whether reading on is a way to these frames, and no longer than from their keyframe."""
        here = self.video is not None and self.video() is video
        return here and key_number <= self.next_number <= first and last < self._end

    def until(self, goal: int) -> Iterator[Decoded]:
        """The frames that come out, in display order, up to this one or the first after it."""
        self._goal = goal
        while self._frames is not None and self.next_number <= goal:
            decoded = next(self._frames, None)
            if decoded is None:
                self._frames = self.video = None
            elif decoded[0] >= self.next_number:
                self.next_number = decoded[0] + 1
                yield decoded

    def _decode(self, video: Video, first: int) -> Generator[Decoded, None, None]:
        numbers: dict[int, int] = {}  # by rank, which travels through the decoder as the pts

        def feed(packet: av.Packet[Any] | None) -> Iterator[Decoded]:
            for rank, picture, whole in self.decoder.decode(packet):
                yield numbers.pop(rank, -1), picture, whole

        for group in range(first, len(video.index.starts) - 1):
            ranks, shown_as = (column.tolist() for column in video.order(group))
            for rank, number, packet in zip(
                ranks, shown_as, Video.packets(video, group), strict=True
            ):
                # Pictures ahead of the first keyframe lean on ones that this decoder never saw.
                if group == first > 0 and rank < ranks[0]:
                    continue
                numbers[rank], packet.pts = number, rank
                yield from feed(packet)
            if self._goal < video.index.firsts[group + 1]:
                self._end = int(video.index.firsts[group + 1])
                break
        yield from feed(None)


class _Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Cursor] = []
        self._turned_away: Counter[Kind] = Counter()

    def take_paused(self, kind: Kind | None, video: Video, *frames: int) -> Cursor | None:
        with self._lock:
            near = [c for c in self._idle if c.decoder.kind == kind and c.reaches(video, *frames)]
            return self._take(max(near, key=lambda cursor: cursor.next_number, default=None))

    def take_hardware(self, kind: Kind, pixels: int) -> Cursor:
        """A decoder for this many pixels' work, unless it would push another out for too little."""
        with self._lock:
            free = [cursor for cursor in self._idle if cursor.decoder.kind == kind]
            if cursor := self._take(
                min(free, key=lambda each: each.video is not None, default=None)
            ):
                return cursor
            if sum(each.decoder.kind is not None for each in self._idle) >= MAX_IDLE_HARDWARE:
                self._turned_away[kind] += pixels
                if self._turned_away[kind] < _PIXELS_THAT_REPAY_A_SWAP:
                    raise NvdecError("the pool is full of decoders for other sizes")
                del self._turned_away[kind]
        return Cursor(Nvdec(kind))

    def _take(self, cursor: Cursor | None) -> Cursor | None:
        if cursor is not None:
            self._idle.remove(cursor)
        return cursor

    def give_back(self, cursor: Cursor) -> None:
        with self._lock:
            before = [*self._idle, cursor]  # outlives the lock: a decoder is slow to destroy
            hardware = [each for each in before if each.decoder.kind]
            paused = [
                each for each in before if not each.decoder.kind and each.video and each.video()
            ]
            self._idle = hardware[-MAX_IDLE_HARDWARE:] + paused[-MAX_IDLE_SOFTWARE:]

    def clear(self) -> None:
        with self._lock:
            dropped, self._idle = self._idle, []
        del dropped

    def reset_in_child(self) -> None:
        """A decoder's threads do not survive a fork, so freeing it would wait for ever."""
        for cursor in self._idle:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(cursor))
        self._lock, self._idle = threading.Lock(), []


pool = _Pool()
atexit.register(pool.clear)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.reset_in_child)
