"""Prints the tables of docs/speed.md, and with --write puts them there."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import vidlab as vl
from benchmarks import (
    chart,
    cpu,
    growth,
    long_files,
    previews,
    track_files,
    tracking,
    wide_files,
    wide_render,
)
from benchmarks.measure import markdown
from vidlab import devices
from vidlab.parallel import core_count

DOCS = Path(__file__).parents[1] / "docs"


def _gpu_tables(footage: vl.Clip, write: bool) -> dict[str, Callable[[Path], str]]:
    from benchmarks import gpu

    def headline(scratch: Path) -> str:
        rows = list(gpu.rows(footage, scratch))
        if write:
            (DOCS / "images" / "speed.svg").write_text(chart.svg(rows), encoding="utf-8")
        return markdown(rows)

    return {
        "headline": headline,
        "loader": lambda scratch: markdown(list(gpu.loader_rows(footage, scratch))),
        "many": lambda scratch: markdown(list(gpu.many_files_rows(footage, scratch))),
    }


def _tables(footage: vl.Clip, device: str, write: bool) -> dict[str, Callable[[Path], str]]:
    tables: dict[str, Callable[[Path], str]] = {
        "previews": lambda scratch: markdown(list(previews.rows(footage, scratch))),
        "steps": lambda _: markdown(list(wide_render.rows(device)), worst_first=True),
        "files": lambda scratch: markdown(
            list(wide_files.rows(footage, scratch, device)), worst_first=True
        ),
        "long": lambda scratch: markdown(list(long_files.rows(footage, scratch, device))),
    }
    if device != "cpu":
        return _gpu_tables(footage, write) | tables
    return {
        "headline": lambda scratch: markdown(list(cpu.rows(footage, scratch))),
        "growth": lambda scratch: growth.table(footage, scratch),
        "tracks": lambda scratch: markdown(list(track_files.rows(scratch)), worst_first=True),
        "tracking": lambda scratch: tracking.table(footage, scratch),
    } | tables


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Tables; all by default.")] = None,
    footage: Annotated[Path | None, typer.Option(help="A video; vl.demo() by default.")] = None,
    write: Annotated[bool, typer.Option(help="Put the tables into docs/speed.md.")] = False,
) -> None:
    """Time vidlab beside its peers, on the GPU if there is one."""
    device = devices.resolve("auto")
    clip = (vl.open(footage) if footage else vl.demo())[:240].load()
    tables, page = _tables(clip, device, write), DOCS / "speed.md"
    if unknown := set(names or ()) - set(tables):
        raise typer.BadParameter(f"{unknown.pop()} is none of {', '.join(tables)}")
    machine = f"{core_count()} CPU cores"
    if device != "cpu":
        from benchmarks import gpu

        machine = f"{gpu.machine()} and {machine}"
    for name in names or tables:
        with tempfile.TemporaryDirectory() as scratch:
            text = f"{tables[name](Path(scratch))}\n\nOn {machine}."
        print(f"{name}\n\n{text}\n", flush=True)
        if write:
            mark = f"<!-- {device.split(':')[0]} {name} -->\n"
            before, _, after = re.split(
                f"{mark}(.*?)<!-- end -->", page.read_text(encoding="utf-8"), flags=re.DOTALL
            )
            page.write_text(f"{before}{mark}{text}\n<!-- end -->{after}", encoding="utf-8")


typer.run(main)
