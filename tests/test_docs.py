"""Every Python example in the manual runs, and every link in it leads somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import vidlab as vl

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.stem)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    code = "\n".join(examples(page))
    if "vl.Lab" in code:
        pytest.importorskip("anywidget")
    (tmp_path / "videos").mkdir()
    for name, clip in zip("ab", vl.demo().resize(320)[:48].sequences(24), strict=True):
        clip.save(tmp_path / "videos" / f"{name}.mp4")
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(tmp_path / "state"))
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            heads = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [head.replace(" ", "-") for head in heads]
