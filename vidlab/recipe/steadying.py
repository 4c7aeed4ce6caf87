"""The motion that Stabilize takes out, from the points' paths over a whole clip."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats, Size
from vidlab.errors import BadValueError
from vidlab.recipe.fitting import Model, robust_fit
from vidlab.recipe.geometry import affine, corners_of, invert, is_singular, move

_FRAMES_AT_ONCE = 4096
_MAX_ZOOM = 20


def anchors_from(paths: Floats, reusable: Bools, reference: int, model: Model) -> Floats:
    """Where each of (F, N, 2) positions belongs on the reference frame.

    A point that is absent there is placed by the others when it first shows. A reusable name is a
    new landmark each time it comes back.
    """
    anchors = np.empty_like(paths)
    for outwards in (np.s_[reference:], np.s_[reference::-1]):
        path, anchor = paths[outwards], anchors[outwards]
        shown = ~np.isnan(path[..., 0])
        arrives = shown[1:] & ~shown[:-1] & (reusable | (np.cumsum(shown, axis=0)[1:] == 1))
        current, start, matrix = path[0].copy(), 0, np.eye(3)[None]
        for frame in (np.flatnonzero(arrives.any(axis=1)) + 1).tolist():
            anchor[start:frame], new = current, arrives[frame - 1]
            # Across a gap in which every point is lost, the camera is taken to have stood still.
            enough = (shown[start:frame] & ~np.isnan(current[:, 0])).sum(axis=1) >= model.points
            before = start + np.flatnonzero(enough)[-1:]
            pairs = path[[*before, frame]], np.array([*[current] * len(before), current])
            pairs[1][-1, new] = np.nan
            fits = robust_fit(model, *pairs)
            matrix = np.concatenate([matrix, fits[~is_singular(fits)]])[-1:]
            current[new], start = move(matrix, path[None, frame, new])[0], frame
        anchor[start:] = current
    return anchors


def motion(paths: Floats, anchors: Floats, model: Model) -> Floats:
    """(F, 3, 3) that take the points to their anchors. Neighbours make up for too few points."""
    blocks = [np.s_[a : a + _FRAMES_AT_ONCE] for a in range(0, len(paths), _FRAMES_AT_ONCE)]
    matrices = np.concatenate([robust_fit(model, paths[rows], anchors[rows]) for rows in blocks])
    fitted = ~is_singular(matrices)
    if not fitted.any():
        raise BadValueError(f"no frame has the {model.points} point(s) that this model needs")
    if not fitted.all():
        # What is interpolated is where the held subject is, and which way it faces.
        pivot = np.nanmean(anchors[fitted], axis=(0, 1))
        known = _to_parameters(invert(matrices[fitted]), pivot)
        gaps = np.flatnonzero(~fitted)
        filled = np.array([np.interp(gaps, np.flatnonzero(fitted), column) for column in known])
        guessed = invert(_from_parameters(filled, pivot))
        # The points that are left still say where it is.
        misses = np.ma.masked_invalid(anchors[gaps] - move(guessed, paths[gaps]))
        x, y = misses.mean(axis=1).filled(0).T
        matrices[gaps] = affine(x=x, y=y) @ guessed
    return matrices


def slow_part(matrices: Floats, sigmas: Floats, size: Size) -> Floats:
    """The motion smoothed by Gaussian-weighted lines, so that a steady pan stays one to the end."""
    from scipy.signal import oaconvolve

    pivot, count = np.divide(size, 2), len(matrices)
    parameters = _to_parameters(matrices, pivot)
    smooth = parameters.copy()
    # A sigma that varies is taken in steps of 2%, each of which costs one convolution.
    steps = np.round(np.log(np.maximum(sigmas, 1e-9)) * 50)
    for step in np.unique(steps[sigmas > 0.2]):
        sigma = sigmas[steps == step].mean()
        lag = np.arange(-(reach := min(int(4 * sigma) + 1, count)), reach + 1)
        kernels = np.exp(-0.5 * (lag / sigma) ** 2) * (lag / reach) ** np.arange(3)[:, None]
        s0, s1, s2 = (oaconvolve(np.ones(count), kernel, "same") for kernel in kernels)
        t0, t1 = (oaconvolve(parameters, kernel[None], "same", axes=1) for kernel in kernels[:2])
        if count > 1:
            smooth[:, steps == step] = ((s2 * t0 - s1 * t1) / (s0 * s2 - s1 * s1))[:, steps == step]
    return _from_parameters(smooth, pivot)


def zoom_past_borders(matrices: Floats, size: Size) -> float:
    """The least zoom about the centre at which no frame shows any fill."""
    back, center = invert(matrices), np.divide(size, 2)
    reach = (corners_of(size) - center) * (1 - 1 / np.array(size))  # the corner pixels' centres

    def covered(zoom: float) -> Any:
        seen = move(back, (center + reach / zoom)[None])
        return (np.abs(seen - center) <= center - 0.5 + 1e-9).all(axis=(1, 2))

    low, high = 1.0, float(_MAX_ZOOM)
    if not covered(high).all():
        raise BadValueError(
            f"on frame {covered(high).argmin()} the picture has moved too far to crop past its "
            "border; set smooth, so that it follows slow motion"
        )
    for _ in range(40):
        low, high = (low, middle) if covered(middle := (low + high) / 2).all() else (middle, high)
    return high


def _to_parameters(matrices: Floats, pivot: Floats) -> Floats:
    """Rows that can be blended over time: where the pivot goes, turn, scale, and the remainder."""
    local = matrices @ affine(x=pivot[0], y=pivot[1])
    local = local / local[:, 2:, 2:]
    x, y = local[:, 0, 2], local[:, 1, 2]
    local = affine(x=-x, y=-y) @ local
    turn = (local[:, 0, 0] + local[:, 1, 1] + 1j * (local[:, 1, 0] - local[:, 0, 1])) / 2
    turn[np.abs(turn) < 1e-9] = 1  # a mirror image
    undo = 1 / turn
    rest = affine(undo.real, -undo.imag, undo.imag, undo.real) @ local
    return np.vstack(
        [x, y, np.unwrap(np.angle(turn)), np.log(np.abs(turn)), rest[..., :2].reshape(-1, 6).T]
    )


def _from_parameters(parameters: Floats, pivot: Floats) -> Floats:
    x, y, angle, log_scale = parameters[:4]
    turn, rest = np.exp(log_scale + 1j * angle), affine(x=np.zeros_like(x))
    rest[..., :2] = parameters[4:].T.reshape(-1, 3, 2)
    placed = affine(turn.real, -turn.imag, turn.imag, turn.real, x, y)
    return placed @ rest @ affine(x=-pivot[0], y=-pivot[1])
