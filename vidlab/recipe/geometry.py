"""Stacks of 3×3 matrices, one a frame, that map source positions to output positions."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats, Size

# Indices into a flat matrix: each entry of its adjugate is the first two's product less the last
# two's, and its determinant is a signed sum of six products of three.
_COFACTORS = np.array(
    [
        [(c + i) % 3 * 3 + (r + j) % 3 for r in range(3) for c in range(3)]
        for i, j in ((1, 1), (2, 2), (1, 2), (2, 1))
    ]
)
_DETERMINANT = np.array([(0, 4, 8), (1, 5, 6), (2, 3, 7), (2, 4, 6), (1, 3, 8), (0, 5, 7)]).T
_SIGNS = np.array([1.0, 1, 1, -1, -1, -1])
_ROUNDING = np.full(6, 1e-12)
_IDENTITY = np.eye(3)
_SQUARE = np.array([_IDENTITY, _IDENTITY[[1, 0, 2]]]).reshape(2, 9)


def affine(xx: Any = 1, xy: Any = 0, yx: Any = 0, yy: Any = 1, x: Any = 0, y: Any = 0) -> Floats:
    """[[xx, xy, x], [yx, yy, y], [0, 0, 1]]; each entry is a number or one number a frame."""
    matrices = np.zeros((*np.broadcast(xx, xy, yx, yy, x, y).shape, 3, 3))
    matrices[..., 0, 0], matrices[..., 0, 1], matrices[..., 0, 2] = xx, xy, x
    matrices[..., 1, 0], matrices[..., 1, 1], matrices[..., 1, 2] = yx, yy, y
    matrices[..., 2, 2] = 1
    return matrices


@functools.lru_cache(maxsize=16)
def identity(count: int) -> Floats:
    return np.broadcast_to(_IDENTITY, (count, 3, 3))


def around(center: Floats, xx: Any = 1, xy: Any = 0, yx: Any = 0, yy: Any = 1) -> Floats:
    """The linear map [[xx, xy], [yx, yy]], applied so that `center` stays where it is."""
    matrices, x, y = np.zeros((len(center), 3, 3)), center[:, 0], center[:, 1]
    matrices[:, 0, 0], matrices[:, 0, 1], matrices[:, 0, 2] = xx, xy, x - (xx * x + xy * y)
    matrices[:, 1, 0], matrices[:, 1, 1], matrices[:, 1, 2] = yx, yy, y - (yx * x + yy * y)
    matrices[:, 2, 2] = 1
    return matrices


def cos_sin(degrees: Floats) -> tuple[Floats, Floats]:
    """Exact at quarter turns, so that those move pixels without blending them."""
    radians = np.fmod(degrees, 360) * (np.pi / 180)
    # Adding 16 and taking it away again rounds off what pi's own rounding leaves.
    return np.cos(radians) + 16 - 16, np.sin(radians) + 16 - 16


def corners_of(size: Size) -> Floats:
    """Clockwise from the top left."""
    width, height = size
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float64)


def corners_through(matrices: Floats, size: Size) -> Floats:
    """(F, 3, 4): where a picture's corners go, before the division by their last row."""
    return matrices @ np.insert(corners_of(size), 2, 1, axis=1).T


def onto_corners(size: Size, corners: Floats) -> Floats:
    """The homographies that take a picture's corners to (F, 4, 2) corners in general position."""
    first, second, third, fourth = np.insert(corners, 2, 1, axis=-1).transpose(1, 0, 2)
    # Weigh three corners so that the unit square's last corner lands on the remaining one.
    basis = np.stack([second, fourth, -first], axis=-1)
    right, down, origin = np.linalg.solve(basis, third[..., None]).transpose(1, 0, 2)
    across, downward = second * right / origin - first, fourth * down / origin - first
    return np.stack([across / size[0], downward / size[1], first], axis=-1)


def move(matrices: Floats, xy: Floats) -> Floats:
    """Take (F, ..., 2) positions through (F, 3, 3) matrices."""
    m = matrices.reshape(len(matrices), *[1] * (xy.ndim - 2), 3, 3)
    x, y = xy[..., 0], xy[..., 1]
    with np.errstate(all="ignore"):
        u, v, w = (m[..., row, 0] * x + m[..., row, 1] * y + m[..., row, 2] for row in range(3))
        return np.stack([u / w, v / w], axis=-1)


def invert(matrices: Floats) -> Floats:
    """By cofactors, which is far quicker than LAPACK on many small matrices."""
    entries = matrices.reshape(-1, 9).T
    factors = entries.take(_COFACTORS, axis=0)
    adjugate = factors[0] * factors[1] - factors[2] * factors[3]
    return (adjugate / np.add.reduce(entries[:3] * adjugate[::3])).T.reshape(-1, 3, 3)


def is_singular(matrices: Floats) -> Bools:
    """Whether the determinant is lost in the rounding of its own terms, or all but zero, or NaN."""
    factors = matrices.reshape(-1, 9).T.take(_DETERMINANT, axis=0)
    terms = factors[0] * factors[1] * factors[2]
    return ~(np.abs(_SIGNS.dot(terms)) > _ROUNDING.dot(np.abs(terms)) + 1e-18)


def is_perspective(matrices: Floats) -> bool:
    return bool(np.count_nonzero(matrices[:, 2] != _IDENTITY[2]))


def moves_whole_pixels(matrices: Floats) -> Bools:
    """Whether each only shifts, mirrors or makes quarter turns, by whole pixels."""
    entries = np.abs(matrices.reshape(-1, 9))
    shifts = entries[:, 2:6:3]
    shifts %= 1
    return (entries[:, None] == _SQUARE).all(axis=2).any(axis=1)
