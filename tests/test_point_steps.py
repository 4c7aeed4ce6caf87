"""Stabilize, Pin and Redact."""

import av
import numpy as np
import pytest
from recipes import random_recipe
from reference import gap, noise, shift, turn
from test_points import centroids, dots
from videos import Video

import vidlab as vl

LENGTH = 40
BLANK = vl.Clip(np.broadcast_to(np.uint8(255), (LENGTH, 120, 160, 3)))
MARKS = np.array([(30, 30), (130, 25), (120, 95), (35, 90), (80, 50), (60, 75), (100, 70.0)])
MODELS = ["translation", "rigid", "similarity", "affine", "perspective"]


def shakes(model, seed=0):
    random, level, matrices = np.random.default_rng(seed), MODELS.index(model), []
    for _ in range(LENGTH):
        matrix = shift(*random.normal(0, 3, 2)) @ turn(random.normal(0, 3) * (level > 0), (80, 60))
        matrix[:2, :2] *= 1 + random.normal(0, 0.02) * (level > 1)
        matrix[:2, :2] += random.normal(0, 0.02, (2, 2)) * (level > 2)
        matrix[2, :2] = random.normal(0, 1e-4, 2) * (level > 3)
        matrices.append(matrix)
    return np.array(matrices)


def paths(matrices, marks=MARKS):
    moved = matrices @ np.column_stack([marks, np.ones(len(marks))]).T
    return (moved[:, :2] / moved[:, 2:]).swapaxes(1, 2)


def stabilised(xy, names="abcdefg", **options):
    clip = BLANK.with_points(dict(zip(names, xy.swapaxes(0, 1), strict=False)))
    return vl.Recipe(vl.Stabilize(**options))(clip)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("stray", [0, 4, 60])
def test_each_model_holds_its_motion_despite_a_stray_point(model, stray):
    true = paths(shakes(model))
    seen = true.copy()
    seen[10:, 2] += np.random.default_rng(1).choice([-stray, stray], (LENGTH - 10, 2))
    out = stabilised(seen, model=model, reference=5)
    assert gap(out.from_source(true), np.broadcast_to(true[5], true.shape)) < 0.01


def test_one_stray_among_four():
    true = paths(shakes("similarity"))[:, :4]
    seen = true.copy()
    seen[7, 0] += 30
    assert gap(stabilised(seen).from_source(true)[7], true[0]) < 0.01


def test_an_animal_is_aligned_and_a_frame_without_points_follows_its_neighbours():
    true = paths(
        np.array([shift(f, 0) @ turn(12 * f, (60, 60)) for f in range(LENGTH)]),
        [(80, 60), (40, 60)],
    )
    seen = true.copy()
    seen[13:18, 0], seen[25] = np.nan, np.nan
    out = stabilised(
        seen, ["nose", "tail"], model="rigid", reference={"nose": (80, 40), "tail": (80, 80)}
    )
    assert gap(out.from_source(true), np.broadcast_to([(80, 40), (80, 80)], true.shape)) < 1e-6


def test_the_point_that_is_left_is_still_held():
    true = paths(shakes("similarity"))[:, :2]
    seen = true.copy()
    seen[5:25, 0] = np.nan
    assert gap(stabilised(seen, ["lost", "kept"]).points["kept"], true[[0] * LENGTH, 1]) < 1e-6


def test_points_that_come_and_go_hand_the_picture_on():
    true = paths(shakes("similarity"))
    seen = true.copy()
    seen[20:, :3], seen[:15, 3:] = np.nan, np.nan
    seen[25:, 0] = true[25:, 4] + true[25:, 5] - true[25:, 6]  # the name passes to a new landmark
    out = stabilised(seen, [f"auto-{n}" for n in range(7)])
    assert gap(out.from_source(true), np.broadcast_to(true[0], true.shape)) < 1e-6


def test_smooth_keeps_a_pan_and_drops_the_jitter():
    pan = np.arange(LENGTH)[:, None, None] * np.array([2, 0.5]) + MARKS
    assert gap(stabilised(pan, smooth=5).points["a"], pan[:, 0]) < 1e-6
    jittery = pan + 3 * (-1.0) ** np.arange(LENGTH)[:, None, None]
    assert gap(stabilised(jittery, smooth=4).points["a"][8:-8], pan[8:-8, 0]) < 0.1


