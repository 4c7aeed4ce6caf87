"""The one place where a recipe gets its meaning: steps become passes and move the points."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vidlab.arrays import Floats, Size
from vidlab.errors import BadValueError, about
from vidlab.recipe.geometry import identity, is_singular, move
from vidlab.recipe.passes import Fill, Filter, Interpolation, Pass, Resample, checked_size
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Blur, Effect, Move, Params, Step, Tint


@dataclass(frozen=True)
class Stage:
    """A step as it was evaluated."""

    size: Size  # of the picture that reaches it
    matrices: Floats  # from the recipe's input to that picture
    params: Params | None  # None if it is bypassed


@dataclass(frozen=True)
class Plan:
    passes: tuple[Pass, ...]
    stages: tuple[Stage, ...]
    matrices: Floats  # from the recipe's input to its output
    scene: Scene  # the output

    @property
    def size(self) -> Size:
        return self.scene.size

    @property
    def points(self) -> Mapping[str, Floats]:
        return self.scene.points


def make_plan(
    steps: Sequence[Step], scene: Scene, fill: Fill, interpolation: Interpolation
) -> Plan:
    source = scene
    passes = _PassList(fill, interpolation)
    stages = []
    matrices = identity(len(scene.frames))

    def widened(count: int) -> Scene:
        return make_plan(steps[:count], source.whole(), fill, interpolation).scene

    for count, step in enumerate(steps, 1):
        at = None if step.bypass else step.evaluate(scene)
        stages.append(Stage(scene.size, matrices, at))
        if at is None:
            continue
        with about(type(step).__name__):
            effect = step.effect(at, scene)
            if isinstance(effect, Move):
                _check_move(effect, scene)
        passes.add(effect, scene.size)
        if isinstance(effect, Resample):
            effect = Move(np.broadcast_to(effect.matrix, matrices.shape), effect.size)
        if isinstance(effect, Move):
            matrices = effect.matrices @ matrices
            widen = source.widen and functools.cache(functools.partial(widened, count))
            points = _moved_points(scene.points, effect)
            scene = dataclasses.replace(scene, size=effect.size, points=points, widen=widen)
    return Plan(tuple(passes.passes), tuple(stages), matrices, scene)


def _check_move(effect: Move, scene: Scene) -> None:
    checked_size(effect.size)
    singular = is_singular(effect.matrices)
    if singular.any():
        raise BadValueError(
            f"the matrix is singular on frame {scene.frames[singular.argmax()]}: "
            "it flattens the picture to a line or a point"
        )


def _moved_points(points: Mapping[str, Floats], effect: Move) -> dict[str, Floats]:
    if not points:
        return {}
    partners = {name: other for pair in effect.swaps for name, other in (pair, pair[::-1])}
    stacked = np.stack([points[partners.get(name, name)] for name in points], axis=1)
    return dict(zip(points, move(effect.matrices, stacked).swapaxes(0, 1), strict=True))


class _PassList:
    """Packs effects into as few passes as keep their order."""

    def __init__(self, fill: Fill, interpolation: Interpolation) -> None:
        self.passes: list[Pass] = []
        self._new = functools.partial(Filter, fill=fill, interpolation=interpolation)
        self._cut = False

    def add(self, effect: Effect, size: Size) -> None:
        match effect:
            case Resample():
                self.passes.append(effect)
            case Move():
                last = self._reopen(size, "blur", "color", unless=self._cut)
                warp = effect.matrices if last.warp is None else effect.matrices @ last.warp
                self.passes.append(dataclasses.replace(last, size=effect.size, warp=warp))
                self._cut = effect.cuts
            case Blur(sigma, radius, mix):
                table = np.empty((len(sigma), 3))
                # Below a sigma of 0.15 the neighbours weigh less than 1e-9.
                table[:, 0], table[:, 1], table[:, 2] = sigma, radius * (sigma > 0.15), mix
                last = self._reopen(size, "blur", "color")
                self.passes.append(dataclasses.replace(last, blur=table))
            case Tint(matrices):
                self.passes.append(dataclasses.replace(self._reopen(size, "color"), color=matrices))

    def _reopen(self, size: Size, *free: str, unless: bool = False) -> Filter:
        """Take back the last pass if these of its tables are still free, or start another."""
        last = self.passes[-1] if self.passes else None
        if unless or not isinstance(last, Filter) or last.tables.keys() & free:
            return self._new(size, size)
        self.passes.pop()
        return last
