"""Writing frames as they are, without times: a folder of PNGs, or a .npy file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from vidlab.media.encoders import Footage
from vidlab.media.pictures import encode_all


def write_folder(folder: Path, footage: Footage) -> None:
    folder.mkdir()
    digits = max(6, len(str(len(footage.times) - 1)))
    encoded = (png for chunk in footage.chunks for png in encode_all(chunk, None))
    for number, png in enumerate(encoded):
        (folder / f"{number:0{digits}}.png").write_bytes(png)


def write_npy(path: Path, footage: Footage) -> None:
    shape = (len(footage.times), *footage.size[::-1], 3)
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in footage.chunks:
            file.write(chunk.data)
