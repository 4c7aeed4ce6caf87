"""Clips and their labels in TFRecord files, one SequenceExample a clip."""

from __future__ import annotations

import gzip
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vidlab import devices
from vidlab.arrays import as_floats, whole_number
from vidlab.clip import Clip
from vidlab.contents import Contents
from vidlab.errors import BadValueError, MediaError, about, brief
from vidlab.files import PathLike, atomic_write
from vidlab.history import Made
from vidlab.media.images import EncodedPictures
from vidlab.media.memory import check_channels
from vidlab.media.pictures import encode_all
from vidlab.media.records import MAX_RECORD_BYTES, SequenceExample, read_records, write_record
from vidlab.timing import even_timing

_NO_MORE = object()


def write_tfrecord(
    path: PathLike,
    clips: Iterable[Clip],
    labels: Iterable[Any] | None = None,
    *,
    quality: int = 95,
    overwrite: bool = False,
) -> None:
    """Write JPEGs to the feature list "frames", and floats to the feature list "label".

    A clip's label is a number, a list of them, or a list of rows. A path in .gz is compressed.
    """
    with about("quality"):
        quality = whole_number(quality, 1, 100)
    clips = [clips] if isinstance(clips, Clip) else clips
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    pairs = itertools.zip_longest(clips, () if labels is None else labels, fillvalue=_NO_MORE)
    with (
        atomic_write(path, overwrite=overwrite) as draft,
        opener(draft, "wb") as file,
    ):
        for number, (clip, label) in enumerate(pairs):
            if clip is _NO_MORE or (label is _NO_MORE and labels is not None):
                short = "clips" if clip is _NO_MORE else "labels"
                raise BadValueError(
                    f"each clip needs one label, but there are only {number} {short}"
                )
            with about(f"clip {number}"):
                if not isinstance(clip, Clip):
                    raise BadValueError(f"expected a Clip, not {brief(clip)}")
                write_record(file, _example(clip, label, quality))


def _example(clip: Clip, label: Any, quality: int) -> Any:
    example = SequenceExample()
    example.context.entries.add(key="fps").value.floats.value.append(clip.fps)
    if label is not _NO_MORE:
        features = example.lists.entries.add(key="label").value.items
        for row in _label_rows(label):
            features.add().floats.value.extend(row)
    frames, size = example.lists.entries.add(key="frames").value.items, 0
    for chunk in map(devices.to_host, clip.chunks(copy=False)):
        for jpeg in encode_all(chunk, quality):
            if (size := size + len(jpeg) + 16) > MAX_RECORD_BYTES:
                raise BadValueError("a record holds 2 GiB at most; write clip.sequences(n) instead")
            frames.add().bytes.value.append(jpeg)
    return example


def _label_rows(label: Any) -> list[list[float]]:
    values = as_floats(np.multiply(label, 1) if isinstance(label, bool | np.bool_) else label)
    if values is None or values.ndim > 2:
        raise BadValueError(f"a label is a number, a list of them or of rows, not {brief(label)}")
    whole = values[values == np.round(values)]
    with np.errstate(over="ignore"):
        changed = whole[whole.astype(np.float32) != whole]
    if changed.size:
        raise BadValueError(f"labels are stored as float32, which cannot hold {changed[0]:.0f}")
    return (values if values.ndim == 2 else values.reshape(-1, 1)).tolist()


def read_tfrecord(
    path: PathLike,
    *,
    frames_key: str = "frames",
    label_key: str = "label",
    channels: str = "rgb",
    device: str = "auto",
) -> Iterator[tuple[Clip, Any]]:
    """Yield (clip, label) for each record. The label is an array, or None if there is none.

    Frames are JPEG or PNG. `channels="bgr"` mends files written with red and blue swapped.
    """
    check_channels(channels)
    device = devices.resolve(device)
    for number, features in enumerate(read_records(Path(path).expanduser())):
        name = f"{path}, record {number}"
        pictures = [data for each in features.get(frames_key, ()) for data in each.bytes.value]
        if not pictures:
            raise MediaError(
                f"{name}: there are no pictures under {frames_key!r}; "
                f"pass frames_key= with one of {sorted(features)}"
            )
        rate = _values(features.get("fps"))
        known = rate is not None and rate.size == 1 and rate.dtype.kind in "fi" and rate.item() > 0
        timing = even_timing(len(pictures), rate.item() if known else 30)
        source = EncodedPictures(pictures, name, channels)
        yield (
            Clip.holding(Contents.of(source, device, timing, Made("memory"))),
            _values(features.get(label_key)),
        )


def _values(features: list[Any] | None) -> Any:
    """A flat array where there is one feature or each has one value; otherwise a row each."""
    if features is None:
        return None
    rows = [
        np.array(each.floats.value, np.float32)
        if each.HasField("floats")
        else np.array(each.ints.value or each.bytes.value)
        for each in features
    ]
    if len(rows) <= 1 or all(len(row) == 1 for row in rows):
        return np.concatenate(rows) if rows else np.empty(0, np.float32)
    return np.stack(rows) if len({len(row) for row in rows}) == 1 else np.array(rows, object)
