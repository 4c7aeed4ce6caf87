"""Open JupyterLab on a notebook that has already run, so that its lab is playing on arrival."""

from __future__ import annotations

import hashlib
import importlib.util
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vidlab import opening
from vidlab.errors import VidlabError
from vidlab.files import atomic_write, file_errors
from vidlab.lab.keeper import state_folder

_INTRODUCTION = """\
Edits are saved as you make them. `lab.recipe`, `lab.clip` and `lab.result` follow the editor."""

_EXAMPLES = Path(__file__).resolve().parents[2] / "notebooks"  # in a checkout


def launch(video: Path | None) -> None:
    """Edit a video, or the demo clip. A video's work is kept beside it, in VIDEO.lab.json."""
    _require_jupyter()
    import nbformat

    if video is None:
        name, clip, file = "demo", "vl.demo()", None
    else:
        video = video.expanduser().absolute()
        opening.open(video, device="cpu")  # a bad file is an error here, not in a browser
        name, clip = video.stem, f"vl.open({str(video)!r})"
        # Beside footage that cannot be written to, the recovery copy keeps the work instead.
        file = f"{video}.lab.json" if os.access(video.parent, os.W_OK) else None
    code = f"""import os

import vidlab as vl

os.chdir({str(Path.cwd())!r})
lab = vl.Lab({clip}{f", file={file!r}" if file else ""})
lab"""
    # Named by its code, so that cells which the user adds are there again next time.
    folder = state_folder("notebooks", hashlib.sha256(code.encode()).hexdigest()[:16])
    notebook = folder / f"{name.lstrip('.') or 'lab'}.ipynb"
    if not notebook.exists():
        cells = [nbformat.v4.new_code_cell(code), nbformat.v4.new_markdown_cell(_INTRODUCTION)]
        cells[0].metadata["jupyter"] = {"source_hidden": True}
        with atomic_write(notebook) as draft:
            nbformat.write(nbformat.v4.new_notebook(cells=cells), draft)
    open_notebook(notebook)


def open_notebook(path: Path) -> None:
    """Serve the notebook's folder until Ctrl+C, with its cells run up to the first widget."""
    _require_jupyter()
    from jupyterlab.labapp import LabApp

    path = own_copy(path)
    # Jupyter's own token stays on. Root is allowed, as GPU containers have no other user.
    options = ["--ip=127.0.0.1", "--allow-root", f"--ServerApp.root_dir={path.resolve().parent}"]
    server = LabApp.initialize_server(argv=[*options, "--ServerApp.allow_remote_access=False"])
    server.default_url = f"{server.base_url}lab/tree/{quote(path.name)}"
    server.io_loop.run_sync(lambda: _run_to_widget(server, path.name))
    server.start()


def own_copy(path: Path) -> Path:
    """Jupyter saves outputs into a notebook, so a checkout's example is opened as a copy.

    The copy is named by the example's content: it is never written over, and keeps its edits.
    """
    if path.resolve().parent != _EXAMPLES:
        return path
    with file_errors("copy", path):
        content, folder = path.read_bytes(), _EXAMPLES / "mine"
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    copy = folder / f"{path.stem}-{hashlib.sha256(content).hexdigest()[:6]}.ipynb"
    if not copy.exists():
        with atomic_write(copy) as draft:
            draft.write_bytes(content)
    return copy


def _require_jupyter() -> None:
    if importlib.util.find_spec("jupyterlab") is None:
        raise VidlabError("this needs JupyterLab: pip install 'vidlab[lab]'")


async def _run_to_widget(server: Any, name: str) -> None:
    """The page then finds the widget in the notebook's kernel, as it does after a reload."""
    from jupyter_server.utils import ensure_async
    from nbclient import NotebookClient

    contents = server.contents_manager
    model = await ensure_async(contents.get(name))
    session = await server.session_manager.create_session(name, name, "notebook", "python3")
    kernel = server.kernel_manager.get_kernel(session["kernel"]["id"])
    notebook = model["content"]
    client = NotebookClient(notebook, kernel, allow_errors=True)
    channels = await client.async_start_new_kernel_client()
    for index, cell in enumerate(notebook.cells):
        await client.async_execute_cell(cell, index)
        shown = [kind for output in cell.get("outputs", []) for kind in output.get("data", {})]
        if any("widget-view" in kind for kind in shown):
            break
    channels.stop_channels()
    await ensure_async(contents.save(model, name))
    await ensure_async(contents.trust_notebook(name))
