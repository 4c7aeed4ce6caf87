"""The kernel's side of the lab: transactions, traits and previews."""

import gc
import json
import threading
import weakref

import numpy as np
import psutil
import pytest

import vidlab as vl
from tests.lab.footage import pattern
from tests.lab.page import Page, key_point, set_angle
from vidlab.lab.fitting import few_keys

TURN = vl.Recipe(vl.Rotate(10))


@pytest.fixture
def clip():
    return vl.Clip(pattern()).with_points({"tip": (20, 30)})


def test_previews_are_the_results_pixels(clip, device):
    recipe = vl.Recipe(vl.Rotate(vl.Curve({0: 0, 59: 70})), vl.GaussianBlur(3), vl.Crop(100, 60))
    lab = vl.Lab(clip.to(device), recipe)
    page = Page(lab)
    source, result = page.pictures(33, 128)
    np.testing.assert_array_equal(source, pattern()[33])
    np.testing.assert_array_equal(result, lab.result.numpy()[33])
    _, small = page.pictures(33, 64)
    assert np.abs(small - lab.result.resize(50, 30).numpy()[33].astype(int)).mean() < 1.5


def test_a_draft_is_shown_and_not_kept(clip, device):
    page = Page(vl.Lab(clip.to(device), vl.Recipe(vl.Rotate(10, "tip"))))
    _, result = page.pictures(5, 128, draft=[set_angle(90), key_point("tip", 0, [60, 40])])
    expected = vl.Recipe(vl.Rotate(90, (60, 40)))(clip.to(device))
    np.testing.assert_array_equal(result, expected.numpy()[5])
    assert (page.lab.recipe, page.state["undo"]) == (vl.Recipe(vl.Rotate(10, "tip")), None)


def test_an_edit_is_whole_or_nothing_and_is_made_once(clip):
    page = Page(lab := vl.Lab(clip, TURN))
    assert "Rotate.angle" in page.edit(key_point("tip", 9, [1, 1]), set_angle("text"))
    assert (lab.clip, lab.recipe) == (clip, TURN)
    assert "no longer there" in page.edit({"op": "remove", "path": ["steps", "7:Flip"]})

    add = page.make({"op": "add_step", "id": "new", "name": "Flip"})
    undo = page.make({"op": "undo"})
    for edits in ([add], [add], [add, undo], [add, undo, page.make({"op": "redo"})]):
        assert page.sync(edits=edits)["rejected"] == []
    assert lab.recipe == vl.Recipe(vl.Rotate(10), vl.Flip())


def test_traits_tell_observers_only_what_changed(clip):
    page = Page(lab := vl.Lab(clip, TURN))
    seen = []
    lab.observe(
        lambda change: seen.append((change.name, change.old, change.new)), ["clip", "recipe"]
    )
    page.edit(set_angle(20))
    page.edit(key_point("tip", 9, [1, 2]))
    lab.recipe = vl.Recipe(vl.Rotate(20))
    lab.clip = lab.clip
    assert seen == [("recipe", TURN, lab.recipe), ("clip", clip, lab.clip)]
    lab.recipe = vl.Recipe()
    page.edit({"op": "undo"})
    assert lab.recipe == vl.Recipe(vl.Rotate(20)), "a change from Python can be undone"


def test_wrong_values_from_python_change_nothing(clip):
    lab = vl.Lab(clip, follow := vl.Recipe(vl.Rotate([5] * 60, "tip")))
    for name, value, cause in [
        ("recipe", vl.Recipe(vl.Rotate([1, 2])), "has 2 values"),
        ("recipe", vl.Rotate(3), "takes a Recipe"),
        ("clip", clip[:10], "has 60 values"),
        ("clip", clip.without_points("tip"), "no point named 'tip'"),
    ]:
        with pytest.raises(vl.VidlabError, match=cause):
            setattr(lab, name, value)
    assert (lab.clip, lab.recipe) == (clip, follow)
    with pytest.raises(TypeError, match="fiel"):
        vl.Lab(clip, fiel="x")
    with pytest.raises(vl.VidlabError, match="takes a Clip"):
        vl.Lab([])
    with pytest.raises(vl.VidlabError, match=r"clip 1: Rotate\.angle"):
        vl.Lab([clip, clip[:9]], follow)


def test_a_new_clip_of_the_same_footage_shows_its_own_pixels(clip):
    page = Page(lab := vl.Lab(clip))
    page.pictures(3, 128)
    lab.clip = vl.Recipe(vl.Color(0.5))(clip)
    np.testing.assert_array_equal(page.pictures(3, 128)[0], lab.clip[3])


def test_edits_from_two_threads_are_all_kept(clip):
    lab = vl.Lab(clip, TURN)

    def work(frames):
        for serial, frame in enumerate(frames, 1):
            ops = [key_point("tip", frame, [frame, 0])]
            lab._document.apply(
                [{"author": str(frames), "serial": serial, "label": "", "ops": ops}]
            )

    threads = [threading.Thread(target=work, args=(range(n, 60, 2),)) for n in (0, 1)]
    for thread in threads:
        thread.start()
    for angle in range(30):
        lab.recipe = vl.Recipe(vl.Rotate(angle))
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(lab.clip.points["tip"][:, 0], np.arange(60))
    assert lab.recipe == vl.Recipe(vl.Rotate(29))


