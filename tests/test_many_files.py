"""`vidlab render`, and the same in Python."""

import contextlib
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from test_points import centroids, dots
from videos import Video, cards

import vidlab as vl

SPIN = vl.Recipe(vl.Rotate(vl.Expr("20 * t")))


def command(*arguments):
    return [sys.executable, "-m", "vidlab", "render", *map(str, arguments)]


def render(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True)


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in folder.rglob("*")
    }


def visible(folder):
    return sorted(
        name for name, data in contents(folder).items() if data and not name.startswith(".")
    )


def states(*arguments, **options):
    return [outcome.state for outcome in vl.render_files(*arguments, **options).outcomes]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """200 videos with a track file each, the command's arguments, and what a clean run writes."""
    folder = tmp_path_factory.mktemp("many")
    SPIN.save(folder / "recipe.json")
    (folder / "in").mkdir()
    for number in range(200):
        clip = vl.Clip(np.roll(cards(4, 48, 32), number, axis=2)).with_points({"a": (number, 3)})
        clip.save(folder / "in" / f"v{number}.mkv")
        clip.points.save(folder / "in" / f"v{number}.csv")
    arguments = [folder / "recipe.json", folder / "in", "--points", "{stem}.csv", "--device", "cpu"]
    assert (
        render(*arguments, "-o", folder / "clean").stdout == "200 rendered, 0 skipped, 0 failed\n"
    )
    return arguments, contents(folder / "clean")


def test_a_run_killed_half_way_and_run_again_equals_a_clean_one(many, tmp_path):
    arguments, clean = many
    with subprocess.Popen(command(*arguments, "-o", tmp_path)) as process:
        wait_for(lambda: len(list(tmp_path.glob("*.mp4"))) >= 80)
        process.kill()
    assert len(list(tmp_path.glob("*.mp4"))) < 200
    again = render(*arguments, "-o", tmp_path)
    assert again.returncode == 0
    assert " 0 skipped" not in again.stdout
    assert contents(tmp_path) == clean


@pytest.mark.parametrize("replaces", [False, True])
def test_wherever_a_run_is_killed_the_next_equals_a_clean_one(tmp_path, monkeypatch, replaces):
    (inputs := tmp_path / "in" / "deep").mkdir(parents=True)
    Video(count=2).write(inputs)
    (inputs / "video.csv").write_text("frame,name,x,y\n0,a,1,1\n")
    (out := tmp_path / "out").mkdir()
    options = {"points": "{stem}.csv", "pad": True, "overwrite": replaces, "device": "cpu"}
    if replaces:
        assert states(vl.Recipe(), inputs.parent, out, **options) == ["rendered"]
    left_behind = []

    def watched(change):
        def call(*arguments, **keywords):
            left_behind.append(contents(out))
            return change(*arguments, **keywords)

        return call

    with monkeypatch.context() as patch:
        for name in ("mkdir", "rmdir", "unlink", "replace", "fsync"):
            patch.setattr(os, name, watched(getattr(os, name)))
        assert states(SPIN, inputs.parent, out, **options) == ["rendered"]
    assert len(left_behind) > 10
    for number, files in enumerate(left_behind):
        (killed := tmp_path / f"killed{number}").mkdir()
        for name, data in sorted(files.items()):
            (killed / name).mkdir() if data is False else (killed / name).write_bytes(data)
        assert not vl.render_files(SPIN, inputs.parent, killed, **options).failed
        assert contents(killed) == contents(out)


CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
cluster.add_node(num_cpus=1)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


def test_a_ray_cluster_of_two_nodes_with_a_worker_killed_equals_a_clean_run(
    many, tmp_path, monkeypatch
):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    (arguments, clean), pipes = (
        many,
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True},
    )
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:

        def workers():
            family = psutil.Process(cluster.pid).children(recursive=True)
            return [each for each in family if "ray::_Worker" in " ".join(each.cmdline())]

        try:
            address = cluster.stdout.readline().strip()
            with subprocess.Popen(command(*arguments, "-o", tmp_path, "--ray", address)) as job:
                wait_for(lambda: len(list(tmp_path.glob("*.mp4"))) >= 30 and len(workers()) == 2)
                workers()[0].kill()
        finally:
            cluster.stdin.close()
    assert job.returncode == 0
    assert contents(tmp_path) == clean


