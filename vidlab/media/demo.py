"""The built-in clip: a balloon drifting over hills, drawn here and encoded on first use."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import platformdirs

from vidlab.arrays import Pixels
from vidlab.errors import MediaError
from vidlab.files import atomic_write
from vidlab.media.encoders import Footage, encode

WIDTH, HEIGHT, LENGTH, FPS = 1280, 720, 240, 30
_FILE_NAME = "demo-1.mp4"  # a new drawing needs a new name
_BITS = 4  # of subpixel position, so that slow motion does not step
# Far to near: the ridge's height, its colour, and how many pixels a frame it passes by.
_HILLS = [(400, (122, 142, 186), 0), (490, (78, 128, 138), 1), (585, (58, 118, 78), 2)]
_STRIPES = [(232, 72, 64), (255, 238, 200), (250, 176, 48), (255, 238, 200), (232, 72, 64)]


def demo_video() -> Path | bytes:
    """The cached file; or its bytes, where the cache cannot be written."""
    path = platformdirs.user_cache_path("vidlab") / _FILE_NAME
    if path.is_file():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as draft:
            _write(draft)
    except (OSError, MediaError):
        with tempfile.TemporaryDirectory() as scratch:
            return _write(Path(scratch, _FILE_NAME)).read_bytes()
    return path


def _write(path: Path) -> Path:
    footage = Footage((WIDTH, HEIGHT), np.arange(LENGTH) / FPS, FPS, _frames())
    encode(path, ".mp4", footage, 75, {"g": FPS})
    return path


def _frames() -> Iterator[Pixels]:
    random = np.random.default_rng(7)
    sky = _sky(random)
    hills = [(*_hill(random, ridge, color, speed), speed) for ridge, color, speed in _HILLS]
    for number in range(LENGTH):
        frame = sky.copy()
        for layer, mask, speed in hills:
            view = np.s_[:, number * speed : number * speed + WIDTH]
            cv2.copyTo(layer[view], mask[view], frame)
        phase = 2 * np.pi * number / LENGTH
        _balloon(frame, 640 - 300 * np.cos(phase), 270 + 50 * np.sin(2 * phase))
        label = f"frame {number:03}"
        cv2.putText(
            frame, label, (40, 150), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 3, cv2.LINE_AA
        )
        yield frame[None]


def _sky(random: np.random.Generator) -> Any:
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    dawn = np.clip(y / 460, 0, 1)[..., None] ** 1.6
    sky = (1 - dawn) * (52, 108, 196) + dawn * (255, 206, 160)
    distance = np.hypot(x - 1020, y - 230)[..., None]
    sun = np.maximum(0.55 * np.exp(-distance / 130), np.clip(52 - distance, 0, 1))
    sky += sun * ((255, 250, 225) - sky)
    clouds = np.clip(
        _noise(random, WIDTH, (160, 48)) + 0.4 * _noise(random, WIDTH, (48, 20)) - 0.7, 0, 1
    )
    return cv2.convertScaleAbs(sky + 0.6 * clouds[..., None] * (255 - sky))


def _hill(random: np.random.Generator, ridge: int, color: Any, speed: int) -> tuple[Any, Any]:
    width = WIDTH + LENGTH * speed
    x = np.arange(width)
    top: Any = ridge + sum(
        size * np.sin(x / length + random.uniform(0, 7))
        for size, length in ((34, 210), (16, 83), (4, 31))
    )
    mask = (np.arange(HEIGHT)[:, None] > top).astype(np.uint8)
    shade = (
        1 + 0.05 * _noise(random, width, (70, 26)) + 0.02 * speed * _noise(random, width, (7, 5))
    )
    layer = cv2.convertScaleAbs(shade[..., None] * color)
    for left in random.integers(0, width, 16 * speed):
        foot, size = top[left] + random.uniform(12, 90), speed * random.uniform(16, 26)
        tree = (np.array([(0, -2), (-0.5, 0), (0.5, 0)]) * size + (left, foot)).astype(np.int32)
        cv2.fillConvexPoly(layer, tree, np.multiply(color, 0.55).tolist(), cv2.LINE_AA)
        cv2.fillConvexPoly(mask, tree, 1)
    return layer, mask


def _noise(random: np.random.Generator, width: int, grain: tuple[int, int]) -> Any:
    coarse = random.standard_normal((HEIGHT // grain[1] + 2, width // grain[0] + 2), np.float32)
    return cv2.resize(coarse, (width, HEIGHT), interpolation=cv2.INTER_CUBIC)


def _balloon(frame: Pixels, x: float, y: float) -> None:
    def fill(outline: Any, color: tuple[int, int, int]) -> None:
        corners = np.rint((np.add(outline, (x, y))) * 2**_BITS).astype(np.int32)
        cv2.fillPoly(frame, [corners], color, cv2.LINE_AA, _BITS)

    for side in (-1, 1):
        fill([(side * 22, 100), (side * 24, 100), (side * 16, 135), (side * 14, 135)], (70, 50, 40))
    fill([(-19, 133), (19, 133), (15, 162), (-15, 162)], (140, 90, 50))
    angle = np.linspace(0, 0.86 * np.pi, 40)
    down, across = (
        -100 * np.cos(angle) + 14 * (angle / np.pi) ** 2,
        92 * np.sin(angle) * (1 - 0.5 * (angle / np.pi) ** 3),
    )
    seams = np.sin(np.linspace(-np.pi / 2, np.pi / 2, len(_STRIPES) + 1))
    for left, right, color in zip(seams, seams[1:], _STRIPES, strict=False):
        fill(
            np.column_stack([np.r_[left * across, right * across[::-1]], np.r_[down, down[::-1]]]),
            color,
        )
