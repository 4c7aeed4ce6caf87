"""A loader's sources, opened as they are needed, and the order of their sequences in an epoch."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vidlab import opening
from vidlab.arrays import Ints
from vidlab.clip import Clip
from vidlab.errors import MediaError, VidlabError
from vidlab.parallel import ahead, threads
from vidlab.recipe.random import mix

# Sequences are shuffled among this many sources at a time, so that an epoch starts without
# opening them all.
WINDOW = 128
_OPENING_THREADS = 4


class Place(NamedTuple):
    """Where to pick an epoch up again."""

    window: int = 0
    before: int = 0  # sequences of all shards in earlier windows


class Item(NamedTuple):
    source: int
    start: int
    seed: int
    place: Place


def hashed(*keys: Any) -> np.ndarray:
    """Random bits that depend on these whole numbers or arrays alone."""
    bits = np.zeros(1, np.uint64)
    for key in keys:
        bits = mix(bits ^ np.asarray(key, np.uint64))
    return bits


class Catalogue:
    def __init__(
        self, sources: Sequence[Any], device: str | None, reach: int, step: int, skips: bool
    ) -> None:
        self.sources, self._device, self._skips = sources, device, skips
        self._reach, self._step = reach, step
        self.skipped: dict[str, str] = {}
        self._counts = np.full(len(sources), -1)
        self._open: OrderedDict[int, Clip] = OrderedDict()
        self._files: dict[int, str | None] = {}
        self._lock = threading.Lock()

    def file(self, source: int) -> str | None:
        given = self.sources[source]
        if not isinstance(given, Clip):
            return os.fspath(given)
        if source not in self._files:
            paths = [call.arguments[0] for call in given.history.ancestry() if call.verb == "open"]
            self._files[source] = paths[0] if len(paths) == 1 else None
        return self._files[source]

    def name(self, source: int) -> str:
        return self.file(source) or f"clip {source}"

    def clip(self, source: int) -> Clip:
        with self._lock:
            if source in self._open:
                self._open.move_to_end(source)
                return self._open[source]
        given = self.sources[source]
        if isinstance(given, Clip):
            clip = given if self._device in (None, given.device) else given.to(self._device)
        else:
            clip = opening.open(given, device=self._device or "auto")
        with self._lock:
            self._open[source] = clip
            while len(self._open) > 2 * WINDOW:
                self._open.popitem(last=False)
        return clip

    def forget(self) -> None:
        with self._lock:
            self._open.clear()

    def fail(self, source: int, error: VidlabError) -> None:
        if not self._skips:
            raise error
        self.skipped[self.name(source)] = str(error)

    def _count(self, source: int) -> int:
        try:
            clip = self.clip(source)
            if clip.video is not None and not isinstance(self.sources[source], Clip):
                clip.video.check_readable(len(clip) - 1)
            if len(clip) < self._reach:
                raise MediaError(
                    f"{self.name(source)} has {len(clip)} frames; a sequence takes {self._reach}"
                )
        except MediaError as error:
            self.fail(source, error)
            return 0
        return (len(clip) - self._reach) // self._step + 1

    def counts(self, sources: Ints) -> Ints:
        """How many sequences each has."""
        unknown = sources[self._counts[sources] < 0].tolist()
        if unknown:
            with threads(_OPENING_THREADS) as pool:
                for start in range(0, len(unknown), WINDOW):
                    some = unknown[start : start + WINDOW]
                    self._counts[some] = list(pool.map(self._count, some))
        return self._counts[sources]

    def _windows(self, order: Ints, first: int) -> Iterator[tuple[Ints, Ints]]:
        """Each window's sources and their counts. The next is opened while one is in use."""
        windows = (
            order[start : start + WINDOW] for start in range(first * WINDOW, len(order), WINDOW)
        )
        with ahead((sources, self.counts(sources)) for sources in windows) as counted:
            yield from counted

    def items(
        self, key: tuple[int, int], shuffle: bool, shard: tuple[int, int], place: Place, done: int
    ) -> Generator[Item, None, None]:
        """A shard's sequences after the first `done`, each with a seed from `key`, (seed, epoch).

        The last round is filled up with repeats, so that all shards get as many.
        """
        (rank, shards), order = shard, np.arange(len(self.sources))
        if shuffle:
            order = np.argsort(hashed(*key, order))
        before, last = place.before, None
        for window, (sources, counts) in enumerate(
            self._windows(order, place.window), place.window
        ):
            owners = sources.repeat(counts)
            starts = self._step * (
                np.arange(len(owners)) - (np.cumsum(counts) - counts).repeat(counts)
            )
            bits = hashed(*key, owners, starts)
            rows = np.column_stack([owners, starts, (mix(bits) >> np.uint64(1)).astype(np.int64)])
            rows = rows[np.argsort(bits)] if shuffle else rows
            here, first = (
                Place(window, before),
                max(done * shards + rank - before, (rank - before) % shards),
            )
            yield from (Item._make([*row, here]) for row in rows[first::shards].tolist())
            before, last = before + len(rows), (rows, here) if len(rows) else last
        if last is None:
            raise MediaError(f"no source has a sequence to give; {len(self.skipped)} were skipped")
        if 0 < before % shards <= rank and done * shards < before:
            yield Item._make([*last[0][(rank - before % shards) % len(last[0])].tolist(), last[1]])
