"""The way from one picture's positions to another's: matrices, with thin-plate bends between.

A bend maps backwards, from output to source, as a renderer needs it. Its table has shape
(F, P + 3, 4): a row (x, y, weight x, weight y) for each pin, and then in the last two columns the
coefficients of 1, x and y. Its positions are in units of BEND_UNIT pixels, to suit float32.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidlab.arrays import Floats, Ints, frozen
from vidlab.errors import BadValueError
from vidlab.recipe import geometry
from vidlab.recipe.fitting import fit_similarity

BEND_UNIT = 1024
_IDLE = np.array([(0.0, 0, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)])
_NEWTON_STEPS = 40
_SETTLED = 1e-7 / BEND_UNIT


@dataclass(eq=False, slots=True)  # not frozen, which is slow to make
class Route:
    legs: tuple[Floats, ...]  # (F, 3, 3) each, one more than there are bends
    bends: tuple[Floats, ...] = ()
    is_straight: bool = False  # known to move nothing, which spares the arithmetic

    @staticmethod
    @functools.lru_cache(maxsize=16)
    def straight(count: int) -> Route:
        return Route((geometry.identity(count),), is_straight=True)

    @classmethod
    def bent(cls, bend: Floats) -> Route:
        return cls((geometry.identity(len(bend)),) * 2, (bend,))

    @property
    def matrices(self) -> Floats:
        if self.bends:
            raise BadValueError(
                "Pin bends the picture, so no matrix holds; use to_source or from_source"
            )
        return frozen(self.legs[0])

    def then(self, other: Route) -> Route:
        if self.is_straight or other.is_straight:
            return other if self.is_straight else self
        legs = (*self.legs[:-1], other.legs[0] @ self.legs[-1], *other.legs[1:])
        return Route(legs, self.bends + other.bends)

    def take(self, rows: Ints | slice) -> Route:
        if self.is_straight and not isinstance(rows, slice):
            return Route.straight(len(rows))
        return Route(
            tuple(leg[rows] for leg in self.legs), tuple(bend[rows] for bend in self.bends)
        )

    def forward(self, xy: Floats) -> Floats:
        """Where (F, ..., 2) positions go; NaN where a bend folds so that they go nowhere."""
        xy = geometry.move(self.legs[0], xy)
        for bend, leg in zip(self.bends, self.legs[1:], strict=True):
            xy = geometry.move(leg, _unbend(bend, xy))
        return xy

    def back(self, xy: Floats) -> Floats:
        xy = geometry.move(geometry.invert(self.legs[-1]), xy)
        for bend, leg in zip(self.bends[::-1], self.legs[-2::-1], strict=True):
            flat = xy.reshape(len(xy), -1, 2) / BEND_UNIT
            xy = geometry.move(
                geometry.invert(leg), _bend(bend, flat).reshape(xy.shape) * BEND_UNIT
            )
        return xy

    @staticmethod
    def chain(routes: Sequence[Route]) -> Route:
        """The frames of several routes in turn. Those with fewer bends get idle ones."""
        if all(route.is_straight for route in routes):
            return Route.straight(sum(len(route.legs[0]) for route in routes))
        count = max(len(route.bends) for route in routes)
        rows = max((bend.shape[1] for route in routes for bend in route.bends), default=3)
        legs, bends = [], []
        for route in routes:
            for _ in range(count - len(route.bends)):
                route = route.then(Route.bent(np.tile(_IDLE, (len(route.legs[0]), 1, 1))))
            legs.append(route.legs)
            bends.append([np.pad(b, ((0, 0), (rows - b.shape[1], 0), (0, 0))) for b in route.bends])
        joined = (tuple(map(np.concatenate, zip(*each, strict=True))) for each in (legs, bends))
        return Route(next(joined), next(joined))


def fit_bend(sources: Floats, targets: Floats) -> Floats:
    """The bend that takes (F, P, 2) sources to their targets, and bends as little as it can."""
    sources, targets = sources / BEND_UNIT, targets / BEND_UNIT
    count, pins, _ = targets.shape
    # Fewer than three pins, or pins in a line, leave the affine part open: a similarity settles it.
    base = fit_similarity(targets, sources, np.ones((count, pins)))
    middle = targets.mean(axis=1, keepdims=True)
    system = np.zeros((count, pins + 3, pins + 3))
    system[:, :pins, :pins] = _radial(targets[:, :, None] - targets[:, None])[0]
    system[:, :pins, pins], system[:, :pins, pins + 1 :] = 1, targets - middle
    system[:, pins:, :pins] = system[:, :pins, pins:].swapaxes(1, 2)
    solved = np.linalg.pinv(system, 1e-11, True)[..., :pins] @ (
        sources - geometry.move(base, targets)
    )
    solved[:, pins : pins + 1] -= middle @ solved[:, pins + 1 :]
    solved[:, pins:] += base[:, :2, [2, 0, 1]].swapaxes(1, 2)
    return np.concatenate([np.pad(targets, ((0, 0), (0, 3), (0, 0))), solved], axis=2)


def _radial(offsets: Floats) -> tuple[Floats, Floats]:
    """r² · ln r², and ln r²."""
    squared = (offsets**2).sum(axis=-1)
    log = np.log(np.maximum(squared, 1e-30))
    return squared * log, log


def _bend(table: Floats, xy: Floats) -> Floats:
    radial, _ = _radial(xy[:, :, None] - table[:, None, :-3, :2])
    return radial @ table[:, :-3, 2:] + table[:, -3:-2, 2:] + xy @ table[:, -2:, 2:]


def _unbend(table: Floats, xy: Floats) -> Floats:
    """Solve for the positions that the bend takes back to these, by damped Newton steps."""
    wanted = xy.reshape(len(xy), -1, 2) / BEND_UNIT
    # Starting from the pin whose source is nearest keeps pinned points right even in a fold.
    pins = table[:, :-3, :2]
    distances = ((wanted[:, :, None] - _bend(table, pins)[:, None]) ** 2).sum(axis=-1)
    guess = np.take_along_axis(pins, np.nan_to_num(distances).argmin(axis=2)[..., None], axis=1)
    miss, pace = _bend(table, guess) - wanted, np.ones(wanted.shape[:2])
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            if not (np.abs(miss) > _SETTLED).any():
                break
            offsets = guess[:, :, None] - pins[:, None]
            slopes = 2 * (_radial(offsets)[1] + 1)[..., None] * offsets
            jacobian = slopes.swapaxes(2, 3) @ table[:, None, :-3, 2:] + table[:, None, -2:, 2:]
            (a, c), (b, d) = np.moveaxis(jacobian, (2, 3), (0, 1))
            step = np.stack(
                [d * miss[..., 0] - b * miss[..., 1], a * miss[..., 1] - c * miss[..., 0]], -1
            )
            trial = guess - (pace / (a * d - b * c))[..., None] * step
            trial_miss = _bend(table, trial) - wanted
            better = (trial_miss**2).sum(axis=-1) < (miss**2).sum(axis=-1)
            guess[better], miss[better] = trial[better], trial_miss[better]
            pace = np.where(better, np.minimum(2 * pace, 1), pace / 2)
    guess[~(np.abs(miss) < 1e4 * _SETTLED).all(axis=-1)] = np.nan
    return guess.reshape(xy.shape) * BEND_UNIT
