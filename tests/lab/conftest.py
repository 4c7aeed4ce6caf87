from importlib.util import find_spec

import pytest

if not all(map(find_spec, ("playwright", "jupyterlab"))):
    collect_ignore = ["browser"]


@pytest.fixture(autouse=True)
def lab_state(tmp_path, monkeypatch):
    folder = tmp_path / "state"
    monkeypatch.setenv("VIDLAB_STATE_DIR", str(folder))
    return folder
