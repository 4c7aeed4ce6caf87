"""Timing, and the rows that the tables are made of."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidlab.devices import to_host


@dataclass
class Row:
    work: str
    ms: float
    peer: str = ""
    peer_ms: float | None = None
    target: str = ""
    fresh_ms: float | None = None  # with new parameters on every call
    floor_ms: float | None = None  # a device copy of the same bytes
    levels_off: float | None = None  # the largest difference from the check's pixels

    @property
    def ratio(self) -> float | None:
        return self.peer_ms and self.peer_ms / self.ms


def median_ms(
    call: Callable[[], object],
    wait: Callable[[], object] = lambda: None,
    *,
    seconds: float = 0.6,
    warm_ups: int = 2,
    calls: int = 5,
) -> float:
    """The median over at least so many calls and seconds. Each call ends with `wait`."""
    spans: list[float] = []
    while len(spans) < warm_ups + calls or sum(spans[warm_ups:]) < seconds:
        wait()
        start = time.perf_counter()
        call()
        wait()
        spans.append(time.perf_counter() - start)
    return 1000 * statistics.median(spans[warm_ups:])


def in_turns(
    timer: Callable[[Any], float], *calls: Callable[[], object], rounds: int = 5
) -> list[float]:
    """Each call's median time over several rounds, so that a busy spell slows all alike."""
    times = [[timer(call) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def timed(call: Callable[[], object]) -> float:
    """For work on files. A call that takes seconds is timed once."""
    os.sync()  # or a flush would wait for what earlier rows wrote
    once = median_ms(call, seconds=0, warm_ups=0, calls=1)
    return once if once > 2000 else median_ms(call, seconds=0.1, warm_ups=0, calls=3)


def beside(work: str, call: Callable[[], object], peer: str, theirs: Callable[[], object]) -> Row:
    ms, peer_ms = in_turns(timed, call, theirs, rounds=3)
    return Row(work, ms, peer, peer_ms)


def checked(got: Any, wanted: Any, tolerance: int) -> float:
    """The largest difference in levels. A benchmark with wrong pixels stops."""
    worst = float(np.abs(to_host(got).astype(np.int16) - to_host(wanted)).max())
    if worst > tolerance:
        raise AssertionError(f"pixels are {worst:g} levels off; {tolerance} are allowed")
    return worst


def markdown(rows: list[Row], worst_first: bool = False) -> str:
    if worst_first:
        rows = sorted(rows, key=lambda row: row.ratio or np.inf)
    columns: dict[str, Callable[[Row], Any]] = {
        "Work": lambda row: row.work,
        "vidlab, ms": lambda row: _figure(row.ms),
        "New parameters, ms": lambda row: _figure(row.fresh_ms),
        "Peer": lambda row: row.peer,
        "Peer, ms": lambda row: _figure(row.peer_ms),
        "Ratio": lambda row: row.ratio and f"{_figure(row.ratio)}×",
        "Target": lambda row: row.target,
        "Share of memory floor": lambda row: row.floor_ms and f"{row.floor_ms / row.ms:.0%}",
    }
    used = {name: cell for name, cell in columns.items() if any(map(cell, rows))}
    return markdown_table([*used], *([cell(row) or "" for cell in used.values()] for row in rows))


def markdown_table(heads: list[str], *lines: list[str]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *lines))


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
