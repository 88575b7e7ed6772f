import json

import pytest

from tests.support.repo import CALC


@pytest.fixture
def make_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(name, expect="fix", recorded=None):
        folder = tmp_path / "cases" / name
        (folder / "project").mkdir(parents=True)
        (folder / "project/calc.py").write_text(CALC)
        (folder / "case.json").write_text(json.dumps({"expect": expect}))
        (folder / "prompt.txt").write_text(name)
        (folder / "check.py").write_text("from calc import add  # the answer\nassert add(2, 3) == 5\n")
        if recorded:
            (folder / "recorded.json").write_text(json.dumps(recorded))

    return make
