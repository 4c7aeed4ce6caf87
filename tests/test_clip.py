"""Slicing, joining, loading and showing clips."""

import base64
import io
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from recipes import random_recipe
from reference import noise
from videos import Video, numbers

import vidlab as vl
from vidlab.devices import to_host

FRAMES = noise(12, 24, 32)


def test_slices_and_their_times(device):
    clip = vl.Clip(FRAMES, fps=10).to(device)
    assert np.array_equal(to_host(clip[-2]), FRAMES[-2])
    for which, times in [
        (np.s_[3:9:2], [0, 0.2, 0.4]),
        (np.s_[5:2:-1], [0, 0.1, 0.2]),
        ([5, 2, -3, 5], [0, 0.1, 0.2, 0.3]),
        (np.arange(12) % 7 == 1, [0, 0.1]),
    ]:
        assert np.array_equal(clip[which].numpy(), FRAMES[which])
        assert clip[which].times == pytest.approx(times)
        assert clip[which].source_frames.tolist() == np.arange(12)[which].tolist()
    assert clip[::2].fps == 5
    assert np.array_equal([to_host(frame) for frame in clip], FRAMES)


@pytest.mark.parametrize("which", [12, -13, [0, 12], np.s_[5:5], [], 1.5, "a", (1, 2)])
def test_frames_that_are_not_there(which):
    with pytest.raises(IndexError) as caught:
        vl.Clip(FRAMES)[which]
    assert isinstance(caught.value, vl.VidlabError)


@pytest.mark.parametrize("seed", range(12))
def test_a_slice_of_a_result_keeps_each_frames_parameters(device, seed):
    clip = vl.Clip(FRAMES).to(device)
    joined = vl.concat([clip[:3], vl.Recipe(vl.Flip())(clip)[8:], clip.load()[[4, 4, 1]], clip[:2]])
    out = random_recipe(seed, 12, (32, 24))(joined)
    whole, picks = out.numpy(), np.random.default_rng(seed).integers(0, 12, 7)
    assert np.array_equal(whole, random_recipe(seed, 12, (32, 24))(vl.Clip(joined.array())).numpy())
    assert np.array_equal(out[picks].numpy(), whole[picks])
    assert np.array_equal(out[picks][::-2].load().numpy(), whole[picks][::-2])


def test_sequences():
    def starts(*args, **options):
        return [each.source_frames.tolist() for each in vl.Clip(FRAMES).sequences(*args, **options)]

    assert starts(5) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert starts(3, stride=2) == [[0, 2, 4], [6, 8, 10]]
    assert starts(2, step=5) == [[0, 1], [5, 6], [10, 11]]
    assert starts(13) == []


def test_resize_keeps_the_aspect_or_only_crops():
    clip = vl.Clip(FRAMES)
    assert clip.resize(16).shape == clip.resize(height=12).shape == (12, 12, 16, 3)
    assert np.array_equal(clip.resize(crop=(2, 3, 12, 9)).numpy(), FRAMES[:, 3:9, 2:12])
    with pytest.raises(vl.VidlabError, match="inside the 32×24 picture"):
        clip.resize(crop=(0, 0, 33, 9))


def test_stack_renders_files_and_arrays_together(device, tmp_path):
    first, second = (vl.open(Video().write(tmp_path, name), device=device) for name in "ab")
    recipes = [vl.Recipe(vl.Color(1 - i / 50), vl.GaussianBlur(i)) for i in range(4)]
    clips = [first[20:25], second[3:8], first[18:23], second[:5].load()]
    clips = [recipe(clip) for recipe, clip in zip(recipes, clips, strict=True)]
    stacked = to_host(vl.stack(clips))
    assert np.array_equal(stacked, [clip.numpy() for clip in clips])
    assert [numbers(each)[0] for each in stacked] == [20, 3, 18, 0]
    with pytest.raises(vl.VidlabError, match="clip 1 is 4 frames of 192×160, but clip 0 is 5"):
        vl.stack([first[:5], first[:4]])


def test_concat_joins_times_and_points():
    first = vl.Clip(FRAMES[:2], fps=10).with_points({"a": (1, 2)})
    both = vl.concat([first, vl.Clip(FRAMES[2:5], fps=5)])
    assert both.times == pytest.approx([0, 0.1, 0.2, 0.4, 0.6])
    np.testing.assert_equal(both.points["a"][:, 0], [1, 1, np.nan, np.nan, np.nan])
    assert np.array_equal(both.numpy(), FRAMES[:5])


