"""Reading and writing each kind of file, and starting up."""

from __future__ import annotations

import compileall
import functools
import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from PIL import Image

import vidlab as vl
from benchmarks.measure import Row, beside, timed
from benchmarks.workloads import h264_file
from vidlab.arrays import Pixels, Size


def rows(footage: vl.Clip, scratch: Path, device: str) -> Iterator[Row]:
    yield from _reading(footage, scratch, device)
    yield from _writing(footage[:30].resize(640, 360).to(device).load(), scratch)
    if device == "cpu" and shutil.which("ffmpeg"):
        yield _hdr(scratch / "30.mp4")
    compileall.compile_dir(Path(vl.__file__).parent, quiet=1)  # as installing it does
    yield _command_line(scratch / "30.mp4", device)
    first = f"vl.Recipe(vl.Rotate(9))(vl.open({str(scratch / '30.mp4')!r}, device={device!r}))[0]"
    libraries = "import av, cv2" if device == "cpu" else "import av, cupy; cupy.zeros(1)"
    for work, code, peer in (
        ("`import vidlab`", "", "import av, cv2"),
        ("A new process, to its first frame", first, libraries),
    ):
        yield beside(work, _python(f"import vidlab as vl; {code}"), f"`{peer}`", _python(peer))
    if device == "cpu":
        by_hand = (
            f"{libraries}; frame = next(av.open({str(scratch / '30.mp4')!r}).decode(video=0)); "
            "turn = cv2.getRotationMatrix2D((640, 360), 9, 1); "
            "cv2.warpAffine(frame.to_ndarray(format='rgb24'), turn, (1280, 720))"
        )
        ours = _python(f"import vidlab as vl; {first}")
        yield beside("A new process, to its first frame", ours, "PyAV + OpenCV", _python(by_hand))


def _run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def _hdr(source: Path) -> Row:
    tags = "-color_trc", "arib-std-b67", "-colorspace", "bt2020nc", "-color_primaries", "bt2020"
    path = source.with_name("hlg.mp4")
    _run("ffmpeg", "-i", source, "-pix_fmt", "yuv420p10le", "-preset", "veryfast", *tags, path)
    tone_map = (
        "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius,"
        "zscale=t=bt709,format=rgb24"
    )
    return beside(
        "Read 120 × 720p of HLG, tone-mapped",
        lambda: vl.open(path, device="cpu").numpy(),
        "ffmpeg",
        lambda: _run("ffmpeg", "-i", path, "-vf", tone_map, "-f", "null", "-"),
    )


def _command_line(source: Path, device: str) -> Row:
    vl.Recipe(vl.Rotate(9)).save(recipe := source.with_name("turn.json"))

    def with_vidlab() -> None:
        options = "-o", tempfile.mkdtemp(dir=source.parent), "--device", device
        _run(sys.executable, "-m", "vidlab", "render", recipe, source, *options)

    work = "`vidlab render`: 120 × 720p, turned, to MP4"
    if not shutil.which("ffmpeg"):
        return Row(work, timed(with_vidlab))
    ffmpeg = "ffmpeg", "-y", "-i", source, "-vf", "rotate=-9*PI/180", "-preset", "veryfast"
    turned = source.with_name("turned.mp4")
    return beside(work, with_vidlab, "ffmpeg", lambda: _run(*ffmpeg, "-crf", 18, turned))


