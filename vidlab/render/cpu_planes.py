"""Moving a video's own luma and chroma planes straight to an encoder, on the CPU.

That is half the samples of RGB, and spares both conversions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import av
import numpy as np

from vidlab.arrays import Size
from vidlab.media import yuv420
from vidlab.media.coding import planes_of
from vidlab.picture import Picture, Surface
from vidlab.recipe.geometry import affine, corners_through, invert
from vidlab.recipe.passes import Filter, Pass, Resample
from vidlab.render.cpu import Painter, Stage, paint_all, stage_of, through
from vidlab.render.cpu_convert import in_color, upright
from vidlab.render.jobs import Job

# A chroma sample lies on the left of its two columns, and between its two rows.
_LEFT = 0.25
_TO_CHROMA = affine(xx=0.5, yy=0.5, x=_LEFT)
_FROM_CHROMA = invert(_TO_CHROMA)[0]


def can_render(jobs: Sequence[Job]) -> bool:
    """Whether the frames are stored as an encoder takes them, and are only cut, sized and moved."""
    return all(
        job.source.coding == yuv420.coding(job.source.size)
        and all(side % 2 == 0 for part in (job.source, *job.passes) for side in part.size)
        and all(map(_only_moves, job.passes))
        for job in jobs
    )


def _only_moves(spec: Pass) -> bool:
    if not isinstance(spec, Filter):
        return isinstance(spec, Resample)
    # Nearest's blocks, and the axis of a reflection, would lie elsewhere in chroma than in luma.
    blends = spec.interpolation != "nearest" and spec.fill != "reflect"
    return blends and spec.tables.keys() == {"warp"}


def render(jobs: Sequence[Job], count: int, size: Size) -> list[av.VideoFrame]:
    frames = [yuv420.empty(size) for _ in range(count)]

    def painter(job: Job) -> Painter:
        chains = [[_stage(each, plane) for each in job.passes] for plane in range(3)]
        targets = [planes_of(frames[slot]) for slot in job.slots.tolist()]

        def paint(rows: list[int], picture: Picture) -> None:
            planes = _planes(picture, job.source.size)
            for row in rows:
                for stages, plane, target in zip(chains, planes, targets[row], strict=True):
                    through(stages, plane, row, target)

        return paint

    paint_all(jobs, painter)
    return frames


def _planes(picture: Picture, size: Size) -> tuple[np.ndarray, ...]:
    assert not isinstance(picture.samples, Surface)
    if picture.coding == yuv420.coding(size):
        return picture.samples
    # The stream has changed its format on the way.
    return planes_of(yuv420.from_rgb(in_color(upright(picture, None))[None], size)[0])


def _stage(spec: Pass, plane: int) -> Stage:
    """For Y, Cb or Cr."""
    on_plane = _halved(spec) if plane else spec
    if not isinstance(on_plane, Filter) or isinstance(on_plane.fill, str):
        return stage_of(on_plane)
    level = round(float(yuv420.FROM_RGB[plane] @ (*on_plane.fill, 1)))
    filling = stage_of(on_plane.changed(fill=(level,) * 3))
    if not plane:
        return filling
    # Chroma stops short of the picture's edge, so fill would seep in where luma shows none.
    holding, inside = stage_of(on_plane.changed(fill="edge")), _stays_inside(spec)
    return lambda frame, row, into: (holding if inside[row] else filling)(frame, row, into)


def _halved(spec: Pass) -> Pass:
    source_size, size = ((across // 2, down // 2) for across, down in (spec.source_size, spec.size))
    if isinstance(spec, Resample):
        left, top, right, bottom = np.divide(spec.box, 2).tolist()
        shift = _LEFT * (1 - (right - left) / size[0])
        return Resample(source_size, size, (left + shift, top, right + shift, bottom))
    warp = _TO_CHROMA @ spec.tables["warp"] @ _FROM_CHROMA
    return spec.changed(source_size=source_size, size=size, warp=warp)


def _stays_inside(spec: Any) -> list[bool]:
    """Whether each row's warp finds all its output in the source."""
    corners = corners_through(invert(spec.warp), spec.size)
    beyond = np.array(spec.source_size)[:, None] * corners[:, 2:] - corners[:, :2]
    return (np.minimum(corners[:, :2], beyond) > -1e-6).all(axis=(1, 2)).tolist()
