"""Turning a list of sequences into one augmented batch."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab.arrays import DeviceArray, Floats, Ints
from vidlab.clip import Clip
from vidlab.contents import Contents
from vidlab.errors import BadValueError, VidlabError, about
from vidlab.points.points import Named
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import Scene
from vidlab.render.dispatch import render


@dataclass(frozen=True, eq=False)
class Batch:
    """N sequences of F frames. Frames and masks are on the loader's device."""

    frames: DeviceArray  # (N, F, H, W, 3)
    points: Mapping[str, Floats]  # (N, F, 2)
    boxes: Mapping[str, Floats]  # (N, F, 4)
    masks: DeviceArray | None  # (N, F, H, W)
    labels: np.ndarray | None
    files: list[str | None]
    frame_numbers: Ints  # (N, F)
    seeds: list[int]  # recipe(sequence, seed=seed) makes each again

    def __len__(self) -> int:
        return len(self.files)

    def part(self, rows: slice) -> Batch:
        def cut(value: Any) -> Any:
            if isinstance(value, Named):
                return Named(value.kind, {name: table[rows] for name, table in value.items()})
            return None if value is None else value[rows]

        return Batch(*map(cut, vars(self).values()))

    def __dlpack__(self, **options: Any) -> Any:
        return self.frames.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.frames.__dlpack_device__()


class _LooksAcrossTimeError(Exception):
    pass


def _no_whole() -> Scene:
    raise _LooksAcrossTimeError


def kind_of(clip: Clip) -> Hashable:
    """Clips of one kind give batches of one shape."""
    contents = clip.contents
    return contents.size, (*contents.points.rows,), (*contents.boxes,), contents.masks is None


def augmented(
    clips: Sequence[Clip], recipe: Recipe, seeds: Sequence[int], names: Sequence[str]
) -> Contents:
    """The sequences one after another, each through the recipe with its own seed."""
    first = clips[0].contents
    if (recipe.is_random or first.points or first.boxes) and len(set(map(kind_of, clips))) == 1:
        # One plan for all costs little more than one for a single sequence.
        joined, length = (
            Clip.holding(Contents.chain([clip.contents for clip in clips])),
            len(clips[0]),
        )
        scene = dataclasses.replace(
            joined.scene(),
            length=length,
            frames=np.arange(len(joined)) % length,
            seconds=lambda: np.concatenate([clip.times for clip in clips]),
            widen=_no_whole,
            seed=np.array(seeds, np.uint64).repeat(length),
        )
        # An error comes again below, where it can name its file.
        with contextlib.suppress(_LooksAcrossTimeError, VidlabError):
            return joined.contents.through(recipe.plan(scene), joined.history)
    results: list[Contents] = []
    for clip, seed, name in zip(clips, seeds, names, strict=True):
        with about(name):
            results.append(recipe(clip, seed * recipe.is_random).contents)
            if (size := results[-1].size) != results[0].size:
                raise BadValueError(
                    f"it comes out as {size[0]}×{size[1]}, and {names[0]} as "
                    f"{results[0].size[0]}×{results[0].size[1]}; pass size=(width, height)"
                )
    return Contents.chain(results)


def rendered(contents: Contents, count: int, **facts: Any) -> Batch:
    shape, device = (contents.timing.length, *contents.size[::-1]), contents.device

    def split(array: Any) -> Any:
        return array.reshape(count, -1, *array.shape[1:])

    return Batch(
        split(render(contents.jobs, (*shape, 3), device)),
        Named("point", {name: split(xy) for name, xy in contents.points.items()}),
        Named("box", {name: split(rows) for name, rows in contents.boxes.items()}),
        None if contents.masks is None else split(contents.masks.labels(shape, device)),
        frame_numbers=split(contents.source_frames),
        **facts,
    )
