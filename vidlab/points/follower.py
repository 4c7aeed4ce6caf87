"""Following points from frame to frame without drift.

Optical flow only says where to look. Where a point is comes from aligning the patch of the frame on
which it was given, so errors do not add up, and a patch that no longer matches is lost.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Bools, Floats, Ints
from vidlab.points.patches import (
    Patches,
    View,
    contrast,
    core_mismatch,
    is_plausible,
    likeness,
    upright,
)
from vidlab.points.silhouettes import Silhouette

# A patch with little texture is taken larger: each spacing, where it is vaguer than so many pixels.
_SPACINGS = {1.4: 0.06, 2: 0.06, 2.8: 0.06, 4: 0.25, 5.6: 0.25}
_SURE, _FAIR, _STEADY = 0.8, 0.6, 0.95  # likeness: to the given patch, and to the last frame's
_CORE_MISMATCH = 0.5
_VAGUE = 0.25  # pixels; such a patch has look-alikes all over, so it is only sought nearby
_NEAR = 6  # pixels from where a point is expected, within which a look-alike is unlikely
_AROUND = 48  # pixels, beyond which a match must be far better than any look-alike
_TINT, _CONTRAST = 0.1, 0.5  # how far colour, and the logarithm of contrast, may have changed
_CORE = np.array([0.42, 0.42, 1])  # from a patch's pose to that of its middle
_CORE_PRECISE, _CORE_SURE, _CORE_CERTAIN = 0.35, 0.88, 0.98
_FLOW = {"winSize": (21, 21), "maxLevel": 4}


class Follower:
    """Slots that each follow one point, through frames that come in either direction."""

    def __init__(self, slots: int, *, recovers: bool) -> None:
        self._recovers = recovers
        self.active: Bools = np.zeros(slots, bool)
        self._vague: Bools = np.zeros(slots, bool)
        self.likeness = np.zeros(slots)  # 0 while a point is lost
        self._poses = upright(np.zeros((slots, 2)), 1)
        self._spacings, self._steps = np.ones(slots), np.zeros((slots, 2))
        self._rivals, self._core_bars = np.zeros((2, slots))  # likeness that a match must beat
        self._usual = np.zeros(slots)  # 1 − likeness, lately
        self._tints, self._last_tints = np.zeros((2, slots, 3))
        self._patches: Any = None
        self._cores: Any = None  # the patches' middles, for a small thing on a changing ground
        self._silhouettes: list[Silhouette | None] = [None] * slots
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
        for larger, precise in _SPACINGS.items() if self._recovers else ():
            trial = Patches.cut(view, upright(xy, base * larger))
            now, then = patches.vagueness * spacings, trial.vagueness * base * larger
            rows = np.flatnonzero((now > precise * base) & (then < 0.8 * now))
            patches[rows], spacings[rows] = trial[rows], base * larger
        if self._patches is None:
            self._patches, self._cores = (
                patches[np.zeros(len(self.active), np.int64)] for _ in "pc"
            )
            self._last_seen = self._patches.values.copy()
        self._patches[slots], self._spacings[slots], self._view = patches, spacings, view
        self._take(slots, poses := upright(xy, spacings), 1, patches.values, view.tints(poses))
        self._tints[slots], self._usual[slots] = self._last_tints[slots], 0.02
        self.active[slots], self._steps[slots] = True, 0
        if not self._recovers:
            return
        self._vague[slots] = patches.vagueness * spacings > _VAGUE * base
        self._cores[slots] = cores = Patches.cut(view, poses * _CORE)
        for slot, pose, vagueness in zip(slots.tolist(), poses, cores.vagueness, strict=True):
            self._rivals[slot] = self._patches.best_look_alike(slot, view, pose)
            rival = self._cores.best_look_alike(slot, view, pose * _CORE)
            self._silhouettes[slot] = Silhouette.at(view, pose[:, 2], base)
            self._core_bars[slot] = (
                np.clip(rival, _CORE_SURE, _CORE_CERTAIN) if vagueness < _CORE_PRECISE else np.inf
            )

    def advance(self, view: View) -> None:
        before, self._view = self._view, view
        slots = np.flatnonzero(self.active)
        if before is None or not slots.size:
            return
        was, self.likeness[slots] = self.likeness.copy(), 0
        start, ground = self._poses.copy(), functools.cache(lambda: _picture_motion(before, view))
        held = slots[was[slots] > 0]
        if held.size:
            guesses = start[held]
            guesses[..., 2] = _flow(before, view, guesses[..., 2])[0]
            self._try(held, guesses, view, ground)
            if self._recovers:
                self._try_cores(held, start, view)
            self._steps[held] = (self._poses - start)[held, :, 2]
        missing = slots[self.likeness[slots] == 0]
        if missing.size and (self._recovers or 2 * len(missing) > len(slots)):
            # A lost point is carried along by the rest of the picture, and looked for there.
            self._poses[missing] = carried = ground() @ np.insert(start[missing], 2, (0, 0, 1), 1)
            self._try(missing, carried, view)
        if not self._recovers:
            self.active &= self.likeness > 0
            return
        for slot in slots.tolist():
            self._try_silhouette(slot, view, ground)
            if not self.likeness[slot]:
                self._search(slot, view)

    def _try(
        self, slots: Ints, guesses: Floats, view: View, ground: Callable[[], Floats] | None = None
    ) -> None:
        """Align from these guesses, and take the poses that match.

        With the picture's motion, the points were held on the frame before.
        """
        patches, continuing = self._patches[slots], ground is not None
        poses = patches.align(view, guesses)
        seen = view.sample(poses)
        score, spacings = likeness(patches.values, seen), self._spacings[slots]
        expected = guesses if continuing else self._poses[slots]
        strayed = np.hypot(*(poses - expected)[..., 2].T) / spacings
        # A match is judged against how well this point usually matches. Far from where the point
        # is expected, it must also beat the patch's best look-alike.
        usual, near = self._usual[slots], strayed < _NEAR
        if ground:
            near &= ~self._are_dragged(slots, poses, ground)
        margin = np.where(strayed < _AROUND, 3, 10)
        far = np.minimum(2 * np.minimum(usual, 0.03) + 0.005, (1 - self._rivals[slots]) / margin)
        good = 1 - score <= np.where(near, np.minimum(3 * usual + 0.04, 1 - _SURE), far)
        if continuing and self._recovers:
            # Looks that change slowly, as a turning face's do, are not a loss.
            steady = likeness(self._last_seen[slots], seen) > _STEADY
            good |= (score >= _FAIR) & near & (strayed < 1.5) & steady
        good &= core_mismatch(patches.values, seen) < np.maximum(
            _CORE_MISMATCH, 2.5 * (1 - score) * continuing
        )
        good &= view.holds(poses) & is_plausible(poses, spacings) & (score > self.likeness[slots])
        if (good & ~near).any():
            change = np.log(contrast(seen) / contrast(self._last_seen[slots]))
            good &= near | (abs(change) < _CONTRAST)
        tints = view.tints(poses)
        good &= self._tints_fit(slots, tints, near)
        self._usual[slots[good]] += 0.05 * (1 - score - usual)[good]
        self._take(slots[good], poses[good], score[good], seen[good], tints[good])

    def _are_dragged(self, slots: Ints, poses: Floats, ground: Callable[[], Floats]) -> Bools:
        """Flow follows a cover's edge, in a step that neither the point nor the picture took."""
        was, near = self._poses[slots, :, 2], _NEAR * self._spacings[slots]
        dragged = np.hypot(*(poses[..., 2] - was - self._steps[slots]).T) > near
        if dragged.any():
            carried = np.insert(was, 2, 1, axis=1) @ ground().T
            dragged &= np.hypot(*(poses[..., 2] - carried).T) > near
        return dragged & self._steps[slots].any(axis=1)

    def _tints_fit(self, slots: Ints, tints: Floats, near: Any) -> Bools:
        """The colour is the given one; or, near where the point was, the one that it last had."""
        given, last = (
            np.linalg.norm(tints - known[slots], axis=1) < _TINT
            for known in (self._tints, self._last_tints)
        )
        return given | (near & last)

    def _take(self, slots: Ints, poses: Floats, scores: Any, seen: Any, tints: Floats) -> None:
        self._poses[slots], self.likeness[slots] = poses, scores
        self._last_seen[slots], self._last_tints[slots] = seen, tints

    def _try_cores(self, slots: Ints, start: Floats, view: View) -> None:
        """Where the whole patch is lost, or has stayed with the ground, its middle may go on."""
        here = likeness(self._cores.values[slots], view.sample(self._poses[slots] * _CORE))
        doubted = (here < _CORE_SURE) | (self.likeness[slots] == 0)
        for slot in slots[doubted & (self._core_bars[slots] < 1)].tolist():
            # Its first step could be of any size.
            reach = _NEAR * self._spacings[slot] * (1 if self._steps[slot].any() else 3)
            expected = start[slot] * _CORE
            expected[:, 2] += self._steps[slot]
            found = self._cores.search(slot, view, expected, reach)
            guesses = np.array([expected, *(pose for _, pose in found)])
            poses, scores, _ = self._cores.tried(slot, view, guesses, rigid=True)
            rows, poses = np.full(len(guesses), slot), poses / _CORE
            tints, near = view.tints(poses), np.hypot(*(poses - expected)[..., 2].T) < reach
            scores *= near & view.holds(poses) & self._tints_fit(rows, tints, near)
            best = [scores.argmax()]
            apart = np.hypot(*(poses[best[0]] - self._poses[slot])[:, 2]) > 1.5
            if scores[best] > self._core_bars[slot] and (apart or not self.likeness[slot]):
                seen = view.sample(poses[best])
                self._take(rows[:1], poses[best], scores[best], seen, tints[best])

    def _try_silhouette(self, slot: int, view: View, ground: Callable[[], Floats]) -> None:
        silhouette, claim = self._silhouettes[slot], self._poses[slot, :, 2]
        if found := silhouette and silhouette.correct(view, claim, self.likeness[slot], ground):
            poses = found[1][None] * (self._spacings[slot], self._spacings[slot], 1)
            self._take(np.array([slot]), poses, found[0], view.sample(poses), view.tints(poses))

    def _search(self, slot: int, view: View) -> None:
        slots = np.array([slot])
        for reach in (_AROUND * self._spacings[slot], np.inf)[: 1 if self._vague[slot] else 2]:
            for score, pose in self._patches.search(slot, view, self._poses[slot], reach):
                if score > _FAIR and not self.likeness[slot]:
                    self._try(slots, pose[None], view)
            if self.likeness[slot]:
                return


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
