"""vl.read_points: any track file, told by its content."""

from __future__ import annotations

import numpy as np

from vidlab.arrays import finite_number
from vidlab.errors import BadValueError, about
from vidlab.files import PathLike, read_whole
from vidlab.points.points import Points
from vidlab.points.positions import Positions


def read_points(path: PathLike, *, min_confidence: float | None = None, max_gap: int = 0) -> Points:
    """Read DeepLabCut CSV or HDF5, SLEAP CSV, CVAT video XML, COCO keypoints or plain CSV.

    Points below `min_confidence` are unknown. Then gaps of up to `max_gap` frames are
    interpolated. The result goes into `with_points`.
    """
    data = read_whole(path)
    with about(str(path)):
        return trusted(_parse(data), min_confidence, max_gap)


def trusted(points: Points, min_confidence: float | None = None, max_gap: int = 0) -> Points:
    with about("min_confidence"):
        least = -np.inf if min_confidence is None else finite_number(min_confidence)
        if least > 1 and not any((scores >= least).any() for scores in points.scores.values()):
            raise BadValueError(f"no point reaches {least:g}; confidence is usually from 0 to 1")
    doubted = {
        name: Positions(
            np.where((scores < least)[:, None], np.nan, points[name]),
            out_of_shot=points.hidden.get(name),
            confidence=scores,
        )
        for name, scores in points.scores.items()
        if (scores < least).any()
    }
    points = points.updated(doubted)
    return points.fill_gaps(max_gap) if max_gap else points


def _parse(data: bytes) -> Points:
    if data.startswith(b"\x89HDF"):
        from vidlab.points.hdf5 import read_hdf5

        return read_hdf5(data)
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        from vidlab.points.cvat import read_cvat

        return read_cvat(data)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadValueError(
            f"it is not UTF-8 text (byte {error.start}); save it as CSV UTF-8"
        ) from None
    if text.lstrip().startswith(("{", "[")):
        from vidlab.points.coco import read_coco

        return read_coco(text)
    from vidlab.points.csv_formats import read_csv

    return read_csv(text)
