"""Track files of other programs, and vidlab's own."""

import json
import os
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

import vidlab as vl

NAN = (np.nan, np.nan)
PLAIN = "frame,name,x,y\n0,nose,1.5,2.25\n1,nose,3.5,4\n2,nose,,\n"
DLC = """scorer,net,net,net
bodyparts,nose,nose,nose
coords,x,y,likelihood
0,1,1.75,0.9
1,3,3.5,0.2
2,,,
"""
SLEAP = """track,frame_idx,instance.score,nose.x,nose.y,nose.score
,0,nan,1,1.75,
,1,1,3,3.5,0.5
,2,1,,,
"""
NOSE = [(1.5, 2.25), (3.5, 4), NAN]


def clip(length):
    return vl.Clip(np.zeros((length, 8, 8), np.uint8))


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **options):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return vl.read_points(tmp_path / "file", **options)

    return read_text


RESAVED = {
    "as written": lambda text: text,
    "semicolons and decimal commas": lambda text: (
        text.replace(",", ";")
        .replace(".5", ",5")
        .replace(".75", ",75")
        .replace(".25", ",25")
        .replace("0.", "0,")
    ),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n"),
    "title": lambda text: "Mouse 7, day 2,,\n" + text,
    "capitals": lambda text: text.upper().replace("NOSE", "nose"),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()),
    "spaces and empty columns": lambda text: text.replace(",", " , ").replace("\n", ",,\n"),
}


@pytest.mark.parametrize("resave", RESAVED)
@pytest.mark.parametrize("text", [PLAIN, DLC, SLEAP], ids=["plain", "dlc", "sleap"])
def test_a_csv_reads_the_same_however_it_was_saved(read, text, resave):
    assert read(RESAVED[resave](text)) == {"nose": NOSE}


def test_deeplabcut_labels_of_several_animals(read):
    for index in ("labeled-data,day1,img0042.png", "labeled-data\\day1\\img0042.png"):
        pad = "," * index.count(",")
        points = read(
            f"scorer{pad},me,me,me,me\nindividuals{pad},a,a,b,b\nbodyparts{pad},ear,ear,ear,ear\n"
            f"coords{pad},x,y,x,y\n{index},1,2,,\n"
        )
        placed = clip(50).with_points(points).points
        assert list(placed) == ["a/ear", "b/ear"]
        assert np.flatnonzero(~np.isnan(placed["a/ear"][:, 0])).tolist() == [42]
        assert placed["a/ear"][42].tolist() == [1.5, 2.5]
        with pytest.raises(vl.VidlabError, match=r"43 positions.* 42 frames"):
            clip(42).with_points(points, pad=True)


@pytest.mark.parametrize("layout", ["table", "fixed"])
@pytest.mark.filterwarnings("ignore:serializing objects with pickle")
def test_deeplabcut_hdf5(layout, tmp_path):
    pytest.importorskip("tables")
    names = ["scorer", "individuals", "bodyparts", "coords"]
    columns = pd.MultiIndex.from_product(
        [["net"], ["b", "a"], ["é"], ["x", "y", "likelihood"]], names=names
    )
    table = pd.DataFrame(np.arange(12.0).reshape(2, 6), columns=columns)
    table.to_hdf(tmp_path / "a.h5", key="df_with_missing", format=layout)
    points = vl.read_points(tmp_path / "a.h5")
    assert points == {"b/é": [(0.5, 1.5), (6.5, 7.5)], "a/é": [(3.5, 4.5), (9.5, 10.5)]}
    assert points.confidence["a/é"].tolist() == [5, 11]
    table.index = pd.MultiIndex.from_tuples([("labeled-data", "v1", f"img{n}.png") for n in (9, 4)])
    table.to_hdf(tmp_path / "b.h5", key="keypoints", format="fixed")
    assert vl.read_points(tmp_path / "b.h5")["b/é"][[9, 4], 0].tolist() == [0.5, 6.5]


def test_an_hdf5_file_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group("df").attrs["pandas_type"] = "frame_table"
        file["df/table"] = np.zeros(1, [("index", "i8"), ("values_block_0", "f8", 2)])
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(Trap(), 0))
    with pytest.raises(vl.VidlabError, match="mkdir"):
        vl.read_points(tmp_path / "a.h5")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("label", ["Total", "Summe"])
