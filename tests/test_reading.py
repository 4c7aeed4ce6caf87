"""Every ordinary video comes in right, however its frames are reached."""

import os
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
import reference
from reference import gap, noise
from videos import HLG, PQ, Video, color_error, numbers, packets_of

import vidlab as vl
from vidlab.media.video import MAX_OPEN_FILES

HEVC, TEN = "libx265", "yuv420p10le"
UNEVEN = (20, 20, 100, 33, 34, 400, 17)
UNTAGGED_SD = {"matrix": 601, "tagged": False}
VIDEOS = {
    "plain": Video(rate=Fraction(30000, 1001)),
    "one frame": Video(count=1),
    "bt601": Video(matrix=601),
    "bt2020 10-bit": Video(codec=HEVC, pixels=TEN, matrix=2020),
    "full range": Video(full_range=True),
    "full range 10-bit": Video(codec=HEVC, pixels=TEN, full_range=True),
    "untagged sd": Video(**UNTAGGED_SD),
    "untagged hd": Video(size=(1280, 720), count=3, tagged=False),
    "untagged portrait hd": Video(size=(720, 1280), count=3, tagged=False, turns=1),
    "4:2:2": Video(pixels="yuv422p"),
    "4:4:4": Video(pixels="yuv444p"),
    "hevc 4:4:4": Video(codec=HEVC, pixels="yuv444p"),
    "grey": Video(pixels="gray", full_range=True, matrix=601),
    "prores": Video(".mov", "prores_ks", pixels="yuv422p10le", matrix=601, tagged=False),
    "pq": Video(codec=HEVC, pixels=TEN, matrix=2020, hdr=PQ),
    "hlg, turned": Video(".mov", HEVC, pixels=TEN, matrix=2020, hdr=HLG, turns=3),
    "open groups": Video(params="open-gop=1"),
    "open groups in mkv": Video(".mkv", params="open-gop=1"),
    "open groups in ts": Video(".ts", params="open-gop=1", start_ms=11000),
    "hevc open groups": Video(codec=HEVC, params="open-gop=1"),
    "hevc open groups in ts": Video(".ts", HEVC, params="open-gop=1"),
    "gradual refresh": Video(params="intra-refresh=1:bframes=0"),
    "all keyframes": Video(params="keyint=1"),
    "one keyframe": Video(params="keyint=999"),
    "interlaced": Video(params="interlaced=1"),
    "variable rate": Video(gaps_ms=UNEVEN),
    "variable rate in mkv": Video(".mkv", gaps_ms=UNEVEN),
    "edit list": Video(start_ms=-160),
    "edit list past a keyframe": Video(start_ms=-520, params="open-gop=1"),
    "late start": Video(".mkv", start_ms=5000),
    "fragmented": Video(muxer_options={"movflags": "frag_keyframe+empty_moov"}),
    "fragments after a table": Video(muxer_options={"movflags": "frag_keyframe"}),
    "no cues": Video(".mkv", muxer_options={"live": "1"}),
    "flv": Video(".flv"),
    "bare h264": Video(".h264"),
    "bare h264, open groups": Video(".h264", params="open-gop=1"),
    "bare hevc": Video(".hevc", HEVC, params="open-gop=1"),
    "h264 in avi": Video(".avi"),
    "mpeg4 in avi": Video(".avi", "mpeg4", **UNTAGGED_SD),
    "mpeg2 program stream": Video(".mpg", "mpeg2video", matrix=601),
    "mjpeg": Video(".avi", "mjpeg", pixels="yuvj422p", full_range=True, **UNTAGGED_SD),
    "raw bgr": Video(".avi", "rawvideo", pixels="bgr24", tagged=False),
    "raw grey": Video(".avi", "rawvideo", pixels="gray", full_range=True, **UNTAGGED_SD),
    "raw uyvy": Video(".avi", "rawvideo", pixels="uyvy422", tagged=False),
    "png": Video(".mov", "png", pixels="rgba", tagged=False),
    "vp8": Video(".webm", "libvpx", **UNTAGGED_SD),
    "vp9": Video(".webm", "libvpx-vp9"),
    "vp9 odd size": Video(".webm", "libvpx-vp9", size=(193, 161)),
    "av1": Video(codec="libsvtav1"),
    "wide pixels": Video(aspect=Fraction(4, 3)),
    "narrow pixels, turned": Video(aspect=Fraction(4, 5), turns=1),
    "with sound": Video(beep_at=0.5),
    **{
        f"{turns} turns, mirror {mirror}": Video(turns=turns, mirror=mirror, count=12)
        for turns in range(4)
        for mirror in (False, True)
    },
}


