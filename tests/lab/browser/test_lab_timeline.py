"""Playing, and the gestures on keys and curves."""

import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP, SPIN, OpenedLab
from tests.lab.driver import box_of, middle
from tests.lab.footage import SIZE
from tests.lab.hosts import Notebook
from tests.lab.waiting import wait_for

START = {0: 0, 30: 40, 59: -20}
_RECORD_FRAMES = """(canvas) => {
    window.seen = [];
    new MutationObserver(() => {
        const frame = Number(canvas.dataset.frame);
        if (frame !== seen.at(-1)) seen.push(frame);
    }).observe(canvas, { attributeFilter: ["data-frame"] });
}"""


def selected(lab):
    return (
        lab.get("Keys")
        .locator(".vl-selected .vl-hit")
        .evaluate_all("(keys) => keys.map((key) => key.ariaLabel)")
    )


def test_play_step_jump_and_scrub(open_lab):
    lab = open_lab(SPIN)
    for keys, frame in [
        (["ArrowRight"] * 3, 3),
        (["ArrowLeft"], 2),
        (["ArrowUp"], 30),
        (["ArrowUp", "ArrowUp"], 59),
        (["ArrowDown"], 30),
        (["Shift+ArrowLeft"], 20),
        (["Home"], 0),
    ]:
        lab.press(*keys)
        lab.shows_result()
        assert lab.frame == frame
    lab.drag(lab.on_ruler(10), (15 * lab.frame_width, 0))
    assert lab.frame == 25
    lab.press("Space")
    wait_for(lambda: lab.frame != 25, "playback")
    lab.press("Space")
    lab.shows_result()


def test_it_plays_at_once_and_stays_in_the_loop(open_lab, notebook):
    notebook.page.emulate_media(reduced_motion="no-preference")
    lab = open_lab(SPIN)
    notebook.page.emulate_media(reduced_motion="reduce")
    wait_for(lambda: lab.frame > 0, "playback")
    lab.go_to(20)
    lab.press("i")
    lab.drag(lab.get("Loop end"), (-34 * lab.frame_width, 0))
    expect(lab.button("20–25")).to_be_visible()
    lab.canvas.evaluate(_RECORD_FRAMES)
    lab.press("Space")
    lab.page.wait_for_function("seen.length > 15")
    assert set(lab.page.evaluate("seen")) <= set(range(20, 26))


def test_playback_follows_uneven_times_and_the_speed(server, new_page):
    page = new_page()
    page.clock.install()
    notebook = Notebook(server, page)
    slow_then_fast = f"vl.concat([vl.Clip({CLIP}[:10].numpy(), fps=5), {CLIP}[10:]])"
    lab = OpenedLab.open(notebook, clip=slow_then_fast)
    lab.go_to(10)
    expect(lab.root.locator(".vl-clock")).to_have_text("0:02.00")
    lab.go_to(0)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)

    def frame_after(milliseconds):
        lab.button("Play").dispatch_event("click")
        page.clock.run_for(milliseconds)
        lab.button("Pause").dispatch_event("click")
        return int(lab.get("Frame").input_value())

    assert frame_after(1100) == 5
    lab.get("Speed").select_option("2")
    assert frame_after(350) == 8
    page.clock.resume()
    notebook.close()


def test_the_bar_shows_fresh_frames(open_lab):
    lab = open_lab(SPIN)
    bar = lab.root.locator(".vl-fresh")
    expect(bar).to_have_attribute("data-frames", "60")
    with lab.dragging(lab.key("angle", 0), (0, -20)):
        expect(bar).to_have_attribute("data-frames", "1")
    expect(bar).to_have_attribute("data-frames", "60")


