"""Writing frames as they are, without times: a folder of PNGs, or a .npy file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from vidlab.arrays import Pixels
from vidlab.media.encoders import Footage
from vidlab.media.pictures import encode_png
from vidlab.parallel import core_count, threads


def write_folder(folder: Path, footage: Footage) -> None:
    folder.mkdir()
    digits = max(6, len(str(len(footage.times) - 1)))

    def write(number: int, frame: Pixels) -> None:
        (folder / f"{number:0{digits}}.png").write_bytes(encode_png(frame))

    start = 0
    with threads(core_count()) as pool:
        for chunk in footage.chunks:
            list(pool.map(write, range(start, start := start + len(chunk)), chunk))


def write_npy(path: Path, footage: Footage) -> None:
    shape = (len(footage.times), *footage.size[::-1], 3)
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in footage.chunks:
            file.write(chunk.data)
