"""Ready-made recipes of variation that is smooth in time. They suit any picture size."""

from __future__ import annotations

from vidlab.recipe.expr import Expr
from vidlab.recipe.random import Random
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.steps import Color, GaussianBlur, Rotate, Scale, Translate


def _either_way(reach: str, period: float | None = None) -> Random:
    return Random(Expr(f"-{reach}"), Expr(reach), period)


handheld_shake = Recipe(
    Translate(_either_way("0.015 * width", 7), _either_way("0.015 * height", 7)),
    Rotate(Random(-1, 1, period=11)),
    Scale(1.08),
    fill="reflect",
)
pan_and_zoom = Recipe(
    Scale(Random(Expr("1.2 - 0.1 * t"), Expr("1.2 + 0.3 * t"))),
    Translate(
        _either_way("0.045 * width * (2 * t - 1)"), _either_way("0.045 * height * (2 * t - 1)")
    ),
    fill="reflect",
)
focus_pull = Recipe(GaussianBlur(Random(0, Expr("width / 120"), period=24)))
exposure_flicker = Recipe(Color(Random(0.8, 1.2, period=4), Random(0.9, 1.1, period=9)))

PRESETS = {
    "Handheld shake": handheld_shake,
    "Pan and zoom": pan_and_zoom,
    "Focus pull": focus_pull,
    "Exposure flicker": exposure_flicker,
}
