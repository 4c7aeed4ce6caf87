"""Steps, their fields, and the ways out of the lab."""

import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP, SPIN
from tests.lab.driver import middle
from vidlab.recipe.step import STEP_TYPES

NEW_STEP = """from vidlab.recipe.fields import Field, Number, param
from vidlab.recipe.geometry import affine
from vidlab.recipe.step import STEP_TYPES, Geometric

class Note(Field):
    kind = "note"
    def check(self, value): return value

class Slide(Geometric):
    "Slide along the diagonal."
    by: float = param(Number(unit="x"))
    note: str = param(Note(), default="as it is")
    def matrices(self, at, scene): return affine(x=at.by, y=at.by)
"""


def test_every_step_can_be_added_from_the_menu(open_lab):
    lab = open_lab(points="{'a': (30, 20), 'b': (90, 50)}")
    for name in STEP_TYPES:
        lab.add_step(name)
    lab.get("a").last.get_by_label("Point name").fill("rigid")
    lab.press("Enter")
    lab.get("Stabilize model").select_option("rigid")
    lab.get("Redact").get_by_label("b", exact=True).click()
    lab.shows_result()
    steps = {type(step).__name__: step for step in lab.recipe.steps}
    assert list(steps) == list(STEP_TYPES)
    assert (steps["Stabilize"].model, steps["Redact"].points) == ("rigid", ("rigid",))
    assert list(steps["Pin"].targets) == ["rigid", "b"]


def test_random_values_outlast_other_edits(open_lab):
    lab = open_lab("vl.Rotate(vl.Random(-20, 20, period=9))", "vl.Flip(vl.Chance(0.5))")
    expect(lab.get("Graph").locator(".vl-curve")).to_be_visible()
    lab.get("Rotate expand").check()
    lab.get("Flip vertical").check()
    lab.button("Result alone").click()
    lab.settle()
    turn = vl.Rotate(vl.Random(-20, 20, period=9), expand=True)
    assert lab.recipe == vl.Recipe(turn, vl.Flip(vl.Chance(0.5), True))
    lab.get("Rotate expand").uncheck()
    lab.shows_result()


def test_search_reorder_bypass_and_remove(open_lab):
    lab = open_lab("vl.Translate(20)", "vl.Rotate(30)")
    lab.add_step("mirror")
    move, turn, flip = vl.Translate(20), vl.Rotate(30), vl.Flip()
    assert lab.recipe == vl.Recipe(move, turn, flip)
    grip = lab.button("Reorder Flip")
    lab.drag(grip, (0, middle(lab.button("Reorder Translate"))[1] - middle(grip)[1]))
    lab.shows_result()
    assert lab.recipe == vl.Recipe(flip, move, turn)
    lab.button("Reorder Translate").press("ArrowDown")
    lab.button("Bypass Rotate").click()
    lab.shows_result()
    assert lab.recipe == vl.Recipe(flip, vl.Rotate(30, bypass=True), move)
    lab.button("Remove Flip").click()
    lab.get("Fill colour").fill("#ff8000")
    lab.get("Sampling").select_option("nearest")
    lab.shows_result()
    steps = vl.Rotate(30, bypass=True), move
    assert lab.recipe == vl.Recipe(*steps, fill=(255, 128, 0), interpolation="nearest")


