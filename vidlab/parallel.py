"""Running stepwise tasks on threads that end with the call."""

from __future__ import annotations

import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any, TypeAlias, TypeVar

Task: TypeAlias = Generator[Any, None, None]
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Lent(threading.local):
    pool: ThreadPoolExecutor | None = None


_pool_numbers, _lent = itertools.count(), _Lent()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(
    tasks: Sequence[Task],
    workers: int,
    context: Callable[[], AbstractContextManager[Any]] = nullcontext,
    *,
    at_once: bool = False,
) -> None:
    """Exhaust every task. After an error or Ctrl+C the others stop at their next yield.

    Threads that are at work make the next slow to start, so all wait for the last unless `at_once`.
    """
    waiting = deque(tasks)
    started, stop = threading.Event(), threading.Event()

    def work() -> None:
        try:
            started.wait()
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
    if at_once or helpers < 1:
        started.set()
    if helpers < 1:
        return work()
    futures = []
    with nullcontext(_lent.pool) if _lent.pool else threads(helpers) as pool:
        try:
            for _ in range(helpers):
                futures.append(pool.submit(work))
            started.set()
            if pool is not _lent.pool:
                pool.shutdown(wait=False)  # so each thread ends when it is done, and not all last
            work()
            for future in futures:
                future.result()
        finally:
            stop.set()
            started.set()
            wait(futures)


def each_on_threads(
    function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> list[Result]:
    """The results in order, from a thread a core, or from `most` if that is fewer."""
    results: dict[int, Result] = {}

    def task(place: int, item: Item) -> Task:
        results[place] = function(item)
        yield

    cores = core_count()
    run_all(list(itertools.starmap(task, enumerate(items))), min(cores, most or cores))
    return [results[place] for place in range(len(results))]


def shared(items: Generator[Item, None, None], count: int) -> list[Generator[Item, None, None]]:
    """Iterators for several threads, that each take whichever item is next. None is not one."""
    if count == 1:
        return [items]
    lock = threading.Lock()

    def take() -> Generator[Item, None, None]:
        while True:
            with lock:
                item = next(items, None)
            if item is None:
                return
            yield item

    return [take() for _ in range(count)]


@contextmanager
def threads(
    count: int, on_start: Callable[[], object] | None = None
) -> Iterator[ThreadPoolExecutor]:
    """A pool whose threads have all ended when it is left. Work that has not begun is dropped."""
    name = f"vidlab-{next(_pool_numbers)}"
    pool = ThreadPoolExecutor(count, name, on_start)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        # By name, as the pool does not know of a thread that Ctrl+C came in the middle of starting.
        for thread in threading.enumerate():
            if thread.name.startswith(f"{name}_") and thread is not threading.current_thread():
                _join(thread)


@contextmanager
def threads_with_helpers(count: int, helpers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose calls of `run_all` share lasting helpers, and start none of their own."""
    with threads(helpers) as lent, threads(count, lambda: setattr(_lent, "pool", lent)) as pool:
        yield pool


def _join(thread: threading.Thread) -> None:
    """A thread cannot be joined until it runs, and one whose start was cut short never does."""
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:
        with suppress(RuntimeError):
            return thread.join()
        time.sleep(0.001)


@contextmanager
def ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, each made on a thread while the one before is in use. None is not one."""

    def taken(pool: ThreadPoolExecutor) -> Iterator[Item]:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

    with threads(1) as pool:
        yield taken(pool)
