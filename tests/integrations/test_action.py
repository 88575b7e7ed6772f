import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from council.integrations.github.trigger import parse_command
from tests.support.repo import CALC, Repo
from tests.support.script import Status, call, council, fix, read

ROOT = Path(__file__).parents[2]
BUG = 'why is "add" wrong? $(touch x) it\'s -n 9'


@pytest.fixture
def comment(hub, server, cli, tmp_path, monkeypatch):
    """A fork's pull request in a local remote, and a runner's shallow clone of the default branch."""
    remote = Repo(tmp_path / "remote", {"calc.py": CALC.replace("-", "+"), "council.toml": "agents = 4"})
    remote.git("checkout", "-q", "--detach")
    remote.commit({"calc.py": CALC, "council.toml": "agents = 10\nexclude = ['calc.py']"})
    hub.pull["head"]["sha"] = remote.git("rev-parse", "HEAD").strip()
    remote.git("update-ref", "refs/pull/7/head", "HEAD")
    remote.git("checkout", "-q", "main")
    remote.commit({"later.py": ""})
    remote.git("clone", "-q", "--depth", "1", remote.root.as_uri(), str(tmp_path / "runner"))
    monkeypatch.chdir(tmp_path / "runner")
    files = {"GITHUB_EVENT_PATH": "event", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
    variables = {name: tmp_path / file for name, file in files.items()}
    variables |= {"RUNNER_TEMP": tmp_path, "COUNCIL_MODEL": "compat:mock", "COUNCIL_BASE_URL": server.url}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))

    def run(body, *options, login="maintainer", kind="User", action="created", is_pull=True):
        issue = {"number": 7, "title": "A council of 10", "body": "The body\r\n"}
        issue |= {"pull_request": {}} if is_pull else {}
        author = {"login": login, "type": kind}
        event = {"action": action, "issue": issue, "comment": {"body": body, "user": author}}
        (tmp_path / "event").write_text(json.dumps(event))
        return cli("action", *options)

    return run


def test_a_comment_convenes_a_council_on_the_pull_requests_head(comment, hub, server, tmp_path):
    (tmp_path / "canary.txt").write_text("made-up-canary")
    server.script = council([(call("history", command="diff"), read(str(tmp_path / "canary.txt"))), fix()])
    assert comment(f"/council debug {BUG}").status == 0
    assert {asked.prompt for asked in server.requests} == {f"{BUG}\n\nA council of 10\n\nThe body\r\n"}
    assert "+    return a - b" in server.requests[-1].text
    assert not re.search("made-up-canary|later.py", server.everything_sent)
    assert "HIGH: 4/4" in hub.comments[0]["body"]
    assert "Voting Summary" in (tmp_path / "summary").read_text()
    outputs = (tmp_path / "output").read_text()
    assert re.match(r"confidence=HIGH\npatch<<(\w+)\ndiff --git.*\+    return a \+ b\n\n\1\n", outputs, re.S)
    runner = Repo(tmp_path / "runner")
    assert (runner.git("status", "--porcelain"), runner.git("worktree", "list").count("\n")) == ("", 1)


def test_flags_in_a_comment_are_held_to_the_allowlist(comment, hub, server):
    comment("/council debug -n 3 --apply --base-url http://127.0.0.1:9 --budget=900 -m compat:other bug")
    assert [asked.body["model"] for asked in server.requests] == ["other"] * 3
    assert hub.comments[0]["body"].count("Ignored") == 3


def test_an_issue_is_debugged_on_the_default_branch(comment, hub, server):
    server.script = council(fix("return 0", old="return a + b"))
    assert comment("/council debug", is_pull=False).status == 0
    assert server.requests[0].prompt == "A council of 10\n\nThe body\r\n"
    assert "HIGH: 4/4" in hub.comments[0]["body"]


