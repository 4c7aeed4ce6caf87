"""Matrices that take (F, N, 2) points onto others, by weighted least squares, frame by frame."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vidlab.arrays import Bools, Floats
from vidlab.recipe.geometry import affine, move

_RIDGE = 1e-9  # settles what points in a line leave open, and moves nothing else
_TRIALS = 32
_TOLERANCE_PIXELS = 1.5  # no point that misses by less is a stray
_TOLERANCE_SPREADS = 4


def _centered(xy: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Offsets from the weighted mean, and that mean, as complex numbers."""
    points = xy[..., 0] + 1j * xy[..., 1]
    mean = (weights * points).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1e-300)
    return points - mean[..., None], mean


def _conformal(
    sources: Floats, targets: Floats, weights: Floats, restrict: Callable[[Floats], Floats]
) -> Floats:
    (given, start), (wanted, end) = _centered(sources, weights), _centered(targets, weights)
    turn = (weights * wanted * given.conj()).sum(axis=-1)
    spread = (weights * (given * given.conj()).real).sum(axis=-1)
    turn = restrict(np.where(np.abs(turn) > 1e-18, turn / np.maximum(spread, 1e-300), 1))
    shift = end - turn * start
    return affine(turn.real, -turn.imag, turn.imag, turn.real, shift.real, shift.imag)


def fit_translation(sources: Floats, targets: Floats, weights: Floats) -> Floats:
    return _conformal(sources, targets, weights, np.ones_like)


def fit_rigid(sources: Floats, targets: Floats, weights: Floats) -> Floats:
    return _conformal(sources, targets, weights, lambda turn: turn / np.abs(turn))


def fit_similarity(sources: Floats, targets: Floats, weights: Floats) -> Floats:
    return _conformal(sources, targets, weights, lambda turn: turn)


def _beyond_similarity(sources: Floats, targets: Floats, weights: Floats, unknowns: int) -> Floats:
    """A similarity, then the correction that is left, found about the targets' own middle."""
    base = fit_similarity(sources, targets, weights)
    offsets, middle = _centered(targets, weights)
    total = np.maximum(weights.sum(axis=-1), 1e-300)
    spread = np.sqrt((weights * np.abs(offsets) ** 2).sum(axis=-1) / total) + 1e-6
    to_unit = affine(1 / spread, 0, 0, 1 / spread, -middle.real / spread, -middle.imag / spread)
    x, y = np.moveaxis(move(to_unit @ base, sources), -1, 0)
    u, v = np.moveaxis(move(to_unit, targets), -1, 0)
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = [x, y, one, zero, zero, zero, -u * x, -u * y][:unknowns]
    down = [zero, zero, zero, x, y, one, -v * x, -v * y][:unknowns]
    rows = np.concatenate([np.stack(across, axis=1), np.stack(down, axis=1)], axis=2)
    weighted = rows * np.tile(weights / total[:, None], 2)[:, None]
    misses = np.concatenate([u - x, v - y], axis=1)[..., None]
    normal = weighted @ rows.swapaxes(1, 2) + _RIDGE * np.eye(unknowns)
    correction = np.tile(np.eye(3).ravel(), (len(x), 1))
    correction[:, :unknowns] += np.linalg.solve(normal, weighted @ misses)[..., 0]
    from_unit = affine(spread, 0, 0, spread, middle.real, middle.imag)
    return from_unit @ correction.reshape(-1, 3, 3) @ to_unit @ base


class Model(NamedTuple):
    points: int  # the fewest that fix it
    fit: Callable[[Floats, Floats, Floats], Floats]


MODELS = {
    "translation": Model(1, fit_translation),
    "rigid": Model(2, fit_rigid),
    "similarity": Model(2, fit_similarity),
    "affine": Model(3, functools.partial(_beyond_similarity, unknowns=6)),
    "perspective": Model(4, functools.partial(_beyond_similarity, unknowns=8)),
}


def robust_fit(model: Model, sources: Floats, targets: Floats) -> Floats:
    """Fits that stray points do not pull at. NaN is absent, and too few points give NaN."""
    known: Any = ~np.isnan(sources + targets).any(axis=-1)
    sources, targets = (np.where(known[..., None], xy, 0) for xy in (sources, targets))
    matrices = model.fit(sources, targets, known.astype(float))
    counts = known.sum(axis=1)
    worst = np.where(known, _misses(matrices, sources, targets), 0).max(axis=1)
    # Only where most points agree among themselves can one be told to be astray.
    doubted = (counts > model.points + 1) & (worst > _TOLERANCE_PIXELS / 4)
    if doubted.any():
        matrices[doubted] = _without_strays(
            model, sources[doubted], targets[doubted], known[doubted]
        )
    matrices[counts < model.points] = np.nan
    return matrices


def _misses(matrices: Floats, sources: Floats, targets: Floats) -> Floats:
    return np.nan_to_num(
        np.hypot(*np.moveaxis(move(matrices, sources) - targets, -1, 0)), nan=np.inf
    )


def _without_strays(model: Model, sources: Floats, targets: Floats, known: Bools) -> Floats:
    """Start from the subset whose fit suits a majority best, then weigh by Tukey's biweight."""
    counts, rows = known.sum(axis=1), np.arange(len(known))[:, None]
    majority = (counts[:, None] + model.points - 1) // 2
    present = np.argsort(~known, axis=1, kind="stable")

    def judged(matrices: Floats) -> tuple[Floats, Floats]:
        misses = np.where(known, _misses(matrices, sources, targets), np.inf)
        return misses, np.sort(misses, axis=1)[rows, majority]

    misses, spread = judged(model.fit(sources, targets, known.astype(float)))
    for subset in _subsets(int(counts.max()), model.points):
        picked = rows, present[rows, subset % counts[:, None]]
        trial = judged(model.fit(sources[picked], targets[picked], np.ones(picked[1].shape)))
        better = trial[1] < spread
        misses, spread = np.where(better, trial[0], misses), np.where(better, trial[1], spread)
    for _ in range(3):
        # The weights fade out, so that a point on the verge does not make the picture jump.
        reach = np.maximum(_TOLERANCE_SPREADS * spread, _TOLERANCE_PIXELS)
        matrices = model.fit(sources, targets, (1 - np.minimum(misses / reach, 1) ** 2) ** 2)
        misses, spread = judged(matrices)
    return matrices


def _subsets(count: int, size: int) -> np.ndarray:
    if math.comb(count, size) <= _TRIALS:
        return np.array(list(itertools.combinations(range(count), size)))
    # Evenly scattered and the same in every process, without a random generator.
    steps = np.sqrt([2, 3, 5, 7])[:size]
    return (np.arange(1, _TRIALS + 1)[:, None] * steps % 1 * count).astype(int)
