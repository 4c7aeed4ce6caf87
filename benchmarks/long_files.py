"""How time and memory grow with a file's length."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import av

import vidlab as vl
from benchmarks.measure import Row, checked, median_ms
from benchmarks.workloads import h264_file, looped

_JOB = """
import sys, time, vidlab as vl
source, target, device = sys.argv[1:]
recipe = vl.Recipe(vl.Rotate(vl.Expr("30 * t")))
recipe(vl.open(source, device=device)[:2]).numpy()
start = time.perf_counter()
recipe(vl.open(source, device=device)).save(target, overwrite=True, progress=lambda *_: None)
on_gpu = sys.modules["cupy"].get_default_memory_pool().total_bytes() if device != "cpu" else 0
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(time.perf_counter() - start, int(peak) * 1024, on_gpu)
"""


def rows(footage: vl.Clip, scratch: Path, device: str) -> Iterator[Row]:
    short = h264_file(footage, scratch / "short.mp4", 1080, length=180)
    long = looped(short, scratch / "long.mp4", 10)
    (short_s, *short_bytes), (long_s, *long_bytes) = (_job(path, device) for path in (short, long))
    memory = ", ".join(
        f"{place} memory {small / 1e6:.0f} to {large / 1e6:.0f} MB"
        for place, small, large in zip(("host", "GPU"), short_bytes, long_bytes, strict=True)
        if small
    )
    work = f"Open, warp and save 1,800 frames of 1080p ({memory})"
    yield Row(work, 1000 * long_s, "10 × the time for 180 frames", 10_000 * short_s, "0.91×")

    hour = looped(
        h264_file(footage, scratch / "part.mp4", 360, length=300), scratch / "hour.mp4", 360
    )
    middle = 54_014

    def with_pyav() -> av.VideoFrame:
        with av.open(str(hour)) as container:
            stream = container.streams.video[0]
            pts = round(middle / footage.fps / float(stream.time_base or 1))
            container.seek(pts, stream=stream)
            return next(frame for frame in container.decode(stream) if frame.pts == pts)

    def with_vidlab() -> object:
        return vl.devices.to_host(vl.open(hour, device=device)[middle])

    checked(with_vidlab(), vl.open(scratch / "part.mp4", device=device)[middle % 300], 0)
    peer_ms = median_ms(lambda: with_pyav().to_ndarray(format="rgb24"))
    work = "Open a 360p MP4 of 108,000 frames and get one from its middle"
    yield Row(work, median_ms(with_vidlab), "PyAV", peer_ms, "0.2×")


def _job(source: Path, device: str) -> list[float]:
    command = [sys.executable, "-c", _JOB, str(source), str(source.with_stem("out")), device]
    return [float(word) for word in subprocess.check_output(command).split()]
