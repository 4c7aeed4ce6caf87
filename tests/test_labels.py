"""Boxes and masks follow the pixels."""

import cv2
import numpy as np
import pytest
from recipes import random_recipe
from test_clip import shown

import vidlab as vl


def labelled(device, label=5, dtype=np.uint8):
    masks = np.zeros((6, 90, 120), dtype)
    masks[:, 30:60, 45:85] = label
    frames = np.where(masks != 0, np.uint8(255), np.uint8(0))
    return vl.Clip(frames).to(device).with_masks(masks).with_boxes({"a": (45, 30, 85, 60)})


@pytest.mark.parametrize("seed", range(40))
def test_a_rectangle_stays_in_its_box_and_under_its_mask(device, seed):
    clip = labelled(device)[1:].resize(110, 90, crop=(3, 2, 118, 88))
    steps = [
        s
        for s in random_recipe(seed, 5, (110, 90), geometry_only=True).steps
        if type(s) is not vl.GaussianBlur
    ]
    out = vl.Recipe(*steps)(clip)[::2]
    assert set(np.unique(out.masks)) == {0, 5}
    for frame, mask, box in zip(out.numpy()[..., 0], out.masks, out.boxes["a"], strict=True):
        y, x = np.nonzero(frame > 127)
        assert (box[:2] <= (x.min() + 0.6, y.min() + 0.6)).all()
        assert (box[2:] >= (x.max() + 0.4, y.max() + 0.4)).all()
        near = np.ones((3, 3), np.uint8)
        assert (cv2.dilate(mask, near) > 0)[frame > 127].all()
        assert not (cv2.erode(mask, near) > 0)[frame <= 127].any()


@pytest.mark.parametrize(
    ("label", "dtype"),
    [(-1, np.int8), (-7, np.int64), (2**24 - 1, np.int32), (300, np.uint16), (True, bool)],
)
def test_masks_keep_their_labels_and_type_and_ignore_all_but_geometry(device, label, dtype):
    clip = labelled(device, label, dtype).with_points({"p": (60, 45)})
    steps = vl.Translate(50.2), vl.GaussianBlur(3), vl.Color(0.5), vl.Redact("p", 30)
    masks = vl.Recipe(*steps, fill=255, antialias=True)(clip).load().masks
    assert masks.dtype == dtype
    assert np.array_equal(masks, np.pad(clip.masks, ((0, 0), (0, 0), (50, 0)))[..., :120])


def test_what_a_crop_cut_off_stays_off(device):
    out = vl.Recipe(vl.Crop(20, 90), vl.Crop(120, 90))(labelled(device))
    assert out.boxes["a"][0].tolist() == [50, 30, 70, 60]
    assert np.array_equal(out.masks > 0, out.numpy()[..., 0] > 0)


def test_a_box_is_the_clipped_hull_of_its_corners_and_nan_once_it_has_left():
    clip = vl.Clip(np.zeros((3, 100, 100), np.uint8)).with_boxes({"a": (40, 40, 60, 60)})
    boxes = vl.Recipe(vl.Rotate(45), vl.Translate([0, 50, 60], [0, 0, 60]))(clip).boxes["a"]
    near, far = 50 - 200**0.5, 50 + 200**0.5
    np.testing.assert_allclose(
        boxes, [(near, near, far, far), (near + 50, near, 100, far), [np.nan] * 4]
    )


def test_labels_follow_a_bend(device):
    pins = {"a": (20, 20), "b": (100, 20), "c": (100, 80), "d": (20, 80), "e": (65, 30)}
    out = vl.Recipe(vl.Pin(pins | {"e": (65, 20)}))(labelled(device).with_points(pins))
    assert out.boxes["a"][0, 1] == pytest.approx(20, abs=0.2)
    assert np.nonzero(out.masks[0])[0].min() == 20


def test_a_chance_flip_swaps_points_and_boxes_only_when_it_mirrors():
    clip = vl.Clip(np.zeros((1, 10, 100), np.uint8)).with_boxes(
        {"L": (0, 0, 10, 5), "R": (80, 0, 100, 5)}
    )
    clip = clip.with_points({"l": vl.Positions([(10, 1)], confidence=[0.5]), "r": (80, 1)})
    recipe = vl.Recipe(vl.Flip(vl.Chance(0.5), swap=[("l", "r"), ("L", "R")]))
    outs = [recipe(clip, seed) for seed in range(20)]
    found = {
        (o.points["l"][0, 0], o.boxes["L"][0, 2], o.points.confidence["l"][0] == 0.5) for o in outs
    }
    assert found == {(10, 10, True), (20, 20, False)}


