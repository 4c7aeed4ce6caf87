"""Reading plain, DeepLabCut and SLEAP CSV."""

from __future__ import annotations

import csv
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vidlab.arrays import Ints
from vidlab.errors import BadValueError, brief
from vidlab.points.listing import (
    CORNER_ORIGIN,
    Column,
    frame_in,
    individuals,
    joined_name,
    points_of,
)
from vidlab.points.points import Points
from vidlab.points.sheets import Body, Sheet


def read_csv(text: str) -> Points:
    formats: list[tuple[set[str], Callable[[Sheet], Points]]] = [
        ({"frame", "name", "x", "y"}, _plain),
        ({"track", "frame_idx"}, _sleap),
        ({"scorer"}, _deeplabcut),
    ]
    for words, read in formats:
        if sheet := Sheet.find(text, words):
            try:
                return read(sheet)
            except csv.Error as error:
                raise BadValueError(f"its rows do not parse: {error}") from None
    raise BadValueError(
        "it has no header that vidlab knows: frame,name,x,y; DeepLabCut's scorer, bodyparts and "
        "coords rows; or SLEAP's track,frame_idx"
    )


def _places(header: list[str], *names: str) -> list[int | None]:
    folded = [cell.casefold() for cell in header]
    if repeated := [name for name in names if folded.count(name) > 1]:
        raise BadValueError(f"the header has {repeated[0]!r} twice")
    return [folded.index(name) if name in folded else None for name in names]


def _rows_by(labels: Any) -> dict[str, Ints]:
    return pd.Series(labels).groupby(labels, sort=False, observed=True).indices


def _plain(sheet: Sheet) -> Points:
    header = sheet.header()
    frame, name, x, y, confidence, state = _places(
        header, "frame", "name", "x", "y", "confidence", "state"
    )
    if frame is None or name is None or x is None or y is None:
        raise BadValueError("the header needs frame, name, x and y")
    body = sheet.body(
        len(header), [c for c in range(len(header)) if c not in (frame, x, y, confidence)]
    )
    frames, names = body.numbers(frame, required=True), body.texts(name)
    if (nameless := names == "").any():
        raise BadValueError(f"line {body.table.index[nameless.argmax()]} has no name")
    xy = np.column_stack([body.numbers(x), body.numbers(y)])
    scores = np.full(len(xy), np.nan) if confidence is None else body.numbers(confidence)
    hidden = np.zeros(len(xy), bool)
    if state is not None:
        states = body.texts(state)
        hidden = (states.categories.str.casefold() == "out of shot")[states.codes]
    named = _rows_by(names)
    _refuse_totals(body, named[names[-1]], [frame, x, y])
    columns = {
        name: Column(frames[rows], xy.take(rows, axis=0), scores[rows], hidden[rows])
        for name, rows in named.items()
    }
    _refuse_two_spellings(columns)
    return points_of(columns, frames)


def _refuse_two_spellings(columns: dict[str, Column]) -> None:
    """Names that look alike and never share a frame are one point, typed in two ways."""
    spellings: dict[str, str] = {}
    for name, column in columns.items():
        other = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if other != name and not np.isin(column.frames, columns[other].frames).any():
            raise BadValueError(f"{other!a} is also spelled {name!a}; give a point one name")


def _sleap(sheet: Sheet) -> Points:
    header = sheet.header()
    track, frame = _places(header, "track", "frame_idx")
    if track is None or frame is None:
        raise BadValueError("the header needs track and frame_idx")
    nodes = [cell[:-2] for cell in header if cell.casefold().endswith(".x")]
    places = {
        n: _places(header, *(f"{n.casefold()}.{a}" for a in ("x", "y", "score"))) for n in nodes
    }
    numeric = {frame, *(place for three in places.values() for place in three)}
    body = sheet.body(len(header), [c for c in range(len(header)) if c not in numeric])
    frames = body.numbers(frame, required=True)
    tracks = body.texts(track)
    if "" in tracks.categories:
        tracks = np.array(individuals(tracks.tolist(), frames.tolist()), object)
    animals, values = _rows_by(tracks), {}
    for node, (x, y, score) in places.items():
        if x is None or y is None:
            raise BadValueError(f"the header has {node}.x but no {node}.y")
        xy = np.column_stack([body.numbers(x), body.numbers(y)]) + CORNER_ORIGIN
        values[node] = xy, np.full(len(xy), np.nan) if score is None else body.numbers(score)
    coordinates = [place for three in places.values() for place in three[:2] if place is not None]
    _refuse_totals(body, animals[tracks[-1]], [frame, *coordinates])
    columns = {
        joined_name(animal, node, len(animals) > 1): Column(frames[rows], xy[rows], scores[rows])
        for animal, rows in animals.items()
        for node, (xy, scores) in values.items()
    }
    return points_of(columns, frames)


