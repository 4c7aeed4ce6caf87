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


def to_rgb(picture: Picture, into: Pixels | None) -> Any:
    """The result may lie in `into`, in the picture's own memory, or in new memory."""
    coding, planes = picture
    assert not isinstance(planes, Surface)
    transpose, flip_x, flip_y = coding.orientation
    if coding.model == "rgb":
        rgb = planes[0]
    else:
        rgb = _convert(planes, coding, into if coding.orientation == UPRIGHT else None)
    if transpose:
        rgb = cv2.transpose(rgb)
    return cv2.flip(rgb, _FLIP_CODES[flip_x, flip_y], into) if flip_x or flip_y else rgb


@functools.lru_cache(maxsize=64)
def _matrices(coding: Coding) -> tuple[Floats, Floats]:
    top = tone.STEPS if coding.hdr or coding.bits > 8 else 255
    return coding.chroma_matrix(), coding.rgb_matrix() * top


def _convert(planes: tuple[Any, ...], coding: Coding, into: Pixels | None) -> Any:
    siting, matrix = _matrices(coding)
    if coding.hdr:
        # The tone curve magnifies errors, so chroma is not rounded after it is interpolated.
        planes = tuple(plane.astype(np.float32) for plane in planes)
    luma, *chroma = planes
    if coding.chroma_step != (1, 1):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        chroma = [
            cv2.warpAffine(plane, siting, coding.size, None, flags, cv2.BORDER_REPLICATE)
            for plane in chroma
        ]
    samples = cv2.merge([luma, *(chroma or (luma, luma))])
    if coding.hdr:
        return _tone_mapped(cv2.transform(samples, matrix), coding.hdr, into)
    if coding.bits > 8:
        return cv2.convertScaleAbs(cv2.transform(samples, matrix), into, 255 / tone.STEPS)
    return cv2.transform(samples, matrix, into)


def _tone_mapped(signal: Any, transfer: Transfer, into: Pixels | None) -> Any:
    tables = tone.tone_map(transfer)
    light: Any = cv2.LUT(_steps(signal, 1), tables.light)
    if tables.luma_power:
        luma = cv2.transform(light, np.array([tone.BT2020_LUMA]))
        gain = cv2.pow(np.maximum(luma, 1e-12), tables.luma_power)
        light *= cv2.merge([gain] * 3)
    light = cv2.transform(light, tone.BT2020_TO_BT709 / tone.PEAK)
    root = cv2.sqrt(np.maximum(light, 0, out=light))
    return cv2.LUT(_steps(root, tone.STEPS), tables.levels, into)


def _steps(values: Any, scale: float) -> Any:
    """Scaled, rounded and saturated to 16 bits."""
    return cv2.addWeighted(values, scale, values, 0, 0, dtype=cv2.CV_16U)
