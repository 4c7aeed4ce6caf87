"""Packing effects into as few passes as keep their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vidlab.arrays import Size
from vidlab.recipe.geometry import affine, identity
from vidlab.recipe.passes import Cover, Fill, Filter, Interpolation, Pass, Resample, blur_table
from vidlab.recipe.step import Bend, Blur, Effect, Hide, Move, Tint

_PIXEL_SIGMA = 0.5  # the blur that one pixel of the output stands for
_MAX_PREFILTER_SIGMA = 100


class Sampling(NamedTuple):
    fill: Fill
    interpolation: Interpolation
    antialias: bool


def pack(effects: Sequence[Effect], size: Size, sampling: Sampling) -> tuple[Pass, ...]:
    # Frames that are hidden whole stay black, whatever fill or colour would do to them.
    blanks = [np.isposinf(e.discs[..., 2]).any(axis=1) for e in effects if isinstance(e, Hide)]
    if blanks and np.any(blanks) and not isinstance(effects[-1], Hide):
        effects = [*effects, Tint(np.eye(3, 4) * ~np.any(blanks, axis=0)[:, None, None])]
    passes: list[Pass] = []
    tables: dict[str, Any] = {}  # of the Filter that is being filled
    start, cut = size, False

    def close() -> None:
        nonlocal start
        if tables:
            passes.append(Filter(start, size, sampling.fill, sampling.interpolation, **tables))
        tables.clear()
        start = size

    def make_room(*free: str, always: bool = False) -> None:
        if always or not tables.keys().isdisjoint(free):
            close()

    for effect in effects:
        match effect:
            case Move(matrices):
                make_room("blur", "color", always=cut)
                name = "rewarp" if "bend" in tables else "warp"
                tables[name] = matrices @ tables[name] if name in tables else matrices
                size, cut = effect.size, effect.cuts
            case Bend(table):
                make_room("bend", "blur", "color", always=cut)
                still, cut = identity(len(table)), False
                tables.update(warp=tables.get("warp", still), bend=table, rewarp=still)
            case Blur(sigma, radius, mix):
                make_room("blur", "color")
                tables["blur"] = blur_table(sigma, sigma, radius, mix)
            case Tint(matrices):
                make_room("color")
                tables["color"] = matrices
            case Hide(discs):
                close()
                passes.append(Cover(size, size, discs))
            case Resample():
                close()
                passes.append(effect)
                start = size = effect.size
    close()
    return tuple(passes)


def antialiased(passes: Sequence[Pass]) -> tuple[Pass, ...]:
    return tuple(part for each in passes for part in _antialiased(each))


def _antialiased(spec: Pass) -> list[Pass]:
    """A warp that shrinks, after a blur that takes out the detail it could not keep.

    The blur follows the scale smoothly, so a slow zoom has no frame at which it changes gear.
    """
    if not isinstance(spec, Filter) or spec.warp is None:
        return [spec]
    route, middle = spec.route(len(spec.warp)), np.divide(spec.source_size, 2)
    center = route.forward(middle[None])
    steps = route.back(center[:, None] + np.array([(1, 0), (0, 1)])) - middle
    shrink = np.nan_to_num(np.hypot(steps[:, 0], steps[:, 1]), nan=1).round(9)  # along x, along y
    sigmas = np.minimum(_PIXEL_SIGMA * np.sqrt(np.maximum(shrink**2 - 1, 0)), _MAX_PREFILTER_SIGMA)
    blur = blur_table(sigmas[:, 0], sigmas[:, 1], np.ceil(3 * sigmas.max(axis=1)), 1)
    if not blur[:, 2].any():
        return [spec]
    # A margin of fill is blurred in too, so that the picture's own edge comes out smooth.
    margin = 0 if spec.fill == "reflect" else 4 * (int(blur[:, 2].max()) // 4 + 1)
    size = spec.source_size[0] + 2 * margin, spec.source_size[1] + 2 * margin
    pad = np.broadcast_to(affine(x=margin, y=margin), spec.warp.shape) if margin else None
    unpadded = spec.warp @ affine(x=-margin, y=-margin)
    return [
        Filter(spec.source_size, size, spec.fill, warp=pad, blur=blur),
        spec.changed(source_size=size, warp=unpadded),
    ]
