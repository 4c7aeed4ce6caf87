"""`vidlab lab VIDEO --points FILE`, up to the notebook that it would serve."""

import numpy as np
import pytest
from typer.testing import CliRunner

import vidlab as vl
from tests.lab.footage import pattern
from tests.lab.page import Page, key_point
from vidlab.cli import app

pytest.importorskip("jupyterlab")


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Gives the lab that the notebook's cell makes, and what the command printed."""
    import nbformat

    monkeypatch.chdir(tmp_path)
    np.save("rat.npy", pattern())
    nose = vl.Positions(np.full((60, 2), 9), confidence=np.where(np.arange(60) == 7, 0.1, 1))
    clip = vl.open("rat.npy").with_points({"nose": nose})
    clip.points.save("rat's.csv")
    clip[:50].points.save("short.csv", "deeplabcut")
    served = []
    monkeypatch.setattr("vidlab.lab.launch.open_notebook", served.append)

    def run(*arguments):
        result = CliRunner().invoke(app, ["lab", *arguments], catch_exceptions=False)
        exec(nbformat.read(served.pop(), 4).cells[0].source, names := {})
        return names["lab"], result.output

    return run


def test_a_track_file_is_mended_and_the_mends_win_next_time(command):
    arguments = "rat.npy", "--points", "rat's.csv", "--min-confidence", "0.5"
    lab, said = command(*arguments)
    assert (np.flatnonzero(np.isnan(lab.clip.points["nose"][:, 0])).tolist(), said) == ([7], "")
    Page(lab).edit(key_point("nose", 7, [1, 2]))
    lab, said = command(*arguments)
    assert lab.clip.points["nose"][7].tolist() == [1, 2]
    assert "already holds points" in said


def test_an_earlier_recipe_does_not_hide_the_track_file(command):
    command("rat.npy")[0].recipe = vl.Recipe(vl.Flip())
    lab, said = command("rat.npy", "--points", "short.csv", "--pad")
    assert (list(lab.clip.points), lab.recipe, said) == (["nose"], vl.Recipe(vl.Flip()), "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rat.npy --points none.csv", r"none\.csv"),
        ("rat.npy --points short.csv", r"short\.csv.*50 positions"),
        ("rat.npy --min-confidence 0.5", "--points"),
        ("--points short.csv", "needs the video"),
        ("a.ipynb --points short.csv", "with a video"),
    ],
)
def test_mistakes_are_errors_before_any_server_starts(command, arguments, message):
    with pytest.raises(vl.VidlabError, match=message):
        command(*arguments.split())
