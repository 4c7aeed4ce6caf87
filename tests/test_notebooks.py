"""The notebooks run, and what they show survives conversion."""

from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
nbconvert = pytest.importorskip("nbconvert")

FOLDER = Path(__file__).parents[1] / "notebooks"
ANIMATIONS = {"quickstart": 1, "per_frame": 5, "stabilise": 4, "align": 2, "train": 1}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_its_clips_show_in_html(path, tmp_path, monkeypatch):
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(tmp_path / "state"))
    notebook = nbformat.read(path, 4)
    if "import torch" in path.read_text():
        pytest.importorskip("torch")
    nbclient.execute(notebook, cwd=tmp_path)
    page, _ = nbconvert.HTMLExporter().from_notebook_node(notebook)
    assert page.count('src="data:image/webp;base64,') == ANIMATIONS[path.stem]
