"""Batches for training."""

import contextlib
import gc
import itertools
import json
import os
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from reference import noise
from test_labels import labelled
from videos import Video, numbers

import vidlab as vl
from vidlab.devices import to_host
from vidlab.media.cursors import pool

KINDS = [
    Video(),
    Video(".mkv", "libx265", size=(240, 176)),
    Video(".avi", "mpeg4", count=21),
    Video(count=9),
]
JITTER = vl.Recipe(vl.Rotate(vl.Random(-2, 2, period=3)), vl.Color(vl.Random(0.9, 1)), fill="edge")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [str(KINDS[n % 4].write(folder, f"v{n}")) for n in range(7)]


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr("vidlab.batch.catalogue.WINDOW", 3)


def loader(files, device="cpu", **options):
    defaults = {"length": 8, "batch_size": 3, "size": (96, 64), "shuffle": True, "device": device}
    return vl.Loader(files, JITTER, **(defaults | options))


def sequences(batches):
    return [
        (f, int(n[0]))
        for batch in batches
        for f, n in zip(batch.files, batch.frame_numbers, strict=True)
    ]


def everything(files):
    return sorted((f, s) for n, f in enumerate(files) for s in range(0, KINDS[n % 4].count - 7, 8))


def test_batches_hold_the_right_frames_and_labels_and_are_never_written_over(files, device):
    batches = list(loader(files, device, labels=np.arange(7) * 10))
    assert sorted(sequences(batches)) == everything(files)
    for batch in batches:
        assert batch.labels.tolist() == [10 * files.index(file) for file in batch.files]
        assert list(map(numbers, to_host(batch.frames))) == batch.frame_numbers.tolist()
        again = JITTER(
            vl.open(batch.files[0], device=device)[batch.frame_numbers[0]].resize(96, 64),
            batch.seeds[0],
        )
        assert np.array_equal(again.numpy(), to_host(batch.frames)[0])
        assert vl.Clip(batch.frames[0]).device.startswith(device)


@pytest.mark.parametrize("shards", [2, 5, 30])
def test_shards_share_an_epoch_out_evenly(files, shards):
    loaders = [loader(files, shard=(rank, shards), size=(8, 8)) for rank in range(shards)]
    parts = [list(each) for each in loaders]
    assert {len(part) for part in parts} == {len(loaders[0])}
    seen = sequences(itertools.chain(*parts))
    assert sorted(set(seen)) == everything(files)
    assert len(seen) == -(-len(set(seen)) // shards) * shards


def test_order_changes_by_epoch_and_repeats_by_seed_at_any_batch_size(files):
    def epochs(**options):
        each = loader(files, size=(8, 8), **options)
        return [
            [(s, f.tobytes()) for b in each for s, f in zip(sequences([b]), b.frames, strict=True)]
            for _ in "12"
        ]

    first, second = epochs()
    assert [key for key, _ in first] != [key for key, _ in second]
    assert epochs(batch_size=5) == [first, second] != epochs(seed=1)
    assert sequences(loader(files, shuffle=False)) == sorted(everything(files))


@pytest.mark.parametrize("taken", range(5))
def test_a_resumed_run_gives_the_same_batches(files, taken):
    def digest(batches):
        return [(sequences([batch]), batch.frames.tobytes()) for batch in batches]

    whole, first, resumed = (loader(files, shard=(rank, 2), size=(8, 8)) for rank in (1, 0, 1))
    for each in (whole, first):
        each.set_epoch(4)
    list(itertools.islice(first, taken))
    resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
    resumed.set_epoch(4)
    assert digest(resumed) == digest(whole)[taken:]
    assert digest(resumed) == digest(whole)
    with pytest.raises(vl.VidlabError, match="other sources"):
        loader(files[1:]).load_state_dict(first.state_dict())


@pytest.mark.parametrize(
    "step",
    [vl.Rotate(vl.Random(-9, 9)), vl.Stabilize(model="translation"), vl.Flip(vl.Chance(0.5))],
)
def test_clips_bring_their_labels(device, step):
    clip = labelled(device).with_points({"p": vl.Track({0: (50, 40), 5: (60, 45)})}).load()
    recipe = vl.Recipe(step, vl.Translate(vl.Expr("30 * seconds")))
    (batch,) = vl.Loader([clip, clip], recipe, length=3, batch_size=4)
    assert batch.files == [None] * 4
    for index, part in enumerate(clip.sequences(3) * 2):
        wanted = recipe(part, batch.seeds[index])
        assert np.array_equal(to_host(batch.frames[index]), wanted.numpy())
        assert np.array_equal(to_host(batch.masks[index]), wanted.masks)
        np.testing.assert_allclose(batch.points["p"][index], wanted.points["p"])
        np.testing.assert_allclose(batch.boxes["a"][index], wanted.boxes["a"])


def test_bad_files_stop_it_by_name_or_are_listed(files, device, tmp_path):
    (text := tmp_path / "text.mp4").write_text("no video")
    cut = Video(muxer_options={"movflags": "+faststart"}).write(tmp_path, "cut")
    os.truncate(cut, cut.stat().st_size - 200)
    bad = [
        str(path)
        for path in (text, cut, Video(count=3).write(tmp_path, "short"), tmp_path / "gone.mp4")
    ]
    for path in bad:
        with pytest.raises(vl.VidlabError, match=Path(path).name):
            list(loader([*files, path], device))
    lenient = loader([*bad, *files], device, on_error="skip")
    assert sorted(sequences(lenient)) == everything(files)
    assert sorted(lenient.skipped) == sorted(bad)


def test_a_file_that_goes_bad_in_mid_run_is_stood_in_for(files, tmp_path):
    path = Video(count=9).write(tmp_path)
    lenient = loader([path, *files], on_error="skip", shuffle=False)
    count = len(lenient)
    path.write_text("replaced")
    assert len(list(lenient)) == count
    assert list(lenient.skipped) == [str(path)]


def test_mixed_sizes_need_a_size(files):
    with pytest.raises(vl.VidlabError, match=r"v1\.mkv.*240×176.*size="):
        list(loader(files, size=None, shuffle=False))


def test_it_starts_without_opening_every_file(files):
    lazy = loader([*files, *(f"missing{n}.mp4" for n in range(100_000))], shuffle=False)
    assert len(next(iter(lazy))) == 3


@pytest.mark.parametrize("error", [None, RuntimeError])
def test_leaving_early_leaves_nothing_behind(files, device, error):
    def resources():
        gc.collect()
        on_gpu = 0
        if device == "cuda":
            import cupy

            cupy.get_default_memory_pool().free_all_blocks()
            on_gpu = cupy.get_default_memory_pool().total_bytes()
        videos = [file for file in psutil.Process().open_files() if file.path in files]
        return threading.active_count(), len(pool._idle), videos, on_gpu

    def leave(each):
        for _ in each:
            if error:
                raise error
            break

    list(loader(files, device))  # kernels and their small tables are kept for the process
    before, each = resources(), loader(files, device)
    with pytest.raises(error) if error else contextlib.nullcontext():
        leave(each)
    assert resources() == before
    assert before[1:3] == (0, [])


def test_a_batch_goes_to_pytorch(device):
    torch = pytest.importorskip("torch")
    frames = noise(4, 8, 8)
    (batch,) = vl.Loader([vl.Clip(frames)], length=2, batch_size=2, device=device)
    assert np.array_equal(torch.from_dlpack(batch).cpu().numpy(), frames.reshape(2, 2, 8, 8, 3))
