"""Decoding ahead on streams of the loader's own, so that it never waits for a model's kernels.

The recipe is then rendered on the consumer's stream, which makes a batch safe to use and to drop
there without a synchronise.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from vidlab import devices
from vidlab.clip import Clip
from vidlab.media.memory import ArraySource
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render

Result = TypeVar("Result")


class Stager:
    def __init__(self, device: str) -> None:
        self._device = device
        self._idle_streams: list[Any] = []
        self._in_use: deque[tuple[Any, list[Clip]]] = deque()
        self._lock = threading.Lock()
        self.largest_bytes = 0  # of the batches so far

    def has_nothing_to_do(self, sources: Sequence[Any]) -> bool:
        """Whether all frames lie on the GPU already."""

        def is_there(job: job_lists.Job) -> bool:
            return isinstance(job.source, ArraySource) and job.source.held_on == self._device

        return self._device != "cpu" and all(
            isinstance(each, Clip) and all(map(is_there, each.contents.jobs)) for each in sources
        )

    def stage(self, clips: list[Clip]) -> list[Clip]:
        """The same clips with their frames in the GPU's memory."""
        staged = list(clips)
        self.largest_bytes = max(self.largest_bytes, sum(math.prod(clip.shape) for clip in clips))
        with devices.using(self._device) as cupy:
            with self._lock:
                stream = (
                    self._idle_streams.pop()
                    if self._idle_streams
                    else cupy.cuda.Stream(non_blocking=True)
                )
            try:
                for shape in {clip.shape for clip in clips}:
                    places = [place for place, clip in enumerate(clips) if clip.shape == shape]
                    jobs = job_lists.chain(clips[place].contents.jobs for place in places)
                    with stream:
                        source = ArraySource(
                            render(jobs, (len(places) * shape[0], *shape[1:]), self._device)
                        )
                    for place, rows in zip(
                        places, np.arange(source.length).reshape(len(places), -1), strict=True
                    ):
                        own = job_lists.Jobs([job_lists.Job(source, rows, rows - rows[0])])
                        staged[place] = Clip.holding(clips[place].contents._replace(jobs=own))
            finally:
                stream.synchronize()
                with self._lock:
                    self._idle_streams.append(stream)
        return staged

    def use(self, staged: list[Clip], work: Callable[[list[Clip]], Result]) -> Result:
        """Staged frames are kept until the consumer's stream has read them."""
        with devices.using(self._device) as cupy:
            while self._in_use and (self._in_use[0][0].done or len(self._in_use) > 2):
                self._in_use[0][0].synchronize()
                self._in_use.popleft()
            result = work(staged)
            self._in_use.append((cupy.cuda.get_current_stream().record(), staged))
        return result

    def release(self) -> None:
        from vidlab.media.cursors import pool

        pool.clear()
        if self._device != "cpu":
            with devices.using(self._device) as cupy:
                cupy.cuda.Device().synchronize()
                self._in_use.clear()
                cupy.get_default_memory_pool().free_all_blocks()
