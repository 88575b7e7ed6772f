"""Reading by name, context on one side, and searching history."""

import os
import subprocess
import sys

import pytest

from council.agent import browse
from council.agent.history import History
from council.agent.search import Searcher
from council.errors import Refused
from council.source.definitions import definitions
from tests.support.repo import Repo
from tests.support.script import call, council, fix


@pytest.mark.parametrize(
    ("path", "text", "name", "spans"),
    [
        ("a.py", "class A:\n    @x\n    def f(self):\n        (\n1\n)\n\ndef f():\n    pass\n", "A.f", [(2, 6)]),
        ("a.py", "def f():\n    pass\n\nif x:\n    def f(): ...\n", "f", [(1, 2), (5, 5)]),
        ("a.js", "f(1);\n// Adds.\nexport function f(\n  a,\n) {\n  return f(a);\n}\nx = 1;\n", "f", [(2, 7)]),
        ("a.ts", "class A {\n  go(a: B): C {\n    x();\n  }\n}\nclass B {\n  go() {}\n}\n", "A.go", [(2, 4)]),
        ("a.go", "type A struct {\n}\n\nfunc (a *A) Go() {\n\ta.Go()\n}\n", "A.Go", [(4, 6)]),
        ("a.c", "int f(int);\nstatic int f(int a)\n{\n#if X\n  return 1;\n#endif\n}\n", "f", [(2, 7)]),
        ("a.rb", "def f(a)\n  a\nend\ng\n", "f", [(1, 3)]),
    ],
)
def test_a_definition_is_found_by_name(path, text, name, spans):
    assert definitions(text, path, name) == spans


def test_read_shows_one_function_or_says_that_there_is_none(repo):
    repo.write({"calc.py": "x = 1\ndef add(a, b):\n    return a - b\ny = 2\n"})
    shown = browse.read(repo.checkout(), "calc.py", symbol="add")
    assert shown == "calc.py, lines 2-3 of 4\n2\tdef add(a, b):\n3\t    return a - b"
    with pytest.raises(Refused, match="grep"):
        browse.read(repo.checkout(), "calc.py", symbol="sub")


def test_grep_gives_context_on_one_side(repo):
    repo.write({"a.txt": "1\n2\nhit\n4\n5\n"})
    assert Searcher(repo.checkout()).grep("hit", context=1, after=2, before=0)[0] == "a.txt\n3:\thit\n4-\t4\n5-\t5"


def test_log_finds_the_commit_that_took_text_out_but_never_a_secret(repo):
    token = "ghp_" + "a1B2" * 9
    repo.commit({"a.py": f"guard()\nkey = '{token}'\n", ".env": "hidden-word"}, "add the guard")
    repo.commit({"b.py": "x"}, "unrelated")
    repo.commit({"a.py": "\n"}, "tidy up")
    history = History(repo.checkout(), None)
    found = history.answer("log", search="guard()")
    assert ("tidy up" in found, "add the guard" in found, "unrelated" in found) == (True, True, False)
    assert {history.answer("log", search=guess) for guess in (token[:12], "hidden-word")} == {"Nothing to show."}
    assert history.answer("log", since="2090-01-01") == "Nothing to show."
    assert "tidy up" in history.answer("log", since="1 day ago")


def test_paging_keeps_its_range(repo):
    for number in range(36):
        repo.commit({"n.txt": str(number)}, f"step {number}")
    history = History(repo.checkout(), None)
    assert "skip=30" in history.answer("log", "HEAD~33..HEAD")
    assert history.answer("log", "HEAD~33..HEAD", skip=30).count("step") == 3


def test_a_path_in_a_submodule_takes_the_parents_tag(repo, tmp_path):
    Repo(tmp_path / "lib", {"lib.py": "old\n"})
    repo.git("submodule", "add", "-q", str(tmp_path / "lib"), "lib")
    repo.git("commit", "-qm", "add lib")
    repo.git("tag", "v1")
    Repo(repo.root / "lib").commit({"lib.py": "new\n"}, "inner change")
    repo.git("commit", "-qam", "bump lib")
    history = History(repo.checkout(), None)
    assert "-old\n+new" in history.answer("diff", "v1", "lib/lib.py")
    assert "inner change" in history.answer("log", "v1..HEAD", "lib")


async def test_caveats_reach_the_report(convene, server):
    server.script = council(fix(caveats="sub has the same bug"), fix(caveats="None."), fix())
    assert sorted(agent.caveats or "" for agent in (await convene()).agents) == ["", "", "sub has the same bug"]


def test_ls_counts_each_folder_apart_from_names_that_begin_alike(repo):
    repo.write(dict.fromkeys(["p/a.b", "p/a/x", "p/a/y/z", "p/a0", "p/a-/x", "p.q", "p0/x"], ""))
    assert browse.ls(repo.checkout(), "p").split("\n") == ["p/", "a-/ (1 file)", "a/ (2 files)", "a.b", "a0"]


@pytest.mark.parametrize(
    "pattern", ["*.{py,markdown}", "[abcdefg]*.py", "{a,[bcdef}.p[xy]", "!*.markdown", "./\\a.py", "e\u0301*", "[id]/*"]
)
def test_glob_lists_all_that_its_pattern_matches(repo, pattern):
    names = ["[id]/x", "a.py", "b.markdown", "calc.py", "\u00e9t"]
    repo.write(dict.fromkeys(names, ""))
    expected = list(filter(browse.matcher(pattern), names))
    assert (browse.glob(repo.checkout(), pattern), bool(expected)) == ("\n".join(expected), True)


def test_a_search_finds_other_letters_in_an_ascii_locale(repo, server):
    repo.commit({"menu.txt": "café\n"}, "add the menu")
    server.script = council([call("grep", pattern="café"), call("history", command="log", search="café"), fix()])
    command = [sys.executable, "-m", "council", "debug", "bug", "-n", "3", "-m", "compat:a", "--base-url", server.url]
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    found, logged = (each["content"] for each in server.requests[-1].body["messages"] if each["role"] == "tool")
    assert ("menu.txt\n1:\tcafé" in found, "add the menu" in logged) == (True, True)


def test_a_letter_is_found_where_its_accent_is_stored_apart(repo):
    repo.commit({"a.txt": "cafe\ncafe\u0301\n"})
    searcher = Searcher(repo.checkout())
    assert [searcher.grep(pattern)[0] for pattern in ("café", "caf[è]")] == ["a.txt\n2:\tcafe\u0301", "No matches."]
