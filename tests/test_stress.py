"""Worker processes, Ctrl+C, a home that cannot be written, and a GPU with little room."""

import _thread
import multiprocessing
import os
import platform
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from reference import noise

import vidlab as vl
from vidlab.devices import to_host
from vidlab.parallel import run_all

TURN = vl.Recipe(vl.Rotate(vl.Expr("30 * t")), vl.GaussianBlur(1))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_worker_processes_render_what_their_parent_does(start, footage):
    parts = TURN(vl.open(footage, device="cpu")[:40].resize(160)).sequences(10)
    wanted = [part.numpy() for part in parts]
    with multiprocessing.get_context(start).Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(vl.Clip.numpy, parts).get(120), wanted)


LONG_CALLS = {
    "numpy": lambda clip, _: clip.numpy(),
    "track": lambda clip, _: vl.track(clip),
    "save": lambda clip, folder: clip.save(folder / "a.mp4"),
    "tfrecord": lambda clip, folder: vl.write_tfrecord(folder / "a.tfrecord", clip.sequences(50)),
    "loader": lambda clip, _: [len(each) for each in vl.Loader([clip], length=5, batch_size=2)],
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_ends_a_long_call_and_leaves_nothing(call, footage, device, tmp_path):
    source = vl.open(footage, device=device).resize(64)
    before = to_host(source[100])
    clip = vl.concat([vl.open(footage, device=device).resize(64) for _ in range(100)])
    interrupt = threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        interrupt.start()
        LONG_CALLS[call](clip, tmp_path)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("vidlab")]
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(to_host(source[100]), before)


def test_a_shrunk_clip_streams_in_chunks_that_are_quick_to_decode(footage):
    assert len(next(vl.open(footage, device="cpu").resize(16).chunks())) < 200


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="counts on glibc's malloc")
def test_a_new_process_takes_no_new_pages_for_each_frame():
    code = """import resource, numpy as np, vidlab as vl
clip = vl.Clip(np.zeros((300, 240, 320, 3), np.uint8)).to("cpu").resize(500, 500)
clip[0]
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for number in range(len(clip)):
    clip[number]
print((resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before) / len(clip))"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 20


def test_a_home_that_cannot_be_written(device, tmp_path):
    (home := tmp_path / "home").touch()  # a file, as permissions would not stop root
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "VIDLAB_", "CUPY_"))}
    code = f"""import vidlab as vl
lab = vl.Lab(vl.demo()[:2].to({device!r}))
lab.recipe = vl.Recipe(vl.Rotate(5))
print(lab.result.numpy().shape)"""
    printed = subprocess.check_output([sys.executable, "-c", code], env=kept | {"HOME": str(home)})
    assert printed.strip().endswith(b"(2, 720, 1280, 3)")


def test_a_gpu_with_little_room_says_so_and_goes_on(gpu, footage):
    import cupy

    pool, clip = cupy.get_default_memory_pool(), TURN(vl.open(footage, device=gpu))
    wanted = clip[:4].numpy()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + (100 << 20))
    try:
        with pytest.raises(vl.VidlabError, match="GB of memory"):
            clip.array()
        np.testing.assert_array_equal(clip[:4].numpy(), wanted)
    finally:
        pool.set_limit(0)


def test_ctrl_c_while_a_thread_starts_leaves_none(monkeypatch):
    start = threading.Thread.start

    def interrupted(thread):
        start(thread)
        raise KeyboardInterrupt

    def slow():
        time.sleep(0.2)
        yield

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_all([slow(), slow()], 2)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("vidlab")]


def test_opencv_keeps_its_thread_count_through_renders_on_many_threads(monkeypatch):
    monkeypatch.setattr("vidlab.render.jobs.core_count", lambda: 8)
    clip, before = TURN(vl.Clip(noise(24, 300, 400))), cv2.getNumThreads()
    wanted = clip.numpy()
    cv2.setNumThreads(8)
    try:
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda _: clip.numpy(), range(9)))
        assert cv2.getNumThreads() == 8
    finally:
        cv2.setNumThreads(before)
    assert all(np.array_equal(each, wanted) for each in results)
