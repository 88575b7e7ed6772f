import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from council.integrations.github.trigger import parse_command
from tests.support.repo import Repo
from tests.support.script import Status, call, conclude, council, fix, read

ROOT = Path(__file__).parents[2]
BUG = 'why is "add" wrong? $(touch x) it\'s -n 9'


def test_a_comment_convenes_a_council_on_the_pull_requests_head(bot, server, tmp_path):
    (tmp_path / "canary.txt").write_text("made-up-canary")
    server.script = council([(call("history", command="diff"), read(str(tmp_path / "canary.txt"))), fix()])
    assert bot(f"/council debug {BUG}").status == 0
    assert {asked.prompt for asked in server.requests} == {f"{BUG}\n\nA council of 10\n\nThe body\r\n"}
    assert "+    return a - b" in server.requests[-1].text
    assert not re.search("made-up-canary|later.py", server.everything_sent)
    assert "HIGH: 4/4" in bot.report
    assert "Voting Summary" in (tmp_path / "summary").read_text()
    outputs = (tmp_path / "output").read_text()
    assert re.match(r"confidence=HIGH\npatch<<(\w+)\ndiff --git.*\+    return a \+ b\n\n\1\n", outputs, re.S)
    runner = Repo(tmp_path / "runner")
    assert (runner.git("status", "--porcelain"), runner.git("worktree", "list").count("\n")) == ("", 1)


def test_flags_in_a_comment_are_held_to_the_allowlist(bot, server):
    bot("/council debug -n 3 --apply --base-url http://127.0.0.1:9 --budget=900 -m compat:other bug")
    assert [asked.body["model"] for asked in server.requests] == ["other"] * 3
    assert bot.report.count("Ignored") == 3


def test_an_issue_is_debugged_on_the_default_branch(bot, server):
    server.script = council(fix("return 0", old="return a + b"))
    assert bot("/council debug", is_pull=False).status == 0
    assert server.requests[0].prompt == "A council of 10\n\nThe body\r\n"
    assert "HIGH: 4/4" in bot.report


@pytest.mark.parametrize(
    ("body", "event"),
    [
        ("/council debug x", {"login": "visitor"}),
        ("/council debug x", {"login": "stranger"}),
        ("/council debug x", {"kind": "Bot"}),
        ("/council debug x", {"action": "edited"}),
        ("> /council debug x", {}),
        ("Try\n```\n/council debug x\n```", {}),
        ("/councillor debug", {}),
    ],
)
def test_what_convenes_no_council(bot, hub, server, body, event):
    assert (bot(body, **event).status, server.requests, bot.said, hub.reactions) == (0, [], [], [])


def test_runs_are_capped_and_the_last_report_stays(bot, server):
    assert [bot("/council debug x", "--max-runs", 1).status for _ in range(3)] == [0, 2, 2]
    (ours,) = bot.said
    assert (ours.count("No new run"), "HIGH: 4/4" in ours, len(server.requests)) == (1, True, 4)


def test_a_bad_flag_is_explained_in_the_thread(bot):
    assert bot("/council debug -n 2 x").status == 2
    assert "3 to 10" in bot.report
    assert bot("/council debug --dry-run deletes files").status == 2
    assert "debug -- --dry-run" in bot.report
    assert parse_command("/council debug -n 3 -- --dry-run deletes files").words == "--dry-run deletes files"


def test_the_words_after_the_flags_are_verbatim():
    command = parse_command("/council debug -n5 --exclude 'a b' --no-judge\r\n  indented --effort low\n")
    assert command.settings == {"agents": 5, "exclude": ["a b"], "judge": False}
    assert command.words == "  indented --effort low\n"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint; .ci/run installs it")
