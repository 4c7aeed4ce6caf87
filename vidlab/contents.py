"""What a Clip holds, and how each part follows a slice, a plan or a join."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidlab.arrays import Floats, Ints, Size
from vidlab.history import Made
from vidlab.limits import MAX_FRAMES, check_count, check_positions
from vidlab.masks import Masks
from vidlab.picture import Source
from vidlab.points.boxes import moved_boxes
from vidlab.points.points import Points, chain_rows, take_rows
from vidlab.recipe.passes import Cover, checked_size
from vidlab.recipe.plan import Plan, swapped
from vidlab.recipe.route import Route
from vidlab.render import jobs as job_lists
from vidlab.render.jobs import Jobs
from vidlab.timing import ChainedTiming, Timing

if TYPE_CHECKING:
    from vidlab.media.video import Video

# Enough frames to keep a device busy, and few enough that a long clip streams in little memory.
_CHUNK_BYTES = {"cpu": 96 << 20, "cuda": 384 << 20}
_CHUNK_SHRINKAGE = 4
_LEAST_PIXELS = 16_000  # that a frame counts as, since an encoder's frames have a fixed cost


class Contents(NamedTuple):
    jobs: Jobs
    size: Size
    device: str
    timing: Timing
    made: Made
    route: Route  # from the picture that was opened
    source_frames: Ints
    points: Points
    boxes: Mapping[str, Floats] = {}
    masks: Masks | None = None
    video: Video | None = None  # the one file that all frames come from, if there is one
    redacted: bool = False

    @classmethod
    def of(cls, source: Source, device: str, timing: Timing, made: Made) -> Contents:
        check_count(source.length, "frames", MAX_FRAMES)
        checked_size(source.size)
        jobs, points = Jobs.whole(source), Points.none(source.length, source.size)
        route = Route.straight(source.length)
        return cls(jobs, source.size, device, timing, made, route, jobs[0].numbers, points)

    def chunk_spans(self, bytes_a_pixel: float = 3) -> Iterator[range]:
        """The frames in order, as many at a time as a stream should hold."""
        # Frames that were shrunk still take their source's time, which Ctrl+C must wait out.
        read = max(math.prod(job.source.size) for job in self.jobs) // _CHUNK_SHRINKAGE
        pixels, frames = max(math.prod(self.size), read, _LEAST_PIXELS), range(self.timing.length)
        count = max(1, int(_CHUNK_BYTES[self.device.split(":")[0]] / (bytes_a_pixel * pixels)))
        return (frames[start : start + count] for start in frames[::count])

    def take(self, frames: Ints, timing: Timing, made: Made) -> Contents:
        check_positions(len(frames), len(self.points))
        return self._replace(
            jobs=job_lists.take(self.jobs, frames),
            timing=timing,
            made=made,
            route=self.route.take(frames),
            source_frames=self.source_frames[frames],
            points=self.points.take(frames),
            boxes=self.boxes and take_rows(self.boxes, frames),
            masks=self.masks and self.masks.take(frames),
        )

    def through(self, plan: Plan, made: Made) -> Contents:
        passes = plan.label_passes
        return self._replace(
            jobs=job_lists.extend(self.jobs, plan.passes),
            size=plan.size,
            made=made,
            route=self.route.then(plan.route),
            points=self.points.moved(plan.points, plan.size, plan.swaps),
            boxes=self.boxes and swapped(moved_boxes(self.boxes, passes), plan.swaps),
            masks=self.masks and self.masks.through(passes, self.timing.length),
            redacted=self.redacted or Cover in map(type, passes),
        )

    @staticmethod
    def chain(parts: Sequence[Contents]) -> Contents:
        first, lengths = parts[0], [part.timing.length for part in parts]
        check_positions(sum(lengths), len({name for part in parts for name in part.points.rows}))
        return first._replace(
            jobs=job_lists.chain(part.jobs for part in parts),
            timing=ChainedTiming.of([part.timing for part in parts]),
            made=Made("concat", [part.made for part in parts]),
            route=Route.chain([part.route for part in parts]),
            source_frames=np.concatenate([part.source_frames for part in parts]),
            points=Points.chain([part.points for part in parts]),
            boxes=chain_rows([part.boxes for part in parts], lengths, (np.nan,) * 4),
            masks=Masks.chain([part.masks for part in parts], lengths, first.size, first.device),
            video=first.video if all(part.video is first.video for part in parts) else None,
            redacted=any(part.redacted for part in parts),
        )
