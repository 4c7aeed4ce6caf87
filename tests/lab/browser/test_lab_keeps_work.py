"""No finished edit is lost, whatever happens to the kernel, the page or the link."""

import contextlib
import random

import pytest
from PIL import Image
from playwright.sync_api import expect

import vidlab as vl
from tests.lab.browser.opened import CLIP, SPIN, OpenedLab
from tests.lab.driver import middle
from tests.lab.footage import SIZE, pattern
from tests.lab.hosts import Notebook
from tests.lab.slow_link import SlowLink
from tests.lab.waiting import wait_for

# Real events on the real controls, with no pause for the kernel between them.
_RANDOM_EDITS = """async (root, edits) => {
    for (const [label, text] of edits) {
        const control = root.querySelector(`[aria-label="${label}"]`);
        if (text === null) control.click();
        else {
            control.value = text;
            control.dispatchEvent(new Event("input", { bubbles: true }));
            control.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
        }
        await new Promise((resolve) => setTimeout(resolve));
    }
}"""


def test_500_quick_edits_and_their_undo(open_lab):
    lab = open_lab(SPIN, "vl.Translate(0.5)", "vl.GaussianBlur(1)", "vl.Flip()")
    first_recipe, first_picture = lab.recipe, lab.shows_result()
    rng, edits = random.Random(5), []
    angles, x, sigma, flipped = dict(lab.angles), 0.5, 1, True
    for count in range(500):
        value = round(rng.uniform(1, 3) + count / 1e3, 3)
        match rng.randrange(4):
            case 0:
                frame = rng.randrange(60)
                angles[frame] = count + 100
                edits += [("Frame", frame), ("Rotate angle", angles[frame])]
            case 1:
                edits.append(("Translate x", x := value))
            case 2:
                edits.append(("GaussianBlur sigma", sigma := value))
            case 3:
                flipped = not flipped
                edits.append(("Bypass Flip", None))
    lab.root.evaluate(_RANDOM_EDITS, edits)
    lab.shows_result()
    steps = vl.Rotate(vl.Curve(angles)), vl.Translate(x), vl.GaussianBlur(sigma)
    assert lab.recipe == vl.Recipe(*steps, vl.Flip(bypass=not flipped))

    lab.root.evaluate(_RANDOM_EDITS, [("Undo", None)] * 499)
    lab.settle()
    assert lab.recipe != first_recipe
    lab.root.press("Control+z")
    lab.go_to(0)
    assert lab.recipe == first_recipe
    assert (lab.shows_result() == first_picture).all()


def edit_blind(lab):
    """Three edits that build on each other, none of which waits for an answer."""
    lab.page.mouse.click(*lab.at((70, 50)))
    lab.root.get_by_label("Point name").last.fill("queued")
    lab.press("Enter")
    with lab.dragging(lab.key("angle", 30, "Keys"), (5 * lab.frame_width, 0)):
        pass


def assert_blind_edits_arrived(lab):
    lab.shows_result()
    assert lab.track("queued").keys == {0: pytest.approx((70, 50), abs=0.02)}
    assert lab.angles == {0: 0, 35: 40, 59: -20}


@pytest.mark.parametrize(
    ("file", "saved_before"), [("work.lab.json", True), (None, True), (None, False)]
)
def test_a_killed_kernel_loses_nothing(open_lab, notebook, file, saved_before):
    lab = open_lab(SPIN, file=file)
    lab.settle()
    if saved_before:
        lab.click(lab.at((10, 10)))
    kernel = notebook.kernel_process()
    kernel.suspend()
    edit_blind(lab)
    expect(lab.root.get_by_role("status")).to_contain_text("3 edits queued")
    kernel.kill()
    lab.page.locator(".jp-Dialog button").last.click()  # JupyterLab says that it restarts it
    notebook.wait_for_kernel()
    if file:
        lab.page.reload()
        notebook.wait_for_kernel()

    lab = open_lab(SPIN, file=file)
    if file:
        expect(lab.root.get_by_role("status")).to_contain_text("Opened work.lab.json")
    else:
        lab.button("Restore").click()
    assert_blind_edits_arrived(lab)
    assert lab.names == ["point 1"] * saved_before + ["queued"]
    assert not [key for key in lab.page.evaluate("Object.keys(localStorage)") if "vidlab" in key]