def test_crop_zooms_just_past_the_borders(device):
    true = paths(shakes("similarity"))
    assert stabilised(true).to(device).numpy().min() == 0
    cropped = stabilised(true, crop=True).to(device)
    assert cropped.numpy().min() == 255
    assert (
        np.abs(
            cropped.to_source([[(0.5, 0.5), (159.5, 0.5), (0.5, 119.5), (159.5, 119.5)]]) / (80, 60)
            - 1
        ).max()
        > 0.99
    )


def test_some_frames_of_a_plan_are_those_of_the_whole():
    clip = BLANK.with_points(dict(zip("abc", paths(shakes("rigid")).swapaxes(0, 1), strict=False)))
    recipe = vl.Recipe(vl.Rotate(vl.Expr("9 * t")), vl.Stabilize(smooth=3, crop=True))
    np.testing.assert_allclose(
        recipe.plan(clip.scene([30, 4])).matrices, recipe(clip).matrices[[30, 4]]
    )


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (vl.Stabilize(model="affine"), "needs 3 point"),
        (vl.Stabilize(["a", "b"], reference=40), "no frame 40"),
        (vl.Stabilize(["a", "b"], reference={"a": (0, 0)}), "no position for 'b'"),
        (vl.Stabilize(["a", "b"]), "no frame has the 2"),
        (vl.Pin({"c": (0, 0)}), "no point named 'c'"),
        (vl.Redact(["c"], 4), "no point named 'c'"),
    ],
)
def test_errors(step, cause):
    with pytest.raises(vl.VidlabError, match=f"{type(step).__name__}.*{cause}"):
        vl.Recipe(step)(BLANK.with_points({"a": (1, 1), "b": (np.nan, np.nan)}))


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_pin_takes_a_dot_to_its_target_and_back(device, count):
    random = np.random.default_rng(count)
    marks = MARKS[::-1][:count] * 2
    points = dict(zip("abcdefg", marks, strict=False))
    frames = dots([marks[0], (200, 70)], 320, 240, sigma=2)
    clip = vl.Clip(frames).to(device).with_points(points | {"free": (200, 70)})
    targets = {name: xy + random.uniform(-8, 8, 2) for name, xy in points.items()}
    out = vl.Recipe(vl.Rotate(3), vl.Pin(targets), vl.Translate(4, -2))(clip)
    wanted = [targets["a"] + (4, -2), out.points["free"][1]]
    assert gap(out.points["a"][0], wanted[0]) < 1e-5
    assert gap(centroids(out.numpy()), wanted) < 0.1
    assert gap(out.to_source(out.points["free"]), [(200, 70)] * 2) < 1e-5
    assert (
        gap(vl.concat([clip, out])[1:3].to_source([(200, 70), wanted[0]]), [(200, 70), marks[0]])
        < 1e-5
    )
    with pytest.raises(vl.VidlabError, match="Pin"):
        _ = out.matrices


@pytest.mark.parametrize(
    ("side", "spread", "push"), [(3, 300, 30), (3, 40, 12), (3, 6, 3), (8, 12, 3), (16, 20, 4)]
)
@pytest.mark.parametrize("tilt", [0, 4e-4])
def test_pin_samples_every_pixel_where_to_source_says(device, side, spread, push, tilt):
    from scipy.ndimage import map_coordinates

    random, frames = np.random.default_rng(spread), noise(1, 357, 645)
    grid = np.argwhere(np.ones((side, side))) - (side - 1) / 2
    places = (320, 180) + (grid + random.uniform(-0.2, 0.2, grid.shape)) * (spread, spread / 2)
    points = {f"p{number}": xy for number, xy in enumerate(places)}
    pin = vl.Pin({name: xy + random.uniform(-push, push, 2) / 3 for name, xy in points.items()})
    recipe = vl.Recipe(pin, vl.Warp([(1, 0, 0), (0, 1, 0), (tilt, 0, 1)]), fill="reflect")
    out = recipe(vl.Clip(frames).to(device).with_points(points))
    x, y = (out.to_source(np.mgrid[:645, :357].T[None] + 0.5)[0] - 0.5).transpose(2, 0, 1)
    planes = frames[0].transpose(2, 0, 1).astype(float)
    wanted = [map_coordinates(plane, (y, x), order=1, mode="mirror") for plane in planes]
    assert gap(out.numpy()[0], np.dstack(wanted)) <= 1


