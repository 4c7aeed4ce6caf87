"""Damaged files: played through where a player would, and named with their cause otherwise."""

import io
import re
import warnings
import wave
from fractions import Fraction

import numpy as np
import pytest
from videos import Video, numbers, packets_of

import vidlab as vl
from vidlab.errors import MediaError

FASTSTART = {"movflags": "+faststart"}


def spoil(path, frame, part=slice(None)):
    position, size, _ = next(packet for packet in packets_of(path) if packet[2] == frame)
    data = np.fromfile(path, np.uint8)
    target = data[position : position + size][part]
    target[:] = np.random.default_rng(frame).integers(128, 256, len(target))
    data.tofile(path)


@pytest.mark.parametrize(
    ("video", "frame"),
    [
        (Video(), 13),
        (Video(), 14),
        (Video(), 20),
        (Video(), 33),
        (Video(codec="libx265", params="open-gop=0"), 13),
        (Video(".avi", "mjpeg", pixels="yuvj420p", full_range=True), 13),
        (Video(".avi", "mjpeg", pixels="yuvj420p", full_range=True), 0),
    ],
)
def test_one_bad_packet_is_concealed_and_the_rest_keep_their_numbers(
    video, frame, device, tmp_path
):
    path = video.write(tmp_path)
    spoil(path, frame)
    with pytest.warns(vl.DamagedFramesWarning, match=rf"video\.\w+: .*concealed: .*\b{frame}\b"):
        found = numbers(vl.open(path, device=device).numpy())
    assert len(found) == 34
    untouched = [n for n in range(34) if n // 10 != frame // 10]
    assert [found[n] for n in untouched] == untouched
    with pytest.warns(vl.DamagedFramesWarning):
        assert numbers(vl.open(path, device=device)[[frame]].numpy()) == [found[frame]]


def test_garbled_picture_data_is_named(device, tmp_path):
    path = Video().write(tmp_path)
    spoil(path, 20, slice(24, None))
    with pytest.warns(vl.DamagedFramesWarning, match=r"concealed: 20\b"):
        found = numbers(vl.open(path, device=device).numpy())
    assert found[:20] + found[30:] == [*range(20), *range(30, 34)]


@pytest.mark.parametrize("share", [0.45, 0.6, 0.8, 0.93])
@pytest.mark.parametrize(
    "video",
    [
        Video(count=60, muxer_options=FASTSTART),
        Video(count=60, muxer_options=FASTSTART, params="open-gop=1"),
        Video(".mkv", count=60),
        Video(".avi", "mpeg4", count=60),
        Video(".avi", "mjpeg", count=60, pixels="yuvj420p", full_range=True),
    ],
)
def test_a_file_cut_short_names_its_last_good_frame(video, share, device, tmp_path):
    path = video.write(tmp_path)
    packets = packets_of(path)
    position, size, _ = packets[whole := int(share * len(packets))]
    path.write_bytes(path.read_bytes()[: position + size // 2])
    clip = vl.open(path, device=device)
    with pytest.raises(vl.VidlabError, match=rf"{path.name} is cut short") as caught:
        clip.numpy()
    last = int(re.search(r"last good frame is (\d+)", str(caught.value))[1])
    assert whole - 6 <= last < whole
    assert numbers(clip[: last + 1].numpy()) == list(range(last + 1))
    np.testing.assert_allclose(clip[: last + 1].times, video.times[: last + 1], atol=1e-3)


def test_files_that_are_no_videos_name_the_cause(tmp_path):
    whole = Video().write(tmp_path).read_bytes()
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(4096))
    for name, data, cause in [
        ("empty.mp4", b"", "it is empty"),
        ("note.mp4", b"a note\n" * 99, "not a video"),
        ("note.txt", b"a note\n" * 99, "no video"),
        ("cut.mp4", whole[: whole.rindex(b"moov") - 4], "index"),
        ("sound.wav", sound.getvalue(), "no video stream"),
    ]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(vl.VidlabError, match=rf"{name}.*{cause}"):
            vl.open(tmp_path / name)


@pytest.mark.parametrize(
    "video",
    [
        Video(muxer_options=FASTSTART),
        Video(".mkv", "libx265"),
        Video(".ts"),
        Video(".avi", "mpeg4"),
    ],
)
def test_random_damage_gives_frames_or_an_error_and_the_next_file_reads(video, device, tmp_path):
    good = video.write(tmp_path)
    for seed in range(25):
        random, data = np.random.default_rng(seed), np.fromfile(good, np.uint8)
        for start in random.integers(0, len(data), 3):
            data[start : start + random.integers(1, 200)] = random.integers(256)
        with warnings.catch_warnings(action="ignore", category=vl.DamagedFramesWarning):
            try:
                clip = vl.open(data[: random.choice([None, start + 1])].tobytes(), device=device)
                assert len(clip.numpy()) == len(clip) == len(clip.times)
            except vl.VidlabError as error:
                assert "bytes" in str(error) or "memory" in str(error)
    assert numbers(vl.open(good, device=device).numpy()) == video.shown


def test_a_file_past_a_limit_is_refused_by_name(tmp_path):
    np.save(wide := tmp_path / "wide.npy", np.zeros((1, 2, 16385), np.uint8))
    for path in (wide, Video(size=(16400, 16), aspect=Fraction(4)).write(tmp_path)):
        with pytest.raises(MediaError, match=f"{re.escape(path.name)}.*limit is 16384"):
            vl.open(path)
