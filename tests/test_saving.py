"""What is saved reads back right in FFmpeg's own libraries, and a failed save harms nothing."""

import signal
import sys
import threading

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from reference import noise
from videos import Video, cards, color_error, numbers

import vidlab as vl

TIMED = [".mp4", ".webm", ".mkv", ".gif", ".webp"]
WITH_SOUND = [".mp4", ".webm", ".mkv"]


def read_back(path):
    """(frames, times), without vidlab."""
    if path.suffix == ".webp":  # FFmpeg does not read animated WebP
        with Image.open(path) as image:
            pairs = [
                (np.array(f.convert("RGB")), f.info["duration"])
                for f in ImageSequence.Iterator(image)
            ]
        frames, durations = zip(*pairs, strict=True)
        return np.array(frames), np.cumsum([0, *durations[:-1]]) / 1000
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        return np.array([f.to_ndarray(format="rgb24") for f in frames]), np.array(
            [f.time for f in frames]
        )


def beep_time(path):
    with av.open(str(path)) as container:
        start = container.streams.video[0].start_time * container.streams.video[0].time_base
        for frame in container.decode(audio=0):
            wave = frame.to_ndarray()[0]
            full = np.iinfo(wave.dtype).max if wave.dtype.kind == "i" else 1
            if (loud := np.flatnonzero(np.abs(wave) > 0.3 * full)).size:
                return frame.time + loud[0] / frame.rate - start


def has_sound(path):
    with av.open(str(path)) as container:
        return bool(container.streams.audio)


@pytest.mark.parametrize("suffix", TIMED)
@pytest.mark.parametrize("gaps_ms", [(), (20, 20, 100, 30, 40, 400)])
def test_count_times_and_colours(suffix, gaps_ms, device, tmp_path):
    video = Video(gaps_ms=gaps_ms, count=20)
    vl.open(video.write(tmp_path), device=device).save(tmp_path / f"out{suffix}")
    frames, times = read_back(tmp_path / f"out{suffix}")
    assert numbers(frames) == video.shown
    np.testing.assert_allclose(times, video.times, atol=1e-3)
    assert color_error(frames) <= 6
    assert b"private title" not in (tmp_path / f"out{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", TIMED)
@pytest.mark.parametrize("count", [1, 5])
def test_odd_sizes_and_still_frames(suffix, count, tmp_path):
    vl.Clip(cards(1, 97, 65).repeat(count, axis=0)).save(tmp_path / f"out{suffix}")
    frames, _ = read_back(tmp_path / f"out{suffix}")
    assert frames.shape == ((count, 66, 98, 3) if suffix == ".mp4" else (count, 65, 97, 3))
    assert color_error(frames) <= 6


def test_an_mp4_is_what_browsers_and_quicktime_play(tmp_path):
    vl.Clip(cards(4), fps=30000 / 1001).save(tmp_path / "out.mp4")
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(tmp_path / "out.mp4")) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.profile) == ("h264", "yuv420p", "High")
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (
            1,
            1,
            1,
            1,
        )
        assert float(stream.duration * stream.time_base) == pytest.approx(4 * 1001 / 30000)


@pytest.mark.parametrize("name", ["out.mkv", "out.npy", "frames"])
def test_lossless_formats(name, device, tmp_path):
    frames = noise(11, 33, 47)
    vl.Clip(frames).to(device).save(tmp_path / name)
    assert np.array_equal(vl.open(tmp_path / name).numpy(), frames)


def test_a_gif_keeps_its_pace_where_frames_come_too_fast_for_players(tmp_path):
    vl.Clip(cards(20), fps=100).save(tmp_path / "out.gif")
    frames, times = read_back(tmp_path / "out.gif")
    assert numbers(frames) == list(range(0, 20, 2))
    np.testing.assert_allclose(times, np.arange(10) / 50)


def test_fps_and_quality(tmp_path):
    clip = vl.Clip(noise(6, 64, 64))
    clip.save(tmp_path / "low.mp4", fps=4, quality=20)
    clip.save(tmp_path / "high.mp4", fps=4, quality=95)
    np.testing.assert_allclose(read_back(tmp_path / "low.mp4")[1], np.arange(6) / 4)
    assert (tmp_path / "low.mp4").stat().st_size < (tmp_path / "high.mp4").stat().st_size / 2


