"""A small clip in which every pixel and every frame looks different."""

import numpy as np

SIZE = (128, 72)
FRAMES = 60


def pattern(frames=FRAMES):
    frame, y, x = np.ogrid[:frames, : SIZE[1], : SIZE[0]]
    checks = ((x + frame) // 8 + y // 8) % 2 * 160 + frame % 90
    return np.stack(np.broadcast_arrays(2 * x, 3 * y, checks), axis=-1).astype(np.uint8)
