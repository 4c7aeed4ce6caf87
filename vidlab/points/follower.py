"""Following points from frame to frame without drift.

Optical flow only says where to look. Where a point is comes from aligning the patch of the frame on
which it was given, so errors do not add up, and a patch that no longer matches is lost.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Bools, Floats, Ints
from vidlab.points.patches import Patches, View, core_mismatch, is_plausible, likeness, upright

_SPACINGS = (1, 1.4, 2, 2.8)  # a patch with little texture is taken larger
_PRECISE = 0.06  # pixels
_SURE, _FAIR, _STEADY = 0.8, 0.6, 0.95  # likeness: to the given patch, and to the last frame's
_CORE_MISMATCH = 0.5
_NEAR = 6  # pixels from where a point is expected, within which a look-alike is unlikely
_FLOW = {"winSize": (21, 21), "maxLevel": 4}


class Follower:
    """Slots that each follow one point, through frames that come in either direction."""

    def __init__(self, slots: int, *, recovers: bool) -> None:
        self._recovers = recovers
        self.active: Bools = np.zeros(slots, bool)
        self.likeness = np.zeros(slots)  # 0 while a point is lost
        self._poses = upright(np.zeros((slots, 2)), 1)
        self._spacings, self._rivals = np.ones(slots), np.zeros(slots)
        self._usual = np.zeros(slots)  # 1 − likeness, lately
        self._patches: Patches | None = None
        self._last_seen: Any = None
        self._view: View | None = None

    @property
    def positions(self) -> Floats:
        """NaN where a point is lost or a slot is idle."""
        return np.where(
            (self.active & (self.likeness > 0))[:, None], self._poses[..., 2] + 0.5, np.nan
        )

    def begin(self, slots: Ints, xy: Floats, view: View) -> None:
        """Follow these positions on from the frame that was last advanced to."""
        base, xy = max(1.0, min(view.size) / 900), xy - 0.5
        spacings = np.full(len(slots), base)
        patches = Patches.cut(view, upright(xy, spacings))
        for larger in _SPACINGS[1:] if self._recovers else ():
            trial = Patches.cut(view, upright(xy, base * larger))
            now, then = patches.vagueness * spacings, trial.vagueness * base * larger
            rows = np.flatnonzero((now > _PRECISE * base) & (then < 0.8 * now))
            patches[rows], spacings[rows] = trial[rows], base * larger
        if self._patches is None:
            self._patches = patches[np.zeros(len(self.active), np.int64)]
            self._last_seen = self._patches.values.copy()
        self._patches[slots], self._last_seen[slots] = patches, patches.values
        self._poses[slots], self._spacings[slots] = upright(xy, spacings), spacings
        self.active[slots], self.likeness[slots], self._view = True, 1, view
        self._usual[slots] = 0.02
        for slot in slots.tolist() if self._recovers else ():
            self._rivals[slot] = self._best_look_alike(slot, view)

    def advance(self, view: View) -> None:
        before, self._view = self._view, view
        slots = np.flatnonzero(self.active)
        if before is None or self._patches is None or not slots.size:
            return
        was, self.likeness[slots] = self.likeness.copy(), 0
        start = self._poses.copy()
        held = slots[was[slots] > 0]
        if held.size:
            guesses = start[held]
            guesses[..., 2] = _flow(before, view, guesses[..., 2])[0]
            self._try(held, guesses, view, continuing=True)
        missing = slots[self.likeness[slots] == 0]
        if not missing.size or not (self._recovers or 2 * len(missing) > len(slots)):
            self.active[missing] = False
            return
        # A lost point is carried along by the rest of the picture, and looked for there.
        carried = _picture_motion(before, view) @ np.insert(start[missing], 2, (0, 0, 1), axis=1)
        self._poses[missing] = carried
        self._try(missing, carried, view)
        for slot in missing[self.likeness[missing] == 0].tolist():
            if self._recovers:
                self._search(slot, view)
            else:
                self.active[slot] = False

    def _try(self, slots: Ints, guesses: Floats, view: View, continuing: bool = False) -> None:
        """Align from these guesses, and take the poses that match."""
        assert self._patches is not None
        patches = self._patches[slots]
        poses = patches.align(view, guesses)
        seen = view.sample(poses)
        score, spacings = likeness(patches.values, seen), self._spacings[slots]
        expected = guesses if continuing else self._poses[slots]
        strayed = np.hypot(*(poses - expected)[..., 2].T) / spacings
        # A match is judged against how well this point usually matches. Far from where the point
        # is expected, it must also beat the patch's best look-alike.
        usual, near = self._usual[slots], strayed < _NEAR
        far = np.minimum(2 * np.minimum(usual, 0.03) + 0.005, (1 - self._rivals[slots]) / 3)
        good = 1 - score <= np.where(near, np.minimum(3 * usual + 0.04, 1 - _SURE), far)
        if continuing and self._recovers:
            # Looks that change slowly, as a turning face's do, are not a loss.
            steady = likeness(self._last_seen[slots], seen) > _STEADY
            good |= (score >= _FAIR) & (strayed < 1.5) & steady
        good &= core_mismatch(patches.values, seen) < np.maximum(
            _CORE_MISMATCH, 2.5 * (1 - score) * continuing
        )
        inside = ((poses[..., 2] >= -0.5) & (poses[..., 2] <= np.subtract(view.size, 0.5))).all(
            axis=1
        )
        good &= inside & is_plausible(poses, spacings) & (score > self.likeness[slots])
        taken = slots[good]
        self._usual[taken] += 0.05 * (1 - score - usual)[good]
        self._poses[taken], self.likeness[taken], self._last_seen[taken] = (
            poses[good],
            score[good],
            seen[good],
        )

    def _search(self, slot: int, view: View) -> None:
        assert self._patches is not None
        slots = np.array([slot])
        for reach in (48 * self._spacings[slot], np.inf):
            for score, pose in self._patches.search(slot, view, self._poses[slot], reach):
                if score > _FAIR and not self.likeness[slot]:
                    self._try(slots, pose[None], view)
            if self.likeness[slot]:
                return

    def _best_look_alike(self, slot: int, view: View) -> float:
        """How well the patch matches anywhere else on its own frame."""
        assert self._patches is not None
        own = self._poses[slot]
        guesses = np.array(
            [pose for _, pose in self._patches.search(slot, view, own, np.inf)] or [own]
        )
        patches = self._patches[np.full(len(guesses), slot)]
        poses = patches.align(view, guesses)
        elsewhere = np.hypot(*(poses - own)[..., 2].T) > 3
        return float(likeness(patches.values, view.sample(poses))[elsewhere].max(initial=0))


def _flow(before: View, after: View, indices: Floats) -> tuple[Floats, Bools]:
    start: Any = indices.astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before.evened, after.evened, start, start.copy(), **_FLOW
    )  # type: ignore[call-overload]
    return np.where(found, end, start), found[:, 0] > 0


def _picture_motion(before: View, after: View) -> Floats:
    """The 2×3 similarity that most of the picture moved by."""
    grid = (np.mgrid[1:9, 1:9].reshape(2, -1).T / 9) * before.size
    moved, found = _flow(before, after, grid)
    matrix: Any = (
        cv2.estimateAffinePartial2D(grid[found], moved[found])[0] if found.sum() > 3 else None
    )
    sane = matrix is not None and 0.7 < np.hypot(*matrix[:, 0]) < 1.4
    return matrix if sane else np.eye(2, 3)
