"""Every step and option, and unusual shapes, each beside its quickest peer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import vidlab as vl
from benchmarks.measure import Row, in_turns, median_ms
from benchmarks.peer_steps import TILT, CvCuda, Dali, OpenCv, Operation
from benchmarks.workloads import noise
from vidlab import devices

_POINTS = {"a": (900, 500), "b": (200, 200), "c": (1700, 200), "d": (900, 1000)}
_TURN = vl.Rotate(20)


def _turn(sampling: str = "linear", border: str = "constant", scale: float = 1) -> Operation:
    return "turn", sampling, border, scale


def _cases() -> Iterator[tuple[str, vl.Recipe, list[Operation]]]:
    recipe = vl.Recipe
    yield "Rotate", recipe(_TURN), [_turn()]
    yield "Rotate, nearest", recipe(_TURN, interpolation="nearest"), [_turn("nearest")]
    yield "Rotate, cubic", recipe(_TURN, interpolation="cubic"), [_turn("cubic")]
    for border in ("edge", "reflect"):
        yield f"Rotate, {border}", recipe(_TURN, fill=border), [_turn(border=border)]
    shrunk = recipe(_TURN, vl.Scale(0.4), antialias=True)
    yield "Rotate and shrink to 0.4, antialiased", shrunk, [("blur", 1.15), _turn(scale=0.4)]
    yield "Perspective", recipe(vl.Warp(TILT)), [("tilt",)]
    pins = _POINTS | {"a": (930, 520)}
    yield "Pin, four points", recipe(vl.Pin(pins)), [("pin", [*_POINTS.values()], [*pins.values()])]
    yield "Flip", recipe(vl.Flip()), [("flip",)]
    yield "Crop", recipe(vl.Crop(1280, 720)), [("crop",)]
    for size in (224, 224), (700, 394), (1280, 720), (2560, 1440):
        yield f"Resize to {size[0]}×{size[1]}", recipe(vl.Resize(*size)), [("resize", *size)]
    yield "Color", recipe(vl.Color(0.9, 1.1, 0.8, 20)), [("color",)]
    yield "Sharpen", recipe(vl.Sharpen(1)), [("sharpen",)]
    yield "Redact", recipe(vl.Redact("a", 80)), [("redact",)]
    for sigma in (0.3, 2, 10, 50):
        yield f"Blur, σ {sigma}", recipe(vl.GaussianBlur(sigma)), [("blur", sigma)]


def rows(device: str) -> Iterator[Row]:
    share = 1 if device != "cpu" else 10  # the CPU gets a tenth of the frames
    with devices.using(device) as xp:
        row = functools.partial(_row, device=device, xp=xp)
        frames = xp.asarray(noise(120 // share, 1920, 1080))
        for name, recipe, operations in _cases():
            yield row(f"{len(frames)} × 1080p: {name}", frames, recipe, operations)
        both = vl.Recipe(_TURN, vl.GaussianBlur(2)), [_turn(), ("blur", 2)]
        yield row("Rotate + blur: strided BGR", frames[:, ::2, ::2, ::-1], *both)
        if device != "cpu":
            yield row("Rotate + blur: 120 × 1080p on the host", frames.get(), *both)
        else:
            yield row("Rotate + blur: BGR", frames[..., ::-1], *both)
            yield _grey_row(frames[..., 0].copy(), *both)
            yield _masks_row(frames)
            yield row("Rotate: 10,000 × 32×32", noise(10_000, 32, 32), vl.Recipe(_TURN), [_turn()])
        small, resize = xp.asarray(noise(1000 // share, 320, 240)), vl.Recipe(vl.Resize(224, 224))
        name = f"{len(small):,} × 320×240: Resize to 224×224"
        yield row(name, small, resize, [("resize", 224, 224)])
        shapes = (1, 64, 64), (1, 1920, 1080), (10_000, 64, 64), (1000, 333, 217)
        for count, width, height in (*shapes, (60, 1080, 1920), (30, 3840, 2160)):
            frames = xp.asarray(noise(max(1, count // share), width, height))
            yield row(f"Rotate + blur: {len(frames):,} × {width}×{height}", frames, *both)


def _grey_row(frames: Any, recipe: vl.Recipe, operations: Sequence[Operation]) -> Row:
    clip = vl.Clip(frames).to("cpu")
    loop = OpenCv().prepare([*operations, ("to_rgb",)], frames, clip.shape)
    return _beside_loop("Rotate + blur: grey", lambda: recipe(clip).array(), loop)


def _masks_row(frames: Any) -> Row:
    masks, recipe = frames[..., 0] // 64, vl.Recipe(_TURN)
    clip = vl.Clip(frames).to("cpu").with_masks(masks)
    loop = OpenCv().prepare([_turn("nearest")], masks, masks.shape)
    return _beside_loop(f"{len(masks)} × 1080p: Rotate, masks", lambda: recipe(clip).masks, loop)


def _beside_loop(name: str, call: Callable[[], object], loop: Callable[[], object]) -> Row:
    timed = functools.partial(median_ms, seconds=0.1, warm_ups=1, calls=3)
    ms, loop_ms = in_turns(timed, call, loop)
    return Row(name, ms, OpenCv.name, loop_ms)


def _row(
    name: str, frames: Any, recipe: vl.Recipe, operations: Sequence[Operation], device: str, xp: Any
) -> Row:
    clip = vl.Clip(frames).to(device)
    clip = clip.with_points(_POINTS) if any(step.reads_points for step in recipe.steps) else clip
    if xp is np:
        loop = OpenCv().prepare(operations, frames, recipe(clip).shape)
        return _beside_loop(name, lambda: recipe(clip).array(), loop)
    wait = xp.cuda.runtime.deviceSynchronize
    timed = functools.partial(median_ms, wait=wait, seconds=0.1, warm_ups=1, calls=3)
    row, times = Row(name, timed(lambda: recipe(clip).array())), {}
    # The GPU's peers take packed frames on the GPU alone, so the time to make those counts too.
    given = xp.ascontiguousarray(xp.asarray(frames))
    packing = 0 if given is frames else timed(lambda: xp.ascontiguousarray(xp.asarray(frames)))
    peers: list[Any] = [Dali(), CvCuda()]
    for peer in peers:
        able = all(hasattr(peer, operation[0]) for operation in operations)
        if able and (run := peer.prepare(operations, given, recipe(clip).shape)):
            times[peer.name] = packing + timed(run)
    if times:
        row.peer_ms, row.peer = min((ms, peer) for peer, ms in times.items())
    if given is frames:
        origin, copy = xp.empty((2, *recipe(clip).shape), np.uint8)
        row.floor_ms = timed(lambda: copy.data.copy_from_device(origin.data, copy.nbytes))
    return row