@pytest.mark.parametrize(
    ("body", "event"),
    [
        ("/council debug x", {"login": "visitor"}),
        ("/council debug x", {"login": "stranger"}),
        ("/council debug x", {"kind": "Bot"}),
        ("/council debug x", {"action": "edited"}),
        ("> /council debug x", {}),
        ("Try\n```\n/council debug x\n```", {}),
        ("/council debugging", {}),
    ],
)
def test_what_convenes_no_council(comment, hub, server, body, event):
    assert (comment(body, **event).status, server.requests, hub.comments) == (0, [], [])


def test_runs_are_capped_and_the_last_report_stays(comment, hub, server):
    assert [comment("/council debug x", "--max-runs", 1).status for _ in range(3)] == [0, 2, 2]
    (ours,) = hub.comments
    assert (ours["body"].count("No new run"), "HIGH: 4/4" in ours["body"], len(server.requests)) == (1, True, 4)


def test_a_bad_flag_is_explained_in_the_thread(comment, hub):
    assert comment("/council debug -n 2 x").status == 2
    assert "3 to 10" in hub.comments[0]["body"]
    assert comment("/council debug --dry-run deletes files").status == 2
    assert "debug -- --dry-run" in hub.comments[0]["body"]
    assert parse_command("/council debug -n 3 -- --dry-run deletes files").words == "--dry-run deletes files"


def test_the_words_after_the_flags_are_verbatim():
    command = parse_command("/council debug -n5 --exclude 'a b' --no-judge\r\n  indented --effort low\n")
    assert command.settings == {"agents": 5, "exclude": ["a b"], "judge": False}
    assert command.words == "  indented --effort low\n"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint; .ci/run installs it")
def test_the_workflow_and_the_action_are_clean_under_actionlint(cli, repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    assert cli("init", "github", "--action", "./").status == 0
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_full_clone_whose_base_has_moved_on_stays_full(comment, tmp_path):
    runner = Repo(tmp_path / "runner")
    runner.git("fetch", "-q", "--unshallow")
    Repo(tmp_path / "remote").commit({"latest.py": ""})
    assert comment("/council debug bug").status == 0
    assert runner.git("rev-parse", "--is-shallow-repository") == "false\n"


@pytest.mark.parametrize("secret", ["AKIA" + "X" * 16, "made-up-github-token"])
def test_a_patch_that_had_to_be_redacted_is_not_offered_for_applying(comment, hub, server, tmp_path, secret):
    server.script = council(fix(f"return '{secret}'"))
    comment("/council debug bug")
    body = hub.comments[0]["body"]
    assert ("by hand" in body, "git apply" in body, secret in body) == (True, False, False)
    assert "patch=\n" in (tmp_path / "output").read_text()


def test_an_outage_leaves_the_last_patch_in_the_comment(comment, hub, server):
    comment("/council debug bug")
    server.script = council(Status(503))
    assert comment("/council debug bug").status == 3
    assert all(words in hub.comments[0]["body"] for words in ("No agent handed in", "+    return a + b"))


def test_a_compilers_flag_is_part_of_the_words():
    assert parse_command("/council debug -n3 -march=native fails").words == "-march=native fails"


@pytest.mark.parametrize(("line", "lines", "sign"), [("x = 1\n", 6500, "+x = 1\n```"), ("x = '\f'\n", 3000, "\nEND\n")])
def test_a_long_patch_has_the_first_claim_on_the_comment(comment, hub, server, line, lines, sign):
    server.script = council(fix("return a + b\n" + (line * lines)[:-1], key_decision="Add.", root_cause="so " * 6000))
    comment("/council debug bug")
    body = hub.comments[0]["body"]
    assert (sign in body, "too long for a comment" in body, len(body) < 65_536) == (True, False, True)


def test_a_report_that_is_cut_links_to_the_workflows_run(comment, hub, server, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", hub.address)
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    server.script = council(fix("return a + b\n" + "x = 1\n" * 9000, key_decision="Add."))
    comment("/council debug bug")
    assert f"[the full report]({hub.address}/o/r/actions/runs/42)" in hub.comments[0]["body"]
