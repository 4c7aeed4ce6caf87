"""Past a limit the refusal names it, and comes before the memory is asked for."""

import os
import subprocess
import sys

import h5py
import pytest

resource = pytest.importorskip("resource")

PRELUDE = """
import resource, numpy as np, psutil, vidlab as vl
vl.read_points, vl.Recipe().save("empty.json")
import vidlab.points.hdf5, vidlab.points.cvat, vidlab.points.coco
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

def blank(frames=1, width=8, height=8):
    return vl.Clip(np.broadcast_to(np.uint8(0), (frames, height, width, 3)))

def refusal(code):
    try:
        eval(code)
    except vl.VidlabError as error:
        return str(error)
"""
PAST = {
    "blank(width=16385)": "16384",
    "blank().resize(16385)": "16384",
    "vl.Recipe(vl.Rotate(45, expand=True))(blank(1, 16000, 16000))": "16384",
    "blank(10**10)": "20,000,000",
    "vl.concat([blank(10**6)] * 1000)": "20,000,000",
    "blank(10**6).with_points({str(n): (0, 0) for n in range(101)})": "100,000,000",
    "vl.Recipe(*[vl.Flip()] * 1001)": "1,000",
    "vl.GaussianBlur(301)": "300",
    "vl.Translate(2e9)": "1e+09",
    "vl.Expr('1+' * 1000 + '1')": "2000",
    "vl.Expr('-' * 201 + '1')": "200",
    "vl.Pin({str(n): (0, 0) for n in range(257)})": "256",
    "vl.Recipe.load('large')": "4,294,967,296",
    "vl.read_points('large')": "4,294,967,296",
    "vl.read_points('swollen.h5')": "4,294,967,296",
    "vl.read_points('late.csv')": "20,000,000",
    "vl.read_points('late.xml')": "20,000,000",
    "blank(10**5, 3840, 2160).numpy()": "GB of memory",
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with (folder / "large").open("wb") as file:
        file.truncate(5 << 30)
    with h5py.File(folder / "swollen.h5", "w") as file:
        file.create_group("df").attrs["pandas_type"] = "frame_table"
        file["df"].create_dataset("table", (10**10,), float, compression="gzip")
    (folder / "late.csv").write_text("frame,name,x,y\n9000000000,a,1,2\n")
    (folder / "late.xml").write_text(
        '<a><track label="a"><points frame="9000000000" points="1,2"/></track></a>'
    )
    code = f"{PRELUDE}\nfor code in {list(PAST)}: print(refusal(code))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, text=True, env=os.environ | {"PYTHONUTF8": "1"}
    )
    return dict(zip(PAST, printed.splitlines(), strict=True))


@pytest.mark.parametrize("code", PAST)
def test_a_refusal_names_its_limit(code, refusals):
    assert PAST[code] in refusals[code]
