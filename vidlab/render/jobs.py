"""The work that renderers are given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidlab.arrays import Ints
from vidlab.parallel import core_count
from vidlab.picture import Picture, Source
from vidlab.recipe.passes import Pass, join


@dataclass(frozen=True)
class Job:
    """Frames of one source that go through one chain of passes; a row a frame."""

    source: Source
    numbers: Ints  # in the source
    slots: Ints  # in the output
    passes: tuple[Pass, ...] = ()

    def take(self, rows: Ints | slice, slots: Ints | None = None) -> Job:
        passes = tuple(each.take(rows) for each in self.passes)
        return Job(
            self.source, self.numbers[rows], self.slots[rows] if slots is None else slots, passes
        )

    @property
    def layout(self) -> Hashable:
        return tuple(each.layout for each in self.passes)


def take(jobs: Sequence[Job], picks: Ints) -> list[Job]:
    """The jobs that make these slots, in this order. A lone job's rows are in slot order."""
    if len(jobs) == 1:
        return [jobs[0].take(picks, np.arange(len(picks)))]
    owners, rows = np.empty((2, sum(len(job.slots) for job in jobs)), np.int64)
    for owner, job in enumerate(jobs):
        owners[job.slots], rows[job.slots] = owner, np.arange(len(job.slots))
    by_owner = np.argsort(owners[picks], kind="stable")
    shares = np.split(by_owner, np.flatnonzero(np.diff(owners[picks[by_owner]])) + 1)
    return [jobs[owners[picks[slots[0]]]].take(rows[picks[slots]], slots) for slots in shares]


def chain(outputs: Iterable[Sequence[Job]]) -> list[Job]:
    """The jobs that make several outputs, one after another. Like jobs become one."""
    alike: defaultdict[Hashable, list[tuple[Job, int]]] = defaultdict(list)
    offset = 0
    for jobs in outputs:
        for job in jobs:
            alike[job.source, job.layout].append((job, offset))
        offset += sum(len(job.slots) for job in jobs)
    return [
        Job(
            group[0][0].source,
            np.concatenate([job.numbers for job, _ in group]),
            np.concatenate([job.slots + start for job, start in group]),
            join_chains([job.passes for job, _ in group]),
        )
        for group in alike.values()
    ]


def join_chains(chains: Sequence[tuple[Pass, ...]]) -> tuple[Pass, ...]:
    return tuple(join(passes) for passes in zip(*chains, strict=True))


Pictures = Iterator[tuple[list[int], Picture]]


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
