"""Drawing points over frames."""

from __future__ import annotations

from collections.abc import Mapping

import cv2

from vidlab.arrays import Floats, Pixels

PALETTE = ("#f59e0b", "#22b8cf", "#f06595", "#51cf66", "#9775fa", "#ff7849", "#4dabf7", "#a9c92b")
_SUBPIXEL_BITS = 4


def color_of(index: int) -> tuple[int, ...]:
    return tuple(bytes.fromhex(PALETTE[index % len(PALETTE)][1:]))


def draw_points(frames: Pixels, points: Mapping[str, Floats], start: int = 0) -> None:
    """Draw a ringed dot for each point, in place. `frames[0]` is frame `start` of the points."""
    height, width = frames.shape[1:3]
    radius, unit = max(3.0, max(width, height) / 160), 1 << _SUBPIXEL_BITS
    for index, path in enumerate(points.values()):
        for frame, (x, y) in zip(frames, path[start:], strict=False):
            if -radius < x < width + radius and -radius < y < height + radius:
                center = round((x - 0.5) * unit), round((y - 0.5) * unit)
                for size, color in ((1.35, (0, 0, 0)), (1, color_of(index))):
                    reach = round(size * radius * unit)
                    cv2.circle(frame, center, reach, color, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