def test_long_data_stays_in_the_kernel_and_survives_edits():
    length = 100_000
    rng = np.random.default_rng(0)
    paths = {f"p{n}": rng.uniform(0, 8, (length, 2)) for n in range(20)}
    paths["p1"][50_000] = np.nan
    keyed = vl.Track({frame: (frame % 7, 1) for frame in range(0, length, 20)})
    frames = np.broadcast_to(np.uint8(9), (length, 8, 8, 3))
    angles = rng.uniform(0, 9, length)
    clip = vl.Clip(frames).with_points(paths | {"keyed": keyed})
    page = Page(lab := vl.Lab(clip, vl.Recipe(vl.Rotate(angles))))
    assert len(json.dumps(page.state)) < 10_000
    expand = {"op": "set", "path": ["steps", "0:Rotate", "center"], "value": [1, 2]}
    assert not page.edit(expand, key_point("p0", 5, [3, 4]), key_point("keyed", 5, None))
    paths["p0"][5] = 3, 4
    assert lab.recipe == vl.Recipe(vl.Rotate(angles, (1, 2)))
    assert lab.clip.without_points("keyed").points == paths
    assert lab.clip.points.track("keyed") == vl.Track({**keyed.keys, 5: None})

    lines = [["steps", "0:Rotate", "angle"], ["points", "0:p1", "position"]]
    request = {"start": 0, "stop": length - 1, "columns": 400, "paths": lines, "gaps": True}
    plot = page.sync(plot=request)["plot"]
    assert len(json.dumps(plot)) < 30_000
    assert plot["gaps"]["0:p1"]["unknown"] == [[50_000, 50_249]], "one unknown frame is still seen"


@pytest.mark.parametrize(
    ("values", "most"),
    [
        (np.full(50, 3.0), 2),
        (np.array([7.0]), 1),
        (np.repeat([0.0, 5, 2], 20), 4),
        (np.sin(np.linspace(0, 6.28, 100_000)), 6),
        (np.array([(n, 2 * n) if n not in range(10, 20) else (np.nan,) * 2 for n in range(40)]), 5),
    ],
)
def test_a_few_keys_follow_the_values(values, most):
    keyed = few_keys(values)
    assert len(keyed.keys) <= most
    room = 0.0101 * (np.nanmax(values) - np.nanmin(values))
    np.testing.assert_allclose(keyed.at(np.arange(len(values))), values, atol=room)


def test_a_handle_leaves_formulas_and_followed_points_alone(clip):
    recipe = vl.Recipe(vl.Rotate(vl.Expr("9 * t"), "tip"))
    page = Page(vl.Lab(clip, recipe))
    drag = {
        "op": "handle",
        "step": "0:Rotate",
        "pane": "result",
        "frame": 0,
        "trace": [[5, 5], [9, 1]],
    }
    assert "formula" in page.edit(drag | {"handle": "turn"})
    assert "follows 'tip'" in page.edit(drag | {"handle": "pivot"})
    assert page.lab.recipe == recipe


def test_every_request_gets_an_answer(clip):
    page = Page(vl.Lab(clip))
    assert "not a request" in page.ask("nonsense")["error"]
    assert "no frame 99" in page.ask("thumbnail", frame=99)["error"]
    assert "names no recovery copy" in page.ask("discard", copy="../x")["error"]


def _memory(device):
    gc.collect()
    if device == "cpu":
        return np.array([psutil.Process().memory_info().rss, 0])
    import cupy

    return np.array(
        [psutil.Process().memory_info().rss, cupy.get_default_memory_pool().total_bytes()]
    )


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "left open"])
def test_fifty_labs_leave_memory_flat(device, closed):
    clip = vl.Clip(pattern()).to(device).resize(640, 360)
    labs = []

    def use_one():
        page = Page(lab := vl.Lab(clip, TURN))
        page.edit(set_angle(len(labs) + 1))
        run = {"start": 0, "count": 12, "width": 640, "quality": 50}
        assert "run" in page.sync(run=run | {"source": False, "trail": 0, "step": None})
        labs.append(weakref.ref(lab))
        if closed:
            lab.close()

    for _ in range(8):
        use_one()
    before = _memory(device)
    for _ in range(50):
        use_one()
    one_labs_frames = 12 * 640 * 360 * 3
    assert (_memory(device) - before < 4 * one_labs_frames).all()
    assert [lab() is None for lab in labs] == [closed] * 58
    for lab in filter(None, (ref() for ref in labs)):
        lab.close()


@pytest.mark.parametrize(
    "step",
    [vl.Redact("tip", 3), vl.Rotate(5, center="tip"), vl.Pin({"tip": (1, 1)})],
    ids=lambda step: type(step).__name__,
)
def test_a_point_in_use_is_kept_and_its_step_named(clip, step):
    page = Page(lab := vl.Lab(clip, vl.Recipe(vl.Flip(), step)))
    refusal = page.edit({"op": "remove", "path": ["points", "0:tip"]})
    assert f"'tip' is used by {type(step).__name__} (step 2);" in refusal
    assert lab.clip is clip


@pytest.mark.filterwarnings("error", "ignore:Deprecated in traitlets:DeprecationWarning")
def test_a_far_point_is_sent_as_a_finite_number(clip):
    page = Page(vl.Lab(clip.with_points({"tip": np.full((60, 2), 1e100)})))
    run = {"start": 0, "count": 1, "width": 32, "quality": 80, "source": True, "trail": 0}
    reply = page.sync(run=run | {"step": None})
    assert np.isfinite(np.frombuffer(reply["buffers"][0], "<f4")).all()
