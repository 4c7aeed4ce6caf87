"""TFRecord files. The tests against TensorFlow run where it is installed: `make test-peers`."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from videos import cards, color_error, numbers

import vidlab as vl
from vidlab.media.records import read_records

CLIPS = [vl.Clip(cards(3), fps=12), vl.Clip(cards(7, 96, 64))]


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz"])
def test_clips_of_different_lengths_and_their_labels_come_back(name, device, tmp_path):
    labels = [4, [0.5, 1.5], [[1, 2], [3, 4]]]
    vl.write_tfrecord(tmp_path / name, [*CLIPS, CLIPS[0].to(device)], labels)
    clips, found = zip(*vl.read_tfrecord(tmp_path / name, device=device), strict=True)
    assert [label.tolist() for label in found] == [[4], *labels[1:]]
    assert [numbers(clip.numpy()) for clip in clips] == [[0, 1, 2], list(range(7)), [0, 1, 2]]
    assert color_error(clips[0].numpy()) <= 2
    assert clips[0].fps == 12


def test_another_decoder_sees_red_as_red(tmp_path):
    vl.write_tfrecord(tmp_path / "a", CLIPS)
    jpeg = next(read_records(tmp_path / "a"))["frames"][0].bytes.value[0]
    assert color_error([np.asarray(Image.open(io.BytesIO(jpeg)))]) <= 2
    clip, label = next(vl.read_tfrecord(tmp_path / "a", channels="bgr"))
    assert color_error(clip.numpy()[..., ::-1]) <= 2
    assert label is None


def test_damage_names_the_record(tmp_path):
    vl.write_tfrecord(path := tmp_path / "a", CLIPS)
    data = path.read_bytes()
    for damaged, cause in [
        (data[:-99] + b"\0" + data[-98:], "record 1: its data fails its checksum"),
        (data[:-99], "record 1: the file is cut short"),
        (b"some other file", "record 0: .*not a TFRecord"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(vl.VidlabError, match=cause):
            list(vl.read_tfrecord(path))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([1], "only 1 labels"),
        ([1, 2, 3], "only 2 clips"),
        ([1, "cat"], "clip 1"),
        ([1, 2**24 + 1], "float32"),
    ],
)
def test_bad_labels_write_nothing(labels, cause, tmp_path):
    with pytest.raises(vl.VidlabError, match=cause):
        vl.write_tfrecord(tmp_path / "a", CLIPS, labels)
    assert not list(tmp_path.iterdir())


def test_tensorflow_is_not_imported():
    code = "import sys, vidlab as vl; vl.read_tfrecord; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_tensorflow_reads_what_vidlab_writes(tf, tmp_path):
    vl.write_tfrecord(tmp_path / "a", CLIPS, [[1, 2], 3])
    lists = {
        "frames": tf.io.FixedLenSequenceFeature([], tf.string),
        "label": tf.io.FixedLenSequenceFeature([], tf.float32),
    }
    records = tf.data.TFRecordDataset(str(tmp_path / "a"))
    for record, clip, label in zip(records, CLIPS, [[1, 2], [3]], strict=True):
        _, parsed = tf.io.parse_single_sequence_example(record, sequence_features=lists)
        frames = [tf.io.decode_jpeg(jpeg).numpy() for jpeg in parsed["frames"]]
        assert numbers(frames) == list(range(len(clip)))
        assert color_error(frames) <= 4
        assert parsed["label"].numpy().tolist() == label


@pytest.mark.parametrize(("picture", "compression"), [("encode_jpeg", ""), ("encode_png", "GZIP")])
def test_vidlab_reads_what_tensorflow_writes(tf, picture, compression, tmp_path):
    example = tf.train.SequenceExample()
    example.context.feature["label"].int64_list.value.append(7)
    for frame in cards(4):
        feature = example.feature_lists.feature_list["image/encoded"].feature.add()
        feature.bytes_list.value.append(getattr(tf.io, picture)(frame).numpy())
    with tf.io.TFRecordWriter(str(tmp_path / "a"), compression) as writer:
        writer.write(example.SerializeToString())
    ((clip, label),) = vl.read_tfrecord(tmp_path / "a", frames_key="image/encoded")
    assert (numbers(clip.numpy()), label.tolist()) == ([0, 1, 2, 3], [7])
    assert color_error(clip.numpy()) <= 2
    with pytest.raises(vl.VidlabError, match=r"frames_key= with one of .*image/encoded"):
        next(vl.read_tfrecord(tmp_path / "a"))
