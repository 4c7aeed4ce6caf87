"""Running stepwise tasks on threads that end with the call."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any, TypeAlias, TypeVar

Task: TypeAlias = Generator[Any, None, None]
Item = TypeVar("Item")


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


@contextmanager
def ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, each made on a thread while the one before is in use. None is not one."""

    def taken(pool: ThreadPoolExecutor) -> Iterator[Item]:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1, "vidlab") as pool:
        yield taken(pool)
