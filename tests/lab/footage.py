"""A small clip in which every pixel and every frame looks different."""

import cv2
import numpy as np

SIZE = (128, 72)
FRAMES = 60


def pattern(frames=FRAMES):
    frame, y, x = np.ogrid[:frames, : SIZE[1], : SIZE[0]]
    checks = ((x + frame) // 8 + y // 8) % 2 * 160 + frame % 90
    return np.stack(np.broadcast_arrays(2 * x, 3 * y, checks), axis=-1).astype(np.uint8)


SPOT = (64, 36)
COVERED = range(20, 30)
SHAKE = np.vstack([(0, 0), np.random.default_rng(1).integers(-2, 3, (FRAMES - 1, 2))])


def shaky():
    """A texture that SHAKE moves. What begins at SPOT is behind a grey patch while COVERED."""
    noise = np.random.default_rng(0).integers(0, 256, (18, 28, 3), np.uint8)
    still = cv2.resize(noise, (SIZE[0] + 8, SIZE[1] + 8), interpolation=cv2.INTER_CUBIC)
    frames = np.stack([still[4 - y :, 4 - x :][: SIZE[1], : SIZE[0]] for x, y in SHAKE])
    frames[COVERED, 20:52, 48:80] = 128
    return frames