def _python(code: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-c", code], check=True)


def _reading(footage: vl.Clip, scratch: Path, device: str) -> Iterator[Row]:
    def with_vidlab(path: Path, size: Size | None = None) -> None:
        clip = vl.open(path, device=device)
        vl.devices.to_host((clip.resize(*size) if size else clip).array()[-1])

    def with_pyav(path: Path, size: Size = (1280, 720)) -> None:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            out = np.empty((120, size[1], size[0], 3), np.uint8)
            for frame, into in zip(container.decode(video=0), out, strict=True):
                into[:] = frame.to_ndarray(width=size[0], height=size[1], format="rgb24")

    for group in (120, 1, 30):
        path = h264_file(footage, scratch / f"{group}.mp4", 720, length=120, group=group)
        ours, theirs = (functools.partial(call, path) for call in (with_vidlab, with_pyav))
        yield beside(f"Read 120 × 720p, a keyframe every {group}", ours, "PyAV", theirs)

    ours, theirs = (functools.partial(call, path, (224, 224)) for call in (with_vidlab, with_pyav))
    yield beside("Read 120 × 720p, resized to 224×224", ours, "PyAV", theirs)

    picks = np.random.default_rng(0).permutation(120)[:12]

    def seeking() -> None:
        capture = cv2.VideoCapture(str(path))
        for pick in picks.tolist():
            capture.set(cv2.CAP_PROP_POS_FRAMES, pick)
            capture.read()

    def one_by_one(picks: Iterable[int]) -> None:
        clip = vl.open(path, device=device)
        for pick in picks:
            vl.devices.to_host(clip[pick])

    yield beside("Read 12 random frames, one by one", lambda: one_by_one(picks), "OpenCV", seeking)
    work = "Read 120 × 720p in order, by `clip[i]`"
    yield beside(work, lambda: one_by_one(range(120)), "PyAV", lambda: with_pyav(path))


def _with_pyav(frames: Pixels, path: Path, codec: str, pixels: str, **options: str) -> None:
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(codec, 25, options, pix_fmt=pixels)
        stream.height, stream.width = frames.shape[1:3]
        stream.codec_context.thread_type = "AUTO"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))


def _with_pillow(frames: Pixels, kind: str) -> None:
    first, *rest = map(Image.fromarray, frames)
    first.save(io.BytesIO(), kind, save_all=True, append_images=rest)


def _flushed_npy(frames: Pixels, path: Path) -> None:
    with path.open("wb") as file:
        np.save(file, frames)
        file.flush()
        os.fsync(file.fileno())


def _writing(clip: vl.Clip, scratch: Path) -> Iterator[Row]:
    frames, other = clip.numpy(), scratch / "peer.mkv"
    pyav = functools.partial(_with_pyav, frames, other)
    vp9 = {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"}
    peers: dict[str, tuple[str, Callable[[], object]]] = {
        "a.mp4": ("PyAV", lambda: pyav("libx264", "yuv420p", preset="veryfast", crf="18")),
        "a.webm": ("PyAV", lambda: pyav("libvpx-vp9", "yuv420p", **vp9)),
        "a.mkv": ("PyAV", lambda: pyav("ffv1", "bgr0")),
        "a.gif": ("Pillow", lambda: _with_pillow(frames, "gif")),
        "a.webp": ("Pillow", lambda: _with_pillow(frames, "webp")),
        "a.npy": ("NumPy", lambda: np.save(scratch / "peer.npy", frames)),
        "b.npy": ("NumPy, flushed", lambda: _flushed_npy(frames, scratch / "flushed.npy")),
        "folder": ("OpenCV", lambda: [cv2.imwrite(str(scratch / "p.png"), f) for f in frames]),
    }
    for name, (peer, call) in peers.items():
        save = functools.partial(
            clip.save, scratch / name, overwrite=True, audio=False, progress=lambda *_: None
        )
        yield beside(f"Write 30 × 640×360 as {name.split('.')[-1]}", save, peer, call)

    yield beside(
        "Read 30 × 640×360 from npy",
        lambda: vl.open(scratch / "a.npy", device=clip.device).numpy(),
        "NumPy",
        lambda: np.load(scratch / "a.npy"),
    )

    path, jpegs = scratch / "a.tfrecord", [cv2.imencode(".jpg", frame)[1] for frame in frames]
    yield beside(
        "Write 240 × 640×360 as TFRecord",
        lambda: vl.write_tfrecord(path, [clip] * 8, overwrite=True),
        "OpenCV's JPEG alone",
        lambda: [cv2.imencode(".jpg", frame) for frame in [*frames] * 8],
    )
    yield beside(
        "Read 240 × 640×360 from TFRecord",
        lambda: [each.numpy() for each, _ in vl.read_tfrecord(path)],
        "OpenCV's JPEG alone",
        lambda: [cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in jpegs * 8],
    )
