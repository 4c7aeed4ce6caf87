"""The one place where a recipe gets its meaning: steps become passes and move the points."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vidlab.arrays import Bools, Floats, Size
from vidlab.errors import BadValueError, about
from vidlab.recipe.geometry import is_singular
from vidlab.recipe.packing import Sampling, antialiased, pack
from vidlab.recipe.passes import Pass, Resample, checked_size
from vidlab.recipe.route import Route
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Bend, Effect, Hide, Move, Params, Step, Swap


class Stage(NamedTuple):
    """A step as it was evaluated."""

    size: Size  # of the picture that reaches it
    params: Params | None  # None if it is bypassed
    effect: Effect | None
    leg: Route | None  # how it moves positions, if it does


class Plan(NamedTuple):
    passes: tuple[Pass, ...]
    label_passes: tuple[Pass, ...]  # the same before antialiasing, for boxes and masks
    stages: tuple[Stage, ...]
    route: Route  # from the recipe's input to its output
    scene: Scene  # the output
    swaps: tuple[Swap, ...] = ()

    @property
    def size(self) -> Size:
        return self.scene.size

    @property
    def points(self) -> Mapping[str, Floats]:
        return self.scene.points

    @property
    def matrices(self) -> Floats:
        return self.route.matrices

    def routes(self) -> list[Route]:
        """From the recipe's input to the picture that reaches each step, and to the output."""
        still = Route.straight(len(self.scene.frames))
        legs = (stage.leg or still for stage in self.stages)
        return list(itertools.accumulate(legs, Route.then, initial=still))


def make_plan(steps: Sequence[Step], scene: Scene, sampling: Sampling) -> Plan:
    source = scene
    stages: list[Stage] = []
    effects: list[Effect] = []
    swaps: list[Swap] = []

    def widened(count: int) -> Scene:
        return make_plan(steps[:count], source.whole(), sampling).scene

    for count, step in enumerate(steps, 1):
        seen = source if step.reads_input else scene
        at = None if step.bypass else step.evaluate(seen)
        with about(type(step).__name__):
            effect = None if at is None else step.effect(at, seen)
            leg = None if effect is None else _leg(effect, scene)
        stages.append(Stage(scene.size, at, effect, leg))
        if effect is None:
            continue
        effects.insert(0 if isinstance(effect, Hide) else len(effects), effect)
        if leg is not None:
            points = _moved(scene.points, leg)
            if isinstance(effect, Move) and effect.swap:
                swaps.append(effect.swap)
                points = swapped(points, swaps[-1:])
            widen = source.widen and functools.cache(functools.partial(widened, count))
            size = getattr(effect, "size", scene.size)
            if points or widen or size != scene.size:
                scene = dataclasses.replace(scene, size=size, points=points, widen=widen)
    passes = pack(effects, source.size, sampling)
    route = Route.straight(rows := len(scene.frames))
    for each in passes:
        route = route.then(each.route(rows))
    drawn = antialiased(passes) if sampling.antialias else passes
    return Plan(drawn, passes, tuple(stages), route, scene, tuple(swaps))


def resampling_plan(spec: Resample, scene: Scene) -> Plan:
    route = spec.route(len(scene.frames))
    passes = () if spec.size == scene.size and spec.offset == (0, 0) else (spec,)
    scene = dataclasses.replace(scene, size=spec.size, points=_moved(scene.points, route))
    return Plan(passes, passes, (), route, scene)


def _leg(effect: Effect, scene: Scene) -> Route | None:
    """How the effect moves positions, if it does."""
    if isinstance(effect, Move):
        checked_size(effect.size)
        if not effect.rigid and np.count_nonzero(singular := is_singular(effect.matrices)):
            raise BadValueError(
                f"the matrix is singular on frame {scene.frames[singular.argmax()]}: "
                "it flattens the picture to a line or a point"
            )
        return Route((effect.matrices,))
    if isinstance(effect, Resample):
        return effect.route(len(scene.frames))
    return Route.bent(effect.table) if isinstance(effect, Bend) else None


def _moved(points: Mapping[str, Floats], leg: Route) -> Mapping[str, Floats]:
    if not points:
        return {}
    moved = leg.forward(np.stack(list(points.values()), axis=1))
    return dict(zip(points, moved.swapaxes(0, 1), strict=True))


def swapped(
    named: Mapping[str, Any], swaps: Sequence[Swap], blank: Any = None
) -> Mapping[str, Any]:
    """Per-frame arrays by name, traded where the picture is mirrored.

    With `blank`, that stands in for a partner that is missing; without, such a pair is left.
    """
    if not swaps:
        return named
    named = dict(named)
    for pairs, mirrored in swaps:
        for left, right in pairs:
            if sum(name in named for name in (left, right)) > (blank is None):
                first, second = named.get(left, blank), named.get(right, blank)
                where: Bools = mirrored.reshape(
                    -1, *[1] * (max(np.ndim(first), np.ndim(second)) - 1)
                )
                named[left], named[right] = (
                    np.where(where, second, first),
                    np.where(where, first, second),
                )
    return named
