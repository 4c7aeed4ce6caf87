"""Tracking, mending and redacting, on the kernel's side."""

import threading

import numpy as np
import pytest

import vidlab as vl
from tests.lab.footage import COVERED, SHAKE, SPOT, shaky
from tests.lab.page import Page, key_point
from vidlab.lab import following
from vidlab.recipe import steadying

PATH = SHAKE + SPOT
SEEN = np.delete(np.arange(60), COVERED)


@pytest.fixture
def clip():
    keys = {frame: PATH[frame] for frame in (0, 35, 50)}
    return vl.Clip(shaky()).with_points({"spot": vl.Track(keys)})


@pytest.fixture
def calls(monkeypatch):
    """The first and last frame of each stretch that is tracked."""
    spans = []

    def track(clip, *arguments, **options):
        spans.append(tuple(clip.source_frames[[0, -1]]))
        return vl.track(clip, *arguments, **options)

    monkeypatch.setattr(following, "track", track)
    return spans


@pytest.fixture
def gate(monkeypatch):
    """Tracking waits until it is set."""
    event = threading.Event()

    def track(*arguments, **options):
        assert event.wait(30)
        return vl.track(*arguments, **options)

    monkeypatch.setattr(following, "track", track)
    return event


def test_tracking_is_one_edit_that_keeps_the_keys(clip):
    page = Page(lab := vl.Lab(clip))
    assert page.track(points=["0:spot"])["status"] == "done"
    assert lab.clip.points == vl.track(clip, {"spot": clip.points.track("spot")})
    np.testing.assert_allclose(lab.clip.points["spot"][SEEN], PATH[SEEN], atol=0.3)
    (point,) = page.state["doc"]["points"]
    assert [key["frame"] for key in point["position"]["track"]] == [0, 35, 50]
    page.edit({"op": "undo"})
    assert (lab.clip.points, page.state["undo"]) == (clip.points, None)


def test_a_mend_tracks_the_stretches_beside_it_even_after_reopening(clip, calls, tmp_path):
    Page(vl.Lab(clip, file=tmp_path / "lab.json")).track(points=["0:spot"])
    page = Page(lab := vl.Lab(clip, file=tmp_path / "lab.json"))
    before = lab.clip.points
    page.edit(key_point("spot", 42, (PATH[42] + (6, 0)).tolist()))
    page.track()
    assert calls == [(0, 59), (35, 50)]
    keys = {**clip.points.track("spot").keys, 42: PATH[42] + (6, 0)}
    np.testing.assert_array_equal(lab.clip.points["spot"], vl.track(clip, {"spot": keys})["spot"])
    np.testing.assert_allclose(lab.clip.points["spot"][43], PATH[43] + (6, 0), atol=0.3)
    assert vl.Lab(clip, file=tmp_path / "lab.json").clip.points == lab.clip.points

    page.edit({"op": "undo"})
    page.track()
    assert (lab.clip.points, page.state["undo"], len(calls)) == (before, None, 2)


def test_assigning_the_clip_keeps_the_keys_of_points_that_stay(clip, calls):
    page = Page(lab := vl.Lab(clip))
    page.track(points=["0:spot"])
    page.edit(key_point("spot", 5, None))
    page.track()
    (before,) = page.state["doc"]["points"]
    lab.clip = given = lab.clip.with_points({"other": (9, 9)})
    assert lab.clip is given
    assert page.sync()["state"]["doc"]["points"][0] == before
    page.edit(key_point("spot", 42, PATH[42].tolist()))
    page.track()
    assert calls[-1] == (35, 50)

    lab.clip = lab.clip.with_points({"spot": PATH + 1})
    assert page.sync()["state"]["doc"]["points"][0]["position"]["track"] == []
    np.testing.assert_array_equal(lab.clip.points["spot"], PATH + 1)


def test_points_from_a_file_are_never_tracked(clip, calls, tmp_path):
    clip.points.save(tmp_path / "spot.csv")
    clip = clip.with_points(vl.read_points(tmp_path / "spot.csv"))
    page = Page(lab := vl.Lab(clip))
    page.edit(key_point("spot", 9, [5, 5]))
    page.track()
    assert "came with its positions" in page.ask("track", points=["0:spot"])["error"]
    changed = (lab.clip.points["spot"] != clip.points["spot"]).any(axis=1)
    assert (np.flatnonzero(changed).tolist(), calls) == ([9], [])


def test_cancelling_changes_nothing(clip, gate):
    page = Page(lab := vl.Lab(clip))
    assert page.ask("track", points=["0:spot"])["status"] == "running"
    assert "under way" in page.ask("track", stabilize=True)["error"]
    page.ask("track", cancel=True)
    gate.set()
    assert page.track()["status"] == "cancelled"
    assert lab.clip is clip


