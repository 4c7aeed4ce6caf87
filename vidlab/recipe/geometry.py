"""Stacks of 3×3 matrices, one a frame, that map source positions to output positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats, Size


def affine(xx: Any = 1, xy: Any = 0, yx: Any = 0, yy: Any = 1, x: Any = 0, y: Any = 0) -> Floats:
    """[[xx, xy, x], [yx, yy, y], [0, 0, 1]]; each entry is a number or one number a frame."""
    matrices = np.zeros((*np.broadcast(xx, xy, yx, yy, x, y).shape, 3, 3))
    matrices[..., 0, 0], matrices[..., 0, 1], matrices[..., 0, 2] = xx, xy, x
    matrices[..., 1, 0], matrices[..., 1, 1], matrices[..., 1, 2] = yx, yy, y
    matrices[..., 2, 2] = 1
    return matrices


def identity(count: int) -> Floats:
    return np.broadcast_to(np.eye(3), (count, 3, 3))


def around(center: Floats, xx: Any = 1, xy: Any = 0, yx: Any = 0, yy: Any = 1) -> Floats:
    """The linear map [[xx, xy], [yx, yy]], applied so that `center` stays where it is."""
    x, y = center[..., 0], center[..., 1]
    return affine(xx, xy, yx, yy, x - xx * x - xy * y, y - yx * x - yy * y)


def cos_sin(degrees: Floats) -> tuple[Floats, Floats]:
    """Exact at quarter turns, so that those move pixels without blending them."""
    radians = np.radians(np.fmod(degrees, 360))
    return np.cos(radians).round(14), np.sin(radians).round(14)


def corners_of(size: Size) -> Floats:
    """Clockwise from the top left."""
    width, height = size
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float64)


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
    moved = m[..., 0] * xy[..., :1] + m[..., 1] * xy[..., 1:] + m[..., 2]
    with np.errstate(all="ignore"):
        return moved[..., :2] / moved[..., 2:]


def _cofactors(matrices: Floats) -> tuple[Floats, Floats]:
    """The two products in each cofactor. Far quicker than LAPACK on many small matrices."""
    next_rows, last_rows = matrices[:, [1, 2, 0]], matrices[:, [2, 0, 1]]
    return (
        next_rows[..., [1, 2, 0]] * last_rows[..., [2, 0, 1]],
        next_rows[..., [2, 0, 1]] * last_rows[..., [1, 2, 0]],
    )


def invert(matrices: Floats) -> Floats:
    cofactors = np.subtract(*_cofactors(matrices))
    determinants = (matrices[:, 0] * cofactors[:, 0]).sum(axis=1)
    return cofactors.transpose(0, 2, 1) / determinants[:, None, None]


def is_singular(matrices: Floats) -> Bools:
    """Whether the determinant is lost in the rounding of its own terms, or all but zero."""
    plus, minus = _cofactors(matrices)
    plus, minus = matrices[:, 0] * plus[:, 0], matrices[:, 0] * minus[:, 0]
    terms = (np.abs(plus) + np.abs(minus)).sum(axis=1)
    return ~(np.abs((plus - minus).sum(axis=1)) > 1e-12 * terms + 1e-18)


def is_perspective(matrices: Floats) -> Bools:
    return (matrices[:, 2] != (0, 0, 1)).any(axis=1)
