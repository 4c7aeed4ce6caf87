"""Files that users stored open whole. Those in tests/stored are never edited."""

import shutil
from pathlib import Path

import everything
import numpy as np
import pytest

import vidlab as vl
from vidlab.recipe.step import STEP_TYPES

STORED = Path(__file__).parent / "stored"


def test_a_version_1_recipe_opens_whole():
    assert vl.Recipe.load(STORED / "version1.recipe.json") == everything.recipe()


def test_the_stored_recipe_has_every_step():
    own = {kind for kind in STEP_TYPES.values() if kind.__module__.startswith("vidlab.")}
    assert set(map(type, everything.recipe().steps)) == own


def test_a_stored_recipe_keeps_its_draws_and_its_meaning():
    result = vl.Recipe.load(STORED / "version1.recipe.json")(everything.clip(), seed=7)
    np.testing.assert_allclose(
        result.from_source((30, 20))[[0, 5]], [[22.0888, 26.1032], [17.8097, 23.8325]], atol=1e-3
    )


def test_a_version_1_lab_opens_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(tmp_path))
    file = shutil.copy(STORED / "version1.lab.json", tmp_path)
    lab, given = vl.Lab(everything.bare_clip(), file=file), everything.clip().points
    assert (lab.recipe, lab.clip.points) == (everything.recipe(), given)
    assert lab.clip.points.confidence == given.confidence
    assert lab.clip.points.track("right") == given.track("right")
    assert lab.clip.points.positions("mouse 1/näse").out_of_shot.nonzero() == ([1],)


@pytest.mark.parametrize("kind", ["recipe", "lab"])
def test_a_later_version_is_refused_and_left_alone(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(tmp_path))
    later = (STORED / f"version1.{kind}.json").read_bytes().replace(b'sion": 1', b'sion": 2', 1)
    (path := tmp_path / "later.json").write_bytes(later)
    with pytest.raises(vl.VidlabError, match=r"later\.json.*version 2"):
        vl.Recipe.load(path) if kind == "recipe" else vl.Lab(everything.bare_clip(), file=path)
    with pytest.raises(vl.VidlabError, match="exists"):
        vl.Recipe().save(path)
    assert path.read_bytes() == later
