"""Handing jobs to the renderer of a device."""

from __future__ import annotations

from collections.abc import Sequence

from vidlab import devices
from vidlab.arrays import DeviceArray
from vidlab.render.jobs import Job


def render(jobs: Sequence[Job], shape: tuple[int, ...], device: str) -> DeviceArray:
    """A new (F, H, W, 3) array. On a GPU it is ready on the current stream.

    The CPU also makes the red plane alone, as (F, H, W), which is less work from grey sources.
    """
    out = devices.empty_pixels(shape, device)
    if device == "cpu":
        from vidlab.render import cpu

        cpu.render(jobs, out)
    else:
        from vidlab.render import cuda

        with devices.using(device):
            cuda.render(jobs, out, device)
    return out