def test_three_ways_to_add_a_key_and_changing_a_keyed_value(open_lab):
    lab = open_lab("vl.Rotate(10)")
    lab.button("Key Rotate angle").click()
    lab.go_to(40)
    lab.type("Rotate angle", 50)
    lab.shows_result()
    assert lab.angles == {0: 10, 40: 50}
    lab.go_to(20)
    lab.press("k")
    lab.settle()
    assert lab.angles == {0: 10, 20: 30, 40: 50}

    _, level = middle(lab.key("angle", 40))
    lab.page.mouse.dblclick(lab.on_ruler(50)[0], level + 3)
    lab.settle()
    assert lab.angles[50] == 50, "on the line, the key takes the line's value"
    lab.page.mouse.dblclick(lab.on_ruler(55)[0], middle(lab.key("angle", 20))[1])
    lab.settle()
    assert lab.angles[55] == pytest.approx(30, abs=0.5)
    lab.button("Key Rotate angle").click()
    lab.shows_result()
    assert list(lab.angles) == [0, 40, 50, 55]


def test_select_move_copy_and_delete(open_lab):
    lab = open_lab(SPIN, points="{'tip': vl.Track({5: (10, 10), 25: (50, 40)})}")
    lab.key("angle", 0, "Keys").click()
    lab.key("tip", 5, "Keys").click(modifiers=["Shift"])
    assert selected(lab) == ["angle key 0", "tip key 5"]
    lab.drag(lab.key("tip", 5, "Keys"), (7.3 * lab.frame_width, 0))
    assert list(lab.angles) == [7, 30, 59]
    assert list(lab.track("tip").keys) == [12, 25]

    x, y = middle(lab.key("angle", 30, "Keys"))
    lab.drag((x + 25, y - 8), (-8 * lab.frame_width, 40))
    assert selected(lab) == ["angle key 30", "tip key 25"]
    lab.press("Control+c")
    lab.go_to(45)
    lab.press("Control+v")
    lab.shows_result()
    assert lab.angles == {7: 0, 30: 40, 50: 40, 59: -20}
    assert lab.track("tip").keys[45] == (50, 40)
    lab.press("Delete")
    lab.shows_result()
    assert list(lab.angles) == [7, 30, 59]
    assert list(lab.track("tip").keys) == [12, 25]


def test_threshold_axis_lock_cancel_undo_and_redo(open_lab):
    lab = open_lab(SPIN)
    lab.go_to(30)
    first = lab.shows_result()
    lab.drag(lab.key("angle", 30), (0, 2))
    assert lab.angles == START
    with lab.dragging(lab.key("angle", 30), (40, 40)):
        lab.press("Escape")
    np.testing.assert_array_equal(lab.shows_result(), first)
    expect(lab.button("Undo")).to_be_disabled()

    with lab.holding("Shift"):
        lab.drag(lab.key("angle", 30), (5 * lab.frame_width, 20))
    assert lab.angles == {0: 0, 35: 40, 59: -20}
    with lab.holding("Shift"):
        lab.drag(lab.key("angle", 35), (20, 60))
    dragged = lab.angles
    assert dragged[35] < 30
    lab.press("Control+z", "Control+z")
    np.testing.assert_array_equal(lab.shows_result(), first)
    assert lab.angles == START
    lab.press("Control+Shift+z", "Control+Shift+z")
    lab.shows_result()
    assert lab.angles == dragged


def test_exact_values_and_easing(open_lab):
    lab = open_lab(SPIN)
    lab.go_to(40)
    lab.key("angle", 30).click()
    lab.type("Key value", 12.5)
    lab.type("Key frame", 33)
    for ease in ("Linear", "Hold", "Smooth"):
        lab.button(ease).click()
        lab.shows_result()
        assert lab.recipe.steps[0].angle.keys[33] == vl.Key(12.5, ease.lower())


def test_bezier_handles_are_aligned_or_free(open_lab):
    lab = open_lab(SPIN)
    lab.go_to(36)
    before = lab.shows_result()
    lab.key("angle", 30).click()
    lab.drag(lab.get("right handle of key 30"), (0, 30))
    key = lab.recipe.steps[0].angle.keys[30]
    assert key.right[1] < 0
    assert key.left[1] / key.left[0] == pytest.approx(key.right[1] / key.right[0], rel=1e-4)
    assert (lab.shows_result() != before).any()

    with lab.holding("Alt"):
        lab.drag(lab.get("right handle of key 30"), (0, 25))
    lab.drag(lab.get("right handle of key 30"), (-20, 0))
    freed = lab.recipe.steps[0].angle.keys[30]
    assert freed.left == key.left
    assert freed.right[0] < key.right[0]
    assert freed.right[1] < key.right[1]
    lab.button("Smooth").click()
    np.testing.assert_array_equal(lab.shows_result(), before)


