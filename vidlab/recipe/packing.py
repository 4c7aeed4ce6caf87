"""Packing effects into as few passes as keep their order."""

from __future__ import annotations

import dataclasses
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
    passes: list[Pass] = []
    cut = False
    # Frames that are hidden whole stay black, whatever fill or colour would do to them.
    blanks = [np.isposinf(e.discs[..., 2]).any(axis=1) for e in effects if isinstance(e, Hide)]
    if np.any(blanks) and not isinstance(effects[-1], Hide):
        effects = [*effects, Tint(np.eye(3, 4) * ~np.any(blanks, axis=0)[:, None, None])]

    def reopened(*free: str, unless: bool = False) -> Filter:
        """Take back the last pass if these of its tables are still free, or start another."""
        last = passes[-1] if passes else None
        if unless or not isinstance(last, Filter) or last.tables.keys() & free:
            return Filter(size, size, sampling.fill, sampling.interpolation)
        passes.pop()
        return last

    for effect in effects:
        changes: dict[str, Any]
        match effect:
            case Resample():
                passes.append(effect)
                size = effect.size
                continue
            case Hide(discs):
                passes.append(Cover(size, size, discs))
                continue
            case Move(matrices):
                last = reopened("blur", "color", unless=cut)
                name = "warp" if last.bend is None else "rewarp"
                earlier, size, cut = getattr(last, name), effect.size, effect.cuts
                changes = {name: matrices if earlier is None else matrices @ earlier, "size": size}
            case Bend(table):
                last, cut = reopened("bend", "blur", "color", unless=cut), False
                still = identity(len(table))
                changes = {
                    "warp": still if last.warp is None else last.warp,
                    "bend": table,
                    "rewarp": still,
                }
            case Blur(sigma, radius, mix):
                last, changes = (
                    reopened("blur", "color"),
                    {"blur": blur_table(sigma, sigma, radius, mix)},
                )
            case Tint(matrices):
                last, changes = reopened("color"), {"color": matrices}
        passes.append(dataclasses.replace(last, **changes))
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
        dataclasses.replace(spec, source_size=size, warp=unpadded),
    ]
