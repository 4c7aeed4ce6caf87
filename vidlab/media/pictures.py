"""One RGB picture to and from a file's bytes.

OpenCV's encoders take BGR. The swap is made here and nowhere else.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from vidlab.arrays import Pixels
from vidlab.errors import MediaError
from vidlab.parallel import each_on_threads

_SAMPLES_A_THREAD = 1_000_000  # fewer do not repay starting one


def encode_jpeg(rgb: Pixels, quality: int = 85) -> bytes:
    return _encode(".jpg", rgb, cv2.IMWRITE_JPEG_QUALITY, quality)


def encode_all(pictures: Sequence[Pixels] | Pixels, quality: int | None) -> list[bytes]:
    """JPEGs of this quality, or without one PNGs, made on all cores."""
    encode = encode_png if quality is None else functools.partial(encode_jpeg, quality=quality)
    repaid = sum(each.size for each in pictures) // _SAMPLES_A_THREAD
    return each_on_threads(encode, pictures, max(1, repaid))


def encode_png(rgb: Pixels) -> bytes:
    return _encode(".png", rgb)


def _encode(suffix: str, rgb: Pixels, *options: int) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def read_picture(file: Path | BinaryIO, name: str) -> Pixels:
    """Upright RGB. Sixteen-bit samples keep their high byte, and alpha is dropped."""
    try:
        with Image.open(file) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode == "F":
                raise ValueError("its samples are floats, whose range vidlab cannot know")
            if not image.mode.startswith("I"):
                return np.asarray(image if image.mode == "RGB" else image.convert("RGBA"))[..., :3]
            deep = np.asarray(image)
            if deep.min() < 0 or deep.max() > 0xFFFF:
                raise ValueError("its samples do not fit in 16 bits")
            return np.repeat((deep >> 8).astype(np.uint8)[..., None], 3, axis=2)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MediaError(f"cannot read {name}: {error}") from None
