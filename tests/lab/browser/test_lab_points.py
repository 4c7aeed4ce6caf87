"""Tracking, and the steps that points steer."""

import subprocess
import sys

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.driver import box_of, middle
from tests.lab.footage import COVERED, SHAKE, SPOT

SHAKY = "vl.open('shaky.npy', device='cpu')"


def test_click_track_mend_stabilise_and_export(open_lab, server, tmp_path):
    lab = open_lab(clip=f"vl.open({str(server.folder / 'shaky.npy')!r}, device='cpu')")
    lab.click(lab.at(SPOT))
    lab.click(lab.at((25, 30)))
    lab.button("Track all").click()
    lab.settle()
    lost = box_of(lab.root.locator(".vl-gaps-unknown").first)
    assert lost[0] == pytest.approx(lab.on_ruler(COVERED.start - 0.5)[0], abs=2)
    assert lost[2] == pytest.approx(len(COVERED) * lab.frame_width, abs=2)

    lab.go_to(45)
    assert float(lab.get("point 2").locator(".vl-confidence").inner_text()) > 0.9
    lab.drag(lab.marker("point 2"), (5 * lab.zoom, 0))
    expect(lab.key("point 2", 45, "Keys")).to_be_visible()
    later = lab.python("lab.clip.points['point 2'][55].tolist()")
    assert later == pytest.approx(SHAKE[55] + (30, 30), abs=0.3), "the mend is followed"

    lab.add_step("Stabilize")
    lab.get("Stabilize model").select_option("translation")
    lab.get("Stabilize").get_by_label("point 2", exact=True).click()
    lab.shows_result()
    held = np.array(lab.python("lab.result.points['point 1'][:20].tolist()"))
    assert np.ptp(held, axis=0).max() < 1e-6

    lab.button("Export").click()
    with lab.page.expect_download(lambda each: each.suggested_filename.endswith(".npz")) as data:
        with lab.page.expect_download() as script:
            lab.button("Script").click()
        script.value.save_as(tmp_path / "result.py")
    data.value.save_as(tmp_path / data.value.suggested_filename)
    check = "import vidlab; vidlab.track = None; import result; result.result.save('theirs.npy')"
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True)
    lab.python(after=f"lab.result.save({str(tmp_path / 'ours.npy')!r})")
    np.testing.assert_array_equal(np.load(tmp_path / "theirs.npy"), np.load(tmp_path / "ours.npy"))


def test_one_click_steadies_without_clutter_and_can_be_cancelled(open_lab):
    lab = open_lab(clip=f"{SHAKY}.load()[np.arange(30_000) % 60]")
    lab.button("Steady the clip").click()
    expect(lab.get("Tracking")).not_to_have_attribute("value", "0")
    lab.button("Cancel").click()
    lab.settle()
    assert (lab.names, lab.recipe) == ([], vl.Recipe())

    lab.python(after="lab.clip = clip[:20]")
    lab.button("Steady the clip").click()
    lab.go_to(11)
    assert lab.recipe == vl.Recipe(vl.Stabilize())
    assert np.abs(lab.shows_result() - lab.result(0).astype(int))[4:-4, 4:-4].mean() < 1
    expect(lab.get("Features")).to_contain_text(f"{len(lab.names)} features")
    expect(lab.root.locator(".vl-marker, .vl-row-names button, .vl-name")).to_have_count(0)
    lab.press("Control+z")
    lab.settle()
    assert (lab.names, lab.recipe) == ([], vl.Recipe())


def test_redact_leads_to_black_frames_and_no_pixel_is_saved(open_lab, notebook):
    lab = open_lab("vl.Redact('face', 6)", clip=SHAKY, points={"face": SPOT})
    lab.press("t")
    expect(lab.root).to_contain_text("10 frames are black")
    lab.button("Next black frame").click()
    expect(lab.canvas).to_have_attribute("data-frame", "20")
    assert not lab.shows_result().any()
    lab.button("This frame").click()
    expect(lab.root).to_contain_text("9 frames are black")
    lab.press("n")
    expect(lab.canvas).to_have_attribute("data-frame", "21")
    lab.button("Whole stretch").click()
    assert lab.shows_result().any()
    expect(lab.button("Next black frame")).to_have_count(0)
    hidden = lab.python("lab.clip.points.positions('face').out_of_shot.nonzero()[0].tolist()")
    assert hidden == list(COVERED)

    # A notebook keeps a widget's output and, if asked to, its state. Neither depends on the clip.
    notebook.command("docmanager:save")
    saved = nbformat.read(notebook.server.folder / notebook.name, 4)
    (output,) = saved.cells[0].outputs
    assert set(output.data) == {"text/plain", "application/vnd.jupyter.widget-view+json"}
    assert len(output.data["text/plain"]) < 200
    notebook.python(after="other = vl.Lab(vl.Clip(np.zeros((1, 8, 8, 3), 'u1')))")
    differing = "[k for k, v in lab.get_state().items() if v != other.get_state()[k]]"
    assert notebook.python(f"{differing}, other.close()") == (["layout"], None)


