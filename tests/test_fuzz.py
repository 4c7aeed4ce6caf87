"""Whatever a parser is given, it answers with a result or a VidlabError."""

import contextlib
import json
import os
import random
from pathlib import Path

import everything
import numpy as np
import pytest

import vidlab as vl
from tests.lab.page import Page, key_point, set_angle
from vidlab.lab.labfile import with_saved_points

STORED = Path(__file__).parent / "stored"
SEEDS = range(int(os.environ.get("VIDLAB_FUZZ_ROUNDS", 250)))
ODD = [None, True, -1, 0, 0.5, 7, 1e308, -1e-320, 10**400, float("nan"), float("inf"), "", "left"]
ODD += [[], [[]], [1, 2], [None, "a"], {}, {"expr": "1/t"}, {"per_frame": []}, {"track": []}]
ODD += [{"per_frame": [[1], [1, 2]]}, {"by_name": {"left": None}}, {"chance": 2}, "\ud800\0"]
PIECES = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\0",
    b"\xff",
    b"-",
    b"e999",
    b"9" * 30,
    b"nan",
    b"<",
    b"/",
]
CVAT = """<annotations><meta><task><size>6</size><stop_frame>5</stop_frame></task></meta>
<track id="0" label="nose"><points frame="0" outside="0" keyframe="1" points="3.5,4.5"/>
<points frame="3" outside="1" keyframe="1" points="5,6"/></track></annotations>"""
SLEAP = "track,frame_idx,instance.score,a.x,a.y,a.score\nm,0,1,2.5,3,0.9\nn,0,1,4,5,0.8\nm,2,1,,,\n"


def with_odd_value(data, rng):
    """Parsed JSON with one value replaced or left out."""
    if not isinstance(data, dict | list) or not data or rng.random() < 0.08:
        return rng.choice(ODD)
    copy = data.copy()
    lists = [key for key in ("steps", "points", "recipe", "annotations") if key in data]
    key = rng.choice([*data, *lists * 8]) if isinstance(data, dict) else rng.randrange(len(data))
    copy[key] = with_odd_value(data[key], rng)
    if rng.random() < 0.05:
        del copy[key]
    return copy


def garbled(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        content = content[:start] + rng.choice(PIECES) + content[start + rng.choice([0, 1, 9]) :]
    return content


def survives(call, content):
    """Both outcomes must come up, or the inputs would be too tame or too wild to tell anything."""
    accepted = 0
    for seed in SEEDS:
        rng = random.Random(seed)
        if content.startswith(b"{") and seed % 4:
            given = json.dumps(with_odd_value(json.loads(content), rng)).encode()
        else:
            given = garbled(content, rng)
        with contextlib.suppress(vl.VidlabError):
            call(given)
            accepted += 1
    return 0 < accepted < len(SEEDS)


def test_recipe_files(tmp_path):
    path, clip = tmp_path / "recipe.json", everything.clip()

    def use(content):
        path.write_bytes(content)
        recipe = vl.Recipe.load(path)
        compile(recipe.to_code(), "code", "exec")
        recipe(clip)[0]

    assert survives(use, (STORED / "version1.recipe.json").read_bytes())


def test_lab_files():
    clip = everything.bare_clip()
    content = (STORED / "version1.lab.json").read_bytes()
    assert survives(lambda given: with_saved_points(clip, given), content)


@pytest.mark.parametrize("format", ["csv", "deeplabcut", "coco", "cvat", "sleap"])
def test_track_files(format, tmp_path):
    path, clip = tmp_path / "points", everything.clip()
    if text := {"cvat": CVAT, "sleap": SLEAP}.get(format):
        path.write_text(text)
    else:
        clip.points.save(path, format)

    def use(content):
        path.write_bytes(content)
        clip.with_points(vl.read_points(path, min_confidence=0.3, max_gap=2))

    assert survives(use, path.read_bytes())


def test_formulas():
    leaves = [
        "t",
        "frame",
        "0",
        "-1",
        "9e307",
        "9" * 400,
        "1j",
        "True",
        "None",
        "'a'",
        "sin",
        "...",
    ]
    forms = [
        "{}+{}",
        "{}**{}",
        "{}%{}",
        "{}//{}",
        "-({})",
        "not {}",
        "{}<{}<{}",
        "{} if {} else {}",
    ]
    forms += ["min({},{})", "clip({},{},{})", "round({})", "where({},{},{})", "({})({})", "{}.a"]
    forms += ["({} or {})", "sin(*{})", "[{}]", "pow({},{})", "({}>{})-({}>{})", "sin(x={})"]

    def formula(rng, depth):
        if not depth or rng.random() < 0.2:
            return rng.choice(leaves[:5] * 4 + leaves)
        return rng.choice(forms).format(*(formula(rng, depth - 1) for _ in range(4)))

    clip, accepted = everything.bare_clip(), 0
    for seed in range(8 * len(SEEDS)):
        with contextlib.suppress(vl.VidlabError):
            vl.Recipe(vl.Translate(vl.Expr(formula(random.Random(seed), 3))))(clip)
            accepted += 1
    assert accepted


def test_widget_messages(tmp_path, monkeypatch):
    """Each gets an answer, and leaves a lab that renders and a file that opens again."""
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(tmp_path))
    clip, file = everything.clip(), tmp_path / "a.lab.json"
    lab = vl.Lab(clip, vl.Recipe(vl.Rotate(5)), file=file)
    page, outcomes = Page(lab), set()
    ops = [set_angle({"curve": [{"frame": 1, "value": 2}]}), key_point("left", 2, [3, 4])]
    ops += [{"op": "add_step", "id": "new", "name": "Scale"}, {"op": "undo"}]
    run = {"start": 1, "count": 2, "width": 32, "quality": 80, "source": True, "trail": 1}
    for seed in SEEDS:
        rng = random.Random(seed)
        edit = page.make(with_odd_value(rng.choice(ops), rng))
        wanted = with_odd_value(run | {"step": "0:Rotate"}, rng)
        outcomes.add(bool(page.sync(edits=[edit], run=wanted)["rejected"]))
    assert outcomes == {True, False}
    np.testing.assert_array_equal(vl.Lab(clip, file=file).result.numpy(), lab.result.numpy())
