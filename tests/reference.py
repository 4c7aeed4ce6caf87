"""Plain float64 versions of what vidlab does to a frame. They share no code with it."""

import math

import numpy as np


def gap(first, second):
    """The largest difference in levels."""
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).max()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def turn(degrees, center):
    """Counter-clockwise on a screen whose y points down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return shift(*center) @ rotation @ shift(-center[0], -center[1])


def _mirror(index, size):
    period = max(2 * size - 2, 1)
    return np.minimum(index % period, -index % period)


def tap(frame, x, y, fill):
    height, width = frame.shape[:2]
    if fill == "reflect":
        return frame[_mirror(y, height), _mirror(x, width)]
    nearest = frame[y.clip(0, height - 1), x.clip(0, width - 1)]
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return nearest if fill == "edge" else np.where(inside[..., None], nearest, fill)


def source_positions(matrix, size):
    y, x = np.mgrid[: size[1], : size[0]] + 0.5
    u, v, w = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones_like(x)], 1)
    return u / w, v / w


def warp(frame, matrix, size=None, fill=0, interpolation="linear"):
    frame = np.asarray(frame, float)
    u, v = source_positions(matrix, size or frame.shape[1::-1])
    if interpolation == "nearest":
        return tap(frame, np.floor(u).astype(int), np.floor(v).astype(int), fill)
    left, top = np.floor(u - 0.5).astype(int), np.floor(v - 0.5).astype(int)
    kernel, reach = (
        (_cubic, range(-1, 3)) if interpolation == "cubic" else (lambda d: 1 - d, (0, 1))
    )
    out = 0
    for x in (left + i for i in reach):
        for y in (top + j for j in reach):
            weight = kernel(abs(u - 0.5 - x)) * kernel(abs(v - 0.5 - y))
            out = out + weight[..., None] * tap(frame, x, y, fill)
    return out.clip(0, 255)


def _cubic(d, a=-0.75):
    return np.where(d < 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4))


def blur(frame, sigma, window=None):
    frame = np.asarray(frame, float)
    if sigma == 0:
        return frame
    radius = math.ceil(3 * sigma) if window is None else int(window) // 2
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-(offsets**2) / (2 * sigma**2))
    for axis in (0, 1):
        size = frame.shape[axis]
        taps = (frame.take(_mirror(np.arange(size) + k, size), axis) for k in offsets)
        frame = sum(w * each for w, each in zip(weights / weights.sum(), taps, strict=True))
    return frame


def color(frame, brightness=1, contrast=1, saturation=1, hue=0):
    yiq = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
    cos, sin = saturation * math.cos(math.radians(hue)), saturation * math.sin(math.radians(hue))
    twist = np.linalg.inv(yiq) @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]] @ yiq
    return (brightness * (128 + contrast * (frame @ twist.T - 128))).clip(0, 255)


def resize(frame, size, box=None):
    frame = np.asarray(frame, float)
    box = box or (0, 0, *frame.shape[1::-1])
    for axis in (0, 1):
        start, end, count, extent = box[axis], box[axis + 2], size[axis], frame.shape[1 - axis]
        step = (end - start) / count
        matrix = np.zeros((count, extent))
        reach = np.arange(-math.ceil(step) - 1, extent + math.ceil(step) + 1)
        for k in range(count):
            weights = (1 - abs(reach + 0.5 - start - (k + 0.5) * step) / max(step, 1)).clip(0)
            np.add.at(matrix[k], reach.clip(0, extent - 1), weights / weights.sum())
        frame = np.moveaxis(np.tensordot(matrix, frame, (1, 1 - axis)), 0, 1 - axis)
    return frame


def bt709_to_rgb(luma, cb, cr):
    """Limited-range 4:2:0, with chroma on the left sample and between rows."""
    height, width = luma.shape
    to_full = np.array([[2, 0, -0.5], [0, 2, 0], [0, 0, 1]])
    chroma = (warp(np.dstack([cb, cr]), to_full, (width, height), "edge") - 128) / 224
    y = (luma - 16.0) / 219
    red, blue = y + 1.5748 * chroma[..., 1], y + 1.8556 * chroma[..., 0]
    green = (y - 0.2126 * red - 0.0722 * blue) / 0.7152
    return (255 * np.dstack([red, green, blue])).clip(0, 255)