@pytest.mark.parametrize("header", ["track,frame_idx,nose.x,nose.y", "name,frame,x,y"])
def test_a_row_of_totals_is_not_a_point(read, header, label):
    rows = f"{header}\nm,0,1,2\nm,1,3,4\nm,2,5.5,6\n"
    with pytest.raises(vl.VidlabError, match="line 5 holds the columns' totals"):
        read(f"{rows}{label},3,9.5,12\n")
    assert len(read(f"{rows}newcomer,3,9.5,7\n")) == 2
    assert len(read(f"{header}\na,0,0,0\nb,0,9,0\nc,0,0,9\nd,0,9,9\n")) == 4


def test_sleap_tracks(read):
    points = read("track,frame_idx,instance.score,a.score,a.x,a.y\nm,0,1,0.5,1,2\nf,3,1,0.25,3,4\n")
    assert points == {"m/a": [(1.5, 2.5), NAN, NAN, NAN], "f/a": [NAN, NAN, NAN, (3.5, 4.5)]}
    assert points.confidence["f/a"][3] == 0.25


def test_cvat_is_linear_between_keys_and_out_of_shot_outside_them(read):
    points = read("""<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>
      <meta><task><size>6</size><stop_frame>5</stop_frame></task></meta>
      <track id="0" label="ball"><points frame="1" outside="0" points="2,2"/>
        <points frame="3" outside="0" points="6,4"/>
        <points frame="4" outside="1" points="6,4"/></track>
      <track id="1" label="car"><box frame="0" xtl="1" ytl="1" xbr="2" ybr="2"/></track>
      <track id="2" label="dog"><skeleton frame="0"><points label="paw" outside="0" points="7,8"/>
        </skeleton></track></annotations>""")
    assert points == {"ball": [NAN, (2, 2), (4, 3), (6, 4), NAN, NAN], "paw": [(7, 8)] * 6}
    assert points.positions("ball").out_of_shot.tolist() == [True, False, False, False, True, True]


def test_coco(read):
    images = [
        {"id": 7, "file_name": "v2/frame_0003.jpg"},
        {"id": 2, "file_name": "v2/frame_0001.jpg"},
    ]
    notes = [
        {"image_id": 7, "category_id": 1, "track_id": 5, "keypoints": [1, 2, 2, 0, 0, 0]},
        {
            "image_id": 2,
            "category_id": 1,
            "attributes": {"track_id": 6},
            "keypoints": [0, 0, 0, 3, 4, 1],
        },
    ]
    categories = [{"id": 1, "name": "person", "keypoints": ["eye", "ear"]}]
    points = read(json.dumps({"images": images, "annotations": notes, "categories": categories}))
    assert list(points) == ["5/eye", "5/ear", "6/eye", "6/ear"]
    assert (points["5/eye"][3].tolist(), points["6/ear"][1].tolist()) == ([1.5, 2.5], [3.5, 4.5])
    assert np.isnan(points["5/ear"]).all()


def test_confidence_is_kept_and_follows_the_clip(read):
    points = read(DLC, min_confidence=0.5)
    assert points == {"nose": [NOSE[0], NAN, NAN]}
    out = vl.Recipe(vl.Flip())(clip(3).with_points(points))[1::-1]
    assert out.points.confidence["nose"].tolist() == [0.2, 0.9]


def test_short_gaps_are_interpolated(read):
    rows = "".join(f"{frame},a,{frame},0\n" for frame in (1, 4, 8, 9))
    x = read("frame,name,x,y\n" + rows, max_gap=2)["a"][:, 0]
    np.testing.assert_equal(x, [np.nan, 1, 2, 3, 4, np.nan, np.nan, np.nan, 8, 9])


