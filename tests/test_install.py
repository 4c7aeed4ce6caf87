"""Installed away from the checkout and without Node, vidlab renders and has its widget."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

uv = pytest.importorskip("uv")

ROOT = Path(__file__).parents[1]
USE = """
import sys, vidlab as vl
from vidlab.render.kernel_cache import source

assert vl.__file__.startswith(sys.prefix)
lab = vl.Lab(vl.demo()[:3].resize(64), vl.Recipe(vl.Rotate(90, expand=True)))
assert lab.result.numpy().shape == (3, 64, 36, 3)
assert "application/vnd.jupyter.widget-view+json" in lab._repr_mimebundle_()[0]
assert "export" in lab.get_state()["_esm"] and "__global__" in source("filter.cu")
"""


def run_uv(*arguments):
    subprocess.run([uv.find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install(origin, tmp_path):
    if origin == "wheel":
        run_uv("build", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    run_uv("venv", "--python", sys.executable, tmp_path / "env")
    run_uv("pip", "install", "--python", tmp_path / "env", package)
    python = next((tmp_path / "env").glob("*/python.exe" if os.name == "nt" else "bin/python"))
    bare = {"PATH": str(python.parent), "PYTHONPATH": "", "VIDLAB_STATE_DIR": str(tmp_path)}
    subprocess.run([python, "-c", USE], cwd=tmp_path, env=os.environ | bare, check=True)
