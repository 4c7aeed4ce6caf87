"""Running a many-file job on Ray: an actor a GPU, or one for every two cores without any."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from vidlab.batch.job import Job, Outcome
from vidlab.batch.tasks import Task
from vidlab.errors import VidlabError

_RETRIES = 3
_FILES_A_GPU = 4  # at once, since encoding on the CPU is slower than the GPU's part
_CORES_AN_ACTOR = 2


class _Worker:
    def __init__(self, job: Job, device: str) -> None:
        self._job, self._device = job, device

    def ready(self) -> None:
        """Returns once the actor has a place in the cluster."""

    def run(self, task: Task) -> Outcome:
        return self._job.run(task, self._device)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if address == "local":
        # Ray reads these as it is imported. Without the first it listens on every interface.
        os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    try:
        import ray
    except ImportError as error:
        raise VidlabError(f"this needs vidlab's ray extra ({error})") from None
    if ray.is_initialized():
        yield ray
        return
    if address == "local":
        sys.modules["ray._private.ray_constants"].ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]
    options = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, logging_level="warning", **options)
    except (ConnectionError, ValueError) as error:
        raise VidlabError(f"cannot reach Ray at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def run_on_ray(
    job: Job, tasks: list[Task], device: str, address: str
) -> Generator[Outcome, None, None]:
    """Every node must see the inputs and the output folder at the same paths."""
    with _connected(address) as ray:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        count = 0 if device == "cpu" else int(sum(node.get("GPU", 0) for node in nodes))
        if count:
            needs, at_once, device = {"num_gpus": 1, "num_cpus": 0}, _FILES_A_GPU, "cuda"
        elif device.startswith("cuda"):
            raise VidlabError(f"device={device!r}, but Ray has no GPU")
        else:
            cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
            each = min(_CORES_AN_ACTOR, *cores)
            needs, at_once, device, count = (
                {"num_cpus": each},
                1,
                "cpu",
                sum(n // each for n in cores),
            )
        kind = ray.remote(
            max_restarts=-1, max_task_retries=_RETRIES, max_concurrency=at_once, **needs
        )(_Worker)
        actors = [kind.remote(job, device) for _ in range(min(count, len(tasks)))]
        try:
            yield from _share_out(ray, actors * at_once, tasks)
        finally:
            for actor in actors:
                ray.kill(actor)


def _share_out(ray: Any, seats: list[Any], tasks: list[Task]) -> Iterator[Outcome]:
    """Each file goes to the next free actor, and only to one that has started."""
    waiting, left = tasks[::-1], len(tasks)
    running: dict[Any, tuple[Any, Task | None]] = {
        actor.ready.remote(): (actor, None) for actor in seats
    }
    while left:
        for reference in ray.wait(list(running), timeout=1)[0]:
            actor, task = running.pop(reference)
            try:
                outcome = ray.get(reference)
            except ray.exceptions.RayError as error:
                if task is None:
                    raise VidlabError(f"a Ray worker does not start: {error}") from None
                outcome = Outcome(
                    task.source, "failed", f"its worker died {_RETRIES + 1} times: {error}"
                )
            if waiting:
                following = waiting.pop()
                running[actor.run.remote(following)] = actor, following
            if task is not None:
                left -= 1
                yield outcome
