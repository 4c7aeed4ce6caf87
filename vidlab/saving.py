"""Saving a clip: the checks, and the stream of frames from renderer to writer."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import av
import numpy as np

from vidlab import devices, overlay
from vidlab.arrays import finite_number
from vidlab.clip import Clip
from vidlab.errors import BadValueError, MediaError, about
from vidlab.files import PathLike, atomic_write
from vidlab.media import yuv420
from vidlab.media.encoders import DEFAULT_QUALITY, FORMATS, Footage, encode
from vidlab.media.location import is_picture
from vidlab.media.sound import Sound
from vidlab.media.stills import write_folder, write_npy
from vidlab.parallel import ahead
from vidlab.progress import Progress, reporting
from vidlab.render import cpu_planes
from vidlab.render import jobs as job_lists
from vidlab.timing import even_timing

_STILL_WRITERS = {"": write_folder, ".npy": write_npy}
_FRAMES_A_REPORT = 16


def save(
    clip: Clip,
    path: PathLike,
    overwrite: bool,
    quality: float | None,
    fps: float | None,
    audio: bool | None,
    draw_points: bool,
    progress: Progress | None,
) -> None:
    target = Path(path).expanduser()
    suffix = "" if os.fspath(path).endswith(("/", os.sep)) else target.suffix.lower()
    _check_target(clip, target, suffix, overwrite)
    with about("quality"):
        quality = DEFAULT_QUALITY if quality is None else finite_number(quality)
        if not 1 <= quality <= 100:
            raise BadValueError(f"must be from 1 to 100, not {quality:g}")
    times = clip.times if fps is None else even_timing(len(clip), fps).times()
    sound = (
        _sound(clip, times, suffix)
        if audio or (audio is None and not clip.contents.redacted)
        else None
    )
    if isinstance(sound, str) and audio:
        raise BadValueError(f"audio=True, but {sound}")
    with (
        atomic_write(target, overwrite=overwrite) as draft,
        reporting(progress, len(clip), target.name) as report,
        closing(_reported(_chunks(clip, suffix, draw_points), report)) as chunks,
    ):
        size, kept = (clip.width, clip.height), sound if isinstance(sound, Sound) else None
        footage = Footage(size, times, fps or clip.fps, chunks, kept)
        if suffix in _STILL_WRITERS:
            return _STILL_WRITERS[suffix](draft, footage)
        try:
            encode(draft, suffix, footage, quality)
        except av.FFmpegError as error:
            raise MediaError(f"cannot write {target}: {error.strerror}") from error


def _check_target(clip: Clip, target: Path, suffix: str, overwrite: bool) -> None:
    if suffix not in FORMATS and suffix not in _STILL_WRITERS:
        raise BadValueError(
            f"cannot write {target}: use {', '.join(FORMATS)} or .npy, or no suffix for a folder"
        )
    if not target.exists():
        return
    for call in clip.history.ancestry():
        if (
            call.verb == "open"
            and Path(call.arguments[0]).exists()
            and target.samefile(call.arguments[0])
        ):
            raise MediaError(f"{target} is the clip's own source; save under another name")
    if target.is_dir() != (suffix == ""):
        raise MediaError(f"cannot write {target}: it is a {'folder' if suffix else 'file'}")
    if target.is_dir() and overwrite:
        for entry in target.iterdir():
            if entry.name != ".DS_Store" and not (is_picture(entry) and entry.stem.isdigit()):
                raise MediaError(
                    f"{target} holds {entry.name}, which is no saved frame and would be lost"
                )


def _sound(clip: Clip, times: np.ndarray, suffix: str) -> Sound | str:
    """The sound that goes with these frames, or the reason why none does."""
    video, frames = clip.video, clip.source_frames
    if suffix not in FORMATS or not FORMATS[suffix].sound_codec:
        return "this format holds no sound"
    if video is None or not video.has_sound:
        return "the clip does not come from one file with sound"
    own_times = video.times[frames] - video.times[frames[0]]
    if (np.diff(frames) != 1).any() or not np.allclose(times, own_times, rtol=0, atol=2e-3):
        return "the clip is not one unbroken run of its file, at that file's pace"
    return Sound(video.location, video.clock(frames[0]), times[-1] + 1 / clip.fps)


def _chunks(clip: Clip, suffix: str, draw_points: bool) -> Iterator[Any]:
    """As near to the form that the writer takes as is worth making beforehand."""
    spec, (jobs, size, *_) = FORMATS.get(suffix), clip.contents
    planar = spec is not None and spec.pixels == "yuv420p"
    direct = planar and clip.device == "cpu" and not draw_points and cpu_planes.can_render(jobs)
    if direct:
        for span in clip.contents.chunk_spans(bytes_a_pixel=1.5):
            yield cpu_planes.render(job_lists.take(jobs, np.array(span)), len(span), size)
        return
    done = 0
    for chunk in map(devices.to_host, clip.chunks(copy=draw_points)):
        if draw_points:
            overlay.draw_points(chunk, clip.points, done)
        done += len(chunk)
        yield yuv420.from_rgb(chunk, spec.stored_size(size)) if spec and planar else chunk


def _reported(chunks: Iterator[Any], report: Callable[[int], object]) -> Generator[Any, None, None]:
    """A few frames at a time, while a thread makes the next ones."""
    done = 0
    with ahead(chunks) as made:
        for chunk in made:
            for start in range(0, len(chunk), _FRAMES_A_REPORT):
                yield (piece := chunk[start : start + _FRAMES_A_REPORT])
                report(done := done + len(piece))
