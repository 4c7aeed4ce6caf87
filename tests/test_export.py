"""Exported code, run in a fresh process, gives vidlab's pixels and points."""

import importlib.util
import runpy
import subprocess
import sys

import numpy as np
import pytest
from recipes import random_recipe

import vidlab as vl
from vidlab.export.script import script

RUNNER = """
import runpy, sys, numpy as np
folder, target, device, count = sys.argv[1:]
frames, points = np.load(f"{folder}/frames.npy"), np.load(f"{folder}/points.npy")
for n in range(int(count)):
    made = runpy.run_path(f"{folder}/script{n}.py")
    if target == "vidlab":
        import vidlab as vl
        out = made["recipe"](vl.Clip(frames).with_points(dict(zip("abcd", points.swapaxes(0, 1)))))
        result = out.numpy(), np.stack(list(out.points.values()), axis=1)
    else:
        result = made["apply"](frames, points, **({"device": "gpu"} if device == "cuda" else {}))
        assert "vidlab" not in sys.modules
    np.savez(f"{folder}/out{n}", *result)
"""
PINS = {"a": (30, 20), "b": (130, 25), "c": vl.Track({0: (120, 70), 11: (110, 75)}), "d": (40, 66)}


def needs(target):
    if target == "dali" and not (
        importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali")
    ):
        pytest.skip("DALI is not installed")


@pytest.fixture(scope="module")
def clip(footage):
    return vl.Clip(vl.open(footage, device="cpu")[:60:5].resize(160).numpy()).with_points(PINS)


def compare(recipes, target, clip, folder, device="cpu", **options):
    np.save(folder / "frames.npy", clip.numpy())
    np.save(folder / "points.npy", np.stack(list(clip.points.values()), axis=1))
    for n, recipe in enumerate(recipes):
        code = recipe.to_code(target, clip, **options)
        (folder / f"script{n}.py").write_text(code) if n % 2 else code.save(
            folder / f"script{n}.py"
        )
    subprocess.run(
        [sys.executable, "-c", RUNNER, folder, target, device, str(len(recipes))], check=True
    )
    for n, recipe in enumerate(recipes):
        wanted = recipe(clip, options.get("seed", 0))
        frames, points = np.load(folder / f"out{n}.npz").values()
        off = np.abs(frames.astype(int) - wanted.numpy())
        assert (off.max() == 0) if target == "vidlab" else (off <= 2).mean() >= 0.999, recipe
        assert np.abs(points - np.stack(list(wanted.points.values()), axis=1)).max() <= 0.01, recipe


def assorted():
    recipes = [random_recipe(seed, 12, (160, 90)) for seed in range(40)]
    shrink = vl.Scale(np.linspace(0.3, 1, 12), 0.6)
    return [
        *recipes,
        vl.Recipe(),
        vl.Recipe(vl.Flip(), interpolation="nearest"),
        vl.Recipe(shrink, antialias=True),
    ]


@pytest.mark.parametrize("target", ["vidlab", "opencv", "dali"])
def test_random_recipes(target, clip, tmp_path):
    needs(target)
    compare(assorted(), target, clip, tmp_path)


def test_dali_on_the_gpu(gpu, clip, tmp_path):
    needs("dali")
    compare(assorted(), "dali", clip, tmp_path, gpu)
    import cupy

    exec(vl.Recipe(vl.Flip()).to_code("dali", clip), made := {})
    frames, _ = made["apply"](cupy.asarray(clip.numpy()))
    assert np.array_equal(cupy.from_dlpack(frames).get(), clip.numpy()[:, :, ::-1])


@pytest.mark.parametrize("target", ["vidlab", "opencv", "dali"])
def test_random_and_point_driven_steps_need_bake(target, clip, tmp_path):
    needs(target)
    steps = [
        vl.Rotate(vl.Random(-9, 9, period=4), (vl.Random(70, 90), 40)),
        vl.Flip(vl.Chance(0.999)),
        vl.Flip(swap=[("a", "c")]),
        vl.Crop(60, 40, "c"),
        vl.Stabilize(),
    ]
    unbendable = [vl.Pin(PINS | {"a": (35, 28)}), vl.Redact(["a", "c"], 9)]
    for step in steps + unbendable if target != "vidlab" else ():
        with pytest.raises(vl.VidlabError, match=f"{type(step).__name__} .*bake=True"):
            vl.Recipe(step).to_code(target, clip)
    for step in unbendable if target == "dali" else ():
        with pytest.raises(vl.VidlabError, match=f"{type(step).__name__}: DALI has no operator"):
            vl.Recipe(step).to_code(target, clip, bake=True)
    steps += [] if target == "dali" else unbendable
    compare(
        [vl.Recipe(vl.Scale(0.9), step, vl.Rotate(5)) for step in steps],
        target,
        clip,
        tmp_path,
        bake=True,
        seed=3,
    )