def test_zoom_pan_and_fit(open_lab):
    lab = open_lab(SPIN)
    lab.settle()
    key = lab.key("angle", 30)
    x, y = middle(key)
    width = lab.frame_width
    lab.wheel(key, -240, "Control")
    assert lab.frame_width == pytest.approx(2 * width, rel=0.01)
    assert middle(key)[0] == pytest.approx(x, abs=1.5), "zoom is about the cursor"
    x, y = middle(key)
    lab.wheel(key, 60, "Shift")
    assert middle(key)[0] == pytest.approx(x - 60, abs=0.1)
    y = middle(key)[1]
    with lab.dragging(key, (100, 20), button="middle"):
        pass
    assert middle(key) == pytest.approx((x + 40, y + 20), abs=0.1)
    lab.drag(key, (3 * lab.frame_width, 0))
    assert lab.angles == {0: 0, 33: 40, 59: -20}
    lab.press("f")
    assert lab.frame_width == pytest.approx(width, rel=0.01)


def test_a_plain_wheel_scrolls_the_notebook(open_lab):
    lab = open_lab(SPIN, show="ipywidgets.VBox([lab], layout={'height': '3000px'})")
    for surface in (lab.canvas, lab.get("Graph")):
        top = box_of(lab.root)[1]
        lab.page.mouse.move(*middle(surface))
        lab.page.mouse.wheel(0, 40)
        wait_for(lambda top=top: box_of(lab.root)[1] <= top - 39, "the notebook to scroll")


def test_the_notebook_keeps_only_its_own_keys(open_lab, server):
    lab = open_lab(SPIN)
    cells = "jupyterapp.shell.currentWidget.content.model.cells.length"
    lab.key("angle", 30).click()
    lab.press("x", "d", "d", "b")
    assert lab.page.evaluate(cells) == 3
    lab.press("Control+s")
    saved = server.folder / lab.notebook.name
    wait_for(lambda: "vl.Lab" in saved.read_text(), "the notebook to be saved")
    lab.python(after="earlier = lab")
    lab.root.press("Shift+Enter")
    wait_for(lambda: lab.python("lab is not earlier"), "the cell to run again")


def test_an_array_shows_as_a_line_and_turns_into_keys(open_lab):
    lab = open_lab("vl.Rotate(30 * np.sin(np.arange(60) / 9))")
    expect(lab.get("Graph").locator(".vl-curve")).to_be_visible()
    lab.go_to(14)
    lab.button("Turn into keys").click()
    lab.shows_result()
    curve = lab.recipe.steps[0].angle
    assert len(curve.keys) <= 6
    np.testing.assert_allclose(curve.at(np.arange(60)), 30 * np.sin(np.arange(60) / 9), atol=0.6)


def test_it_keeps_playing_the_drag_in_hand(open_lab):
    lab = open_lab("vl.Color(vl.Curve({0: 1}))")
    lab.key("brightness", 0).click()
    lab.press("Space")
    with lab.dragging(lab.get("Key value"), (-200, 0)):
        black = set()

        def watch():
            if not lab.pixels("Result", SIZE).any():
                black.add(lab.frame)
            return len(black) > 10

        wait_for(watch, "the unfinished edit to play")
        assert lab.recipe == vl.Recipe(vl.Color(vl.Curve({0: 1})))


def test_moving_pictures_look_like_the_result(open_lab):
    lab = open_lab(clip="vl.demo(device='cpu').resize(128, 72)")
    lab.go_to(30)
    still = lab.pixels("Result", SIZE)
    lab.press("i", "o", "Space")
    lab.python(after="lab.recipe = vl.Recipe(vl.Flip(), vl.GaussianBlur(2))")
    wait_for(lambda: (lab.pixels("Result", SIZE) != still).any(), "the new picture")
    error = np.abs(lab.pixels("Result", SIZE) - lab.result(30).astype(int))
    assert 0 < error.mean() < 2.5, "a JPEG, with the right colours"
