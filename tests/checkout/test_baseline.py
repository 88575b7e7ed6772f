"""Every tool and test copy sees the tree as the run found it."""

import os
import random
import shutil
import subprocess
import sys
import unicodedata

import pytest

from council.agent.search import Searcher
from council.agent.tools import ReadingTools
from council.checkout.edits import fix_from_edits
from council.checkout.tree import Checkout
from council.data.baseline import Baseline
from council.data.conversation import ToolCall
from council.data.fix import Edit
from council.errors import Refused
from council.runs.files import load, save
from council.sandbox.runner import open_runner
from council.settings import Settings
from council.util import limits
from tests.support.processes import eventually
from tests.support.repo import CALC, Repo
from tests.support.sandboxes import use
from tests.support.script import abstain, call, council, fix, read

CALLS = [
    *(("read", {"path": path}) for path in ("calc.py", "clean.py", "new.py", "link.py", "gone.py", "later.py")),
    ("grep", {"pattern": "return|needle", "context": 1}),
    ("glob", {"pattern": "**"}),
    ("ls", {}),
    ("ls", {"path": "pkg"}),
    *(("history", {"command": command}) for command in ("log", "diff", "show")),
    ("history", {"command": "blame", "path": "calc.py"}),
    ("history", {"command": "log", "rev": "main"}),
]
MOVES = {
    "stash": "git stash -qu",
    "switch": "git stash -qu && git switch -q other",
    "commit": "echo needle >later.py && git add -A && git commit -qm later",
    "edits": "echo needle | tee calc.py clean.py new.py later.py gone.py; ln -sf clean.py link.py; rm -r pkg; :>pkg",
}


async def ask(checkout, name, **arguments):
    return (await ReadingTools(checkout).run(ToolCall(id="1", name=name, arguments=arguments))).text


async def everything_seen(checkout):
    return [await ask(checkout, name, **arguments) for name, arguments in CALLS]


@pytest.fixture
def dirty(repo):
    """A checkout with a staged edit, a deleted file, an untracked file and a link, and another branch."""
    os.symlink("calc.py", repo.root / "link.py")
    repo.git("add", "link.py")
    repo.commit({"calc.py": CALC.replace("-", "+"), "clean.py": "needle = 1\n", "gone.py": "", "pkg/a.py": "needle"})
    repo.git("switch", "-qc", "other")
    repo.git("rm", "-rq", "pkg")
    repo.commit({"clean.py": "other = 1\n", "later.py": "needle\n"})
    repo.git("switch", "-q", "main")
    repo.write({"calc.py": CALC, "new.py": "needle = 2\n"})
    repo.git("add", "calc.py")
    (repo.root / "gone.py").unlink()
    return repo


