"""One point's position on every frame, with what else is known of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidlab.arrays import Bools, Floats, as_floats, frozen
from vidlab.errors import BadValueError, brief
from vidlab.recipe.code import Call


class Positions:
    """(F, 2) positions, NaN where absent; which of those frames are out of shot; and confidence.

    `out_of_shot` is a list of frames or a mask. An absent point that is not out of shot is unknown.
    """

    def __init__(self, xy: Any, *, out_of_shot: Any = None, confidence: Any = None) -> None:
        given = as_floats(xy)
        if given is None or given.ndim != 2 or given.shape[1] != 2:
            found = brief(xy) if given is None else f"shape {given.shape}"
            raise BadValueError(f"expected an (x, y), a Track or a (frames, 2) array, not {found}")
        if np.isinf(given).any():
            raise BadValueError("a position is infinite; use NaN where the point is unknown")
        hidden = np.zeros(len(given), bool)
        if out_of_shot is not None and np.size(out_of_shot):
            try:
                hidden[np.asarray(out_of_shot)] = True
            except IndexError as error:
                raise BadValueError(f"out_of_shot is a list of frames or a mask: {error}") from None
        absent = hidden | np.isnan(given[:, 0]) | np.isnan(given[:, 1])
        self.xy: Floats = frozen(
            np.where(absent[:, None], np.nan, given) if absent.any() else given
        )
        self.out_of_shot: Bools = frozen(hidden)
        self.confidence = None if confidence is None else as_floats(confidence)
        if confidence is not None and np.shape(self.confidence) != hidden.shape:  # type: ignore[arg-type]
            raise BadValueError(f"confidence has one number a frame, not {brief(confidence)}")

    def __len__(self) -> int:
        return len(self.xy)

    def padded(self, length: int) -> Positions:
        """Longer, with the added frames unknown."""
        extra = 0, length - len(self)
        confidence = self.confidence
        return Positions(
            np.pad(self.xy, (extra, (0, 0)), constant_values=np.nan),
            out_of_shot=np.pad(self.out_of_shot, extra),
            confidence=None
            if confidence is None
            else np.pad(confidence, extra, constant_values=np.nan),
        )

    def with_gaps_filled(self, longest: int) -> Positions:
        """Unknown stretches of up to this many frames, between known ones, become lines."""
        known = ~np.isnan(self.xy[:, 0])
        borders = np.flatnonzero(known | self.out_of_shot)
        bridged = known[borders[:-1]] & known[borders[1:]] & (np.diff(borders) <= longest + 1)
        gaps = np.flatnonzero(~known & ~self.out_of_shot)
        gaps = (
            gaps[np.pad(bridged, 1)[np.searchsorted(borders, gaps)]] if borders.size else gaps[:0]
        )
        xy = self.xy.copy()
        for axis in xy.T if gaps.size else ():
            axis[gaps] = np.interp(gaps, np.flatnonzero(known), axis[known])
        return Positions(xy, out_of_shot=self.out_of_shot, confidence=self.confidence)

    def as_call(self) -> Any:
        extras: dict[str, Any] = (
            {"out_of_shot": np.flatnonzero(self.out_of_shot)} if self.out_of_shot.any() else {}
        )
        extras |= {} if self.confidence is None else {"confidence": self.confidence}
        return Call(Positions, [self.xy], extras) if extras else self.xy
