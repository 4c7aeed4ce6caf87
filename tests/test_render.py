"""Pixels against the float64 reference, on both devices."""

import functools
import itertools

import cv2
import numpy as np
import pytest
import reference
from reference import gap, noise, shift, turn
from videos import Video

import vidlab as vl

FILLS = [0, 200, (10, 120, 250), "edge", "reflect"]
SIZES = [(1, 1), (3, 2), (67, 35), (200, 140)]


def render(device, frames, *steps, **options):
    return vl.Recipe(*steps, **options)(vl.Clip(frames).to(device)).numpy()


def random_matrices(count, size, perspective, seed=0):
    random = np.random.default_rng(seed)
    matrices = []
    for _ in range(count):
        matrix = turn(random.uniform(-180, 180), np.divide(size, 2)) @ shift(
            *random.normal(0, 9, 2)
        )
        matrix[:2, :2] *= random.uniform(0.6, 1.6)
        matrix[2, :2] = perspective * random.uniform(-0.1, 0.1, 2) / (max(size) + 30)
        matrices.append(matrix)
    return np.array(matrices)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("perspective", [False, True])
@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
def test_warps(device, fill, size, perspective, interpolation):
    options = {"fill": fill, "interpolation": interpolation}
    frames, matrices = noise(5, *size[::-1]), random_matrices(5, size, perspective)
    wanted = [reference.warp(*pair, **options) for pair in zip(frames, matrices, strict=True)]
    assert gap(render(device, frames, vl.Warp(matrices), **options), wanted) < 0.6


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("perspective", [False, True])
def test_nearest_warps(device, fill, perspective):
    size = 131, 77
    frames, matrices = noise(4, 77, 131), random_matrices(4, size, perspective)
    got = render(device, frames, vl.Warp(matrices), fill=fill, interpolation="nearest")
    for frame, matrix, pixels in zip(frames, matrices, got, strict=True):
        positions = np.array(reference.source_positions(matrix, size))
        clear = (abs(positions - positions.round()) > 1e-3).all(axis=0)
        wanted = reference.warp(frame, matrix, fill=fill, interpolation="nearest")
        assert np.array_equal(pixels[clear], wanted[clear])


def test_nearest_breaks_ties_upwards(device):
    frames = noise(1, 40, 1900)
    got = render(device, frames, vl.Scale(0.5), vl.Crop(950, 20), interpolation="nearest")
    assert np.array_equal(got, frames[:, 1::2, 1::2])


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_moves_along_the_grid_keep_every_level(device, interpolation):
    frames = noise(2, 45, 70)
    for steps, wanted in [
        ([], frames),
        ([vl.Flip()], frames[:, :, ::-1]),
        ([vl.Flip(False, True)], frames[:, ::-1]),
        ([vl.Rotate(90, expand=True)], np.rot90(frames, 1, (1, 2))),
        ([vl.Crop(20, 10, center=(30, 25))], frames[:, 20:30, 20:40]),
        ([vl.Translate(500), vl.Rotate(33), vl.Rotate(-33), vl.Translate(-500)], frames),
        ([vl.GaussianBlur(0), vl.Sharpen(0), vl.Color()], frames),
        ([vl.Rotate(30, bypass=True)], frames),
    ]:
        assert np.array_equal(render(device, frames, *steps, interpolation=interpolation), wanted)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "sigmas", [[0, 1e-16, 0.3, 0.6, 1, 1.3, 1.6, 2, 2.3, 2.9, 3.9, 5.3], [0, 1, 5.4, 30]]
)
def test_blurs(device, size, sigmas):
    frames = noise(len(sigmas), *size[::-1])
    wanted = [reference.blur(*pair) for pair in zip(frames, sigmas, strict=True)]
    assert gap(render(device, frames, vl.GaussianBlur(sigmas)), wanted) < 0.51


@pytest.mark.parametrize("windows", [[1, 3, 9, 21], [5, 41, 7, 3]])
@pytest.mark.parametrize("fill", [255, "reflect"])
def test_warp_blur_and_colour_together(device, windows, fill):
    frames, matrices = noise(4, 200, 324), random_matrices(4, (324, 200), False, seed=3)
    matrices[0] = shift(250, 0)
    steps = vl.Warp(matrices), vl.GaussianBlur(4, windows), vl.Color(0.8, 1.1, 0.5, 40)
    wanted = [
        reference.color(reference.blur(reference.warp(f, m, fill=fill), 4, w), 0.8, 1.1, 0.5, 40)
        for f, m, w in zip(frames, matrices, windows, strict=True)
    ]
    assert gap(render(device, frames, *steps, fill=fill), wanted) <= 1.5


