"""Answers the browser's requests. widget.py describes the protocol."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from vidlab.errors import BadValueError
from vidlab.export.script import script
from vidlab.lab import channels
from vidlab.lab.commands import as_patches
from vidlab.lab.document import Document, message_of
from vidlab.lab.pictures import Pictures, thumbnail
from vidlab.lab.saving import VideoSaver
from vidlab.recipe.step import STEP_TYPES

Message: TypeAlias = dict[str, Any]
Answer: TypeAlias = tuple[Message, list[bytes]]

_EVEN_SECONDS = 0.002  # times this close to an even spacing are not worth sending


class Server:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._pictures = Pictures()
        self._saver = VideoSaver()

    def close(self) -> None:
        self._saver.cancel()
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
                catalog = [kind.describe() for kind in STEP_TYPES.values()]
                offers = document.keeper.offers(snapshot)
                return {"catalog": catalog, "offers": offers, "state": document.state()}, []
            case {"kind": "thumbnail", "frame": frame}:
                return {}, [thumbnail(snapshot.footage, frame)]
            case {"kind": "times"}:
                clip = snapshot.footage.longest
                even = np.abs(clip.times - np.arange(len(clip)) / clip.fps).max() < _EVEN_SECONDS
                return {}, [] if even else [clip.times.astype("<f8").tobytes()]
            case {"kind": "export", "what": what}:
                return {}, [self._export(what)]
            case {"kind": "discard", "copy": lab}:
                document.keeper.discard(snapshot.footage, lab)
                return {}, []
            case {"kind": "save", "path": path, "overwrite": overwrite}:
                with document.lock:
                    self._saver.start(document.snapshot.recipe(document.clip), path, overwrite)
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

    def _export(self, what: str) -> bytes:
        with self._document.lock:
            clip, recipe = self._document.clip, self._document.snapshot.recipe
        if what == "code":
            return script(clip, recipe).encode()
        with tempfile.TemporaryDirectory() as scratch:
            if what == "recipe":
                recipe.save(path := Path(scratch, "recipe.json"))
            else:
                clip.points.save(path := Path(scratch, "points.csv"))
            return path.read_bytes()
