"""Diffs that git and `diff` write for random trees, read by us and by `git apply`. RANDOM_DIFFS=200 tries more."""

import os
import random
import subprocess
from contextlib import closing
from typing import NamedTuple

import pytest

from council.orchestrator.patches import GivenPatch, patches_as_seats
from council.source.encoding import decode_diff
from tests.support.repo import Repo

SEEDS = range(int(os.environ.get("RANDOM_DIFFS", "8")))
NAMES = ["a.py", "b.txt", "a/x.c", "b/x.c", "lib/deep/x.c", "two words", 'q"uote', "größe.py", "c.orig", "c", "d.new"]
LINES = ["", " ", "}", "}", "-- x", "++ x", "--", "@@ -1 +1 @@", "\\ x", "diff --git a/x b/x", "\f", "a\rb", "From me"]
GIT_OPTIONS = [["--no-renames"], ["-M30"], ["-C30", "-C30"], ["-B", "-M"], ["-B", "-C"], ["--binary"], ["-U1", "-C"]]


class File(NamedTuple):
    data: bytes
    is_executable: bool = False


def some_lines(rng, count, encoding, ends):
    texts = [rng.choice([rng.choice(LINES), f"value_{rng.randrange(10**9)} = 'Grüße, café'"]) for _ in range(count)]
    return [(text + rng.choice(ends)).encode(encoding, "ignore") for text in texts]


def some_text(rng):
    encoding = rng.choice(["ascii", "utf-8", "latin-1"])
    ends = rng.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
    mark = rng.choice([b"", b"", b"\xef\xbb\xbf"]) if encoding == "utf-8" else b""
    return mark + b"".join(some_lines(rng, rng.choice([0, 1, 5, 40, 40]), encoding, ends))


def edited(rng, data, may_mix_encodings):
    encodings = ["ascii", "utf-8", "latin-1"]
    if not may_mix_encodings and not data.isascii():
        encodings = ["latin-1" if b"\xfc" in data else "utf-8"]
    encoding, lines = rng.choice(encodings), data.splitlines(keepends=True)
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([0, len(lines), rng.randint(0, len(lines))])
        lines[at : at + rng.randint(0, 2)] = some_lines(rng, rng.randint(0, 2), encoding, ["\n", "\n", "\r\n"])
    return b"".join(lines).removesuffix(rng.choice([b"", b"", b"\n"]))


def some_tree(rng):
    return {name: File(some_text(rng), rng.random() < 0.3) for name in rng.sample(NAMES, 6)}


def changed(rng, before, is_for_git):
    """Only git's diffs tell of modes and empty files, and say by a hash which bytes they mean."""
    tree = dict(before)
    for _ in range(4):
        one, other = rng.sample(sorted(tree), 2)
        free = rng.choice([name for name in NAMES if name not in tree])
        match rng.choice(["edit", "create", "delete", "rename", "copy", "swap", "shift", "mode"]):
            case "create":
                tree[free] = File(some_text(rng), rng.random() < 0.3)
            case "delete":
                del tree[one]
            case "rename":
                tree[free] = tree.pop(one)
            case "copy":
                tree[free] = tree[one]
            case "swap":
                tree[one], tree[other] = tree[other], tree[one]
            case "shift":
                tree[free], tree[one] = tree[one], tree.pop(other)
            case "mode":
                tree[one] = File(tree[one].data, not tree[one].is_executable)
        for name in (one, free):
            if name in tree and rng.random() < 0.5:
                tree[name] = File(edited(rng, tree[name].data, is_for_git), tree[name].is_executable)
    return tree if is_for_git else plain(tree)


def plain(tree):
    return {name: File(file.data or b"x\n") for name, file in tree.items()}


def write(root, tree):
    for name in read(root):
        (root / name).unlink()
    for name, file in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(file.data)
        (root / name).chmod(0o755 if file.is_executable else 0o644)


