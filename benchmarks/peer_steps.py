"""The peers' nearest match for each step, with ready buffers and tables."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from nvidia.dali import fn, types

from benchmarks import dali

Operation: TypeAlias = tuple[Any, ...]  # a method's name, and its arguments
Run: TypeAlias = Callable[[], object]

TILT = np.array([(1, 0.1, 0), (0, 1, 0), (1e-4, 0, 1)], np.float32)
_WIDEST_WINDOW = 170  # DALI refuses a wider one, and CV-CUDA takes over a minute
_MIXING = np.full((3, 4), 0.3, np.float32)
_CV_FLAGS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
_CV_BORDERS = {"constant": 0, "edge": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT_101}


def _turning(shape: Sequence[int], scale: float) -> Any:
    return cv2.getRotationMatrix2D((shape[-2] / 2, shape[-3] / 2), 20, scale).astype(np.float32)


def _window(sigma: float) -> int:
    return 2 * math.ceil(3 * sigma) + 1


class OpenCv:
    """Each method works on one frame, and fills `out` if that is given."""

    name = "OpenCV loop"

    def prepare(self, operations: Sequence[Operation], frames: Any, shape: Any) -> Run:
        def loop() -> None:
            for frame, out in zip(frames, np.empty(shape, np.uint8), strict=True):
                for count, (name, *arguments) in enumerate(operations, 1):
                    into = out if count == len(operations) else None
                    frame = getattr(self, name)(frame, into, *arguments)

        return loop

    def turn(self, frame: Any, out: Any, sampling: str, border: str, scale: float) -> Any:
        matrix, size = _turning((*frame.shape[:2], 3), scale), frame.shape[1::-1]
        return cv2.warpAffine(frame, matrix, size, out, _CV_FLAGS[sampling], _CV_BORDERS[border])

    def tilt(self, frame: Any, out: Any) -> Any:
        return cv2.warpPerspective(frame, TILT, frame.shape[1::-1], out)

    def blur(self, frame: Any, out: Any, sigma: float) -> Any:
        return cv2.GaussianBlur(frame, (_window(sigma),) * 2, sigma, out)

    def sharpen(self, frame: Any, out: Any) -> Any:
        return cv2.addWeighted(frame, 2, self.blur(frame, None, 1), -1, 0, out)

    def flip(self, frame: Any, out: Any) -> Any:
        return cv2.flip(frame, 1, out)

    def crop(self, frame: Any, out: Any) -> None:
        out[:] = frame[180:900, 320:1600]

    def resize(self, frame: Any, out: Any, width: int, height: int) -> Any:
        method = cv2.INTER_AREA if width < frame.shape[1] else cv2.INTER_LINEAR
        return cv2.resize(frame, (width, height), out, interpolation=method)

    def color(self, frame: Any, out: Any) -> Any:
        return cv2.transform(frame, _MIXING, out)

    def to_rgb(self, frame: Any, out: Any) -> Any:
        return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB, out)

    def redact(self, frame: Any, out: Any) -> None:
        out[:] = frame
        cv2.circle(out, (900, 500), 80, (0, 0, 0), -1)

    def pin(self, frame: Any, out: Any, sources: Any, targets: Any) -> Any:
        """OpenCV has no thin-plate spline, so SciPy's is taken on every eighth pixel."""
        from scipy.interpolate import RBFInterpolator

        height, width, _ = frame.shape
        grid = np.stack(np.meshgrid(np.arange(3.5, width, 8), np.arange(3.5, height, 8)), -1)
        coarse = RBFInterpolator(targets, sources)(grid.reshape(-1, 2)).reshape(grid.shape)
        positions = cv2.resize(coarse.astype(np.float32), (width, height))
        return cv2.remap(frame, positions, None, cv2.INTER_LINEAR, out)