def test_numbers_drag_and_take_numbers_and_formulas(open_lab):
    lab = open_lab("vl.Rotate(10)", "vl.GaussianBlur(2, 5)")
    lab.go_to(59)
    lab.drag(lab.get("Rotate angle"), (40, 0))
    assert lab.recipe.steps[0].angle == 30
    with lab.holding("Alt"):
        lab.drag(lab.get("Rotate angle"), (40, 0))
    assert lab.recipe.steps[0].angle == 32
    lab.drag(lab.get("GaussianBlur window"), (7, 0))
    lab.drag(lab.get("GaussianBlur sigma"), (-200, 0))
    assert lab.recipe.steps[1] == vl.GaussianBlur(0, 9)
    lab.type("Rotate angle", "45 * t")
    lab.shows_result()
    assert lab.recipe.steps[0].angle == vl.Expr("45 * t")
    expect(lab.get("Rotate angle")).to_have_text("45")

    for mode, value in [
        ("curve", vl.Curve({0: 0, 59: 45}, "linear")),
        ("constant", 45),
        ("formula", vl.Expr("45")),
    ]:
        lab.get("Rotate angle mode").select_option(mode)
        lab.shows_result()
        assert lab.recipe.steps[0].angle == value


def test_positions_flags_matrices_and_pairs(open_lab):
    steps = "vl.Rotate(20)", "vl.Flip()", "vl.Warp(np.eye(2, 3))"
    lab = open_lab(*steps, points="{'left': (9, 9), 'right': (90, 9)}")
    lab.settle()
    lab.get("Rotate center mode").select_option("fixed")
    lab.type("Rotate center x", 10)
    lab.get("Flip vertical").check()
    lab.button("Add pair").click()
    lab.type("Warp matrix 0 1", 0.25)
    lab.shows_result()
    flip = vl.Flip(True, True, [("left", "right")])
    assert lab.recipe == vl.Recipe(
        vl.Rotate(20, (10, 36)), flip, vl.Warp([(1, 0.25, 0), (0, 1, 0)])
    )
    lab.get("Rotate center mode").select_option("track")
    lab.go_to(9)
    lab.type("Rotate center y", 5)
    lab.shows_result()
    assert lab.recipe.steps[0].center == vl.Track({0: (10, 36), 9: (10, 5)})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-1", "must not be negative"),
        ("1 - 2 * t", "on frame 30"),
        ("__import__('os')", "__import__"),
    ],
)
def test_a_wrong_value_says_so_and_keeps_the_picture(open_lab, text, cause):
    lab = open_lab("vl.GaussianBlur(2)")
    before = lab.shows_result()
    lab.type("GaussianBlur sigma", text)
    expect(lab.root.get_by_role("alert")).to_contain_text(cause)
    np.testing.assert_array_equal(lab.shows_result(), before)
    expect(lab.get("GaussianBlur sigma")).to_have_value("2")
    lab.type("GaussianBlur sigma", 1)
    expect(lab.root.get_by_role("alert")).to_have_count(0)


def test_a_drag_through_a_wrong_value_recovers(open_lab):
    lab = open_lab("vl.Scale(0.2)")
    with lab.dragging(lab.get("Scale x"), (-40, 0)) as (x, y):
        expect(lab.root.get_by_role("alert")).to_contain_text("singular")
        lab.page.mouse.move(x + 100, y)
        expect(lab.root.get_by_role("alert")).to_have_count(0)
    lab.shows_result()
    assert lab.recipe == vl.Recipe(vl.Scale(0.5))


def test_a_new_step_needs_no_typescript(open_lab, notebook):
    notebook.python(after=NEW_STEP)
    try:
        lab = open_lab()
        before = lab.shows_result()
        lab.add_step("diagonal")
        lab.type("Slide by", 8)
        np.testing.assert_array_equal(lab.shows_result()[8:, 8:], before[:-8, :-8])
        expect(lab.get("Slide")).to_contain_text("as it is")
    finally:
        notebook.python(after="del STEP_TYPES['Slide']")


def test_every_control_has_a_name_and_shows_its_focus(open_lab):
    lab = open_lab(SPIN, points="{'tip': (9, 9)}")
    lab.key("angle", 30).click()
    controls = lab.root.locator("button:enabled, input, select")
    assert all(controls.evaluate_all("(all) => all.map((one) => one.ariaLabel || one.innerText)"))
    for _ in range(controls.count()):
        lab.press("Tab")
        expect(lab.root.locator(":focus")).to_have_css("outline-style", "solid")
    expect(lab.button("Play")).to_have_attribute("title", "Play (Space)")


