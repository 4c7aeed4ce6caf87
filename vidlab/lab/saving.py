"""Saving the result as a video while the lab stays live."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Any

from vidlab.clip import Clip
from vidlab.lab.document import message_of


class _CancelledError(Exception):
    pass


class VideoSaver:
    """One save at a time, on a thread. It sends nothing: the browser asks how it is going."""

    def __init__(self) -> None:
        self.status: dict[str, Any] = {"status": "idle", "done": 0, "total": 0, "message": ""}
        self._cancelled = threading.Event()

    def start(self, clip: Clip, name: str, overwrite: bool) -> None:
        if self.status["status"] == "saving":
            return
        path = Path(name).expanduser().absolute()
        if not name.strip() or path.is_dir():
            self._report("failed", "Give the video a file name, such as result.mp4.")
        elif path.exists() and not overwrite:
            self._report("exists", f"{path} already exists.")
        else:
            self._cancelled.clear()
            self.status = {"status": "saving", "done": 0, "total": len(clip), "message": ""}
            threading.Thread(target=self._save, args=(clip, path, overwrite)).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def _report(self, status: str, message: str) -> None:
        self.status = self.status | {"status": status, "message": message}

    def _progress(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self.status = self.status | {"done": done, "total": total}

    def _save(self, clip: Clip, path: Path, overwrite: bool) -> None:
        try:
            clip.save(path, overwrite=overwrite, progress=self._progress)
        except _CancelledError:
            self._report("cancelled", "Cancelled. Nothing was written.")
        except Exception as error:  # a thread has no one else to tell
            self._report("failed", message_of(error))
        else:
            self._report("done", f"Saved {path}")
