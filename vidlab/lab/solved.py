"""Stabilize fits the whole clip to show one frame, so the lab keeps its answer between previews."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from vidlab.arrays import Floats
from vidlab.recipe.point_steps import Stabilize
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Move, Params, Step

_ANSWERS_KEPT = 4


class _Solved(Stabilize, abstract=True):
    def matrices(self, at: Params, scene: Scene) -> Floats:
        return vars(self)["answer"][scene.frames]


class Solver:
    """For one clip."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Step] = {}
        self._lock = threading.Lock()

    def solved(
        self, recipe: Recipe, points: Mapping[str, Hashable], seed: int, scene: Callable[[], Scene]
    ) -> Recipe:
        """A recipe with the same plan, for planning alone. `points` tells when one has changed."""
        steps = list(recipe.steps)
        slow = {i: s for i, s in enumerate(steps) if type(s) is Stabilize and not s.bypass}
        # A random value draws by its step's kind, which the stand-in does not share.
        if not slow or any(step.is_random for step in slow.values()):
            return recipe
        for index, step in slow.items():
            before = recipe.steps[:index]
            alone = step.points and not any(each.reads_points for each in before)
            read = tuple(points.get(name) for name in (alone and step.points) or points)
            key = before, step, read, seed if Recipe(*before).is_random else 0
            with self._lock:
                known = self._answers.pop(key, None)
                steps[index] = known or _solve(Recipe(*steps[: index + 1]), scene())
                self._answers = dict([*self._answers.items(), (key, steps[index])][-_ANSWERS_KEPT:])
        return recipe.replace(steps=steps)


def _solve(recipe: Recipe, scene: Scene) -> Step:
    """The stand-in for the recipe's last step."""
    step, effect = recipe.steps[-1], recipe.plan(scene).stages[-1].effect
    assert isinstance(effect, Move)
    values: dict[str, Any] = {name: getattr(step, name) for name in step.fields}
    solved = _Solved(**values)
    vars(solved)["answer"] = effect.matrices
    return solved
