"""A clip's points: name → (frames, 2) positions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from vidlab.arrays import Floats, Ints, as_floats, frozen
from vidlab.errors import BadValueError, about, brief, unknown_name
from vidlab.recipe.curve import Track


class Points(Mapping[str, Floats]):
    """Read-only (F, 2) arrays of (x, y) by name, NaN where a point is absent."""

    def __init__(
        self,
        length: int,
        paths: Mapping[str, Floats] | None = None,
        tracks: Mapping[str, Track] | None = None,
    ) -> None:
        self.length = length
        self._paths = dict(paths or {})
        self._tracks = dict(tracks or {})

    def __getitem__(self, name: str) -> Floats:
        if name not in self._paths:
            raise unknown_name("point", name, self._paths)
        return frozen(self._paths[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self.keys() == other.keys() and all(
            np.array_equal(xy, other[name], equal_nan=True) for name, xy in self.items()
        )

    def __repr__(self) -> str:
        return f"<Points {list(self)} on {self.length} frames>"

    def track(self, name: str) -> Track | None:
        """The keys that a point was given as, or None if it has a position for each frame."""
        self[name]
        return self._tracks.get(name)

    def updated(self, given: Mapping[str, Any], pad: bool) -> Points:
        if not isinstance(given, Mapping):
            raise BadValueError(f"points are a mapping of names to positions, not {brief(given)}")
        paths, tracks = dict(self._paths), dict(self._tracks)
        for name, value in given.items():
            if not isinstance(name, str) or not name:
                raise BadValueError(f"a point's name is text, not {brief(name)}")
            with about(f"point {name!r}"):
                spec = _checked(value, self.length, pad)
            tracks.pop(name, None)
            if isinstance(spec, Track):
                tracks[name], spec = spec, spec.at(np.arange(self.length))
            paths[name] = spec
        return Points(self.length, paths, tracks)

    def without(self, names: Iterable[str]) -> Points:
        paths = dict(self._paths)
        for name in names:
            self[name]
            paths.pop(name, None)
        return Points(self.length, paths, {n: t for n, t in self._tracks.items() if n in paths})

    def take(self, frames: Ints) -> Points:
        return Points(len(frames), {name: xy[frames] for name, xy in self._paths.items()})

    @staticmethod
    def chain(parts: Sequence[Points]) -> Points:
        """One after another; a point is absent from the parts that lack it."""
        names = dict.fromkeys(name for part in parts for name in part)
        paths = {
            name: np.concatenate([part.get(name, _absent(part.length)) for part in parts])
            for name in names
        }
        return Points(sum(part.length for part in parts), paths)


def _absent(length: int) -> Floats:
    return np.full((length, 2), np.nan)


def _checked(value: Any, length: int, pad: bool) -> Track | Floats:
    if isinstance(value, Track):
        return value
    xy = as_floats(value)
    if xy is None or xy.ndim not in (1, 2) or xy.shape[-1] != 2:
        found = brief(value) if xy is None else f"shape {xy.shape}"
        raise BadValueError(f"expected an (x, y), a Track or a (frames, 2) array, not {found}")
    if np.isinf(xy).any():
        raise BadValueError("a position is infinite; use NaN where the point is unknown")
    if xy.ndim == 1:
        return _absent(length) if np.isnan(xy).any() else Track({0: xy})
    if len(xy) > length or (len(xy) < length and not pad):
        advice = "; pad=True marks the rest unknown" if len(xy) < length else ""
        raise BadValueError(f"it has {len(xy)} positions, but the clip has {length} frames{advice}")
    path = _absent(length)
    path[: len(xy)] = np.where(np.isnan(xy).any(axis=1, keepdims=True), np.nan, xy)
    return path
