"""Aligning small patches of one frame with another frame, many at once.

A pose is a 2×3 matrix from a patch's own grid to pixel indices. Alignment is inverse-compositional
Gauss-Newton on brightness that is normalised in each patch, so a change of light does not matter.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import cv2
import numpy as np

from vidlab.arrays import Floats, Ints, Pixels

RADIUS = 16  # of the grid, in samples
_SIDE = 2 * RADIUS + 1
_Y, _X = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1].reshape(2, -1).astype(np.float32)
_GRID = np.stack([_X, _Y, np.ones_like(_X)])
_WEIGHTS = np.exp(-(_X**2 + _Y**2) / (2 * (0.6 * RADIUS) ** 2))
_CORE = np.exp(-(_X**2 + _Y**2) / (2 * (0.25 * RADIUS) ** 2))
_SPOT = np.exp(-(_X**2 + _Y**2) / (2 * (0.15 * RADIUS) ** 2))
_SPOT /= _SPOT.sum()
_DARK = 40  # levels, below which a colour is mostly noise
# Turn, zoom, and the two kinds of stretch, as 2×2 matrices.
_BASIS = np.array([[[0, -1], [1, 0]], [[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]]], float)
_DAMPING = np.array([1e-5, 1e-5, 0.01, 0.01, 0.01, 0.01])
_STIFFNESS = np.array([0, 0, 0, 0, 0.1, 0.1])  # stretch must be borne out by the picture
_RIGIDITY = np.array([0, 0, 0, 1e6, 1e6, 1e6])
_NOISE = 1.0  # levels, after smoothing; keeps a blank patch from matching by its noise
_STEPS = 12


class Searchable(Protocol):
    """What patches are cut from and looked for in."""

    @property
    def size(self) -> tuple[int, ...]: ...

    def sample(self, poses: Floats) -> Any:
        """(N, samples), NaN where there are none."""

    def matches(self, patch: Any, to_frame: Floats, size: Any) -> Any:
        """A score of up to 1 for each place in a region, whose indices go here by a 2×3 matrix."""


class View:
    """One frame, prepared on demand."""

    def __init__(self, rgb: Pixels) -> None:
        self.rgb, self.gray = rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        self.size = self.gray.shape[::-1]

    @cached_property
    def smooth(self) -> Any:
        return cv2.GaussianBlur(self.gray.astype(np.float32), (7, 7), 1)

    @cached_property
    def evened(self) -> Any:
        """At one brightness and contrast, which optical flow assumes."""
        mean, spread = (each.item() for each in cv2.meanStdDev(self.gray[::4, ::4]))
        gain = 45 / max(spread, 8)
        return cv2.addWeighted(self.gray, gain, self.gray, 0, 128 - gain * mean)

    def colors(self, poses: Floats) -> Any:
        x, y = poses.astype(np.float32).swapaxes(0, 1) @ _GRID
        return cv2.remap(self.rgb, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    def tints(self, poses: Floats) -> Floats:
        """(N, 3): the colour at each pose's centre, apart from its brightness."""
        colors = _SPOT @ self.colors(poses)
        level = colors.mean(axis=1, keepdims=True)
        return (colors - level) / (level + _DARK)

    def holds(self, poses: Floats) -> Any:
        """Whether each pose's centre is in the picture."""
        return ((poses[..., 2] >= -0.5) & (poses[..., 2] <= np.subtract(self.size, 0.5))).all(
            axis=1
        )

    def sample(self, poses: Floats) -> Any:
        x, y = poses.astype(np.float32).swapaxes(0, 1) @ _GRID
        return cv2.remap(self.smooth, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, np.nan)

    def matches(self, patch: Any, to_frame: Floats, size: Any) -> Any:
        region = cv2.GaussianBlur(resampled(self.smooth, to_frame, size), (3, 3), 0.4)
        return cv2.matchTemplate(region, patch, cv2.TM_CCOEFF_NORMED)


def resampled(picture: Any, to_picture: Floats, size: Any) -> Any:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, to_picture, size, None, flags, cv2.BORDER_REPLICATE)


