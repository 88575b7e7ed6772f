import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from council.verify import sandbox


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder, which every run must leave empty."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{Path(shutil.which('git')).parent}", prepend=":")
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def confined():
    if sandbox.available() != "bubblewrap":
        pytest.skip("needs a working bubblewrap; .ci/run installs it")


@pytest.fixture(params=["overlay", "mounted copy", "no sandbox"])
def mode(request, monkeypatch):
    """Settings for each of the three ways to make a copy."""
    if request.param == "no sandbox":
        return {"sandbox": False}
    request.getfixturevalue("confined")
    if request.param == "mounted copy":
        monkeypatch.setattr(sandbox, "can_overlay", lambda *_: False)
    return {"sandbox": True}
