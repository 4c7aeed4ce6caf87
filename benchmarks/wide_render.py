"""Every step and option, and unusual shapes. On the CPU the peer is an OpenCV loop."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import cv2
import numpy as np

import vidlab as vl
from benchmarks.measure import Row, median_ms
from benchmarks.workloads import noise
from vidlab import devices

Peer: TypeAlias = Callable[[Any, Any], Any]  # fills the second frame from the first
_TURN = vl.Rotate(20)


def _turn(flags: int = cv2.INTER_LINEAR, border: int = 0, scale: float = 1) -> Peer:
    def turn(frame: Any, out: Any) -> Any:
        size = frame.shape[1::-1]
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 20, scale)
        return cv2.warpAffine(frame, matrix, size, out, flags, border)

    return turn


def _blur(sigma: float) -> Peer:
    window = 2 * int(np.ceil(3 * sigma)) + 1
    return lambda frame, out: cv2.GaussianBlur(frame, (window, window), sigma, out)


def _turn_blur(frame: Any, out: Any) -> Any:
    return _blur(2)(_turn()(frame, None), out)


def _redact(frame: Any, out: Any) -> None:
    out[:] = frame
    cv2.circle(out, (900, 500), 80, (0, 0, 0), -1)


def _cases() -> Iterator[tuple[str, vl.Recipe, Peer | None]]:
    recipe, tilt = vl.Recipe, np.array([(1, 0.1, 0), (0, 1, 0), (1e-4, 0, 1)])
    yield "Rotate", recipe(_TURN), _turn()
    yield "Rotate, nearest", recipe(_TURN, interpolation="nearest"), _turn(cv2.INTER_NEAREST)
    yield "Rotate, cubic", recipe(_TURN, interpolation="cubic"), _turn(cv2.INTER_CUBIC)
    yield "Rotate, edge", recipe(_TURN, fill="edge"), _turn(border=cv2.BORDER_REPLICATE)
    yield "Rotate, reflect", recipe(_TURN, fill="reflect"), _turn(border=cv2.BORDER_REFLECT_101)
    yield (
        "Rotate and shrink to 0.4, antialiased",
        recipe(_TURN, vl.Scale(0.4), antialias=True),
        lambda frame, out: _turn(scale=0.4)(_blur(1)(frame, None), out),
    )
    yield (
        "Perspective",
        recipe(vl.Warp(tilt)),
        lambda frame, out: cv2.warpPerspective(frame, tilt, (1920, 1080), out),
    )
    pins = {"a": (930, 520), "b": (200, 200), "c": (1700, 200), "d": (900, 1000)}
    yield "Pin, four points", recipe(vl.Pin(pins)), None
    yield "Flip", recipe(vl.Flip()), lambda frame, out: cv2.flip(frame, 1, out)
    yield (
        "Crop",
        recipe(vl.Crop(1280, 720)),
        lambda frame, out: np.copyto(out, frame[180:900, 320:1600]),
    )
    yield (
        "Resize to 700×394",
        recipe(vl.Resize(700, 394)),
        lambda frame, out: cv2.resize(frame, (700, 394), out, interpolation=cv2.INTER_AREA),
    )
    mixing = np.full((3, 4), 0.3, np.float32)
    yield "Color", recipe(vl.Color(0.9, 1.1, 0.8, 20)), lambda a, out: cv2.transform(a, mixing, out)
    yield (
        "Sharpen",
        recipe(vl.Sharpen(1)),
        lambda frame, out: cv2.addWeighted(frame, 2, _blur(1)(frame, None), -1, 0, out),
    )
    yield "Redact", recipe(vl.Redact("a", 80)), _redact
    for sigma in (0.3, 2, 10, 50):
        yield f"Blur, σ {sigma}", recipe(vl.GaussianBlur(sigma)), _blur(sigma)


def rows(device: str) -> Iterator[Row]:
    share = 1 if device != "cpu" else 10  # the CPU gets a tenth of the frames
    with devices.using(device) as xp:
        row = functools.partial(_row, device=device, xp=xp)
        frames = xp.asarray(noise(120 // share, 1920, 1080))
        for name, recipe, peer in _cases():
            yield row(f"{len(frames)} × 1080p: {name}", frames, recipe, peer)
        both = vl.Recipe(_TURN, vl.GaussianBlur(2))
        yield row("Rotate + blur: strided BGR", frames[:, ::2, ::2, ::-1], both, _turn_blur)
        if device != "cpu":
            yield row("Rotate + blur: 120 × 1080p on the host", frames.get(), both, None)
        shapes = (1, 64, 64), (1, 1920, 1080), (10_000, 64, 64), (1000, 333, 217)
        for count, width, height in (*shapes, (60, 1080, 1920), (30, 3840, 2160)):
            frames = xp.asarray(noise(max(1, count // share), width, height))
            yield row(
                f"Rotate + blur: {len(frames):,} × {width}×{height}", frames, both, _turn_blur
            )


def _row(name: str, frames: Any, recipe: vl.Recipe, peer: Peer | None, device: str, xp: Any) -> Row:
    points = {"a": (900, 500), "b": (200, 200), "c": (1700, 200), "d": (900, 1000)}
    clip = vl.Clip(frames).to(device)
    clip = clip.with_points(points) if "Pin" in name or "Redact" in name else clip
    wait = (lambda: None) if xp is np else xp.cuda.runtime.deviceSynchronize
    timed = functools.partial(median_ms, wait=wait, seconds=0.1, warm_ups=1)
    row = Row(name, timed(lambda: recipe(clip).array()))
    if xp is not np or peer is None:
        row.floor_ms = timed(lambda: _copy(frames, xp))
        return row

    def loop() -> None:
        out = np.empty(recipe(clip).shape, np.uint8)
        for frame, into in zip(frames, out, strict=True):
            peer(frame, into)

    row.peer, row.peer_ms = "OpenCV loop", timed(loop)
    return row


def _copy(frames: Any, xp: Any) -> None:
    if isinstance(frames, np.ndarray):
        xp.array(frames)
    else:
        xp.cuda.alloc(frames.nbytes).copy_from_device(frames.data, frames.nbytes)