def test_a_ray_that_vidlab_starts_listens_on_localhost_only(many, tmp_path):
    pytest.importorskip("ray")
    (arguments, clean), listening, settings = many, set(), set()
    with subprocess.Popen(command("--ray", *arguments, "-o", tmp_path)) as job:
        wait_for(lambda: any(tmp_path.glob("*.mp4")))
        for process in [me := psutil.Process(job.pid), *me.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                listening |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
                settings |= (
                    {process.environ().get("RAY_USAGE_STATS_ENABLED")}
                    if "gcs" in process.name()
                    else set()
                )
    assert job.returncode == 0
    assert listening
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert settings == {"0"}
    assert contents(tmp_path) == clean


def test_the_behaviour_scientists_job_is_one_command(device, tmp_path):
    for name, length in (("mouse1", 9), ("mouse10", 14)):
        heading = np.exp(1j * np.linspace(0, 2, length))
        nose, tail = (
            np.column_stack([z.real, z.imag])
            for z in (80 + 60j + 20 * heading, 80 + 60j - 20 * heading)
        )
        clip = vl.Clip(dots(nose, 160, 120))
        clip.save(tmp_path / f"{name}.mkv")
        doubtful = vl.Positions(
            tail + 50 * (np.arange(length) == 3)[:, None], confidence=1.0 * (np.arange(length) != 3)
        )
        clip.with_points({"nose": nose, "tail": doubtful}).points.save(
            tmp_path / f"{name}DLC_net.csv", "deeplabcut"
        )
    align = vl.Stabilize(model="rigid", reference={"nose": (80, 40), "tail": (80, 80)})
    vl.Recipe(align, vl.Crop(40, 80)).save(tmp_path / "align.json")
    options = [
        "--points",
        "{stem}DLC*.csv",
        "--min-confidence",
        0.5,
        "--points-format",
        "deeplabcut",
    ]
    done = render(
        tmp_path / "align.json", tmp_path, "-o", tmp_path / "out", "--device", device, *options
    )
    assert done.stdout == "2 rendered, 0 skipped, 0 failed\n"
    for name in ("mouse1", "mouse10"):
        assert (
            np.abs(
                centroids(
                    np.where((f := vl.open(tmp_path / "out" / f"{name}.mp4").numpy()) > 20, f, 0)
                )
                - (20, 20)
            ).max()
            < 0.3
        )
        assert (
            np.abs(vl.read_points(tmp_path / "out" / f"{name}.points.csv")["nose"] - (20, 20)).max()
            < 0.01
        )


def test_reruns_skip_only_what_the_same_recipe_and_input_made(tmp_path):
    source, out = Video(count=3).write(tmp_path), tmp_path / "out"
    assert states(SPIN, tmp_path, out, dry_run=True) == ["planned"]
    assert not out.exists()
    assert states(SPIN, tmp_path, out) == ["rendered"]
    os.utime(source, (1, 1))
    assert states(SPIN, tmp_path, out) == ["skipped"]
    before = contents(out)
    assert "--overwrite" in vl.render_files(vl.Recipe(), source, out).failed[source]
    Video(count=4).write(tmp_path)
    assert states(SPIN, source, out) == ["failed"]
    assert contents(out) == before
    assert states(SPIN, source, out, overwrite=True) == ["rendered"]
    (out / "video.mp4").write_text("somebody's own file")
    assert states(SPIN, source, out) == states(SPIN, source, tmp_path, overwrite=True) == ["failed"]


def test_inputs_with_one_name_never_collide(tmp_path):
    source = Video(count=2).write(tmp_path)
    for name in ("a/x.mp4", "b/x.mp4", "b/x.mov", "b/deep/y.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)
    assert (
        states(SPIN, [tmp_path / "a", tmp_path / "b", tmp_path / "a/x.mp4"], tmp_path / "out")
        == ["rendered"] * 4
    )
    assert visible(tmp_path / "out") == ["a/x.mp4", "b/x-mov.mp4", "b/x-mp4.mp4", "deep/y.mp4"]


def test_one_bad_file_stops_no_other(tmp_path):
    SPIN.save(tmp_path / "recipe.json")
    for name in ("good", "none", "several"):
        Video(count=2).write(tmp_path, name)
    (tmp_path / "text.mp4").write_text("no video")
    for name in ("good-1", "several-1", "several-2", "text-1"):
        (tmp_path / f"{name}.csv").write_text("frame,name,x,y\n0,a,1,1\n")
    done = render(
        tmp_path / "recipe.json", tmp_path, "-o", tmp_path / "out", "--points", "{stem}-*.csv"
    )
    assert done.returncode == 1
    for line in (
        "none.mp4: no track file",
        "several track files",
        "not a video",
        "1 rendered, 0 skipped, 3 failed",
    ):
        assert line in done.stdout
    assert visible(tmp_path / "out") == ["good.mp4", "good.points.csv"]


def test_like_rescales_and_a_lab_file_gives_its_mended_points(tmp_path):
    made_on = Video(count=3, size=(96, 80)).write(tmp_path, "small")
    source = Video(count=5).write(tmp_path)
    (tmp_path / "video.csv").write_text("frame,name,x,y\n0,a,1,1\n")
    lab = vl.Lab(vl.open(source), file=f"{source}.lab.json")
    lab.clip = lab.clip.with_points({"a": (10, 20)})
    lab.close()
    recipe = vl.Recipe(vl.Translate(vl.Curve({0: 0, 2: 4}, "linear")))
    assert states(recipe, source, tmp_path / "out", like=made_on, points="{stem}.csv") == [
        "rendered"
    ]
    assert vl.read_points(tmp_path / "out/video.points.csv")["a"][:, 0].tolist() == [
        10,
        12,
        14,
        16,
        18,
    ]


def test_a_lab_file_is_rendered_with_the_draw_that_it_showed(tmp_path):
    vl.demo()[:3].resize(64).save(video := tmp_path / "a.mkv")
    lab = vl.Lab(vl.open(video), file=(file := tmp_path / "design.lab.json"), seed=5)
    lab.recipe = vl.Recipe(vl.Rotate(vl.Random(-90, 90)))
    assert not vl.render_files(file, video, tmp_path / "out", format="npy").failed
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "a.npy"), lab.result.numpy())


