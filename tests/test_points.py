"""Points move as the pixels move."""

import numpy as np
import pytest
from recipes import random_recipe

import vidlab as vl

BLANK = vl.Clip(np.zeros((10, 100, 200), np.uint8))


def dots(xy, width, height, sigma=3.5):
    y, x = np.mgrid[:height, :width] + 0.5
    return np.rint(
        [255 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * sigma**2)) for a, b in xy]
    ).astype(np.uint8)


def centroids(frames):
    light = frames[..., 0].astype(float)
    y, x = np.mgrid[: light.shape[1], : light.shape[2]] + 0.5
    return np.stack([(light * axis).sum((1, 2)) / light.sum((1, 2)) for axis in (x, y)], axis=1)


@pytest.mark.parametrize("seed", range(40))
def test_a_dot_lands_on_its_point_and_to_source_takes_it_back(device, seed):
    xy = np.random.default_rng(seed).uniform(-6, 6, (8, 2)) + np.array([100, 85])
    clip = vl.Clip(dots(xy, 200, 170)).to(device).with_points({"dot": xy})
    clip = clip[1:].resize(171, 140, crop=(5, 4.5, 197, 168))
    out = random_recipe(seed, 7, (171, 140), geometry_only=True)(clip)[::-2]
    assert np.abs(centroids(out.numpy()) - out.points["dot"]).max() < 0.05
    np.testing.assert_allclose(out.to_source(out.points["dot"]), xy[out.source_frames], atol=1e-8)
    np.testing.assert_allclose(out.from_source(xy[out.source_frames]), out.points["dot"], atol=1e-8)


def test_the_forms_of_a_point():
    dense = np.arange(20.0).reshape(10, 2)
    dense[3, 0] = np.nan
    track = vl.Track({2: (0, 0), 4: (10, 20), 6: None, 8: (50, 50)})
    points = BLANK.with_points({"still": (1, 2), "dense": dense, "keyed": track}).points
    dense[0] = 99
    assert points["still"].tolist() == [[1, 2]] * 10
    assert points["dense"][0].tolist() == [0, 1]
    assert np.isnan(points["dense"][3]).all()
    np.testing.assert_equal(points["keyed"][:, 0], [0, 0, 0, 5, 10, 10, np.nan, np.nan, 50, 50])
    with pytest.raises(ValueError, match="read-only"):
        points["still"][0] = 0


def test_a_short_array_needs_pad():
    with pytest.raises(vl.VidlabError, match=r"'nose'.* 4 positions.* 10 frames.*pad=True"):
        BLANK.with_points({"nose": np.ones((4, 2))})
    padded = BLANK.with_points({"nose": np.ones((4, 2))}, pad=True).points["nose"]
    assert np.isnan(padded[:, 0]).tolist() == [False] * 4 + [True] * 6


def test_points_keep_their_coordinates_outside_the_picture():
    out = vl.Recipe(vl.Crop(20, 20))(BLANK.with_points({"corner": (0, 0)}))
    assert out.points["corner"][0].tolist() == [-90, -40]


def test_positions_of_any_shape_go_to_the_source():
    out = vl.Recipe(vl.Translate(np.arange(10), 5))(BLANK)
    assert out.to_source(np.zeros((10, 3, 4, 2)))[7, 2, 1].tolist() == [-7, -5]
    assert out.from_source((1, 1))[7].tolist() == [8, 6]
    assert out.matrices[7].tolist() == [[1, 0, 7], [0, 1, 5], [0, 0, 1]]
    with pytest.raises(vl.VidlabError, match=r"\(10, \.\.\., 2\), not shape \(9, 2\)"):
        out.to_source(np.zeros((9, 2)))


def test_a_named_centre_is_the_point_at_that_step_and_bridges_gaps():
    xy = np.linspace((10, 10), (100, 55), 10)
    xy[3:6] = np.nan
    clip = BLANK.with_points({"nose": xy, "origin": (0, 0)})
    recipe = vl.Recipe(vl.Scale(2, center=(0, 0)), vl.Crop(40, 40, center="nose"))
    np.testing.assert_allclose(recipe(clip).points["nose"][[0, 9]], 20)
    np.testing.assert_allclose(recipe(clip).points["origin"][4], (-80, -40))
    np.testing.assert_allclose(recipe.plan(clip.scene([4])).points["origin"], [(-80, -40)])


def test_a_mirror_swaps_names():
    clip = BLANK.with_points({"left": (10, 5), "right": (60, 7)})
    swap = [("left", "right")]
    assert vl.Recipe(vl.Flip(swap=swap))(clip).points["left"][0].tolist() == [140, 7]
    assert vl.Recipe(vl.Flip(True, True, swap))(clip).points["left"][0].tolist() == [190, 95]