def test_the_workflow_and_the_action_are_clean_under_actionlint(cli, repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    assert cli("init", "github", "--action", "./").status == 0
    folder = repo.root / ".github/workflows"
    text = (folder / "council.yml").read_text()
    (folder / "on-failure.yml").write_text(re.sub(r"# (?= *(workflow_run|workflows|types):)", "", text))
    shutil.copy(ROOT / "examples/integrations/github-review.yml", folder)
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_init_a_second_time_changes_the_one_line(cli, repo):
    cli("init", "github")
    mine = repo.read(".github/workflows/council.yml").replace(b'"10"', b'"3"').replace(b"\n", b"\r\n")
    repo.write({".github/workflows/council.yml": mine})
    statuses = [cli("init", "github", "--action", action).status for action in ("a/b@v1", "c/d@v2", "no action")]
    assert statuses == [0, 0, 2]
    assert repo.read(".github/workflows/council.yml") == mine.replace(b"YOUR-ORG/debug-council@main", b"c/d@v2")


def test_a_full_clone_whose_base_has_moved_on_stays_full(bot, tmp_path):
    runner = Repo(tmp_path / "runner")
    runner.git("fetch", "-q", "--unshallow")
    Repo(tmp_path / "remote").commit({"latest.py": ""})
    assert bot("/council debug bug").status == 0
    assert runner.git("rev-parse", "--is-shallow-repository") == "false\n"


@pytest.mark.parametrize("secret", ["AKIA" + "X" * 16, "made-up-github-token"])
def test_a_patch_that_had_to_be_redacted_is_not_offered_for_applying(bot, server, tmp_path, secret):
    server.script = council(fix(f"return '{secret}'"))
    bot("/council debug bug")
    body = bot.report
    assert ("by hand" in body, "git apply" in body, secret in body) == (True, False, False)
    assert "patch=\n" in (tmp_path / "output").read_text()


def test_an_outage_leaves_the_last_patch_in_the_comment(bot, server):
    bot("/council debug bug")
    server.script = council(Status(500))
    assert bot("/council debug bug").status == 3
    assert all(words in bot.report for words in ("No agent handed in", "+    return a + b"))


def test_a_compilers_flag_is_part_of_the_words():
    assert parse_command("/council debug -n3 -march=native fails").words == "-march=native fails"


@pytest.mark.parametrize(("line", "lines", "sign"), [("x = 1\n", 6500, "+x = 1\n```"), ("x = '\f'\n", 3000, "\nEND\n")])
def test_a_long_patch_has_the_first_claim_on_the_comment(bot, server, line, lines, sign):
    server.script = council(fix("return a + b\n" + (line * lines)[:-1], key_decision="Add.", root_cause="so " * 6000))
    bot("/council debug bug")
    body = bot.report
    assert (sign in body, "too long for a comment" in body, len(body) < 65_536) == (True, False, True)


def test_a_report_that_is_cut_links_to_the_workflows_run(bot, hub, server, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", hub.address)
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    server.script = council(fix("return a + b\n" + "x = 1\n" * 9000, key_decision="Add."))
    bot("/council debug bug")
    assert f"[the full report]({hub.address}/o/r/actions/runs/42)" in bot.report


def test_the_example_jobs_command_fails_on_a_proven_defect(cli, repo, server, monkeypatch):
    line = re.search(r"run: council (review .*) >>", (ROOT / "examples/integrations/github-review.yml").read_text())[1]
    values = {"$BASE": repo.git("rev-parse", "HEAD").strip(), "$TITLE": "--fix add", "$BODY": ""}
    repo.commit({"calc.py": "def add(a, b):\n    return a * b\n"})
    for name, value in {"MODEL": "compat:mock", "BASE_URL": server.url, "SANDBOX": "false"}.items():
        monkeypatch.setenv(f"COUNCIL_{name}", value)
    server.script = council(examiner=conclude("add(2, 3) == 5"))
    outcome = cli(*(values.get(word, word) for word in shlex.split(line)))
    assert (outcome.status, "Not ready" in outcome.out) == (5, True), outcome.err
