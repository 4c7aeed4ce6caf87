"""What works on this machine, and the command that mends what does not."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import Literal, NamedTuple

import vidlab
from vidlab import devices
from vidlab.errors import VidlabError

_OPENCVS = tuple(f"opencv{a}-python{b}" for a in ("", "-contrib") for b in ("", "-headless"))
_CUPYS = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
_PIP = f"{sys.executable} -m pip"


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]
    subject: str
    text: str
    mend: str = ""


def examine(file: Path | None = None) -> Iterator[Finding]:
    yield Finding("ok", "vidlab", f"{vidlab.__version__} on Python {sys.version.split()[0]}")
    yield Finding("ok", "PyAV", metadata.version("av"))
    yield _opencv()
    yield from _widgets()
    yield from _gpu()
    if file is not None:
        yield _decoder(file)


def _installed(names: tuple[str, ...]) -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in names}
    return {name: package.version for name, package in found.items() if package}


def _listed(packages: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in packages.items())


def _opencv() -> Finding:
    packages = _installed(_OPENCVS)
    mend = f"{_PIP} install 'opencv-python-headless>=5'"
    if packages:
        mend = f"{_PIP} uninstall -y {' '.join(packages)} && {mend}"
    if len(packages) > 1:
        return Finding("fault", "OpenCV", f"{_listed(packages)} clash over one cv2 folder", mend)
    try:
        import cv2
    except ImportError as error:
        return Finding("fault", "OpenCV", f"it does not load: {error}", mend)
    if int(cv2.__version__.split(".")[0]) < 5:
        return Finding("fault", "OpenCV", f"{cv2.__version__} warps up to 4 levels off", mend)
    return Finding("ok", "OpenCV", cv2.__version__)


def _widgets() -> Iterator[Finding]:
    needed = ("anywidget", "ipywidgets", "jupyterlab_widgets")
    packages = _installed(needed)
    if missing := [name for name in needed if name not in packages]:
        mend = f"{_PIP} install {' '.join(missing)}"
        yield Finding("fault", "Widget", f"{', '.join(missing)} is missing", mend)
    elif not (resources.files("vidlab") / "lab" / "static").is_dir():
        yield Finding("fault", "Widget", "its front end is not built", "make bundle")
    else:
        yield Finding("ok", "Widget", _listed(packages))
    if hosts := _installed(("jupyterlab", "notebook", "marimo")):
        yield Finding("ok", "Notebook", _listed(hosts))
    else:
        yield Finding(
            "note", "Notebook", "JupyterLab is not installed", f"{_PIP} install jupyterlab"
        )


def driver_cuda_version() -> tuple[int, str] | None:
    """The newest major CUDA version that the driver runs, and the driver's own version."""
    if not (smi := shutil.which("nvidia-smi")):
        return None
    report = subprocess.run([smi], capture_output=True, text=True, check=False).stdout
    cuda = re.search(r"CUDA (?:UMD )?Version: (\d+)", report)
    driver = re.search(r"NVIDIA-SMI ([\d.]+)", report)
    return (int(cuda[1]), driver[1]) if cuda and driver else None


def _gpu() -> Iterator[Finding]:
    driver, obstacle = driver_cuda_version(), devices.cuda_obstacle()
    if driver is None and obstacle:
        yield Finding("note", "GPU", "no NVIDIA driver answers, so vidlab runs on the CPU")
        return
    major = min(driver[0], 13) if driver else 13
    if driver:
        state: Literal["ok", "fault"] = "ok" if major >= 12 else "fault"
        mend = "" if major >= 12 else "install NVIDIA driver 525 or later"
        yield Finding(state, "Driver", f"{driver[1]}, for CUDA {driver[0]}", mend)
    cupys = _installed(_CUPYS)
    if obstacle or len(cupys) > 1:
        mend = f"{_PIP} install 'cupy-cuda{max(major, 12)}x[ctk]'"
        mend = f"{_PIP} uninstall -y {' '.join(cupys)} && {mend}" if cupys else mend
        yield Finding("fault", "CuPy", obstacle or f"{_listed(cupys)} clash", mend)
    if not obstacle:
        yield from _cards()


def _cards() -> Iterator[Finding]:
    import cupy
    import numpy as np

    from vidlab.media import nvdec

    yield Finding("ok", "CuPy", cupy.__version__)
    for number in range(devices.gpu_count()):
        card, device = cupy.cuda.runtime.getDeviceProperties(number), f"cuda:{number}"
        name = f"{device}, {card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"
        try:
            vidlab.Clip(np.zeros((1, 8, 8), np.uint8)).to(device).numpy()
        except Exception as error:
            mend = f"{_PIP} install --upgrade '{next(iter(_installed(_CUPYS)), 'cupy')}[ctk]'"
            yield Finding("fault", "GPU", f"{name}: kernels do not run: {error}", mend)
            continue
        yield Finding("ok", "GPU", name)
        in_container = "in a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video"
        if obstacle := nvdec.load_obstacle():
            mend = (
                in_container
                if _installed(("PyNvVideoCodec",))
                else f"{_PIP} install PyNvVideoCodec"
            )
            yield Finding("fault", "NVDEC", f"{obstacle}; PyAV decodes instead", mend)
        elif codecs := nvdec.supported_codecs(device):
            yield Finding("ok", "NVDEC", ", ".join(codecs))
        else:
            yield Finding("fault", "NVDEC", "it takes no codec; PyAV decodes instead", in_container)


def _decoder(file: Path) -> Finding:
    from vidlab.media.reader import VideoSource

    try:
        clip = vidlab.open(file)
        clip[-1]
    except VidlabError as error:
        return Finding("fault", "File", str(error))
    facts = f"{file}: {len(clip)} frames of {clip.width}×{clip.height} at {clip.fps:.5g} fps"
    if clip.video is None:
        return Finding("ok", "File", f"{facts}; stills, which need no video decoder")
    kind, codec = VideoSource(clip.video).hardware(clip.device), clip.video.setup.codec
    if isinstance(kind, str):
        return Finding("ok", "File", f"{facts}; PyAV decodes its {codec}, because {kind}")
    return Finding("ok", "File", f"{facts}; NVDEC decodes it, because the card takes this {codec}")
