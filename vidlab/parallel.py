"""Running stepwise tasks on threads that end with the call."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, TypeAlias

Task: TypeAlias = Generator[Any, None, None]


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(
    tasks: Sequence[Task],
    workers: int,
    context: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> None:
    """Exhaust every task. After an error or Ctrl+C the others stop at their next yield."""
    waiting = deque(tasks)
    stop = threading.Event()

    def work() -> None:
        try:
            with context():
                while not stop.is_set():
                    try:
                        task = waiting.popleft()
                    except IndexError:
                        return
                    with closing(task):
                        for _ in task:
                            if stop.is_set():
                                break
        except BaseException:
            stop.set()
            raise

    helpers = min(workers, len(tasks)) - 1
    if helpers < 1:
        return work()
    with ThreadPoolExecutor(helpers, "vidlab") as pool:
        try:
            futures = [pool.submit(work) for _ in range(helpers)]
            work()
            for future in futures:
                future.result()
        finally:
            stop.set()