def test_a_file_of_every_frame_must_match_the_clip(read):
    for length, options in [(4, {}), (2, {}), (2, {"pad": True})]:
        with pytest.raises(vl.VidlabError, match=f"3 positions, but the clip has {length} frames"):
            clip(length).with_points(read(DLC), **options)
    assert clip(4).with_points(read(DLC), pad=True).points == {"nose": [*NOSE, NAN]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("frame,name,x,y\n", "no rows"),
        (PLAIN + "3,nose,abc,1\n", "line 5: 'abc' is not a number"),
        (PLAIN + '3,nose,"1,234",1\n', "line 5: .*decimal mark"),
        (PLAIN + "3,nose,1,5,2,5\n", "line 5"),
        (PLAIN + "1,nose,1,1\n", "twice on frame 1"),
        (PLAIN + "-1,nose,1,1\n", "whole numbers from 0"),
        (PLAIN + "99999999999,nose,1,1\n", "frames are too many"),
        (PLAIN + ",nose,1,1\n", "line 5"),
        (PLAIN + "3,,1,1\n", "line 5 has no name"),
        (DLC.replace("coords,x,y", "coords,x,z"), "no x or no y"),
        ("<annotations><track", "not whole CVAT"),
        ('{"images": []}', "not COCO keypoints"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, cause):
    with pytest.raises(vl.VidlabError, match=f"file: .*{cause}"):
        read(text)


def test_another_encoding_names_the_cause(read):
    with pytest.raises(vl.VidlabError, match="not UTF-8"):
        read(PLAIN, "utf-16")


@pytest.mark.parametrize("format", ["csv", "deeplabcut", "coco"])
@pytest.mark.parametrize(
    "names", [["=1+1", "'-x", 'a,"b";\nc', "007", "NA", "é/中"], ["m/ear", "m/@tail", "f/ear"]]
)
def test_round_trips(format, names, tmp_path):
    xy = np.random.default_rng(0).uniform(-50, 4000, (len(names), 5, 2))
    xy[0, 4], xy[1] = np.nan, np.nan
    given = dict(zip(names, xy, strict=True))
    given[names[2]] = vl.Positions(xy[2], out_of_shot=[0], confidence=np.arange(5) / 4)
    points = clip(5).with_points(given).points
    points.save(tmp_path / "out", format)
    back = clip(5).with_points(vl.read_points(tmp_path / "out")).points
    assert list(back) == names
    for name in names:
        np.testing.assert_allclose(back[name], points[name], atol=1e-3, rtol=0)
    assert back.confidence[names[2]].tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert back.positions(names[2]).out_of_shot[0] == (format != "deeplabcut")
    if format != "coco":
        cells = pd.read_csv(tmp_path / "out", header=None, dtype=str).stack().dropna()
        assert not cells.str.match("[=+@]").any()
    with pytest.raises(vl.VidlabError, match="already exists"):
        points.save(tmp_path / "out", format)


def test_one_name_in_two_letter_cases_is_refused_and_two_points_are_not(tmp_path):
    (path := tmp_path / "points.csv").write_text("frame,name,x,y\n0,nose,1,2\n1,Nose,1,2\n")
    with pytest.raises(vl.VidlabError, match="'nose' is also spelled 'Nose'"):
        vl.read_points(path)
    path.write_text("frame,name,x,y\n0,a,1,2\n0,A,3,4\n")
    assert list(vl.read_points(path)) == ["a", "A"]


def test_rows_in_any_order_keep_their_names_and_frames(read):
    points = read(
        "frame,name,x,y,state\n1,z ,1,1,\n1,10,2,2,\n0,z,3,3,\n0,10,,,Out of Shot\n0,9,4,4,\n"
    )
    assert list(points) == ["z", "10", "9"]
    assert points == {"z": [(3, 3), (1, 1)], "10": [NAN, (2, 2)], "9": [(4, 4), NAN]}
    assert points.positions("10").out_of_shot.tolist() == [True, False]


def test_coco_boxes_hold_the_points_that_are_there(tmp_path):
    given = {"a": [(1.5, 2.5), (1.5, 2.5), NAN], "b": [(4.5, 0.5), NAN, NAN]}
    clip(3).with_points(given).points.save(tmp_path / "a.json", "coco")
    notes = json.loads((tmp_path / "a.json").read_bytes())["annotations"]
    assert [(note["bbox"], note["area"], note["num_keypoints"]) for note in notes] == [
        ([1, 0, 3, 2], 6, 2),
        ([1, 2, 0, 0], 0, 1),
        ([0, 0, 0, 0], 0, 0),
    ]
    assert str(notes[1]["keypoints"][2::3]) == "[2, 0]"


def test_a_position_without_a_score_is_certain_to_deeplabcut(tmp_path):
    point = vl.Positions([(1, 2), (3, 4)], confidence=[0.5, np.nan])
    clip = vl.Clip(np.zeros((2, 8, 8), np.uint8)).with_points({"a": point})
    clip.points.save(tmp_path / "a.csv", "deeplabcut")
    assert vl.read_points(tmp_path / "a.csv").confidence["a"].tolist() == [0.5, 1]
