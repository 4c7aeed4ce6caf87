"""Keeping OpenCV's own threads out of the way while vidlab's fill the cores.

They spin between calls, which makes a render on 16 cores take twice as long.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# In OpenCV's pthreads pool, any count but 0 and 1 is only noted, so other threads may be using it.
_FEW = 2
_OWNER = os.getpid()

_lock = threading.Lock()
_users, _count_before = 0, 0


@functools.cache
def _is_pthreads() -> bool:
    import cv2

    return bool(re.search(r"Parallel framework:\s+pthreads", cv2.getBuildInformation()))


@contextmanager
def making_way(threads: int) -> Iterator[None]:
    """For so many threads that call OpenCV. Its count is as before when the last user leaves."""
    global _users, _count_before
    import cv2

    # A forked process would wait for ever for its parent's pool to shrink.
    is_child = os.getpid() != _OWNER or multiprocessing.parent_process() is not None
    if threads < max(2 * _FEW, cv2.getNumThreads() // 2) or is_child or not _is_pthreads():
        yield
        return
    try:
        with _lock:
            _users += 1
            if _users == 1 and (_count_before := cv2.getNumThreads()) > _FEW:
                cv2.setNumThreads(_FEW)
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users and _count_before > _FEW == cv2.getNumThreads():
                cv2.setNumThreads(_count_before)
