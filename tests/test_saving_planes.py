"""A video that is only cut, sized and moved is saved from its own planes, and looks the same."""

import cv2
import numpy as np
import pytest
from videos import Video, color_error, numbers

import vidlab as vl
from vidlab.media import yuv420
from vidlab.media.coding import picture_of, planes_of
from vidlab.render import cpu_planes
from vidlab.render.cpu_convert import upright

TILT = [(1, 0.1, 0), (0, 1, 0), (5e-4, 0, 1)]
MOVES = {
    "nothing": vl.Recipe(),
    "mirror": vl.Recipe(vl.Flip(), fill=(0, 0, 255)),
    "half a turn": vl.Recipe(vl.Rotate(180)),
    "a quarter turn": vl.Recipe(vl.Rotate(90, expand=True)),
    "an odd crop": vl.Recipe(vl.Crop(100, 80, (141, 41))),
    "shrinking": vl.Recipe(vl.Resize(64, 48)),
    "enlarging": vl.Recipe(vl.Resize(400, 300)),
    "zooming": vl.Recipe(vl.Scale(vl.Expr("1 + 2 * t")), interpolation="cubic"),
    "turning": vl.Recipe(vl.Rotate(vl.Expr("200 * t")), fill="edge"),
    "two passes": vl.Recipe(vl.Resize(120, 100), vl.Warp(TILT), fill="edge"),
}


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    """Strong colours that change smoothly, so that chroma a pixel out of place shows."""
    path = tmp_path_factory.mktemp("waves") / "waves.mp4"
    y, x = np.mgrid[:160, :192]
    phases = np.arange(6)[:, None, None, None] + np.array([0, 2, 4])
    frames = 128 + 90 * np.sin((x / 12 + y / 17)[..., None] + phases)
    vl.Clip(frames.round().astype(np.uint8)).save(path, quality=100)
    return vl.open(path, device="cpu")


def for_the_encoder(clip):
    assert cpu_planes.can_render(clip.contents.jobs)
    return cpu_planes.render(clip.contents.jobs, len(clip), (clip.width, clip.height))


def as_rgb(clip):
    coding = yuv420.coding((clip.width, clip.height))
    return np.array([upright(picture_of(each, coding), None) for each in for_the_encoder(clip)])


@pytest.mark.parametrize("name", MOVES)
def test_the_planes_show_what_the_rgb_frames_do(waves, name):
    clip = MOVES[name](waves[[3, 0, 0, 5]])
    for frame, rgb in zip(for_the_encoder(clip), clip.numpy(), strict=True):
        wanted = cv2.transform(rgb.astype(np.float32), yuv420.FROM_RGB)
        # Chroma lies on the even columns, and between each two rows.
        sited = (wanted[::2, ::2] + wanted[1::2, ::2]) / 2
        luma, *chroma = planes_of(frame)
        off = np.abs(np.dstack(chroma) - sited[..., 1:])
        assert np.abs(luma - wanted[..., 0]).max() < 2
        assert off.mean() < 1  # half a pixel out of place gives 3
        assert off.max() < 7


@pytest.mark.parametrize("fill", [0, 255, (250, 20, 90)])
def test_the_fill_has_its_colour(waves, fill):
    frames = as_rgb(vl.Recipe(vl.Scale(0.5), fill=fill)(waves))
    assert np.abs(frames[:, :30, :40] - np.array(fill)).max() <= 1


@pytest.mark.parametrize(
    "recipe",
    [
        vl.Recipe(vl.Color(0.5)),
        vl.Recipe(vl.Rotate(5), vl.GaussianBlur(2)),
        vl.Recipe(vl.Redact("a", 30)),
        vl.Recipe(vl.Pin({"a": (60, 60)})),
        vl.Recipe(vl.Crop(101, 80)),
        vl.Recipe(vl.Scale(4), interpolation="nearest"),
        vl.Recipe(vl.Scale(0.3), fill="reflect"),
    ],
)
def test_anything_else_goes_through_rgb(waves, recipe, tmp_path):
    clip = recipe(waves.with_points({"a": (50, 50)}))
    clip.save(tmp_path / "a.mp4")
    clip.load().save(tmp_path / "b.mp4")
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
@pytest.mark.parametrize(
    "video",
    [Video(), Video(matrix=601), Video(full_range=True), Video(turns=1), Video(pixels="yuv444p")],
)
def test_every_kind_of_source_keeps_its_frames_and_colours(video, suffix, tmp_path):
    clip = vl.open(video.write(tmp_path), device="cpu")
    vl.concat([clip[20:], clip[:9:2]]).save(tmp_path / f"out{suffix}")
    frames = vl.open(tmp_path / f"out{suffix}", device="cpu").numpy()
    assert numbers(frames) == [*range(20, 34), 0, 2, 4, 6, 8]
    assert color_error(frames) <= 6


def test_a_stream_that_changes_its_format(tmp_path):
    parts = [Video(".h264", pixels=each, count=8) for each in ("yuv420p", "yuv444p")]
    data = b"".join(part.write(tmp_path).read_bytes() for part in parts)
    (tmp_path / "both.h264").write_bytes(data)
    frames = as_rgb(vl.open(tmp_path / "both.h264", device="cpu"))
    assert numbers(frames) == [*range(8)] * 2
    assert color_error(frames) <= 6


def test_a_long_clip_of_tiny_frames_is_not_held_at_once():
    clip = vl.Clip(np.zeros((100_000, 2, 2, 3), np.uint8))
    assert max(map(len, clip.contents.chunk_spans(bytes_a_pixel=1.5))) < 5000
