"""Lab files and recovery copies."""

import json
import os
import stat
import time

import numpy as np
import pytest

import vidlab as vl
from tests.lab.footage import pattern
from tests.lab.page import Page, key_point, set_angle
from vidlab.lab import keeper
from vidlab.points.positions import Positions

TURN = vl.Recipe(vl.Rotate(10))

# Every later release must open this whole, on these frames.
VERSION_1_FRAMES = np.arange(3 * 4 * 4 * 3, dtype=np.uint8).reshape(3, 4, 4, 3)
VERSION_1 = """{
  "format": "vidlab.lab", "version": 1, "applied": {"k3": 4},
  "footage": "e9580ecd9a02a28d37b3410e043cda5b",
  "recipe": {"format": "vidlab.recipe", "version": 1, "fill": "edge", "interpolation": "nearest",
    "antialias": false, "steps": [{"step": "Rotate", "center": "a", "expand": false,
    "bypass": false, "angle": {"curve": [{"frame": 0, "value": 5}], "ease": "hold"}}]},
  "step_ids": ["0:Rotate"],
  "points": [
    {"id": "x1", "name": "a", "color": "#f59e0b", "dense": null,
     "keys": {"track": [{"frame": 0, "xy": [1, 2]}, {"frame": 2, "xy": null}], "ease": "linear"}},
    {"id": "x2", "name": "b", "color": "#123456",
     "dense": {"float64": "AAAAAAAAAAAAAAAAAADwPwAAAAAAAABAAAAAAAAACEAAAAAAAAAQQAAAAAAAABRA",
               "confidence": "AAAAAAAA4D8AAAAAAADgPwAAAAAAAOA/", "out_of_shot": [2]},
     "keys": {"track": [{"frame": 1, "xy": [9, 9]}], "ease": "linear"}},
    {"id": "x3", "name": "c", "color": "#123456", "keys": null,
     "dense": {"track": [{"frame": 0, "xy": [3, 3]}], "ease": "smooth"}}
  ]
}"""


@pytest.fixture
def clip():
    dense = np.random.default_rng(0).uniform(0, 70, (60, 2))
    dense[7] = np.nan
    return vl.Clip(pattern()).with_points({"tip": (20, 30), "dense": dense})


@pytest.fixture
def file(tmp_path):
    return tmp_path / "work.lab.json"


def test_the_same_call_reopens_the_work_and_says_so(clip, file):
    page = Page(
        first := vl.Lab(clip, vl.Recipe(vl.Rotate(1), vl.Scale(np.linspace(1, 2, 60))), file=file)
    )
    assert not file.exists(), "until there is an edit, the cell's own recipe counts"
    colour = {"op": "set", "path": ["points", "0:tip", "color"], "value": "#010203"}
    page.edit(set_angle(45), key_point("tip", 9, None), key_point("dense", 3, [1, 2]), colour)
    again = Page(vl.Lab(clip.with_points({"extra": (1, 1)}), TURN, file=file))
    assert again.state["doc"] == page.state["doc"]
    assert (again.lab.recipe, again.lab.clip.points) == (first.recipe, first.clip.points)
    assert "Opened work.lab.json" in again.notices


