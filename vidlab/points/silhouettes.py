"""Following a plain thing, such as a ball or a marker, by its outline.

Its patch is mostly the ground behind it, which changes. Seen as how near each pixel is to the
thing's colour, it is the same white shape on black wherever it goes. A shape has more look-alikes
than a patch, so it has a say only once it has been seen to move over the ground.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Floats
from vidlab.points.patches import (
    RADIUS,
    Patches,
    View,
    is_plausible,
    likeness,
    resampled,
    upright,
)

_TOLERANCES = 33, 60  # levels from the colour at the outline: half way to the ground's, if in these
_FARTHEST = 80  # pixels from the point to the outline
_SMALLEST_AREA = 12
_ROOM = 1.5  # the patch's reach, over the shape's
_FAIR, _SURE, _CERTAIN, _INTACT = 0.8, 0.93, 0.97, 0.985  # likeness
_SHIFT, _NEAR, _AROUND = 3, 6, 24  # pixels from where it is expected
_OWN_MOTION = 3  # pixels over the ground, in about the last ten frames
_FIRST_FRAMES = 3  # after a key, on which it is taken not to be covered
_GROWTH_AT_REST, _GROWTH = 0.15, 0.6  # of its area; more is a cover, or a neighbour of its colour


@dataclass(frozen=True)
class _Keyed:
    """A frame as 255 where it has a colour, and 0 where it has another."""

    view: View
    color: Floats
    tolerance: float

    @property
    def size(self) -> tuple[int, ...]:
        return self.view.size

    def distances(self, rgb: Any) -> Any:
        """A change of brightness alone counts for less, as shade and light make those."""
        along = self.color / np.maximum(np.linalg.norm(self.color), 300)
        scales = np.eye(3) - 0.4 * np.outer(along, along)
        matrix = np.column_stack([scales, -scales @ self.color])
        offsets = cv2.transform(rgb.astype(np.float32), matrix)
        return cv2.sqrt(cv2.transform(offsets * offsets, np.ones((1, 3))))

    def matches(self, patch: Any, to_frame: Floats, size: Any) -> Any:
        """Not by correlation, for which the faintest speck would do."""
        misses = cv2.matchTemplate(self._region(to_frame, size), patch, cv2.TM_SQDIFF)
        return 1 - misses / (np.square(patch).sum() + 1)

    def _region(self, to_frame: Floats, size: Any) -> Any:
        distances = self.distances(resampled(self.view.rgb, to_frame, size))
        return cv2.GaussianBlur(255 * (1.5 - distances / self.tolerance).clip(0, 1), (7, 7), 1)

    def sample(self, poses: Floats) -> Any:
        corners = poses @ np.array([(1, 0, -RADIUS), (0, 1, -RADIUS), (0, 0, 1)])
        return np.array([self._region(each, (2 * RADIUS + 1,) * 2).ravel() for each in corners])


class Silhouette:
    """It holds no frame, which would keep that frame's whole chunk in memory."""

    def __init__(self, keyed: _Keyed, pose: Floats) -> None:
        self._pose, self._spacing = pose, pose[0, 0]
        self._color, self._tolerance = keyed.color, keyed.tolerance
        self._patch = Patches.cut(keyed, pose[None])
        self._inside = self._patch.values[0] > 0.8 * self._patch.values.max()
        self._given, self._shade = keyed.color, keyed.color - self._color_inside(keyed.view)
        self._area = _areas(self._patch.values, pose[None])[0]
        self._rival = self._patch.best_look_alike(0, keyed, pose)
        self._step, self._drift = np.zeros((2, 2))
        self._age, self._moves = 0, False

    @classmethod
    def at(cls, view: View, index: Floats, scale: float) -> Silhouette | None:
        """That of the plain thing under this pixel index, if there is one with no twin."""
        reach = round(_FARTHEST * scale)
        around = cv2.getRectSubPix(view.rgb, (2 * reach + 1,) * 2, index.tolist())
        color = np.median(around[reach - 1 : reach + 2, reach - 1 : reach + 2], axis=(0, 1))
        keyed = _Keyed(view, color, _TOLERANCES[0])
        for _ in range(2):  # the second time with what the first has learnt of thing and ground
            distances = keyed.distances(around)
            parts = cv2.connectedComponents((distances < keyed.tolerance).view(np.uint8))[1]
            own = (parts == parts[reach, reach]) & (parts > 0)
            extent = abs(np.argwhere(own) - reach).max(initial=0)
            if own.sum() < _SMALLEST_AREA or extent == reach:
                return None
            gaps = cv2.distanceTransform((~own).view(np.uint8), cv2.DIST_L1, 3)
            ground = np.percentile(distances[(gaps > 3) & (gaps < 12)], 20)
            tolerance = float(np.clip(ground / 2, *_TOLERANCES))
            keyed = _Keyed(view, np.median(around[own], axis=0), tolerance)
        found = cls(keyed, upright(index[None], max(_ROOM * extent, 8) / RADIUS)[0])
        return found if found._rival < _CERTAIN else None

    def correct(
        self, view: View, claim: Floats, sureness: float, ground: Callable[[], Floats]
    ) -> tuple[float, Floats] | None:
        """A likeness and a pose of spacing 1, if they are better than the index that is claimed.

        `sureness` is 0 if the claim is only a guess. `ground` gives the picture's 2×3 motion.
        """
        keyed, self._age = _Keyed(view, self._color, self._tolerance), self._age + 1
        was, claimed = self._pose[:, 2], np.column_stack([self._pose[:, :2], claim])
        here = sureness and likeness(self._patch.values, keyed.sample(claimed[None]))[0]
        if sureness > _CERTAIN and (here > _SURE or not self._moves):
            self._drift *= 0.9
            self._move(keyed, claimed, whole=True)
            return None
        if (found := self._find(keyed, anywhere=self._moves and not sureness)) is None:
            self._pose, self._step = claimed, np.zeros(2)
            # What it was last seen as may be half ground, so it is sought as it was given too.
            self._color = self._color + 0.1 * (self._given - self._color)
            return None
        score, pose = found
        self._move(keyed, pose, whole=self._moves)
        fresh = self._age <= _FIRST_FRAMES
        if not self._moves:
            # A cover or a look-alike makes one jump, so later frames count for a pixel at most.
            own = pose[:, 2] - ground() @ (*was, 1)
            self._drift = 0.9 * self._drift + own / (1 if fresh else max(1, np.hypot(*own)))
            self._moves = np.hypot(*self._drift) > _OWN_MOTION
        better = score > here + 0.003
        if (self._moves or fresh) and (better or not sureness):
            return score, pose / (self._spacing, self._spacing, 1)
        return None

    def _find(self, keyed: _Keyed, anywhere: bool) -> tuple[float, Floats] | None:
        expected = self._pose.copy()
        expected[:, 2] += self._step
        for reach in (_AROUND + np.hypot(*self._step), np.inf)[: 1 + anywhere]:
            peaks = self._patch.search(0, keyed, expected, reach)
            guesses = np.array([expected, *(pose for score, pose in peaks if score > 0.5)])
            poses, scores, seen = self._patch.tried(0, keyed, guesses)
            strayed = np.hypot(*(poses - expected)[..., 2].T)
            growth = abs(np.log(_areas(seen, poses) / self._area + 1e-9))
            bar = np.where(
                self._moves & (strayed < _NEAR), _FAIR, max(_SURE, (2 + self._rival) / 3)
            )
            good = (scores > bar) & (growth < (_GROWTH if self._moves else _GROWTH_AT_REST))
            # A part that is covered moves the rest's middle, by about this many pixels.
            good &= (growth * np.sqrt(self._area / np.pi) < _SHIFT) | (scores > _INTACT)
            good &= (
                (strayed <= reach) & keyed.view.holds(poses) & is_plausible(poses, self._spacing)
            )
            if good.any():
                best = (scores * good).argmax()
                return float(scores[best]), poses[best]
        return None

    def _move(self, keyed: _Keyed, pose: Floats, whole: bool) -> None:
        """Its colour follows the light, and its area follows while nothing can be covering it."""
        step, self._pose = (pose - self._pose)[:, 2], pose
        self._step = step * (np.hypot(*(step - self._step)) < _AROUND)
        if whole:
            self._area += 0.1 * (_areas(keyed.sample(pose[None]), pose[None])[0] - self._area)
        self._color = (self._color + self._color_inside(keyed.view) + self._shade) / 2

    def _color_inside(self, view: View) -> Floats:
        return view.colors(self._pose[None])[0, self._inside].mean(axis=0)


def _areas(seen: Any, poses: Floats) -> Floats:
    return seen.sum(axis=1) / 255 * abs(np.linalg.det(poses[..., :2]))