@pytest.mark.parametrize("sigma", [1, 7])
def test_sharpen(device, sigma):
    frames, amounts = noise(3, 50, 90) // 2 + 64, [0.5, 4, -1]
    wanted = [
        (frame + amount * (frame - reference.blur(frame, sigma))).clip(0, 255)
        for frame, amount in zip(frames, amounts, strict=True)
    ]
    assert gap(render(device, frames, vl.Sharpen(amounts, sigma)), wanted) < 0.51


@pytest.mark.parametrize("height", [67, 68, 150])
def test_sharpen_has_no_seams_in_a_large_frame(device, height):
    frames = noise(1, height, 2000) // 2 + 64
    wanted = (2.0 * frames[0] - reference.blur(frames[0], 1)).clip(0, 255)
    assert gap(render(device, frames, vl.Sharpen(1)), [wanted]) < 0.51


def test_each_colour_step_saturates(device):
    frames = noise(1, 9, 9)
    got = render(device, frames, vl.Color(brightness=2), vl.Color(brightness=0.5))
    assert gap(got, np.minimum(frames, 127.5)) <= 1


@pytest.mark.parametrize("order", list(itertools.permutations(["crop", "rotate", "blur", "color"])))
def test_every_order_of_crop_rotate_blur_and_colour(device, order):
    frames, angles, fill = noise(2, 60, 84), [25, -110], (30, 60, 90)
    steps = {
        "crop": vl.Crop(50, 44, center=(30.25, 36)),
        "rotate": vl.Rotate(angles),
        "blur": vl.GaussianBlur(1.2),
        "color": vl.Color(1.1, 0.9, 0.8, 25),
    }
    got = render(device, frames, *(steps[name] for name in order), fill=fill)
    for frame, angle, pixels in zip(frames, angles, got, strict=True):
        pending = np.eye(3)
        for name, following in zip(order, [*order[1:], None], strict=True):
            if name == "rotate":
                pending = turn(angle, np.divide(frame.shape[1::-1], 2))
                if following != "crop":
                    frame, pending = reference.warp(frame, pending, fill=fill), np.eye(3)
            elif name == "crop":
                frame = reference.warp(frame, shift(25 - 30.25, 22 - 36) @ pending, (50, 44), fill)
            elif name == "blur":
                frame = reference.blur(frame, 1.2)
            else:
                frame = reference.color(frame, 1.1, 0.9, 0.8, 25)
        assert gap(pixels, frame) <= 2


@pytest.mark.parametrize(
    ("source", "size", "crop"),
    [
        ((160, 90), (48, 27), None),
        ((160, 90), (61, 40), (10.5, 7, 150, 80.25)),
        ((40, 30), (301, 77), None),
        ((1280, 50), (1921, 77), (0.25, 3, 1280, 50)),
        ((2600, 9), (300, 20), None),
        ((2600, 9), (1, 1), None),
        ((90, 50), (30, 20), (10, 5, 40, 25)),
        ((90, 50), (30, 20), (10.5, 5, 40.5, 25)),
    ],
)
def test_resize(device, source, size, crop):
    frames = noise(2, *source[::-1])
    wanted = [reference.resize(frame, size, crop) for frame in frames]
    for clip in (vl.Clip(frames).to(device), vl.Clip(frames).to(device).load()):
        assert gap(clip.resize(*size, crop=crop).numpy(), wanted) < 0.51


def test_enlarging_is_as_exact_where_opencv_has_no_ipp(request):
    request.addfinalizer(functools.partial(cv2.ipp.setUseIPP, cv2.ipp.useIPP()))
    cv2.ipp.setUseIPP(False)  # for this thread, which renders a lone frame itself
    frames = noise(1, 30, 3000)
    wanted = [reference.resize(frames[0], (7001, 31))]
    assert gap(vl.Clip(frames).resize(7001, 31).numpy(), wanted) < 0.51


@pytest.mark.parametrize("size", [(61, 43), (190, 333), (192, 161), (517, 160), (1001, 777)])
@pytest.mark.parametrize("crop", [None, (0.5, 3, 150.25, 160)])
def test_a_file_resizes_to_the_same_bytes_as_its_loaded_frames(device, size, crop, tmp_path):
    clip = vl.open(Video(count=3).write(tmp_path), device=device)
    decoded, loaded = (each.resize(*size, crop=crop).numpy() for each in (clip, clip.load()))
    assert np.array_equal(decoded, loaded)


