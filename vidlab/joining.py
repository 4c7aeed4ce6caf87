"""Several clips as one array, or as one longer clip."""

from __future__ import annotations

from collections.abc import Iterable

from vidlab.arrays import DeviceArray
from vidlab.clip import Clip
from vidlab.contents import Contents
from vidlab.errors import BadValueError, brief
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render


def stack(clips: Iterable[Clip]) -> DeviceArray:
    """One (N, F, H, W, 3) array on the first clip's device, rendered together."""
    clips = _alike(clips, "stack", axes=slice(0, 3))
    length, *frame = clips[0].shape
    jobs = job_lists.chain(clip.contents.jobs for clip in clips)
    return render(jobs, (len(clips) * length, *frame), clips[0].device).reshape(-1, length, *frame)


def concat(clips: Iterable[Clip]) -> Clip:
    """One Clip that plays these one after another, on the first one's device."""
    return Clip.holding(
        Contents.chain([clip.contents for clip in _alike(clips, "concat", slice(1, 3))])
    )


def _alike(given: Iterable[Clip], verb: str, axes: slice) -> list[Clip]:
    clips = list(given) if isinstance(given, Iterable) and not isinstance(given, Clip) else []
    if not clips or not all(isinstance(clip, Clip) for clip in clips):
        raise BadValueError(f"{verb} takes a list of one or more Clips, not {brief(given)}")
    wanted = clips[0].shape[axes]
    for place, clip in enumerate(clips):
        if clip.shape[axes] != wanted:
            found, first = (f"{len(c)} frames of {c.width}×{c.height}" for c in (clip, clips[0]))
            raise BadValueError(f"{verb}: clip {place} is {found}, but clip 0 is {first}")
    return clips
