"""Drawing labels over frames."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np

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


def draw_boxes(frames: Pixels, boxes: Mapping[str, Floats]) -> None:
    for index, rows in enumerate(boxes.values()):
        for frame, box in zip(frames, rows, strict=True):
            if not np.isnan(box).any():
                left, top, right, bottom = (
                    np.clip(box, -9, max(frame.shape) + 9).round().astype(int).tolist()
                )
                cv2.rectangle(frame, (left, top), (right - 1, bottom - 1), color_of(index), 2)


def draw_masks(frames: Pixels, masks: np.ndarray) -> None:
    """Tint each label but 0 in a colour of its own."""
    colors = np.array([color_of(index) for index in range(len(PALETTE))], np.uint8)
    for frame, labels in zip(frames, masks, strict=True):
        tint = cv2.addWeighted(frame, 0.55, colors[labels.astype(np.int64) % len(colors)], 0.45, 0)
        cv2.copyTo(tint, (labels != 0).view(np.uint8), frame)