@pytest.mark.parametrize("target", ["opencv", "dali"])
def test_apply_refuses_other_frames_and_needs_no_points(target, clip):
    needs(target)
    with pytest.raises(vl.VidlabError, match="needs the clip"):
        vl.Recipe().to_code(target)
    exec(vl.Recipe(vl.Crop(8, 6)).to_code(target, clip), made := {})
    frames, points = made["apply"](clip.numpy())
    assert (frames.shape, points) == ((12, 6, 8, 3), None)
    with pytest.raises(ValueError, match=r"\(12, 90, 160, 3\), not \(11,"):
        made["apply"](clip.numpy()[1:])


def test_long_tracks_and_arrays_go_to_a_file_beside_the_script(footage, tmp_path):
    xy = np.random.default_rng(0).uniform(0, 30, (200, 2))
    keyed = vl.Track(dict(enumerate(xy)) | {7: None})
    clip = (
        vl.open(footage)[list(range(200))].resize(32).with_masks(np.ones((200, 18, 32), np.uint8))
    )
    clip = clip.with_points({"dense": vl.Positions(xy, out_of_shot=[3]), "keyed": keyed})
    recipe = vl.Recipe(vl.Rotate(xy[:, 0]), vl.Translate(vl.Curve(dict(enumerate(xy[:, 1])))))
    script(clip, recipe).save(tmp_path / "job.py")
    assert len((tmp_path / "job.py").read_text()) < 1000
    made = runpy.run_path(tmp_path / "job.py")
    assert (made["recipe"], made["clip"].points) == (recipe, clip.points)
    assert made["clip"].points.positions("dense").out_of_shot[3]
    assert np.array_equal(made["result"].masks, recipe(clip).masks)


def test_the_command(footage, tmp_path):
    vl.Recipe(vl.Crop(8, 6)).save(tmp_path / "recipe.json")
    command = [sys.executable, "-m", "vidlab", "export", tmp_path / "recipe.json"]
    assert subprocess.check_output(command, text=True) == vl.Recipe(vl.Crop(8, 6)).to_code()
    subprocess.run([*command, footage, "-o", tmp_path / "whole.py"], check=True)
    assert runpy.run_path(tmp_path / "whole.py")["result"].width == 8
    assert "import cv2" in subprocess.check_output(
        [*command, footage, "--target", "opencv"], text=True
    )
    refused = subprocess.run([*command, "--target", "dali"], capture_output=True, text=True)
    assert (refused.returncode, refused.stderr) == (
        1,
        "vidlab: dali needs the clip, for its size and length\n",
    )


def test_long_tracks_and_masks_in_the_text_itself_are_packed_and_lose_nothing():
    xy = np.random.default_rng(0).normal(size=(3000, 2))
    keyed = vl.Track(dict(enumerate(xy)) | {7: None})
    xy[7] = np.nan
    masks = np.zeros((3000, 40, 40), np.uint8)
    masks[1000:, 5:9] = 7
    clip = vl.Clip(np.zeros_like(masks))
    labelled = clip.with_points({"a": xy, "b": keyed}).with_masks(masks)
    exec(code := vl.Lab(labelled).to_code(), defined := {})
    made = defined["make"](clip)
    np.testing.assert_array_equal(made.points["a"], xy)
    assert made.points == labelled.points
    assert made.points.positions("b").out_of_shot[7]
    np.testing.assert_array_equal(made.masks, masks, strict=True)
    assert len(code) < 200_000
    assert code.count("\n") < 30
    assert "<3000 keys>" in repr(vl.Rotate(5, keyed))


@pytest.mark.parametrize("target", ["opencv", "dali"])
def test_long_tables_in_the_text_itself_give_the_same_pixels(target):
    needs(target)
    clip = vl.Clip(np.random.default_rng(0).integers(0, 256, (400, 8, 8, 3), np.uint8))
    recipe = vl.Recipe(vl.Rotate(vl.Expr("frame")))
    exec(recipe.to_code(target, clip), made := {})
    assert np.abs(made["apply"](clip.numpy())[0].astype(int) - recipe(clip).numpy()).max() <= 2


def test_two_downloads_cannot_be_mixed_up():
    first, second = (
        vl.Recipe(vl.Rotate(np.arange(100.0) + start)).to_code().files("a.py", stamped=True)
        for start in (0, 1)
    )
    assert first.keys() & second.keys() == {"a.py"}
    assert all(name.encode() in first["a.py"] for name in first.keys() - {"a.py"})