def test_concat_fills_in_for_clips_without_labels(device):
    both = vl.concat([vl.Clip(np.zeros((2, 90, 120), np.uint8)).to(device), labelled(device)[:1]])
    assert both.masks.max(axis=(1, 2)).tolist() == [0, 0, 5]
    assert np.isnan(both.boxes["a"][:, 0]).tolist() == [True, True, False]


def test_labels_are_drawn_in_the_inline_animation():
    masks = np.zeros((2, 60, 80), int)
    masks[:, :20, :20] = 1
    clip = (
        vl.Clip(np.zeros((2, 60, 80), np.uint8))
        .with_masks(masks)
        .with_boxes({"a": (40, 20, 70, 50)})
    )
    picture = shown(clip)[1].convert("L")
    assert [picture.getpixel(xy) > 40 for xy in [(10, 10), (40, 35), (55, 35)]] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda clip: clip.with_boxes({"a": (5, 5, 1, 9)}), "not \\(left, top"),
        (lambda clip: clip.with_boxes({"a": np.ones((3, 4))}), r"\(6, 4\)"),
        (lambda clip: clip.with_masks(np.zeros((6, 90, 120))), "integers"),
        (lambda clip: clip.with_masks(np.full((6, 90, 120), 2**30)), "may span"),
        (lambda clip: clip.boxes["b"], "no box named 'b'"),
    ],
)
def test_errors(call, cause):
    with pytest.raises(vl.VidlabError, match=cause):
        call(labelled("cpu"))


def masked(device, labels, dtype=np.int64, width=7):
    masks = np.resize(np.array([*labels, 0], dtype), (2, 5, width))[:, :, ::-1]
    clip = vl.Clip(np.zeros((*masks.shape, 1), np.uint8)).to(device)
    return clip.with_masks(masks), masks


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([-(2**23), 2**23 - 1], np.int64),
        ([1 - 2**24], np.int64),
        ([2**24 - 1], np.uint32),
        ([-1, 254], np.int64),
        ([-1, 255], np.int64),
        ([-255], np.int16),
        ([255], np.uint8),
        ([256], np.uint16),
        ([-128, 127], np.int8),
        ([True], bool),
    ],
)
def test_labels_at_the_ends_of_one_byte_and_of_three_come_back(device, labels, dtype):
    clip, masks = masked(device, labels, dtype)
    flipped = vl.Recipe(vl.Flip())(clip)
    for each in flipped, flipped.load(), flipped.load().to("cpu"), flipped.to("cpu").load():
        assert each.masks.dtype == dtype
        assert np.array_equal(each.masks, masks[:, :, ::-1])
    assert np.array_equal(clip.masks, masks)


@pytest.mark.parametrize("width", [3, 7])
@pytest.mark.parametrize("others", [[-3, 9], [-100], [70_000]])
def test_concat_keeps_labels_of_unlike_spans(device, others, width):
    (first, small), (second, other) = (
        masked(device, each, width=width) for each in ([200], others)
    )
    bare = vl.Clip(np.zeros((2, 5, width, 1), np.uint8)).to(device)
    assert np.array_equal(vl.concat([first, bare, second]).masks, [*small, *0 * small, *other])


def test_concat_refuses_labels_that_together_span_too_much():
    with pytest.raises(vl.VidlabError, match="may span"):
        vl.concat([masked("cpu", labels)[0] for labels in ([-1], [2**24 - 1])])


def test_masks_share_no_memory_with_the_caller():
    clip, masks = masked("cpu", [5], np.uint8)
    wanted = masks.copy()
    masks[:] = clip.masks[:] = 1
    assert np.array_equal(clip.masks, wanted)


def test_one_byte_labels_move_as_wide_ones_do(device):
    pins = {"a": (10, 10), "b": (100, 15), "c": (60, 80), "d": (50, 40)}
    clips = [labelled(device, label, int).with_points(pins) for label in (5, 5000)]
    bending = vl.Recipe(vl.Pin(pins | {"d": (58, 45)}))
    for recipe in bending, *(random_recipe(seed, 6, (120, 90)) for seed in range(8)):
        small, wide = (recipe(clip).masks for clip in clips)
        assert small.any()
        assert np.array_equal(1000 * small, wide)