def test_the_resize_step_is_clip_resize(device):
    clip = vl.Clip(noise(2, 90, 160)).to(device)
    assert np.array_equal(vl.Recipe(vl.Resize(50))(clip).numpy(), clip.resize(50).numpy())


@pytest.mark.parametrize("fill", FILLS)
def test_a_picture_moved_far_away(device, fill):
    frames = np.full((1, 20, 30, 3), 77, np.uint8)
    got = render(device, frames, vl.Translate(9e8, -9e8), fill=fill)
    assert (got == (77 if isinstance(fill, str) else fill)).all()


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("size", [(1, 1), (5, 3), (131, 37)])
def test_whole_shifts_and_mirrors_equal_those_that_are_sampled(device, fill, size):
    frames, shifts = noise(4, *size[::-1]), vl.Translate([0, 3, -6, 200], [0, -1, 2, -90])
    for *flips, turns in itertools.product([False, True], repeat=3):
        steps = vl.Flip(*flips), vl.Rotate(90 * turns, center=(2, 1)), shifts
        sampled = render(device, frames, *steps, vl.Scale(1 + 1e-9), fill=fill)
        for interpolation in ("linear", "nearest"):
            moved = render(device, frames, *steps, fill=fill, interpolation=interpolation)
            assert np.array_equal(moved, sampled)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("size", [(1, 1), (5, 2), (131, 37)])
def test_quarter_turns_on_the_cpu_move_whole_pixels(turns, size):
    frames, turn = noise(2, *size[::-1]), vl.Rotate(90 * turns, expand=True)
    wanted = np.rot90(frames, turns, (1, 2))
    assert np.array_equal(render("cpu", frames, turn), wanted)
    assert np.array_equal(render("cpu", frames[..., 0], turn)[..., 2], wanted[..., 0])
    assert np.array_equal(render("cpu", frames, turn, vl.Flip()), wanted[:, :, ::-1])
    if min(size) > 20:
        cut = vl.Crop(10, 6, center=(9, 11))
        assert np.array_equal(render("cpu", frames, turn, cut), wanted[:, 8:14, 4:14])


def test_a_picture_shrunk_to_nothing_reflects(device):
    frames = np.full((1, 540, 960, 3), 77, np.uint8)
    assert (render(device, frames, vl.Scale(1e-6), fill="reflect") == 77).all()


@pytest.mark.parametrize("fill", [0, "reflect"])
def test_an_antialiased_zoom_out_over_a_fine_pattern_does_not_shimmer(device, fill):
    pattern = 255 * (np.indices((240, 240)).sum(axis=0) // 2 % 2).astype(np.uint8)
    frames, zoom = np.broadcast_to(pattern, (40, 240, 240)), vl.Scale(np.linspace(0.25, 0.2, 40))
    plain, smooth = (
        render(device, frames, zoom, vl.Crop(30, 30), fill=fill, antialias=on)
        for on in (False, True)
    )
    assert gap(smooth, np.full(smooth.shape, 127.5)) <= 1.5 < 100 < np.ptp(plain)


def test_an_antialiased_picture_has_smooth_edges_and_stays_sharp_where_it_does_not_shrink(device):
    white = np.full((30, 200, 200), 255, np.uint8)
    zoom = np.linspace(0.2, 0.21, 30)
    light = render(device, white, vl.Scale(zoom), antialias=True)[:, 100, :, 0].sum(axis=1) / 255
    assert gap(light, 200 * zoom) < 0.05
    frames = noise(2, 40, 40)
    assert np.array_equal(render(device, frames, vl.Scale([1, 0.5]), antialias=True)[0], frames[0])
    stripes = frames[:, :1].repeat(40, axis=1)
    assert np.array_equal(
        render(device, stripes, vl.Scale(1, 0.3), antialias=True)[:, 20], stripes[:, 20]
    )


def test_work_too_large_for_one_wave(gpu, monkeypatch):
    clip = vl.Clip(noise(9, 30, 40)).to(gpu)
    recipe = vl.Recipe(vl.Color(0.5), vl.Rotate(vl.Expr("90 * t")), vl.GaussianBlur(7))
    clips = [recipe(each)[::-1] for each in (clip, clip.load())]
    wanted = vl.stack(clips).get()
    for budget in (1, 40_000):
        monkeypatch.setattr("vidlab.render.cuda.SCRATCH_BYTES", budget)
        assert np.array_equal(vl.stack(clips).get(), wanted)
