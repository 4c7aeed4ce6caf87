"""Frames go to and from other libraries without a copy. `make test-peers` installs those."""

import gc
import os

import numpy as np
import pytest
from reference import noise

import vidlab as vl

FRAMES = noise(4, 32, 48)
FLIP = vl.Recipe(vl.Flip())


def address(array):
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


@pytest.fixture(params=["native", "torch", "jax", "tensorflow"])
def library(request, device):
    """How a library takes DLPack, and gives its tensor's values."""
    if request.param == "native":
        xp = np if device == "cpu" else pytest.importorskip("cupy")
        return xp.from_dlpack, vl.devices.to_host
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return module.from_dlpack, lambda tensor: tensor.cpu().numpy()
    if request.param == "jax":
        return module.numpy.from_dlpack, np.asarray
    return lambda clip: module.experimental.dlpack.from_dlpack(clip.__dlpack__()), np.asarray


def test_a_tensor_outlives_its_clip(library, device):
    take, values = library
    tensor = take(FLIP(vl.Clip(FRAMES).to(device)))
    gc.collect()
    vl.Clip(255 - FRAMES).to(device).array()
    assert np.array_equal(values(tensor), FRAMES[:, :, ::-1])


def test_there_and_back_is_the_same_memory(library, device):
    loaded = FLIP(vl.Clip(FRAMES).to(device)).load()
    place, back = address(loaded.array()), vl.Clip(library[0](loaded))
    del loaded
    gc.collect()
    assert address(back.array()) == place
    assert np.array_equal(FLIP(back).numpy(), FRAMES)


def test_slow_work_on_other_streams_is_waited_for(gpu):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    frames = torch.zeros((30, 720, 1280, 3), dtype=torch.uint8, device="cuda")
    slow = vl.Recipe(vl.GaussianBlur(40), vl.Color(0.5))
    for level in (40, 80, 120):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            clip = vl.Clip(frames.fill_(level))
        with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
            result = torch.from_dlpack(slow(clip))
            assert (result.min().item(), result.max().item()) == (level // 2, level // 2)
