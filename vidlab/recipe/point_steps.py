"""The steps that points steer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from vidlab.arrays import Floats
from vidlab.errors import BadValueError
from vidlab.recipe import steadying
from vidlab.recipe.fields import Flag, Number, Place, Value, param
from vidlab.recipe.fitting import MODELS
from vidlab.recipe.geometry import around, invert
from vidlab.recipe.name_fields import Choice, Names, Reference, Targets
from vidlab.recipe.route import fit_bend
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Bend, Effect, Geometric, Hide, Params, Step

__all__ = ["Pin", "Redact", "Stabilize"]

FEATURE_PREFIX = "auto-"  # vl.track's own features, whose names it reuses for new ones
MAX_PINS = 256


class Stabilize(Geometric):
    """Hold points still: where they are on one frame, or at given positions.

    Given positions align a subject. `smooth`, a Gaussian sigma in frames, keeps slow motion.
    `crop` zooms past the moving borders.
    """

    points: Sequence[str] | None = param(Names(), default=None)
    model: str = param(Choice(choices=tuple(MODELS)), default="similarity")
    reference: int | Mapping[str, Place] = param(Reference(), default=0)
    smooth: Value | None = param(Number(unit="frames", low=0), default=None)
    crop: bool = param(Flag(), default=False)

    def matrices(self, at: Params, scene: Scene) -> Floats:
        whole = scene.whole()
        at = at if whole is scene else self.evaluate(whole)
        model, given = MODELS[at.model], isinstance(at.reference, dict)
        names = at.points or list(at.reference if given else whole.points)
        if len(names) < model.points:
            raise BadValueError(
                f"the {at.model} model needs {model.points} point(s), and has {len(names)}; "
                "add some with vl.track or with_points, or choose a simpler model"
            )
        paths = np.stack([whole.point(name) for name in names], axis=1)
        if not given:
            reusable = np.array([name.startswith(FEATURE_PREFIX) for name in names])
            anchors = steadying.anchors_from(paths, reusable, at.reference, model)
        elif unplaced := [name for name in names if name not in at.reference]:
            raise BadValueError(f"reference gives no position for {unplaced[0]!r}")
        else:
            anchors = np.stack([at.reference[name] for name in names], axis=1)
        matrices = steadying.motion(paths, anchors, model)
        if at.smooth is not None:
            slow = steadying.slow_part(matrices, at.smooth, scene.size)
            matrices = (slow[0] if given else np.eye(3)) @ invert(slow) @ matrices
        if at.crop:
            zoom = steadying.zoom_past_borders(matrices, scene.size)
            matrices = around(whole.center, xx=zoom, yy=zoom) @ matrices
        return (matrices / matrices[:, 2:, 2:])[scene.frames]


class Pin(Step):
    """Bend the picture smoothly, so that each named point lands on its target."""

    targets: Mapping[str, Place] = param(Targets(most=MAX_PINS))

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        return cls(dict(points or {}))

    def effect(self, at: Params, scene: Scene) -> Effect | None:
        if not at.targets:
            return None
        sources = [scene.unbroken(lambda on, name=name: on.point(name)) for name in at.targets]  # type: ignore[misc]
        return Bend(fit_bend(np.stack(sources, axis=1), np.stack([*at.targets.values()], axis=1)))


class Redact(Step):
    """Paint a black disc over each named point, before any other step can smear it.

    It hides a face, or masks any other secret. A frame on which one of them is unknown is all
    black; one that is out of shot needs no disc.
    """

    points: Sequence[str] = param(Names(at_least_one=True))
    radius: Value = param(Number(unit="pixels", low=0))
    reads_input = True

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        return cls(list(points or ["face"]), round(min(width, height) / 10))

    def effect(self, at: Params, scene: Scene) -> Effect:
        discs = np.empty((len(scene.frames), len(at.points), 3))
        for disc, name in zip(discs.swapaxes(0, 1), at.points, strict=True):
            disc[:, :2], disc[:, 2] = scene.point(name), at.radius
            disc[np.isnan(disc[:, 0])] = 0, 0, np.inf
            disc[scene.out_of_shot.get(name, False)] = 0, 0, -np.inf
        return Hide(discs)
