"""COCO keypoints, with an image for each frame."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from vidlab.errors import BadValueError
from vidlab.points.listing import (
    CORNER_ORIGIN,
    Column,
    frame_in,
    individuals,
    joined_name,
    points_of,
)
from vidlab.points.points import Points


class _Image(BaseModel):
    id: int | str
    file_name: str = ""
    frame_id: Annotated[int, Field(ge=0, lt=2**53)] | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    keypoints: tuple[float | None, ...] = ()
    track_id: int | str | None = None
    attributes: dict[str, Any] | list[Any] | None = None
    keypoint_scores: list[float | None] | None = None
    out_of_shot: tuple[int, ...] = ()  # vidlab's own: which of the keypoints are

    @property
    def track(self) -> str:
        given = self.attributes.get("track_id") if isinstance(self.attributes, dict) else None
        return next((str(each) for each in (self.track_id, given) if each is not None), "")


class _Category(BaseModel):
    id: int | str
    name: str = ""
    keypoints: list[str] = []


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(text: str) -> Points:
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadValueError(f"it is not COCO keypoints ({where} {first['msg']})") from None
    frame_of, categories = _frames(file.images), {each.id: each for each in file.categories}
    notes = [note for note in file.annotations if note.keypoints]
    kinds = {note.category_id for note in notes}
    animals = individuals(
        [note.track for note in notes], [(n.image_id, n.category_id) for n in notes]
    )
    rows: defaultdict[tuple[Any, str], list[_Annotation]] = defaultdict(list)
    for note, animal in zip(notes, animals, strict=True):
        rows[note.category_id, animal].append(note)
    columns = {}
    for (kind, animal), own in rows.items():
        category = categories.get(kind) or (file.categories[0] if len(categories) == 1 else None)
        if category is None or any(note.image_id not in frame_of for note in own):
            raise BadValueError("an annotation names an image or a category that is not listed")
        count = len(category.keypoints)
        if any(
            len(n.keypoints) != 3 * count or len(n.keypoint_scores or "x" * count) != count
            for n in own
        ):
            raise BadValueError(
                f"{category.name!r} names {count} keypoints, and an annotation has another number"
            )
        frames = np.array([frame_of[note.image_id] for note in own])
        values = np.array([note.keypoints for note in own], float).reshape(len(own), count, 3)
        xy = np.where(values[..., 2:] > 0, values[..., :2] + CORNER_ORIGIN, np.nan)
        scores = np.array([note.keypoint_scores or [None] * count for note in own], float)
        individual = f"{category.name}-{animal}" if len(kinds) > 1 else animal
        hidden = np.zeros((len(own), count), bool)
        for row, note in enumerate(own):
            if note.out_of_shot:
                hidden[row] = [place in note.out_of_shot for place in range(count)]
        for place, part in enumerate(category.keypoints):
            if (name := joined_name(individual, part, len(rows) > 1)) in columns:
                raise BadValueError(f"two keypoints are named {name!r}")
            columns[name] = Column(frames, xy[:, place], scores[:, place], hidden[:, place])
    return points_of(columns, list(frame_of.values()))


def _frames(images: list[_Image]) -> dict[Any, int]:
    numbers = [
        frame_in(each.file_name) if each.frame_id is None else each.frame_id for each in images
    ]
    known = [number for number in numbers if number is not None]
    if not known:
        known = list(range(len(images)))
    if len(set(known)) < len(images):
        raise BadValueError(
            "its images are not frames of one video: each needs a number of its own, "
            "in frame_id or in its file name"
        )
    return {image.id: number for image, number in zip(images, known, strict=True)}


def coco_document(points: Points) -> dict[str, Any]:
    xy = np.stack(list(points.values()), axis=1) - CORNER_ORIGIN
    shown = ~np.isnan(xy[..., :1])
    # As objects, so that visibility stays a whole number beside the floats.
    keypoints = np.concatenate([np.where(shown, xy, 0).round(4), 2 * shown], axis=2, dtype=object)
    scores = np.stack(list(points.confidence.values()), axis=1)
    hidden = np.stack([points.positions(name).out_of_shot for name in points], axis=1)
    size = dict(zip(("width", "height"), points.size, strict=True)) if points.size else {}
    counts = shown.sum(axis=(1, 2))
    low, high = np.fmin.reduce(xy, axis=1), np.fmax.reduce(xy, axis=1)
    boxes = np.where(counts[:, None] > 0, np.hstack([low, high - low]), 0)
    rows = keypoints.reshape(len(xy), -1), counts, boxes.round(4), boxes[:, 2:].prod(1).round(4)
    lists, images, annotations = [each.tolist() for each in rows], [], []
    for frame, (numbers, count, box, area) in enumerate(zip(*lists, strict=True)):
        images.append({"id": frame + 1, "file_name": f"{frame:06}.png", "frame_id": frame, **size})
        note = {
            "id": frame + 1,
            "image_id": frame + 1,
            "category_id": 1,
            "keypoints": numbers,
            "num_keypoints": count,
            "bbox": box,
            "area": area,
            "iscrowd": 0,
        }
        if points.scores:
            note["keypoint_scores"] = [None if s != s else s for s in scores[frame].tolist()]
        if points.hidden and hidden[frame].any():
            note["out_of_shot"] = np.flatnonzero(hidden[frame]).tolist()
        annotations.append(note)
    category = {"id": 1, "name": "points", "keypoints": list(points), "skeleton": []}
    return {"images": images, "annotations": annotations, "categories": [category]}
