"""HDR to SDR, as two look-up tables and a matrix that both renderers read.

Signal → light (1 is the 203-nit reference white) → BT.709 primaries → knee → gamma 2.4.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidlab.arrays import Pixels
from vidlab.picture import Transfer

STEPS = 65535
PEAK = 4.0  # light above this is white
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_KNEE = 0.75
_TOE = (8 / 255) ** 2.4  # below it the curve is straight, as gamma's slope has no bound at black
BT2020_LUMA = (0.2627, 0.6780, 0.0593)
BT2020_TO_BT709 = np.array(
    [(1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)]
)


class ToneMap(NamedTuple):
    light: NDArray[np.float32]  # by signal · STEPS
    luma_power: float  # each channel is multiplied by its pixel's luminance to this power
    levels: Pixels  # by sqrt(light / PEAK) · STEPS


@functools.cache
def tone_map(transfer: Transfer) -> ToneMap:
    """The curves are those of ITU-R BT.2100."""
    signal = np.linspace(0, 1, STEPS + 1)
    if transfer == "pq":
        root = signal ** (32 / 2523)
        nits = 10000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (
            8192 / 1305
        )
        light, luma_power = nits / _WHITE_NITS, 0.0
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, upper)
        light, luma_power = scene * (_HLG_PEAK_NITS / _WHITE_NITS) ** (1 / 1.2), 0.2
    linear = PEAK * signal**2
    room = 1 - _KNEE
    shown = np.where(linear > _KNEE, _KNEE + room * np.tanh((linear - _KNEE) / room), linear)
    levels = 255 * np.where(shown < _TOE, shown * _TOE ** (1 / 2.4 - 1), shown ** (1 / 2.4))
    return ToneMap(light.astype(np.float32), luma_power, np.rint(levels).astype(np.uint8))
