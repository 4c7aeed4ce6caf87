"""A stored picture to upright RGB, on the CPU. kernels/convert.cu does the same on the GPU."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np

from vidlab.arrays import Floats, Pixels
from vidlab.picture import UPRIGHT, Coding, Picture, Surface, Transfer
from vidlab.render import tone

_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}
_BAND_PIXELS = 80_000  # few enough that their floats stay in the cache


def upright(picture: Picture, into: Pixels | None) -> Any:
    """RGB, or one plane if the picture is grey, which makes each later stage a third of the work.

    The result may lie in `into`, in the picture's own memory, or in new memory.
    """
    coding, planes = picture
    assert not isinstance(planes, Surface)
    direct = into if (is_upright := coding.orientation == UPRIGHT) else None
    if coding.model == "rgb":
        frame = _packed(planes[0], direct)
    else:
        frame = (_tone_mapped if coding.hdr else _converted)(planes, coding, direct)
    return frame if is_upright else oriented(frame, *coding.orientation, into)


def oriented(frame: Any, transpose: bool, flip_x: bool, flip_y: bool, into: Pixels | None) -> Any:
    if transpose:
        frame = cv2.transpose(frame)
    if flip_x or flip_y:
        fits = into is not None and into.ndim == frame.ndim
        return cv2.flip(frame, _FLIP_CODES[flip_x, flip_y], into if fits else None)
    return frame


def in_color(frame: Any, into: Pixels | None = None) -> Any:
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB, into) if frame.ndim == 2 else frame


def _packed(rgb: Any, into: Pixels | None) -> Any:
    """NumPy would copy a view with other strides a pixel at a time."""
    _, across, between_channels = rgb.strides
    if (across, between_channels) == (3, 1):
        return rgb
    if between_channels == 0:
        return rgb[..., 0]
    if (across, between_channels) == (3, -1):
        return cv2.cvtColor(rgb[..., ::-1], cv2.COLOR_BGR2RGB, into)
    return cv2.merge([rgb[..., channel] for channel in range(3)], into)


@functools.lru_cache(maxsize=64)
def _matrices(coding: Coding) -> tuple[Floats, Floats]:
    top = tone.STEPS if coding.hdr or coding.bits > 8 else 255
    matrix = coding.rgb_matrix() * top
    one_plane = coding.model == "gray" and not coding.hdr
    return coding.chroma_matrix(), matrix[:1, ::3].copy() if one_plane else matrix


def _converted(planes: tuple[Any, ...], coding: Coding, into: Pixels | None) -> Any:
    (luma, *chroma), matrix = planes, _matrices(coding)[1]
    samples, into = (_merged(luma, chroma, coding), into) if chroma else (luma, None)
    if coding.bits > 8:
        return cv2.convertScaleAbs(cv2.transform(samples, matrix), into, 255 / tone.STEPS)
    return cv2.transform(samples, matrix, into)


def _merged(luma: Any, chroma: list[Any], coding: Coding, top: int = 0) -> Any:
    """Rows of luma from `top` on, with the chroma that lies at each sample."""
    if coding.chroma_step == (1, 1):
        return cv2.merge([luma, *(plane[top : top + len(luma)] for plane in chroma)])
    siting = _matrices(coding)[0]
    siting = np.column_stack([siting[:, :2], siting @ (0, top, 1)]) if top else siting
    sampling = luma.shape[::-1], None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    return cv2.merge([luma, *(cv2.warpAffine(plane, siting, *sampling) for plane in chroma)])


def _tone_mapped(planes: tuple[Any, ...], coding: Coding, into: Pixels | None) -> Any:
    assert coding.hdr
    luma, (width, height) = planes[0], coding.size
    # The tone curve magnifies errors, so chroma is not rounded after it is interpolated.
    chroma = [plane.astype(np.float32) for plane in planes[1:] or (luma, luma)]
    out = np.empty((height, width, 3), np.uint8) if into is None else into
    rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        samples = _merged(luma[top : top + rows].astype(np.float32), chroma, coding, top)
        _to_levels(cv2.transform(samples, _matrices(coding)[1]), coding.hdr, out[top : top + rows])
    return out


def _to_levels(signal: Any, transfer: Transfer, into: Pixels) -> None:
    tables = tone.tone_map(transfer)
    light: Any = cv2.LUT(_steps(signal, 1), tables.light)
    if tables.luma_power:
        luma = cv2.transform(light, np.array([tone.BT2020_LUMA]))
        gain = cv2.pow(np.maximum(luma, 1e-12), tables.luma_power)
        light *= cv2.merge([gain] * 3)
    light = cv2.transform(light, tone.BT2020_TO_BT709 / tone.PEAK)
    root = cv2.sqrt(np.maximum(light, 0, out=light))
    cv2.LUT(_steps(root, tone.STEPS), tables.levels, into)


def _steps(values: Any, scale: float) -> Any:
    """Scaled, rounded and saturated to 16 bits."""
    return cv2.addWeighted(values, scale, values, 0, 0, dtype=cv2.CV_16U)