def read(root):
    paths = [path for path in root.rglob("*") if path.is_file() and ".git" not in path.relative_to(root).parts]
    return {str(path.relative_to(root)): File(path.read_bytes(), bool(path.stat().st_mode & 0o100)) for path in paths}


def commit(repo, tree):
    write(repo.root, tree)
    repo.git("add", "--all")
    repo.git("commit", "-q", "--allow-empty", "-m", "Change\n\nrename from here\n- a point")


def repository(tmp_path, rng, tree):
    root = tmp_path / "repo"
    subprocess.run(["git", "init", "-q", f"--object-format={rng.choice(['sha1', 'sha256'])}", root], check=True)
    commit(repo := Repo(root), tree)
    return repo


def git_output(repo, *arguments):
    return subprocess.run(["git", *arguments], cwd=repo.root, capture_output=True, check=True).stdout


def by_git_apply(repo, before, patch):
    """None if git refuses it."""
    write(repo.root, before)
    done = subprocess.run(["git", "apply"], cwd=repo.root, input=patch, capture_output=True)
    return None if done.returncode else read(repo.root)


def seat_of(repo, before, patch):
    write(repo.root, before)
    with closing(repo.checkout()) as checkout:
        return patches_as_seats([GivenPatch(decode_diff(patch))], checkout)[0][0]


def check(repo, before, after, patch):
    seat = seat_of(repo, before, patch)
    assert seat.agent.error is None
    ours = dict(before)
    for change in seat.changes:
        ours[change.path] = File(change.after, bool((change.new_mode or change.mode or 0) & 0o100))
    assert {name: file for name, file in ours.items() if file.data is not None} == after
    assert by_git_apply(repo, before, seat.fix.patch.encode()) == after


