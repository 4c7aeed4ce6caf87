"""The work that renderers are given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidlab.arrays import DeviceArray, Ints, as_index
from vidlab.media.memory import ArraySource
from vidlab.parallel import core_count
from vidlab.picture import Picture, Source
from vidlab.recipe.passes import Pass, join


class Job(NamedTuple):
    """Frames of one source that go through one chain of passes; a row a frame."""

    source: Source
    numbers: Ints  # in the source
    slots: Ints  # in the output
    passes: tuple[Pass, ...] = ()

    def take(self, rows: Ints | slice, slots: Ints | None = None) -> Job:
        passes = self.passes and tuple(each.take(rows) for each in self.passes)
        return Job(
            self.source, self.numbers[rows], self.slots[rows] if slots is None else slots, passes
        )

    @property
    def layout(self) -> Hashable:
        return tuple([each.layout for each in self.passes])


class Jobs(list[Job]):
    """The jobs that make one output. Never changed once made."""

    @classmethod
    def whole(cls, source: Source) -> Jobs:
        return cls([Job(source, everything := np.arange(source.length), everything)])

    @cached_property
    def places(self) -> Ints:
        """(2, slots): the job that makes each slot, and its row there."""
        places = np.empty((2, sum(len(job.slots) for job in self)), np.int64)
        for owner, job in enumerate(self):
            places[0, job.slots], places[1, job.slots] = owner, np.arange(len(job.slots))
        return places


def take(jobs: Jobs, picks: Ints) -> Jobs:
    """The jobs that make these slots, in this order. A lone job's rows are in slot order."""
    if len(jobs) == 1:
        return Jobs([jobs[0].take(picks, np.arange(len(picks)))])
    owners, rows = jobs.places
    by_owner = np.argsort(owners[picks], kind="stable")
    shares = np.split(by_owner, np.flatnonzero(np.diff(owners[picks[by_owner]])) + 1)
    return Jobs(jobs[owners[picks[slots[0]]]].take(rows[picks[slots]], slots) for slots in shares)


def extend(jobs: Sequence[Job], passes: Sequence[Pass]) -> Jobs:
    """The jobs followed by more passes, whose rows are in slot order."""
    if len(jobs) == 1:
        source, numbers, slots, earlier = jobs[0]
        return Jobs([Job(source, numbers, slots, (*earlier, *passes))])
    return Jobs(
        job._replace(passes=(*job.passes, *(each.take(job.slots) for each in passes)))
        for job in jobs
    )


def held(jobs: Sequence[Job], device: str) -> DeviceArray | None:
    """The frames, if they lie in the device's memory just as the jobs would make them."""
    source, numbers, _, passes = jobs[0]
    if len(jobs) > 1 or passes or not isinstance(source, ArraySource) or source.held_on != device:
        return None
    frames: DeviceArray = source.view(device)
    index = as_index(numbers)
    return frames[index] if frames.flags.c_contiguous and isinstance(index, slice) else None


def fingerprint(jobs: Sequence[Job]) -> bytes:
    return b"".join(dict.fromkeys(job.source.fingerprint() for job in jobs))


def chain(outputs: Iterable[Sequence[Job]]) -> Jobs:
    """The jobs that make several outputs, one after another. Like jobs become one."""
    alike: defaultdict[Hashable, list[tuple[Job, int]]] = defaultdict(list)
    offset = 0
    for jobs in outputs:
        for job in jobs:
            alike[job.source, job.layout].append((job, offset))
        for job in jobs:
            offset += len(job.slots)
    return Jobs(
        Job(
            group[0][0].source,
            np.concatenate([job.numbers for job, _ in group]),
            np.concatenate([job.slots + start for job, start in group]),
            join_chains([job.passes for job, _ in group]),
        )
        for group in alike.values()
    )


def join_chains(chains: Sequence[tuple[Pass, ...]]) -> tuple[Pass, ...]:
    return tuple(join(passes) for passes in zip(*chains, strict=True))


Pictures = Generator[tuple[list[int], Picture], None, None]


def readings(jobs: Sequence[Job], device: str) -> tuple[list[tuple[int, Pictures]], int]:
    """Runs of (rows, picture), each with its job's index, and how many threads should read them."""
    workers = max(job.source.workers(len(job.numbers), device) or core_count() for job in jobs)
    share = -(-workers // len(jobs))

    def with_rows(run: Iterator[tuple[int, Picture]], rows: dict[int, list[int]]) -> Pictures:
        for number, picture in run:
            yield rows[number], picture

    found = []
    for place, job in enumerate(jobs):
        rows: defaultdict[int, list[int]] = defaultdict(list)
        for row, number in enumerate(job.numbers.tolist()):
            rows[number].append(row)
        runs = job.source.runs(np.array(sorted(rows)), device, share)
        found += [(place, with_rows(run, rows)) for run in runs]
    return found, workers
