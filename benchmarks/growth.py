"""How time and memory grow when one size of a job is ten times the usual."""

from __future__ import annotations

import time
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import vidlab as vl
from benchmarks.measure import markdown_table
from benchmarks.workloads import noise

Job: TypeAlias = Callable[[], object]


def _blank(frames: int, points: int = 0, side: int = 64) -> vl.Clip:
    random = np.random.default_rng(0)
    paths = random.uniform(0, side, (points, 1, 2)) + random.normal(0, 0.2, (points, frames, 2))
    clip = vl.Clip(np.broadcast_to(np.uint8(0), (frames, side, side, 3)))
    return clip.with_points({f"p{number}": xy for number, xy in enumerate(paths)})


def _applying(clip: vl.Clip, *steps: Any) -> Job:
    return lambda: vl.Recipe(*steps)(clip)


def _rendering(clip: vl.Clip, *steps: Any) -> Job:
    return lambda: deque(vl.Recipe(*steps)(clip).chunks(), maxlen=0)


def _jobs(footage: vl.Clip, scratch: Path) -> Iterator[tuple[str, int, Callable[[int], Job]]]:
    turn, small = vl.Rotate(vl.Expr("30 * t")), footage.resize(320).to("cpu").load()

    def keyed(count: int) -> vl.Recipe:
        return vl.Recipe(vl.Rotate(vl.Curve({3 * key: key % 7 for key in range(count)})))

    def stored(count: int) -> Job:
        recipe, path = keyed(count), scratch / "recipe.json"
        return lambda: (recipe.save(path), vl.Recipe.load(path), recipe.to_code())  # type: ignore[func-returns-value]

    def track_file(kind: str, clip: vl.Clip) -> Job:
        path = scratch / "points"
        return lambda: (clip.points.save(path, kind, overwrite=True), vl.read_points(path))  # type: ignore[func-returns-value]

    def pinned(count: int) -> Job:
        clip = _blank(10, count, 256)
        return _rendering(clip, vl.Pin({name: xy[0] for name, xy in clip.points.items()}))

    def joined(count: int) -> Job:
        parts = [vl.Clip(each) for each in noise(count, 8, 8)[:, None].repeat(30, axis=1)]
        return lambda: _rendering(vl.concat(parts), vl.Resize(128))()

    def loading(count: int) -> Job:
        clips = [small[:8].resize(16)] * count
        return lambda: deque(vl.Loader(clips, length=4, batch_size=8, shuffle=True), maxlen=0)

    def tracking(count: int) -> Job:
        clip = small[np.arange(count) % len(small)].resize(640)
        return lambda: vl.track(clip, progress=lambda *_: None)

    yield "Frames planned, with 10 points", 30_000, lambda n: _applying(_blank(n, 10), turn)
    yield "Points moved", 50, lambda n: _applying(_blank(3000, n), turn)
    yield "Frames rendered", 1000, lambda n: _rendering(_blank(n, side=256), turn)
    yield "Pixels", 10**6, lambda n: _rendering(vl.Clip(noise(2, *[int(n**0.5)] * 2)), turn)
    yield "Sigma", 5, lambda n: _rendering(small[:30], vl.GaussianBlur(n))
    yield "Steps", 20, lambda n: _rendering(_blank(100, 5), *[turn, vl.Color(0.99)] * (n // 2))
    yield "Keys stored and exported", 1000, stored
    yield "Frames stabilised", 3000, lambda n: _applying(_blank(n, 10), vl.Stabilize(smooth=30))
    yield "Points stabilised", 20, lambda n: _applying(_blank(1000, n), vl.Stabilize())
    yield "Points pinned", 20, pinned
    for kind in ("csv", "deeplabcut", "coco"):
        work = f"Frames in a {kind} track file"
        yield work, 3000, lambda n, kind=kind: track_file(kind, _blank(n, 10))  # type: ignore[misc]
    yield "Clips joined", 300, joined
    yield "Sources loaded", 300, loading
    yield "Frames tracked", 200, tracking


def _cost(job: Job) -> tuple[float, int]:
    """Processor seconds, and the peak of what Python and NumPy allocate."""
    vl.devices.free_spare_memory()  # or a result that takes it over would not be counted
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    job()
    return time.process_time() - start, peak


def table(footage: vl.Clip, scratch: Path) -> str:
    lines = []
    for name, usual, make in _jobs(footage, scratch):
        make(usual)()
        (time_1, memory_1), (time_10, memory_10) = (_cost(make(n)) for n in (usual, 10 * usual))
        growth = f"{time_10 / time_1:.1f}×", f"{memory_10 / memory_1:.1f}×"
        lines.append(
            [name, f"{10 * usual:,}", f"{time_10:.2g}", f"{memory_10 / 1e6:,.0f}", *growth]
        )
    heads = ["Size", "Ten times the usual", "Seconds", "MB", "Time grew", "Memory grew"]
    return markdown_table(heads, *lines)
