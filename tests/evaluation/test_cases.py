import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from council.errors import SetupError
from council.evaluation.cases import read_cases
from tests.support.processes import eventually
from tests.support.script import Status, call, conclude, council, fix

RECORDED = {
    "seats": [{"turns": [[vars(fix(f"return {code}"))]]} for code in ("a + b", "b + a", "0")],
    "groups": {"decision": [[1, 2], [3]], "behaviour": [[1], [2], [3]]},
}


def test_live_cases_are_checked_scored_and_resumed(cli, server, make_case):
    make_case("bug")
    make_case("intended", "no_bug")
    server.script = council([call("grep", pattern="."), fix()])
    command = ["eval", "cases", "cases", "-n", 3, "-m", "compat:m", "--base-url", server.url, "--format", "json"]
    (score,) = cli(*command).json["scores"]
    assert (score["headline"]["vote"], score["harm"]) == (0.5, {"no_bug": 1})
    assert "the answer" not in server.everything_sent
    make_case("later")
    assert (len(cli(*command).json["outcomes"]), len(server.requests)) == (3, 18)


def test_the_votes_pick_is_compared_with_the_examined_fix(cli, server, make_case, confined):
    make_case("bug")
    server.script = council([fix("return a * b"), fix()], examiner=[conclude("add(2, 3) == 5"), conclude()])
    command = ["eval", "cases", "cases", "-n", 3, "-m", "compat:m", "--base-url", server.url, "--examine"]
    pick, examined = cli(*command, "--format", "json").json["examined"]
    assert [(each["right"], each["defects"], each["lines_changed"]) for each in (pick, examined)] == [
        (0, 1, 2),
        (1, 0, 2),
    ]
    assert 0 < pick["tokens"] < examined["tokens"] == server.billed
    assert "the vote's pick" in cli(*command).out


def test_a_case_that_crashes_is_a_result(cli, make_case):
    make_case("a", recorded=RECORDED)
    make_case("b")
    outcome = cli("eval", "cases", "cases", "--replay", "-n", 3, "--format", "json")
    first, second = outcome.json["outcomes"]
    assert (first["report"]["approaches"][0]["agents"], first["right"]) == ([1, 2], {"1": True, "2": True, "3": False})
    assert ("recorded.json" in second["error"], outcome.json["scores"][0]["headline"]["vote"]) == (True, 0.5)
    assert "REPLAY" in cli("eval", "cases", "cases", "--replay", "-n", 3).out


def test_with_no_key_a_dry_run_says_what_would_be_run(cli):
    outcome = cli("eval", "cases", Path(__file__).parents[2] / "examples/cases")
    assert (outcome.status, "pathspec-1" in outcome.out, "13 councils of 5" in outcome.out) == (0, True, True)


def test_dask_gives_the_same_results_though_a_worker_is_killed(cli, server, make_case, tmp_path):
    for number in range(6):
        make_case(f"case-{number}")
    workers = []

    def script(asked):
        if asked.prompt == "case-3" and workers:
            workers[0].kill()
        return fix("return 0" if asked.prompt == "case-1" else "return a + b")

    server.script = script
    command = ["eval", "cases", "cases", "-n", 3, "-m", "compat:m", "--base-url", server.url, "--format", "json"]
    alone = cli(*command, "--cache", "alone").json
    with ExitStack() as stack:

        def start(*arguments):
            options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            options += ["--scheduler-file", tmp_path / "scheduler"]
            process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *options], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        file = tmp_path / "scheduler"
        address = json.loads(eventually(lambda: file.exists() and file.read_text(), 60))["address"]
        workers += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        spread = cli(*command, "--cache", "spread", "--scheduler", address).json
        assert workers[0].wait(10) == -9
    assert spread["scores"] == alone["scores"]
    assert [each["right"] for each in spread["outcomes"]] == [each["right"] for each in alone["outcomes"]]


