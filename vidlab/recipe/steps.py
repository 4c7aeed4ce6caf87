"""The steps that recipes are made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from vidlab.arrays import Floats, Size
from vidlab.errors import BadValueError
from vidlab.recipe.fields import (
    Center,
    Corners,
    Flag,
    Matrix,
    Number,
    OddNumber,
    Place,
    Side,
    Value,
    param,
)
from vidlab.recipe.geometry import affine, around, corners_of, cos_sin, onto_corners
from vidlab.recipe.name_fields import NamePairs
from vidlab.recipe.passes import Resample
from vidlab.recipe.random import Chance
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Blur, Effect, Geometric, Move, Params, Step, Swap, Tint

__all__ = [
    "Color",
    "CornerPin",
    "Crop",
    "Flip",
    "GaussianBlur",
    "Resize",
    "Rotate",
    "Scale",
    "Sharpen",
    "Shear",
    "Translate",
    "Warp",
]

MAX_SIGMA = 300
_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_YIQ_TO_RGB = np.linalg.inv(_RGB_TO_YIQ)


class Translate(Step):
    """Move the picture right and down."""

    x: Value = param(Number(unit="x", handle="move-x"), default=0)
    y: Value = param(Number(unit="y", handle="move-y"), default=0)

    def effect(self, at: Params, scene: Scene) -> Effect:
        return Move(affine(x=at.x, y=at.y), scene.size, rigid=True)


class Rotate(Step):
    """Turn the picture counter-clockwise.

    With `expand`, the canvas grows to one size that holds the picture at every angle.
    """

    angle: Value = param(Number(unit="degrees", handle="turn"))
    center: Place | None = param(Center(), default=None)
    expand: bool = param(Flag(), default=False)

    def effect(self, at: Params, scene: Scene) -> Effect:
        cos, sin = cos_sin(at.angle)
        matrices = around(at.center, cos, sin, -sin, cos)
        if not at.expand:
            return Move(matrices, scene.size, rigid=True)
        size = _turned_canvas(scene.size, self.evaluate(scene.whole()).angle)
        matrices[:, :2, 2] += np.subtract(size, scene.size) / 2
        return Move(matrices, size, rigid=True)


def _turned_canvas(size: Size, angles: Floats) -> Size:
    """DALI's canvas: the largest extent, raised to the parity that keeps most frames sharp."""
    cos, sin = (np.abs(each)[:, None] for each in cos_sin(angles))
    sides = np.array(size)
    extent = np.ceil(cos * sides + sin * sides[::-1] - 0.01).astype(int).max(axis=0)
    mostly_odd = 2 * (np.where(sin > cos, sides[::-1], sides) % 2).sum(axis=0) > len(angles)
    width, height = (extent + (extent % 2 != mostly_odd)).tolist()
    return width, height


class Scale(Geometric):
    """Zoom in or out, keeping the canvas."""

    x: Value = param(Number(unit="ratio", handle="scale"))
    y: Value | None = param(Number(unit="ratio", handle="scale"), default=None)
    center: Place | None = param(Center(), default=None)

    def matrices(self, at: Params, scene: Scene) -> Floats:
        return around(at.center, xx=at.x, yy=at.x if at.y is None else at.y)


class Shear(Geometric):
    """Slant the picture: by x degrees sideways, and by y degrees downwards."""

    x: Value = param(Number(unit="degrees", low=-89.9, high=89.9), default=0)
    y: Value = param(Number(unit="degrees", low=-89.9, high=89.9), default=0)
    center: Place | None = param(Center(), default=None)

    def matrices(self, at: Params, scene: Scene) -> Floats:
        return around(at.center, xy=np.tan(np.radians(at.x)), yx=np.tan(np.radians(at.y)))


class Flip(Step):
    """Mirror the picture.

    `swap` lists pairs of names, such as left and right ears, that trade places in a mirror image.
    """

    horizontal: bool | Chance = param(Flag(chance=True), default=True)
    vertical: bool | Chance = param(Flag(chance=True), default=False)
    swap: Sequence[tuple[str, str]] = param(NamePairs(), default=())

    def effect(self, at: Params, scene: Scene) -> Effect:
        for pair in at.swap:
            if not set(pair) <= set(scene.box_names):
                for name in pair:
                    scene.point(name)
        matrices = around(scene.center, xx=1 - 2 * at.horizontal, yy=1 - 2 * at.vertical)
        swap = Swap(at.swap, at.horizontal != at.vertical) if at.swap else None
        return Move(matrices, scene.size, swap=swap, rigid=True)


