"""The Clip: frames, their times and their labels. It joins media, render and points."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from vidlab import devices
from vidlab.arrays import DeviceArray, Floats, Ints, Pixels, as_floats, frozen, whole_number
from vidlab.contents import Contents
from vidlab.errors import BadValueError, FrameIndexError, about, brief
from vidlab.files import PathLike
from vidlab.history import Made
from vidlab.masks import Masks
from vidlab.media.memory import ArraySource
from vidlab.points.boxes import checked_boxes
from vidlab.points.points import Named, Points
from vidlab.progress import Progress
from vidlab.recipe.passes import Resample
from vidlab.recipe.plan import resampling_plan
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import Scene, checked_seed
from vidlab.render import jobs as job_lists
from vidlab.render.dispatch import render
from vidlab.timing import SlicedTiming, Timing, even_timing

if TYPE_CHECKING:
    from vidlab.media.video import Video


class Clip:
    """Frames, their times and their labels. Immutable; pixels are made when they are asked for.

    `frames` is a uint8 NumPy, CuPy or DLPack array of shape (F, H, W, 3), or (F, H, W) if grey.
    It is wrapped where it lies, not copied.
    """

    def __init__(self, frames: Any, *, fps: float = 30, channels: str = "rgb") -> None:
        source = ArraySource(frames, channels)
        timing = even_timing(source.length, fps)
        self.contents = Contents.of(source, source.held_on, timing, Made("memory"))

    @staticmethod
    def holding(contents: Contents) -> Clip:
        clip = Clip.__new__(Clip)
        clip.contents = contents
        return clip

    def _after(self, verb: str, *arguments: Any, **changes: Any) -> Clip:
        made = self.contents.made.then(verb, *arguments)
        return Clip.holding(self.contents._replace(made=made, **changes))

    def __len__(self) -> int:
        return self.contents.timing.length

    @property
    def width(self) -> int:
        return self.contents.size[0]

    @property
    def height(self) -> int:
        return self.contents.size[1]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        width, height = self.contents.size
        return self.contents.timing.length, height, width, 3

    @property
    def fps(self) -> float:
        """Frames a second; their mean, if the rate varies."""
        return self.contents.timing.fps

    @property
    def times(self) -> Floats:
        """When each frame is shown, in seconds from 0."""
        return self.contents.timing.times()

    @property
    def device(self) -> str:
        return self.contents.device

    @property
    def points(self) -> Points:
        return self.contents.points

    @property
    def boxes(self) -> Named:
        """Name → (F, 4) of left, top, right, bottom; NaN where a box has left the picture."""
        return Named("box", self.contents.boxes)

    @property
    def masks(self) -> np.ndarray | None:
        """(F, H, W) integer labels as a new NumPy array, or None if the clip has none."""
        masks = self.contents.masks
        return None if masks is None else devices.to_host(masks.labels(self.shape[:3], self.device))

    @property
    def matrices(self) -> Floats:
        """(F, 3, 3) from the picture that was opened to this one."""
        return self.contents.route.matrices

    @property
    def source_frames(self) -> Ints:
        """Each frame's number in the clip that was opened."""
        return frozen(self.contents.source_frames)

    @property
    def history(self) -> Made:
        return self.contents.made

    @property
    def video(self) -> Video | None:
        """The video file that all frames come from, if there is one."""
        return self.contents.video

    @property
    def identity(self) -> str:
        """Tells this footage, cut this way, from other footage, wherever its file is moved."""
        digest = hashlib.sha256(job_lists.fingerprint(self.contents.jobs))
        ends = self.contents.route.legs[0][[0, -1]].round(6) + 0.0
        for table in (self.contents.size, self.source_frames, ends):
            digest.update(np.asarray(table, "<f8").tobytes())
        return digest.hexdigest()[:32]

    def __repr__(self) -> str:
        points = f", points {brief(list(self.points))}" if self.points else ""
        return (
            f"<Clip of {len(self)} frames, {self.width}×{self.height}, {self.fps:.5g} fps, "
            f"on {self.device}{points}>"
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
            picks, fps = np.arange(span.start, span.stop, span.step), self.fps / abs(span.step)
            timing: Timing = SlicedTiming(len(span), fps, self.contents.timing, which)
        elif hasattr(which, "__index__") and np.ndim(which) == 0:
            return self._render(self._checked_frames([operator.index(which)]))[0]
        else:
            picks = self._checked_frames(which)
            timing, which = Timing(len(picks), self.fps), picks.tolist()
        if not len(picks):
            raise FrameIndexError(f"{brief(which)} selects none of the clip's {len(self)} frames")
        return Clip.holding(
            self.contents.take(picks, timing, self.history.then("__getitem__", which))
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
            spec = Resample.of(self.contents.size, width, height, crop)
        made = self.history.then("resize", *spec.size, crop=None if crop is None else spec.box)
        return Clip.holding(self.contents.through(resampling_plan(spec, self.scene()), made))

    def apply(self, recipe: Recipe, *, seed: int = 0) -> Clip:
        """The same as `recipe(clip)`."""
        scene = self.scene(seed=seed)
        made = self.history.then("apply", recipe, seed=scene.seed or None)
        return Clip.holding(self.contents.through(recipe.plan(scene), made))

    def scene(self, frames: ArrayLike | None = None, *, seed: int = 0) -> Scene:
        """What a recipe's plan needs to know, on these frames or on all."""
        contents, seed = self.contents, checked_seed(seed)
        picks, points, widen = (
            np.arange(len(self)) if frames is None else None,
            contents.points,
            None,
        )
        if picks is None:
            picks = self._checked_frames(frames)
            points, widen = points.take(picks), lambda: self.scene(seed=seed)

        def seconds() -> Floats:
            return contents.timing.times()[picks]

        labels = points.hidden, contents.boxes
        return Scene(contents.size, len(self), picks, points.rows, seconds, widen, seed, *labels)

    def with_points(self, mapping: Mapping[str, Any], *, pad: bool = False) -> Clip:
        """Add or replace points: name → (x, y), a Track, or an (F, 2) array with NaN if unknown."""
        points = self.points.updated(mapping, pad)
        given = {name: points.track(name) or points.positions(name) for name in mapping}
        return self._after("with_points", given, points=points)

    def without_points(self, *names: str) -> Clip:
        return self._after("without_points", *names, points=self.points.without(names))

    def with_boxes(self, mapping: Mapping[str, Any]) -> Clip:
        """Add or replace boxes: name → (left, top, right, bottom), or an (F, 4) array."""
        boxes = checked_boxes(mapping, len(self))
        return self._after("with_boxes", boxes, boxes={**self.contents.boxes, **boxes})

    def with_masks(self, array: Any) -> Clip:
        """Add (F, H, W) integer labels. Only geometry moves them, and label 0 fills in."""
        masks = Masks.of(array, self.shape[:3], self.device)
        return self._after("with_masks", masks.as_given(self.shape[:3]), masks=masks)

    def to_source(self, xy: ArrayLike) -> Floats:
        """Where (F, ..., 2) positions in this clip are in the picture that was opened."""
        return self.contents.route.back(self._checked_positions(xy))

    def from_source(self, xy: ArrayLike) -> Floats:
        """Where (F, ..., 2) positions in the picture that was opened are in this clip."""
        return self.contents.route.forward(self._checked_positions(xy))

    def _checked_positions(self, xy: ArrayLike) -> Floats:
        given = as_floats(xy)
        if given is not None and given.shape == (2,):
            return given[None]
        if (
            given is None
            or given.ndim < 2
            or given.shape[-1] != 2
            or len(given) not in (1, len(self))
        ):
            found = brief(xy) if given is None else f"shape {given.shape}"
            raise BadValueError(f"positions have shape ({len(self)}, ..., 2), not {found}")
        return given

    def to(self, device: str) -> Clip:
        """The same clip, rendered on another device."""
        return self._after("to", device, device=devices.resolve(device))

    def _render(self, picks: Ints | None = None) -> DeviceArray:
        jobs = self.contents.jobs if picks is None else job_lists.take(self.contents.jobs, picks)
        count = len(self) if picks is None else len(picks)
        return render(jobs, (count, *self.shape[1:]), self.device)

    def array(self) -> DeviceArray:
        """All frames on the clip's device, as a NumPy or CuPy array of shape (F, H, W, 3).

        A clip that is held in memory gives that memory itself, so do not write to it.
        """
        held = job_lists.held(self.contents.jobs, self.device)
        if held is None:
            return self._render()
        return frozen(held) if isinstance(held, np.ndarray) else held

    def numpy(self) -> Pixels:
        """All frames as a new NumPy array of shape (F, H, W, 3)."""
        if self.device == "cpu":
            return self._render()
        from vidlab.transfer import to_host

        frames, start = devices.empty_pixels(self.shape, "cpu"), 0
        for chunk in self.chunks(copy=False):
            to_host(chunk, frames[start : (start := start + len(chunk))])
        return frames

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def chunks(self, *, copy: bool = True) -> Iterator[DeviceArray]:
        """The frames on the clip's device, in order, as arrays of a bounded size.

        With `copy=False` they may be the clip's own memory, as from `array`.
        """
        held = None if copy else job_lists.held(self.contents.jobs, self.device)
        for span in self.contents.chunk_spans():
            yield self._render(np.array(span)) if held is None else held[span.start : span.stop]

    def load(self) -> Clip:
        """The same clip, held in the device's memory, so that recipes need not decode it again."""
        jobs, masks = self.contents.jobs, self.contents.masks
        if job_lists.held(jobs, self.device) is None:
            source = ArraySource(self._render(), fingerprint=job_lists.fingerprint(jobs))
            jobs = job_lists.Jobs.whole(source)
        return self._after(
            "load", jobs=jobs, masks=masks and masks.loaded(self.shape[:3], self.device)
        )

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        quality: float | None = None,
        fps: float | None = None,
        audio: bool | None = None,
        draw_points: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Write .mp4, .webm, .mkv (lossless), .gif, .webp, .npy, or a folder of PNGs (no suffix).

        `quality` is from 1 to 100. `fps` shows the same frames at another rate. `progress` is
        called with the frames done and their total, in place of the progress bar; an error that it
        raises cancels the save.
        """
        from vidlab.saving import save

        save(self, path, overwrite, quality, fps, audio, draw_points, progress)

    def __dlpack__(self, **options: Any) -> Any:
        held = job_lists.held(self.contents.jobs, self.device)
        # DLPack before 1.0 cannot mark memory read-only, so NumPy would refuse to share it.
        shareable = held is not None and (not isinstance(held, np.ndarray) or held.flags.writeable)
        frames: Any = held if shareable else self._render()
        with devices.using(self.device):
            return frames.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self.device == "cpu" else (2, devices.gpu_number(self.device))
