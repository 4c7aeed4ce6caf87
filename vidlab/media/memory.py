"""Frames that are an array already: the user's own, a loaded clip's, or a .npy file's."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import DeviceArray, Ints
from vidlab.errors import BadValueError, MediaError, about, brief
from vidlab.media.location import Location
from vidlab.picture import Coding, Picture, Run, Source

_DLPACK_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged
_BYTES_A_MAPPING = 4 << 20


class StillSource(Source):
    """A source whose frames can each be had alone, as RGB."""

    def frame(self, number: int) -> np.ndarray:
        raise NotImplementedError

    def frames(self, numbers: Ints) -> Iterator[np.ndarray]:
        return map(self.frame, numbers.tolist())

    def run_count(self, frames: int, workers: int) -> int:
        return min(frames, 4 * workers)

    def runs(self, numbers: Ints, device: str, workers: int) -> list[Run]:
        coding = Coding(self.size)

        def read(share: Ints) -> Run:
            for number, frame in zip(share.tolist(), self.frames(share), strict=True):
                yield number, Picture(coding, (frame,))

        # Each run is shorter than the one before, so that the threads end together.
        count, total = self.run_count(len(numbers), workers), len(numbers)
        borders = sorted({total - total * left**2 // count**2 for left in range(count + 1)})
        return [read(numbers[start:stop]) for start, stop in itertools.pairwise(borders)]

    def fingerprint(self) -> bytes:
        ends = b"".join(self.frame(n)[::4, ::4].tobytes() for n in (0, self.length - 1))
        return hashlib.sha256(ends).digest()


class ArraySource(StillSource):
    def __init__(
        self, frames: Any, channels: str = "rgb", fingerprint: bytes | None = None
    ) -> None:
        self._given, self._channels, self._fingerprint = as_array(frames), channels, fingerprint
        self.held_on: str = devices.device_of(self._given)
        with devices.using(self.held_on) as xp:
            self._frames = _rgb_view(self._given, channels, xp)
            # Whatever made the frames may still be running on the stream that is current now.
            self._ready = None if xp is np else xp.cuda.get_current_stream().record()
        self.length, height, width, _ = self._frames.shape
        self.size = width, height

    def __reduce__(self) -> tuple[Any, ...]:
        self._wait()
        return ArraySource, (self._given, self._channels, self._fingerprint)

    def _wait(self) -> None:
        if self._ready is not None:
            self._ready.synchronize()

    def view(self, device: str) -> DeviceArray | None:
        if self.held_on not in ("cpu", device):
            return None
        if self._ready is not None and not self._ready.done:
            with devices.using(device) as cupy:
                cupy.cuda.get_current_stream().wait_event(self._ready)
        return self._frames

    def frame(self, number: int) -> np.ndarray:
        self._wait()
        return devices.to_host(self._frames[number])

    def frames(self, numbers: Ints) -> Iterator[np.ndarray]:
        read = self._frames.__getitem__ if self.held_on == "cpu" else self.frame
        return map(read, numbers.tolist())

    def fingerprint(self) -> bytes:
        return self._fingerprint or super().fingerprint()


class NpySource(StillSource):
    """Maps the file anew every few frames, so that a long one takes no memory and no open file."""

    held_on = "cpu"

    def __init__(self, path: Path) -> None:
        self.location = Location(path)
        with about(str(path)):
            self.length, height, width, _ = self.view("cpu").shape
        self.size = width, height
        self._frames_a_mapping = max(1, _BYTES_A_MAPPING // (3 * width * height))

    def view(self, device: str) -> np.ndarray:
        """Mapped for as long as the array is kept."""
        return _rgb_view(self._mapped(), "rgb", np)

    def run_count(self, frames: int, workers: int) -> int:
        return min(super().run_count(frames, workers), 1 + frames // self._frames_a_mapping)

    def _mapped(self) -> np.ndarray:
        try:
            frames = np.load(self.location.unchanged_path(), mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError, OSError) as error:
            raise MediaError(f"it is not a whole .npy file of numbers ({error})") from None
        return as_array(frames)

    def frame(self, number: int) -> np.ndarray:
        return next(self.frames(np.array([number])))

    def frames(self, numbers: Ints) -> Iterator[np.ndarray]:
        count = self._frames_a_mapping
        for start in range(0, len(numbers), count):
            yield from map(self.view("cpu").__getitem__, numbers[start : start + count].tolist())


def as_array(frames: Any) -> DeviceArray:
    if isinstance(frames, np.ndarray):
        return np.asarray(frames)
    if hasattr(frames, "__dlpack_device__"):
        kind, number = frames.__dlpack_device__()
        device = devices.resolve(f"cuda:{number}") if kind in _DLPACK_CUDA else "cpu"
        with devices.using(device) as xp:
            try:
                return frames if isinstance(frames, xp.ndarray) else xp.from_dlpack(frames)
            except (BufferError, RuntimeError, TypeError) as error:
                raise BadValueError(f"the array cannot be shared by DLPack: {error}") from None
    if isinstance(frames, list | tuple) and frames:
        try:
            return np.stack(frames)
        except (ValueError, TypeError) as error:
            raise BadValueError(f"the frames do not stack into one array: {error}") from None
    raise BadValueError(
        f"a Clip wraps an array of frames, not {brief(frames)}; vl.open reads files"
    )


def check_channels(channels: str) -> None:
    if channels not in ("rgb", "bgr"):
        raise BadValueError(f"channels is 'rgb' or 'bgr', not {brief(channels)}")


def _rgb_view(frames: DeviceArray, channels: str, xp: Any) -> DeviceArray:
    check_channels(channels)
    if frames.dtype != np.uint8:
        advice = "(frames * 255).round()" if frames.dtype.kind == "f" else "(frames >> 8)"
        raise BadValueError(
            f"frames must be uint8, not {frames.dtype}, whose range vidlab cannot know. "
            f"Scale them to 0…255 first, for example {advice}.astype('uint8')"
        )
    shape = frames.shape
    if len(shape) == 3 and shape[2] == 3:
        raise BadValueError(f"shape {shape} is one colour picture; pass frames[None] for a clip")
    if len(shape) == 3:
        frames = frames[..., None]
    if frames.ndim != 4 or frames.shape[3] not in (1, 3) or 0 in shape:
        raise BadValueError(
            f"frames must have shape (frames, height, width, 3), or (frames, height, width) if "
            f"grey, and none of these 0, not {shape}. Put channels last and leave out alpha"
        )
    if frames.shape[3] == 1:
        return xp.broadcast_to(frames, (*shape[:3], 3))
    return frames[..., ::-1] if channels == "bgr" else frames
