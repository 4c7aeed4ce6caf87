"""Reading CVAT's XML for video, version 1.1: tracks of points and of skeletons."""

from __future__ import annotations

from collections import Counter, defaultdict
from xml.etree import ElementTree

import numpy as np

from vidlab.errors import BadValueError, VidlabError
from vidlab.limits import check_positions
from vidlab.points.listing import Column, joined_name, points_of
from vidlab.points.points import Points
from vidlab.recipe.curve import Track

Keys = dict[int, tuple[float, float] | None]


def read_cvat(data: bytes) -> Points:
    try:
        root = ElementTree.fromstring(data)
        keyed = _keys_by_name(root)
        declared = int(root.findtext("meta/*/stop_frame") or -1) + 1
    except VidlabError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadValueError(f"it is not whole CVAT XML ({error})") from None
    if not keyed:
        raise BadValueError(
            "it has no tracks of points or skeletons; export as 'CVAT for video 1.1'"
        )
    length = max(declared, *(max(keys) + 1 for keys in keyed.values()))
    check_positions(length, len(keyed))
    frames, columns = np.arange(length), {}
    for name, keys in keyed.items():
        xy = Track({-1: None} | keys).at(frames)  # out of shot until its track begins
        columns[name] = Column(frames, xy, out_of_shot=np.isnan(xy[:, 0]))
    # A job is only a part of its video, which may go on after it.
    return points_of(columns, frames, sparse=not declared or root.find("meta/job") is not None)


def _keys_by_name(root: ElementTree.Element) -> dict[str, Keys]:
    tracks = [track for track in root.findall("track") if track.find(".//points") is not None]
    labels = Counter(track.get("label") for track in tracks)
    skeletons = sum(track.find("skeleton") is not None for track in tracks)
    keyed: defaultdict[str, Keys] = defaultdict(dict)
    for number, track in enumerate(tracks):
        label = track.attrib["label"]
        own = label if labels[label] == 1 else f"{label}{track.get('id', number)}"
        for shape in track:
            for element in shape.iter("points"):
                pairs = element.attrib["points"].split(";")
                outside = "1" in (shape.get("outside"), element.get("outside"))
                name = (
                    own
                    if element is shape
                    else joined_name(own, element.attrib["label"], skeletons > 1)
                )
                for place, pair in enumerate(pairs):
                    x, y = map(float, pair.split(","))
                    key = None if outside else (x, y)
                    keyed[joined_name(name, str(place + 1), True) if len(pairs) > 1 else name][
                        int(shape.attrib["frame"])
                    ] = key
    return keyed
