import contextlib
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.lab.browser.opened import IMPORTS, OpenedLab
from tests.lab.footage import pattern, shaky
from tests.lab.hosts import PATIENCE_SECONDS, Notebook, chromium, jupyter

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    np.save(folder / "pattern.npy", pattern())
    np.save(folder / "shaky.npy", shaky())
    with jupyter(folder) as running:
        yield running


@pytest.fixture(scope="package")
def new_page(browser):
    def make(**options):
        # A lab starts paused for those who ask for less motion, which also makes tests exact.
        defaults = {"viewport": {"width": 1400, "height": 1100}, "reduced_motion": "reduce"}
        permissions = ["clipboard-read", "clipboard-write"]
        return browser.new_context(**defaults | options, permissions=permissions).new_page()

    return make


@pytest.fixture(scope="package")
def notebook(server, new_page):
    with contextlib.closing(Notebook(server, new_page())) as shared:
        yield shared


@pytest.fixture
def open_lab(notebook, server):
    """Opens a lab in the shared notebook. It starts with no earlier work to recover."""
    page, errors = notebook.page, []

    def note(error):
        if "blob:" in (error.stack or ""):  # where anywidget runs the bundle from
            errors.append(error.stack)

    page.on("pageerror", note)
    shutil.rmtree(server.folder / ".host" / "vidlab", ignore_errors=True)
    page.evaluate("localStorage.clear()")
    yield lambda *steps, **options: OpenedLab.open(notebook, *steps, **options)
    page.mouse.up()
    page.remove_listener("pageerror", note)
    notebook.python(after=f"{IMPORTS}\nif 'lab' in globals(): lab.close()")
    assert not errors
