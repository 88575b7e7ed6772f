import os
import socket
import subprocess
import sys

import pytest

from tests.support.script import Status, council, fix


def command(server, *arguments):
    return [sys.executable, "-m", "council", "debug", "-m", "compat:m", "--base-url", server.url, *arguments]


def assert_clear_refusal(outcome, words):
    complaint = outcome.err[outcome.err.index("council: ") :]
    assert (outcome.status, outcome.out) == (2, "")
    assert words in complaint
    assert len(outcome.err.splitlines()) <= 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["  "], "prompt is empty"),
        (["bug", "-n", "2"], "3 to 10"),
        (["bug", "-n", "many"], "valid integer"),
        (["bug", "-m", "claude-opus"], "anthropic:claude-opus"),
        (["bug", "--base-url", "localhost:80"], "not a server's address"),
        (["bug", "--base-url", "http://127.0.0.1:9/v1?a=1&a=2"], "names 'a' twice"),
        (["bug", "--rpm", "0"], "greater than 0"),
        (["bug", "--budget", "nan"], "budget"),
        (["bug", "--base", "nowhere"], "not a commit"),
        (["bug", "--repo", ".."], "git init"),
        (["bug", "--repo", "nowhere"], "not a folder"),
        (["bug", "-o", "nowhere/report.md"], "Cannot write"),
        (["bug", "--bugdet", "1"], "--budget"),
        (["--prompt-file", "nowhere"], "Cannot read"),
        (["x" * 1_000_001], "over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_before_anything_is_sent(debug, repo, server, arguments, words):
    before = repo.snapshot()
    assert_clear_refusal(debug(*arguments), words)
    assert (server.requests, repo.snapshot()) == ([], before)


def test_with_no_key_the_ways_to_get_going_are_listed(cli, repo, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    for way in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "compat:", "council demo"):
        assert_clear_refusal(cli("debug", "bug"), way)


def test_without_git(debug, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert_clear_refusal(debug("bug"), "git is not installed")


def test_a_server_that_is_not_there(cli, repo, model):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        assert_clear_refusal(cli("debug", "bug", "-m", model, "--base-url", url), "No server answers")
    assert cli("runs", "--format", "json").json == []


def test_a_refused_key_is_not_a_success(debug, server):
    server.script = lambda asked: Status(401, "no")
    assert_clear_refusal(debug("bug"), "COUNCIL_API_KEY")


def test_a_shallow_clone_explains_its_missing_base(debug, repo, tmp_path):
    first = repo.git("rev-parse", "HEAD").strip()
    repo.commit({"b.py": ""})
    repo.git("clone", "-q", "--depth", "1", repo.root.as_uri(), str(tmp_path / "shallow"))
    assert_clear_refusal(debug("bug", "--repo", tmp_path / "shallow", "--base", first), "--unshallow")


def test_the_prompt_is_words_then_files_then_input_verbatim(repo, server, tmp_path):
    (tmp_path / "a.txt").write_bytes("\x1b[31mfür\x1b[0m\r\n".encode("utf-16"))
    arguments = command(server, "why", "this?", "--prompt-file", tmp_path / "a.txt", "-")
    assert subprocess.run(arguments, input=b" piped\n", capture_output=True).returncode == 0
    assert server.requests[0].prompt == "why this?\n\n\x1b[31mfür\x1b[0m\r\n\n\n piped\n"


@pytest.mark.parametrize("data", [b"", b"a traceback"])
def test_input_is_never_waited_for_and_unread_data_is_mentioned(repo, server, data):
    reader, writer = os.pipe()
    os.write(writer, data)
    done = subprocess.run(command(server, "bug"), stdin=reader, capture_output=True, timeout=60)
    os.close(reader), os.close(writer)
    assert (done.returncode, server.requests[0].prompt) == (0, "bug")
    assert (b"left unread" in done.stderr) == bool(data)


def test_a_narrow_code_page_gets_ascii(repo, server):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command(server, "計算 fails", "--full"), env=environment, capture_output=True)
    assert done.returncode == 0
    assert b"##### 5/5" in done.stdout
    assert b"?? fails" in done.stdout


def test_the_report_goes_to_stdout_and_progress_to_stderr(debug, repo):
    before = repo.snapshot()
    outcome = debug("bug", "--format", "json")
    report = outcome.json
    assert (report["schema"], report["winner"], report["applied"]) == (1, "A", False)
    assert outcome.err.startswith("Council of 3: compat:mock")
    assert "agent 1: voted" in outcome.err
    assert repo.snapshot() == before


def test_show_and_runs_find_saved_runs(debug, server, cli, tmp_path):
    first = debug("first", "--format", "json").json
    server.script = council(fix("return 1"), fix("return 2"), "prose")
    assert debug("second 計算", "-o", tmp_path / "report.md").status == 1
    assert "second 計算" in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert cli("show", "--format", "markdown").out == (tmp_path / "report.md").read_text(encoding="utf-8")
    assert cli("show", first["run_id"][-4:], "--format", "json").json == first
    assert [run["confidence"] for run in cli("runs", "--format", "json").json] == ["LOW", "HIGH"]
    assert "HIGH 3/3" in cli("runs").out
    assert_clear_refusal(cli("show", "nothing"), "council runs")


def test_a_json_report_names_its_run_for_replay(debug, cli, server, tmp_path):
    debug("bug", "-o", tmp_path / "report.json")
    outcome = cli("debug", "-m", f"replay:{tmp_path / 'report.json'}")
    assert (outcome.status, len(server.requests)) == (0, 3)
    assert "REPLAY" in outcome.out