def test_a_loaded_clip_needs_its_file_no_more_and_cannot_be_changed(device, tmp_path):
    path = Video().write(tmp_path)
    clip = vl.open(path, device=device)[4:9].resize(96)
    loaded = clip.load()
    assert loaded.identity == clip.identity != clip[1:].identity
    path.unlink()
    loaded.numpy()[:] = 0
    loaded[0][:] = 0
    assert numbers(loaded.numpy()) == loaded.source_frames.tolist() == [4, 5, 6, 7, 8]
    assert loaded.to_source((1, 1))[0].tolist() == [2, 2]


def test_a_request_that_cannot_fit_is_refused_at_once(device):
    hour = np.broadcast_to(np.uint8(0), (108_000, 2160, 3840, 3))
    clip = vl.Recipe(vl.Rotate(5))(vl.Clip(hour).to(device))
    for request in (clip.numpy, clip.array, clip.load):
        with pytest.raises(vl.VidlabError, match=r"2,687\.4 GB.*slice.*save"):
            request()


def shown(clip):
    page = clip._repr_mimebundle_()["text/html"]
    return page, Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', page)[1])))


def test_a_clip_shows_as_an_animation_with_its_points(device):
    clip = vl.Clip(np.zeros((9, 60, 80), np.uint8)).to(device)
    page, animation = shown(clip.with_points({"<b>": vl.Track({0: (10, 30), 8: (70, 30)})}))
    assert animation.n_frames == 9
    animation.seek(8)
    assert (
        animation.convert("L").getpixel((70, 30)) > 100 > animation.convert("L").getpixel((10, 30))
    )
    assert "<b>" not in page
    assert "preview" not in page


def test_a_long_clip_shows_a_bounded_preview_and_says_so():
    page, animation = shown(vl.Clip(np.broadcast_to(np.uint8(0), (50_000, 40, 2000, 3))))
    assert (animation.n_frames, animation.width) == (240, 480)
    assert "50,000 frames" in page
    assert "first 240 frames" in page


def test_import_leaves_large_libraries_unloaded():
    heavy = {
        "cupy",
        "PyNvVideoCodec",
        "ray",
        "anywidget",
        "ipywidgets",
        "pandas",
        "scipy",
        "pydantic",
    }
    code = f"import sys, vidlab; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("keep", [lambda a: a[3:, ::2], np.from_dlpack, memoryview])
def test_a_results_memory_is_used_again_only_when_nothing_holds_it(keep):
    dark, light = (vl.Clip(np.full((6, 1200, 1600, 3), level, np.uint8)) for level in (1, 2))
    kept = keep(first := dark.numpy())
    address = first.ctypes.data
    del first
    assert (second := light.numpy()).ctypes.data != address
    assert (np.asarray(kept) == 1).all()
    del kept
    assert light.numpy().ctypes.data == address
    assert (second == 2).all()


# A frame larger than one piece of a transfer, and many frames that fill several.
@pytest.mark.parametrize("shape", [(3, 1700, 1701), (120, 301, 203), (6, 1, 1)])
def test_host_arrays_of_any_layout_reach_the_gpu_and_come_back(gpu, shape):
    frames = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    picks = [2, 0, 2, *range(1, shape[0], 2)]
    for layout in (frames, frames[..., ::-1], frames[::-1, ::2, ::-1], frames[..., :1]):
        clip, wanted = vl.Clip(layout).to(gpu), np.broadcast_to(layout, (*layout.shape[:3], 3))
        assert np.array_equal(clip.numpy(), wanted)
        assert np.array_equal(clip[picks].numpy(), wanted[picks])


def test_a_copy_to_the_host_waits_for_a_per_thread_stream(gpu):
    import cupy

    from vidlab import transfer

    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() {'
        "  for (long long start = clock64(); clock64() - start < 1000000000;) {} }",
        "spin",
    )
    with cupy.cuda.Stream.ptds as stream:
        levels = cupy.zeros(96 << 20, np.uint8)
        levels.fill(1)  # compiles it now, and not while the GPU spins
        stream.synchronize()
        spin((1,), (1,), ())
        levels.fill(7)
        assert (transfer.to_host(levels) == 7).all()
