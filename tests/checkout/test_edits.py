import os

import pytest

from council.checkout.edits import fix_from_edits
from council.data.fix import Edit
from council.errors import Refused


def plan(repo, *edits):
    return fix_from_edits(repo.checkout(), [Edit(**edit) for edit in edits])


def edited(repo, before, old, new, path="f.txt"):
    """The bytes after one edit, having checked that git makes the same of its patch."""
    repo.write({path: before})
    fix = plan(repo, {"path": path, "old": old, "new": new})
    repo.git("apply", input=fix.patch.encode())
    assert repo.read(path) == fix.changes[0].after
    return fix.changes[0].after


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a=1\r\nb=2\nc=3\r\n", "c=3", "c=4", b"a=1\r\nb=2\nc=4\r\n"),
        (b"a=1\r\nb=2\nc=3", "c=3", "c=4", b"a=1\r\nb=2\nc=4"),
        (b"a=1\r\nb=2\nc=3\r\n", "a=1\nb=2\nc=3\n", "a=1\nb=2\nc=4\n", b"a=1\r\nb=2\nc=4\r\n"),
        (b"a\r\nb\r\n", "a", "a\nx", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"\xef\xbb\xbfx=1\n", "x=1", "x=2", b"\xef\xbb\xbfx=2\n"),
        (b"# Gr\xfc\xdfe\nx=1\n", "x=1", "x=2", b"# Gr\xfc\xdfe\nx=2\n"),
        (b"# Gr\xfc\xdfe\nx=1\n", "Grüße", "Füße", b"# F\xfc\xdfe\nx=1\n"),
        ("x=1\r\n".encode("utf-16"), "x=1", "x=2", "x=2\r\n".encode("utf-16")),
        (b"a\x0cb\nc\n", "c", "d", b"a\x0cb\nd\n"),
        (b"x\n", "x", r"\1 \g<0> $$ {x} \n", b"\\1 \\g<0> $$ {x} \\n\n"),
    ],
)
def test_only_the_edited_bytes_change(repo, before, old, new, after):
    assert edited(repo, before, old, new) == after


@pytest.mark.parametrize("path", ["données/計算.py", "shop/[sku]/view.tsx", "a b/c d.txt", 'q"uote.txt', "-dash"])
def test_odd_paths_are_literal(repo, path):
    assert edited(repo, b"x\n", "x", "y", path) == b"y\n"


def test_other_indentation_matches_keeps_the_files_own_and_is_mentioned(repo):
    before, old, new = "def f(a, b):\n\treturn a-b\n", "    return a-b", "    if a:\n        return a+b"
    assert "indentation" in plan_for(repo, before, old, new).notes[0]
    assert edited(repo, before, old, new, "f.py") == b"def f(a, b):\n\tif a:\n\t\treturn a+b\n"


def plan_for(repo, before, old, new, path="f.py"):
    repo.write({path: before})
    return plan(repo, {"path": path, "old": old, "new": new})


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "reason"),
    [
        ("f.py", "x = 1\ny = 2\nx = 1\n", "x = 1", "x = 2", "at lines 1, 3"),
        ("f.txt", "aaa", "aa", "b", "more than once"),
        ("f.py", "lo=0\nhi=9\ngo()\n", "lo=0\nhi=5\ngo()", "go()", "(?s)not in the file.*2\thi=9"),
        ("f.py", "x = 1\n", "x = 1", "x = 2\n# ...other methods as before", "placeholder"),
        ("f.js", "x = 1\n", "x = 1", "x = 2\n// rest of the code unchanged", "placeholder"),
        ("f.py", b"# Gr\xfc\xdfe\nx=1\n", "x=1", "x='計'", "cannot hold"),
        ("f.py", "x = 1\n", "", "y = 1\n", "exists"),
        ("f.py", "x = 1\n", "x = 1", "x = 1", "changes nothing"),
        ("f.py", "x = 1\n", "x = 1", "x = (1", "syntax error"),
        ("f.json", '{"a": 1}', "1", "1,", "syntax error"),
        ("f.go", "func f() {\n}\n", "}", "if x {}", "closing `}`"),
        ("f.bin", "version https://git-lfs.github.com/spec/v1\n", "v1", "v2", "LFS"),
    ],
)
def test_bad_edits_are_refused_with_the_reason(repo, path, before, old, new, reason):
    with pytest.raises(Refused, match=reason):
        plan_for(repo, before, old, new, path)


def test_a_file_that_was_already_broken_can_be_edited(repo):
    assert plan_for(repo, "print 'a'\n", "'a'", "'b'").changes


def test_a_large_deletion_is_flagged(repo):
    body = "".join(f"x{n} = 1\n" for n in range(80))
    assert "removes 78 more lines" in plan_for(repo, body, body, "a = 1\nb = 2\n").notes[0]


def test_edits_apply_in_order_and_create_and_delete(repo):
    fix = plan(
        repo,
        {"path": "new/a.py", "old": "", "new": "x = 1\n"},
        {"path": "new/a.py", "old": "1", "new": "2"},
        {"path": "empty.py", "old": "", "new": ""},
        {"path": "calc.py", "delete": True},
    )
    repo.git("apply", input=fix.patch.encode())
    assert (repo.read("new/a.py"), repo.read("empty.py")) == (b"x = 2\n", b"")
    assert not (repo.root / "calc.py").exists()


def test_edits_that_cancel_out_are_no_fix(repo):
    with pytest.raises(Refused, match="change nothing"):
        plan(repo, {"path": "calc.py", "old": "-", "new": "+"}, {"path": "calc.py", "old": "+", "new": "-"})


@pytest.mark.parametrize("path", ["../x", "docs/x", ".git/hooks/pre-commit", ".GIT/x", ".env", "build/x", "calc.py/x"])
def test_nothing_is_created_where_solvers_may_not_go(repo, tmp_path, path):
    (tmp_path / "outside").mkdir()
    os.symlink("../outside", repo.root / "docs")
    repo.write({".gitignore": "build/\n"})
    with pytest.raises(Refused):
        plan(repo, {"path": path, "old": "", "new": "x"})


def test_equal_edits_are_checked_once_and_others_apart(repo):
    checkout = repo.checkout()
    first, same, other = (fix_from_edits(checkout, [Edit(path="calc.py", old="-", new=new)]) for new in "++*")
    assert (first is same, b"a * b" in other.changes[0].after) == (True, True)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_placeholder_is_refused_after_any_line_end(repo, end):
    repo.write({"a.sh": f"one{end}two{end}"})
    with pytest.raises(Refused, match="placeholder"):
        plan(repo, {"path": "a.sh", "old": "two", "new": "# ... rest unchanged"})
