"""Seeds, presets, labels and code targets, on the kernel's side."""

import json

import numpy as np
import pytest

import vidlab as vl
from tests.lab.footage import pattern
from tests.lab.page import Page
from tests.lab.waiting import wait_for
from vidlab.overlay import draw_boxes, draw_masks

RANDOM = vl.Recipe(vl.Rotate(vl.Random(-30, 30, period=9)), vl.Flip(vl.Chance(0.5)))


@pytest.fixture
def clip(tmp_path):
    np.save(tmp_path / "pattern.npy", pattern())
    return vl.open(tmp_path / "pattern.npy", device="cpu")


def run(code):
    exec(code, names := {})
    return names


def test_everything_agrees_on_the_seed(clip, tmp_path):
    file, expected = tmp_path / "lab.json", RANDOM(clip, seed=7).numpy()
    assert (expected != RANDOM(clip).numpy()).any()
    page = Page(lab := vl.Lab(clip, RANDOM, file=file))
    page.edit({"op": "set", "path": ["seed"], "value": 7})
    page.ask("save", path=str(tmp_path / "saved.npy"), overwrite=False)
    wait_for(lambda: page.ask("save_status")["status"] == "done", "the save")
    np.testing.assert_array_equal(page.pictures(33, 128)[1], expected[33])
    for frames in (
        lab.result,
        np.load(tmp_path / "saved.npy"),
        vl.Lab(clip, file=file).result,
        run(lab.to_code())["result"],
        run(lab.to_code(bake=True))["result"],
    ):
        np.testing.assert_array_equal(frames, expected)
    assert "Random" not in lab.to_code(bake=True)
    assert json.loads(file.read_text())["seed"] == lab.seed == 7

    with pytest.raises(vl.VidlabError, match="seed"):
        lab.seed = 0.5
    lab.seed = 8
    np.testing.assert_array_equal(lab.result, RANDOM(clip, seed=8))


def test_draws_are_the_next_seeds(clip):
    _, *results = Page(vl.Lab(clip, RANDOM, seed=4)).pictures(9, 128, draws=3)
    np.testing.assert_array_equal(results, [RANDOM(clip, seed=seed)[9] for seed in (4, 5, 6)])


def test_a_band_is_in_the_size_at_its_step(clip):
    recipe = vl.Recipe(vl.Crop(50, 40), vl.Translate(vl.Random(-3, vl.Expr("width * t"))))
    request = {"start": 0, "stop": 59, "columns": 2, "paths": [["steps", "1:Translate", "x"]]}
    lines = Page(vl.Lab(clip, recipe)).sync(plot=request | {"gaps": False})["plot"]["lines"]
    assert lines["steps/1:Translate/x"]["band"] == [[-3, -3], [0, 50]]


@pytest.mark.parametrize("name", vl.presets.PRESETS)
def test_a_preset_is_added_as_it_is(clip, name):
    page = Page(lab := vl.Lab(clip))
    assert page.edit({"op": "add_preset", "id": "new", "name": name}) == ""
    assert lab.recipe == vl.presets.PRESETS[name]


def test_boxes_and_masks_are_drawn_in_both_panes(clip):
    masks = np.zeros(clip.shape[:3], np.uint8)
    masks[30:, 10:30, 20:60] = 2
    clip = clip.with_boxes({"car": (20, 10, 60, 30)}).with_masks(masks)
    page = Page(lab := vl.Lab(clip, RANDOM, seed=3))
    for shown, each in zip(page.pictures(33, 128, labels=True), (clip, lab.result), strict=True):
        draw_masks(frames := each.numpy(), each.masks)
        draw_boxes(frames, each.boxes)
        np.testing.assert_array_equal(shown, frames[33])
    changed = (page.pictures(33, 64, labels=True)[0] != page.pictures(33, 64)[0]).any(axis=2)
    assert changed[5:15, 10:30].all()
    assert changed.sum() <= 12 * 22


def test_other_targets_refuse_by_name_unless_baked(clip):
    lab = vl.Lab(clip, RANDOM, seed=7)
    for target in ("dali", "opencv"):
        with pytest.raises(vl.VidlabError, match="Rotate is random"):
            lab.to_code(target)
        assert lab.to_code(target, bake=True) == RANDOM.to_code(target, clip, bake=True, seed=7)
    frames, _ = run(lab.to_code("opencv", bake=True))["apply"](pattern())
    assert (np.abs(frames - lab.result.numpy().astype(int)) <= 2).mean() >= 0.999
    with pytest.raises(vl.VidlabError, match="one of vidlab, dali, opencv"):
        lab.to_code("torch")
