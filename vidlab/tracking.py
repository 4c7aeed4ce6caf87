"""vl.track: feeding a clip's frames to the tracker, in bounded memory."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vidlab import devices
from vidlab.arrays import Pixels
from vidlab.clip import Clip
from vidlab.errors import BadValueError, about, brief
from vidlab.parallel import ahead
from vidlab.points import tracker
from vidlab.points.points import Points, checked_name
from vidlab.progress import Progress, reporting
from vidlab.recipe.curve import Track

_BACKWARD_BYTES = 384 << 20  # video decodes forwards only, so this much is read and then reversed


def track(
    clip: Clip, points: Mapping[str, Any] | None = None, *, progress: Progress | None = None
) -> Points:
    """Follow {name: {frame: (x, y)}} between and beyond the given frames; for `with_points`.

    A lost point is NaN. A key of None says that it is out of shot until the next key. With no
    points, vidlab picks features of its own, which suit Stabilize. An error raised by `progress`,
    which is called with the frames done and their total, cancels.
    """
    if not isinstance(clip, Clip) or not isinstance(points, Mapping | None):
        raise BadValueError(
            f"track takes a Clip and {{name: {{frame: (x, y)}}}}, not {brief(points)}"
        )
    keys = {
        name: _checked_keys(checked_name(name), given, clip)
        for name, given in (points or {}).items()
    }
    total = sum(map(len, tracker.sweeps(keys, len(clip)))) if keys else len(clip)
    done = itertools.count(1)
    with reporting(progress, total, "Tracking") as report, contextlib.ExitStack() as readers:

        def frames(span: range) -> Iterator[Pixels]:
            for block in readers.enter_context(ahead(_blocks(clip, span))):
                for frame in block:
                    yield frame
                    report(next(done))

        found = (
            tracker.track_keys(frames, len(clip), keys)
            if keys
            else tracker.track_features(frames, len(clip))
        )
    if not found:
        raise BadValueError("the clip has no corners or texture to track")
    return Points.none(len(clip), (clip.width, clip.height)).updated(found)


def _checked_keys(name: str, given: Any, clip: Clip) -> Track:
    with about(f"point {name!r}"):
        keys = (
            given
            if isinstance(given, Track)
            else Track(given if isinstance(given, Mapping) else {0: given})
        )
        for frame, xy in keys.keys.items():
            if frame not in range(len(clip)):
                raise BadValueError(f"there is no frame {frame} in a clip of {len(clip)} frames")
            if xy and not (0 <= xy[0] <= clip.width and 0 <= xy[1] <= clip.height):
                raise BadValueError(
                    f"{xy} on frame {frame} is outside the {clip.width}×{clip.height} picture"
                )
    return keys


def _blocks(clip: Clip, span: range) -> Iterator[Sequence[Pixels]]:
    def chunks(part: range) -> Iterator[Any]:
        stretch = clip.without_points(*clip.points)[min(part) : max(part) + 1]
        return map(devices.to_host, stretch.chunks(copy=False))

    if span and span.step > 0:
        yield from chunks(span)
        return
    count = max(1, _BACKWARD_BYTES // (3 * clip.width * clip.height))
    for start in range(0, len(span), count):
        yield list(itertools.chain.from_iterable(chunks(span[start : start + count])))[::-1]
