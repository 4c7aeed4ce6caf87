"""Progress of long calls: a bar, in a terminal or a notebook, or the caller's own function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], object]  # (done, total)

_QUIET_SECONDS = 1.5


@contextmanager
def reporting(
    progress: Progress | None, total: int, label: str, unit: str = " frames"
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with how much is done."""
    if progress is not None:
        yield lambda done: progress(done, total)
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # tqdm's watchdog is a thread that would outlive the call

    with Bar(
        total=total, desc=label, unit=unit, unit_scale=unit == "B", delay=_QUIET_SECONDS
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