def move(how):
    identity = {f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    subprocess.run(MOVES[how], shell=True, check=True, capture_output=True, env=os.environ | identity)


@pytest.mark.parametrize("how", MOVES)
@pytest.mark.usefixtures("either_narrowing")
async def test_the_tools_do_not_see_the_checkout_move(dirty, tmp_path, how):
    checkout = dirty.checkout()
    save(tmp_path / "baseline.json", checkout.tree.baseline)
    expected = [text.partition(" (Not Committed")[2] or text for text in await everything_seen(dirty.checkout())]
    assert ("+    return a - b" in expected[11], checkout.tree.moved()) == (True, set())
    move(how)
    reopened = Checkout(checkout.location, baseline=load(Baseline, tmp_path / "baseline.json"))
    for each in (checkout, reopened):
        assert [text.partition(" (Not Committed")[2] or text for text in await everything_seen(each)] == expected
        assert each.tree.moved()


@pytest.mark.parametrize("how", MOVES)
async def test_a_test_copy_does_not_see_the_checkout_move(dirty, scratch, mode, how):
    command = "grep -R --exclude-dir=.git '' . | sort; find . -path ./.git -prune -o ! -type d -print | sort"
    expected, checkout = subprocess.check_output(command, shell=True, text=True).strip(), dirty.checkout()
    move(how)
    after = dirty.snapshot()
    async with open_runner(checkout, Settings(**mode), []) as runner:
        assert (await runner.run(command, [])).output == expected
    checkout.close()
    assert dirty.snapshot() == after


async def test_a_run_is_made_again_if_the_tree_changes_under_its_overlay(repo, scratch, monkeypatch, server):
    use("bubblewrap", monkeypatch)

    def edit_while_the_test_waits(asked):
        repo.write({"calc.py": "edited"})
        return "go on"

    server.script, checkout = edit_while_the_test_waits, repo.checkout()
    body = '{"model": "m", "messages": [{"role": "user", "content": "x"}]}'
    wait = f"curl -so /dev/null -H 'authorization: Bearer x' --json '{body}' {server.url}/chat/completions"
    async with open_runner(checkout, Settings(), []) as runner:
        result = await runner.run(f"{wait}; cat calc.py", [], network=True)
    checkout.close()
    assert (result.output, repo.read("calc.py")) == (CALC.strip(), b"edited")


def test_a_stash_after_the_start_does_not_hide_the_bug(dirty, debug, server):
    stashed = []

    def script(asked):
        if not asked.step and not asked.seat:
            stashed.append(move("stash"))
        eventually(lambda: stashed)
        return call("grep", pattern="return") if not asked.step else fix() if "a - b" in asked.last else abstain()

    server.script = script
    report = debug("bug", "--format", "json").json
    assert (report["confidence"], report["approaches"][0]["verdict"], report["checkout_moved"]) == ("HIGH", "fix", True)
    assert "has moved since the run began: calc.py, gone.py, new.py changed" in report["warnings"][0]


def test_apply_does_not_land_on_another_branch_unasked(repo, debug, cli, server):
    server.script = lambda asked: (asked.seat or repo.git("switch", "-qc", "other"), fix())[1]
    outcome = debug("bug", "--apply")
    assert (outcome.status, repo.read("calc.py").decode()) == (4, CALC)
    assert "made on the branch main, and the checkout is now on the branch other" in outcome.err
    asked = cli("apply")
    assert (asked.status, "now on the branch other" in asked.err) == (0, True)


def test_a_challenge_sees_the_code_without_the_applied_fix(debug, cli, server):
    debug("bug", "--apply")
    server.script = council([fix(), call("grep", pattern="return"), fix()])
    cli("challenge")
    assert "2:\\t    return a - b" in server.requests[-1].text


def test_a_baseline_holds_no_hidden_file_and_changes_nothing(dirty, debug, server):
    secrets = {".env": "canary", "mine/x": "canary", "deploy": "-----BEGIN RSA PRIVATE KEY-----\ncanary"}
    dirty.write(secrets)
    server.script = council([(read(), call("history", command="diff")), fix()])
    before, objects = dirty.snapshot(), set(dirty.root.glob(".git/objects/**/*"))
    assert debug("bug", "--exclude", "mine/", "--format", "json").json["checkout_moved"] is False
    baseline = load(Baseline, next(dirty.root.glob(".git/council/*/baseline.json")))
    assert {path for path, file in baseline.changed.items() if file.content} == {"calc.py", "new.py"}
    assert (dirty.snapshot(), set(dirty.root.glob(".git/objects/**/*"))) == (before, objects)


async def test_a_file_too_large_to_keep_is_read_only_while_it_is_unchanged(repo, monkeypatch):
    monkeypatch.setattr(limits, "BASELINE_BYTES", 100)
    repo.write({"calc.py": "edited", "data.csv": "x" * 99})
    first, second = repo.checkout(), repo.checkout()
    assert "xxx" in await ask(first, "read", path="data.csv")
    repo.write({"calc.py": "", "data.csv": "y" * 99})
    assert "has changed since the run began" in await ask(second, "read", path="data.csv")
    assert "edited" in await ask(second, "read", path="calc.py")


@pytest.mark.usefixtures("either_narrowing")
async def test_a_file_too_large_to_read_is_still_searched(repo, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    monkeypatch.setattr(limits, "KEY_BYTES", 5)
    assert "Use grep" in await ask(repo.checkout(), "read", path="calc.py")
    assert await ask(repo.checkout(), "grep", pattern="return") == "calc.py\n2:\t    return a - b"


def test_converted_line_ends_are_the_ones_on_disk(repo):
    repo.commit({".gitattributes": "*.py text eol=crlf\n"})
    (repo.root / "calc.py").unlink()
    repo.git("checkout", "calc.py")
    unmoved, moved = repo.checkout(), repo.checkout()
    assert (unmoved.content("calc.py"), unmoved.tree.moved()) == (CALC.replace("\n", "\r\n").encode(), set())
    repo.write({"calc.py": "edited"})
    assert moved.content("calc.py") == unmoved.content("calc.py")


async def test_an_edit_that_git_was_told_to_overlook_is_seen(repo):
    repo.git("update-index", "--assume-unchanged", "calc.py")
    repo.write({"calc.py": "needle\n"})
    assert await ask(repo.checkout(), "grep", pattern="needle") == "calc.py\n1:\tneedle"


@pytest.mark.usefixtures("either_narrowing")
async def test_a_file_that_git_was_told_to_skip_is_searched(repo):
    repo.git("update-index", "--skip-worktree", "calc.py")
    assert await ask(repo.checkout(), "grep", pattern="def add") == "calc.py\n1:\tdef add(a, b):"


@pytest.mark.usefixtures("either_narrowing")
def test_a_file_that_was_away_during_the_scan_is_searched_once_it_is_back(repo):
    wide = "needle\n".encode("utf-16")
    repo.commit({"wide.txt": wide})
    searcher = Searcher(repo.checkout())
    repo.write({"wide.txt": "other\n"})
    searcher.prepare()
    repo.write({"wide.txt": wide})
    assert searcher.grep("needle")[0] == "wide.txt\n1:\tneedle"


def test_an_untracked_file_is_still_searched_once_git_ignores_it(repo):
    repo.write({"notes.txt": "needle\n"})
    searcher = Searcher(repo.checkout())
    repo.write({".gitignore": "*.txt\n"})
    assert searcher.grep("needle")[0] == "notes.txt\n1:\tneedle"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.usefixtures("either_narrowing")
def test_wide_text_is_searched_in_either_byte_order(repo, encoding):
    repo.commit({"wide.txt": "\ufeffneedle\n".encode(encoding)})
    assert Searcher(repo.checkout()).grep("needle")[0] == "wide.txt\n1:\tneedle"


def test_a_run_may_end_before_its_scan_does(repo):
    checkout = repo.checkout()
    checkout.close()
    assert Searcher(checkout).prepare() is None


@pytest.mark.parametrize("seed", range(8))
def test_the_baseline_knows_every_folder_that_holds_none_of_its_files(repo, seed):
    dice = random.Random(seed)

    def folders(count):
        return ["/".join(dice.choices(["a", "b", "c", "build"], k=dice.randint(1, 3))) for _ in range(count)]

    tracked = sorted({f"{folder}/old.py" for folder in folders(8)})
    repo.commit(dict.fromkeys([*tracked, "deep/er/old.py"], ""))
    repo.write({".gitignore": "build/\n", **{f"{folder}/new.py": "" for folder in folders(dice.randint(0, 3))}})
    for folder in folders(5):
        (repo.root / folder).mkdir(parents=True, exist_ok=True)
    deleted, unstaged = dice.sample(tracked, 2)
    (repo.root / deleted).unlink()
    repo.git("rm", "-q", "--cached", unstaged)
    repo.write({"deep/er/lone/staged.py": ""})
    repo.git("add", "deep")
    (repo.root / "deep/er/lone/staged.py").unlink()
    Repo(repo.root / "a/nested", {"lib/x.py": ""}).root.joinpath("lib/empty").mkdir()
    tree = repo.checkout().tree
    assert tree.baseline.other_folders == sorted(tree.other_folders_in(tree.folders))
    assert "a/nested/lib/empty" in tree.baseline.other_folders


def test_a_name_that_is_not_utf8_is_stored(repo, tmp_path):
    repo.write({os.fsdecode(b"caf\xe9 100%.txt"): "x"})
    save(tmp_path / "saved", baseline := repo.checkout().tree.baseline)
    assert load(Baseline, tmp_path / "saved") == baseline


async def test_a_file_outside_a_sparse_checkout_is_said_to_be_left_out_and_never_created(repo):
    repo.commit({"app/a.py": "", "lib/util.py": "kept = 1\n"})
    repo.git("sparse-checkout", "set", "app")
    checkout = repo.checkout()
    for name, arguments in [("read", {"path": "lib/util.py"}), ("ls", {}), ("grep", {"pattern": "kept"})]:
        assert "left out of this sparse checkout" in await ask(checkout, name, **arguments)
    assert "kept = 1" in await ask(checkout, "history", command="show", rev="HEAD:lib/util.py")
    with pytest.raises(Refused, match="sparse checkout"):
        fix_from_edits(checkout, [Edit(path="lib/util.py", new="x = 1\n")])


async def test_another_worktree_inside_the_checkout_is_left_out(repo):
    repo.git("worktree", "add", "-q", ".tasks/one")
    assert await ask(repo.checkout(), "grep", pattern="def add") == "calc.py\n1:\tdef add(a, b):"
    for edit in (Edit(path=".tasks/one/calc.py", old="-", new="+"), Edit(path=".tasks/one/new.py", new="x = 1")):
        with pytest.raises(Refused, match="another worktree"):
            fix_from_edits(repo.checkout(), [edit])


async def test_a_broken_nested_repository_hides_only_itself(repo, tmp_path):
    repo.git("worktree", "add", "-q", "inner")
    repo.git("add", "inner")
    repo.git("commit", "-qm", "by mistake")
    moved = Repo(shutil.move(repo.root, tmp_path / "moved"))
    assert await ask(moved.checkout(), "grep", pattern="def add") == "calc.py\n1:\tdef add(a, b):"
    assert "inner/ (a repository that git cannot open)" in await ask(moved.checkout(), "ls")


def test_council_runs_from_a_hook_in_a_checkout_with_a_submodule(repo, server, tmp_path):
    repo.git("submodule", "add", "-q", str(Repo(tmp_path / "library", {"x.py": "needle\n"}).root), "lib")
    hook = repo.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec {sys.executable} -m council debug bug -n 3 -m compat:m --base-url {server.url}\n")
    hook.chmod(0o755)
    server.script = council([call("grep", pattern="needle"), fix()])
    repo.git("commit", "-qam", "add the library")
    assert "lib/x.py" in server.requests[-1].last


async def test_a_work_tree_named_by_variables_is_read(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(shutil.move(repo.root / ".git", tmp_path / "bare")))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.root))
    assert await ask(repo.checkout(), "grep", pattern="def add") == "calc.py\n1:\tdef add(a, b):"


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [
        ("export 9.15\u202fAM.py", "export 9.15\u202fAM.py"),
        ("export 9.15\u202fAM.py", "export 9.15 AM.py"),
        (unicodedata.normalize("NFD", "maße/größe_prüfen.py"), "maße/größe_prüfen.py"),
    ],
)
async def test_a_name_is_found_and_edited_as_it_is_typed(repo, on_disk, typed):
    repo.commit({on_disk: "x = 1\n"})
    assert await ask(repo.checkout(), "glob", pattern=typed) == on_disk
    assert "x = 1" in await ask(repo.checkout(), "grep", pattern="x", path=typed)
    repo.git("apply", input=fix_from_edits(repo.checkout(), [Edit(path=typed, old="1", new="2")]).patch.encode())
    assert repo.read(on_disk) == b"x = 2\n"


def test_a_binary_patch_applies_in_a_sha256_repository(tmp_path):
    subprocess.run(["git", "init", "-q", "--object-format=sha256", tmp_path / "r"], check=True)
    repo = Repo(tmp_path / "r", {"a.txt": "x=1\r\n".encode("utf-16")})
    repo.git("apply", input=fix_from_edits(repo.checkout(), [Edit(path="a.txt", old="1", new="2")]).patch.encode())
    assert repo.read("a.txt").decode("utf-16") == "x=2\r\n"
