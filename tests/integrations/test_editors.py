import io
import json
import re
import sys
from xml.etree import ElementTree

import pytest

from council.integrations.editors import TARGETS
from tests.support.script import abstain, council, fix


@pytest.fixture(autouse=True)
def model_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "compat:mock")
    monkeypatch.setenv("COUNCIL_BASE_URL", server.url)


WORDS = '--apply "it\'s" $(wrong) `very` \\ %PATH%'


@pytest.mark.parametrize("target", TARGETS)
def test_an_existing_file_is_never_overwritten(cli, repo, target):
    path = repo.root / TARGETS[target][1]
    assert cli("init", target).status == 0
    written = path.read_text()
    path.write_text("mine")
    assert (cli("init", target).out, path.read_text()) == (written, "mine")


@pytest.mark.parametrize(("ballot", "first"), [(fix(root_cause="two\nlines"), "error"), (abstain(), "info")])
def test_the_vscode_task_passes_the_words_whole_and_matches_the_output(cli, repo, server, ballot, first):
    cli("init", "vscode")
    (task,) = json.loads(repo.read(".vscode/tasks.json"))["tasks"]
    server.script = council([fix(old="a miss"), ballot])
    outcome = cli(*(argument.replace("${input:councilBug}", WORDS) for argument in task["args"]))
    assert (task["type"], server.requests[0].prompt) == ("process", WORDS)
    pattern = task["problemMatcher"]["pattern"]
    found = [re.match(pattern["regexp"], line) for line in outcome.out.splitlines()]
    assert all((repo.root / match[pattern["file"]]).exists() for match in found)
    assert found[0][pattern["severity"]] == first
    assert first == "info" or (found[0][pattern["file"]], found[0][pattern["line"]]) == ("calc.py", "2")
    assert found[-1][pattern["message"]].startswith("HIGH: 5/5")


@pytest.mark.parametrize("target", ["zed", "jetbrains"])
def test_the_other_tasks_ask_for_the_bug(cli, repo, server, monkeypatch, target):
    cli("init", target)
    text = repo.read(TARGETS[target][1])
    if target == "zed":
        arguments = json.loads(text)[0]["args"]
    else:
        arguments = ElementTree.fromstring(text).find(".//option[@name='SCRIPT_TEXT']").get("value").split()[1:]
    monkeypatch.setattr(sys, "stdin", io.StringIO(WORDS + "\n"))
    assert (cli(*arguments).status, server.requests[0].prompt) == (0, WORDS)


def test_ide_paths_start_at_the_users_folder(cli, repo):
    repo.write({"pkg/a.py": ""})
    assert cli("debug", "bug", "--repo", "pkg", "--format", "ide").out.startswith("../calc.py:2:1: error: ")
