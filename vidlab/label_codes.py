"""A mask's labels as pixels and back: a label's low byte as grey, or its low three as RGB."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray
from vidlab.errors import BadValueError
from vidlab.parallel import each_on_threads

_LABELS = 1 << 24
_BYTES_A_THREAD = 1 << 20  # of one frame


class Span(NamedTuple):
    """The range of some labels and of 0, which is the fill. The top codes are negative labels."""

    lowest: int
    highest: int

    @classmethod
    def around(cls, *labels: int) -> Span:
        lowest, highest = min(0, *labels), max(0, *labels)
        if highest - lowest >= _LABELS:
            raise BadValueError(f"mask labels may span {_LABELS:,}, not {lowest:,} to {highest:,}")
        return cls(lowest, highest)

    @property
    def fits_a_byte(self) -> bool:
        return self.highest - self.lowest < 256

    def encoded(self, labels: DeviceArray) -> DeviceArray:
        """New pixels, of one channel or three."""
        with devices.using(devices.device_of(labels)) as xp:
            if self.fits_a_byte:
                return labels.astype(np.uint8, order="C")[..., None]
            pixels = xp.empty((*labels.shape, 3), np.uint8)
            for frame, codes in zip(labels, pixels, strict=True):
                _drop_top_byte(xp.ascontiguousarray(frame, "<i4")[..., None].view(np.uint8), codes)
            return pixels

    def decoded(self, pixels: DeviceArray, dtype: np.dtype[Any]) -> DeviceArray:
        """The labels. The pixels are used up, and their memory may be the result's."""
        if dtype.itemsize == 1:
            return pixels[..., 0].astype(np.uint8, order="C", copy=False).view(dtype)
        with devices.using(devices.device_of(pixels)) as xp:
            labels = xp.empty(pixels.shape[:3], dtype)
        if isinstance(pixels, np.ndarray):  # a frame at a time, which stays in the cache
            threads = 1 + labels[0].nbytes // _BYTES_A_THREAD
            each_on_threads(
                lambda n: self._decode(pixels[n], labels[n]), range(len(labels)), threads
            )
        else:
            self._decode(pixels, labels)
        return labels

    def _decode(self, pixels: DeviceArray, labels: DeviceArray) -> None:
        codes, count = (pixels[..., 0], 256) if self.fits_a_byte else (_words(pixels), _LABELS)
        codes += -self.lowest
        codes &= count - 1
        labels[...] = codes
        if self.lowest:
            labels += self.lowest


def _words(pixels: DeviceArray) -> DeviceArray:
    """Each pixel's bytes as the low three of an integer."""
    if isinstance(pixels, np.ndarray):
        import cv2

        return cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA).view("<i4")[..., 0]
    low, middle, high = (pixels[..., byte].astype(np.int32) for byte in range(3))
    return low | middle << 8 | high << 16


def _drop_top_byte(words: DeviceArray, pixels: DeviceArray) -> None:
    if isinstance(words, np.ndarray):
        import cv2

        cv2.cvtColor(words, cv2.COLOR_RGBA2RGB, pixels)  # NumPy would go a pixel at a time
    else:
        pixels[...] = words[..., :3]
