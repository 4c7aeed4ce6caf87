"""The newcomer's first minute, in each host."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP, SPIN, OpenedLab
from tests.lab.driver import Driver, middle
from tests.lab.footage import SIZE, pattern
from tests.lab.hosts import Notebook, free_port, serving
from tests.lab.waiting import wait_for


def test_draw_a_point_drag_a_key_and_run_the_exported_code(open_lab, tmp_path):
    lab = open_lab(SPIN, clip="vl.demo(device='cpu').resize(128, 72)[:60]")
    lab.go_to(30)
    before = lab.shows_result()

    lab.click(lab.at((90, 20)))
    assert lab.track("point 1").keys == {30: pytest.approx((90, 20), abs=0.02)}
    with lab.dragging(lab.key("angle", 30), (0, 50)):
        wait_for(lambda: (lab.pixels("Result", SIZE) != before).any(), "the picture to follow")
        assert lab.angles[30] == 40, "a drag is kept only when it ends"
    assert (lab.shows_result() != before).any()
    assert lab.angles[30] < 30
    moved = lab.python("lab.result.points['point 1'][30].tolist()")
    assert middle(lab.marker("point 1", "Result")) == pytest.approx(
        lab.at(moved, "Result"), abs=0.1
    )

    lab.button("Export").click()
    lab.button("Copy code").click()
    expect(lab.button("Copied")).to_be_visible()
    code = lab.page.evaluate("navigator.clipboard.readText()")
    assert code == lab.python("lab.to_code()")
    saving = "import numpy\nnumpy.savez('theirs', result.numpy(), result.points['point 1'])"
    subprocess.run([sys.executable, "-c", f"{code}\n{saving}"], cwd=tmp_path, check=True)
    ours = str(tmp_path / "ours")
    lab.python(after=f"np.savez({ours!r}, lab.result.numpy(), lab.result.points['point 1'])")
    with np.load(tmp_path / "theirs.npz") as theirs, np.load(f"{ours}.npz") as expected:
        for name in expected:
            np.testing.assert_array_equal(theirs[name], expected[name])


def test_setting_from_python_updates_the_page(open_lab):
    lab = open_lab()
    expect(lab.button("Add your first step")).to_be_visible()
    lab.python(after="lab.recipe = vl.Recipe(vl.Flip())")
    expect(lab.get("Flip horizontal")).to_be_checked()
    np.testing.assert_array_equal(lab.shows_result(), pattern()[0, :, ::-1])

    lab.python(after="lab.clip = clip[10:30].with_points({'tip': (5, 6)})")
    assert middle(lab.marker("tip")) == pytest.approx(lab.at((5, 6)), abs=0.1)
    np.testing.assert_array_equal(lab.shows_result(), pattern()[10, :, ::-1])
    lab.root.press("End")
    lab.settle()
    assert lab.frame == 19


def test_in_a_box_with_a_link_and_a_second_view(open_lab):
    show = """slider = ipywidgets.IntSlider(10)
label = ipywidgets.Label()
ipywidgets.dlink((slider, 'value'), (lab, 'recipe'), lambda angle: vl.Recipe(vl.Rotate(angle)))
ipywidgets.dlink((lab, 'recipe'), (label, 'value'), repr)
ipywidgets.VBox([slider, label, ipywidgets.HBox([lab]), lab])"""
    lab = open_lab(show=show)
    lab.python(after="slider.value = 25")
    expect(lab.get("Rotate angle")).to_have_value("25")
    lab.type("Rotate angle", 70)
    expect(lab.page.locator(".widget-label", has_text="Recipe(Rotate(70))")).to_be_visible()
    first = lab.shows_result()
    other = OpenedLab(lab.notebook, nth=1)
    other.wait_for_picture()
    np.testing.assert_array_equal(other.shows_result(), first)


def test_notebook_7_without_what_plain_http_lacks(server, new_page):
    page = new_page()
    page.add_init_script("""window.clipboard = navigator.clipboard;
        delete Navigator.prototype.clipboard;
        delete window.ImageDecoder;""")
    with contextlib.closing(Notebook(server, page, app="notebook")) as notebook:
        lab = OpenedLab.open(notebook, SPIN)
        lab.button("Result alone").click()
        lab.go_to(30)
        before = lab.shows_result()
        lab.drag(lab.key("angle", 30), (0, 40))
        assert lab.angles[30] < 35
        assert (lab.shows_result() != before).any()
        lab.button("Export").click()
        lab.button("Copy code").click()
        code = lab.python("lab.to_code()")
        assert page.evaluate("clipboard.readText()") == code
        lab.button("New cell").click()
        cells = "jupyterapp.shell.currentWidget.model.sharedModel.cells"
        assert page.evaluate(f"{cells}.map((cell) => cell.getSource())")[1:] == [code, "", ""]
        expect(page.locator(".jp-Cell").nth(1)).to_contain_text("result = recipe(clip)")


def test_a_drag_leaves_jupyterlab_idle_and_a_cell_does_not(open_lab, notebook):
    lab = open_lab(SPIN)
    lab.page.evaluate("""() => {
        window.kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        window.busyWith = new Set();
        kernel.iopubMessage.connect((_, { content, parent_header }) => {
            if (content.execution_state === "busy") busyWith.add(parent_header.msg_type);
        });
    }""")
    lab.drag(lab.key("angle", 30), (0, 40))
    notebook.run("pass", cell=1)
    busy_with = lab.page.evaluate("[...busyWith]")
    assert "execute_request" in busy_with
    assert "comm_msg" not in busy_with
    # JupyterLab must still learn that each request is over, or it would keep them all.
    lab.page.wait_for_function(
        "[...kernel._futures.values()].every(({ msg }) => msg.header.msg_type !== 'comm_msg')"
    )


def test_marimo(new_page, tmp_path):
    pytest.importorskip("marimo")
    np.save(tmp_path / "pattern.npy", pattern())
    (tmp_path / "app.py").write_text(f"""import marimo
app = marimo.App(width="full")

@app.cell
def _():
    import marimo as mo, vidlab as vl
    lab = vl.Lab({CLIP}, vl.Recipe({SPIN}))
    lab.observe(lambda change: change.new.save("seen.json"), "recipe")
    mo.ui.anywidget(lab)
""")
    port = free_port()
    arguments = ["-m", "marimo", "run", "app.py", "--headless", f"--port={port}"]
    page = new_page()
    with serving(arguments, tmp_path, port, MARIMO_SKIP_UPDATE_CHECK="1"), page.context:
        page.goto(f"http://127.0.0.1:{port}")
        lab = Driver(page)
        lab.wait_for_picture()
        lab.button("Result alone").click()
        lab.go_to(30)
        lab.drag(lab.key("angle", 30), (0, 40))
        wait_for((tmp_path / "seen.json").exists, "Python to see the edit")
        recipe = vl.Recipe.load(tmp_path / "seen.json")
        assert recipe.steps[0].angle.at(30) < 35
        np.testing.assert_array_equal(lab.pixels("Result", SIZE), recipe(vl.Clip(pattern()))[30])
        lab.button("Export").click()
        expect(lab.button("Copy code")).to_be_enabled()
        expect(lab.button("New cell")).to_have_count(0)