def test_a_pinned_and_blurred_frame_does_not_depend_on_the_others(device):
    clip = vl.Clip(noise(2, 200, 300)).to(device).with_points({"a": (90, 80), "b": (99, 85)})
    clip = clip.with_points({"c": (80, 99), "d": (104, 101)})
    pin = vl.Pin({"a": (92, 80), "b": (99, 85), "c": (80, 99), "d": (104, 101)})
    out = vl.Recipe(pin, vl.GaussianBlur([1, 9]))(clip)
    assert np.array_equal(out[:1].numpy(), out.numpy()[:1])


@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
def test_the_devices_agree_on_pin(gpu, interpolation):
    clip = vl.Clip(noise(2, 360, 640)).with_points(dict(zip("abcdefg", 3 * MARKS, strict=True)))
    targets = {
        n: vl.Track({0: xy[0] + 15 * (-1) ** ord(n), 1: xy[0]}) for n, xy in clip.points.items()
    }
    recipe = vl.Recipe(
        vl.Pin(targets),
        vl.Pin({"a": (90, 95)}),
        vl.Scale(0.9),
        fill="reflect",
        interpolation=interpolation,
    )
    assert gap(recipe(clip).numpy(), recipe(clip.to(gpu)).numpy()) <= 2


@pytest.mark.parametrize("seed", range(8))
def test_what_is_inside_a_redacted_disc_never_shows(device, seed):
    xy = np.random.default_rng(seed).uniform((-3, -3), (67, 51), (5, 2))
    y, x = np.mgrid[:48, :64] + 0.5
    inside = np.hypot(x - xy[:, :1, None], y - xy[:, 1:, None]) <= 9.5
    first = noise(5, 48, 64)
    second = np.where(inside[..., None], 255 - first, first)
    steps = list(random_recipe(seed, 5, (64, 48)).steps)
    steps.insert(seed % (len(steps) + 1), vl.Redact(["face"], 9.5))
    recipe = vl.Recipe(vl.GaussianBlur(2), *steps, antialias=True, fill="reflect")
    outs = [
        recipe(vl.Clip(f).to(device).with_points({"face": xy})).numpy() for f in (first, second)
    ]
    assert np.array_equal(*outs)
    assert outs[0].any()


def test_an_unknown_point_blacks_the_frame_and_one_out_of_shot_does_not(device):
    face = vl.Positions([(20.5, 30.5), (np.nan, np.nan), (np.nan, np.nan)], out_of_shot=[2])
    clip = BLANK[:3].to(device).with_points({"face": face, "keyed": vl.Track({0: None})})
    frames = vl.Recipe(vl.Redact(["face", "keyed"], 5))(clip[::-1].resize(160).load()).numpy()[::-1]
    y, x = np.nonzero(frames[0, ..., 0] == 0)
    assert (x.min(), x.max(), y.min(), y.max()) == (15, 25, 25, 35)
    assert (frames[1].max(), frames[2].min()) == (0, 255)
    later = vl.Recipe(vl.Redact("face", 5), vl.Rotate(9), vl.Color(contrast=0.5), fill=255)
    assert later(clip).numpy().max(axis=(1, 2, 3)).tolist() == [192, 0, 192]


def test_a_redacted_clip_is_saved_without_its_sound(tmp_path):
    clip = vl.open(Video(beep_at=0.2).write(tmp_path)).with_points({"face": (50, 50)})
    vl.Recipe(vl.Redact("face", 9))(clip)[2:].load().save(tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert not container.streams.audio


def test_a_centre_on_the_horizon_is_interpolated_like_an_absent_one():
    clip = vl.Clip(np.zeros((3, 8, 8, 3), np.uint8)).with_points({"a": [(2, 2), (4, 2), (2, 2)]})
    tilt = vl.Warp([(1, 0, 0), (0, 1, 0), (-0.25, 0, 1)])
    centres = vl.Recipe(tilt, vl.Rotate(30, center="a")).values(clip)["Rotate.center.x"]
    assert centres.tolist() == [4, 4, 4]
