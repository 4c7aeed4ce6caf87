"""Points, handles and the ways of looking at the picture."""

import contextlib
import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP, IMPORTS, SPIN, OpenedLab
from tests.lab.driver import box_of, middle
from tests.lab.footage import SIZE, pattern
from tests.lab.hosts import Notebook


def near(xy):
    return pytest.approx(xy, abs=0.02)


def test_a_points_whole_life(open_lab):
    lab = open_lab(SPIN)
    lab.click(lab.at((20, 30)))
    lab.go_to(10)
    lab.drag(lab.marker("point 1"), (30 * lab.zoom, 10 * lab.zoom))
    assert lab.track("point 1").keys == {0: near((20, 30)), 10: near((50, 40))}
    trail = lab.get("Source").locator(".vl-trail path").first
    assert box_of(trail)[2:] == pytest.approx((30 * lab.zoom, 10 * lab.zoom), abs=0.1)

    lab.go_to(20)
    lab.marker("point 1").click(button="right")
    expect(lab.marker("point 1")).to_have_count(0)
    expect(lab.page.locator(".lm-Menu")).to_have_count(0)
    lab.go_to(40)
    gap = box_of(lab.root.locator(".vl-gaps-hidden"))
    assert gap[0] == pytest.approx(lab.on_ruler(19.5)[0], abs=2), "absent frames are marked"
    lab.click(lab.at((100, 60)))
    keys = lab.track("point 1").keys
    assert (keys[20], keys[40]) == (None, near((100, 60)))

    lab.type("Point name", "nose")
    lab.get("nose colour").fill("#123456")
    lab.type("nose x", 101.25)
    lab.settle()
    expect(lab.get("Source").locator(".vl-marker")).to_have_css("color", "rgb(18, 52, 86)")
    assert lab.track("nose").keys[40][0] == 101.25
    lab.button("Delete nose").click()
    lab.settle()
    assert lab.names == []


def test_a_point_placed_on_the_result_lands_there(open_lab):
    pins = {"a": (10, 10), "b": (120, 10), "c": (64, 66), "d": (40, 40)}
    lab = open_lab(
        f"vl.Pin({pins | {'d': (48, 36)}})", SPIN, "vl.Scale(0.7)", "vl.Flip()", points=pins
    )
    lab.go_to(30)
    lab.click(lab.at((80, 25), "Result"))
    assert lab.python("lab.result.points['point 5'][30].tolist()") == near((80, 25))
    lab.drag(lab.marker("point 5", "Result"), (-10 * lab.zoom, 20 * lab.zoom))
    assert lab.python("lab.result.points['point 5'][30].tolist()") == near((70, 45))


def test_mending_one_frame_of_a_dense_point(open_lab):
    path = "np.column_stack([np.arange(60) + 20.0, np.full(60, 30.0)])"
    lab = open_lab(points=f"{{'paw': {path}}}")
    lab.go_to(7)
    lab.drag(lab.marker("paw"), (0, 10 * lab.zoom))
    mended = np.array(lab.python(f"(lab.clip.points['paw'] - {path}).tolist()"))
    np.testing.assert_array_equal(np.argwhere(mended), [(7, 1)])
    lab.key("paw", 7, "Keys").click()
    lab.press("Delete")
    lab.settle()
    assert lab.python("lab.clip.points == clip.points")


def test_renaming_keeps_the_step_that_follows_it_and_deleting_is_refused(open_lab):
    lab = open_lab("vl.Rotate(20)", points="{'nose': (30, 20)}")
    lab.get("Rotate center mode").select_option(label="follow nose")
    lab.type("Point name", "snout")
    lab.shows_result()
    assert lab.recipe == vl.Recipe(vl.Rotate(20, "snout"))
    lab.button("Delete snout").click()
    expect(lab.root.get_by_role("alert")).to_contain_text("'snout' is used by Rotate (step 1)")
    assert lab.names == ["snout"]


