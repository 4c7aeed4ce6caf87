"""The headline table on a GPU."""

from __future__ import annotations

import functools
import itertools
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import cupy
import numpy as np

import vidlab as vl
from benchmarks import cv_cuda, dali
from benchmarks.measure import Row, checked, median_ms
from benchmarks.workloads import (
    SEQUENCE,
    TUTORIAL_CROP,
    WarpBlur,
    h264_file,
    many_h264_files,
    noise,
)
from vidlab.media.cursors import pool as pool_of_decoders

timed = functools.partial(median_ms, wait=cupy.cuda.runtime.deviceSynchronize)


def machine() -> str:
    return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()


def rows(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    yield from _from_memory()
    yield from _from_files(footage, scratch)


def _render_row(
    name: str, work: WarpBlur, render: Callable[[vl.Recipe], Any], frames: Any, **peer: Any
) -> Row:
    recipe, nudges = work.recipe(), itertools.count(1)
    picks = np.arange(0, work.length, 7)
    wanted = recipe(vl.Clip(frames[: work.length].get()))[picks].numpy()
    got = render(recipe).reshape(frames.shape)[picks]
    copy = cupy.empty_like(frames)
    return Row(
        name,
        timed(lambda: render(recipe)),
        fresh_ms=timed(lambda: render(work.recipe(next(nudges) / 1e4))),
        floor_ms=timed(lambda: copy.data.copy_from_device(frames.data, frames.nbytes)),
        levels_off=checked(got, wanted, 1),
        **peer,
    )


def _from_memory() -> Iterator[Row]:
    frames, both, warp = cupy.asarray(noise(120, 1920, 1080)), WarpBlur(120), WarpBlur(120, False)
    loaded = vl.Clip(frames.get()).to("cuda").load()

    def from_loaded(recipe: vl.Recipe) -> Any:
        return recipe(loaded).array()

    def from_array(recipe: vl.Recipe) -> Any:
        return recipe(vl.Clip(frames)).array()

    run = cv_cuda.from_memory(frames, both)
    checked(_synchronised(run)[::7], from_loaded(both.recipe())[::7], 2)
    peer = {"peer": "CV-CUDA", "peer_ms": timed(run)}
    name = "120 × 1080p, warp + blur, from a"
    yield _render_row(f"{name} loaded clip", both, from_loaded, frames, target="5×", **peer)
    yield _render_row(f"{name} CuPy array", both, from_array, frames, target="3×", **peer)

    run = dali.from_memory(frames, warp)
    checked(dali.to_numpy(run())[::7], from_loaded(warp.recipe())[::7], 2)
    peer = {"peer": "DALI", "peer_ms": dali.best_ms(frames, warp, timed), "target": "2×"}
    yield _render_row(
        "120 × 1080p, warp alone, from a loaded clip", warp, from_loaded, frames, **peer
    )

    frames, work = cupy.asarray(noise(8 * SEQUENCE, 384, 216)), WarpBlur(SEQUENCE)
    clips = vl.Clip(frames).sequences(SEQUENCE)
    peer = {
        "peer": "CV-CUDA",
        "peer_ms": timed(cv_cuda.from_memory(frames, work, 8)),
        "target": "2×",
    }
    name = "8 × 30 × 384×216, warp + blur, `vl.stack`"
    yield _render_row(name, work, lambda recipe: vl.stack(map(recipe, clips)), frames, **peer)


def _synchronised(call: Callable[[], Any]) -> Any:
    result = call()
    cupy.cuda.runtime.deviceSynchronize()
    return result


def _from_files(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    large, small = (h264_file(footage, scratch / f"{height}.mp4", height) for height in (1080, 720))
    yield Row(
        "1080p H.264 file, 480 frames, to RGB, `vl.open` included",
        timed(lambda: vl.open(large).array()),
        "DALI",
        timed(dali.decode(large, 480), warm_ups=1),
        "6.5×",
        levels_off=checked(
            vl.open(large).array()[::37], vl.open(large, device="cpu")[::37].numpy(), 2
        ),
    )

    recipe = WarpBlur(SEQUENCE).recipe()

    def tutorial(device: str = "cuda") -> Any:
        clip = vl.open(small, device=device)[:240].resize(384, 216, crop=TUTORIAL_CROP)
        return vl.stack(map(recipe, clip.sequences(SEQUENCE)))

    yield Row(
        "720p H.264 file to 240 frames of 384×216, warp + blur",
        timed(tutorial),
        "DALI",
        timed(dali.from_files([small], TUTORIAL_CROP)),
        "4×",
        levels_off=checked(tutorial(), tutorial("cpu"), 2),
    )


def loader_rows(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    """Milliseconds for a shuffled batch of 8 × 30 frames at 384×216, with warp + blur."""
    files = many_h264_files(footage, scratch, 64)
    recipe = WarpBlur(SEQUENCE).recipe()
    varied = recipe.replace(steps=[vl.Rotate(vl.Random(-15, 15, period=20)), *recipe.steps])

    def per_batch(take: Callable[[], object], count: int = 128) -> float:
        """Over a whole epoch, since batches are decoded side by side and end in bursts."""
        return timed(lambda: [take() and None for _ in range(count)], warm_ups=1, calls=3) / count

    def batches(sources: Any, steps: vl.Recipe, **options: Any) -> Generator[Any, None, None]:
        loader = vl.Loader(sources, steps, length=SEQUENCE, batch_size=8, shuffle=True, **options)
        while True:
            yield from loader

    peer: dict[str, Any] = {
        "peer": "DALI",
        "peer_ms": per_batch(dali.from_files(files, shuffle=True, prefetch_queue_depth=2), 4),
    }
    pool_of_decoders.clear()
    cupy.get_default_memory_pool().free_all_blocks()
    free = cupy.cuda.Device().mem_info[0]
    with closing(batches(files, recipe, size=(384, 216))) as stream:
        batch = next(stream)
        source = vl.open(batch.files[0], device="cpu")[batch.frame_numbers[0]].resize(384, 216)
        off, ms = checked(batch.frames[0], recipe(source).numpy(), 2), per_batch(stream.__next__)
        memory = (free - cupy.cuda.Device().mem_info[0]) / 2**30
    yield Row(
        f"A batch from 64 720p files, in {memory:.1f} GiB", ms, target="7×", levels_off=off, **peer
    )
    clips = [vl.open(file)[:240].resize(384, 216).load() for file in files]
    ms, fresh = (per_batch(batches(clips, steps).__next__) for steps in (recipe, varied))
    yield Row("A batch from loaded Clips", ms, fresh_ms=fresh, target="200×", **peer)


def many_files_rows(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    """`vl.render_files`, and the same without the encoder and with a smaller result."""
    files, turn = many_h264_files(footage, scratch, 16), vl.Rotate(vl.Expr("30 * t"))
    work = "16 files of 480 frames of 720p, turned"

    def job(*steps: Any) -> None:
        output = tempfile.mkdtemp(dir=scratch)
        if failed := vl.render_files(
            vl.Recipe(*steps), files, output, progress=lambda *_: None
        ).failed:
            raise AssertionError(failed)

    def on_the_gpu() -> None:
        for file in files:
            vl.Recipe(turn)(vl.open(file)).array()

    yield Row(f"{work}, left on the GPU", timed(on_the_gpu, warm_ups=1, calls=1))
    once = functools.partial(timed, warm_ups=0, calls=1)
    yield Row(f"{work}, to MP4 at 384×216", once(lambda: job(vl.Resize(384, 216), turn)))
    yield Row(f"{work}, to MP4 at 720p", once(lambda: job(turn)))
