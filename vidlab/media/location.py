"""Where a source's bytes are, and the check that they are still the same."""

from __future__ import annotations

import hashlib
import io
import stat
from pathlib import Path
from typing import BinaryIO

from vidlab.errors import MediaError
from vidlab.files import file_errors

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_HEAD_BYTES = 256
_SAMPLE_BYTES = 1 << 16


class Location:
    """A regular file, or its bytes."""

    def __init__(self, where: Path | bytes) -> None:
        self.data = where if isinstance(where, bytes) else None
        self.path = None if isinstance(where, bytes) else where.absolute()
        self.name = str(where) if self.path else "the video's bytes"
        self.stamp = self._current_stamp()
        self.size = self.stamp[0]
        if not self.size:
            raise MediaError(f"cannot read {self.name}: it is empty")
        with self.open() as file:
            self.head = file.read(_HEAD_BYTES)

    def _current_stamp(self) -> tuple[int, int]:
        if self.path is None:
            return len(self.data or b""), 0
        with file_errors("read", self.name):
            status = self.path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MediaError(f"cannot read {self.name}: it is not a regular file")
        return status.st_size, status.st_mtime_ns

    def check_unchanged(self) -> None:
        if self._current_stamp() != self.stamp:
            raise MediaError(f"{self.name} has changed since it was opened; open it again")

    def unchanged_path(self) -> Path:
        assert self.path is not None
        self.check_unchanged()
        return self.path

    def open(self) -> BinaryIO:
        if self.data is not None:
            return io.BytesIO(self.data)
        with file_errors("read", self.name):
            return self.unchanged_path().open("rb")

    def fingerprint(self) -> bytes:
        """A digest of the first and last bytes, and the size."""
        with self.open() as file:
            head = file.read(_SAMPLE_BYTES)
            file.seek(max(0, self.size - _SAMPLE_BYTES))
            return hashlib.sha256(head + file.read() + str(self.size).encode()).digest()


def is_picture(path: Path) -> bool:
    # macOS leaves a hidden "._frame1.png" beside each picture on other file systems.
    return (
        path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
