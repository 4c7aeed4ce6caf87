"""Arrays, .npy files and folders of pictures as clips."""

import numpy as np
import pytest
from PIL import Image
from recipes import random_recipe
from reference import noise
from videos import card, numbers

import vidlab as vl
from vidlab import devices

FRAMES = noise(5, 21, 34)


def on(device, array):
    with devices.using(devices.resolve(device)) as xp:
        return xp.asarray(array)


@pytest.mark.parametrize(
    "view", [np.s_[:], np.s_[::-2], np.s_[:, 3:, ::2], np.s_[:, ::-1], np.s_[..., ::-1]]
)
def test_strided_arrays(view, device):
    clip = vl.Clip(on(device, FRAMES)[view])
    assert clip.device.startswith(device)
    assert np.array_equal(clip.numpy(), FRAMES[view])
    assert np.array_equal(vl.Recipe(vl.Flip())(clip).numpy(), FRAMES[view][:, :, ::-1])
    assert np.array_equal(vl.Clip(FRAMES[view]).to(device).numpy(), FRAMES[view])
    assert np.array_equal(clip.to("cpu").numpy(), FRAMES[view])


def test_grey_and_bgr(device):
    grey = np.repeat(FRAMES[..., :1], 3, axis=3)
    assert np.array_equal(vl.Clip(on(device, FRAMES)[..., 0]).numpy(), grey)
    assert np.array_equal(vl.Clip(on(device, FRAMES)[..., :1]).numpy(), grey)
    assert np.array_equal(vl.Clip(on(device, FRAMES), channels="bgr").numpy(), FRAMES[..., ::-1])


LAYOUTS = {
    "grey": lambda frames: frames[..., 0].copy(),
    "one channel": lambda frames: frames[..., 1:2],
    "bgr": lambda frames: frames[..., ::-1],
    "planar": lambda frames: frames.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1),
    "without alpha": lambda frames: np.concatenate([frames, frames[..., :1]], axis=3)[..., :3],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(67, 45), (4, 1), (1, 33)])
def test_the_cpu_renders_any_layout_as_it_does_packed_rgb(layout, size):
    given = LAYOUTS[layout](noise(4, *size[::-1]))
    packed = np.broadcast_to(given.reshape(*given.shape[:3], -1), (*given.shape[:3], 3)).copy()
    points = {"a": (1, 1), "b": (30, 4), "c": (9, 30)}
    recipes = [
        vl.Recipe(),
        vl.Recipe(vl.Resize(1, 1)),
        vl.Recipe(vl.Resize(40, 33)),
        vl.Recipe(vl.Redact("a", 3), vl.Rotate(9)),
        vl.Recipe(vl.Pin(points | {"a": (2, 3)}), fill=90),
        vl.Recipe(vl.Rotate(9), vl.Sharpen(1), fill=(9, 9, 200), interpolation="cubic"),
        vl.Recipe(vl.Scale(0.3), antialias=True),
        *(random_recipe(seed, 4, size) for seed in range(20 * (min(size) > 9))),
    ]
    for recipe in recipes:
        clips = (vl.Clip(frames).to("cpu").with_points(points) for frames in (given, packed))
        assert np.array_equal(*(recipe(clip[[2, 0, 2, 1]]).numpy() for clip in clips))


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (FRAMES / 255, "not float64"),
        (FRAMES.astype(np.uint16), "not uint16"),
        (FRAMES[0], "one colour picture"),
        (FRAMES.transpose(0, 3, 1, 2), "channels last"),
        (FRAMES[:0], "none of these 0"),
        ([FRAMES[0], FRAMES[0, 1:]], "do not stack"),
        ("video.mp4", "vl.open"),
    ],
)
def test_other_arrays_are_refused_by_name(frames, cause):
    with pytest.raises(vl.VidlabError, match=cause):
        vl.Clip(frames)


def test_npy(tmp_path, device):
    np.save(tmp_path / "a.npy", np.asfortranarray(FRAMES))
    clip = vl.open(tmp_path / "a.npy", device=device, fps=10)
    assert np.array_equal(clip[::-1].numpy(), FRAMES[::-1])
    assert clip.times[-1] == pytest.approx(0.4)
    np.save(tmp_path / "floats.npy", FRAMES / 255)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-9])
    for name in ("floats.npy", "objects.npy", "cut.npy"):
        with pytest.raises(vl.VidlabError, match=name):
            vl.open(tmp_path / name)


@pytest.mark.parametrize("grey", [False, True])
def test_an_npy_longer_than_one_mapping(tmp_path, grey, device):
    frames = noise(90, 480, 640)
    frames = frames[..., :1].repeat(3, axis=3) if grey else frames
    np.save(tmp_path / "a.npy", frames[..., 0] if grey else frames)
    picks = np.random.default_rng(0).integers(0, 90, 200)
    clip = vl.open(tmp_path / "a.npy", device=device)[picks]
    assert np.array_equal(clip.numpy(), frames[picks])
    assert np.array_equal(vl.Recipe(vl.Flip())(clip).numpy(), frames[picks, :, ::-1])


def test_a_folder_is_in_natural_order_and_upright(tmp_path, device):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    for number in range(12):
        picture = card(number, 96, 64)
        if number % 2:
            Image.fromarray(np.rot90(picture)).save(tmp_path / f"Frame{number}.JPG", exif=exif)
        else:
            Image.fromarray(picture).convert("RGBA").save(tmp_path / f"frame{number}.png")
    (tmp_path / "._frame0.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("not a frame")
    assert numbers(vl.open(tmp_path, device=device).numpy()) == list(range(12))


def test_sixteen_bit_pictures_keep_their_high_byte(tmp_path):
    Image.fromarray(np.array([[0, 300, 65535]], np.uint16)).save(tmp_path / "0.png")
    assert vl.open(tmp_path).numpy()[0, 0, :, 0].tolist() == [0, 1, 255]


def test_a_folder_names_the_picture_at_fault(tmp_path):
    with pytest.raises(vl.VidlabError, match="no pictures"):
        vl.open(tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / "1.png")
    Image.new("RGB", (9, 8)).save(tmp_path / "2.png")
    (tmp_path / "3.png").write_bytes(b"broken")
    with pytest.raises(vl.VidlabError, match=r"2\.png is 9×8"):
        vl.open(tmp_path)[1]
    with pytest.raises(vl.VidlabError, match=r"cannot read .*3\.png"):
        vl.open(tmp_path)[2]
