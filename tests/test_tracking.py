"""The tracker, on stills that are shaken by a known motion and then compressed."""

import threading
import tracemalloc

import cv2
import numpy as np
import pytest
from reference import gap

import vidlab as vl
from benchmarks.shaking import chained_flow, corners, shaken


@pytest.fixture(scope="module")
def still():
    """Detail at every scale, as in a photograph."""
    random = np.random.default_rng(0)
    layers = (
        cv2.resize(
            random.normal(size=(360 // s, 480 // s, 3)), (480, 360), interpolation=cv2.INTER_CUBIC
        )
        for s in (3, 6, 12, 30, 60)
    )
    return (128 + 24 * sum(layers)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def shake(still, tmp_path_factory):
    result = shaken(still, tmp_path_factory.mktemp("shake") / "a.mp4", seed=1)
    xy = corners(vl.open(result.path).numpy()[0], 6)
    return vl.open(result.path), result.truth(xy)


def errors(points, truth):
    return np.hypot(*(np.stack(list(points.values()), axis=1) - truth).T)


def clicks(truth, *frames):
    return {f"p{n}": {frame: truth[frame, n] for frame in frames} for n in range(truth.shape[1])}


def test_one_click_does_not_drift_and_beats_chained_flow(shake, device):
    clip, truth = shake
    error = errors(vl.track(clip.to(device), clicks(truth, 0)), truth)
    assert not np.isnan(error).any()
    assert np.median(error) <= min(
        0.3, np.median(np.hypot(*(chained_flow(clip, truth[0]) - truth).T)) / 2
    )


def test_it_tracks_both_ways_and_keeps_given_frames(shake, monkeypatch):
    monkeypatch.setattr("vidlab.tracking._BACKWARD_BYTES", 2_000_000)
    clip, truth = shake[0][:90], shake[1][:90]
    given = clicks(truth, 30, 60)
    given["p0"][60] = given["p0"][60] + 0.4
    points = vl.track(clip, given)
    assert errors(points, truth).max() < 1
    assert points["p0"][60].tolist() == given["p0"][60].tolist()
    between = vl.track(clip[30:61], {"p0": {0: given["p0"][30], 30: given["p0"][60]}})
    assert gap(between["p0"], points["p0"][30:61]) < 1e-3


@pytest.mark.parametrize("cover", ["grey", "texture"])
def test_a_covered_point_is_lost_and_found_again(still, cover, tmp_path):
    xy = np.array([(120.0, 100), (230, 160)])

    def paint(frame, number, result):
        for x, y in result.truth(xy)[number].astype(int) if 30 <= number < 50 else ():
            frame[y - 18 : y + 18, x - 18 : x + 18] = 120 if cover == "grey" else still[:36, :36]

    result = shaken(still, tmp_path / "a.mp4", seed=2, length=80, paint=paint)
    points = vl.track(vl.open(result.path), clicks(result.truth(xy), 0))
    error = errors(points, result.truth(xy))
    assert np.isnan(error[:, 30:50]).mean() >= 0.9
    assert np.nanmax(error) <= 3
    assert not np.isnan(error[:, 51:]).any()
    assert points.confidence["p0"][40] == 0 < 0.9 < points.confidence["p0"][60]


def test_a_point_that_leaves_the_picture_or_jumps_is_found_again(still):
    lefts = [*range(0, 200, 10), *range(200, 0, -10), 0, 70, 0]
    clip = vl.Clip([still[:200, left : left + 240] for left in lefts])
    x = vl.track(clip, {"a": {0: (100, 90)}})["a"][:, 0]
    true = 100 - np.array(lefts)
    assert np.isnan(x[true < 0]).all()
    assert gap(x[true > 15], true[true > 15]) < 0.1


def test_a_look_alike_of_another_colour_is_not_taken(still):
    frames = np.stack([still] * 3)
    frames[:, 80:160, 80:160] = still[80:160, 80:160, :1] * (1, 0.6, 0.3)
    frames[1:, 200:280, 300:380] = still[80:160, 80:160, :1] * (0.3, 0.8, 1)
    frames[1:, 80:160, 80:160] = 128
    assert np.isnan(vl.track(vl.Clip(frames), {"a": {0: (120, 120)}})["a"][1:]).all()


def test_a_small_thing_is_followed_over_a_textured_ground(still):
    xy = np.column_stack([60 + 4 * np.arange(60), 180 + 60 * np.sin(np.arange(60) / 12)]).round()
    frames, disc = np.stack([still] * 60), np.hypot(*np.mgrid[-12:13, -12:13]) <= 12
    for frame, (x, y) in zip(frames, xy.astype(int), strict=True):
        frame[y - 12 : y + 13, x - 12 : x + 13][disc] = still[:25, :25][disc]
    assert gap(vl.track(vl.Clip(frames), {"a": {0: xy[0] + 0.5}})["a"], xy + 0.5) < 0.5


@pytest.mark.parametrize("width", [1280, 384])
def test_a_plain_thing_is_followed_from_sky_to_hills(width):
    phase = np.arange(120) * np.pi / 120
    basket = np.column_stack([640 - 300 * np.cos(phase), 418 + 50 * np.sin(2 * phase)]) + 0.5
    basket *= width / 1280
    assert gap(vl.track(vl.demo()[:120].resize(width), {"a": {0: basket[0]}})["a"], basket) < 2


@pytest.mark.parametrize(("radius", "color"), [(4, (240, 20, 20)), (15, (20, 30, 250))])
def test_a_plain_ball_is_followed_lost_under_a_cover_and_found_again(still, radius, color):
    xy = np.column_stack([60 + 6 * np.arange(60), 180 + 60 * np.sin(np.arange(60) / 12)]).round()
    frames = np.stack([still] * 60)
    for frame, center in zip(frames, xy.astype(int).tolist(), strict=True):
        cv2.circle(frame, center, radius, color, cv2.FILLED, cv2.LINE_AA)
    frames[20:40, 100:300, 150:330] = 128
    error = np.hypot(*(vl.track(vl.Clip(frames), {"a": {0: xy[0] + 0.5}})["a"] - xy - 0.5).T)
    assert np.isnan(error).tolist() == [20 <= number < 40 for number in range(60)]
    assert np.nanmax(error) < 1


def test_a_plain_thing_that_is_slowly_covered_is_lost_and_not_pushed_aside():
    sun = vl.track(vl.demo()[:150], {"a": {0: (1020, 230)}})["a"]
    assert np.nanmax(abs(sun - (1020, 230))) < 1
    assert np.isnan(sun[120]).all()


@pytest.mark.parametrize("cover", [0, 120])
def test_a_point_on_an_edge_is_not_dragged_to_the_edge_of_a_cover(cover):
    still = np.full((240, 400, 3), 30, np.uint8)
    cv2.ellipse(still, (140, 120), (60, 90), 0, 0, 360, (120,) * 3, cv2.FILLED, cv2.LINE_AA)
    frames = np.stack([still[:, left : left + 320] for left in range(40)])
    for number in range(20, 40):
        frames[number, 105:135, 185 - number : 215 - number] = cover
    x = vl.track(vl.Clip(frames), {"a": {0: (200, 120)}})["a"][:, 0]
    assert gap(x[:20], 200 - np.arange(20)) < 0.1
    assert np.isnan(x[20:]).all()


def test_a_click_on_a_plain_edge_does_not_slide_along_it(tmp_path):
    still = np.full((360, 480, 3), 90, np.uint8)
    still[180:, 180:300] = 170
    result = shaken(cv2.GaussianBlur(still, (0, 0), 1), tmp_path / "a.mp4", seed=3, length=100)
    truth = result.truth([(180.0, 135)])
    assert errors(vl.track(vl.open(result.path), clicks(truth, 0)), truth).max() < 3


def test_points_that_go_out_of_shot_keep_no_frames_in_memory(monkeypatch):
    monkeypatch.setitem(vl.contents._CHUNK_BYTES, "cpu", 8 << 20)
    clip, peaks = vl.demo().to("cpu")[:120].resize(640), []
    for ends in ([105] * 7, range(15, 120, 15)):
        tracemalloc.start()
        vl.track(clip, {f"p{n}": {0: (170, 209), end: None} for n, end in enumerate(ends)})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + (16 << 20)


def test_out_of_shot_is_kept(shake):
    clip, truth = shake[0][:30], shake[1]
    points = vl.track(clip, {"a": {0: truth[0, 0], 10: None, 20: truth[20, 0]}})
    assert points.positions("a").out_of_shot.tolist() == [10 <= n < 20 for n in range(30)]
    assert np.isnan(points["a"][:, 0]).tolist() == [10 <= n < 20 for n in range(30)]


def test_two_lines_mend_a_shaky_clip(shake):
    clip, truth = shake
    steady = vl.Recipe(vl.Stabilize())(clip.with_points(vl.track(clip)))
    assert np.median(np.hypot(*(steady.from_source(truth) - truth[0]).T)) <= 0.3


def test_features_are_replaced_through_a_pan_longer_than_the_picture(still):
    clip = vl.Clip([still[:200, left : left + 160] for left in range(0, 320, 4)])
    steady = vl.Recipe(vl.Stabilize(model="translation"))(clip.with_points(vl.track(clip)))
    assert gap(steady.matrices[:, 0, 2], np.arange(0, 320, 4)) < 0.3


def test_progress_can_cancel(shake):
    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt(total)

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt, match="301"):
        vl.track(shake[0], {"a": {10: (50, 50)}}, progress=stop)
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"a": {9: (1, 1)}}, "no frame 9"),
        ({"a": {0: (99, 1)}}, "outside the 20×20"),
        (None, "no corners"),
    ],
)
def test_errors(points, cause):
    with pytest.raises(vl.VidlabError, match=cause):
        vl.track(vl.Clip(np.zeros((3, 20, 20), np.uint8)), points)
