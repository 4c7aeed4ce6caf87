"""vl.render_files: one recipe on many files, on this machine or on Ray."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vidlab import devices, opening
from vidlab.batch.job import Job, Outcome
from vidlab.batch.labels import load_any_recipe
from vidlab.batch.tasks import Task, find_tasks
from vidlab.clip import Clip
from vidlab.errors import BadValueError, brief
from vidlab.files import PathLike
from vidlab.media.encoders import FORMATS
from vidlab.parallel import core_count, threads
from vidlab.points.writing import suffix_of
from vidlab.progress import Progress, reporting
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.scene import checked_seed


@dataclass(frozen=True)
class Summary:
    outcomes: list[Outcome]  # in the order of the inputs

    def _with(self, state: str) -> dict[Path, str]:
        return {each.source: each.detail for each in self.outcomes if each.state == state}

    @property
    def failed(self) -> dict[Path, str]:
        """Each input that failed, with its error."""
        return self._with("failed")

    def __str__(self) -> str:
        lines = [f"{source} -> {video}" for source, video in self._with("planned").items()]
        lines += [f"{each.source}: points from {each.lab}" for each in self.outcomes if each.lab]
        lines += [f"failed: {source}: {error}" for source, error in self.failed.items()]
        done = "planned" if self._with("planned") else "rendered"
        counts = (f"{len(self._with(state))} {state}" for state in (done, "skipped", "failed"))
        return "\n".join([*lines, ", ".join(counts)])


def render_files(
    recipe: Recipe | PathLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    points: str | None = None,
    min_confidence: float | None = None,
    max_gap: int = 0,
    pad: bool = False,
    points_format: str = "csv",
    like: Clip | PathLike | None = None,
    format: str = "mp4",
    quality: float | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    device: str = "auto",
    ray: str | bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Write a video, and its moved points, for each file; folders are searched for videos.

    A rerun skips what is finished. A file that fails is in the summary and stops no other.
    `ray` is True for a Ray of this machine's own, or a cluster's address. docs/scale.md has more.
    """
    if (suffix := f".{format}") not in (*FORMATS, ".npy"):
        raise BadValueError(
            f"the format is one of {', '.join(s[1:] for s in FORMATS)} or npy, not {brief(format)}"
        )
    folder = Path(output).expanduser().absolute()
    made_on = like if isinstance(like, Clip | None) else opening.open(like, device="cpu")
    steps, stored_seed, lab = (
        (recipe, 0, None) if isinstance(recipe, Recipe) else load_any_recipe(recipe)
    )
    job = Job(
        steps,
        lab,
        folder,
        points,
        min_confidence,
        max_gap,
        pad,
        points_format,
        suffix_of(points_format),
        None if made_on is None else made_on.shape[:3],
        suffix,
        quality,
        checked_seed(stored_seed if seed is None else seed),
        overwrite,
        dry_run,
    )
    tasks = find_tasks([inputs] if isinstance(inputs, str | os.PathLike) else inputs, folder)
    # Progress goes by bytes of input, which tell the time left better than files do.
    weights = {
        task.source: max(1, task.source.stat().st_size if task.source.is_file() else 0)
        for task in tasks
    }
    shares, outcomes, lock, done = dict.fromkeys(weights, 0), {}, threading.Lock(), 0
    with reporting(
        progress, sum(weights.values()), f"{len(tasks)} file{'s' * (len(tasks) > 1)}", "B"
    ) as report:

        def advance(source: Path, share: float) -> None:
            nonlocal done
            with lock:
                done += (now := round(share * weights[source])) - shares[source]
                shares[source] = now
                report(done)

        if ray and not dry_run:
            from vidlab.batch.on_ray import run_on_ray

            finished = run_on_ray(job, tasks, device, "local" if ray is True else ray)
        else:
            finished = _run_here(job, tasks, device, advance)
        with closing(finished):
            for outcome in finished:
                outcomes[outcome.source] = outcome
                advance(outcome.source, 1)
    return Summary([outcomes[task.source] for task in tasks])


def _run_here(
    job: Job, tasks: list[Task], device: str, advance: Callable[[Path, float], None]
) -> Generator[Outcome, None, None]:
    """On threads, since decoding, rendering and encoding all run outside the interpreter's lock."""
    places = [devices.resolve(device)]
    if places != ["cpu"] and ":" not in device:
        places = [f"cuda:{number}" for number in range(devices.gpu_count())]
    turns, own, stop = itertools.cycle(places), threading.local(), threading.Event()

    def run(task: Task) -> Outcome:
        def progress(done: int, total: int) -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            advance(task.source, done / total)

        return job.run(task, own.device, progress)

    workers = max(2, len(places), core_count() // 2)
    with threads(workers, lambda: setattr(own, "device", next(turns))) as pool:
        try:
            for future in as_completed([pool.submit(run, task) for task in tasks]):
                yield future.result()
        finally:
            stop.set()