def upright(xy: Floats, spacing: Any) -> Floats:
    poses = np.zeros((len(xy), 2, 3))
    poses[:, 0, 0], poses[:, 1, 1], poses[:, :, 2] = spacing, spacing, xy
    return poses


def _normalised(values: Any, weights: Any) -> tuple[Any, Any]:
    """With mean 0 and spread 1 under weights that add up to 1; and the spread that it had."""
    centered = values - np.vecdot(values, weights)[:, None]
    spread = np.sqrt(np.vecdot(centered * weights, centered) + 1e-6)[:, None]
    return centered / spread, spread


def _shared(first: Any, second: Any, weights: Any) -> tuple[Any, Any, Any]:
    """Both with 0 for NaN, and weights over the samples that both have."""
    both = ~np.isnan(first + second)
    weights = weights * both
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    return np.where(both, first, 0), np.where(both, second, 0), weights


def likeness(first: Any, second: Any, weights: Any = _WEIGHTS) -> Floats:
    """Normalised cross-correlation, less for patches whose contrast is lost in noise."""
    first, second, weights = _shared(first, second, weights)
    (first, one), (second, other) = _normalised(first, weights), _normalised(second, weights)
    correlation = np.vecdot(first * weights, second)
    return (correlation * (one * other / (one * other + 0.1 * _NOISE**2))[:, 0]).astype(float)


def contrast(values: Any) -> Floats:
    filled, _, weights = _shared(values, values, _WEIGHTS)
    return _normalised(filled, weights)[1][:, 0]


def core_mismatch(template: Any, seen: Any) -> Floats:
    """How much of the patch's contrast fails to match near the point itself, from 0."""
    template, seen, weights = _shared(template, seen, _WEIGHTS)
    difference = _normalised(template, weights)[0] - _normalised(seen, weights)[0]
    return (difference**2 * (weights > 0) @ _CORE / _CORE.sum()).astype(float)


