"""What sources hand to renderers: one stored picture, and how it becomes upright RGB."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from vidlab.arrays import DeviceArray, Floats, Ints, Size

Transfer: TypeAlias = Literal["pq", "hlg"]


class Orientation(NamedTuple):
    """What a player does to a stored picture, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False


UPRIGHT = Orientation()


@dataclass(frozen=True)
class Coding:
    """The meaning of a picture's samples."""

    size: Size  # as stored
    model: Literal["rgb", "gray", "yuv"] = "rgb"
    bits: int = 8
    chroma_step: tuple[int, int] = (1, 1)  # luma samples to one chroma sample, across and down
    chroma_centered: bool = False  # across; JPEG centres chroma, video puts it on the left sample
    luma_weights: tuple[float, float] = (0.299, 0.114)  # Kr and Kb
    full_range: bool = True
    hdr: Transfer | None = None
    orientation: Orientation = UPRIGHT

    @property
    def upright_size(self) -> Size:
        return self.size[::-1] if self.orientation.transpose else self.size

    def rgb_matrix(self) -> Floats:
        """3×4, from three samples to RGB between 0 and 1."""
        top, unit = 2**self.bits - 1, 2 ** (self.bits - 8)
        if self.model == "rgb":
            return np.eye(3, 4) / top
        red, blue = self.luma_weights
        green = 1 - red - blue
        from_cr, from_cb = 2 - 2 * red, 2 - 2 * blue
        mix = np.array(
            [(1, 0, from_cr), (1, -from_cb * blue / green, -from_cr * red / green), (1, from_cb, 0)]
        )
        mix[:, 1:] *= self.model == "yuv"
        mix /= top if self.full_range else np.multiply((219, 224, 224), unit)
        zero = np.multiply((0 if self.full_range else 16, 128, 128), unit)
        return np.column_stack([mix, -mix @ zero])

    def chroma_matrix(self) -> Floats:
        """2×3, from a luma sample's index to the chroma index at the same place."""
        x, y = 1 / self.chroma_step[0], 1 / self.chroma_step[1]
        return np.array([(x, 0, (x - 1) / 2 * self.chroma_centered), (0, y, (y - 1) / 2)])


class Surface(NamedTuple):
    """A picture that NVDEC left on the GPU, valid on its stream until the next one is asked for.

    Its rows are unpadded and deep samples fill the top of 16 bits. Subsampled chroma is
    interleaved; full-size chroma is planar.
    """

    address: int
    stream: Any
    more: bool = False  # it stays valid while the next one is, so both can go in one launch


class Picture(NamedTuple):
    coding: Coding
    samples: tuple[np.ndarray, ...] | Surface  # one RGB array, one grey plane, or Y, Cb and Cr


Run: TypeAlias = Generator[tuple[int, Picture], None, None]


class Source:
    """Numbered frames of one size."""

    size: Size  # upright, in stored pixels
    length: int
    held_on: str | None = None  # the device on which the frames are an array already, if any
    coding: Coding | None = None  # if it is known before any frame is read

    def view(self, device: str) -> DeviceArray | None:
        """The frames as (F, H, W, 3) with any strides, if they lie on this device or the host.

        They are ready for use on the current stream.
        """
        return None

    def runs(self, numbers: Ints, device: str, workers: int) -> list[Run]:
        """Share out sorted, distinct frames into runs that threads can read side by side."""
        raise NotImplementedError

    def workers(self, frames: int, device: str) -> int | None:
        """How many threads should read this many frames, if not one a core."""
        return None

    def fingerprint(self) -> bytes:
        """A digest of some of the content, which tells this footage from other footage."""
        raise NotImplementedError
