"""Reading DeepLabCut's HDF5, which is a pandas table in either of pandas' two layouts.

pandas.read_hdf is not used, as it would run any code that a file's pickled attributes hold.
"""

from __future__ import annotations

import io
import pickle
from typing import Any, NoReturn

import h5py
import numpy as np

from vidlab.errors import BadValueError, VidlabError
from vidlab.limits import MAX_TEXT_BYTES, check_count
from vidlab.points.csv_formats import deeplabcut_points
from vidlab.points.points import Points


class _PlainDataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"its labels hold an object of {module}.{name}")


def read_hdf5(data: bytes) -> Points:
    try:
        with h5py.File(io.BytesIO(data), "r") as file:
            frames = [each for each in file.values() if "pandas_type" in each.attrs]
            if len(frames) != 1:
                raise BadValueError("it does not hold one DeepLabCut table; from SLEAP, export CSV")
            # Compressed tables may be far larger than their file.
            sizes = (getattr(each, "nbytes", 0) for each in frames[0].values())
            check_count(sum(sizes), "bytes of tables", MAX_TEXT_BYTES)
            index, labels, values = (_table if "table" in frames[0] else _fixed)(frames[0])
        triples = [(label[1] if len(label) == 4 else "", label[-2], label[-1]) for label in labels]
        return deeplabcut_points(index, [(str(a), str(b), str(c)) for a, b, c in triples], values.T)
    except VidlabError:
        raise
    except (OSError, LookupError, ValueError, TypeError, EOFError, pickle.UnpicklingError) as error:
        raise BadValueError(f"it is damaged, or not DeepLabCut's HDF5 ({error})") from None


def _texts(values: Any) -> list[Any]:
    return [each.decode() if isinstance(each, bytes) else each for each in values.tolist()]


def _table(group: Any) -> tuple[list[Any], list[Any], Any]:
    table = group["table"]
    blocks = [name for name in table.dtype.names if name.startswith("values_block")]
    kinds = (_PlainDataOnly(io.BytesIO(table.attrs[f"{name}_kind"])).load() for name in blocks)
    values = np.hstack([table[name] for name in blocks]).astype(float)
    return _texts(table["index"]), [label for kind in kinds for label in kind], values


def _fixed(group: Any) -> tuple[list[Any], list[Any], Any]:
    def axis(name: str) -> list[Any]:
        if name in group:
            return _texts(group[name][:])
        count = int(group.attrs[f"{name}_nlevels"])
        levels = (group[f"{name}_level{i}"][:][group[f"{name}_label{i}"][:]] for i in range(count))
        return list(zip(*map(_texts, levels), strict=True))

    blocks = [f"block{number}" for number in range(int(group.attrs["nblocks"]))]
    index = [entry[-1] if isinstance(entry, tuple) else entry for entry in axis("axis1")]
    values = np.hstack([group[f"{block}_values"][:] for block in blocks]).astype(float)
    return index, [label for block in blocks for label in axis(f"{block}_items")], values