def test_a_given_lab_file_serves_its_own_video_under_the_same_thresholds(tmp_path):
    (folder := tmp_path / "in").mkdir()
    video, other = Video(count=4).write(folder, "a"), Video(count=5).write(folder, "b")
    xy = [(0, 0), (90, 90), (20, 20), (30, 30)]
    points = {"p": vl.Positions(xy, confidence=[1, 0.1, 1, 1])}
    lab = vl.Lab(vl.open(video).with_points(points), file=(file := tmp_path / "mended.json"))
    lab.recipe = vl.Recipe(vl.Translate(1))
    lab.close()
    summary = vl.render_files(file, folder, tmp_path / "out", min_confidence=0.5, max_gap=1)
    assert vl.read_points(tmp_path / "out" / "a.points.csv")["p"][1].tolist() == [11, 10]
    assert f"{video}: points from {file}" in str(summary)
    assert str(other) not in str(summary)
    with pytest.raises(vl.VidlabError, match="but a lab file"):
        vl.Recipe.load(file)


@pytest.mark.parametrize(("words", "status"), [(["--help"], 0), (["a.json", "b.mp4"], 2)])
def test_the_command_explains_itself(words, status):
    done = subprocess.run(command(*words), capture_output=True, text=True)
    assert done.returncode == status
    assert "Usage" in done.stdout + done.stderr