def _refuse_totals(body: Body, rows_of_last_name: Ints, columns: list[int]) -> None:
    """A last row of sums would read as one more point. The frame's column comes first."""
    if len(rows_of_last_name) > 1 or len(body.table) < 3:
        return
    table = np.nan_to_num(np.column_stack([body.numbers(column) for column in columns]))
    # On a frame that others share it may be chance, as with a rectangle's last corner.
    stands_out = table[-1, 0] > table[:-1, 0].max() and table[-1, 1:].any()
    if stands_out and np.allclose(table[-1], table[:-1].sum(axis=0), rtol=0, atol=0.5):
        raise BadValueError(f"line {body.table.index[-1]} holds the columns' totals; remove it")


def _deeplabcut(sheet: Sheet) -> Points:
    levels: dict[str, list[str]] = {}
    while "coords" not in levels:
        row = sheet.header()
        label = next((cell.casefold() for cell in row if cell), "")
        if label not in ("scorer", "individuals", "bodyparts", "coords") or label in levels:
            raise BadValueError(
                f"{brief(label)} is none of DeepLabCut's scorer, bodyparts and coords rows"
            )
        levels[label] = row
    coords = [cell.casefold() for cell in levels["coords"]]
    start = coords.index("coords")
    places = [place for place, cell in enumerate(coords) if cell and place > start]
    if "bodyparts" not in levels or not places:
        raise BadValueError(
            "DeepLabCut's header needs a bodyparts row, and x and y in its coords row"
        )
    body = sheet.body(len(coords), list(range(places[0] - 1)))
    rows = [levels.get(name, []) + [""] * len(coords) for name in ("individuals", "bodyparts")]
    column = places[0] - 1
    index = (
        body.numbers(column) if body.is_numeric(column) else np.array(body.texts(column), object)
    )
    if (blank := pd.isna(index) | (index == "")).any():
        raise BadValueError(
            f"line {body.table.index[blank.argmax()]} has no frame number or picture"
        )
    labels = [(rows[0][place], rows[1][place], coords[place]) for place in places]
    return deeplabcut_points(index, labels, [body.numbers(place) for place in places])


def deeplabcut_points(index: Any, labels: Sequence[tuple[str, str, str]], values: Any) -> Points:
    """`index` is frame numbers or pictures; a column of `values` has (individual, part, coord)."""
    numbered = pd.Series(index)
    if numbered.dtype.kind not in "fiu":
        numbered = pd.to_numeric(numbered.astype(str).str.replace(",", "."), errors="coerce")
    by_picture = bool(numbered.isna().any())
    frames: Any = [frame_in(str(entry)) for entry in index] if by_picture else numbered.to_numpy()
    if by_picture and (numbered.notna().any() or None in frames):
        odd = index[frames.index(None) if None in frames else int(numbered.isna().argmax())]
        raise BadValueError(f"{brief(odd)} is neither a frame number nor a picture's name with one")
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise BadValueError(f"the header has {' '.join(twice[0]).strip()} twice")
    several, place = (
        len({label[0] for label in labels}) > 1,
        {label: i for i, label in enumerate(labels)},
    )
    columns = {}
    for individual, part in dict.fromkeys(label[:2] for label in labels):
        x, y, score = (place.get((individual, part, coord)) for coord in ("x", "y", "likelihood"))
        if x is None or y is None or not part:
            raise BadValueError(f"the header gives {part!r} no x or no y")
        xy = np.column_stack([values[x], values[y]]) + CORNER_ORIGIN
        scores = None if score is None else values[score]
        columns[joined_name(individual, part, several)] = Column(frames, xy, scores)
    return points_of(columns, frames, sparse=by_picture)
