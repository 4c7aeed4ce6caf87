"""Encoding frames into a video or an animation, a frame at a time."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from vidlab.arrays import Floats, Ints, Size
from vidlab.errors import BadValueError
from vidlab.media import yuv420
from vidlab.media.frames import converter_for
from vidlab.media.sound import Sound, SoundCopier

DEFAULT_QUALITY = 80
_REPEATABLE = {"fflags": "+bitexact"}  # no random identifiers, so a rerun writes the same bytes
_X264_REPEATABLE = {"x264-params": "cpu-independent=1"}  # its AVX-512 code varies from run to run


@dataclass(frozen=True)
class Footage:
    size: Size
    times: Floats
    fps: float
    chunks: Iterable[Any]  # (F, H, W, 3) arrays, or lists of frames that an encoder takes as is
    sound: Sound | None = None


@dataclass(frozen=True)
class Format:
    muxer: str
    codec: str
    pixels: str
    options: Callable[[float], dict[str, Any]]  # by quality
    muxer_options: dict[str, str]
    tick: Fraction | None = None  # the container's fixed clock
    sound_codec: str | None = None
    shortest: int = 0  # ticks; players slow down an animation whose frames are shorter

    def stored_size(self, size: Size) -> Size:
        """H.264 stores chroma for 2×2 pixels, and cannot show half of such a block."""
        width, height = size
        return (width + width % 2, height + height % 2) if self.codec == "libx264" else size


FORMATS = {
    ".mp4": Format(
        "mp4",
        "libx264",
        "yuv420p",
        lambda quality: {"crf": 50 - 0.4 * quality, "preset": "veryfast", **_X264_REPEATABLE},
        {"movflags": "+faststart"},
        sound_codec="aac",
    ),
    ".webm": Format(
        "webm",
        "libvpx-vp9",
        "yuv420p",
        lambda quality: {"crf": round(63 - quality / 2), "b": 0, "cpu-used": 4, "row-mt": 1},
        {},
        tick=Fraction(1, 1000),
        sound_codec="libopus",
    ),
    ".mkv": Format(
        "matroska",
        "ffv1",
        "bgr0",
        lambda _: {"g": 1},
        {},
        tick=Fraction(1, 1000),
        sound_codec="flac",
    ),
    ".gif": Format("gif", "gif", "pal8", lambda _: {}, {}, tick=Fraction(1, 100), shortest=2),
    # Not libwebp_anim, which holds the whole animation in memory and merges equal frames.
    ".webp": Format(
        "webp",
        "libwebp",
        "bgra",
        lambda quality: {
            "quality": quality,
            "lossless": int(quality == 100),
            "compression_level": 2,
        },
        {"loop": "0"},
        tick=Fraction(1, 1000),
        shortest=11,
    ),
}


def encode(
    target: Path | BinaryIO,
    suffix: str,
    footage: Footage,
    quality: float = DEFAULT_QUALITY,
    tuning: Mapping[str, Any] | None = None,
) -> None:
    spec = FORMATS[suffix]
    rate = Fraction(footage.fps).limit_denominator(1001) or Fraction(1, 1001)
    tick, starts, durations = _clock(spec, footage, rate)
    options = spec.options(quality) | dict(tuning or {})
    name = f"file:{target}" if isinstance(target, Path) else target
    with (
        av.open(
            name, "w", spec.muxer, container_options=spec.muxer_options | _REPEATABLE
        ) as container,
        contextlib.ExitStack() as cleanup,
    ):
        stream: Any = container.add_stream(
            spec.codec, rate, {k: str(v) for k, v in options.items()}
        )
        context, size = stream.codec_context, spec.stored_size(footage.size)
        context.width, context.height = size
        context.pix_fmt, context.time_base = spec.pixels, tick
        context.thread_count, context.thread_type = 0, "AUTO"
        if spec.pixels == "yuv420p":
            yuv420.tag(context)
        stream.time_base = tick
        copier = None
        if footage.sound and spec.sound_codec:
            copier = SoundCopier(footage.sound, container, spec.sound_codec)
            cleanup.callback(copier.close)
        lasting = dict(zip(starts.tolist(), durations.tolist(), strict=True))

        def write(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = lasting[packet.pts]
                container.mux(packet)

        convert = converter_for(spec.pixels, size)
        frames = itertools.chain.from_iterable(
            chunk if isinstance(chunk, list) else convert(chunk) for chunk in footage.chunks
        )
        for frame, start, duration in zip(frames, starts, durations, strict=True):
            if duration:
                frame.pts, frame.time_base = int(start), tick
                write(frame)
                if copier:
                    copier.copy_until(float(start * tick))
        write(None)
        if copier:
            copier.finish()


def _clock(spec: Format, footage: Footage, rate: Fraction) -> tuple[Fraction, Ints, Ints]:
    """The tick, and each frame's start and duration in ticks; 0 for one that must be left out."""
    times = np.append(footage.times, footage.times[-1] + 1 / footage.fps)
    even = np.allclose(times, np.arange(len(times)) / float(rate), rtol=0, atol=1e-6)
    tick = spec.tick or (1 / rate if even else Fraction(1, 90000))
    ticks = np.rint(times / float(tick)).astype(np.int64)
    starts, durations = ticks[:-1].copy(), np.diff(ticks)
    if spec.shortest and durations.min() < spec.shortest:
        kept = [0]
        for index, start in enumerate(starts.tolist()):
            if start - starts[kept[-1]] >= spec.shortest:
                kept.append(index)
        durations[:] = 0
        durations[kept] = np.maximum(np.diff(ticks[[*kept, -1]]), spec.shortest)
        starts[durations == 0] = -1
    elif durations.min() < 1:
        raise BadValueError(
            f"{spec.muxer} counts time in steps of {float(tick) * 1000:.3g} ms, and these frames "
            "come faster; pass a lower fps to slow them down"
        )
    return tick, starts, durations
