"""The headline table on the CPU. Each peer has the same cores."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

import vidlab as vl
from benchmarks import dali
from benchmarks.measure import Row, checked, in_turns, median_ms
from benchmarks.workloads import WarpBlur, h264_file, noise

_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def rows(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    yield from _from_memory()
    yield from _file_to_file(footage, scratch)


def _warp(frame: Any, matrix: Any, into: Any = None) -> Any:
    return cv2.warpAffine(frame, matrix, frame.shape[1::-1], into, _INVERSE, borderValue=(255,) * 3)


def _from_memory() -> Iterator[Row]:
    frames, work, nudges = noise(240, 384, 216), WarpBlur(240), itertools.count(1)
    clip, recipe, ready = vl.Clip(frames), work.recipe(), np.empty_like(frames)
    tables = work.matrices((384, 216), origin=0.5), work.sigma, work.window.astype(int).tolist()

    def opencv_loop() -> Any:
        for frame, out, matrix, sigma, window in zip(frames, ready, *tables, strict=True):
            cv2.GaussianBlur(_warp(frame, matrix), (window, window), max(sigma, 1e-3), out)
        return ready

    got = recipe(clip).numpy()
    checked(opencv_loop(), got, 2)
    with_dali = dali.from_memory(frames, work)
    levels_off = checked(dali.to_numpy(with_dali()), got, 2)
    ms, fresh_ms, dali_ms, loop_ms = in_turns(
        functools.partial(median_ms, warm_ups=1, calls=2),
        lambda: recipe(clip).numpy(),
        lambda: work.recipe(next(nudges) / 1e4)(clip).numpy(),
        with_dali,
        opencv_loop,
    )
    name = "240 × 384×216, warp + blur"
    yield Row(name, ms, "DALI", dali_ms, "10×", fresh_ms, levels_off=levels_off)
    yield Row(name, ms, "OpenCV loop", loop_ms, "1.2×", fresh_ms, levels_off=levels_off)


def _file_to_file(footage: vl.Clip, scratch: Path) -> Iterator[Row]:
    source, work = h264_file(footage, scratch / "in.mp4", 1080, length=120), WarpBlur(120, False)
    matrices, ours, theirs = work.matrices((1920, 1080), 0.5), scratch / "a.mp4", scratch / "b.mp4"

    def with_vidlab() -> None:
        result = work.recipe()(vl.open(source, device="cpu"))
        result.save(ours, overwrite=True, progress=lambda *_: None)

    def encode(frames: Iterable[av.VideoFrame]) -> None:
        with av.open(str(theirs), "w") as writer:
            stream: Any = writer.add_stream("libx264", 25, {"preset": "veryfast", "crf": "18"})
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.thread_type = 1920, 1080, "AUTO"
            for frame in itertools.chain(frames, [None]):
                writer.mux(stream.encode(frame))

    def decoded() -> Iterator[av.VideoFrame]:
        with av.open(str(source)) as reader:
            reader.streams.video[0].codec_context.thread_type = "AUTO"
            yield from reader.decode(video=0)

    def warped() -> Iterator[av.VideoFrame]:
        for frame, matrix in zip(decoded(), matrices, strict=True):
            pixels = _warp(frame.to_ndarray(format="rgb24"), matrix)
            yield av.VideoFrame.from_ndarray(pixels, "rgb24")

    def codecs_alone() -> None:
        encode(frame for _, frame in zip(decoded(), ready, strict=True))

    ready = [frame.reformat(format="yuv420p") for frame in warped()]
    once = functools.partial(median_ms, warm_ups=0, calls=1)
    ms, codecs_ms, peer_ms = in_turns(once, with_vidlab, codecs_alone, lambda: encode(warped()))
    wanted = work.recipe()(vl.open(source))[::40].numpy()
    own, peers = (
        cv2.absdiff(vl.open(path)[::40].numpy(), wanted).mean() for path in (ours, theirs)
    )
    if own > 1.05 * peers:
        raise AssertionError(
            f"the saved file is {own:.2f} levels off on average, the peer's {peers:.2f}"
        )
    name = "1080p file, 120 frames, warp, to MP4"
    yield Row(name, ms, "PyAV + OpenCV loop", peer_ms, "1.5×")
    yield Row(name, ms, "Decoding and x264 alone, with the warp done before", codecs_ms)
