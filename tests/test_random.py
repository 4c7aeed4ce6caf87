"""Random values, and the presets."""

import numpy as np
import pytest
from reference import noise

import vidlab as vl

CLIP = vl.Clip(np.zeros((200, 20, 30), np.uint8))


def draws(*steps, seed=0, clip=CLIP):
    return vl.Recipe(*steps).values(clip, seed=seed)


def test_a_seed_gives_the_same_draws_in_every_release():
    table = draws(vl.Translate(vl.Random(0, 1), vl.Random(0, 1, period=9)), seed=7)
    assert table.loc[100].tolist() == pytest.approx(
        [0.9642260049451046, 0.7583919278995783], abs=1e-12
    )


def test_draws_are_uniform_and_independent_even_when_written_alike():
    same = vl.Random(-1, 3)
    steps = (
        vl.Translate(same, same),
        vl.Translate(same),
        vl.Rotate(same, (same, same)),
        vl.Flip(vl.Chance(0.3)),
    )
    table = np.array([draws(*steps, seed=seed, clip=CLIP[:1]).loc[0] for seed in range(500)], float)
    table = table[:, table.std(axis=0) > 0]
    assert table.shape[1] == 7
    assert np.abs(np.corrcoef(table.T) - np.eye(7)).max() < 0.15
    np.testing.assert_allclose(
        np.quantile(table[:, :6], [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=0.15
    )
    assert table[:, 6].mean() == pytest.approx(0.3, abs=0.06)


def test_a_step_of_another_kind_leaves_the_draws_alone():
    turn = vl.Rotate(vl.Random(-9, 9, period=10))
    alone = draws(turn, seed=3)["Rotate.angle"]
    assert alone.equals(draws(vl.Scale(vl.Random(1, 2)), turn, vl.Color(), seed=3)["Rotate.angle"])
    assert not alone.equals(draws(turn, seed=4)["Rotate.angle"])


def test_noise_is_smooth_and_stays_between_bounds_that_move():
    x = draws(vl.Translate(vl.Random(0, 1, period=20)))["Translate.x"]
    assert x.diff().abs().max() <= 1.5 / 20 < np.ptp(x) / 4
    y = draws(vl.Translate(vl.Random(vl.Expr("frame"), vl.Curve({0: 1, 199: 200}, "linear"), 3)))[
        "Translate.x"
    ]
    assert (y - np.arange(200)).between(0, 1 + 1e-9).all()


def test_rescale_converts_bounds_and_period():
    recipe = vl.Recipe(vl.Translate(vl.Random(-1, 2, period=4)))
    assert recipe.rescale(CLIP[:11], CLIP[:21].resize(90)) == vl.Recipe(
        vl.Translate(vl.Random(-3, 6, 8))
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: vl.Random(2, 1), "above high"),
        (lambda: vl.Random(0, 1, period=0), "period"),
        (lambda: vl.GaussianBlur(vl.Random(-1, 1)), "negative"),
        (lambda: vl.Chance(2), "from 0 to 1"),
        (lambda: vl.Rotate(vl.Chance(0.5)), "expected a number"),
        (lambda: vl.Recipe()(CLIP, seed=0.5), "seed"),
    ],
)
def test_errors(call, cause):
    with pytest.raises(vl.VidlabError, match=cause):
        call()


@pytest.mark.parametrize("name", vl.presets.PRESETS)
def test_a_preset_varies_by_seed_and_over_time(name, device):
    clip, recipe = vl.Clip(noise(1, 90, 160))[[0] * 20].to(device), vl.presets.PRESETS[name]
    first, again, other = (recipe(clip, seed).numpy() for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(first[0], first[-1])
