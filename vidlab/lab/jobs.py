"""Long work while the lab stays live."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from vidlab.lab.document import message_of
from vidlab.progress import Progress


class _CancelledError(Exception):
    pass


class Job:
    """One piece of work at a time, on a thread. It sends nothing: the browser asks how it goes."""

    def __init__(self, cancelled_message: str) -> None:
        self.status: dict[str, Any] = {"status": "idle", "done": 0, "total": 0, "message": ""}
        self._cancelled, self._cancelled_message = threading.Event(), cancelled_message

    @property
    def running(self) -> bool:
        return self.status["status"] == "running"

    def run(self, work: Callable[[Progress], str], total: int) -> None:
        """`work` returns what to tell the user."""
        self._cancelled.clear()
        self.status = {"status": "running", "done": 0, "total": total, "message": ""}
        threading.Thread(target=self._run, args=(work,)).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def report(self, status: str, message: str) -> None:
        self.status = self.status | {"status": status, "message": message}

    def _progress(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self.status = self.status | {"done": done, "total": total}

    def _run(self, work: Callable[[Progress], str]) -> None:
        try:
            self.report("done", work(self._progress))
        except _CancelledError:
            self.report("cancelled", self._cancelled_message)
        except Exception as error:  # a thread has no one else to tell
            self.report("failed", message_of(error))