@pytest.fixture(scope="module", params=VIDEOS)
def written(request, tmp_path_factory):
    video = VIDEOS[request.param]
    return video, video.write(tmp_path_factory.mktemp("video"))


@pytest.mark.filterwarnings("error")
def test_a_video_reads_as_a_player_shows_it(written, device):
    video, path = written
    clip = vl.open(path, device=device)
    assert (len(clip), clip.width, clip.height) == (len(video.shown), *video.size)
    np.testing.assert_allclose(clip.times, video.times, atol=1e-3)
    if not video.gaps_ms:
        assert clip.fps == pytest.approx(float(video.rate))
    frames = clip.numpy()
    assert numbers(frames) == video.shown
    assert color_error(frames, gray=video.pixels == "gray") <= (12 if video.hdr else 5)

    order = np.random.default_rng(1).permutation(len(clip))
    assert np.array_equal(vl.open(path, device=device)[order].numpy(), frames[order])
    for frame in order[:16]:
        assert np.array_equal(clip[frame : frame + 1].numpy()[0], frames[frame])


@pytest.mark.parametrize("pixels", ["gray", "gray10le"])
@pytest.mark.parametrize("turns", range(4))
def test_a_grey_video_in_limited_range_on_the_cpu(pixels, turns, tmp_path):
    video = Video(".mov", HEVC, count=3, pixels=pixels, matrix=601, turns=turns)
    clip = vl.open(video.write(tmp_path), device="cpu")
    frames, recipe = clip.numpy(), vl.Recipe(vl.Rotate(9), vl.GaussianBlur(1))
    assert numbers(frames) == video.shown
    assert color_error(frames, gray=True) <= 2
    assert np.array_equal(recipe(clip).numpy(), recipe(vl.Clip(frames)).numpy())


@pytest.mark.parametrize("pixels", [TEN, "yuv422p10le", "yuv444p10le", "gray10le"])
def test_tone_mapping_in_bands_leaves_no_seams(pixels, tmp_path, monkeypatch):
    path = Video(codec=HEVC, count=2, pixels=pixels, matrix=2020, hdr=HLG).write(tmp_path)
    whole = vl.open(path, device="cpu").numpy()
    monkeypatch.setattr("vidlab.render.cpu_convert._BAND_PIXELS", 7 * 192)
    assert np.array_equal(vl.open(path, device="cpu").numpy(), whole)


@pytest.mark.parametrize("copied", [0, 2000])
def test_closed_groups_are_the_packets_that_the_demuxer_gives(written, copied, monkeypatch):
    monkeypatch.setattr("vidlab.media.video._MAX_COPIED_ENTRIES", copied)
    stored = vl.open(written[1], device="cpu").video
    if not stored.index.timed:
        pytest.skip("without times, no group is read whole")
    for group in range(len(stored.index.starts) - 1):
        wanted, got = list(stored.packets(group)), stored.closed_group(group)
        if any(packet.pts < wanted[0].pts for packet in wanted):
            assert got is None
        else:
            assert [(bytes(data), is_keyframe) for data, is_keyframe in got] == [
                (bytes(p), p.is_keyframe) for p in wanted
            ]


def test_the_devices_agree(written, gpu):
    path = written[1]
    assert gap(*(vl.open(path, device=each).numpy() for each in ("cpu", gpu))) <= 2


def test_the_devices_agree_on_footage(footage, gpu):
    clips = [vl.open(footage, device=each)[:240:7] for each in ("cpu", gpu)]
    assert gap(*(clip.numpy() for clip in clips)) <= 2
    assert gap(*(clip.resize(384).numpy() for clip in clips)) <= 2


