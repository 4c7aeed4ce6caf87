"""The five results of DALI's per-frame tutorial, from the same decoded frames.

DALI's CPU operators are the peer. Pass --footage to compare on another video.
"""

import math

import numpy as np
import pytest
from reference import gap, noise, shift, turn

import vidlab as vl

ndd = pytest.importorskip("nvidia.dali.experimental.dynamic")

LENGTH, WIDTH, HEIGHT = 30, 384, 216
CENTER, RADIUS = [WIDTH / 2, HEIGHT / 2], HEIGHT // 3 - HEIGHT / 8


def host(result):
    return np.asarray(ndd.as_tensor(result))[0]


def sequence(frames):
    return ndd.as_batch([np.ascontiguousarray(frames)], layout="FHWC")


def per_frame(values, dtype=np.float32):
    return ndd.per_frame(ndd.as_batch([np.asarray(values, dtype)]))


@pytest.fixture
def source(footage, device):
    """Gives sequence `index` at a size, as a Clip and resized by DALI."""

    def both(index, width, height):
        clip = vl.open(footage, device=device).sequences(LENGTH)[index]
        resized = ndd.resize(
            sequence(clip.numpy()), roi_start=(90, 0), roi_end=(630, 1280), size=(height, width)
        )
        return clip.resize(width, height, crop=(0, 90, 1280, 630)), resized

    return both


@pytest.mark.parametrize("index", range(4))
def test_the_three_rotations(source, index):
    clip, frames = source(index, 256, 144)
    diagonal = math.hypot(256, 144)
    quarter = np.linspace(0, -90, LENGTH, endpoint=False)
    for angle in (-10.0 * index, np.linspace(0, -30, LENGTH), quarter - 90 * index):
        theirs = per_frame(angle) if np.ndim(angle) else angle
        wanted = ndd.rotate(frames, angle=theirs, size=[diagonal, diagonal], fill_value=255)
        recipe = vl.Recipe(vl.Rotate(angle), vl.Crop(int(diagonal), int(diagonal)), fill=255)
        assert gap(recipe(clip).numpy(), host(wanted)) <= 2


@pytest.mark.parametrize("index", range(8))
def test_warp_and_blur(source, index):
    clip, frames = source(index, WIDTH, HEIGHT)
    t, zero = np.linspace(0, 1, LENGTH), np.zeros(LENGTH)
    around = 90 * (index - 2 + np.arange(LENGTH) / LENGTH)
    circle = RADIUS * np.sin(np.radians(around)), RADIUS * np.cos(np.radians(around))
    zoom, clockwise, x, y = {
        0: (1 - t / 2, zero, zero, zero),
        1: (zero + 0.5, 30 * np.sin(5 * np.pi * t) * (1 - 0.75 * t), zero, zero),
        2: (0.5 - t / 4, zero, RADIUS * t, zero),
        7: (0.25 + 0.75 * t, zero, RADIUS * (1 - t), zero),
    }.get(index, (zero + 0.25, around - 90, *circle))
    sigma = 5 * np.sin(np.pi * t)
    window = 2 * np.ceil(sigma) + 1

    matrices = [
        shift(*CENTER)
        @ shift(dx, dy)
        @ turn(-angle, (0, 0))
        @ np.diag([s, s, 1])
        @ shift(-192, -108)
        for s, angle, dx, dy in zip(zoom, clockwise, x, y, strict=True)
    ]
    warped = ndd.warp_affine(
        frames, per_frame(np.array(matrices)[:, :2]), fill_value=255, inverse_map=False
    )
    wanted = ndd.gaussian_blur(
        warped, sigma=per_frame(sigma), window_size=per_frame(window, np.int32)
    )
    steps = (
        vl.Scale(zoom),
        vl.Rotate(-clockwise),
        vl.Translate(x, y),
        vl.GaussianBlur(sigma, window),
    )
    assert gap(vl.Recipe(*steps, fill=255)(clip).numpy(), host(wanted)) <= 2


@pytest.mark.parametrize("index", range(8))
def test_combined_transforms_with_keypoints(source, index):
    clip, frames = source(index, WIDTH, HEIGHT)
    progress = np.arange(LENGTH) / LENGTH
    slant, angle = 15 * np.sin(2 * np.pi * progress), 90 * (1 + index + progress)
    x, y = -RADIUS * np.sin(np.radians(angle)), -RADIUS * np.cos(np.radians(angle))
    keypoints = np.array([(0, 0), (0, HEIGHT), (WIDTH, 0), (WIDTH, HEIGHT), CENTER], np.float32)

    matrix = ndd.transforms.combine(
        ndd.transforms.scale(scale=[0.35, 0.35], center=CENTER, batch_size=1),
        ndd.transforms.shear(angles=per_frame(np.stack([slant, slant], 1)), center=CENTER),
        ndd.transforms.rotation(angle=per_frame(angle), center=CENTER),
        ndd.transforms.translation(offset=per_frame(np.stack([x, y], 1))),
    )
    steps = vl.Scale(0.35), vl.Shear(slant, slant), vl.Rotate(-angle), vl.Translate(x, y)
    out = vl.Recipe(*steps, fill=255)(clip.with_points(dict(zip("abcde", keypoints, strict=True))))
    wanted = ndd.warp_affine(frames, matrix=matrix, fill_value=255, inverse_map=False)
    assert gap(out.numpy(), host(wanted)) <= 2
    moved = host(ndd.coord_transform(ndd.as_batch([keypoints]), MT=matrix))
    assert gap(np.stack(list(out.points.values()), axis=1), moved) <= 0.01


@pytest.mark.parametrize("seed", range(30))
def test_an_expanded_rotation_has_dalis_canvas(seed):
    random = np.random.default_rng(seed)
    frames, angles = noise(4, *random.integers(9, 40, 2)), random.uniform(-180, 180, 4)
    wanted = host(ndd.rotate(sequence(frames), angle=per_frame(angles), fill_value=0))
    assert gap(vl.Recipe(vl.Rotate(angles, expand=True))(vl.Clip(frames)).numpy(), wanted) <= 1


def test_colour_is_dalis_color_twist(device):
    frames, twist = (
        noise(2, 30, 30),
        {"brightness": 1.2, "contrast": 0.7, "saturation": 1.4, "hue": 50.0},
    )
    got = vl.Recipe(vl.Color(**twist))(vl.Clip(frames).to(device)).numpy()
    assert gap(got, host(ndd.color_twist(sequence(frames), **twist))) <= 1
