"""The sizes past which vidlab refuses, before it allocates. docs/conventions.md lists them."""

from __future__ import annotations

from vidlab.errors import BadValueError

MAX_SIDE = 16384
MAX_FRAMES = 20_000_000
MAX_POSITIONS = 100_000_000  # frames × points
MAX_STEPS = 1000
MAX_TEXT_BYTES = 4 << 30  # of a file that is read whole; a lab file of MAX_POSITIONS is smaller


def check_count(count: float, what: str, limit: int) -> None:
    if count > limit:
        raise BadValueError(f"{count:,.0f} {what} are too many; the limit is {limit:,}")


def check_positions(frames: float, points: int) -> None:
    check_count(frames, "frames", MAX_FRAMES)
    check_count(frames * points, f"positions, of {points:,} points,", MAX_POSITIONS)
