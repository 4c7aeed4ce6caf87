"""Choosing a device, and getting memory on it."""

from __future__ import annotations

import atexit
import functools
import math
import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vidlab.arrays import DeviceArray, Pixels
from vidlab.errors import BadValueError, DeviceError, brief

_ALIGNMENT = 64  # JAX and TensorFlow take host memory without a copy only at this alignment
_SURELY_FITS = 64 << 20
_KEPT_SIZES = 32 << 20, 128 << 20  # malloc keeps smaller blocks itself
_ADVICE = "Take a slice, resize first, loop over the clip, or use clip.save(), which streams"

_spare: deque[Pixels] = deque(maxlen=1)

# glibc keeps freed memory only up to twice the largest block it has seen freed. Until it has seen a
# large one, each frame's temporaries come in new pages, which can triple a render's time.
np.empty(_KEPT_SIZES[0] - (1 << 20), np.uint8)


@functools.cache
def cuda_obstacle() -> str | None:
    """Why nothing can be rendered on a GPU, or None if it can."""
    _find_room_for_kernels()
    try:
        with warnings.catch_warnings(action="ignore"):
            import cupy
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return "CuPy is not installed; it comes with vidlab's cuda12 and cuda13 extras"
        return f"CuPy does not load: {error}"
    try:
        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return f"no NVIDIA GPU answers: {error}"
    try:
        cupy.cuda.nvrtc.getVersion()
    except Exception as error:
        return f"CuPy cannot compile kernels, as NVRTC does not load: {error}"
    return None


def _find_room_for_kernels() -> None:
    """CuPy caches them under the home folder, and does not load if that cannot be written."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111, as Path raises for a user with no home
    if "CUPY_CACHE_DIR" not in os.environ and not (home.is_dir() and os.access(home, os.W_OK)):
        os.environ["CUPY_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="vidlab-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


def resolve(device: str) -> str:
    """Turn what the user asked for into "cpu" or "cuda:N"."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", str(device))
    if not match:
        raise BadValueError(f"device is 'auto', 'cpu', 'cuda' or 'cuda:N', not {brief(device)}")
    if match[0] == "cpu" or (match[0] == "auto" and cuda_obstacle()):
        return "cpu"
    if obstacle := cuda_obstacle():
        raise DeviceError(f"device={device!r} needs a CUDA GPU, but {obstacle}")
    import cupy

    number = int(match[1]) if match[1] else cupy.cuda.runtime.getDevice()
    if number >= (count := gpu_count()):
        raise DeviceError(f"there is no {device}: this machine has {count} GPU(s)")
    return f"cuda:{number}"


def gpu_count() -> int:
    import cupy

    return int(cupy.cuda.runtime.getDeviceCount())


def gpu_number(device: str) -> int:
    return int(device.removeprefix("cuda:"))


def device_of(array: DeviceArray) -> str:
    return "cpu" if isinstance(array, np.ndarray) else f"cuda:{array.device.id}"


@contextmanager
def using(device: str) -> Iterator[Any]:
    """Make the device current on this thread, and yield its array module."""
    if device == "cpu":
        yield np
        return
    import cupy

    try:
        with cupy.cuda.Device(gpu_number(device)):
            yield cupy
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise DeviceError(f"{device} has too little free memory ({error}) {_ADVICE}") from None


def empty_pixels(shape: tuple[int, ...], device: str) -> DeviceArray:
    size = math.prod(shape)
    if device != "cpu":
        with using(device) as cupy:
            try:
                return cupy.empty(shape, np.uint8)
            except cupy.cuda.memory.OutOfMemoryError:
                raise _too_large(size, cupy.cuda.Device().mem_info[0], device) from None
    memory = _host_memory(size + _ALIGNMENT)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].reshape(shape)


def _host_memory(size: int) -> Pixels:
    """New pages cost as much as a simple step does, so the block freed last is used again."""
    if not _KEPT_SIZES[0] <= size <= _KEPT_SIZES[1]:
        return _new_host_memory(size)
    try:
        block = _spare.pop()
    except IndexError:
        block = None
    if block is None or len(block) != size:
        del block
        block = _new_host_memory(size)
    # Every view of this array holds it, and not the block, so it ends with the last of them.
    lent = np.frombuffer(block.data, np.uint8)
    weakref.finalize(lent, _spare.append, block)
    return lent


def free_spare_memory() -> None:
    _spare.clear()


def _new_host_memory(size: int) -> Pixels:
    # The system hands out more than it has, and kills the process once that is touched.
    if size > _SURELY_FITS:
        import psutil

        if size > (free := psutil.virtual_memory().available):
            raise _too_large(size, free, "the host")
    try:
        return np.empty(size, np.uint8)
    except MemoryError:
        raise _too_large(size, None, "the host") from None


def to_host(array: DeviceArray) -> Pixels:
    if isinstance(array, np.ndarray):
        return array
    from vidlab import transfer

    return transfer.to_host(array)


def _too_large(needed: int, free: int | None, where: str) -> DeviceError:
    room = "less" if free is None else f"{free / 1e9:,.1f} GB"
    need = f"these frames need {needed / 1e9:,.1f} GB of memory"
    return DeviceError(f"{need}, and {where} has {room} free. {_ADVICE}")
