"""The vidlab command."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from vidlab.errors import VidlabError

app = typer.Typer(
    help="An interactive video lab for Jupyter, on the GPU or without one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_COLORS = {"ok": "green", "note": "yellow", "fault": "red"}


@app.command()
def lab(
    video: Annotated[
        Path | None, typer.Argument(help="A video, or a notebook. The demo clip, if left out.")
    ] = None,
) -> None:
    """Open a lab on a video in the browser."""
    from vidlab.lab.launch import launch, open_notebook

    if video and video.suffix == ".ipynb":
        open_notebook(video)
    else:
        launch(video)


@app.command()
def doctor(
    file: Annotated[Path | None, typer.Argument(help="Say which decoder takes this file.")] = None,
) -> None:
    """Check the GPU, the decoders and the widget stack, and say how to mend each fault."""
    from vidlab.doctor import examine

    healthy = True
    for state, subject, text, mend in examine(file):
        healthy &= state != "fault"
        typer.echo(f"{typer.style(f'{state:5}', _COLORS[state])} {subject:9} {text}")
        if mend:
            typer.echo(f"{'':15} mend: {mend}")
    raise typer.Exit(0 if healthy else 1)


def main() -> None:
    try:
        app()
    except VidlabError as error:
        sys.exit(f"vidlab: {error}")