def test_rerunning_the_cell_offers_the_earlier_work(open_lab):
    lab = open_lab(SPIN)
    lab.click(lab.at((10, 10)))
    lab = open_lab(SPIN)
    expect(lab.root.get_by_role("status")).to_contain_text("1 step and 1 point")
    assert lab.names == []
    lab.button("Restore").click()
    lab.settle()
    assert lab.names == ["point 1"]
    lab.press("Control+z")
    lab.settle()
    assert lab.names == []

    lab = open_lab(SPIN)
    lab.button("Discard").click()
    lab.settle()
    lab = open_lab(SPIN)
    lab.settle()
    expect(lab.button("Restore")).to_have_count(0)


@pytest.mark.parametrize("handlers_wait", [False, True])
def test_it_plays_and_takes_edits_while_a_cell_runs(open_lab, notebook, tmp_path, handlers_wait):
    lab = open_lab(SPIN)
    expect(lab.root.locator(".vl-fresh")).to_have_attribute("data-frames", "60")
    started, done = tmp_path / "started", tmp_path / "done"
    # Holding the lock stands for hosts in which messages wait for the cell.
    guard = "lab._document.lock" if handlers_wait else "contextlib.nullcontext()"
    cell = f"""import contextlib, os
with {guard}:
    open({str(started)!r}, "w").close()
    while not os.path.exists({str(done)!r}): time.sleep(0.02)"""
    notebook.run(cell, cell=1, wait=False)
    try:
        wait_for(started.exists, "the cell to start")
        lab.root.scroll_into_view_if_needed()
        edit_blind(lab)
        lab.button("Play").click()
        wait_for(lambda: lab.frame > 20, "playback")
        if handlers_wait:
            expect(lab.root.get_by_role("status")).to_contain_text("Waiting for the kernel")
        lab.button("Pause").click()
    finally:
        done.touch()
    assert_blind_edits_arrived(lab)


def test_a_reloaded_page_shows_the_lab_again(open_lab, notebook):
    lab = open_lab(SPIN)
    lab.click(lab.at((10, 10)))
    notebook.command("docmanager:save")
    lab.page.reload()
    lab.wait_for_picture()
    lab.drag(lab.marker("point 1"), (10 * lab.zoom, 0))
    lab.shows_result()
    assert lab.track("point 1").keys == {0: pytest.approx((20, 10), abs=0.02)}


def test_on_a_slow_link_the_picture_shrinks_and_the_drag_stays_live(server, new_page):
    with (
        contextlib.closing(SlowLink(server.port)) as link,
        contextlib.closing(Notebook(server, new_page(), port=link.port)) as notebook,
    ):
        OpenedLab.open(notebook)  # JupyterLab fetches its widget code before the link is slow
        link.round_trip_seconds, link.bytes_a_second = 0.05, 150_000
        lab = OpenedLab.open(notebook, SPIN, clip=f"{CLIP}.resize(448, 252)")

        def width():
            return int(lab.canvas.get_attribute("data-preview-width"))

        rng, pictures = random.Random(1), set()
        x, y = middle(lab.key("angle", 0))
        with lab.dragging((x, y), (0, 10)):

            def move_on():
                lab.page.mouse.move(x, y - rng.uniform(5, 90))
                pictures.add(lab.pixels("Result", SIZE).tobytes())
                return width() < 448 and len(pictures) > 5

            wait_for(move_on, "smaller pictures")
        link.bytes_a_second = float("inf")
        lab.settle()
        assert width() == 448


def test_frames_that_cannot_be_read_are_reported_and_the_rest_still_work(open_lab, tmp_path):
    for number, frame in enumerate(pattern(12)):
        Image.fromarray(frame).save(tmp_path / f"{number:02}.png")
    (tmp_path / "07.png").write_bytes((tmp_path / "07.png").read_bytes()[:100])
    lab = open_lab("vl.Rotate(5)", clip=f"vl.open({str(tmp_path)!r}, device='cpu')")
    expect(lab.root.get_by_role("alert")).to_contain_text("07.png")
    lab.go_to(9)
    lab.shows_result()
