"""A clip's points: name → (frames, 2) positions."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats, Ints, Size, as_floats, frozen, whole_number
from vidlab.errors import BadValueError, about, brief, unknown_name
from vidlab.files import PathLike
from vidlab.limits import check_positions
from vidlab.points.positions import Positions
from vidlab.recipe.curve import Track
from vidlab.recipe.plan import swapped
from vidlab.recipe.step import Swap


@dataclass(frozen=True, eq=False)
class Named(Mapping[str, Floats]):
    """Read-only arrays by name, with a row a frame."""

    kind: str
    rows: Mapping[str, Floats]

    def __getitem__(self, name: str) -> Floats:
        if name not in self.rows:
            raise unknown_name(self.kind, name, self.rows)
        return frozen(self.rows[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self.keys() == other.keys() and all(
            np.array_equal(rows, other[name], equal_nan=True) for name, rows in self.items()
        )


@dataclass(frozen=True, eq=False, repr=False)
class Points(Named):
    """Read-only (F, 2) arrays of (x, y) by name, NaN where a point is absent."""

    length: int
    size: Size | None = None  # of the picture
    # These hold only the names that have any.
    hidden: Mapping[str, Bools] = field(default_factory=dict)
    scores: Mapping[str, Floats] = field(default_factory=dict)
    tracks: Mapping[str, Track] = field(default_factory=dict)
    sparse: bool = False  # from a file that lists only some frames, so that it fits longer clips

    @staticmethod
    @functools.lru_cache(maxsize=64)
    def none(length: int, size: Size | None = None, sparse: bool = False) -> Points:
        return Points("point", {}, length, size, sparse=sparse)

    def __repr__(self) -> str:
        return f"<Points {list(self)} on {self.length} frames>"

    @property
    def confidence(self) -> Named:
        """Name → (F,), from a track file or the tracker; NaN where there is none."""
        unscored = np.full(self.length, np.nan)
        return Named("point", {name: self.scores.get(name, unscored) for name in self})

    def positions(self, name: str) -> Positions:
        return Positions(
            self[name], out_of_shot=self.hidden.get(name), confidence=self.scores.get(name)
        )

    def track(self, name: str) -> Track | None:
        """The keys that a point was given as, or None if it has a position for each frame."""
        return self.tracks.get(name) if self[name] is not None else None

    def fill_gaps(self, max_gap: int) -> Points:
        """Interpolate unknown stretches of up to `max_gap` frames."""
        with about("max_gap"):
            longest = whole_number(max_gap, 0)
        dense = (name for name in self if name not in self.tracks)
        return self.updated({n: self.positions(n).with_gaps_filled(longest) for n in dense})

    def save(self, path: PathLike, format: str = "csv", *, overwrite: bool = False) -> None:
        """Write "csv" (frame, name, x, y), "deeplabcut" CSV or "coco" JSON."""
        from vidlab.points.writing import save_points

        save_points(self, path, format, overwrite)

    def updated(self, given: Mapping[str, Any], pad: bool = False) -> Points:
        if not isinstance(given, Mapping):
            raise BadValueError(f"points are a mapping of names to positions, not {brief(given)}")
        if isinstance(given, Points):
            pad = pad or given.sparse
            given = {name: given.positions(name) for name in given}
        check_positions(self.length, len(self.rows.keys() | given.keys()))
        kept = self.without(name for name in given if name in self.rows)
        rows, hidden = dict(self.rows), dict(kept.hidden)
        scores, tracks = dict(kept.scores), dict(kept.tracks)
        for name, value in given.items():
            with about(f"point {checked_name(name)!r}"):
                point = _checked(value, self.length, pad)
            if isinstance(point, Track):
                tracks[name], xy = point, point.at(np.arange(self.length))
                point = Positions(xy, out_of_shot=np.isnan(xy[:, 0]))
            rows[name] = point.xy
            if point.out_of_shot.any():
                hidden[name] = point.out_of_shot
            if point.confidence is not None:
                scores[name] = point.confidence
        return dataclasses.replace(self, rows=rows, hidden=hidden, scores=scores, tracks=tracks)

    def without(self, names: Iterable[str]) -> Points:
        gone = {name for name in names if self[name] is not None}
        tables = ("rows", "hidden", "scores", "tracks")
        kept: dict[str, Any] = {
            table: {n: v for n, v in getattr(self, table).items() if n not in gone}
            for table in tables
        }
        return dataclasses.replace(self, **kept)

    def moved(self, rows: Mapping[str, Floats], size: Size, swaps: Sequence[Swap] = ()) -> Points:
        if not rows:
            return Points.none(self.length, size)
        hidden, scores = swapped(self.hidden, swaps, False), swapped(self.scores, swaps, np.nan)
        return Points(self.kind, rows, self.length, size, hidden, scores)

    def take(self, frames: Ints) -> Points:
        if not self.rows:
            return Points.none(len(frames), self.size)
        rows, hidden, scores = (take_rows(t, frames) for t in (self.rows, self.hidden, self.scores))
        return Points(self.kind, rows, len(frames), self.size, hidden, scores)

    @staticmethod
    def chain(parts: Sequence[Points]) -> Points:
        """One after another; a point is unknown in the parts that lack it."""
        lengths = [part.length for part in parts]
        if not any(part.rows for part in parts):
            return Points.none(sum(lengths), parts[0].size)
        rows = chain_rows([part.rows for part in parts], lengths, (np.nan, np.nan))
        hidden = chain_rows([part.hidden for part in parts], lengths, False)
        scores = chain_rows([part.scores for part in parts], lengths, np.nan)
        return Points("point", rows, sum(lengths), parts[0].size, hidden, scores)


def take_rows(named: Mapping[str, Any], frames: Ints) -> dict[str, Any]:
    return {name: rows[frames] for name, rows in named.items()}


def chain_rows(
    parts: Sequence[Mapping[str, Any]], lengths: Sequence[int], blank: Any
) -> dict[str, Any]:
    def rows(part: Mapping[str, Any], name: str, length: int) -> Any:
        return part[name] if name in part else np.full((length, *np.shape(blank)), blank)

    return {
        name: np.concatenate([rows(part, name, n) for part, n in zip(parts, lengths, strict=True)])
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise BadValueError(f"a name is text, not {brief(name)}")
    return name


def _checked(value: Any, length: int, pad: bool) -> Track | Positions:
    if isinstance(value, Track):
        return value
    if not isinstance(value, Positions):
        if (xy := as_floats(value)) is not None and xy.shape == (2,):
            return Positions(np.full((length, 2), np.nan)) if np.isnan(xy).any() else Track({0: xy})
        value = Positions(value)
    if len(value) > length or (len(value) < length and not pad):
        advice = "; pad=True marks the rest unknown" if len(value) < length else ""
        raise BadValueError(
            f"it has {len(value)} positions, but the clip has {length} frames{advice}"
        )
    return value if len(value) == length else value.padded(length)
