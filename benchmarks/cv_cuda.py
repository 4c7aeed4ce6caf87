"""Warp and blur in CV-CUDA: variable-shape batches, into ready buffers, with ready tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cupy
import cvcuda
import numpy as np

from benchmarks.workloads import WarpBlur


def from_memory(frames: Any, work: WarpBlur, repeats: int = 1) -> Callable[[], Any]:
    """`frames` holds `repeats` clips of the work's length, one after another."""

    def table(rows: Any, dtype: Any) -> Any:
        return cvcuda.as_tensor(cupy.asarray(np.tile(rows, (repeats, 1)).astype(dtype)), "NC")

    arrays = frames, cupy.empty_like(frames), cupy.empty_like(frames)
    source, warped, blurred = (cvcuda.as_images(list(a), cvcuda.Format.RGB8) for a in arrays)
    matrices = table(work.matrices(frames.shape[2:0:-1], origin=0.5).reshape(-1, 6), np.float32)
    sigmas = table(np.column_stack([np.maximum(work.sigma, 1e-3)] * 2), np.float64)
    windows, widest = table(np.column_stack([work.window] * 2), np.int32), int(work.window.max())
    flags = int(cvcuda.Interp.LINEAR) | int(cvcuda.Interp.WARP_INVERSE_MAP)
    white = np.full(3, 255, np.float32)

    def run() -> Any:
        cvcuda.warp_affine_into(
            warped, source, matrices, flags, border_mode=cvcuda.Border.CONSTANT, border_value=white
        )
        cvcuda.gaussian_into(
            blurred, warped, (widest, widest), windows, sigmas, cvcuda.Border.REFLECT101
        )
        return arrays[2]

    return run