@dataclass
class Patches:
    values: Any  # (N, samples)
    slopes: Any  # (N, 6, samples): how the normalised patch changes with each parameter
    hessians: Floats

    @classmethod
    def cut(cls, view: Searchable, poses: Floats) -> Patches:
        values = view.sample(poses)
        down, across = np.gradient(values.reshape(-1, _SIDE, _SIDE), axis=(1, 2))
        gradient = np.stack([across, down], axis=1).reshape(len(values), 2, -1)
        values[np.isnan(gradient).any(axis=1)] = np.nan
        filled, _, weights = _shared(values, values, _WEIGHTS)
        normal, spread = _normalised(filled, weights)
        gradient = np.nan_to_num(gradient) / spread[..., None]
        linear = np.einsum("nis,kis->nks", gradient, (_BASIS @ _GRID[:2]).astype(np.float32))
        slopes = np.concatenate([gradient, linear], axis=1)
        # What a change of brightness or contrast could explain says nothing about motion.
        for light in (np.ones_like(normal), normal):
            slopes -= (slopes @ (weights * light)[..., None]) * light[:, None]
        return cls(
            values, slopes, (slopes * weights[:, None] @ slopes.swapaxes(1, 2)).astype(float)
        )

    def __getitem__(self, rows: Ints) -> Patches:
        return Patches(self.values[rows], self.slopes[rows], self.hessians[rows])

    def __setitem__(self, rows: Ints, other: Patches) -> None:
        self.values[rows], self.slopes[rows], self.hessians[rows] = (
            other.values,
            other.slopes,
            other.hessians,
        )

    @property
    def vagueness(self) -> Floats:
        """How far, in samples, noise moves each patch's centre along its worst direction."""
        spread = contrast(self.values)
        covariance = np.linalg.inv(self.hessians + np.diag(_DAMPING / 100 + _STIFFNESS))[:, :2, :2]
        return np.sqrt(np.linalg.eigvalsh(covariance)[:, 1]) * np.hypot(_NOISE / spread, 0.05) / 10

    def align(self, view: Searchable, poses: Floats, rigid: bool = False) -> Floats:
        """The nearest poses that match. A rigid alignment only moves and turns them."""
        poses, moving = poses.copy(), np.arange(len(poses))
        solvers = np.linalg.inv(self.hessians + np.diag(_DAMPING + _STIFFNESS + rigid * _RIGIDITY))
        for _ in range(_STEPS):
            pose = poses[moving]
            template, seen, weights = _shared(self.values[moving], view.sample(pose), _WEIGHTS)
            error = _normalised(seen, weights)[0] - _normalised(template, weights)[0]
            pull = (self.slopes[moving] @ (weights * error)[..., None])[..., 0].astype(float)
            pull[:, 4:] += _STIFFNESS[4:] * _stretch(pose)
            step = (solvers[moving] @ pull[..., None])[..., 0]
            step[:, :2], step[:, 2:] = step[:, :2].clip(-3, 3), step[:, 2:].clip(-0.15, 0.15)
            linear = pose[..., :2] @ np.linalg.inv(np.eye(2) + np.tensordot(step[:, 2:], _BASIS, 1))
            poses[moving] = np.concatenate(
                [linear, pose[..., 2:] - linear @ step[:, :2, None]], axis=2
            )
            moving = moving[np.abs(step[:, :2]).max(axis=1) > 0.02]
            if not moving.size:
                break
        return poses

    def tried(
        self, row: int, view: Searchable, guesses: Floats, rigid: bool = False
    ) -> tuple[Floats, Floats, Any]:
        """One patch aligned from each guess: the poses, their likeness, and what is seen there."""
        patches = self[np.full(len(guesses), row)]
        poses = patches.align(view, guesses, rigid)
        seen = view.sample(poses)
        return poses, likeness(patches.values, seen), seen

    def search(
        self, row: int, view: Searchable, pose: Floats, reach: float
    ) -> list[tuple[float, Floats]]:
        """The best few (score, pose) within `reach` pixels of a pose, at its turn and scale."""
        scale = max(np.sqrt(abs(np.linalg.det(pose[:, :2]))), 1e-3)
        # The frame is shrunk to half the patch's resolution, and the patch turned to match it.
        step, half = 2 * scale, RADIUS // 2 - 1
        to_patch = np.column_stack([np.linalg.inv(pose[:, :2]) * step, (0, 0)])
        to_patch[:, 2] = RADIUS - to_patch[:, :2] @ (half, half)
        patch = self.values[row].reshape(_SIDE, _SIDE)
        patch = cv2.GaussianBlur(np.nan_to_num(patch, nan=np.nan_to_num(patch).mean()), (0, 0), 0.8)
        patch = resampled(patch, to_patch, (2 * half + 1,) * 2)
        low, high = np.maximum(pose[:, 2] - reach, 0), np.minimum(pose[:, 2] + reach, view.size)
        if (high <= low).any():
            return []
        to_frame = np.column_stack([np.eye(2) * step, low - half * step])
        size = ((high - low) // step + 2 * half + 1).astype(int).tolist()
        scores = view.matches(patch, to_frame, size)
        found = []
        for _ in range(4):
            _, score, _, peak = cv2.minMaxLoc(scores)
            found.append((score, np.column_stack([pose[:, :2], low + np.multiply(peak, step)])))
            cv2.circle(scores, peak, 3, (-1,), cv2.FILLED)
        return found

    def best_look_alike(self, row: int, view: Searchable, own: Floats) -> float:
        """How well a patch matches anywhere else on its own frame."""
        guesses = np.array([pose for _, pose in self.search(row, view, own, np.inf)] or [own])
        poses, scores, _ = self.tried(row, view, guesses)
        elsewhere = np.hypot(*(poses - own)[..., 2].T) > 3
        return float(scores[elsewhere].max(initial=0))


def _stretch(poses: Floats) -> Floats:
    """How far each pose is from a pure turn and zoom, in the last two of the basis."""
    (a, b), (c, d) = poses[..., :2].transpose(1, 2, 0)
    ratio = ((a - d) + 1j * (b + c)) / ((a + d) + 1j * (c - b) + 1e-12)
    return np.column_stack([ratio.real, ratio.imag])


def is_plausible(poses: Floats, spacings: Floats) -> Any:
    scale = np.sqrt(np.abs(np.linalg.det(poses[..., :2]))) / spacings
    return (np.hypot(*_stretch(poses).T) < 0.35) & (scale > 0.2) & (scale < 5)
