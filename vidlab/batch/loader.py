"""vl.Loader: batches of augmented sequences for training, made ahead of their use."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Literal, TypeAlias

import numpy as np

from vidlab import devices
from vidlab.arrays import Size, whole_number
from vidlab.batch.batches import Batch, augmented, kind_of, rendered
from vidlab.batch.catalogue import Catalogue, Item, Place
from vidlab.batch.staging import Stager
from vidlab.clip import Clip
from vidlab.errors import BadValueError, MediaError, about, brief
from vidlab.files import PathLike
from vidlab.parallel import core_count, threads_with_helpers
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import checked_seed

# Batches. With fewer than the most, NVDEC's engines rest while a thread waits for the interpreter.
_LEAST_AHEAD, _MOST_AHEAD = 3, 6
_BYTES_AT_ONCE, _MAX_AT_ONCE = 512 << 20, 8
_DECODERS = 8  # that one batch may keep busy, however few the cores

Finish: TypeAlias = Callable[[], Batch]


class Loader:
    """Batches of `length`-frame sequences from files or Clips. Each iteration is an epoch.

    `size` resizes each sequence before the recipe. `labels` has one entry a source. `shard` is
    (this process's number, how many there are). With `on_error="skip"`, sources that are damaged
    or too short are left out and listed in `skipped`. `step` and `stride` are as in
    `Clip.sequences`.
    """

    def __init__(
        self,
        sources: Iterable[PathLike | Clip],
        recipe: Recipe | None = None,
        *,
        length: int,
        batch_size: int,
        size: Size | None = None,
        labels: Any = None,
        shuffle: bool = False,
        seed: int = 0,
        shard: tuple[int, int] = (0, 1),
        on_error: Literal["raise", "skip"] = "raise",
        device: str = "auto",
        step: int | None = None,
        stride: int = 1,
    ) -> None:
        listed = [sources] if isinstance(sources, str | os.PathLike | Clip) else list(sources)
        if not listed or not all(isinstance(each, str | os.PathLike | Clip) for each in listed):
            raise BadValueError(f"a Loader takes one or more files or Clips, not {brief(listed)}")
        if not isinstance(recipe, Recipe | None):
            raise BadValueError(f"a Loader takes a Recipe, not {brief(recipe)}")
        if on_error not in ("raise", "skip"):
            raise BadValueError(f"on_error is 'raise' or 'skip', not {brief(on_error)}")
        length, self._batch_size = _count("length", length), _count("batch_size", batch_size)
        self._stride, self._reach = _count("stride", stride), (length - 1) * stride + 1
        step = length * stride if step is None else _count("step", step)
        self._recipe, self._seed, self._shuffle = (
            recipe or Recipe(),
            checked_seed(seed),
            bool(shuffle),
        )
        self._size = (
            None if size is None else tuple(_count("size", side) for side in _pair("size", size))
        )
        shards = _count("shard", _pair("shard", shard)[1])
        with about("shard"):
            self._shard = whole_number(shard[0], 0, shards - 1), shards
        self._labels = _checked_labels(labels, listed)
        # Clips stay where they are unless a device is named.
        stays = device == "auto" and isinstance(listed[0], Clip)
        self.device: str = listed[0].device if stays else devices.resolve(device)  # type: ignore[union-attr]
        self._catalogue = Catalogue(listed, self.device, self._reach, step, on_error == "skip")
        self._settings = [len(listed), length, step, stride, shards, self._seed, self._shuffle]
        self._stager = Stager(self.device)
        self._release = weakref.finalize(self, self._stager.release)
        self.epoch, self._done, self._place, self._begun = 0, 0, Place(), False

    @property
    def skipped(self) -> dict[str, str]:
        """The sources left out so far, each with its error."""
        return dict(self._catalogue.skipped)

    def __len__(self) -> int:
        """Batches in an epoch. The first call opens every source."""
        sequences = int(self._catalogue.counts(np.arange(len(self._catalogue.sources))).sum())
        return -(-sequences // (self._shard[1] * self._batch_size))

    def set_epoch(self, epoch: int) -> None:
        """Choose the next iteration's epoch. A position that was loaded for it is kept."""
        with about("epoch"):
            epoch = whole_number(epoch, 0, 2**63)
        if epoch != self.epoch or self._begun:
            self.epoch, self._done, self._place, self._begun = epoch, 0, Place(), False

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was handed out. It suits every shard."""
        position = {"epoch": self.epoch, "sequences": self._done, "place": list(self._place)}
        return position | {"settings": list(self._settings)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if list(state.get("settings", ())) != self._settings:
            raise BadValueError(
                "this state is from a loader with other sources, length, step, stride, number of "
                "shards, seed or shuffle"
            )
        self.epoch, self._done, self._begun = state["epoch"], state["sequences"], False
        self._place = Place(*state["place"])

    def close(self) -> None:
        """Free the decoders, files and GPU memory that are kept between epochs."""
        self._catalogue.forget()
        self._stager.release()

    def __iter__(self) -> Generator[Batch, None, None]:
        if self._begun:
            self.set_epoch(self.epoch + 1)
        self._begun, epoch = True, self.epoch
        key = self._seed, epoch
        items = self._catalogue.items(key, self._shuffle, self._shard, self._place, self._done)
        groups = iter(lambda: list(itertools.islice(items, self._batch_size)), [])
        try:
            with contextlib.closing(items), contextlib.closing(self._prepared(groups)) as prepared:
                for group, finish in prepared:
                    batch = finish()
                    self._done, self._place = self._done + len(group), group[-1].place
                    yield batch
        except BaseException:
            batch = finish = None  # type: ignore[assignment]  # a traceback would keep their memory
            if not sys.is_finalizing():
                self.close()
            raise
        if self._begun and self.epoch == epoch:
            self.set_epoch(epoch + 1)

    def _prepared(
        self, groups: Iterator[list[Item]]
    ) -> Generator[tuple[list[Item], Finish], None, None]:
        if self._stager.has_nothing_to_do(self._catalogue.sources):
            yield from self._from_memory(groups)
            return
        waiting: deque[tuple[list[Item], Future[Finish]]] = deque()
        most = _LEAST_AHEAD if self.device == "cpu" else _MOST_AHEAD
        with threads_with_helpers(most, most * max(core_count(), _DECODERS)) as pool:
            try:
                for group in groups:
                    waiting.append((group, pool.submit(self._prepare, group)))
                    small = 0 < most * self._stager.largest_bytes <= _BYTES_AT_ONCE
                    while len(waiting) > (most if small else _LEAST_AHEAD):
                        yield waiting[0][0], waiting.popleft()[1].result()
                while waiting:
                    yield waiting[0][0], waiting.popleft()[1].result()
            finally:
                waiting.clear()

    def _from_memory(self, groups: Iterator[list[Item]]) -> Iterator[tuple[list[Item], Finish]]:
        """Small batches are rendered several at a time, as a launch costs more than they do."""
        alike = len({kind_of(clip) for clip in self._catalogue.sources}) == 1
        at_once = 1
        while several := list(itertools.islice(groups, at_once)):
            items = list(itertools.chain.from_iterable(several))
            whole = self._batch(items, self._clips(items))
            for number, group in enumerate(several):
                start = number * self._batch_size
                yield group, functools.partial(whole.part, slice(start, start + len(group)))
            fitting = _BYTES_AT_ONCE * len(several) // whole.frames.nbytes
            at_once = min(max(fitting, 1), _MAX_AT_ONCE) if alike else 1

    def _clips(self, group: list[Item]) -> list[Clip]:
        clips = [
            self._catalogue.clip(i.source)[i.start : i.start + self._reach : self._stride]
            for i in group
        ]
        return [clip.resize(*self._size) for clip in clips] if self._size else clips

    def _prepare(self, group: list[Item]) -> Finish:
        """The part of a batch that is done ahead: on a GPU the decoding, on the CPU all of it."""
        try:
            if self.device == "cpu":
                batch = self._batch(group, self._clips(group))
                return lambda: batch
            staged = self._stager.stage(self._clips(group))
            return functools.partial(
                self._stager.use, staged, lambda clips: self._batch(group, clips)
            )
        except MediaError:
            # Damage that opening did not show. Another sequence stands in, to keep shards in step.
            good = [item for item in group if self._reads(item)]
            if len(good) in (0, len(group)):
                raise
            spare = itertools.cycle(good)
            return self._prepare([item if item in good else next(spare) for item in group])

    def _reads(self, item: Item) -> bool:
        try:
            self._clips([item])[0].array()
        except MediaError as error:
            self._catalogue.fail(item.source, error)
            return False
        return True

    def _batch(self, group: list[Item], clips: list[Clip]) -> Batch:
        sources, seeds = [item.source for item in group], [item.seed for item in group]
        files = list(map(self._catalogue.file, sources))
        names = [file or f"clip {source}" for file, source in zip(files, sources, strict=True)]
        labels = None if self._labels is None else self._labels[sources]
        contents = augmented(clips, self._recipe, seeds, names)
        return rendered(contents, len(group), labels=labels, files=files, seeds=seeds)


def _count(name: str, value: Any) -> int:
    with about(name):
        return whole_number(value, 1)


def _pair(name: str, value: Any) -> Any:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise BadValueError(f"{name} is a pair of whole numbers, not {brief(value)}")
    return value


def _checked_labels(labels: Any, sources: list[Any]) -> np.ndarray | None:
    if labels is None:
        return None
    try:
        table = np.array(
            [labels[each] for each in sources] if isinstance(labels, Mapping) else labels
        )
    except (KeyError, ValueError) as error:
        raise BadValueError(
            f"labels must have one entry of one shape for each source: {error}"
        ) from None
    if table.shape[:1] != (len(sources),):
        raise BadValueError(f"there are {len(sources)} sources, but labels has shape {table.shape}")
    return table
