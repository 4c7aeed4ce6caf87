import os
import signal

import pytest

from vidlab import devices


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests that would skip")
    parser.addoption("--footage", help="a 720p video of 240 frames or more, in place of the demo")


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell's background jobs start with it ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _need(request, obstacle):
    if obstacle:
        (pytest.fail if request.config.getoption("--require-gpu") else pytest.skip)(obstacle)


@pytest.fixture(scope="session")
def gpu(request):
    _need(request, devices.cuda_obstacle())
    return "cuda"


@pytest.fixture(scope="session")
def nvdec(request, gpu):
    from vidlab.media.nvdec import load_obstacle

    _need(request, load_obstacle())
    return gpu


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def footage(request):
    """The path of natural-looking 720p video."""
    from vidlab.media.demo import demo_video

    return request.config.getoption("--footage") or demo_video()
