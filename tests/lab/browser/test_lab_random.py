"""Random values, labels, and code for other targets."""

import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP
from tests.lab.driver import box_of, middle
from tests.lab.footage import SIZE
from vidlab.overlay import color_of


def test_make_a_value_random_reroll_and_pick_a_draw(open_lab):
    lab = open_lab("vl.Rotate(5)", "vl.Flip()")
    lab.get("Rotate angle mode").select_option("random")
    lab.type("Rotate angle high", 40)
    lab.type("Rotate angle period", 9)
    lab.get("Flip horizontal mode").select_option("chance")
    lab.type("Flip horizontal chance", 0.25)
    first = lab.shows_result()
    assert lab.recipe == vl.Recipe(vl.Rotate(vl.Random(-5, 40, 9)), vl.Flip(vl.Chance(0.25)))
    band, line = (box_of(lab.get("Graph").locator(name)) for name in (".vl-band", ".vl-curve"))
    assert band[1] < line[1] < line[1] + line[3] < band[1] + band[3]

    lab.button("Reroll").click()
    lab.settle()
    assert lab.python("lab.seed") != 0
    lab.type("Seed", 20)
    lab.button("Draws").click()
    lab.click(middle(lab.picture("Seed 23")))
    assert (lab.shows_result() != first).any()
    assert (lab.python("lab.seed"), lab.names) == (23, [])

    lab.add_step("focus pull")
    assert lab.recipe.steps[2:] == vl.presets.focus_pull.steps


def test_points_follow_each_draw(open_lab):
    lab = open_lab("vl.Rotate(vl.Random(-30, 30))", points="{'a': (40, 30)}")
    lab.button("Draws").click()
    lab.settle()
    for seed in (1, 5):
        xy = lab.python(f"lab.recipe(clip, {seed}).points['a'][0].tolist()")
        pane = f"Seed {seed}"
        assert middle(lab.marker("a", pane)) == pytest.approx(lab.at(xy, pane), abs=0.05)


def test_boxes_are_shown_and_can_be_turned_off(open_lab):
    lab = open_lab("vl.Flip()", clip=f"{CLIP}.with_boxes({{'car': (20, 10, 60, 30)}})")
    lab.settle()
    np.testing.assert_array_equal(lab.pixels("Source", SIZE)[20, 20], color_of(0))
    np.testing.assert_array_equal(lab.pixels("Result", SIZE)[20, 107], color_of(0))
    lab.button("Boxes and masks").click()
    lab.shows_result()
    np.testing.assert_array_equal(lab.pixels("Source", SIZE), lab.result(0, "clip"))


def test_export_to_another_target_and_into_a_cell(open_lab):
    lab = open_lab("vl.Rotate(vl.Random(-9, 9))")
    lab.button("Export").click()
    lab.get("Code target").select_option("opencv")
    expect(lab.root.get_by_role("alert")).to_contain_text("Rotate is random")
    expect(lab.button("Copy code")).to_be_disabled()
    lab.get("Bake").check()
    lab.button("New cell").click()
    cells = "jupyterapp.shell.currentWidget.model.sharedModel"
    code = lab.page.evaluate(f"{cells}.cells[1].getSource()")
    lab.page.evaluate(f"{cells}.deleteCell(1)")
    assert code == lab.python("lab.to_code('opencv', bake=True)")