def test_the_ablation_tells_rescued_from_broken(cli, server, make_case):
    make_case("draft is wrong")
    make_case("draft is right")
    named = fix(defect={"where": "line 2", "input": "2, 3"}, confidence=1)
    steps = {
        "draft is wrong": [fix("return 0", confidence=1), named],
        "draft is right": [fix(confidence=1), fix("return 0")],
    }
    server.script = lambda asked: steps[asked.prompt][asked.step]
    command = ["eval", "cases", "cases", "--ablate", "-n", 3, "-m", "compat:m", "--base-url", server.url]
    variants = cli(*command, "--format", "json").json["variants"]
    assert [(v["variant"], v["right"], v["rescued"], v["broken"], v["brier"]) for v in variants] == [
        ("plain", 1, 0, 0, None),
        ("gated", 2, 3, 0, 0),
        ("ungated", 1, 3, 3, 0.5),
        ("without restating", 2, 3, 0, 0),
        ("without critique", 1, 0, 0, 0.5),
    ]
    assert sum("Restate first" in asked.text for asked in server.requests if not asked.step) == 18
    assert "without critique" in cli(*command).out


def test_seats_that_were_not_needed_are_not_scored_as_wrong(cli, make_case):
    make_case("a", recorded=RECORDED)
    command = ["eval", "cases", "cases", "--replay", "-n", 3, "--adaptive"]
    results = cli(*command, "--format", "json").json
    assert (results["outcomes"][0]["right"], results["scores"]) == ({"1": True, "2": True}, [])
    assert "1 of 1 are right, with 2 of 3 seats used" in cli(*command).out


def test_an_outage_is_not_kept_as_a_wrong_answer(cli, server, make_case):
    make_case("bug")
    command = ["eval", "cases", "cases", "-n", 3, "-m", "compat:m", "--base-url", server.url]
    server.script = council(Status(500))
    outcome = cli(*command)
    assert (outcome.status, "0.0%" in outcome.out) == (3, False)
    server.script = council(fix())
    assert "1 of 1 are right" in cli(*command).out


def test_a_bad_key_stops_the_batch_and_is_no_measurement(cli, server, make_case):
    make_case("a")
    make_case("b")
    server.script = council(Status(401))
    outcome = cli("eval", "cases", "cases", "-n", 3, "-m", "compat:m", "--base-url", server.url)
    assert (outcome.status, outcome.out, {asked.prompt for asked in server.requests}) == (2, "", {"a"})


def test_a_wrong_council_comes_with_what_the_check_said(cli, make_case):
    make_case("a", recorded=RECORDED)
    Path("cases/a/check.py").write_text("import nosuchmodule")
    assert "nosuchmodule" in cli("eval", "cases", "cases", "--replay", "-n", 3).out


def test_a_project_keeps_its_executable_bits_links_and_empty_folders(cli, make_case, tmp_path):
    make_case("a", recorded=RECORDED)
    project = tmp_path / "cases/a/project"
    (project / "v2").mkdir()
    (project / "var/out").mkdir(parents=True)
    check = f"exec {sys.executable} -c 'import sum; assert sum.add(2, 3) == 5'"
    (project / "v2/run").write_text(f"#!/bin/sh -e\n: >var/out/log\n{check}\n")
    (project / "v2/run").chmod(0o755)
    (project / "current").symlink_to("v2")
    (project / "sum.py").symlink_to(project / "calc.py")
    (project.parent / "check.py").write_text("import subprocess\nsubprocess.run(['current/run'], check=True)\n")
    (outcome,) = cli("eval", "cases", "cases", "--replay", "-n", 3, "--format", "json").json["outcomes"]
    assert outcome["right"] == {"1": True, "2": True, "3": False}


def test_a_link_to_a_folder_outside_the_project_is_refused(make_case, tmp_path):
    make_case("a")
    (tmp_path / "cases/a/project/up").symlink_to("..")
    with pytest.raises(SetupError, match="up is a link out of the project"):
        read_cases(tmp_path / "cases")