class Dali:
    """Each method adds to a pipeline, or returns None for what DALI cannot do."""

    name = "DALI"

    def prepare(self, operations: Sequence[Operation], frames: Any, shape: Any) -> Run | None:
        self._shape = frames.shape
        with dali.pipeline(len(frames), True) as pipeline:
            node = dali.source(frames)
            for name, *arguments in operations:
                if (node := getattr(self, name)(node, *arguments)) is None:
                    return None
            pipeline.set_outputs(node)
        return pipeline.run

    def turn(self, node: Any, sampling: str, border: str, scale: float) -> Any:
        if sampling == "cubic" or border == "reflect":
            return None
        fill: dict[str, Any] = {"fill_value": 0} if border == "constant" else {}
        return fn.warp_affine(
            node,
            matrix=_turning(self._shape, scale).ravel().tolist(),
            inverse_map=False,
            interp_type=types.INTERP_NN if sampling == "nearest" else types.INTERP_LINEAR,
            **fill,
        )

    def blur(self, node: Any, sigma: float) -> Any:
        if _window(sigma) > _WIDEST_WINDOW:
            return None
        return fn.gaussian_blur(node, sigma=sigma, window_size=_window(sigma))

    def sharpen(self, node: Any) -> Any:
        return fn.cast(2.0 * node - self.blur(node, 1), dtype=types.UINT8)

    def flip(self, node: Any) -> Any:
        return fn.flip(node)

    def crop(self, node: Any) -> Any:
        return fn.crop(node, crop=(720, 1280))

    def resize(self, node: Any, width: int, height: int) -> Any:
        return fn.resize(node, size=(height, width))

    def color(self, node: Any) -> Any:
        return fn.color_twist(node, brightness=0.9, contrast=1.1, saturation=0.8, hue=20)

    def redact(self, node: Any) -> Any:
        return fn.erase(node, anchor=(420, 820), shape=(160, 160), axis_names="HW")


class CvCuda:
    """Each method returns a call that fills one tensor from another."""

    name = "CV-CUDA"

    def prepare(self, operations: Sequence[Operation], frames: Any, shape: Any) -> Run | None:
        import cupy
        import cvcuda

        self._cv = cvcuda
        arrays = [frames, *(cupy.empty(shape, np.uint8) for _ in operations)]
        tensors = [cvcuda.as_tensor(array, "NHWC") for array in arrays]
        calls = [
            getattr(self, name)(out, source, *arguments)
            for (name, *arguments), source, out in zip(
                operations, tensors, tensors[1:], strict=False
            )
        ]
        return (lambda: [call() for call in calls]) if all(calls) else None

    def turn(self, out: Any, source: Any, sampling: str, border: str, scale: float) -> Run:
        mode = {"constant": "CONSTANT", "edge": "REPLICATE", "reflect": "REFLECT101"}[border]
        return functools.partial(
            self._cv.warp_affine_into,
            *(out, source, _turning(source.shape, scale)),
            int(getattr(self._cv.Interp, sampling.upper())),
            border_mode=getattr(self._cv.Border, mode),
            border_value=np.zeros(3, np.float32),
        )

    def tilt(self, out: Any, source: Any) -> Run:
        return functools.partial(
            self._cv.warp_perspective_into,
            *(out, source, TILT, int(self._cv.Interp.LINEAR)),
            border_mode=self._cv.Border.CONSTANT,
            border_value=np.zeros(3, np.float32),
        )

    def blur(self, out: Any, source: Any, sigma: float) -> Run | None:
        if _window(sigma) > _WIDEST_WINDOW:
            return None
        window, border = (_window(sigma),) * 2, self._cv.Border.REFLECT101
        return functools.partial(self._cv.gaussian_into, out, source, window, (sigma,) * 2, border)

    def flip(self, out: Any, source: Any) -> Run:
        return functools.partial(self._cv.flip_into, out, source, 1)

    def crop(self, out: Any, source: Any) -> Run:
        box = self._cv.RectI(320, 180, 1280, 720)
        return functools.partial(self._cv.customcrop_into, out, source, box)

    def resize(self, out: Any, source: Any, width: int, _: int) -> Run:
        linear = self._cv.Interp.LINEAR
        if width > source.shape[2]:
            return functools.partial(self._cv.resize_into, out, source, linear)
        return functools.partial(
            self._cv.hq_resize_into, out, source, antialias=True, interpolation=linear
        )

    def color(self, out: Any, source: Any) -> Run:
        import cupy

        mixing = self._cv.as_tensor(cupy.asarray(_MIXING), "HW")
        return functools.partial(self._cv.color_twist_into, out, source, mixing)
