"""What a release stored opens whole. The samples are never regenerated: a new format gets a folder beside them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from council.ballot import Seat
from council.evaluation.results import read_labels
from council.runs.record import Applied, Entry, Header, load
from council.settings.sources import Sources, user_folder
from council.voting.calibration import own
from tests.support.repo import CALC

SAMPLE = Path(__file__).with_name("1")
(RUN,) = (SAMPLE / "runs").iterdir()


def holds(now, stored):
    """Later releases may add fields, and may lose none."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


def is_whole(opened, text):
    return holds(json.loads(opened.model_dump_json()), json.loads(text))


@pytest.fixture
def saved(repo):
    repo.write({"calc.py": CALC.replace("-", "+")})
    return shutil.copytree(RUN, repo.root / ".git/council" / RUN.name)


def test_every_file_of_a_run_opens_whole(cli, saved):
    assert holds(cli("show", "--format", "json").json, json.loads((RUN / "report.json").read_text()))
    header, *entries = filter(None, (RUN / "transcript.jsonl").read_text().split("\n"))
    assert is_whole(Header.model_validate_json(header), header)
    assert all(is_whole(Entry.model_validate_json(line), line) for line in entries)
    for kind, path in [(Applied, RUN / "applied.json"), *((Seat, RUN / f"seat-{n}.json") for n in (1, 2, 3))]:
        assert is_whole(load(kind, path), path.read_text())


def test_a_stored_run_can_be_undone_replayed_and_applied(cli, saved, repo):
    assert (cli("undo").status, repo.read("calc.py")) == (0, CALC.encode())
    assert cli("debug", "-m", f"replay:{RUN.name}", "--format", "json").json["approaches"][0]["votes"] == 3
    assert (cli("apply", RUN.name).status, b"a + b" in repo.read("calc.py")) == (0, True)


def test_a_record_from_a_later_release_is_refused_by_name(cli, saved):
    report = saved / "report.json"
    report.write_text(report.read_text().replace('"schema":1', '"schema":99'))
    assert "newer council" in cli("show").err


def test_the_users_own_files_open_whole():
    folder = shutil.copytree(SAMPLE / "user", user_folder())
    assert is_whole(own(), (folder / "calibration.json").read_text())
    assert is_whole(*read_labels(folder / "labels.jsonl", 0), (folder / "labels.jsonl").read_text())
    stored = tomllib.loads((folder / "config.toml").read_text())
    stored["models"] = stored.pop("model")
    assert holds(Sources({}).own().model_dump(), stored)
