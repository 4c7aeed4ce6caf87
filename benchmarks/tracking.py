"""The tracker and Stabilize on stills shaken by a known motion, beside OpenCV and ffmpeg."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import vidlab as vl
from benchmarks.measure import markdown_table
from benchmarks.shaking import chained_flow, corners, shaken
from vidlab.arrays import Floats


def table(footage: vl.Clip, scratch: Path) -> str:
    shake = shaken(footage.to("cpu")[len(footage) // 2], scratch / "shaky.mp4", seed=11)
    clip = vl.open(shake.path, device="cpu")
    clicks = corners(clip[0], 10)
    truth, keys = shake.truth(clicks), {f"p{n}": {0: xy} for n, xy in enumerate(clicks)}

    def quiet(*_: int) -> None:
        pass

    def tracked() -> Floats:
        return np.stack(list(vl.track(clip, keys, progress=quiet).values()), axis=1)

    def with_vidlab() -> Path:
        steady = vl.Recipe(vl.Stabilize())(clip.with_points(vl.track(clip, progress=quiet)))
        steady.save(path := scratch / "vidlab.mp4", progress=quiet)
        return path

    def with_vidstab() -> Path:
        ffmpeg = ["ffmpeg", "-v", "error", "-i", shake.path.name, "-vf"]
        subprocess.run([*ffmpeg, "vidstabdetect", "-f", "null", "-"], cwd=scratch, check=True)
        encoding = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "vidstab.mp4"]
        mend = "vidstabtransform=smoothing=1000:optzoom=0:crop=black"
        subprocess.run([*ffmpeg, mend, *encoding], cwd=scratch, check=True)
        return scratch / "vidstab.mp4"

    def error(xy: Floats) -> Floats:
        return np.nan_to_num(np.linalg.norm(xy - truth, axis=2), nan=np.inf)

    def line(work: str, call: Callable[[], Any], errors: Callable[[Any], Floats]) -> list[str]:
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        return [work, f"{np.median(errors(result)):.2f}", f"{seconds:.1f}"]

    def remains(path: Path) -> Floats:
        return _movement(vl.open(path, device="cpu"), clicks)

    return markdown_table(
        [f"{len(clip)} frames of {clip.width}×{clip.height}", "Median error, px", "Seconds"],
        line("`vl.track`, ten points, one click each", tracked, error),
        line("`cv2.calcOpticalFlowPyrLK`, chained", lambda: chained_flow(clip, clicks), error),
        line("`vl.track` without points, `Stabilize`, to MP4", with_vidlab, remains),
        line("ffmpeg's `vidstab`, smoothed over the whole clip, to MP4", with_vidstab, remains),
    )


def _movement(clip: vl.Clip, xy: Floats) -> Floats:
    """How far these places of the first frame stray, measured on the saved pixels."""
    first, *rest = (cv2.equalizeHist(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for frame in clip)
    start: Any = (xy - 0.5).astype(np.float32)
    found = [cv2.calcOpticalFlowPyrLK(first, frame, start, start.copy())[0] for frame in rest]
    return np.linalg.norm(np.array(found) - start, axis=2)
