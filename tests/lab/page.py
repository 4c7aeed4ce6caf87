"""The browser's half of the protocol, for tests that need no browser."""

import io
import itertools
import json
import time

import numpy as np
from PIL import Image

_authors = itertools.count()


class Page:
    def __init__(self, lab):
        self.lab, self.author, self.serial = lab, f"page{next(_authors)}", 0
        self.hello = self.ask("hello")

    def ask(self, kind, **body):
        sent = []
        self.lab.send = lambda content, buffers=(): sent.append((content, buffers))
        self.lab._handle_custom_msg({"kind": kind, "client": self.author, "id": 1, **body}, [])
        del self.lab.send
        content, buffers = sent[0]
        assert all(isinstance(buffer, bytes) for buffer in buffers)
        reply = json.loads(json.dumps(content, allow_nan=False))
        self.state = reply.get("state") or reply.get("landed") or self.state
        return reply | {"buffers": buffers}

    def sync(self, **body):
        nothing = {"edits": [], "draft": None, "run": None, "plot": None, "known": None}
        return self.ask("sync", **nothing | body)

    def make(self, *ops):
        self.serial += 1
        return {"author": self.author, "serial": self.serial, "label": "Edit", "ops": list(ops)}

    def edit(self, *ops):
        """Why the edit was refused, if it was."""
        return " ".join(self.sync(edits=[self.make(*ops)])["rejected"])

    def track(self, **order):
        """Ask until tracking is over."""
        reply = self.ask("track", **order)
        while reply["status"] == "running":
            time.sleep(0.01)
            reply = self.ask("track")
        return reply

    def pictures(self, frame, width, draft=None, **options):
        """The source and each result, losslessly."""
        run = {"start": frame, "count": 1, "width": width, "quality": None, **options}
        reply = self.sync(run=run | {"source": True, "trail": 2, "step": None}, draft=draft)
        assert "problem" not in reply
        return [np.asarray(Image.open(io.BytesIO(data))) for data in reply["buffers"][1:]]

    @property
    def notices(self):
        return " ".join(notice["text"] for notice in self.state["notices"])


def set_angle(value):
    return {"op": "set", "path": ["steps", "0:Rotate", "angle"], "value": value}


def key_point(name, frame, xy):
    path = ["points", f"0:{name}", "position", "track"]
    return {"op": "keys", "path": path, "put": [{"frame": frame, "xy": xy}], "drop": []}
