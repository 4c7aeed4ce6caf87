"""Open JupyterLab on a notebook that has already run, so that its lab is playing on arrival."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vidlab import opening
from vidlab.errors import BadValueError, VidlabError, about
from vidlab.files import atomic_write, file_errors
from vidlab.lab import labfile
from vidlab.lab.keeper import state_folder
from vidlab.points.reading import read_points
from vidlab.recipe.storage import read_json

_INTRODUCTION = """\
Edits are saved as you make them. `lab.recipe`, `lab.clip` and `lab.result` follow the editor."""

_WITH_POINTS = """\
points = vl.read_points({points!r}, min_confidence={least!r})
clip = {clip}.with_points(points, pad={pad!r})
lab = vl.Lab(clip, file={file!r})
if not lab.clip.points:  # the lab file holds only a recipe so far
    lab.clip = clip"""

_EXAMPLES = Path(__file__).resolve().parents[2] / "notebooks"  # in a checkout


def launch(
    video: Path | None,
    points: Path | None = None,
    min_confidence: float | None = None,
    pad: bool = False,
) -> None:
    """Edit a video, or the demo clip. A video's work is kept beside it, in VIDEO.lab.json."""
    _require_jupyter()
    import nbformat

    if points is None and (min_confidence is not None or pad):
        raise BadValueError("--min-confidence and --pad are for the track file of --points")
    if video is None:
        name, clip, file = "demo", "vl.demo()", None
    else:
        video = video.expanduser().absolute()
        opened = opening.open(video, device="cpu")  # a bad file is an error here, not in a browser
        name, clip = video.stem, f"vl.open({str(video)!r})"
        # Beside footage that cannot be written to, the recovery copy keeps the work instead.
        file = f"{video}.lab.json" if os.access(video.parent, os.W_OK) else None
    making = f"lab = vl.Lab({clip}{f', file={file!r}' if file else ''})"
    if points is not None:
        if video is None:
            raise BadValueError("--points needs the video that the track file was made on")
        points = points.expanduser().absolute()
        found = read_points(points, min_confidence=min_confidence)
        with about(str(points)):
            opened.with_points(found, pad=pad)
        if file and _has_points(Path(file)):
            print(
                f"vidlab: {file} already holds points, which are used in place of "
                f"{points.name}. Move it away to start again from the track file.",
                file=sys.stderr,
            )
        making = _WITH_POINTS.format(
            clip=clip, points=str(points), least=min_confidence, pad=pad, file=file
        )
    code = f"""import os

import vidlab as vl

os.chdir({str(Path.cwd())!r})
{making}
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


def _has_points(file: Path) -> bool:
    if not file.exists():
        return False
    data = read_json(file)
    with about(str(file)):
        return bool(labfile.parsed(data).points)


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
