"""From what the user names to a Clip."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vidlab import devices
from vidlab.clip import Clip
from vidlab.contents import Contents
from vidlab.errors import BadValueError, MediaError, brief
from vidlab.files import PathLike
from vidlab.history import Made
from vidlab.media.location import Location
from vidlab.media.memory import NpySource
from vidlab.recipe.passes import checked_size
from vidlab.timing import VideoTiming, even_timing


def open(source: PathLike | bytes, *, device: str = "auto", fps: float | None = None) -> Clip:
    """Open a video file, its bytes, a folder of pictures or a .npy file.

    `device` is "auto", "cpu", "cuda" or "cuda:N". `fps` is for folders and .npy files, which have
    no times of their own, and is 30 unless given.
    """
    options = {"device": device} if device != "auto" else {}
    if isinstance(source, bytes | bytearray | memoryview):
        return _open_video(bytes(source), device, fps, Made("memory"))
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise BadValueError(f"open takes a path or bytes, not {brief(source)}; Clip wraps arrays")
    path = Path(source).expanduser()
    if "://" in str(source) and not path.exists():
        raise MediaError(f"cannot read {source}: vidlab opens local files only; download it first")
    made = Made("open", (), [str(path.absolute())], options | ({"fps": fps} if fps else {}))
    if not path.is_dir() and path.suffix.lower() != ".npy":
        return _open_video(path, device, fps, made)
    from vidlab.media.images import ImageFolder

    stills = ImageFolder(path) if path.is_dir() else NpySource(path)
    timing = even_timing(stills.length, 30 if fps is None else fps)
    device = devices.resolve(device)
    with _within_limits(str(path)):
        return Clip.holding(Contents.of(stills, device, timing, made))


def demo(*, device: str = "auto") -> Clip:
    """A built-in clip of 240 frames at 1280×720, drawn and encoded on first use."""
    from vidlab.media.demo import demo_video

    made = Made("demo", keywords={"device": device} if device != "auto" else {})
    devices.resolve(device)
    return _open_video(demo_video(), device, None, made)


def _open_video(where: Path | bytes, device: str, fps: float | None, made: Made) -> Clip:
    from vidlab.media.reader import VideoSource
    from vidlab.media.video import Video

    if fps is not None:
        raise BadValueError("a video has its own times; fps is for folders and .npy files")
    device = devices.resolve(device)
    video = Video(Location(where))
    if device != "cpu":
        video.prepare_for_nvdec()
    timing = VideoTiming(video.length, video.index.fps, video)
    with _within_limits(video.location.name):
        checked_size(video.shown_size)
        stored = Contents.of(VideoSource(video), device, timing, made)._replace(video=video)
    if video.shown_size == stored.size:
        return Clip.holding(stored)
    # Non-square pixels are part of how the file is stored, and no step of the user's.
    shown = Clip.holding(stored).resize(*video.shown_size).contents
    return Clip.holding(shown._replace(route=stored.route, made=made))


@contextmanager
def _within_limits(name: str) -> Iterator[None]:
    """What is past a limit here is the file's fault, and often a damaged header's."""
    try:
        yield
    except BadValueError as error:
        raise MediaError(f"cannot read {name}: {error}") from None
