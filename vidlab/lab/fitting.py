"""Turning one value a frame into a few keys."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from vidlab.arrays import Floats
from vidlab.errors import BadValueError
from vidlab.lab.channels import tidy
from vidlab.recipe.curve import Curve, Ease, Key, Track

MOST_KEYS = 24
TOLERANCE = 0.01  # of the values' range
_FRAMES_CHECKED = 4000


def few_keys(values: Floats) -> Curve | Track:
    """The way of joining keys that needs the fewest, or else that comes closest."""
    if values.shape[1:] not in ((), (2,)):
        raise BadValueError("only numbers and positions can be turned into keys")
    eases: list[Ease] = ["linear", "smooth", "hold"]
    fits = [_fit(values, functools.partial(_eased, ease=ease)) for ease in eases]
    if values.ndim == 1:
        fits.append(_fit(values, _sloped))
    return min(fits, key=lambda fit: (len(fit[1].keys), fit[0]))[1]


def _eased(values: Floats, frames: list[int], ease: Ease) -> Curve | Track:
    keys: Any = {f: None if np.isnan(values[f]).any() else tidy(values[f]) for f in frames}
    return Curve(keys, ease) if values.ndim == 1 else Track(keys, ease)


def _sloped(values: Floats, frames: list[int]) -> Curve:
    """With handles along the values' own slope."""
    slopes = np.gradient(values) if len(values) > 1 else [0]
    reaches = np.diff(frames, prepend=frames[0], append=frames[-1]) / 3
    keys = {}
    for index, frame in enumerate(frames):
        sides = -reaches[index], reaches[index + 1]
        left, right = (tidy((side, side * slopes[frame])) if side else None for side in sides)
        keys[frame] = Key(tidy(values[frame]), left=left, right=right)
    return Curve(keys)


def _fit(
    values: Floats, join: Callable[[Floats, list[int]], Curve | Track]
) -> tuple[float, Curve | Track]:
    """Key the worst frame until the fit is close. Absences are kept exactly."""
    columns = values.reshape(len(values), -1)
    absent = np.isnan(columns[:, 0])
    checked = np.unique(np.linspace(0, len(values) - 1, _FRAMES_CHECKED).round().astype(int))
    changes = np.flatnonzero(np.diff(absent))
    chosen = {0, len(values) - 1, *changes[~absent[changes]].tolist(), *(changes + 1).tolist()}
    most = len(chosen) + MOST_KEYS - 2
    tolerance = 0 if absent.all() else TOLERANCE * np.ptp(columns[~absent], axis=0).max()
    while True:
        keyed = join(values, sorted(chosen))
        misses = keyed.at(checked).reshape(len(checked), -1) - columns[checked]
        errors = np.nan_to_num(np.abs(misses).max(axis=1))
        worst = int(checked[errors.argmax()])
        if errors.max() <= tolerance or len(chosen) >= most or worst in chosen:
            return errors.max(), keyed
        chosen.add(worst)
