"""`vidlab lab VIDEO`."""

import json
import re
import urllib.error
import urllib.request

import psutil
import pytest

import vidlab as vl
from tests.lab.driver import Driver
from tests.lab.footage import SIZE, pattern
from tests.lab.hosts import free_port, serving
from tests.lab.waiting import wait_for
from vidlab.lab.launch import launch, own_copy


def test_it_opens_on_a_playing_lab_behind_a_token_on_localhost(new_page, tmp_path):
    video = tmp_path / "a rat's day #1.mp4"
    vl.Clip(pattern()).save(video)
    port, log = free_port(), tmp_path / ".host" / "log"
    arguments = ["-c", "from vidlab.cli import main; main()", "lab", video.name]
    page = new_page(reduced_motion="no-preference")
    options = {"JUPYTER_PORT": str(port), "BROWSER": "true"}
    with serving(arguments, tmp_path, port, **options) as server, page.context:
        address = wait_for(
            lambda: re.search(r"http://127\.0\.0\.1\S+token=\w{32,}", log.read_text()), "the link"
        )
        sockets = psutil.Process(server.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(f"http://127.0.0.1:{port}/api/kernels")

        page.goto(address[0])
        lab = Driver(page)
        lab.wait_for_picture()
        wait_for(lambda: lab.frame > 0, "playback")
        lab.click(lab.on_picture("Source", (30, 40), SIZE))
    assert "vidlab.lab.server_extension | extension was successfully loaded" in log.read_text()
    (point,) = json.loads((tmp_path / f"{video.name}.lab.json").read_text())["points"]
    assert point["keys"]["track"][0]["xy"] == pytest.approx([30, 40], abs=0.02)


def test_an_example_is_opened_as_a_copy_that_keeps_its_edits(tmp_path, monkeypatch):
    monkeypatch.setattr("vidlab.lab.launch._EXAMPLES", folder := tmp_path.resolve() / "notebooks")
    folder.mkdir()
    (example := folder / "start.ipynb").write_text("first")
    (copy := own_copy(example)).write_text("edited")
    assert (own_copy(example), example.read_text()) == (copy, "first")
    example.write_text("second")
    assert (own_copy(example).read_text(), copy.read_text()) == ("second", "edited")
    assert (copy.parent / ".gitignore").read_text() == "*\n"
    assert own_copy(copy) == copy


def test_a_missing_video_is_an_error_before_any_server_starts(tmp_path):
    with pytest.raises(vl.VidlabError, match=r"nothing\.mp4"):
        launch(tmp_path / "nothing.mp4")
