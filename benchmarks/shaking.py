"""A still, shaken by a known motion, so that a tracker's error can be measured."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

import vidlab as vl
from vidlab.arrays import Floats, Pixels


@dataclass(frozen=True)
class Shaken:
    path: Path
    matrices: Floats  # from the first frame to each

    def truth(self, xy: Any) -> Floats:
        """(F, N, 2) for (N, 2) positions on the first frame."""
        return (self.matrices[:, :2] @ np.column_stack([xy, np.ones(len(xy))]).T).swapaxes(1, 2)


def shaken(still: Pixels, path: Path, seed: int, length: int = 300, paint: Any = None) -> Shaken:
    """Shift, turn, scale, a change of light and noise, and then H.264. `paint` may draw over it."""
    random = np.random.default_rng(seed)

    def wander(size: float) -> Floats:
        slow, quick = (gaussian_filter1d(random.normal(size=length), s) for s in (20, 1))
        values = size * (slow / slow.std() + 0.35 * quick / quick.std())
        return values - values[0]

    height, width, _ = still.shape
    steps = [vl.Rotate(wander(3)), vl.Scale(np.exp(wander(0.04)))]
    steps += [vl.Translate(wander(width / 80), wander(width / 80))]
    steps += [
        vl.Crop(width * 3 // 8 * 2, height * 3 // 8 * 2),
        vl.Color(np.exp(wander(0.1)), np.exp(wander(0.06))),
    ]
    moved = vl.Recipe(*steps, fill="reflect", interpolation="cubic")(
        vl.Clip(still[None])[[0] * length]
    )
    frames, result = moved.numpy(), Shaken(path, moved.matrices @ np.linalg.inv(moved.matrices[0]))
    for number, frame in enumerate(frames):
        if paint:
            paint(frame, number, result)
        frame[:] = cv2.add(
            frame, 3 * random.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U
        )
    vl.Clip(frames).save(path, quality=68, overwrite=True, progress=lambda *_: None)
    return result


def corners(frame: Pixels, count: int) -> Floats:
    """Places that a person might click, away from the edges."""
    gray = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    allowed, (height, width) = np.zeros_like(gray), gray.shape
    allowed[height // 4 : -height // 4, width // 5 : -width // 5] = 1
    found = cv2.goodFeaturesToTrack(gray, count, 0.005, width / 20, mask=allowed)
    return found.reshape(-1, 2).astype(float) + 0.5


def chained_flow(clip: vl.Clip, xy: Floats) -> Floats:
    """OpenCV's Lucas-Kanade, from each frame to the next."""
    path: list[Any] = [(xy - 0.5).astype(np.float32)]
    grays = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip.to("cpu"))
    for before, after in itertools.pairwise(grays):
        path.append(cv2.calcOpticalFlowPyrLK(before, after, path[-1], path[-1].copy())[0])
    return np.array(path) + 0.5
