"""The same work in NVIDIA DALI, as pipelines, which are its fastest form."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import Pipeline, fn, tensors, types

from benchmarks.workloads import SEQUENCE, WarpBlur
from vidlab.parallel import core_count


def pipeline(batch_size: int, on_gpu: bool, **options: Any) -> Any:
    # Without prefetching, a run times its own batch and no other.
    in_step = {"prefetch_queue_depth": 1, "exec_async": False, "exec_pipelined": False}
    options = options or in_step | {"exec_dynamic": False}
    return Pipeline(batch_size, core_count(), 0 if on_gpu else None, **options)


def _constant(batch: Any, dtype: Any) -> Any:
    ready = tensors.TensorListCPU(np.ascontiguousarray(batch, dtype))
    return fn.external_source(lambda: ready, no_copy=True)


def _warp_blur(frames: Any, work: WarpBlur, size: Any, argument: Callable[[Any, Any], Any]) -> Any:
    frames = fn.warp_affine(
        frames, matrix=argument(work.matrices(size), np.float32), fill_value=255
    )
    if not work.blurs:
        return frames
    sigma, window = argument(work.sigma, np.float32), argument(work.window, np.int32)
    return fn.gaussian_blur(frames, sigma=sigma, window_size=window)


def source(frames: Any) -> Any:
    device = "cpu" if isinstance(frames, np.ndarray) else "gpu"
    return fn.external_source(lambda: frames, device=device, layout="HWC", no_copy=True)


def from_memory(frames: Any, work: WarpBlur, **options: Any) -> Callable[[], Any]:
    with pipeline(len(frames), not isinstance(frames, np.ndarray), **options) as graph:
        graph.set_outputs(_warp_blur(source(frames), work, frames.shape[2:0:-1], _constant))
    return lambda: graph.run()[0]


def best_ms(frames: Any, work: WarpBlur, timed: Callable[..., float]) -> float:
    """The quicker of one batch at a time, and a steady stream of prefetched batches."""
    stream = from_memory(frames, work, prefetch_queue_depth=2)
    in_a_stream = timed(lambda: deque((stream() for _ in range(10)), maxlen=0), warm_ups=1) / 10
    return min(timed(from_memory(frames, work)), in_a_stream)


def decode(path: Path, length: int) -> Callable[[], Any]:
    with pipeline(length // SEQUENCE, True) as graph:
        graph.set_outputs(
            fn.readers.video(device="gpu", filenames=[str(path)], sequence_length=SEQUENCE)
        )
    return lambda: graph.run()[0]


def from_files(
    paths: Sequence[Path], crop: Any = None, shuffle: bool = False, **options: Any
) -> Callable[[], Any]:
    """Batches of 8 sequences at 384×216, warped and blurred."""
    region = {"roi_start": crop[1::-1], "roi_end": crop[:1:-1]} if crop else {}
    with pipeline(8, True, **options) as graph:
        frames = fn.readers.video_resize(
            device="gpu",
            filenames=list(map(str, paths)),
            sequence_length=SEQUENCE,
            size=(216, 384),
            dtype=types.UINT8,
            random_shuffle=shuffle,
            initial_fill=8,
            **region,
        )

        def per_frame(table: Any, dtype: Any) -> Any:
            return fn.per_frame(_constant([table] * 8, dtype))

        graph.set_outputs(_warp_blur(frames, WarpBlur(SEQUENCE), (384, 216), per_frame))
    return lambda: graph.run()[0]


def to_numpy(batch: Any) -> Any:
    return (batch.as_cpu() if hasattr(batch, "as_cpu") else batch).as_array()