def test_a_version_1_file_opens_whole(file):
    file.write_text(VERSION_1)
    lab = vl.Lab(vl.Clip(VERSION_1_FRAMES), file=file)
    turn = vl.Rotate(vl.Curve({0: 5}, "hold"), "a")
    assert lab.recipe == vl.Recipe(turn, fill="edge", interpolation="nearest")
    assert lab.clip.points.track("a") == vl.Track({0: (1, 2), 2: None})
    dense = lab.clip.points.positions("b")
    assert dense.xy[:2].tolist() == [[0, 1], [9, 9]]
    assert dense.out_of_shot.tolist() == [False, False, True]
    assert dense.confidence.tolist() == [0.5, 1, 0.5]
    assert lab.clip.points.track("c") == vl.Track({0: (3, 3)}, "smooth")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:100], "not JSON"),
        (lambda text: "", "not JSON"),
        (lambda text: "[]", "not a vidlab lab file"),
        (lambda text: text.replace('"version": 1', '"version": 2', 1), "format version 2"),
        (lambda text: text.replace('"footage": "', '"footage": "0'), "another video"),
        (lambda text: text.replace("Rotate", "Swirl"), "unknown step 'Swirl'"),
        (lambda text: text.replace("AAAAAAAAAAAAAAAAAADw", "AADw"), "does not hold 3 positions"),
        (lambda text: text.replace('"x2"', '"x1"'), "id of its own"),
        (lambda text: text.replace("#123456", "url(x)"), "#rrggbb"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_untouched(file, change, cause):
    file.write_text(text := change(VERSION_1))
    with pytest.raises(vl.VidlabError, match=cause) as caught:
        vl.Lab(vl.Clip(VERSION_1_FRAMES), file=file)
    assert file.name in str(caught.value)
    assert file.read_text() == text


def test_a_file_is_for_one_video_in_a_folder_that_exists(clip, file):
    with pytest.raises(vl.VidlabError, match="folder does not exist"):
        vl.Lab(clip, file=file / "nowhere.json")
    lab = vl.Lab(clip, file=file)
    with pytest.raises(vl.VidlabError, match="make a new Lab"):
        lab.clip = clip[1:]
    lab.recipe = TURN
    assert vl.Lab(clip, file=file).recipe == TURN


@pytest.mark.parametrize("existed", [False, True])
def test_another_labs_change_is_never_overwritten(clip, file, existed):
    if existed:
        Page(vl.Lab(clip, TURN, file=file)).edit(set_angle(11))
    one, other = Page(vl.Lab(clip, TURN, file=file)), Page(vl.Lab(clip, TURN, file=file))
    one.edit(set_angle(20))
    theirs = file.read_bytes()
    other.edit(set_angle(30))
    other.edit(set_angle(40))
    assert file.read_bytes() == theirs
    assert "changed by something else" in other.notices

    later = Page(vl.Lab(clip, file=file))
    assert later.lab.recipe == vl.Recipe(vl.Rotate(20))
    later.edit({"op": "restore", "copy": later.hello["offers"][0]["lab"]})
    assert vl.Lab(clip, file=file).recipe == vl.Recipe(vl.Rotate(40))


def test_an_edit_that_was_saved_but_not_confirmed_is_not_made_twice(clip, file):
    page = Page(vl.Lab(clip, TURN, file=file))
    saved = page.make({"op": "add_step", "id": "a", "name": "Flip"})
    lost = page.make({"op": "set", "path": ["steps", "a", "vertical"], "value": True})
    page.sync(edits=[saved])
    after = Page(vl.Lab(clip, TURN, file=file))
    assert after.sync(edits=[saved, lost])["rejected"] == []
    assert after.lab.recipe == vl.Recipe(vl.Rotate(10), vl.Flip(True, True))


def test_recovery_copies_are_private_and_only_for_clicks(clip, lab_state):
    page = Page(lab := vl.Lab(clip))
    lab.recipe = TURN
    assert not list(lab_state.rglob("*.json"))
    page.edit(set_angle(20))
    lab.recipe = vl.Recipe(vl.Rotate(21))
    (copy,) = lab_state.rglob("*.json")
    assert json.loads(copy.read_text())["recipe"]["steps"][0]["angle"] == 21
    assert stat.S_IMODE(lab_state.stat().st_mode) == 0o700
    assert len(Page(vl.Lab(clip)).hello["offers"]) == 1
    assert Page(vl.Lab(clip, lab.recipe)).hello["offers"] == [], "nothing differs"
    assert Page(vl.Lab(clip[1:])).hello["offers"] == []


def test_only_old_copies_beyond_the_newest_are_cleared(clip, lab_state):
    for angle in range(keeper.COPIES_KEPT + 3):
        Page(vl.Lab(clip, TURN)).edit(set_angle(angle + 20))
    copies = sorted(lab_state.rglob("*.json"))
    assert len(Page(vl.Lab(clip)).hello["offers"]) == len(copies)
    copies[-1].write_text('{"format": "vidlab.lab", "version": 99}')
    for place, copy in enumerate(copies):
        os.utime(copy, (0, time.time() - (keeper.COPY_DAYS + 1 + place) * 86400))
    Page(vl.Lab(clip))
    assert sorted(lab_state.rglob("*.json")) == [*copies[: keeper.COPIES_KEPT], copies[-1]]


def test_when_nothing_can_be_written_the_lab_works_and_says_so(clip, lab_state):
    lab_state.write_text("a file where the folder should be")
    page = Page(lab := vl.Lab(clip, TURN))
    assert not page.edit(set_angle(20))
    assert lab.recipe == vl.Recipe(vl.Rotate(20))
    assert "no recovery copy" in page.notices


def test_mending_keeps_confidence_and_tells_out_of_shot_from_unknown(file):
    xy = np.full((60, 2), 30.0)
    xy[[1, 2]] = np.nan
    paw = Positions(xy, out_of_shot=[3], confidence=np.full(60, 0.5))
    clip = vl.Clip(pattern()).with_points({"paw": paw})
    page = Page(vl.Lab(clip, vl.Recipe(vl.Redact("paw", 9)), file=file))
    assert not page.edit(key_point("paw", 0, [5, 6]), key_point("paw", 2, None))
    path = ["points", "0:paw", "position"]
    assert "unknown on frame 1" in page.edit({"op": "simplify", "path": path})
    assert "no position" in page.edit({"op": "key_here", "path": path, "frame": 1})

    for each in (page, Page(vl.Lab(clip, file=file))):
        kept = each.lab.clip.points.positions("paw")
        assert np.flatnonzero(kept.out_of_shot).tolist() == [2, 3]
        assert kept.confidence[:5].tolist() == [1, 0.5, 1, 0.5, 0.5]
        previews = [each.pictures(frame, 128)[1] for frame in range(5)]
        np.testing.assert_array_equal(previews, each.lab.result.numpy()[:5])
        assert [preview.any() for preview in previews] == [True, False, True, True, True]


def test_a_file_past_the_size_limit_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr("vidlab.files.MAX_TEXT_BYTES", 100)
    (file := tmp_path / "lab.json").write_text(VERSION_1)
    with pytest.raises(vl.VidlabError, match="the limit is 100"):
        vl.Lab(vl.Clip(VERSION_1_FRAMES), file=file)
