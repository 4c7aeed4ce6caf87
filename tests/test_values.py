"""Curves, tracks and formulas."""

import numpy as np
import pytest

import vidlab as vl

CLIP = vl.Clip(np.zeros((11, 40, 80), np.uint8), fps=5)


def values(value, *before):
    return vl.Recipe(*before, vl.Translate(value)).values(CLIP)["Translate.x"].to_numpy()


def test_eases():
    keys = {2: 0, 6: 8, 8: 4}
    assert values(vl.Curve(keys, "linear")) == pytest.approx([0, 0, 0, 2, 4, 6, 8, 6, 4, 4, 4])
    assert values(vl.Curve(keys, "hold")).tolist() == [0] * 6 + [8, 8, 4, 4, 4]
    assert values(vl.Curve(keys)) == pytest.approx([0, 0, 0, 1.25, 4, 6.75, 8, 6, 4, 4, 4])
    assert values(vl.Curve({5: 3})).tolist() == [3] * 11
    assert values(vl.Curve({0: vl.Key(0, "hold"), 5: 5, 10: 0}, "linear"))[[4, 6]] == pytest.approx(
        [0, 4]
    )


@pytest.mark.parametrize("seed", range(20))
def test_smooth_never_overshoots_and_rests_at_its_ends(seed):
    random = np.random.default_rng(seed)
    frames, heights = np.cumsum(random.integers(1, 30, 7)), random.normal(0, 50, 7)
    curve = vl.Curve(dict(zip(frames, heights, strict=True)))
    assert curve.at(frames).tolist() == heights.tolist()
    for i in range(6):
        steps = np.diff(curve.at(np.linspace(frames[i], frames[i + 1], 99)))
        assert (steps * (heights[i + 1] - heights[i]) >= 0).all()
    ends = curve.at([frames[0] + 1e-5, frames[-1] - 1e-5])
    assert ends == pytest.approx(heights[[0, -1]], abs=1e-6)


def test_handles_are_bezier_control_points():
    curve = vl.Curve({0: vl.Key(0, right=(8, 1)), 10: vl.Key(5, left=(-1, 6))})
    u = np.linspace(0, 1, 30)[:, None]
    controls = np.array([(0, 0), (8, 1), (9, 11), (10, 5)])
    frames, wanted = (
        np.hstack([(1 - u) ** 3, 3 * u * (1 - u) ** 2, 3 * u**2 * (1 - u), u**3]) @ controls
    ).T
    np.testing.assert_allclose(curve.at(frames), wanted, atol=1e-8)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("t", 1),
        ("frame + frames", 21),
        ("seconds", 2),
        ("width / height", 2),
        ("-2 ** 2 + 7 // 2 + 7 % 4", 2),
        ("max(1, frame, 3) + min(t, 0) + abs(-1) + clip(9, 0, 2)", 13),
        ("5 if 0.5 < t <= 1 and not frame == 3 else 6", 5),
        ("degrees(atan2(1, 1)) + round(sqrt(2)) + log(e) + cos(pi)", 46),
    ],
)
def test_formulas(text, last):
    assert values(vl.Expr(text))[-1] == pytest.approx(last)


def test_a_formula_sees_the_size_at_its_step():
    assert values(vl.Expr("width"), vl.Resize(20))[0] == 20


def test_time_counts_within_the_clip_that_is_given():
    recipe = vl.Recipe(vl.Translate(vl.Expr("frame + 100 * t + seconds")))
    assert recipe.values(CLIP[5:])["Translate.x"].tolist()[::5] == pytest.approx([0, 106])
    assert recipe.values(CLIP[5:6])["Translate.x"].tolist() == [0]


def test_the_table_has_every_parameter():
    table = vl.Recipe(vl.Rotate(1), vl.Rotate(2), vl.Crop(8, 6)).values(CLIP)
    assert len(table) == 11
    assert table.loc[
        3, ["Rotate.angle", "Rotate2.angle", "Crop.width", "Crop.center.x"]
    ].tolist() == [1, 2, 8, 40]
