"""Writing plain and DeepLabCut CSV."""

from __future__ import annotations

import csv
from typing import TextIO

import numpy as np
import pandas as pd

from vidlab.points.listing import CORNER_ORIGIN
from vidlab.points.points import Points
from vidlab.points.sheets import guarded

_DECIMALS = 4


def write_plain(points: Points, file: TextIO) -> None:
    xy = np.stack(list(points.values()), axis=1).reshape(-1, 2).round(_DECIMALS)
    columns = {
        "frame": np.arange(points.length).repeat(len(points)),
        "name": np.tile(np.array([guarded(name) for name in points], object), points.length),
        "x": xy[:, 0],
        "y": xy[:, 1],
    }
    if points.scores:
        columns["confidence"] = np.stack(list(points.confidence.values()), axis=1).ravel()
    if points.hidden:
        hidden = np.stack([points.positions(name).out_of_shot for name in points], axis=1)
        columns["state"] = np.array(["", "out of shot"], object)[hidden.ravel().astype(int)]
    pd.DataFrame(columns).to_csv(file, index=False, lineterminator="\r\n")


def write_deeplabcut(points: Points, file: TextIO) -> None:
    split = [name.partition("/")[::2] for name in points]
    several = all(map(all, split)) and len({individual for individual, _ in split}) > 1
    levels = {"scorer": ["vidlab"] * len(points), "bodyparts": list(points)}
    if several:
        animals, parts = map(list, zip(*split, strict=True))
        levels = {"scorer": levels["scorer"], "individuals": animals, "bodyparts": parts}
    rows = csv.writer(file)
    rows.writerows(
        [label, *(guarded(cell) for cell in cells for _ in "xyl")]
        for label, cells in levels.items()
    )
    rows.writerow(["coords", *["x", "y", "likelihood"] * len(points)])
    columns = []
    for xy, scores in zip(points.values(), points.confidence.values(), strict=True):
        # DeepLabCut's cut-off would drop a position that has no score.
        likelihood = np.where(np.isnan(scores), ~np.isnan(xy[:, 0]), scores)
        columns += [(xy - CORNER_ORIGIN).round(_DECIMALS), likelihood[:, None]]
    pd.DataFrame(np.hstack(columns)).to_csv(file, header=False, lineterminator="\r\n")
