"""A series of picture files as a clip."""

from __future__ import annotations

import io
import re
from pathlib import Path

from vidlab.arrays import Pixels
from vidlab.errors import MediaError
from vidlab.files import file_errors
from vidlab.media.location import PICTURE_SUFFIXES, is_picture
from vidlab.media.memory import StillSource
from vidlab.media.pictures import read_picture
from vidlab.parallel import core_count

_PIXELS_THAT_REPAY_A_THREAD = 2_000_000  # where a GPU renders, and threads only decode


class _PictureSeries(StillSource):
    def __init__(self, length: int) -> None:
        self.length = length
        height, width, _ = self._read(0).shape
        self.size = width, height

    def workers(self, frames: int, device: str) -> int | None:
        repaid = 1 + frames * self.size[0] * self.size[1] // _PIXELS_THAT_REPAY_A_THREAD
        return None if device == "cpu" else min(repaid, core_count())

    def _name(self, number: int) -> str:
        raise NotImplementedError

    def _read(self, number: int) -> Pixels:
        raise NotImplementedError

    def frame(self, number: int) -> Pixels:
        pixels = self._read(number)
        if pixels.shape[1::-1] != self.size:
            raise MediaError(
                f"{self._name(number)} is {pixels.shape[1]}×{pixels.shape[0]}, "
                f"but the first picture is {self.size[0]}×{self.size[1]}"
            )
        return pixels


class ImageFolder(_PictureSeries):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        with file_errors("read", folder):
            names = [path.name for path in folder.iterdir() if is_picture(path)]
        if not names:
            raise MediaError(
                f"{folder} holds no pictures ({', '.join(PICTURE_SUFFIXES)}), and a folder is read "
                "as the frames of one clip; videos are given one by one"
            )
        self._names = sorted(names, key=natural_order)
        super().__init__(len(names))

    def _name(self, number: int) -> str:
        return str(self._folder / self._names[number])

    def _read(self, number: int) -> Pixels:
        return read_picture(self._folder / self._names[number], self._name(number))


class EncodedPictures(_PictureSeries):
    def __init__(self, pictures: list[bytes], name: str, channels: str) -> None:
        self._pictures, self._origin, self._swapped = pictures, name, channels == "bgr"
        super().__init__(len(pictures))

    def _name(self, number: int) -> str:
        return f"{self._origin}, frame {number}"

    def _read(self, number: int) -> Pixels:
        pixels = read_picture(io.BytesIO(self._pictures[number]), self._name(number))
        return pixels[..., ::-1] if self._swapped else pixels


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Sorts frame9 before frame10."""
    pieces = re.split(r"(\d+)", Path(name).stem.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
