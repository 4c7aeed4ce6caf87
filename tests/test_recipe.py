"""A recipe as a value: its file, its code, its rescaling, and every step's place in them."""

import json
import pickle

import numpy as np
import pytest
from recipes import random_recipe
from reference import gap, noise

import vidlab as vl
from vidlab.export.script import script
from vidlab.recipe.step import STEP_TYPES

POINTS = {"a": (10, 10), "b": (30, 15)}


def run(code):
    exec(code, names := {})
    return names


def blank(length, width, height):
    return vl.Clip(np.zeros((length, height, width), np.uint8))


def assert_round_trips(recipe, folder):
    recipe.save(folder / "recipe.json")
    copies = vl.Recipe.load(folder / "recipe.json"), run(recipe.to_code())["recipe"]
    for copy in (*copies, pickle.loads(pickle.dumps(recipe))):
        assert copy == recipe
        assert hash(copy) == hash(recipe)


@pytest.mark.parametrize("seed", range(30))
def test_random_recipes_survive_file_code_and_pickle(seed, tmp_path):
    assert_round_trips(random_recipe(seed, 40, (64, 48)), tmp_path)


def test_the_rarer_forms_survive(tmp_path):
    key = vl.Key(1 / 3, "hold", (-1, 2), (0.5, 1e-30))
    recipe = vl.Recipe(
        vl.Rotate(vl.Curve({0.5: key, -3: 2}, "linear"), center='"); import os\n\\ é\U0001f600'),
        vl.Scale(2, center=vl.Track({0: (1, 2), 4: None}, "hold"), bypass=True),
        vl.Crop(4, 4, center=np.ones((2, 2))),
        vl.Warp(np.ones((3, 2, 3))),
        vl.CornerPin(np.ones((4, 4, 2))),
        vl.CornerPin([np.ones((3, 2)), "nose", ([1, 2, 3], 4), (0, 0)]),
        vl.Flip(vl.Chance(0.25), swap=[("a", "b")]),
        vl.Translate(vl.Random(vl.Curve({0: 1}), [1, 2]), vl.Random(0, vl.Expr("t"), period=4)),
        vl.Stabilize(
            ["a"], "rigid", {"a": (1, vl.Random(0, 1)), "curve": vl.Track({0: (1, 2)})}, 3, True
        ),
        vl.Pin({"a": (1, 2), "b": "a"}),
        vl.Redact("a", 4),
        fill=(1, 2, 3),
        interpolation="nearest",
        antialias=True,
    )
    assert_round_trips(recipe, tmp_path)


@pytest.mark.parametrize("name", STEP_TYPES)
def test_every_step_is_public_described_saved_and_rendered(name, device, tmp_path):
    kind = getattr(vl, name)
    assert json.dumps(kind.describe())
    recipe, clip = (
        vl.Recipe(kind.starter(40, 30, POINTS)),
        vl.Clip(noise(2, 30, 40)).with_points(POINTS),
    )
    assert_round_trips(recipe, tmp_path)
    assert gap(recipe(clip.to(device)).numpy(), recipe(clip).numpy()) <= 1


def test_a_recipe_is_immutable():
    angles = np.zeros(3)
    recipe = vl.Recipe(vl.Rotate(angles))
    angles[0] = 1
    assert recipe == vl.Recipe(vl.Rotate([0, 0, 0])) != vl.Recipe(vl.Rotate(angles))
    for target, name in [(recipe, "steps"), (recipe, "fill"), (recipe.steps[0], "angle")]:
        with pytest.raises(AttributeError):
            setattr(target, name, 1)


def test_code_reads_as_it_was_written():
    code = 'vl.Recipe(vl.Rotate(vl.Curve({0: 0, 29: -90})), vl.Scale(0.5), fill="edge")'
    assert eval(code).to_code() == f"import vidlab as vl\n\nrecipe = {code}\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "format version 2.*upgrade"),
        ({"format": "other"}, "not a vidlab recipe"),
        ({"fil": 3}, "fil: Extra"),
        ({"steps": [{"step": "Spin"}]}, "unknown step 'Spin'"),
        ({"steps": [{"step": "Rotate"}]}, "Rotate needs 'angle'"),
        ({"steps": [{"step": "Rotate", "angle": 1, "speed": 2}]}, "no parameter 'speed'"),
        ({"steps": [{"step": "Rotate", "angle": {"curve": [{"frame": 1}]}}]}, r"Rotate\.angle"),
        ({"steps": [{"step": "Rotate", "angle": {"expr": "open('x')"}}]}, "unknown function"),
    ],
)
def test_a_bad_file_names_its_fault_and_is_not_saved_over(change, cause, tmp_path):
    path = tmp_path / "recipe.json"
    path.write_text(
        text := json.dumps({"format": "vidlab.recipe", "version": 1, "steps": []} | change)
    )
    with pytest.raises(vl.VidlabError, match=rf"recipe\.json: .*{cause}"):
        vl.Recipe.load(path)
    with pytest.raises(vl.VidlabError, match="already exists"):
        vl.Recipe().save(path)
    assert path.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_windows_editor_loads(encoding, tmp_path):
    path, recipe = tmp_path / "recipe.json", vl.Recipe(vl.Rotate(3))
    recipe.save(path)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert vl.Recipe.load(path) == recipe


def test_rescale_converts_each_unit():
    def recipe(x, y, last, formula):
        return vl.Recipe(
            vl.Translate(vl.Curve({0: 0, last: 10 * x}), vl.Expr("height / 4")),
            vl.Rotate(vl.Expr("90 * t"), center=vl.Track({last: (5 * x, 5 * y)})),
            vl.Translate(np.linspace(0, 8 * x, last + 1), vl.Expr(formula)),
            vl.GaussianBlur((x * y) ** 0.5, 1 + 4 * (x * y) ** 0.5),
            vl.Warp([[1, 0.5 * x / y, 3 * x], [0, 1, 0]]),
            vl.Crop(30 * x, 20 * y),
        )

    rescaled = recipe(1, 1, 4, "t + 1").rescale(blank(5, 60, 40), blank(9, 120, 320))
    assert rescaled == recipe(2, 8, 8, "8 * (t + 1)")


def test_a_script_makes_the_clip_again(device, footage):
    source = vl.open(footage, device=device).resize(96, crop=(0, 90, 1280, 630))
    gappy = np.where(np.arange(9)[:, None] == 4, np.nan, np.full((9, 2), 20.25))
    clip = vl.concat([source[:8:2], vl.Recipe(vl.Flip())(source[[40, 3]]), source.sequences(3)[2]])
    clip = clip.with_points({"a": gappy, "b": (1, 2)}).load().without_points("b")
    recipe = random_recipe(1, 9, (96, 41))
    made = run(script(clip, recipe))
    assert made["recipe"] == recipe
    assert made["clip"].points == clip.points
    assert np.array_equal(made["result"].numpy(), recipe(clip).numpy())


def test_a_script_for_frames_from_memory_defines_make():
    frames, recipe = noise(6, 20, 30), vl.Recipe(vl.Rotate(10, center="a"))
    clip = vl.Clip(frames)[2:].with_points({"a": (3, 4)})
    make = run(script(clip, recipe))["make"]
    assert np.array_equal(make(vl.Clip(frames)).numpy(), recipe(clip).numpy())
