"""How long a drag takes to reach the picture, in real JupyterLab and Chromium.

    python -m benchmarks.editor_latency

It prints each figure beside its goal, and fails if one is missed.
"""

from __future__ import annotations

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import TypeAlias

import numpy as np
from playwright.sync_api import Locator, Page

import vidlab as vl
from benchmarks.workloads import h264_file, looped
from tests.lab.driver import Driver, box_of, middle
from tests.lab.hosts import Notebook, chromium, jupyter
from tests.lab.slow_link import SlowLink

Lines: TypeAlias = Iterator[tuple[str, bool]]  # what to print, and whether its goal is met
Move: TypeAlias = Callable[[float, float], object]

SETUP = """import base64, io, time, numpy as np, vidlab as vl
from PIL import Image

from_file = vl.demo().resize(384, 216)
short = from_file.load()

def open_lab(clip):
    keys = {0: 0, len(clip) // 2: 40, len(clip) - 1: -40}
    return vl.Lab(clip, vl.Recipe(vl.Rotate(vl.Curve(keys)), vl.Scale(0.8), vl.GaussianBlur(3)))

def with_tracks(clip):
    swing = 30 * np.sin(np.arange(len(clip))[:, None] / (17, 23))
    return clip.with_points({f"p{n}": swing + (40 + 15 * n, 40 + 7 * n) for n in range(20)})

def webp_seconds(clip):
    "Render the clip, and encode it as DALI's per-frame tutorial does."
    began = time.perf_counter()
    first, *rest = map(Image.fromarray, lab.recipe(clip).numpy())
    with io.BytesIO() as file:
        first.save(file, "webp", save_all=True, append_images=rest, duration=50, minimize_size=True)
        base64.b64encode(file.getvalue())
    return time.perf_counter() - began
"""

# A move counts as shown when a picture of it, or of a later move, has been drawn on the canvas.
_WATCH = """(canvas) => {
    const log = { moves: [], pictures: [], stop: new AbortController() };
    const moved = (event) => log.moves.push(event.timeStamp);
    addEventListener("pointermove", moved, { capture: true, signal: log.stop.signal });
    const observer = new MutationObserver(() => {
        log.pictures.push([Number(canvas.dataset.inputTime), performance.now()]);
    });
    observer.observe(canvas, { attributeFilter: ["data-input-time"] });
    log.stop.signal.addEventListener("abort", () => observer.disconnect());
    window.log = log;
}"""
_LATENCIES = """() => {
    log.stop.abort();
    return log.moves.flatMap((moved) => {
        const picture = log.pictures.find(([input]) => input >= moved);
        return picture ? [picture[1] - moved] : [];
    });
}"""


def unwaiting_mouse(page: Page) -> Move:
    """Playwright's own mouse waits for the page after each move, and so slows down with it."""
    tools = page.context.new_cdp_session(page)
    held = {"type": "mouseMoved", "button": "left", "buttons": 1}
    return lambda x, y: tools.send("Input.dispatchMouseEvent", held | {"x": x, "y": y})


def drag_milliseconds(
    lab: Driver, target: Locator, seconds: float, move: Move | None = None
) -> list[float]:
    """For each move of a drag at up to 60 moves a second, the time until the picture shows it."""
    (x, y), move = middle(target), move or lab.page.mouse.move
    with lab.dragging((x, y), (0, 6)):
        lab.canvas.evaluate(_WATCH)
        began = time.monotonic()
        for count in range(int(60 * seconds)):
            move(x, y + 48 - abs(count % 80 - 40))
            time.sleep(max(0, began + (count + 1) / 60 - time.monotonic()))
            if time.monotonic() - began > seconds:
                break
        lab.page.wait_for_timeout(1000)
        latencies: list[float] = lab.page.evaluate(_LATENCIES)
    lab.settle()
    lab.press("Control+z")
    lab.settle()
    return latencies


