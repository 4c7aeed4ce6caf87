"""The CUDA renderer: bring frames onto the GPU, then launch once a pass over the whole batch."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

from vidlab import devices, transfer
from vidlab.arrays import DeviceArray, Ints, Size
from vidlab.parallel import Task, run_all
from vidlab.picture import Surface
from vidlab.recipe.passes import Cover, Pass, Resample
from vidlab.render import cuda_convert, cuda_filter
from vidlab.render.jobs import Job, Pictures, join_chains, readings
from vidlab.render.kernel_cache import MAX_FRAMES_A_LAUNCH

SCRATCH_BYTES = 1 << 30  # for frames between passes; more are rendered in several waves


@dataclass
class _Frames:
    """Packed frames on the GPU, by address, and what is still to be done to them."""

    addresses: Ints
    passes: tuple[Pass, ...]
    outputs: Ints
    memory: Any = None  # keeps scratch frames alive


def render(jobs: Sequence[Job], out: cupy.ndarray, device: str) -> None:
    gpu = devices.gpu_number(device)
    for wave in _waves(jobs, device):
        gathered = [frames for frames in _gather(wave, out, device) if frames.passes]
        for frames in gathered if len(gathered) == 1 else _joined(gathered):
            _run(frames.passes, frames.addresses, frames.outputs, gpu)


def _joined(gathered: list[_Frames]) -> Iterator[_Frames]:
    """Those that one launch can take, as one."""
    alike: defaultdict[Hashable, list[_Frames]] = defaultdict(list)
    for frames in gathered:
        alike[tuple(each.layout for each in frames.passes)].append(frames)
    for group in alike.values():
        yield _Frames(
            np.concatenate([frames.addresses for frames in group]),
            join_chains([frames.passes for frames in group]),
            np.concatenate([frames.outputs for frames in group]),
        )


def _run(chain: tuple[Pass, ...], sources: Ints, outputs: Ints, gpu: int) -> None:
    passes = [part for each in chain for part in cuda_filter.launchable(each)]
    memory = None
    for count, spec in enumerate(passes, 1):
        last = count == len(passes)
        # Freed memory is only reused later on this stream, so the launch that reads it is safe.
        written, targets = (None, outputs) if last else _scratch(len(sources), spec.size)
        if isinstance(spec, Resample):
            cuda_convert.resample(spec, sources, targets, gpu)
        elif isinstance(spec, Cover):
            cuda_filter.cover(spec, sources, targets, gpu)
        else:
            cuda_filter.apply(spec, sources, targets, gpu)
        memory, sources = written, targets
    del memory


def _addresses(array: cupy.ndarray, rows: Ints) -> Ints:
    return array.data.ptr + rows * array.strides[0]


def _scratch(count: int, size: Size) -> tuple[cupy.ndarray, Ints]:
    memory = cupy.empty((count, size[1], size[0], 3), np.uint8)
    return memory, _addresses(memory, np.arange(count))


def _is_packed_on_gpu(view: DeviceArray) -> bool:
    return isinstance(view, cupy.ndarray) and view.strides[1:] == (3 * view.shape[2], 3, 1)


def _first_cut(job: Job) -> tuple[Resample, tuple[Pass, ...]]:
    """The resize that conversion can do on its way, and the passes after it."""
    if job.passes and isinstance(job.passes[0], Resample):
        return job.passes[0], job.passes[1:]
    size = job.source.size
    return Resample(size, size, (0, 0, *size)), job.passes


def _gather(jobs: Sequence[Job], out: cupy.ndarray, device: str) -> list[_Frames]:
    gathered, to_read = [], []
    for job in jobs:
        outputs, view = _addresses(out, job.slots), job.source.view(device)
        cut, rest = _first_cut(job)
        if view is None:
            memory, addresses = _scratch(len(outputs), cut.size) if rest else (None, outputs)
            gathered.append(_Frames(addresses, rest, outputs, memory))
            to_read.append(
                (job, cuda_convert.Converter(cut, devices.gpu_number(device)), addresses)
            )
        elif _is_packed_on_gpu(view):
            gathered.append(_Frames(_addresses(view, job.numbers), job.passes or (cut,), outputs))
        else:
            numbers, rows = np.unique(job.numbers, return_inverse=True)
            if isinstance(view, np.ndarray):
                packed = transfer.to_gpu(view, numbers)
            else:
                packed = cupy.ascontiguousarray(view[numbers])
            addresses = _addresses(packed, rows)
            gathered.append(_Frames(addresses, job.passes or (cut,), outputs, packed))
    if to_read:
        _read(to_read, device)
    return gathered


def _read(work: list[tuple[Job, cuda_convert.Converter, Ints]], device: str) -> None:
    """Decode on several threads. Afterwards the frames are ready on the current stream."""
    caller = cupy.cuda.get_current_stream()
    # The memory that decoders' streams write to may have been freed by work that is still queued.
    free = caller.record()

    def convert(converter: cuda_convert.Converter, addresses: Ints, pictures: Pictures) -> Task:
        outputs, pairs, last = addresses.tolist(), [], None
        try:
            for rows, (coding, samples) in pictures:
                if isinstance(samples, Surface):
                    address, stream, more = samples
                else:
                    with caller:
                        uploaded = cupy.cuda.alloc(sum(plane.nbytes for plane in samples))
                    transfer.write(uploaded, samples, caller)
                    address, stream, more = uploaded.ptr, caller, False
                pairs += [(address, outputs[row]) for row in rows]
                if more:
                    continue
                if stream is not last:
                    if last is not None:
                        last.synchronize()  # a frame may be written again, by the next decoder
                    (last := stream).wait_event(free)
                with stream:
                    converter(coding, stream is not caller, pairs)
                pairs.clear()
                yield
        finally:
            pictures.close()  # a traceback would keep it, and the decoder's seat with it
            if last is not None:
                last.synchronize()

    @contextlib.contextmanager
    def on_device() -> Iterator[None]:
        with devices.using(device):
            cupy.cuda.runtime.free(0)  # a new thread has no context until it calls the runtime
            yield

    runs, workers = readings([job for job, _, _ in work], device)
    tasks = [convert(*work[place][1:], pictures) for place, pictures in runs]
    run_all(tasks, workers, on_device, at_once=True)


def _waves(jobs: Sequence[Job], device: str) -> Iterator[list[Job]]:
    """Split the work so that the frames between passes take bounded memory."""
    wave: list[Job] = []
    room, frames = SCRATCH_BYTES, MAX_FRAMES_A_LAUNCH
    for job in jobs:
        cost, count = _scratch_bytes(job, device), len(job.numbers)
        if cost * count > room or count > frames:
            job = job.take(np.argsort(job.numbers, kind="stable"))
        while (fitting := min(frames, room // cost if cost else count)) < count:
            fitting = max(fitting, not wave)
            if fitting:
                wave.append(job.take(slice(fitting)))
                job, count = job.take(slice(fitting, None)), count - fitting
            yield wave
            wave, room, frames = [], SCRATCH_BYTES, MAX_FRAMES_A_LAUNCH
        if count:
            wave.append(job)
            room, frames = room - cost * count, frames - count
    if wave:
        yield wave


def _scratch_bytes(job: Job, device: str) -> int:
    """For one frame, at most."""
    source = job.source
    sizes = [part.size for each in job.passes for part in cuda_filter.launchable(each)][:-1]
    if source.held_on not in ("cpu", device):
        if job.passes and not isinstance(job.passes[0], Resample):
            sizes.append(source.size)
    elif source.held_on == "cpu" or not _is_packed_on_gpu(source.view(device)):
        sizes += [source.size] * 2
    return sum(3 * width * height for width, height in sizes)