class Crop(Step):
    """Cut out a window around a centre, padding it where it leaves the picture."""

    width: int = param(Side(unit="x", handle="crop-width"))
    height: int = param(Side(unit="y", handle="crop-height"))
    center: Place | None = param(Center(), default=None)

    def effect(self, at: Params, scene: Scene) -> Effect:
        x, y = at.center.T
        size = at.width, at.height
        return Move(affine(x=at.width / 2 - x, y=at.height / 2 - y), size, cuts=True, rigid=True)


class Resize(Step):
    """Change the picture's size, antialiased. One side alone keeps the aspect."""

    width: int | None = param(Side(unit="x"), default=None)
    height: int | None = param(Side(unit="y"), default=None)

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        return cls(width)

    def effect(self, at: Params, scene: Scene) -> Effect:
        return Resample.of(scene.size, at.width, at.height)


class Warp(Geometric):
    """Move the picture by a 2×3 or 3×3 matrix from source to output."""

    matrix: Any = param(Matrix())

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        return cls(np.eye(2, 3))

    def matrices(self, at: Params, scene: Scene) -> Floats:
        weight = at.matrix[:, 2:, 2:]
        return at.matrix / np.where(np.abs(weight) > 1e-12, weight, 1)


class CornerPin(Geometric):
    """Put the picture's four corners somewhere else, in perspective.

    They are listed clockwise from the top left.
    """

    corners: Any = param(Corners(handle="corners"))

    @classmethod
    def starter(cls, width: int, height: int, points: Mapping[str, Any] | None = None) -> Self:
        return cls(corners_of((width, height)))

    def matrices(self, at: Params, scene: Scene) -> Floats:
        edges = np.roll(at.corners, -1, axis=1) - at.corners
        following = np.roll(edges, -1, axis=1)
        turns = edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0]
        convex = (turns > 1e-9).all(axis=1) | (turns < -1e-9).all(axis=1)
        if not convex.all():
            raise BadValueError(
                f"on frame {scene.frames[convex.argmin()]} the corners do not go round a convex "
                "shape, so the matrix is singular or folds the picture over"
            )
        return onto_corners(scene.size, at.corners)


class GaussianBlur(Step):
    """Soften the picture.

    `window` is the kernel's odd width; by default it reaches three sigmas each way.
    """

    sigma: Value = param(Number(unit="pixels", low=0, high=MAX_SIGMA))
    window: Value | None = param(
        OddNumber(unit="pixels", low=1, high=6 * MAX_SIGMA + 1), default=None
    )

    def effect(self, at: Params, scene: Scene) -> Effect:
        return Blur(at.sigma, np.ceil(3 * at.sigma) if at.window is None else at.window // 2)


class Sharpen(Step):
    """Strengthen fine detail: x + amount · (x − blur)."""

    amount: Value = param(Number(unit="ratio"))
    sigma: Value = param(Number(unit="pixels", low=0, high=MAX_SIGMA), default=1)

    def effect(self, at: Params, scene: Scene) -> Effect:
        return Blur(at.sigma, np.ceil(3 * at.sigma), mix=-at.amount)


class Color(Step):
    """Change brightness, contrast, saturation and hue."""

    brightness: Value = param(Number(unit="ratio"), default=1)
    contrast: Value = param(Number(unit="ratio"), default=1)
    saturation: Value = param(Number(unit="ratio"), default=1)
    hue: Value = param(Number(unit="degrees"), default=0)

    def effect(self, at: Params, scene: Scene) -> Effect:
        cos, sin = (at.saturation * each for each in cos_sin(at.hue))
        # affine() turns the first two axes and keeps the third; here luma comes first.
        twist = np.roll(affine(cos, sin, -sin, cos), 1, axis=(1, 2))
        gain = (at.brightness * at.contrast)[:, None, None]
        matrices = np.empty((len(gain), 3, 4))
        matrices[..., :3] = gain * (_YIQ_TO_RGB @ twist @ _RGB_TO_YIQ)
        matrices[..., 3] = (128 * at.brightness * (1 - at.contrast))[:, None]
        return Tint(matrices)