def check_with_no_checkout(repo, before, after, patch):
    """The text above it makes us write the patch anew."""
    (seat,), _ = patches_as_seats([GivenPatch(decode_diff(b"My fix:\n" + patch))], None)
    if patch.decode(errors="ignore").encode() == patch:
        assert by_git_apply(repo, before, seat.fix.patch.encode()) == after
    else:
        assert "not UTF-8" in seat.agent.notes[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_git_diff(tmp_path, seed):
    rng = random.Random(seed)
    before = some_tree(rng)
    after, repo = changed(rng, before, is_for_git=True), repository(tmp_path, rng, before)
    commit(repo, after)
    patches = [git_output(repo, "diff", *options, "HEAD~", "HEAD") for options in GIT_OPTIONS]
    for patch in filter(None, dict.fromkeys(patches)):
        # -B may write a copy onto a file that exists. git refuses that, and so may we.
        by_git = by_git_apply(repo, before, patch)
        if by_git is None and "exists already" in (seat_of(repo, before, patch).agent.error or ""):
            continue
        check(repo, before, after, patch)
        if by_git == after:
            check_with_no_checkout(repo, before, after, patch)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_series_of_commits(tmp_path, seed):
    rng = random.Random(seed)
    before = after = some_tree(rng)
    repo = repository(tmp_path, rng, before)
    for _ in range(3):
        six_files = dict(list((before | after if len(after) < 6 else after).items())[:6])
        commit(repo, after := changed(rng, six_files, is_for_git=True))
    command = rng.choice([["format-patch", "--stdout"], ["log", "--patch", "--reverse"]])
    check(repo, before, after, git_output(repo, *command, "-C30", "HEAD~3.."))


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_of_two_folders(tmp_path, seed):
    rng = random.Random(seed)
    before = plain(some_tree(rng))
    after, repo = changed(rng, before, is_for_git=False), repository(tmp_path, rng, before)
    old, new = rng.choice([("a", "b"), ("old", "new"), ("app.orig", "app")])
    write(tmp_path / old, before)
    write(tmp_path / new, after)
    env = os.environ | {"TZ": ["UTC", "CET-1", "PST8", "IST-5:30", "MMT0:44:30"][seed % 5]}
    patch = subprocess.run(["diff", "-ruN", old, new], cwd=tmp_path, env=env, capture_output=True).stdout
    check(repo, before, after, patch)
    check_with_no_checkout(repo, before, after, patch)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_to_a_binary_file_is_refused_as_that(tmp_path, seed):
    rng = random.Random(seed)
    image, other = (File(b"\x89PNG\r\n\x1a\n\0\0\0" + rng.randbytes(300)) for _ in range(2))
    text = some_tree(rng)
    before, repo = text | {"i.png": image}, repository(tmp_path, rng, text | {"i.png": image})
    images = [{}, {"i.png": other}, {"j.png": image}, {"i.png": image, "j.png": other}][seed % 4]
    after = changed(rng, text, is_for_git=True) | images
    commit(repo, after)
    write(tmp_path / "a", before)
    write(tmp_path / "b", after)
    patches = [git_output(repo, "diff", option, "HEAD~", "HEAD") for option in ("-M", "--binary", "--text")]
    patches.append(subprocess.run(["diff", "-ruN", "a", "b"], cwd=tmp_path, capture_output=True).stdout)
    for patch in patches:
        assert "binary" in (seat_of(repo, before, patch).agent.error or "")


@pytest.mark.parametrize(
    ("text", "hunk"),
    [
        ("a\n}\nb\nc\nd\na\n}\n", "@@ -2,2 +2,3 @@\n a\n }\n+new\n"),
        ("x\ny\na\nb\nz\nz\na\nb\nz\n", "@@ -5,2 +5,3 @@\n a\n+new\n b\n"),
    ],
    ids=["at the end", "as far above as below"],
)
def test_a_hunk_whose_lines_have_moved_and_stand_twice_goes_where_git_puts_it(tmp_path, text, hunk):
    before, patch = {"a.txt": File(text.encode())}, f"--- a/a.txt\n+++ b/a.txt\n{hunk}".encode()
    repo = repository(tmp_path, random.Random(0), before)
    check(repo, before, by_git_apply(repo, before, patch), patch)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ([], ["lib/helper.py"], "names new/lib, and leaves out"),
        (["gone.py"], [], "diff -ruN"),
        (["thing"], ["thing/inner"], "replace a file with a folder"),
        ([".git/HEAD"], ["__pycache__/a.pyc", "a.txt.orig"], None),
    ],
)
def test_a_diff_that_only_names_a_change_is_not_applied_in_part(tmp_path, old, new, error):
    before = {"a.txt": File(b"1\n")}
    write(tmp_path / "old", before | dict.fromkeys(old, File(b"x\n")))
    write(tmp_path / "new", {"a.txt": File(b"2\n")} | dict.fromkeys(new, File(b"x\n")))
    env = os.environ | {"LC_ALL": "C"}
    patch = subprocess.run(["diff", "-ru", "old", "new"], cwd=tmp_path, env=env, capture_output=True).stdout
    seat = seat_of(repository(tmp_path, random.Random(0), before), before, b"Only in tests: a remark\n" + patch)
    assert error in seat.agent.error if error else seat.changes[0].after == b"2\n"


def test_subversions_executable_property_is_a_mode(tmp_path):
    before = {"on": File(b"1\n"), "off": File(b"2\n", True)}
    patch = "Index: new\n===\n--- new\t(nonexistent)\n+++ new\t(working copy)\n@@ -0,0 +1 @@\n+3\n"
    for name, verb in (("new", "Added"), ("on", "Added"), ("off", "Deleted")):
        patch += f"\nProperty changes on: {name}\n___\n{verb}: svn:executable\n## -0,0 +1 ##\n+*\n"
    after = {"new": File(b"3\n", True), "on": File(b"1\n", True), "off": File(b"2\n")}
    check(repository(tmp_path, random.Random(0), before), before, after, patch.encode())
