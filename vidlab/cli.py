"""The vidlab command."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import vidlab
from vidlab.errors import BadValueError, VidlabError

app = typer.Typer(
    help="An interactive video lab for Jupyter, on the GPU or without one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_RAY_ADDRESS = re.compile(r"auto|local|\w+://.+|[^/]+:\d+")
_Seed = Annotated[int | None, Option(help="For random values; a lab file's own, or 0.")]
_COLORS = {"ok": "green", "note": "yellow", "fault": "red"}


@app.command()
def lab(
    video: Annotated[
        Path | None, typer.Argument(help="A video, or a notebook. The demo clip, if left out.")
    ] = None,
    points: Annotated[Path | None, Option(help="The video's track file, to mend.")] = None,
    min_confidence: Annotated[float | None, Option(help="Points below it are unknown.")] = None,
    pad: Annotated[bool, Option("--pad", help="Accept a track file that ends early.")] = False,
) -> None:
    """Open a lab on a video in the browser."""
    from vidlab.lab.launch import launch, open_notebook

    if not (video and video.suffix == ".ipynb"):
        launch(video, points, min_confidence, pad)
    elif points or min_confidence is not None or pad:
        raise BadValueError("a notebook reads its own points; give these options with a video")
    else:
        open_notebook(video)


@app.command()
def render(
    recipe: Annotated[Path, typer.Argument(help="A recipe file, or a lab file.")],
    inputs: Annotated[list[Path], typer.Argument(help="Videos, and folders of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    points: Annotated[
        str | None, Option(help="Each input's track file, as '{stem}DLC*.csv'.")
    ] = None,
    min_confidence: Annotated[float | None, Option(help="Points below it are unknown.")] = None,
    max_gap: Annotated[int, Option(help="Interpolate gaps of up to this many frames.")] = 0,
    pad: Annotated[bool, Option("--pad", help="Accept track files that end early.")] = False,
    points_format: Annotated[str, Option(help="csv, deeplabcut or coco.")] = "csv",
    like: Annotated[
        Path | None, Option(help="Rescale from the video the recipe was made on.")
    ] = None,
    format: Annotated[str, Option(help="mp4, webm, mkv, gif, webp or npy.")] = "mp4",
    quality: Annotated[float | None, Option(min=1, max=100, help="80 unless given.")] = None,
    seed: _Seed = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace other files in the way.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check everything, write nothing.")] = False,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    ray: Annotated[
        str, Option(metavar="[ADDRESS]", help="Run on Ray: a cluster, or its own.")
    ] = "",
) -> None:
    """Apply a recipe to many videos. A rerun skips what is finished."""
    options = dict(locals())
    from vidlab.batch.files import render_files

    summary = render_files(**options)
    typer.echo(summary)
    raise typer.Exit(1 if summary.failed else 0)


@app.command()
def export(
    recipe: Annotated[Path, typer.Argument(help="A recipe file, or a lab file.")],
    video: Annotated[Path | None, typer.Argument(help="The clip; dali and opencv need it.")] = None,
    target: Annotated[str, Option("--target", "-t", help="vidlab, dali or opencv.")] = "vidlab",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A script; else it prints.")
    ] = None,
    points: Annotated[Path | None, Option(help="The video's track file.")] = None,
    bake: Annotated[bool, Option("--bake", help="Freeze random and point-driven values.")] = False,
    seed: _Seed = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the script.")] = False,
) -> None:
    """Write a recipe as Python. With a video, the vidlab target is a whole script."""
    from vidlab.batch.labels import load_any_recipe, with_lab_points, with_track_file
    from vidlab.export.script import script

    steps, stored_seed, lab_file = load_any_recipe(recipe)
    seed = stored_seed if seed is None else seed
    clip = None if video is None else vidlab.open(video)
    if clip is not None and points:
        clip = with_track_file(clip, points)
    elif clip is not None and lab_file:
        clip = with_lab_points(clip, lab_file)
    if clip is not None and target == "vidlab" and not bake:
        code = script(clip, steps, seed)
    else:
        code = steps.to_code(target, clip, bake=bake, seed=seed)
    if output is None:
        typer.echo(code, nl=False)
    else:
        code.save(output, overwrite=overwrite)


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


def _with_ray_address(words: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ray gets one here."""
    return [
        "--ray=local" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


def main() -> None:
    try:
        app(_with_ray_address(sys.argv[1:]), prog_name="vidlab")
    except VidlabError as error:
        sys.exit(f"vidlab: {error}")
