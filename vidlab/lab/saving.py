"""Saving the result as a video while the lab stays live."""

from __future__ import annotations

from pathlib import Path

from vidlab.clip import Clip
from vidlab.lab.jobs import Job
from vidlab.progress import Progress


class VideoSaver(Job):
    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was written.")

    def start(self, clip: Clip, name: str, overwrite: bool, width: int | None) -> None:
        if self.running:
            return
        path = Path(name).expanduser().absolute()

        def save(progress: Progress) -> str:
            sized = clip if width is None else clip.resize(width)
            sized.save(path, overwrite=overwrite, progress=progress)
            return f"Saved {path}"

        if not name.strip() or path.is_dir():
            self.report("failed", "Give the video a file name, such as result.mp4.")
        elif path.exists() and not overwrite:
            self.report("exists", f"{path} already exists.")
        else:
            self.run(save, len(clip))
