"""Keyed values: a number (Curve) or a position (Track) over frames."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from vidlab.arrays import Bools, Floats, finite_number, plain
from vidlab.errors import BadValueError, about, brief

Ease: TypeAlias = Literal["smooth", "linear", "hold"]
Pair: TypeAlias = tuple[float, float]
KeyValue = TypeVar("KeyValue")


def checked_pair(value: Any) -> Pair:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise BadValueError(f"expected a pair of numbers, not {brief(value)}") from None
    return finite_number(first), finite_number(second)


def _checked_ease(ease: Ease) -> Ease:
    if not isinstance(ease, str) or ease not in get_args(Ease):
        raise BadValueError(f"ease is 'smooth', 'linear' or 'hold', not {brief(ease)}")
    return ease


@dataclass(frozen=True)
class Key:
    """A curve's value on one frame, the ease that leaves it, and its Bézier handles.

    Handles are (frames, value) offsets from the key; None is automatic.
    """

    value: float
    ease: Ease | None = None
    left: Pair | None = None
    right: Pair | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", finite_number(self.value))
        if self.ease is not None:
            _checked_ease(self.ease)
        for side, direction in (("left", -1), ("right", 1)):
            if getattr(self, side) is not None:
                handle = checked_pair(getattr(self, side))
                if handle[0] * direction < 0:
                    raise BadValueError(f"a {side} handle must lie {side} of its key, not {handle}")
                object.__setattr__(self, side, handle)


class Keyed(Generic[KeyValue]):
    """An immutable mapping of frames to keys, in frame order, with an ease between them."""

    def __init__(self, keys: Mapping[Any, Any], ease: Ease) -> None:
        name = type(self).__name__
        if not isinstance(keys, Mapping) or not keys:
            raise BadValueError(f"a {name} takes {{frame: value}} with at least one key")
        self._ease = _checked_ease(ease)
        checked = {}
        for frame, key in keys.items():
            try:
                checked[plain(finite_number(frame))] = self._checked(key)
            except BadValueError:  # only now is the key named, which takes longer than its check
                with about(f"{name} key at frame {brief(frame)}"):
                    raise
        self._keys: dict[float, KeyValue] = dict(sorted(checked.items()))

    def _checked(self, key: Any) -> KeyValue:
        raise NotImplementedError

    @property
    def keys(self) -> Mapping[float, KeyValue]:
        return MappingProxyType(self._keys)

    @property
    def ease(self) -> Ease:
        return self._ease

    @cached_property
    def _frames(self) -> Floats:
        return np.array(list(self._keys), np.float64)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return (self._ease, self._keys) == (other._ease, other._keys)

    def __hash__(self) -> int:
        return hash((self._ease, *self._keys.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._keys}, ease={self._ease!r})"


class Curve(Keyed[Key]):
    """A number that passes through keys, and is flat outside them."""

    def __init__(self, keys: Mapping[Any, float | Key], ease: Ease = "smooth") -> None:
        super().__init__(keys, ease)

    def _checked(self, key: Any) -> Key:
        return key if isinstance(key, Key) else Key(key)

    @cached_property
    def _spline(self) -> _Spline:
        keys = self._keys.values()
        eases = np.array([key.ease or self._ease for key in keys])
        spline = _Spline(self._frames, np.array([key.value for key in keys]), eases)
        for index, key in enumerate(keys):
            spline.set_handles(index, key.left, key.right)
        return spline

    def at(self, frames: ArrayLike) -> Floats:
        """The values at these frames, which need not be whole."""
        return self._spline.at(np.asarray(frames, np.float64))

    def handles(self) -> list[tuple[Pair, Pair]]:
        """Each key's left and right handle as they take effect, the automatic ones too."""
        sides = zip(self._spline.left.tolist(), self._spline.right.tolist(), strict=True)
        return [(tuple(left), tuple(right)) for left, right in sides]

    def scaled(self, time: float, value: float) -> Self:
        def handle(offset: Pair | None) -> Pair | None:
            return None if offset is None else (offset[0] * time, offset[1] * value)

        keys = {
            _scaled_frame(frame, time): Key(
                k.value * value, k.ease, handle(k.left), handle(k.right)
            )
            for frame, k in reversed(self._keys.items())
        }
        return type(self)(keys, self._ease)