def test_colours_match_a_float_reference(footage, device):
    with av.open(str(footage)) as container:
        frame = next(container.decode(video=0))
    planes = [np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width] for p in frame.planes]
    got = vl.open(footage, device=device)[:1].numpy()[0]
    assert gap(got, reference.bt709_to_rgb(*planes)) < 2


@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "open groups",
        "open groups in ts",
        "hevc open groups",
        "pq",
        "vp9",
        "vp8",
        "edit list",
    ],
)
def test_nvdec_delivers_every_frame(name, nvdec, tmp_path, monkeypatch):
    clip = vl.open(VIDEOS[name].write(tmp_path), device=nvdec)
    monkeypatch.delattr("vidlab.media.software.SoftwareDecoder.decode")
    assert numbers(clip.numpy()) == VIDEOS[name].shown
    assert numbers(clip[[29, 9, 18]].numpy()) == [VIDEOS[name].shown[i] for i in (29, 9, 18)]


def test_the_gpu_renders_when_pynvvideocodec_does_not_load(gpu, tmp_path):
    (tmp_path / "PyNvVideoCodec.py").write_text("raise RuntimeError('no libnvidia-encode.so.1')")
    path = Video().write(tmp_path)
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import vidlab as vl, numpy as np;"
        f"clip = vl.open({str(path)!r}); assert clip.device == 'cuda:0';"
        f"np.save({str(tmp_path / 'out.npy')!r}, clip.array().get())"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert numbers(np.load(tmp_path / "out.npy")) == list(range(34))


@pytest.mark.parametrize("group", [20, 60])
def test_reading_frame_by_frame_decodes_each_frame_once(group, tmp_path, monkeypatch):
    from vidlab.media.software import SoftwareDecoder

    clip = vl.open(Video(count=60, params=f"keyint={group}").write(tmp_path), device="cpu")
    fed, frames = [], SoftwareDecoder.frames
    monkeypatch.setattr(SoftwareDecoder, "frames", lambda self, p: fed.append(p) or frames(self, p))
    assert numbers([clip[i] for i in range(60)]) == list(range(60))
    assert len(fed) == 60 + 60 // group


@pytest.mark.parametrize("name", ["take2:café scène %d", "-v", "http:", "a'b\"c #?"])
def test_odd_names(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = vl.open(Video(count=3).write(tmp_path, name).name)
    monkeypatch.chdir("/")
    assert numbers(clip.numpy()) == [0, 1, 2]


def test_bytes_and_pickles(tmp_path, device):
    path = Video().write(tmp_path)
    for source in (path, path.read_bytes()):
        clip = vl.Recipe(vl.Rotate(vl.Expr("seconds")))(vl.open(source, device=device)[5:20:3])
        assert np.array_equal(pickle.loads(pickle.dumps(clip)).numpy(), clip.numpy())
        assert numbers(clip.numpy()) == [5, 8, 11, 14, 17]


def test_a_title_that_is_not_utf8(tmp_path):
    path = Video(".avi", "mpeg4").write(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"private title", b"priv\xe9te title"))
    assert len(vl.open(path)) == 34


def test_a_stream_that_starts_in_mid_group_begins_at_its_first_keyframe(tmp_path, device):
    path = Video(".ts", params="open-gop=1").write(tmp_path)
    path.write_bytes(path.read_bytes()[:564] + path.read_bytes()[packets_of(path)[4][0] :])
    assert numbers(vl.open(path, device=device).numpy()) == list(range(10, 34))


def test_joined_streams_whose_clock_restarts_play_through(tmp_path, device):
    path = Video(".ts").write(tmp_path)
    path.write_bytes(path.read_bytes() * 2)
    clip = vl.open(path, device=device)
    assert numbers(clip[::-1].numpy()) == list(range(33, -1, -1)) * 2
    np.testing.assert_allclose(clip.times, np.arange(68) / 25, atol=1e-6)


