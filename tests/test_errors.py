"""Bad input gets an error that names its cause."""

import os
import subprocess
import sys

import numpy as np
import pytest

import vidlab as vl

CLIP = vl.Clip(np.zeros((10, 20, 30), np.uint8)).with_points({"nose": (1, 2)})


def apply(*steps):
    return vl.Recipe(*steps)(CLIP)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: vl.open("nowhere.mp4"), r"nowhere\.mp4: No such file"),
        (lambda: vl.Recipe.load("nowhere.json"), r"nowhere\.json: No such file"),
        (lambda: apply(vl.Rotate([1, 2, 3])), r"Rotate\.angle: has 3 values.* 10 frames"),
        (lambda: apply(vl.Warp(np.ones((9, 2, 3)))), r"Warp\.matrix: has 9 values.* 10 frames"),
        (lambda: vl.GaussianBlur(np.nan), r"GaussianBlur\.sigma: .*NaN"),
        (lambda: vl.GaussianBlur([1, np.nan]), r"sigma: .*NaN on frame 1"),
        (lambda: vl.GaussianBlur(-1), r"sigma: must not be negative, but is -1"),
        (lambda: vl.GaussianBlur(vl.Curve({4: -1})), r"sigma: .*negative.* frame 4"),
        (lambda: apply(vl.GaussianBlur(vl.Expr("3 - frame"))), r"sigma: .*negative.* frame 4"),
        (lambda: vl.GaussianBlur(1, 4), r"window: must be an odd"),
        (lambda: apply(vl.Rotate(vl.Expr("1 / (frame - 2)"))), r"angle: .*inf on frame 2"),
        (
            lambda: apply(vl.Scale(vl.Expr("frame - 3"))),
            r"Scale: the matrix is singular on frame 3",
        ),
        (lambda: apply(vl.Warp([[0.1, 0.3, 0], [0.2, 0.6, 5]])), r"Warp: the matrix is singular"),
        (lambda: apply(vl.CornerPin([(0, 0), (9, 9), (9, 0), (0, 9)])), r"CornerPin: .*convex"),
        (lambda: vl.Warp(np.eye(4)), r"2×3 or 3×3"),
        (lambda: vl.Crop(10.5, 4), r"Crop\.width: expected a whole number"),
        (lambda: vl.Rotate("90"), r"Rotate\.angle: expected a number"),
        (lambda: apply(vl.Rotate(5, center="tail")), r"center: .*no point named 'tail'.* 'nose'"),
        (lambda: CLIP.points["tail"], r"no point named 'tail'"),
        (lambda: vl.Expr('__import__("os")'), r"unknown function '__import__'"),
        (lambda: vl.Expr("t.real"), r"only arithmetic"),
        (lambda: vl.Expr("9**9**9"), r"9\*\*9\*\*9.*not a finite number"),
        (lambda: vl.Expr("2^t"), r"write \*\*"),
        (lambda: vl.Expr("x + 1"), r"unknown name 'x'"),
        (lambda: vl.Expr("sin(t, t)"), r"sin\(\) takes 1"),
        (lambda: vl.Expr("1 +"), r"does not parse"),
        (lambda: vl.Expr("-" * 1500 + "1"), r"nested|does not parse"),
        (lambda: vl.Curve({}), r"at least one key"),
        (lambda: vl.Curve({0: 1}, "bouncy"), r"not 'bouncy'"),
        (lambda: vl.Track({0: (1, np.nan)}), r"Track key at frame 0: .*NaN"),
        (lambda: vl.Recipe(fill=256), r"fill is a grey level"),
        (lambda: vl.Recipe([vl.Flip()]), r"takes steps"),
        (lambda: vl.Recipe()(np.zeros(3)), r"expected a Clip"),
        (lambda: CLIP.to("gpu"), r"device is 'auto'"),
        (lambda: CLIP.to("cuda:99"), r"cuda:99"),
    ],
)
def test_errors(call, cause):
    with pytest.raises(vl.VidlabError, match=cause):
        call()


@pytest.mark.parametrize("call", [vl.Recipe, vl.Color, vl.demo, CLIP.resize])
def test_an_unknown_keyword_is_a_type_error(call):
    with pytest.raises(TypeError, match="colour"):
        call(colour=1)


def test_cuda_without_a_gpu_is_an_error_and_auto_is_the_cpu():
    code = "import vidlab as vl; print(vl.demo().device); vl.demo(device='cuda')"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "cpu\n"
    assert "DeviceError: device='cuda' needs a CUDA GPU, but" in done.stderr