class Track(Keyed[Pair | None]):
    """A position over time, flat outside its keys. A key of None: out of shot until the next."""

    def __init__(self, keys: Mapping[Any, Any], ease: Ease = "linear") -> None:
        super().__init__(keys, ease)

    def _checked(self, key: Any) -> Pair | None:
        return None if key is None else checked_pair(key)

    @cached_property
    def _hidden(self) -> Bools:
        return np.array([key is None for key in self._keys.values()])

    @cached_property
    def _splines(self) -> list[_Spline]:
        shown = np.array([key for key in self._keys.values() if key is not None])
        # A point waits where it was last seen; it does not set off for where it comes back.
        eases = np.where(np.append(self._hidden[1:], False), "hold", self._ease)[~self._hidden]
        return [_Spline(self._frames[~self._hidden], axis, eases) for axis in shown.T]

    def at(self, frames: ArrayLike) -> Floats:
        """The (x, y) at these frames, NaN while out of shot."""
        frames = np.asarray(frames, np.float64)
        xy = np.empty((*frames.shape, 2))
        for axis, spline in enumerate(self._splines):
            xy[..., axis] = spline.at(frames)
        xy[self._hidden[np.maximum(np.searchsorted(self._frames, frames, "right") - 1, 0)]] = np.nan
        return xy

    def scaled(self, time: float, x: float, y: float) -> Self:
        keys = {
            _scaled_frame(frame, time): None if key is None else (key[0] * x, key[1] * y)
            for frame, key in reversed(self._keys.items())
        }
        return type(self)(keys, self._ease)


def _scaled_frame(frame: float, time: float) -> float:
    # Rounded, so that the last frame's key lands on the last frame and not a hair after it.
    return round(frame * time, 9)


class _Spline:
    """Cubic Bézier segments between keys; every ease is a choice of handles, or a hold."""

    def __init__(self, frames: Floats, values: Floats, eases: Any) -> None:
        self.frames, self.values, self.holds = frames, values, eases == "hold"
        self.spans = np.diff(frames)
        self.evenly_timed = True
        chords = np.where(self.holds[:-1], 0, np.diff(values) / self.spans)
        slopes = self._monotone_slopes(chords)
        smooth = eases[:-1] == "smooth"
        reach = self.spans / 3
        self.left, self.right = np.zeros((2, len(frames), 2))
        self.right[:-1, 0], self.left[1:, 0] = reach, -reach
        self.right[:-1, 1] = reach * np.where(smooth, slopes[:-1], chords)
        self.left[1:, 1] = -reach * np.where(smooth, slopes[1:], chords)

    def _monotone_slopes(self, chords: Floats) -> Floats:
        """Fritsch and Butland's slopes, which never overshoot; at rest at both ends."""
        before, after = chords[:-1], chords[1:]
        early, late = 2 * self.spans[1:] + self.spans[:-1], self.spans[1:] + 2 * self.spans[:-1]
        slopes = np.zeros(len(self.frames))
        with np.errstate(all="ignore"):
            mean = (early + late) / (early / before + late / after)
            slopes[1:-1] = np.where(before * after > 0, mean, 0)
        return slopes

    def set_handles(self, index: int, left: Pair | None, right: Pair | None) -> None:
        for side, handle, segment in ((self.left, left, index - 1), (self.right, right, index)):
            if handle is not None and 0 <= segment < len(self.spans):
                # A handle that reached past the next key would fold the curve back in time.
                side[index] = np.divide(handle, max(1, abs(handle[0]) / self.spans[segment]))
                self.evenly_timed = False

    def at(self, frames: Floats) -> Floats:
        if len(self.frames) == 1:
            return np.full(frames.shape, self.values[0])
        i = np.searchsorted(self.frames[1:-1], frames, "right")
        u = np.minimum(np.maximum((frames - self.frames[i]) / self.spans[i], 0), 1)
        if not self.evenly_timed:
            u = self._parameter_at(u, i)
        start, end = self.values[i], self.values[i + 1]
        rise = _bezier(u, self.right[i, 1], end - start + self.left[i + 1, 1], end - start)
        return np.where(u >= 1, end, np.where(self.holds[i], start, start + rise))

    def _parameter_at(self, share: Floats, i: Any) -> Floats:
        """Bisect for the Bézier parameter at which this share of the segment's time is gone."""
        first, second = self.right[i, 0] / self.spans[i], 1 + self.left[i + 1, 0] / self.spans[i]
        u = np.zeros_like(share)
        for step in 0.5 ** np.arange(1, 45):
            u = u + step * (_bezier(u + step, first, second, 1.0) <= share)
        return np.where(share >= 1, 1, u)


def _bezier(u: Floats, first: Floats, second: Floats, end: Floats | float) -> Floats:
    """A cubic Bézier that starts at 0."""
    rest = 1 - u
    return u * (3 * rest * (rest * first + u * second) + u * u * end)
