"""A lab in a page, worked as a user works it."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from playwright.sync_api import Locator, Page

XY: TypeAlias = tuple[float, float]

# One canvas pixel from the middle of each of the picture's pixels.
_READ_PICTURE = """(picture, [width, height]) => {
    const canvas = picture.closest(".vl-surface").querySelector("canvas");
    const [box, all] = [picture.getBBox(), canvas.getBoundingClientRect()];
    const [across, down] = [canvas.width / all.width, canvas.height / all.height];
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let bytes = "";
    for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) {
        const column = Math.floor((box.x + ((x + 0.5) / width) * box.width) * across);
        const row = Math.floor((box.y + ((y + 0.5) / height) * box.height) * down);
        const at = 4 * (row * canvas.width + column);
        bytes += String.fromCharCode(data[at], data[at + 1], data[at + 2]);
    }
    return btoa(bytes);
}"""


def middle(target: Locator | XY) -> XY:
    if isinstance(target, tuple):
        return target
    x, y, width, height = box_of(target)
    return x + width / 2, y + height / 2


def box_of(target: Locator) -> tuple[float, float, float, float]:
    # Playwright's own box counts an SVG shape's stroke.
    box = target.evaluate("(element) => element.getBoundingClientRect().toJSON()")
    return box["x"], box["y"], box["width"], box["height"]


class Driver:
    def __init__(self, page: Page, nth: int = 0) -> None:
        self.page = page
        self.root = page.locator(".vidlab").nth(nth)
        self.canvas = self.root.locator(".vl-stage canvas")

    def get(self, label: str) -> Locator:
        return self.root.get_by_label(label, exact=True)

    def button(self, label: str) -> Locator:
        return self.root.get_by_role("button", name=label, exact=True)

    def key(self, channel: str, frame: int, lane: str = "Graph") -> Locator:
        return self.get(lane).get_by_label(f"{channel} key {frame}", exact=True).first

    def marker(self, name: str, pane: str = "Source") -> Locator:
        return self.get(pane).get_by_label(name, exact=True)

    def handle(self, name: str, pane: str = "Result") -> Locator:
        return self.get(pane).locator(f'[data-handle="{name}"]')

    def picture(self, pane: str) -> Locator:
        return self.get(pane).locator(".vl-picture")

    def on_picture(self, pane: str, xy: XY, size: XY) -> XY:
        """Where a position in a picture of this size is on the page."""
        x, y, width, height = box_of(self.picture(pane))
        return x + xy[0] / size[0] * width, y + xy[1] / size[1] * height

    def pixels(self, pane: str, size: XY) -> Any:
        """What the canvas shows. It is exact where a pixel is drawn at least three wide."""
        data = base64.b64decode(self.picture(pane).evaluate(_READ_PICTURE, list(size)))
        return np.frombuffer(data, np.uint8).reshape(int(size[1]), int(size[0]), 3)

    @property
    def frame(self) -> int:
        """The frame on the canvas."""
        return int(self.canvas.get_attribute("data-frame") or -1)

    def wait_for_picture(self) -> None:
        self.root.locator("canvas[data-frame]").wait_for()
        self.root.scroll_into_view_if_needed()

    def settle(self) -> None:
        """Wait until the canvas shows the exact picture of the last edit."""
        self.root.evaluate(
            """async (root) => {
                const painted = () => new Promise(requestAnimationFrame);
                for (const began = Date.now(); Date.now() - began < 60000; ) {
                    await painted();
                    await painted();
                    if (root.dataset.settled === "true") return;
                }
                throw new Error(`The lab did not settle: ${root.innerText}`);
            }"""
        )

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, label: str, text: object) -> None:
        self.get(label).click()
        self.get(label).fill(str(text))
        self.press("Enter")

    def go_to(self, frame: int) -> None:
        self.type("Frame", frame)
        self.settle()

    @contextlib.contextmanager
    def holding(self, key: str) -> Iterator[None]:
        self.page.keyboard.down(key)
        yield
        self.page.keyboard.up(key)

    @contextlib.contextmanager
    def dragging(
        self, target: Locator | XY, by: XY, button: Literal["left", "middle"] = "left"
    ) -> Iterator[XY]:
        """Press and move; the button is released when the block ends."""
        x, y = middle(target)
        self.page.mouse.move(x, y)
        self.page.mouse.down(button=button)
        self.page.mouse.move(x + by[0], y + by[1], steps=3)
        yield x + by[0], y + by[1]
        self.page.mouse.up(button=button)

    def drag(self, target: Locator | XY, by: XY) -> None:
        with self.dragging(target, by):
            pass
        self.settle()

    def click(self, at: XY) -> None:
        self.page.mouse.click(*at)
        self.settle()

    def wheel(self, at: Locator | XY, amount: float, key: str) -> None:
        self.page.mouse.move(*middle(at))
        with self.holding(key):
            self.page.mouse.wheel(0, amount)
        self.settle()

    def add_step(self, search: str) -> None:
        self.button("Add step").click()
        self.get("Search steps").fill(search)
        self.press("Enter")
        self.settle()