@pytest.mark.parametrize("suffix", [".h264", ".ts"])
@pytest.mark.parametrize("other", [(384, 240), (96, 80)])
def test_a_stream_that_changes_size_keeps_its_first(suffix, other, tmp_path, device):
    parts = [Video(suffix, size=size).write(tmp_path).read_bytes() for size in [(192, 160), other]]
    frames = vl.open(b"".join([*parts, parts[0]]), device=device).numpy()
    assert frames.shape == (102, 160, 192, 3)
    assert numbers(frames) == list(range(34)) * 3


@pytest.mark.parametrize("params", ["keyint=1", "keyint=3", "keyint=7"])
@pytest.mark.parametrize("step", [1, 2, 5])
def test_many_short_groups_in_one_read(params, step, tmp_path, device):
    clip = vl.open(Video(count=120, params=params).write(tmp_path), device=device)
    assert numbers(clip[::step].numpy()) == list(range(0, 120, step))


def test_a_playlist_does_not_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/part.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        (tmp_path / "list.m3u8").write_text(playlist)
        for source in (tmp_path / "list.m3u8", playlist.encode(), url):
            with pytest.raises(vl.VidlabError, match=r"playlist|local files only"):
                vl.open(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_threads_share_a_clip(tmp_path, device):
    clip = vl.open(Video(count=80, params="open-gop=1").write(tmp_path), device=device)
    picks = np.random.default_rng(0).integers(0, 80, (24, 5)).tolist()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda frames: numbers(clip[frames].numpy()), picks)) == picks


@pytest.mark.skipif(not hasattr(os, "fork"), reason="counts file descriptors")
def test_many_clips_keep_few_files_open(tmp_path):
    path, before = Video(count=3).write(tmp_path), psutil.Process().num_fds()
    clips = [vl.open(path, device="cpu") for _ in range(3 * MAX_OPEN_FILES)]
    assert psutil.Process().num_fds() <= before + MAX_OPEN_FILES
    assert numbers(clips[0].numpy()) == [0, 1, 2]
    del clips
    assert psutil.Process().num_fds() <= before


def test_a_short_mp4_feeds_nvdec_without_being_opened_again(tmp_path, monkeypatch, device):
    path = Video(params="open-gop=0").write(tmp_path)
    stored = vl.open(path, device=device).video
    if device == "cpu":
        stored.prepare_for_nvdec()  # as opening it for a GPU does
    _others = [vl.open(path, device="cpu") for _ in range(MAX_OPEN_FILES)]
    monkeypatch.delattr("vidlab.media.container.open_container")
    (keyframe,) = stored.annex_b_filter().filter(av.Packet(stored.closed_group(1)[0][0]))
    (frame,) = (decoder := av.CodecContext.create("h264", "r")).decode(keyframe) + decoder.decode()
    assert numbers(frame.to_ndarray(format="rgb24")[None]) == [stored.index.firsts[1]]


def test_a_file_that_was_replaced_is_not_read(tmp_path):
    clip = vl.open(Video().write(tmp_path))
    Video(count=40).write(tmp_path)
    with pytest.raises(vl.VidlabError, match="has changed since it was opened"):
        clip.numpy()


def test_a_palette_reaches_every_decoder(tmp_path, device):
    palette = np.column_stack([np.full(256, 255), noise(256)]).astype(np.uint8)
    indices = noise(3, 16, 24)[..., 0].copy()
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("rawvideo", 25, width=24, height=16, pix_fmt="pal8")
        for frame in indices:
            container.mux(stream.encode(av.VideoFrame.from_ndarray((frame, palette), "pal8")))
    assert np.array_equal(
        vl.open(tmp_path / "a.avi", device=device)[1:].numpy(), palette[indices[1:], 1:]
    )


@pytest.mark.parametrize("name", ["open groups", "all keyframes", "edit list past a keyframe"])
def test_a_long_table_uses_only_some_of_its_keyframes(name, tmp_path, monkeypatch):
    monkeypatch.setattr("vidlab.media.index._MAX_TABLE_KEYS", 3)
    clip = vl.open(VIDEOS[name].write(tmp_path))
    assert [numbers(clip[[i]].numpy())[0] for i in range(len(clip))[::-1]] == VIDEOS[name].shown[
        ::-1
    ]
