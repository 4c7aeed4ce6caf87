"""Choosing a code target, and what the targets that do not use vidlab have in common."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from vidlab.clip import Clip
from vidlab.errors import BadValueError, about, brief
from vidlab.export import dali, opencv
from vidlab.recipe.code import Code, Writer
from vidlab.recipe.plan import Plan, swapped
from vidlab.recipe.random import Drawn
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.step import Step, leaves_of

TARGETS = ("vidlab", "dali", "opencv")


def recipe_code(recipe: Recipe, target: str, clip: Clip | None, bake: bool, seed: int) -> Code:
    if target not in TARGETS:
        raise BadValueError(f"the code target is one of {', '.join(TARGETS)}, not {brief(target)}")
    if target == "vidlab" and not bake:
        return Code(lambda writer: _definition(recipe, writer))
    if not isinstance(clip, Clip):
        raise BadValueError(
            f"{'bake' if target == 'vidlab' else target} needs the clip, for its size and length"
        )
    if not bake:
        for step in (step for step in recipe.steps if not step.bypass):
            if step.is_random or step.reads_points:
                reason = "is random" if step.is_random else "is driven by points"
                raise BadValueError(
                    f"{type(step).__name__} {reason}; bake=True freezes this clip's values"
                )
    plan = recipe.plan(clip.scene(seed=seed))
    if target == "vidlab":
        return Code(lambda writer: _definition(baked(recipe, plan), writer))
    language: Any = {"dali": dali, "opencv": opencv}[target]
    for step, stage in zip(recipe.steps, plan.stages, strict=True):
        with about(type(step).__name__):
            language.check(stage.effect, recipe)
    return Code(
        lambda writer: language.module(
            plan, clip.shape, _point_order(plan, list(clip.points)), writer
        )
    )


def _definition(recipe: Recipe, writer: Writer) -> str:
    return writer.script(writer.statement("recipe = ", recipe))


def baked(recipe: Recipe, plan: Plan) -> Recipe:
    """The recipe with each random value as it was drawn for this plan."""
    drawn = [stage.params for stage in plan.stages]
    return recipe.replace(steps=list(map(_baked_step, recipe.steps, drawn)))


def _baked_step(step: Step, at: Any) -> Step:
    drawn = {}
    for name in step.fields if at else ():
        if any(isinstance(leaf, Drawn) for leaf in leaves_of(getattr(step, name))):
            value = getattr(at, name)
            still = isinstance(value, np.ndarray) and (value == value[0]).all()
            drawn[name] = value[0].tolist() if still else value
    return dataclasses.replace(step, **drawn)


def _point_order(plan: Plan, names: list[str]) -> list[int] | None:
    """Which of the clip's points each one comes from, if a mirror has traded any."""
    places = swapped(
        {name: np.array([place]) for place, name in enumerate(names)},
        [s._replace(mirrored=s.mirrored[:1]) for s in plan.swaps],
    )
    order = [int(places[name][0]) for name in names]
    return None if order == sorted(order) else order