def test_points_are_drawn_in_on_request_and_the_clip_stays_clean(device, tmp_path, monkeypatch):
    monkeypatch.setattr("vidlab.contents._CHUNK_BYTES", {"cpu": 1, "cuda": 1})
    xy = [(10.5, 10.5), (30.5, 20.5), (np.nan, np.nan), (1e12, 0)]
    clip = vl.Clip(np.zeros((4, 40, 40, 3), np.uint8)).to(device).with_points({"a": xy})
    clip.save(tmp_path / "out.npy", draw_points=True)
    lit = np.load(tmp_path / "out.npy").any(axis=3)
    np.testing.assert_allclose(np.argwhere(lit[1]).mean(axis=0), (20, 30), atol=0.3)
    assert lit.any(axis=(1, 2)).tolist() == [True, True, False, False]
    assert not clip.numpy().any()


@pytest.mark.parametrize("suffix", WITH_SOUND)
@pytest.mark.parametrize(
    "video",
    [
        Video(count=75, beep_at=2.2),
        Video(count=75, beep_at=2.2, start_ms=-200),
        Video(".ts", count=75, beep_at=12.2, start_ms=10000),
        Video(".mkv", count=40, beep_at=2.2, gaps_ms=(20, 100)),
    ],
)
@pytest.mark.parametrize("first", [0, 33])
def test_sound_stays_in_step(video, suffix, first, tmp_path):
    source = video.write(tmp_path)
    clip = vl.open(source)
    vl.Recipe(vl.Flip())(clip[first:].resize(96)).load().save(tmp_path / f"out{suffix}")
    wanted = beep_time(source) - clip.times[first]
    assert beep_time(tmp_path / f"out{suffix}") == pytest.approx(wanted, abs=0.004)


def test_sound_is_left_out_where_it_would_not_fit(tmp_path):
    clip, out = vl.open(Video(beep_at=0.5).write(tmp_path)), tmp_path / "out.mp4"
    for part, options in [
        (clip[::2], {}),
        (clip[::-1], {}),
        (clip, {"fps": 10}),
        (vl.concat([clip, clip]), {}),
    ]:
        part.save(out, overwrite=True, **options)
        assert not has_sound(out)
        with pytest.raises(vl.VidlabError, match="unbroken run"):
            part.save(out, overwrite=True, audio=True, **options)
    clip.save(out, overwrite=True, audio=False)
    assert not has_sound(out)


@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in TIMED), "out.npy", "frames"])
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_interrupted_save_leaves_things_as_they_were(name, error, tmp_path):
    def listing():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def fail(done, total):
        raise error

    vl.Clip(cards(2)).save(tmp_path / name)
    before, threads = listing(), threading.active_count()
    for target in (tmp_path / name, tmp_path / f"new-{name}"):
        with pytest.raises(error):
            vl.Clip(cards(12)).save(target, overwrite=True, progress=fail)
    assert listing() == before
    assert threading.active_count() <= threads


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in TIMED), "out.npy", "frames"])
def test_running_out_of_room_is_an_error_and_leaves_nothing(name, tmp_path):
    import resource

    clip, limits = vl.Clip(noise(8, 128, 128)), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, limits[1]))
    try:
        with pytest.raises(vl.VidlabError, match=f"cannot write .*{name}: File too large"):
            clip.save(tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_what_exists_is_not_lost(tmp_path):
    source = Video().write(tmp_path)
    (tmp_path / "link.mp4").symlink_to(source)
    clip, before = vl.open(source)[:3].load(), source.read_bytes()
    for target in (source, tmp_path / "link.mp4"):
        with pytest.raises(vl.VidlabError, match="own source"):
            clip.save(target, overwrite=True)
    with pytest.raises(vl.VidlabError, match="already exists"):
        vl.Clip(cards(1)).save(source)
    with pytest.raises(vl.VidlabError, match="would be lost"):
        clip.save(f"{tmp_path}/", overwrite=True)
    with pytest.raises(vl.VidlabError, match=r"use \.mp4"):
        clip.save(tmp_path / "out.xyz")
    assert source.read_bytes() == before


def test_a_folder_of_frames_is_replaced_whole(tmp_path):
    vl.Clip(cards(5)).save(tmp_path / "frames")
    vl.Clip(cards(2)).save(tmp_path / "frames", overwrite=True)
    assert len(vl.open(tmp_path / "frames")) == 2


def test_a_long_save_shows_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("vidlab.progress._QUIET_SECONDS", 0)
    vl.Clip(cards(20)).save(tmp_path / "out.mp4")
    assert "20/20" in capsys.readouterr().err
