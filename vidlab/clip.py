"""The Clip: frames, their times and their points. It joins media, render and points."""

from __future__ import annotations

import copy
import dataclasses
import hashlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from vidlab import devices
from vidlab.arrays import (
    DeviceArray,
    Floats,
    Ints,
    Pixels,
    Size,
    as_floats,
    finite_number,
    frozen,
    whole_number,
)
from vidlab.errors import BadValueError, FrameIndexError, about, brief
from vidlab.files import PathLike
from vidlab.history import Made
from vidlab.media.memory import ArraySource
from vidlab.picture import Source
from vidlab.points.points import Points
from vidlab.recipe import geometry
from vidlab.recipe.passes import Pass, Resample
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import Scene
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render
from vidlab.render.jobs import Job
from vidlab.timing import ChainedTiming, SlicedTiming, Timing, VideoTiming

if TYPE_CHECKING:
    from vidlab.media.reader import VideoSource
    from vidlab.media.video import Video

# Enough frames to keep a device busy, and few enough that a long clip streams in little memory.
_CHUNK_BYTES = {"cpu": 96 << 20, "cuda": 384 << 20}


class Clip:
    """Frames, their times and their points. Immutable; pixels are made when they are asked for.

    `frames` is a uint8 NumPy, CuPy or DLPack array of shape (F, H, W, 3), or (F, H, W) if grey.
    It is wrapped where it lies, not copied.
    """

    _jobs: Sequence[Job]
    _size: Size
    _device: str
    _timing: Timing
    _points: Points
    _matrices: Floats
    _source_frames: Ints
    _made: Made
    _video: Video | None

    def __init__(self, frames: Any, *, fps: float = 30, channels: str = "rgb") -> None:
        source = ArraySource(frames, channels)
        self._begin(source, source.device, even_timing(source.length, fps), Made("memory"))

    def _begin(self, source: Source, device: str, timing: Timing, made: Made) -> None:
        everything = np.arange(source.length)
        self._jobs = [Job(source, everything, everything)]
        self._size, self._device, self._timing, self._made = source.size, device, timing, made
        self._points, self._matrices = Points(source.length), geometry.identity(source.length)
        self._source_frames, self._video = everything, None

    def _with(self, **changes: Any) -> Clip:
        clip = copy.copy(self)
        vars(clip).update({f"_{name}": value for name, value in changes.items()})
        return clip

    def __len__(self) -> int:
        return self._timing.length

    @property
    def width(self) -> int:
        return self._size[0]

    @property
    def height(self) -> int:
        return self._size[1]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self), self.height, self.width, 3

    @property
    def fps(self) -> float:
        """Frames a second; their mean, if the rate varies."""
        return self._timing.fps

    @property
    def times(self) -> Floats:
        """When each frame is shown, in seconds from 0."""
        return self._timing.times()

    @property
    def device(self) -> str:
        return self._device

    @property
    def points(self) -> Points:
        return self._points

    @property
    def matrices(self) -> Floats:
        """(F, 3, 3) from the picture that was opened to this one."""
        return frozen(self._matrices)

    @property
    def source_frames(self) -> Ints:
        """Each frame's number in the clip that was opened."""
        return frozen(self._source_frames)

    @property
    def history(self) -> Made:
        return self._made

    @property
    def video(self) -> Video | None:
        """The video file that all frames come from, if there is one."""
        return self._video

    @property
    def identity(self) -> str:
        """Tells this footage, cut this way, from other footage, wherever its file is moved."""
        digest = hashlib.sha256(self._footage())
        for table in (self._size, self._source_frames, self._matrices[[0, -1]].round(6) + 0.0):
            digest.update(np.asarray(table, "<f8").tobytes())
        return digest.hexdigest()[:32]

    def _footage(self) -> bytes:
        return b"".join(dict.fromkeys(job.source.fingerprint() for job in self._jobs))

    def __repr__(self) -> str:
        points = f", points {list(self._points)}" if self._points else ""
        return (
            f"<Clip of {len(self)} frames, {self.width}×{self.height}, {self.fps:.5g} fps, "
            f"on {self._device}{points}>"
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from vidlab.display import mime_bundle

        return mime_bundle(self)

    @overload
    def __getitem__(self, which: int | np.integer[Any]) -> DeviceArray: ...
    @overload
    def __getitem__(self, which: slice | Sequence[int] | np.ndarray) -> Clip: ...
    def __getitem__(self, which: Any) -> Any:
        """One frame's array, or a Clip for a slice or a list of frames."""
        if isinstance(which, slice):
            span = range(len(self))[which]
            picks = np.arange(span.start, span.stop, span.step)
            timing: Timing = SlicedTiming(len(span), self.fps / abs(span.step), self._timing, which)
        elif hasattr(which, "__index__") and np.ndim(which) == 0:
            return self._render(self._checked_frames([operator.index(which)]))[0]
        else:
            picks = self._checked_frames(which)
            timing, which = Timing(len(picks), self.fps), picks.tolist()
        if not len(picks):
            raise FrameIndexError(f"{brief(which)} selects none of the clip's {len(self)} frames")
        return self._with(
            jobs=job_lists.take(self._jobs, picks),
            timing=timing,
            points=self._points.take(picks),
            matrices=self._matrices[picks],
            source_frames=self._source_frames[picks],
            made=self._made.then("__getitem__", which),
        )

    def _checked_frames(self, which: Any) -> Ints:
        numbers = np.asarray(which) if not isinstance(which, tuple) else np.array(None)
        if numbers.dtype == bool and numbers.shape == (len(self),):
            return np.flatnonzero(numbers)
        if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
            raise FrameIndexError(
                f"index a clip by a frame number, a slice or a list of them, not {brief(which)}"
            )
        outside = numbers[(numbers < -len(self)) | (numbers >= len(self))]
        if outside.size:
            raise FrameIndexError(f"there is no frame {outside[0]} in a clip of {len(self)} frames")
        return numbers.astype(np.int64) % len(self)

    def __iter__(self) -> Iterator[DeviceArray]:
        for chunk in self.chunks():
            yield from chunk

    def sequences(self, length: int, *, step: int | None = None, stride: int = 1) -> list[Clip]:
        """Clips of `length` frames `stride` apart, one every `step` frames. No short tail."""
        with about("sequences"):
            length, stride = whole_number(length, 1), whole_number(stride, 1)
            step = length * stride if step is None else whole_number(step, 1)
        reach = (length - 1) * stride + 1
        starts = range(0, len(self) - reach + 1, step)
        return [self[start : start + reach : stride if stride > 1 else None] for start in starts]

    def resize(
        self, width: int | None = None, height: int | None = None, *, crop: Any = None
    ) -> Clip:
        """Cut out `crop`, (left, top, right, bottom), and resize it. One side keeps the aspect."""
        with about("resize"):
            spec = Resample.of(self._size, width, height, crop)
        matrices = np.broadcast_to(spec.matrix, self._matrices.shape)
        points = {name: geometry.move(matrices, xy) for name, xy in self._points.items()}
        made = self._made.then("resize", *spec.size, crop=None if crop is None else spec.box)
        passes = () if spec.size == self._size and spec.offset == (0, 0) else (spec,)
        return self._through(passes, spec.size, matrices, points, made)

    def apply(self, recipe: Recipe, *, seed: int = 0) -> Clip:
        """The same as `recipe(clip)`."""
        plan = recipe.plan(self.scene(seed=seed))
        made = self._made.then("apply", recipe, seed=seed or None)
        return self._through(plan.passes, plan.size, plan.matrices, plan.points, made)

    def _through(
        self,
        passes: Sequence[Pass],
        size: Size,
        matrices: Floats,
        points: Mapping[str, Floats],
        made: Made,
    ) -> Clip:
        def extended(job: Job) -> Job:
            own = passes if len(self._jobs) == 1 else [each.take(job.slots) for each in passes]
            return dataclasses.replace(job, passes=(*job.passes, *own))

        return self._with(
            jobs=[extended(job) for job in self._jobs],
            size=size,
            matrices=matrices @ self._matrices,
            points=Points(len(self), points),
            made=made,
        )

    def scene(self, frames: ArrayLike | None = None, *, seed: int = 0) -> Scene:
        """What a recipe's plan needs to know, on these frames or on all."""
        if frames is None:
            return Scene(
                self._size, len(self), np.arange(len(self)), self._points, self._timing.times
            )
        picks = self._checked_frames(frames)
        points = self._points.take(picks)
        return Scene(self._size, len(self), picks, points, self._timing.times, self.scene)

    def with_points(self, mapping: Mapping[str, Any], *, pad: bool = False) -> Clip:
        """Add or replace points: name → (x, y), a Track, or an (F, 2) array with NaN if unknown."""
        points = self._points.updated(mapping, pad)
        given = {name: points.track(name) or points[name] for name in mapping}
        return self._with(points=points, made=self._made.then("with_points", given))

    def without_points(self, *names: str) -> Clip:
        made = self._made.then("without_points", *names)
        return self._with(points=self._points.without(names), made=made)

    def to_source(self, xy: ArrayLike) -> Floats:
        """Where (F, ..., 2) positions in this clip are in the picture that was opened."""
        return geometry.move(geometry.invert(self._matrices), self._checked_positions(xy))

    def from_source(self, xy: ArrayLike) -> Floats:
        """Where (F, ..., 2) positions in the picture that was opened are in this clip."""
        return geometry.move(self._matrices, self._checked_positions(xy))

    def _checked_positions(self, xy: ArrayLike) -> Floats:
        positions = as_floats(xy)
        if positions is not None and positions.shape == (2,):
            return positions[None]
        if (
            positions is None
            or positions.ndim < 2
            or positions.shape[-1] != 2
            or len(positions) not in (1, len(self))
        ):
            found = brief(xy) if positions is None else f"shape {positions.shape}"
            raise BadValueError(f"positions have shape ({len(self)}, ..., 2), not {found}")
        return positions

    def to(self, device: str) -> Clip:
        """The same clip, rendered on another device."""
        return self._with(device=devices.resolve(device), made=self._made.then("to", device))

    def _render(self, picks: Ints | None = None) -> DeviceArray:
        jobs = self._jobs if picks is None else job_lists.take(self._jobs, picks)
        count = len(self) if picks is None else len(picks)
        return render(jobs, (count, *self.shape[1:]), self._device)

    def _held(self) -> DeviceArray | None:
        """The frames, if they lie in the device's memory just as they are to be given."""
        job = self._jobs[0]
        if len(self._jobs) > 1 or job.passes or not isinstance(job.source, ArraySource):
            return None
        frames = job.source.view(self._device)
        if frames is None or not frames.flags.c_contiguous or (np.diff(job.numbers) != 1).any():
            return None
        return frames[job.numbers[0] : job.numbers[-1] + 1]

    def array(self) -> DeviceArray:
        """All frames on the clip's device, as a NumPy or CuPy array of shape (F, H, W, 3).

        A clip that is held in memory gives that memory itself, so do not write to it.
        """
        held = self._held()
        if held is None:
            return self._render()
        return frozen(held) if isinstance(held, np.ndarray) else held

    def numpy(self) -> Pixels:
        """All frames as a new NumPy array of shape (F, H, W, 3)."""
        if self._device == "cpu":
            return self._render()
        frames = devices.empty_pixels(self.shape, "cpu")
        start = 0
        for chunk in self.chunks():
            chunk.get(out=frames[start : (start := start + len(chunk))])
        return frames

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def chunks(self) -> Iterator[DeviceArray]:
        """The frames on the clip's device, in order, as arrays of a bounded size."""
        frame_bytes = 3 * self.width * self.height
        count = max(1, _CHUNK_BYTES[self._device.split(":")[0]] // frame_bytes)
        for start in range(0, len(self), count):
            yield self._render(np.arange(start, min(start + count, len(self))))

    def load(self) -> Clip:
        """The same clip, held in the device's memory, so that recipes need not decode it again."""
        if self._held() is not None:
            return self
        source = ArraySource(self._render(), fingerprint=self._footage())
        everything = np.arange(len(self))
        return self._with(jobs=[Job(source, everything, everything)], made=self._made.then("load"))

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        quality: float | None = None,
        fps: float | None = None,
        audio: bool | None = None,
        draw_points: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> None:
        """Write .mp4, .webm, .mkv (lossless), .gif, .webp, .npy, or a folder of PNGs (no suffix).

        `quality` is from 1 to 100. `fps` shows the same frames at another rate. `progress` is
        called with the frames done and their total, in place of the progress bar; an error that it
        raises cancels the save.
        """
        from vidlab.saving import save

        save(self, path, overwrite, quality, fps, audio, draw_points, progress)

    def __dlpack__(self, **options: Any) -> Any:
        held = self._held()
        # DLPack before 1.0 cannot mark memory read-only, so NumPy would refuse to share it.
        shareable = held is not None and (not isinstance(held, np.ndarray) or held.flags.writeable)
        frames: Any = held if shareable else self._render()
        with devices.using(self._device):
            return frames.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self._device == "cpu" else (2, devices.gpu_number(self._device))


def clip_of(source: Source, device: str, timing: Timing, made: Made) -> Clip:
    clip = Clip.__new__(Clip)
    clip._begin(source, device, timing, made)
    return clip


def clip_of_video(source: VideoSource, device: str, made: Made) -> Clip:
    video = source.video
    clip = clip_of(source, device, VideoTiming(video.length, video.index.fps, video), made)
    if video.shown_size != source.size:
        # Non-square pixels are part of how the file is stored, and no step of the user's.
        clip = clip.resize(*video.shown_size)._with(matrices=clip._matrices, made=made)
    return clip._with(video=video)


def even_timing(length: int, fps: float) -> Timing:
    with about("fps"):
        if (fps := finite_number(fps)) <= 0:
            raise BadValueError(f"must be above 0, not {fps:g}")
    return Timing(length, fps)


def stack(clips: Iterable[Clip]) -> DeviceArray:
    """One (N, F, H, W, 3) array on the first clip's device, rendered together."""
    clips = _alike(clips, "stack", lambda clip: f"{len(clip)} frames of {clip.width}×{clip.height}")
    length, *frame = clips[0].shape
    jobs = job_lists.chain(clip._jobs for clip in clips)
    return render(jobs, (len(clips) * length, *frame), clips[0].device).reshape(-1, length, *frame)


def concat(clips: Iterable[Clip]) -> Clip:
    """One Clip that plays these one after another, on the first one's device."""
    clips = _alike(clips, "concat", lambda clip: f"{clip.width}×{clip.height}")
    first, length = clips[0], sum(map(len, clips))
    same_rate = all(clip.fps == first.fps for clip in clips)
    fps = first.fps if same_rate else length / sum(len(clip) / clip.fps for clip in clips)
    return first._with(
        jobs=job_lists.chain(clip._jobs for clip in clips),
        timing=ChainedTiming(length, fps, [clip._timing for clip in clips]),
        points=Points.chain([clip._points for clip in clips]),
        matrices=np.concatenate([clip._matrices for clip in clips]),
        source_frames=np.concatenate([clip._source_frames for clip in clips]),
        made=Made("concat", [clip._made for clip in clips]),
        video=first._video if all(clip._video is first._video for clip in clips) else None,
    )


def _alike(given: Iterable[Clip], verb: str, describe: Callable[[Clip], str]) -> list[Clip]:
    clips = list(given) if isinstance(given, Iterable) and not isinstance(given, Clip) else []
    if not clips or not all(isinstance(clip, Clip) for clip in clips):
        raise BadValueError(f"{verb} takes a list of one or more Clips, not {brief(given)}")
    wanted = describe(clips[0])
    for place, clip in enumerate(clips):
        if (found := describe(clip)) != wanted:
            raise BadValueError(f"{verb}: clip {place} is {found}, but clip 0 is {wanted}")
    return clips