@contextlib.contextmanager
def opened(notebook: Notebook, clip: str, length: int) -> Iterator[tuple[Driver, Locator]]:
    notebook.run(f"lab = open_lab({clip})\nlab")
    lab = Driver(notebook.page)
    lab.wait_for_picture()
    lab.go_to(length // 2)
    yield lab, lab.key("angle", length // 2)
    notebook.python(after="lab.close()")


def against_webp(notebook: Notebook) -> Lines:
    yield f"device: {notebook.python('short.device')}", True
    moves, steady, webps = [], [], []
    with opened(notebook, "short", 240) as (lab, key):
        for _ in range(3):
            moves += drag_milliseconds(lab, key, 4)
            steady += drag_milliseconds(lab, key, 4, unwaiting_mouse(lab.page))
            lab.root.locator('.vl-fresh[data-frames="240"]').wait_for(state="attached")
            webps.append(notebook.python("webp_seconds(short), webp_seconds(from_file)"))
    near, (webp, decoded) = median(moves), 1000 * np.median(webps, axis=0)
    yield f"render and encode a WebP: {webp:.0f} ms", True
    yield f"move to picture: {near:.1f} ms, {webp / near:.0f}× sooner (goal 50×)", webp > 50 * near
    yield f"  the WebP with decoding too: {decoded:.0f} ms, or {decoded / near:.0f}×", True
    figures = f"{median(steady):.1f} ms, or {webp / median(steady):.0f}×"
    yield f"  with a mouse that does not wait for the page: {figures}", True


def over_a_slow_link(notebook: Notebook, link: SlowLink) -> Lines:
    with opened(notebook, "short", 240) as (lab, key):
        link.round_trip_seconds = 0.1
        far = drag_milliseconds(lab, key, 10)
        link.bytes_a_second = 125_000
        narrow = median(drag_milliseconds(lab, key, 10))
        link.round_trip_seconds, link.bytes_a_second = 0, float("inf")
    yield f"with 100 ms more a round trip: {median(far):.0f} ms (goal 250)", median(far) < 250
    early, late = median(far[: len(far) // 5]), median(far[-len(far) // 5 :])
    yield f"  in its first and last 2 s: {early:.0f} and {late:.0f} ms", late < 1.2 * early
    yield f"  and at 1 Mbit/s too: {narrow:.0f} ms", True


def with_long_tracks(notebook: Notebook) -> Lines:
    times = {}
    for length in (240, 100_000):
        clip = f"with_tracks(short[np.arange({length}) % 240])"
        with opened(notebook, clip, length) as (lab, key):
            targets = {"key": key, "point": lab.marker("p10")}
            for name, target in targets.items():
                times[name, length] = median(drag_milliseconds(lab, target, 4))
    for name in ("key", "point"):
        few, many = times[name, 240], times[name, 100_000]
        figures = f"{few:.1f} ms on 240 frames, {many:.1f} ms on 100,000 (goal 2×)"
        yield f"20 dense tracks, dragging a {name}: {figures}", many < 2 * few


def an_hour_long_file(notebook: Notebook) -> Lines:
    folder = notebook.server.folder
    looped(h264_file(vl.demo(), folder / "part.mp4", 720, length=300), folder / "hour.mp4", 360)
    began = time.monotonic()
    notebook.run("lab = open_lab(vl.open('hour.mp4'))\nlab")
    lab = Driver(notebook.page)
    lab.wait_for_picture()
    yield (
        f"an hour of 720p, from running the cell to a picture: {time.monotonic() - began:.2f} s",
        True,
    )

    kernel, tools = notebook.kernel_process(), lab.page.context.new_cdp_session(lab.page)
    left, top, width, _ = box_of(lab.get("Frames"))
    rng, seeks = np.random.default_rng(0), []
    for done in (100, 200, 300):
        for x in rng.uniform(left, left + width, 100):
            began = time.monotonic()
            lab.click((x, top + 10))
            seeks.append(1000 * (time.monotonic() - began))
            lab.page.wait_for_timeout(200)  # it fetches ahead meanwhile
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")
        page_bytes = heap["usedSize"] + heap["backingStorageSize"]
        memory = f"kernel {kernel.memory_info().rss / 1e6:.0f} MB, page {page_bytes / 1e6:.0f} MB"
        yield f"  after {done} jumps: {memory}", True
    yield f"  from a jump to its exact picture: {median(seeks):.0f} ms", True


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter(Path(folder)) as server,
        contextlib.closing(SlowLink(server.port)) as link,
    ):
        missed = 0
        parts: list[tuple[Callable[[Notebook], Lines], int]] = [
            (against_webp, server.port),
            (lambda notebook: over_a_slow_link(notebook, link), link.port),
            (with_long_tracks, server.port),
            (an_hour_long_file, server.port),
        ]
        for part, port in parts:
            page = browser.new_page(
                viewport={"width": 1400, "height": 1000}, reduced_motion="reduce"
            )
            with contextlib.closing(Notebook(server, page, port=port)) as notebook:
                notebook.python(after=SETUP)
                for line, met in part(notebook):
                    print(line if met else f"{line}  MISSED", flush=True)
                    missed += not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
