"""Saving points in a format that is chosen by name."""

from __future__ import annotations

import json

from vidlab.errors import BadValueError, brief
from vidlab.files import PathLike, atomic_write
from vidlab.points.points import Points

_SUFFIXES = {"csv": ".csv", "deeplabcut": ".csv", "dlc": ".csv", "coco": ".json"}


def suffix_of(format: str) -> str:
    if not isinstance(format, str) or format not in _SUFFIXES:
        raise BadValueError(
            f"the points' format is 'csv', 'deeplabcut' or 'coco', not {brief(format)}"
        )
    return _SUFFIXES[format]


def save_points(points: Points, path: PathLike, format: str, overwrite: bool) -> None:
    # These load pandas and pydantic, which a job without points can spare.
    from vidlab.points.coco import coco_document
    from vidlab.points.csv_writing import write_deeplabcut, write_plain

    suffix_of(format)
    if not points:
        raise BadValueError("there are no points to save")
    with (
        atomic_write(path, overwrite=overwrite) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        if format == "coco":
            file.write(json.dumps(coco_document(points)))
        else:
            (write_plain if format == "csv" else write_deeplabcut)(points, file)