def test_targets_and_references_are_edited(open_lab):
    points = {"a": (20, 20), "b": (100, 20), "c": (60, 60)}
    lab = open_lab("vl.Pin({'a': (20, 20), 'b': (100, 20)})", "vl.Flip()", points=points)
    lab.get("Add to Pin targets").select_option("c")
    lab.go_to(10)
    lab.drag(lab.handle("target c"), (8 * lab.zoom, -5 * lab.zoom))
    assert lab.recipe.steps[0].targets["c"].keys == {10: pytest.approx((52, 55), abs=0.05)}
    assert middle(lab.marker("c", "Result")) == pytest.approx(lab.at((76, 55), "Result"), abs=0.3)
    expect(lab.key("c", 10, "Keys")).to_be_visible()
    lab.type("Pin targets c y", 50)
    lab.type("Pin targets a x", 25)
    lab.button("Remove the target of b").click()
    lab.shows_result()
    targets = lab.recipe.steps[0].targets
    assert (list(targets), targets["a"], targets["c"].keys[10][1]) == (["a", "c"], (25, 20), 50)

    lab.button("Remove Pin").click()
    lab.add_step("Stabilize")
    lab.type("Stabilize reference", 7)
    lab.settle()
    assert lab.recipe.steps[1].reference == 7
    lab.get("Stabilize reference mode").select_option("positions")
    lab.type("Stabilize reference b y", 24)
    lab.shows_result()
    assert dict(lab.recipe.steps[1].reference) == {"a": (108, 20), "b": (28, 24), "c": (68, 60)}


def test_a_click_mends_the_highlighted_point_after_a_step_is_added(open_lab):
    nose = "np.where(np.isin(np.arange(60), [5, 9])[:, None], np.nan, (30, 20))"
    lab = open_lab(points=f"{{'tail': (90, 50), 'nose': {nose}}}")
    lab.press("n")
    expect(lab.canvas).to_have_attribute("data-frame", "5")
    lab.click(lab.at((33, 22)))
    lab.add_step("Stabilize")
    lab.go_to(9)
    expect(lab.root.locator(".vl-unknown")).to_contain_text("nose is unknown")
    lab.click(lab.at((35, 24)))
    assert lab.names == ["tail", "nose"]
    assert lab.python("lab.clip.points['nose'][9].tolist()") == pytest.approx((35, 24), abs=0.05)
    lab.click(lab.at((60, 60)))
    assert lab.names == ["tail", "nose", "point 3"]


def test_the_first_click_deletes_a_point_below_the_selected_one(open_lab):
    lab = open_lab(points={"a": (20, 20), "b": (100, 20)})
    lab.click(middle(lab.marker("a")))
    lab.button("Delete b").click(delay=50)
    lab.settle()
    assert lab.names == ["a"]


def test_a_stabilize_target_is_constant_until_it_is_keyed(open_lab):
    step = "vl.Stabilize(model='translation', reference={'a': (40, 30)})"
    lab = open_lab(step, points={"a": (20, 20)})
    for frame in (5, 20):
        lab.go_to(frame)
        lab.drag(lab.handle("target a"), (8 * lab.zoom, 0))
    assert lab.recipe.steps[0].reference["a"] == pytest.approx((56, 30), abs=0.1)
    lab.button("Key Stabilize reference a x").click()
    lab.go_to(30)
    lab.drag(lab.handle("target a"), (8 * lab.zoom, 0))
    assert list(lab.recipe.steps[0].reference["a"][0].keys) == [20, 30]


def test_a_gap_is_bridged_from_the_notice_the_bar_and_the_key(open_lab):
    lab = open_lab("vl.Redact('face', 6)", clip=SHAKY, points={"face": SPOT})
    lab.press("t")
    in_notice, in_bar = (
        lab.root.locator(place).get_by_label("Bridge this gap")
        for place in (".vl-notice", ".vl-unknown")
    )
    expect(in_notice).to_be_disabled()
    lab.button("Next black frame").click()
    expect(lab.canvas).to_have_attribute("data-frame", "20")
    for bridge in (in_notice.click, in_bar.click, lambda: lab.press("b")):
        bridge()
        expect(lab.button("Next black frame")).to_have_count(0)
        assert lab.shows_result().any()
        lab.press("Control+z")
        expect(lab.root).to_contain_text("10 frames are black")
