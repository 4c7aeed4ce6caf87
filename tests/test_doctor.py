import os
import subprocess
import sys

from videos import Video


def doctor(*arguments, path=None):
    environment = os.environ | (
        {"PYTHONPATH": os.pathsep.join([str(path), *sys.path])} if path else {}
    )
    command = [sys.executable, "-m", "vidlab", "doctor", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_it_says_which_decoder_takes_a_file_and_why(tmp_path):
    report = doctor(Video(".avi", "mpeg4").write(tmp_path)).stdout
    assert "34 frames of 192×160 at 25 fps; PyAV decodes its mpeg4, because" in report


def test_it_finds_nvdec(nvdec, tmp_path):
    report = doctor(Video().write(tmp_path)).stdout
    assert "ok    NVDEC     h264, hevc" in report
    assert "NVDEC decodes it" in report


def test_faults_come_with_their_cure_and_set_the_exit_status(tmp_path):
    (folder := tmp_path / "opencv_contrib_python-4.9.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: opencv-contrib-python\nVersion: 4.9.0\n")
    done = doctor(tmp_path / "missing.mp4", path=tmp_path)
    assert done.returncode == 1
    assert "opencv-contrib-python 4.9.0 clash" in done.stdout
    assert "pip uninstall -y opencv-python-headless opencv-contrib-python &&" in done.stdout
    assert "missing.mp4: No such file" in done.stdout