def test_downloads(open_lab):
    lab = open_lab(SPIN, points="{'tip': (9, 8)}")
    lab.button("Export").click()
    paths = {}
    for label in ("Script", "Recipe", "Points"):
        with lab.page.expect_download() as download:
            lab.button(label).click()
        paths[label] = download.value.path()
    assert paths["Script"].read_text() == lab.python("lab.to_code()")
    assert vl.Recipe.load(paths["Recipe"]) == lab.recipe
    rows = [line.split(",") for line in paths["Points"].read_text().splitlines()]
    assert rows[0] == ["frame", "name", "x", "y"]
    assert [(int(f), n, float(x), float(y)) for f, n, x, y in rows[1:]] == [
        (frame, "tip", 9, 8) for frame in range(60)
    ]


def test_saving_the_video_asks_before_it_replaces(open_lab, tmp_path):
    lab = open_lab(SPIN)
    target = tmp_path / "out.npy"
    target.write_text("mine")
    lab.button("Export").click()
    lab.get("Video file").fill(str(target))
    lab.button("Save video").click()
    expect(lab.get("Export").last).to_contain_text("already exists")
    assert target.read_text() == "mine"
    lab.button("Replace").click()
    expect(lab.get("Export").last).to_contain_text(f"Saved {target}")
    np.testing.assert_array_equal(np.load(target)[30], lab.result(30))


def test_saving_shows_progress_and_can_be_cancelled(open_lab, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    lab = open_lab(SPIN, clip=f"{CLIP}.load()[np.arange(200_000) % 60]")
    lab.button("Export").click()
    lab.get("Video file").fill(str(folder / "long.mp4"))
    lab.button("Save video").click()
    expect(lab.get("Saving the video")).not_to_have_attribute("value", "0")
    lab.button("Cancel").click()
    expect(lab.get("Export").last).to_contain_text("Cancelled")
    assert list(folder.iterdir()) == []


def test_a_video_is_saved_at_a_smaller_width(open_lab, tmp_path):
    lab = open_lab("vl.Resize(640)", clip=f"{CLIP}[:3]")
    lab.button("Export").click()
    widths = lab.get("Video width")
    expect(widths.locator("option")).to_have_text(["Full size", "480 px wide", "320 px wide"])
    widths.select_option("320")
    lab.get("Video file").fill(str(tmp_path / "small.npy"))
    lab.button("Save video").click()
    expect(lab.get("Export").last).to_contain_text("Saved")
    assert np.load(tmp_path / "small.npy").shape == (3, 180, 320, 3)


def test_search_reads_docstrings_in_either_spelling_and_puts_steps_first(open_lab):
    lab = open_lab()
    lab.button("Add step").click()
    for query, found in {
        "zoom": ["Scale", "Stabilize", "Pan and zoom"],
        "stabilise": ["Stabilize"],
        "colour": ["Color", "Exposure flicker"],
        "slow motion": ["Stabilize"],
        "pan": ["Pan and zoom"],
        "align": ["Stabilize"],
        "hide": ["Redact"],
        "face": ["Redact"],
    }.items():
        lab.get("Search steps").fill(query)
        expect(lab.root.locator(".vl-menu b")).to_have_text(found)


def test_a_new_step_is_scrolled_into_view_and_no_smoothing_reads_off(open_lab):
    lab = open_lab(*["vl.Color()"] * 8, points={"a": (30, 20)})
    lab.add_step("Stabilize")
    expect(lab.get("Stabilize")).to_be_in_viewport(ratio=1)
    expect(lab.get("Stabilize smooth")).to_have_attribute("placeholder", "off")
    for mode, smooth in (("constant", 0), ("off", None)):
        lab.get("Stabilize smooth mode").select_option(mode)
        lab.settle()
        assert lab.recipe.steps[-1].smooth == smooth
