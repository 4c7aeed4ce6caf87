"""The clips and recipes that are timed."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np

import vidlab as vl
from vidlab.arrays import Floats, Pixels, Size
from vidlab.devices import to_host
from vidlab.media.encoders import Footage, encode
from vidlab.parallel import core_count

SEQUENCE = 30
TUTORIAL_CROP = (0, 90, 1280, 630)


def noise(count: int, width: int, height: int) -> Pixels:
    return np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)


@dataclass(frozen=True)
class WarpBlur:
    """A turn from 0° to 30° at scale 1.1, then a blur that swells and fades every 30 frames."""

    length: int
    blurs: bool = True

    @cached_property
    def sigma(self) -> Floats:
        return np.resize(5 * np.sin(np.linspace(0, np.pi, SEQUENCE)), self.length)

    @cached_property
    def window(self) -> Floats:
        return 2 * np.ceil(self.sigma) + 1

    def recipe(self, nudge: float = 0) -> vl.Recipe:
        steps = [vl.Scale(1.1), vl.Rotate(np.linspace(0, 30 + nudge, self.length))]
        blur = [vl.GaussianBlur(self.sigma, self.window)] if self.blurs else []
        return vl.Recipe(*steps, *blur, fill=255)

    def matrices(self, size: Size, origin: float = 0) -> Floats:
        """(F, 2, 3) from output to source, for a peer that counts pixels from `origin`."""
        blank = vl.Clip(np.broadcast_to(np.uint8(0), (self.length, *size[::-1], 3)))
        shift = np.array([(1, 0, origin), (0, 1, origin), (0, 0, 1)])
        return (np.linalg.inv(self.recipe()(blank).matrices @ shift) @ shift)[:, :2]


def h264_file(
    footage: vl.Clip, path: Path, height: int, *, length: int = 480, group: int = 30, start: int = 0
) -> Path:
    """The footage, looped, at 16:9 and with a keyframe every `group` frames."""
    clip = footage[(start + np.arange(length)) % len(footage)].resize(height * 16 // 9, height)
    frames = Footage((clip.width, height), clip.times, clip.fps, map(to_host, clip.chunks()))
    crf = 26 if height > 720 else 24
    encode(path, ".mp4", frames, tuning={"crf": crf, "g": group, "sc_threshold": 0})
    return path


def many_h264_files(footage: vl.Clip, folder: Path, count: int) -> list[Path]:
    """Different 720p files of 480 frames."""
    held = footage.resize(1280, 720).to("cpu").load()

    def write(number: int) -> Path:
        part = h264_file(held, folder / f"part{number}.mp4", 720, length=60, start=2 * number)
        return looped(part, folder / f"file{number}.mp4", 8)

    with ThreadPoolExecutor(core_count() // 2 + 1) as pool:
        return list(pool.map(write, range(count)))


def looped(source: Path, path: Path, times: int) -> Path:
    """A file that plays another several times, made without encoding."""
    with av.open(str(path), "w") as output:
        stream = None
        for turn in range(times):
            with av.open(str(source)) as container:
                video: Any = container.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                packets: Any = container.demux(video)
                for packet in (each for each in packets if each.size):
                    packet.pts += turn * video.duration
                    packet.dts += turn * video.duration
                    packet.stream = stream
                    output.mux(packet)
    return path
