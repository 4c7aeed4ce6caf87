"""Writing points as plain CSV, DeepLabCut CSV or COCO keypoints."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable
from typing import TextIO

import numpy as np
import pandas as pd

from vidlab.errors import BadValueError, brief
from vidlab.files import PathLike, atomic_write
from vidlab.points.listing import CORNER_ORIGIN
from vidlab.points.points import Points
from vidlab.points.sheets import guarded

_DECIMALS = 4


def save_points(points: Points, path: PathLike, format: str, overwrite: bool) -> None:
    write, _ = writer_for(format)
    if not points:
        raise BadValueError("there are no points to save")
    with (
        atomic_write(path, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        write(points, file)


def writer_for(format: str) -> tuple[Callable[[Points, TextIO], None], str]:
    """The function that writes a format, and the suffix of its files."""
    writers = {
        "csv": (_plain, ".csv"),
        "deeplabcut": (_deeplabcut, ".csv"),
        "coco": (_coco, ".json"),
    }
    writers["dlc"] = writers["deeplabcut"]
    if not isinstance(format, str) or format not in writers:
        raise BadValueError(
            f"the points' format is 'csv', 'deeplabcut' or 'coco', not {brief(format)}"
        )
    return writers[format]


def _plain(points: Points, file: TextIO) -> None:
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


def _deeplabcut(points: Points, file: TextIO) -> None:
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


def _coco(points: Points, file: TextIO) -> None:
    from vidlab.points.coco import coco_document

    json.dump(coco_document(points), file)