def test_handles_move_turn_and_scale(open_lab):
    lab = open_lab("vl.Translate()", "vl.Rotate(0)", "vl.Scale(0.5)")
    lab.go_to(12)
    lab.drag(lab.handle("move"), (10 * lab.zoom, -4 * lab.zoom))
    move = lab.recipe.steps[0]
    assert (move.x, move.y) == (vl.Curve({12: 20}), vl.Curve({12: -8})), "the later Scale counts"

    lab.button("Rotate").click()
    x, y = middle(lab.handle("pivot"))
    reach = y - middle(lab.handle("turn"))[1]
    with lab.dragging(lab.handle("turn"), (-5, 0)):
        for turned in map(math.radians, range(30, 451, 30)):
            lab.page.mouse.move(x - reach * math.sin(turned), y - reach * math.cos(turned))
        expect(lab.key("angle", 12, "Keys")).to_be_attached()
    lab.shows_result()
    assert lab.recipe.steps[1].angle.keys[12].value == pytest.approx(450, abs=0.1)
    lab.drag(lab.handle("pivot"), (5 * lab.zoom, 0))
    assert lab.recipe.steps[1].center.keys == {12: near((74, 36))}

    lab.button("Scale").click()
    lab.settle()
    arm = np.subtract(middle(lab.handle("scale")), middle(lab.handle("pivot")))
    lab.drag(lab.handle("scale"), tuple(arm / 2))
    lab.shows_result()
    assert lab.recipe.steps[2].x.keys[12].value == pytest.approx(0.75, abs=0.002)


def test_handles_drag_corners_and_set_the_crop(open_lab):
    lab = open_lab()
    lab.add_step("corner")
    lab.drag(lab.handle("corner 1"), (-20 * lab.zoom, 10 * lab.zoom))
    lab.shows_result()
    assert lab.recipe.steps[0].corners[1].keys == {0: near((108, 10))}
    lab.button("Remove CornerPin").click()
    lab.add_step("crop")
    lab.drag(lab.handle("crop 2", "Source"), (-34 * lab.zoom, -16 * lab.zoom))
    lab.drag(lab.handle("pivot", "Source"), (10 * lab.zoom, 4 * lab.zoom))
    assert lab.recipe == vl.Recipe(vl.Crop(60, 40, vl.Track({0: (74, 40)})))
    np.testing.assert_array_equal(lab.shows_result(), pattern()[0, 20:60, 44:104])


def test_zoom_to_single_pixels_pan_read_out_and_fit(open_lab):
    lab = open_lab()
    lab.settle()
    fitted, spot = box_of(lab.picture("Source")), lab.at((40.5, 20.5))
    lab.wheel(spot, -2000, "Control")
    assert lab.zoom == pytest.approx(64)
    lab.page.mouse.move(*lab.at((40.5, 20.5)))
    assert lab.at((40.5, 20.5)) == pytest.approx(spot, abs=20)
    red, green, blue = pattern()[0, 20, 40]
    expect(lab.root.locator(".vl-readout")).to_have_text(f"x 40.50 y 20.50 {red} {green} {blue}")
    left = box_of(lab.picture("Source"))[0]
    with lab.dragging(spot, (50, 0), button="middle"):
        pass
    lab.wheel(spot, 20, "Shift")
    assert box_of(lab.picture("Source"))[0] == pytest.approx(left + 30, abs=0.1)
    lab.click(lab.at((40.25, 20.75)))
    assert lab.track("point 1").keys == {0: (40.25, 20.75)}
    lab.press("f")
    assert box_of(lab.picture("Source")) == pytest.approx(fitted)


def test_wipe_result_alone_and_full_screen(open_lab):
    lab = open_lab("vl.Flip()")
    source = pattern()[0]
    lab.button("Wipe").click()
    lab.settle()
    line, _, _, _ = box_of(lab.get("Wipe position"))
    _, top, _, height = box_of(lab.canvas)
    lab.drag((line, top + height - 24), (-32 * lab.zoom, 0))
    expected = np.concatenate([source[:, :32], source[:, ::-1][:, 32:]], axis=1)
    np.testing.assert_array_equal(lab.pixels("Result", SIZE), expected)
    lab.button("Result alone").click()
    expect(lab.get("Source")).to_have_count(0)
    height = box_of(lab.picture("Result"))[3]
    lab.button("Full screen").click()
    lab.page.wait_for_function("document.fullscreenElement?.matches('.vidlab')")
    lab.shows_result()
    assert box_of(lab.picture("Result"))[3] > height
    lab.button("Full screen").click()
    lab.page.wait_for_function("!document.fullscreenElement")


def test_a_batch_plays_as_a_grid(open_lab, notebook):
    batch = "[clip[:20], clip[20:50], clip[::-1][:10], clip[5:25]]"
    notebook.run(f"{IMPORTS}\nclip = {CLIP}\nlab = vl.Lab({batch}, vl.Recipe(vl.Rotate(9)))\nlab")
    lab = OpenedLab(notebook)
    lab.wait_for_picture()
    lab.type("Rotate angle", 33)
    lab.button("Full screen").click()
    lab.page.wait_for_function("document.fullscreenElement")
    lab.go_to(25)
    for index, frame in enumerate([19, 25, 9, 19]):
        expected = lab.result(frame, f"vl.Recipe(vl.Rotate(33))({batch}[{index}])")
        np.testing.assert_array_equal(lab.pixels(f"Clip {index}", SIZE), expected)
    lab.click(lab.at((9, 9), "Clip 2"))
    expect(lab.root.get_by_role("alert")).to_contain_text("clip 0 only")
    assert lab.names == []
    lab.page.evaluate("document.exitFullscreen()")