def test_edits_made_during_tracking_are_kept_and_followed(clip, gate):
    page = Page(lab := vl.Lab(clip))
    page.ask("track", points=["0:spot"])
    page.edit(key_point("spot", 55, [30, 30]), {"op": "add_step", "id": "f", "name": "Flip"})
    gate.set()
    page.track()
    assert lab.recipe == vl.Recipe(vl.Flip())
    expected = SHAKE[58] - SHAKE[55] + 30
    np.testing.assert_allclose(lab.clip.points["spot"][58], expected, atol=0.3)


def test_a_failed_mend_is_told_once_and_keeps_the_key(clip, calls):
    page = Page(lab := vl.Lab(clip))
    page.track(points=["0:spot"])
    page.edit(key_point("spot", 55, [-9, 5]))
    assert "outside" in page.track()["message"]
    assert (page.track()["status"], len(calls)) == ("idle", 2)
    assert lab.clip.points["spot"][55].tolist() == [-9, 5]


def test_one_click_steadies_a_clip(clip):
    page = Page(lab := vl.Lab(clip, vl.Recipe(vl.Flip())))
    page.track(stabilize=True)
    assert [type(step) for step in lab.recipe.steps] == [vl.Stabilize, vl.Flip]
    assert "spot" not in lab.recipe.steps[0].points
    assert np.ptp(lab.result.from_source(PATH), axis=0).max() < 0.3
    page.edit({"op": "add_step", "id": "hide", "name": "Redact"})
    assert lab.recipe.steps[-1].points == ("spot",), "features are not the user's points"
    page.edit({"op": "undo"})
    page.edit({"op": "undo"})
    assert (list(lab.clip.points), lab.recipe) == (["spot"], vl.Recipe(vl.Flip()))


def test_stabilize_is_fitted_again_only_when_it_must_be(clip, monkeypatch):
    fits, motion = [], steadying.motion
    monkeypatch.setattr(steadying, "motion", lambda *given: fits.append(1) or motion(*given))
    steps = vl.Translate(vl.Random(0, 9, 5)), vl.Stabilize("spot", "translation"), vl.Rotate(3)
    page = Page(lab := vl.Lab(clip.with_points({"other": (9, 9)}), vl.Recipe(*steps)))
    for op, expected in (
        ({"op": "set", "path": ["steps", "2:Rotate", "angle"], "value": 9}, 0),
        (key_point("other", 3, [1, 1]), 0),
        (key_point("spot", 30, [50, 30]), 1),
        ({"op": "set", "path": ["seed"], "value": 1}, 1),
        ({"op": "set", "path": ["steps", "0:Translate", "y"], "value": 4}, 1),
    ):
        fits.clear()
        assert page.edit(op) == ""
        shown = [page.pictures(frame, 128)[1] for frame in (7, 33)]
        assert len(fits) == expected
        np.testing.assert_array_equal(shown, lab.result[[7, 33]])


def test_out_of_shot_outlasts_a_mend_and_never_spreads(clip):
    page = Page(lab := vl.Lab(clip, vl.Recipe(vl.Redact("spot", 5))))
    page.track(points=["0:spot"])
    assert page.state["black"] == len(COVERED)
    assert "not unknown" in page.edit({"op": "hide_stretch", "point": "0:spot", "frame": 3})
    page.edit({"op": "hide_stretch", "point": "0:spot", "frame": 25})
    page.edit(key_point("spot", 5, None), key_point("spot", 10, PATH[10].tolist()))
    page.track()
    hidden = lab.clip.points.positions("spot").out_of_shot
    assert (np.flatnonzero(hidden).tolist(), page.state["black"]) == ([5, *COVERED], 0)


def test_doubtful_stretches_are_marked_and_visited_in_turn():
    xy, scores = PATH.astype(float), np.ones(60)
    xy[40:44], scores[10:13] = np.nan, 0.3
    paw = vl.Positions(xy, out_of_shot=[50, 51], confidence=scores)
    page = Page(vl.Lab(vl.Clip(shaky()).with_points({"paw": paw})))
    plot = page.sync(plot={"start": 0, "stop": 59, "columns": 99, "paths": [], "gaps": True})
    marks = {"doubtful": [[10, 12]], "unknown": [[40, 43]], "hidden": [[50, 51]]}
    assert plot["plot"]["gaps"] == {"0:paw": marks}
    for frame, direction, expected in ((0, 1, 10), (10, 1, 40), (41, 1, 10), (39, -1, 10)):
        assert page.ask("doubt", frame=frame, direction=direction, among=None)["frame"] == expected
    assert page.ask("doubt", frame=0, direction=1, among="black")["frame"] is None
