"""Answers the browser's requests. widget.py describes the protocol."""

from __future__ import annotations

import time
from typing import Any, TypeAlias

import numpy as np

from vidlab.errors import BadValueError
from vidlab.lab import channels, doubts, exporting
from vidlab.lab.commands import as_patches
from vidlab.lab.document import Document, message_of
from vidlab.lab.menus import menus
from vidlab.lab.pictures import Pictures, thumbnail
from vidlab.lab.saving import VideoSaver
from vidlab.lab.tracking import Tracker

Message: TypeAlias = dict[str, Any]
Answer: TypeAlias = tuple[Message, list[bytes]]

_EVEN_SECONDS = 0.002  # times this close to an even spacing are not worth sending


class Server:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures = Pictures()
        self._saver = VideoSaver()
        self._tracker = Tracker(document)

    def close(self) -> None:
        self._saver.cancel()
        self._tracker.cancel()
        self._pictures.release()
        self._document.forget_history()

    def answer(self, request: Message) -> Answer:
        """Every request gets a result or an error."""
        try:
            reply, buffers = self._route(request)
        except Exception as error:
            reply, buffers = {"error": message_of(error)}, []
        return reply | {"client": request.get("client"), "id": request.get("id")}, buffers

    def _route(self, request: Message) -> Answer:
        document, snapshot = self._document, self._document.snapshot
        match request:
            case {"kind": "sync"}:
                return self._sync(request)
            case {"kind": "ping"}:
                return {}, []
            case {"kind": "hello"}:
                offers = document.keeper.offers(snapshot)
                return menus() | {"offers": offers, "state": document.state()}, []
            case {"kind": "thumbnail", "frame": frame}:
                return {}, [thumbnail(snapshot.footage, frame)]
            case {"kind": "times"}:
                clip = snapshot.footage.longest
                even = np.abs(clip.times - np.arange(len(clip)) / clip.fps).max() < _EVEN_SECONDS
                return {}, [] if even else [clip.times.astype("<f8").tobytes()]
            case {"kind": "export", "what": what}:
                target, bake = request.get("target", "vidlab"), request.get("bake", False)
                files = exporting.files(*document.now(), what, target, bake)
                return {"names": list(files)}, list(files.values())
            case {"kind": "track"}:
                return self._tracking(request)
            case {"kind": "doubt", "frame": frame, "direction": direction, "among": among}:
                return doubts.following(snapshot, frame, direction, among), []
            case {"kind": "discard", "copy": lab}:
                document.keeper.discard(snapshot.footage, lab)
                return {}, []
            case {"kind": "save", "path": path, "overwrite": overwrite}:
                width = request.get("width")
                with document.lock:  # two pages may ask at once
                    self._saver.start(next(document.results()), path, overwrite, width)
                return self._saver.status, []
            case {"kind": "save_cancel"}:
                self._saver.cancel()
                return self._saver.status, []
            case {"kind": "save_status"}:
                return self._saver.status, []
        raise BadValueError(f"{request.get('kind')!r} is not a request that this vidlab knows")

    def _sync(self, request: Message) -> Answer:
        began, document = time.perf_counter(), self._document
        with document.lock:
            reply: Message = {"rejected": document.apply(request["edits"])}
            reply["revision"], tree = document.revision, document.tree
            if request["known"] != document.serial:
                reply["state"] = document.state()
        buffers: list[bytes] = []
        try:
            snapshot = tree.snapshot
            if draft := request["draft"]:
                snapshot = tree.patched(patches := as_patches(snapshot, draft))
                if patches != draft:
                    reply["patches"] = patches
            if request["plot"]:
                reply["plot"] = channels.plot(snapshot, request["plot"])
            if request["run"]:
                reply["run"], buffers = self._pictures.run(snapshot, request["run"])
        except Exception as error:  # the edits above are made, and their answer must still go out
            reply["problem"] = message_of(error)
        return reply | {"work_ms": 1000 * (time.perf_counter() - began)}, buffers

    def _tracking(self, request: Message) -> Answer:
        with self._document.lock:
            serial = self._document.serial
            match request:
                case {"points": ids}:
                    self._tracker.follow(ids)
                case {"stabilize": True}:
                    self._tracker.stabilize()
                case {"cancel": True}:
                    self._tracker.cancel()
            status = self._tracker.attend()
            landed = self._document.serial != serial
            return status | ({"landed": self._document.state()} if landed else {}), []