def test_every_clip_of_a_grid_shows_its_points(open_lab, notebook):
    batch = "[clip.with_points({'a': xy}) for xy in [(9, 9), (30, 20), vl.Track({0: None})]]"
    notebook.run(f"{IMPORTS}\nclip = {CLIP}\nlab = vl.Lab({batch}, vl.Recipe(vl.Flip()))\nlab")
    lab = OpenedLab(notebook)
    lab.wait_for_picture()
    lab.settle()
    wanted = lab.at((SIZE[0] - 30, 20), "Clip 1")
    assert middle(lab.marker("a", "Clip 1")) == pytest.approx(wanted, abs=0.05)
    expect(lab.marker("a", "Clip 2")).to_have_count(0)


def test_a_name_that_would_collide_shows_when_its_point_is_hovered_or_selected(open_lab):
    lab = open_lab(points="{'left_shoulder': (20, 20), 'neck': (27, 20), 'tail': (20, 50)}")
    names = lab.get("Source").locator(".vl-marker text:visible")
    expect(names).to_have_text(["left_shoulder", "tail"])
    lab.marker("neck").hover()
    expect(names).to_have_text(["left_shoulder", "neck", "tail"])
    lab.click(middle(lab.marker("neck")))
    expect(names).to_have_text(["neck", "tail"])


def test_touch_and_pen_are_exact_on_a_dense_narrow_screen(server, new_page):
    page = new_page(
        viewport={"width": 600, "height": 1300}, device_scale_factor=2.5, has_touch=True
    )
    with contextlib.closing(Notebook(server, page)) as notebook:
        lab = OpenedLab.open(notebook, SPIN, clip=f"{CLIP}.resize(2560, 1440)")
        lab.settle()
        assert lab.root.evaluate("(root) => root.scrollWidth <= root.clientWidth")
        shown = box_of(lab.picture("Source"))[2] * 2.5
        assert shown <= int(lab.canvas.get_attribute("data-preview-width")) < 1.2 * shown

        def on_source(xy):
            return dict(zip("xy", lab.on_picture("Source", xy, (2560, 1440)), strict=True))

        tools = page.context.new_cdp_session(page)

        def touch(*way):
            kinds = ["touchStart", *["touchMove"] * (len(way) - 1)]
            for kind, xy in zip(kinds, way, strict=True):
                event = {"type": kind, "touchPoints": [on_source(xy)]}
                tools.send("Input.dispatchTouchEvent", event)
            tools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            lab.settle()

        touch((1000, 500))
        touch((1000, 500), (1300, 700), (1600, 900))
        assert lab.track("point 1").keys == {0: near((1600, 900))}
        for kind, x in [("mousePressed", 1600), ("mouseMoved", 2000), ("mouseReleased", 2000)]:
            pen = {"type": kind, "pointerType": "pen", "button": "left", "clickCount": 1}
            tools.send("Input.dispatchMouseEvent", pen | on_source((x, 900)))
        lab.settle()
        assert lab.track("point 1").keys == {0: near((2000, 900))}


def test_hostile_names_stay_text(open_lab):
    names = ['<img src=x onerror="window.owned=1">', '"); import os; os._exit(7) #']
    lab = open_lab(points=repr({names[0]: (30, 30)}))
    lab.click(lab.at((60, 50)))
    lab.get("point 2").get_by_label("Point name").fill(names[1])
    lab.press("Enter")
    lab.settle()
    expect(lab.get("Source").locator(".vl-marker text")).to_have_text(names)
    lab.get(names[1]).get_by_label("Point name").fill(names[0])
    lab.press("Enter")
    expect(lab.root.get_by_role("alert")).to_contain_text("already a point named '<img src=x")
    lab.button("Export").click()
    expect(lab.root.locator(".vl-code")).to_contain_text(re.compile("<img src=x"))
    expect(lab.root.locator("img")).to_have_count(0)
    assert lab.page.evaluate("window.owned") is None
    code = lab.root.locator(".vl-code").text_content()
    assert lab.python("list(made['result'].points)", f"exec({code!r}, made := {{}})") == names
