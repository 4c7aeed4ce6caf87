"""Tracking while the lab stays live. The result becomes an edit when the browser next asks."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from vidlab.errors import BadValueError, VidlabError
from vidlab.lab import following
from vidlab.lab.document import Document
from vidlab.lab.jobs import Job
from vidlab.lab.snapshot import Footage, Point, Snapshot, Tracked
from vidlab.progress import Progress
from vidlab.tracking import track

Change = Callable[[Snapshot], Snapshot]


class Tracker(Job):
    def __init__(self, document: Document) -> None:
        super().__init__("")
        self._document = document
        self._result: tuple[str | None, Footage, Change] | None = None
        self._tried: Sequence[Point] = ()  # so that what failed or was cancelled is left alone

    def follow(self, ids: Sequence[str]) -> None:
        with self._document.lock:
            points = [point for point in self._document.snapshot.points if point.id in ids]
            for point in points:
                following.check_trackable(point)
            self._follow("Track", points)

    def stabilize(self) -> None:
        with self._document.lock:
            clip = self._document.snapshot.footage.bare
            self._start(
                "Stabilize",
                lambda progress: functools.partial(
                    following.stabilized, features=track(clip, progress=progress)
                ),
            )

    def attend(self) -> dict[str, Any]:
        """Keep a finished result, and set off on the stretches beside any mended frame."""
        with self._document.lock:
            # Read once: the thread may end at any moment, and its result must not be missed.
            if (status := self.status)["status"] == "running":
                return status
            self._land()
            status, stale = self.status, filter(following.is_stale, self._document.snapshot.points)
            self.report("idle", "")  # a failure is told once
            if status["status"] != "failed" and (new := [p for p in stale if p not in self._tried]):
                self._follow(None, new)
                return self.status | {"status": "running"}
            return status

    def _follow(self, label: str | None, points: Sequence[Point]) -> None:
        clip = self._document.snapshot.footage.bare

        def work(progress: Progress) -> Change:
            found = following.followed(clip, points, progress)
            return functools.partial(_with_positions, points, found, label is None)

        self._start(label, work)
        self._tried = [p for p in self._tried if p in self._document.snapshot.points] + [*points]

    def _start(self, label: str | None, work: Callable[[Progress], Change]) -> None:
        if self.running:
            raise BadValueError("Tracking is under way; wait for it, or cancel it.")
        self._land()
        footage = self._document.snapshot.footage

        def keep(progress: Progress) -> str:
            self._result = label, footage, work(progress)
            return ""

        self.run(keep, len(footage.bare))

    def _land(self) -> None:
        if self._result is None:
            return
        (label, footage, change), self._result, self._tried = self._result, None, ()
        try:
            if footage is not self._document.snapshot.footage:
                raise BadValueError("The clip was changed during tracking; track it again.")
            self._document.land(label, change(self._document.snapshot))
        except VidlabError as error:
            self._tried = self._document.snapshot.points
            self.report("failed", str(error))


def _with_positions(
    began: Sequence[Point], found: Sequence[Tracked], mending: bool, snapshot: Snapshot
) -> Snapshot:
    """The user may have gone on editing meanwhile; keys that moved leave the point stale."""
    results = {point.id: (point, dense) for point, dense in zip(began, found, strict=True)}

    def updated(now: Point) -> Point:
        then, dense = results.get(now.id, (None, None))
        if then is None or now.dense is not then.dense or (mending and now.track != then.track):
            return now
        if now.dense is None and now.track != then.track and (now.has_gaps or then.has_gaps):
            raise BadValueError(
                f"The keys of {now.name!r} changed during tracking; track it again."
            )
        return dataclasses.replace(now, dense=dense)

    return dataclasses.replace(snapshot, points=tuple(map(updated, snapshot.points)))
