"""Real notebook servers and a real browser, for the tests, the benchmark and the recording."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import psutil
from jupyter_client.blocking.client import BlockingKernelClient
from playwright.sync_api import Browser, Page, sync_playwright

from tests.lab.waiting import PATIENCE_SECONDS, wait_for

_QUIET_JUPYTER = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        on_path = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        own = playwright.chromium.executable_path
        path = os.environ.get("VIDLAB_CHROMIUM") or next(filter(None, on_path), own)
        if not shutil.which(path):
            raise FileNotFoundError(
                f"There is no Chromium at {path}. Install it with your package manager or with "
                "`python -m playwright install chromium`, or set VIDLAB_CHROMIUM to its path."
            )
        with playwright.chromium.launch(executable_path=path) as browser:
            yield browser


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(
    arguments: Sequence[str], folder: Path, port: int, **environment: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Run Python in `folder`, with none of the user's settings or state, until it listens."""
    own = folder / ".host"
    for plugin, settings in _QUIET_JUPYTER.items():
        path = own / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "IPYTHONDIR": "ipython",
        "XDG_CONFIG_HOME": "config",
        "XDG_STATE_HOME": "state",
        "VIDLAB_STATE_DIR": "vidlab",
    }
    env = os.environ | {name: str(own / part) for name, part in folders.items()} | environment
    with (own / "log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=env, stdout=log, stderr=log
        )
    try:
        wait_for(lambda: _listens(port) or process.poll() is not None, "the server")
        if process.poll() is not None:
            raise RuntimeError((own / "log").read_text())
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            server = psutil.Process(process.pid)
            for each in [*server.children(recursive=True), server][::-1]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@dataclass(frozen=True)
class Jupyter:
    folder: Path
    port: int
    token: str


@contextlib.contextmanager
def jupyter(folder: Path) -> Iterator[Jupyter]:
    """One server, which has both JupyterLab and Notebook 7."""
    server = Jupyter(folder, free_port(), secrets.token_hex(16))
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={server.port}"]
    config = folder / ".host" / "config" / "jupyter_server_config.json"
    config.parent.mkdir(parents=True, exist_ok=True)
    exposed = {"expose_app_in_browser": True}
    config.write_text(json.dumps({"LabApp": exposed, "JupyterNotebookApp": exposed}))
    arguments = ["-m", "jupyterlab", *options, f"--config={config}"]
    with serving(arguments, folder, server.port, JUPYTER_TOKEN=server.token):
        yield server


class Notebook:
    """A notebook in a page. Cells run through the page; Python is asked on a line of its own."""

    def __init__(
        self, server: Jupyter, page: Page, app: str = "lab", port: int | None = None
    ) -> None:
        self.server, self.page = server, page
        self.name = f"{secrets.token_hex(4)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [nbformat.v4.new_code_cell() for _ in range(3)]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, server.folder / self.name)
        route = f"lab/workspaces/{self.name[:8]}/tree" if app == "lab" else "notebooks"
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(
            f"http://127.0.0.1:{port or server.port}/{route}/{self.name}?token={server.token}"
        )
        self.wait_for_kernel()
        if app == "lab":
            page.evaluate("jupyterapp.shell.collapseLeft()")
        kernel_id = page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.id")
        self._client = BlockingKernelClient()
        runtime = server.folder / ".host" / "runtime"
        self._client.load_connection_file(str(runtime / f"kernel-{kernel_id}.json"))
        self._client.start_channels(iopub=False, stdin=False, hb=False, control=False)

    def wait_for_kernel(self) -> None:
        self.page.wait_for_function(
            """() => {
                const panel = window.jupyterapp?.shell.currentWidget;
                const kernel = panel?.sessionContext?.session?.kernel;
                return kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }"""
        )

    def command(self, name: str, arguments: dict[str, Any] | None = None) -> None:
        script = "async ([name, args]) => void await jupyterapp.commands.execute(name, args)"
        self.page.evaluate(script, [name, arguments or {}])

    def run(self, code: str, cell: int = 0, wait: bool = True) -> None:
        error = self.page.evaluate(
            """async ([code, index, wait]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const cell = notebook.model.cells.get(index);
                notebook.activeCellIndex = index;
                cell.sharedModel.setSource(code);
                const running = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await running;
                return cell.outputs.toJSON().find((output) => output.evalue)?.traceback.join("\\n");
            }""",
            [code, cell, wait],
        )
        if error and wait:
            raise RuntimeError(error)

    def python(self, expression: str = "None", after: str = "") -> Any:
        """The value of an expression in the kernel, which must print as a Python literal."""
        wanted = {"value": f"repr(({expression}))"}
        reply = self._client.execute(
            after, silent=True, user_expressions=wanted, reply=True, timeout=PATIENCE_SECONDS
        )["content"]
        result = reply["user_expressions"]["value"] if reply["status"] == "ok" else reply
        if result["status"] != "ok":
            raise RuntimeError("\n".join(result["traceback"]))
        return ast.literal_eval(ast.literal_eval(result["data"]["text/plain"]))

    def kernel_process(self) -> psutil.Process:
        return psutil.Process(self.python("__import__('os').getpid()"))

    def close(self) -> None:
        self._client.stop_channels()
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.context.close()
