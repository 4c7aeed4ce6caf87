"""Bridging an unknown stretch."""

import numpy as np
import pytest

import vidlab as vl
from tests.lab.footage import COVERED, SHAKE, SPOT, shaky
from tests.lab.page import Page, key_point

PATH = (SHAKE + SPOT).astype(float)


def bridge(frame):
    return {"op": "bridge", "point": "0:spot", "frame": frame}


def is_line(xy):
    return np.allclose(xy, np.linspace(xy[0], xy[-1], len(xy)))


def with_gaps(*gaps, **extras):
    xy = PATH.copy()
    for gap in gaps:
        xy[gap] = np.nan
    return vl.Clip(shaky()).with_points({"spot": vl.Positions(xy, **extras)})


@pytest.mark.parametrize("confidence", [None, np.full(60, 0.7)])
def test_a_bridge_is_one_edit_of_one_stretch_and_is_saved(confidence, tmp_path):
    clip, file = with_gaps(COVERED, [40, 41], confidence=confidence), tmp_path / "lab.json"
    page = Page(lab := vl.Lab(clip, file=file))
    page.edit(key_point("spot", 30, [90, 10]))
    before = lab.clip.points
    assert page.edit(bridge(24)) == ""
    expected = before["spot"].copy()
    expected[19:31] = np.linspace(PATH[19], (90, 10), 12)
    np.testing.assert_array_equal(lab.clip.points["spot"], expected)
    assert vl.Lab(clip, file=file).clip.points == lab.clip.points

    for format in ("csv", "deeplabcut"):
        lab.clip.points.save(saved := tmp_path / f"{format}.csv", format)
        read = vl.read_points(saved, min_confidence=0.6)
        np.testing.assert_allclose(read["spot"], expected, atol=1e-3)
    page.edit({"op": "undo"})
    assert lab.clip.points == before


def test_a_bridge_needs_a_gap_with_two_ends():
    clip = with_gaps([0, 1], [10, 11], [58, 59], out_of_shot=[12])
    page = Page(lab := vl.Lab(clip))
    for frame in (0, 10, 59):
        assert "both sides" in page.edit(bridge(frame))
    assert "not unknown" in page.edit(bridge(12))
    assert "not black" in page.edit({"op": "bridge_black", "frame": 10})
    assert lab.clip is clip


def test_a_black_frame_is_bridged_for_each_point_that_redact_hides():
    clip = with_gaps(COVERED)
    clip = clip.with_points(dict.fromkeys(["second", "other"], clip.points["spot"]))
    page = Page(lab := vl.Lab(clip, vl.Recipe(vl.Redact(["spot", "second"], 5))))
    assert page.edit({"op": "bridge_black", "frame": 22}) == ""
    assert page.state["black"] == 0
    assert np.isnan(lab.clip.points["other"][COVERED]).all()


def test_a_bridge_outlasts_tracking_again_even_after_reopening(tmp_path):
    clip = vl.Clip(shaky()).with_points({"spot": vl.Track({f: PATH[f] for f in (0, 35)})})
    page = Page(vl.Lab(clip, file=tmp_path / "lab.json"))
    page.track(points=["0:spot"])
    assert page.edit(bridge(25)) == ""

    page = Page(lab := vl.Lab(clip, file=tmp_path / "lab.json"))
    for frame in (50, 10):  # beyond the next key, and between the same two keys as the bridge
        page.edit(key_point("spot", frame, (PATH[frame] + 2).tolist()))
        assert page.track()["status"] == "done"
        assert is_line(lab.clip.points["spot"][19:31])
    np.testing.assert_allclose(lab.clip.points["spot"][19], PATH[19] + 2, atol=1)

    page.edit(key := key_point("spot", 25, [60, 30]))
    page.track()
    xy = lab.clip.points["spot"]
    assert xy[25].tolist() == [60, 30]
    assert np.isfinite(xy[COVERED]).all()
    page.edit(key | {"put": [], "drop": [25]})
    page.track()
    assert is_line(lab.clip.points["spot"][19:31])
