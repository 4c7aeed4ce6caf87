"""Tracking points through a stream of frames: from given frames, or from corners it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import cv2
import numpy as np

from vidlab.arrays import Floats, Pixels
from vidlab.points.follower import Follower
from vidlab.points.patches import RADIUS, View
from vidlab.points.positions import Positions
from vidlab.recipe.curve import Track
from vidlab.recipe.point_steps import FEATURE_PREFIX

Frames: TypeAlias = Callable[[range], Iterable[Pixels]]

FEATURES = 48
_AGREEMENT = 4  # pixels; two keys' accounts of a frame that differ by more are not blended


def sweeps(keys: Mapping[str, Track], length: int) -> tuple[range, range]:
    """The frames that are read forwards, and then backwards."""
    given = [int(frame) for track in keys.values() for frame, xy in track.keys.items() if xy]
    return range(min(given, default=length), length), range(max(given, default=-1), -1, -1)


def track_keys(frames: Frames, length: int, keys: Mapping[str, Track]) -> dict[str, Positions]:
    """Each stretch between two keys depends on those two keys alone."""
    (ahead, ahead_score), (back, back_score) = (
        _sweep(frames, s, length, keys) for s in sweeps(keys, length)
    )
    tracked, everywhere = {}, np.arange(length)
    for slot, (name, track) in enumerate(keys.items()):
        marks = np.array([-np.inf, *track.keys, np.inf])
        following = np.searchsorted(marks, everywhere, "right")
        since, until = everywhere - marks[following - 1], marks[following] - everywhere
        first, second = ahead[:, slot], back[:, slot]
        with np.errstate(invalid="ignore"):
            share = np.nan_to_num(since / (since + until), nan=1.0)
        share = np.where(np.hypot(*(first - second).T) < _AGREEMENT, share, share.round())
        share[np.isnan(second[:, 0])], share[np.isnan(first[:, 0])] = 0, 1
        blend = np.where(share[:, None] % 1, first + share[:, None] * (second - first), second)
        xy = np.where(share[:, None] == 0, first, blend)
        for frame, given in track.keys.items():
            xy[int(frame)] = given or np.nan
        score = (1 - share) * ahead_score[:, slot] + share * back_score[:, slot]
        hidden = np.isnan(track.at(everywhere)[:, 0])
        tracked[name] = Positions(
            xy, out_of_shot=hidden, confidence=np.where(hidden, np.nan, score)
        )
    return tracked


def _sweep(
    frames: Frames, span: range, length: int, keys: Mapping[str, Track]
) -> tuple[Floats, Floats]:
    xy, scores = np.full((length, len(keys), 2), np.nan), np.zeros((length, len(keys)))
    follower, tracks = Follower(len(keys), recovers=True), list(keys.values())
    hidden = np.isnan([track.at(np.arange(length))[:, 0] for track in tracks]).T
    for number, frame in zip(span, frames(span), strict=True):
        view = View(frame)
        given = {slot: t.keys[number] for slot, t in enumerate(tracks) if t.keys.get(number)}
        follower.active[[*given]] = False
        follower.active &= ~hidden[number]
        follower.advance(view)
        if given:
            follower.begin(np.array([*given]), np.array([*given.values()]), view)
        xy[number], scores[number] = follower.positions, follower.likeness * follower.active
    return xy, scores.clip(0, 1)


def track_features(frames: Frames, length: int) -> dict[str, Positions]:
    """Corners all over the picture. A lost one's name goes to a new one, after a gap."""
    xy, follower = np.full((length, FEATURES, 2), np.nan), Follower(FEATURES, recovers=False)
    enough = FEATURES
    for number, frame in enumerate(frames(range(length))):
        view, idle = View(frame), np.flatnonzero(~follower.active)
        follower.advance(view)
        if follower.active.sum() <= 0.75 * enough and idle.size:
            corners = _new_corners(view, follower.positions, len(idle))
            if len(corners):
                follower.begin(idle[: len(corners)], corners, view)
            # After a wholesale loss, the slots that were not yet free are filled next frame.
            enough = FEATURES if len(corners) == len(idle) else int(follower.active.sum())
        xy[number] = follower.positions
    used = np.flatnonzero(~np.isnan(xy).all(axis=(0, 2)))
    return {f"{FEATURE_PREFIX}{slot + 1}": Positions(xy[:, slot]) for slot in used}


def _new_corners(view: View, taken: Floats, count: int) -> Floats:
    scale = max(1.0, min(view.size) / 360)
    small = cv2.resize(view.gray, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    apart, margin = int(np.sqrt(small.size / FEATURES) / 2) + 1, min(RADIUS, min(small.shape) // 4)
    allowed = np.zeros_like(small)
    allowed[margin : -margin or None, margin : -margin or None] = 1
    for x, y in (taken[~np.isnan(taken[:, 0])] / scale).astype(int).tolist():
        cv2.circle(allowed, (x, y), apart, (0,), cv2.FILLED)
    corners = cv2.goodFeaturesToTrack(small, count, 0.01, apart, mask=allowed, blockSize=7)
    return (
        np.empty((0, 2))
        if corners is None
        else (corners.reshape(-1, 2) + 0.5).astype(float) * scale
    )
