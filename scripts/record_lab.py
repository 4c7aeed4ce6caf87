"""Make the screenshots and the animation in docs/images, from the real lab in JupyterLab.

    python -m scripts.record_lab

The animation is stop-motion, so that it comes out the same on a slow machine.
"""

from __future__ import annotations

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.lab.driver import XY, Driver, middle
from tests.lab.hosts import Notebook, chromium, jupyter

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = (1280, 720)
BASKET = {0: (340, 418), 40: (490, 461), 80: (790, 375), 119: (940, 416)}
STILL = f"""import vidlab as vl
clip = vl.demo()[:120].with_points({{"basket": vl.Track({BASKET}, "smooth"), "sun": (1020, 230)}})
recipe = vl.Recipe(
    vl.Rotate(vl.Curve({{0: 0, 36: 18, 84: -14, 119: 0}})),
    vl.Scale(vl.Curve({{0: 1, 50: 0.78, 119: 1}})),
    vl.GaussianBlur(vl.Expr("4 * t**4")),
    fill=24,
)
vl.Lab(clip, recipe)"""
FILM = """import vidlab as vl
recipe = vl.Recipe(vl.Rotate(vl.Curve({0: 0, 40: 16, 80: -6, 119: 0})), vl.Scale(0.8), fill=24)
vl.Lab(vl.demo()[:120], recipe)"""

_FONT = ".vidlab { --jp-ui-font-family: Inter, system-ui, sans-serif }"
_SHOW_POINTER = """() => {
    const dot = document.body.appendChild(document.createElement("div"));
    dot.style.cssText = `position: fixed; z-index: 9999; width: 20px; height: 20px; margin: -10px;
        border: 2px solid #fff; border-radius: 50%; background: #0005; pointer-events: none`;
    const follow = ({ clientX, clientY, buttons }) => Object.assign(dot.style, {
        left: `${clientX}px`, top: `${clientY}px`, background: buttons ? "#3d68eeaa" : "#0005" });
    for (const type of ["pointermove", "pointerdown", "pointerup"])
        addEventListener(type, follow, true);
}"""


class Film:
    def __init__(self, lab: Driver) -> None:
        self.lab, self.mouse = lab, lab.page.mouse
        self.frames: list[Image.Image] = []
        self.milliseconds: list[int] = []
        self.pointer = middle(lab.canvas)
        lab.page.evaluate(_SHOW_POINTER)

    def shoot(self, milliseconds: int = 50) -> None:
        self.lab.settle()
        self.frames.append(Image.open(io.BytesIO(self.lab.root.screenshot())).convert("RGB"))
        self.milliseconds.append(milliseconds)

    def glide(self, to: XY, steps: int = 7) -> None:
        start, self.pointer = np.array(self.pointer), to
        for share in (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:])) / 2:
            self.mouse.move(*(start + share * (to - start)).tolist())
            self.shoot()

    def drag(self, start: XY, *way: XY, steps: int = 10) -> None:
        self.glide(start)
        self.mouse.down()
        for to in way:
            self.glide(to, steps)
        self.mouse.up()
        self.shoot(350)

    def save(self, path: Path) -> None:
        first, *rest = self.frames
        first.save(
            path,
            save_all=True,
            append_images=rest,
            duration=self.milliseconds,
            quality=70,
            method=6,
        )


def show(notebook: Notebook, code: str, theme: str, width: int) -> Driver:
    notebook.page.set_viewport_size({"width": width, "height": 1500})
    notebook.command("apputils:change-theme", {"theme": f"JupyterLab {theme}"})
    notebook.page.locator(f'body[data-jp-theme-name="JupyterLab {theme}"]').wait_for(
        state="attached"
    )
    notebook.page.locator("#jupyterlab-splash").wait_for(state="detached")
    notebook.run(code)
    lab = Driver(notebook.page)
    lab.wait_for_picture()
    lab.root.locator('.vl-fresh[data-frames="120"]').wait_for(state="attached")
    return lab


def take_still(notebook: Notebook, theme: str, width: int) -> None:
    lab = show(notebook, STILL, theme, width)
    lab.go_to(44)
    lab.key("angle", 36).click()
    lab.page.mouse.move(0, 0)
    lab.settle()
    lab.root.screenshot(path=IMAGES / f"lab-{theme.lower()}-{width}.png")


def take_film(notebook: Notebook) -> None:
    lab = show(notebook, FILM, "Dark", 1300)
    film = Film(lab)

    def on_ruler(frame: int) -> XY:
        return middle(lab.key("angle", frame))[0], middle(lab.get("Frames"))[1]

    def basket(frame: int) -> XY:
        return lab.on_picture("Source", BASKET[frame], SIZE)

    film.drag(basket(0))
    film.drag(on_ruler(0), on_ruler(40), steps=6)
    film.drag(basket(0), basket(40), steps=6)
    film.drag(on_ruler(40), on_ruler(80), steps=6)
    film.drag(basket(40), basket(80), steps=6)
    x, y = middle(lab.handle("turn"))
    film.drag((x, y), (x + 18, y + 8))
    x, y = middle(lab.key("angle", 80))
    film.drag((x, y), (x, y - 110), (x, y - 20))
    film.drag(on_ruler(80), on_ruler(0), steps=24)
    film.save(IMAGES / "lab.webp")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        jupyter(Path(folder)) as server,
    ):
        notebook = Notebook(server, browser.new_page(reduced_motion="reduce"))
        notebook.page.add_style_tag(content=_FONT)
        for theme in ("Light", "Dark"):
            for width in (700, 1400):
                take_still(notebook, theme, width)
        take_film(notebook)


if __name__ == "__main__":
    main()
