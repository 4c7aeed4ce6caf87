"""Reading and writing each kind of track file, beside the library that only parses or prints it."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import vidlab as vl
from benchmarks.measure import Row, beside
from vidlab.arrays import Floats

_FRAMES, _POINTS, _FRAMES_A_KEY = 30_000, 10, 10


def rows(scratch: Path) -> Iterator[Row]:
    xy = np.random.default_rng(0).uniform(0, 500, (_POINTS, _FRAMES, 2)).round(4)
    clip = vl.Clip(np.zeros((_FRAMES, 2, 2), np.uint8))
    points = clip.with_points({f"part{n}": each for n, each in enumerate(xy)}).points
    for format in ("csv", "deeplabcut", "coco"):
        points.save(scratch / format, format)
    _sleap(xy).to_csv(scratch / "sleap", index=False)
    (scratch / "cvat").write_text(_cvat(xy))

    read_deeplabcut = functools.partial(pd.read_csv, header=[0, 1, 2], index_col=0)
    parsers: dict[str, tuple[str, str, Callable[..., object]]] = {
        "csv": ("plain CSV", "pandas", pd.read_csv),
        "deeplabcut": ("DeepLabCut CSV", "pandas", read_deeplabcut),
        "sleap": ("SLEAP CSV", "pandas", pd.read_csv),
        "coco": ("COCO", "json", lambda path: json.loads(path.read_bytes())),
        "cvat": (f"CVAT, a key every {_FRAMES_A_KEY} frames", "ElementTree", ElementTree.parse),
    }
    for format, (name, peer, parse) in parsers.items():
        ours, theirs = (functools.partial(f, scratch / format) for f in (vl.read_points, parse))
        yield beside(f"Read {name}", ours, peer, theirs)

    other, document = scratch / "other", json.loads((scratch / "coco").read_bytes())
    plain, wide = pd.read_csv(scratch / "csv"), read_deeplabcut(scratch / "deeplabcut")
    printers: dict[str, Callable[[], object]] = {
        "csv": lambda: plain.to_csv(other, index=False),
        "deeplabcut": lambda: wide.to_csv(other),
        "coco": lambda: other.write_text(json.dumps(document)),
    }
    for format, write in printers.items():
        name, peer, _ = parsers[format]
        save = functools.partial(points.save, scratch / format, format, overwrite=True)
        yield beside(f"Write {name}", save, peer, write)


def _sleap(xy: Floats) -> pd.DataFrame:
    columns = {
        f"part{number}.{name}": values
        for number, each in enumerate(xy)
        for name, values in zip(("x", "y", "score"), (*each.T, 0.9), strict=True)
    }
    return pd.DataFrame({"track": "mouse", "frame_idx": np.arange(_FRAMES), **columns})


def _cvat(xy: Floats) -> str:
    def track(number: int) -> str:
        keys = list(enumerate(xy[number].tolist()))[::_FRAMES_A_KEY]
        shapes = (f'<points frame="{n}" outside="0" points="{x},{y}"/>' for n, (x, y) in keys)
        return f'<track id="{number}" label="part{number}">{"".join(shapes)}</track>'

    return f"<annotations>{''.join(map(track, range(_POINTS)))}</annotations>"
