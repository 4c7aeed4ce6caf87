"""A folder of pictures as a clip."""

from __future__ import annotations

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from vidlab.errors import MediaError
from vidlab.files import file_errors
from vidlab.media.location import PICTURE_SUFFIXES, is_picture
from vidlab.media.memory import StillSource


class ImageFolder(StillSource):
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        with file_errors("read", folder):
            names = [path.name for path in folder.iterdir() if is_picture(path)]
        if not names:
            raise MediaError(f"{folder} holds no pictures ({', '.join(PICTURE_SUFFIXES)})")
        self._names = sorted(names, key=_natural_order)
        self.length = len(names)
        height, width, _ = self._read(0).shape
        self.size = width, height

    def _read(self, number: int) -> np.ndarray:
        path = self.folder / self._names[number]
        with file_errors("read", path):
            return read_picture(path, str(path))

    def frame(self, number: int) -> np.ndarray:
        pixels = self._read(number)
        if pixels.shape[1::-1] != self.size:
            raise MediaError(
                f"{self.folder / self._names[number]} is {pixels.shape[1]}×{pixels.shape[0]}, "
                f"but {self._names[0]} is {self.size[0]}×{self.size[1]}"
            )
        return pixels


def read_picture(file: Path | BinaryIO, name: str) -> np.ndarray:
    """Upright RGB. Sixteen-bit samples keep their high byte, and alpha is dropped."""
    try:
        with Image.open(file) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode == "F":
                raise ValueError("its samples are floats, whose range vidlab cannot know")
            if not image.mode.startswith("I"):
                return np.asarray(image.convert("RGB"))
            deep = np.asarray(image)
            if deep.min() < 0 or deep.max() > 0xFFFF:
                raise ValueError("its samples do not fit in 16 bits")
            return np.repeat((deep >> 8).astype(np.uint8)[..., None], 3, axis=2)
    except (ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MediaError(f"cannot read {name}: {error}") from None


def _natural_order(name: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", Path(name).stem.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
