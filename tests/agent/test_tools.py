import os
import random
import shutil

import pytest

from council.agent import git_grep, search
from council.checkout.edits import fix_from_edits
from council.data.fix import Edit
from council.errors import Refused
from tests.support.repo import Repo

CANARY = "made-up-canary"


async def test_read_numbers_lines_and_marks_the_cut(repo, look):
    repo.write({"long.txt": b"\xef\xbb\xbf" + b"".join(b"line %d\r\n" % n for n in range(1, 2001))})
    assert (await look("read", path="long.txt", limit=2)).split("\n")[1:] == [
        "1\tline 1",
        "2\tline 2",
        "[cut at line 2 of 2000: read on with offset=3]",
    ]
    assert "only 2,000 lines" in await look("read", path="long.txt", offset=3000)


async def test_the_working_tree_is_what_is_seen(repo, look):
    repo.commit({".gitignore": "*.gen\n", "kept.gen": "needle\n", "gone.py": "needle\n"})
    repo.write({"calc.py": "needle\n", "données/計算.py": "needle\n", "other.gen": "needle\n"})
    (repo.root / "gone.py").unlink()
    found = await look("grep", pattern=r"nee\w+")
    assert {line for line in found.split("\n") if "." in line} == {"calc.py", "données/計算.py", "kept.gen"}
    assert await look("glob", pattern="**/*.{py,gen}") == "calc.py\ndonnées/計算.py\nkept.gen"
    assert await look("ls") == "./\ndonnées/ (1 file)\n.gitignore\ncalc.py\nkept.gen"


@pytest.mark.usefixtures("either_narrowing")
async def test_grep_takes_context_case_path_and_glob(repo, look):
    repo.write({"shop/[sku]/view.tsx": "a\nÉté\nb\n", "shop/s/view.tsx": "été\n", "shop/[sku]/x.md": "été\n"})
    found = await look("grep", pattern="été", path="shop/[sku]", glob="*.tsx", ignore_case=True, context=1)
    assert found == "shop/[sku]/view.tsx\n1-\ta\n2:\tÉté\n3-\tb"


@pytest.mark.parametrize(
    "path", [".env", "app/.env.local", "a.pem", "A.KEY", "id_rsa", ".netrc", ".npmrc", ".pypirc", "deploy", "mine/x"]
)
async def test_secrets_are_hidden_from_every_tool_even_when_tracked(repo, look, path):
    head = "-----BEGIN OPENSSH PRIVATE KEY-----\n" if path == "deploy" else ""
    repo.commit({path: f"{head}KEY={CANARY}\n"})
    blob = repo.git("rev-parse", f"HEAD:{path}").strip()
    os.symlink(path, repo.root / "link")
    calls = [("read", {"path": name}) for name in (path, "link", f"x/../{path}", str(repo.root / path))]
    calls += [("grep", {"pattern": "="}), ("grep", {"pattern": "=", "path": path})]
    calls += [("history", {"command": "show", "rev": rev}) for rev in ("HEAD", f"HEAD:{path}", blob, f":{path}")]
    calls += [("history", {"command": name, "path": path}) for name in ("show", "blame", "diff", "log")]
    calls += [("history", {"command": "diff", "rev": "HEAD~1"})]
    for _ in ("while it is there", "once it is deleted"):
        for name, arguments in calls:
            assert CANARY not in await look(name, exclude=["mine/"], **arguments), (name, arguments)
        assert path not in await look("glob", pattern="**", exclude=["mine/"])
        (repo.root / path).unlink(missing_ok=True)


async def test_examples_of_env_files_and_installed_dependencies_can_be_read(repo, look):
    repo.write({".gitignore": ".venv/\n", ".env.example": "A=1", ".venv/lib/site-packages/d.py": "B=2", ".venv/c": "C"})
    assert "A=1" in await look("read", path=".env.example")
    assert "B=2" in await look("read", path=".venv/lib/site-packages/d.py")
    assert "git ignores it" in await look("read", path=".venv/c")


async def test_nothing_outside_the_checkout_or_in_git_is_reached(repo, look, tmp_path):
    repo.commit({"docs/a.txt": "harmless"})
    (repo.root / "docs").rename(tmp_path / "outside")
    (tmp_path / "outside/a.txt").write_text(CANARY)
    os.symlink("../outside", repo.root / "docs")
    repo.git("config", "canary.value", CANARY)
    for path in ("docs/a.txt", "../outside/a.txt", str(tmp_path / "outside/a.txt"), ".git/config", "a\0b"):
        assert CANARY not in await look("read", path=path)
    assert await look("grep", pattern="canary") == "No matches."
    assert CANARY not in await look("history", command="diff")


async def test_arguments_never_become_options_of_git(repo, look, tmp_path):
    option = f"--output={tmp_path / 'written'}"
    for command in ("log", "diff", "show", "blame"):
        for arguments in ({"rev": option}, {"rev": f"HEAD..{option}"}, {"path": option}):
            await look("history", command=command, **arguments)
    assert await look("grep", pattern=f"-Otouch {tmp_path / 'written'}") == "No matches."
    assert not (tmp_path / "written").exists()


async def test_a_match_in_a_minified_line_is_shown_in_a_window(repo, look):
    repo.write({"min.js": "a" * 2_000_000 + "needle" + "b" * 1_000_000})
    found = await look("grep", pattern="needle")
    assert "aneedleb" in found
    assert found.count("characters cut]") == 2
    assert len(found) + len(await look("read", path="min.js")) < 3000


async def test_many_matches_are_cut_and_marked(repo, look):
    repo.write({"a.txt": "x\n" * 100_000})
    assert "[cut after 400 lines" in await look("grep", pattern="x")


async def test_binary_is_named_and_cjk_is_read(repo, look):
    repo.write({"a.txt": random.Random(1).randbytes(1_000_000), "b.py": "# " + "計算\n" * 9000})
    assert await look("read", path="a.txt") == "a.txt is a binary file of 1,000,000 bytes."
    assert "2\t計算" in await look("read", path="b.py")


@pytest.mark.usefixtures("either_narrowing")
async def test_searches_end_on_fifos_and_hard_patterns(repo, look, monkeypatch):
    repo.commit({"pipe": "", "x.txt": "x" * 40 + " y\n"})
    (repo.root / "pipe").unlink()
    os.mkfifo(repo.root / "pipe")
    monkeypatch.setattr(git_grep, "SEARCH_SECONDS", 2)
    assert "not a regular file" in await look("read", path="pipe")
    assert (await look("grep", pattern="(x+)+y")).startswith(("No matches", "The search failed"))
    assert "missing closing parenthesis" in await look("grep", pattern="(")


async def test_history_finds_a_deleted_guard(repo, look):
    repo.commit({"f.py": "if x is None: return\ngo(x)\n"}, "Add f")
    repo.commit({"f.py": "go(x)\n"}, "Tidy f")
    assert "Tidy f\n    f.py" in await look("history", command="log", path="f.py")
    assert "-if x is None" in await look("history", command="show")
    assert "-if x is None" in await look("history", command="diff", base="HEAD~1")
    assert "1\tif x is None" in await look("history", command="show", rev="HEAD~1:f.py")
    assert "1) go(x)" in await look("history", command="blame", path="f.py")
    assert "+def add" in await look("history", command="show", rev="HEAD~2")


async def test_paths_from_the_users_subfolder_are_found(repo, look):
    repo.write({"pkg/src/a.py": "x = 1\n"})
    assert (await look("read", folder="pkg", path="src/a.py")).startswith("pkg/src/a.py")
    assert "Files of that name: pkg/src/a.py" in await look("read", path="a.py")


@pytest.mark.usefixtures("either_narrowing")
async def test_submodules_are_searched_or_labelled(repo, look, tmp_path):
    library = Repo(tmp_path / "library", {"x.py": "needle = 1\n"})
    for name in ("vendor/lib", "vendor/other"):
        repo.git("submodule", "add", "-q", str(library.root), name)
    repo.git("commit", "-qm", "submodules")
    repo.git("submodule", "deinit", "-q", "vendor/other")
    assert await look("grep", pattern="needle") == "vendor/lib/x.py\n1:\tneedle = 1"
    assert "other/ (submodule, not initialised)" in await look("ls", path="vendor")
    assert "+needle" in await look("history", command="show", path="vendor/lib/x.py")
    plan = fix_from_edits(repo.checkout(), [Edit(path="vendor/lib/x.py", old="1", new="2")])
    assert "another repository, the submodule vendor/lib" in plan.notes[0]


async def test_a_repository_with_no_commits(look, tmp_path):
    fresh = Repo(tmp_path / "fresh")
    fresh.write({"a.py": "needle\n"})
    assert "needle" in await look("grep", where=fresh, pattern="needle")
    assert "no commits yet" in await look("history", where=fresh, command="log")


async def test_a_sparse_checkout_with_index_version_4(repo, look):
    repo.commit({"src/a.py": "needle\n", "lib/b.py": "needle\n"})
    repo.git("sparse-checkout", "set", "src")
    repo.git("update-index", "--index-version", "4")
    assert await look("glob", pattern="*/*.py") == "src/a.py"
    assert await look("grep", pattern="needle") == "src/a.py\n1:\tneedle"


async def test_no_filter_runs_and_the_index_is_not_written(repo, look, tmp_path):
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": "version https://git-lfs.github.com/spec/v1\n"})
    repo.git("config", "filter.lfs.clean", f"tee {tmp_path / 'filtered'}")
    os.utime(repo.root / "a.bin", (1, 1))
    before = repo.snapshot()
    await look("history", command="diff")
    await look("history", command="blame", path="a.bin")
    assert "LFS pointer" in await look("read", path="a.bin")
    assert not (tmp_path / "filtered").exists()
    assert repo.snapshot() == before


async def test_a_search_that_overruns_is_stopped_and_keeps_its_hits(repo, look, monkeypatch, tmp_path):
    slow = tmp_path / "bin/git"
    slow.parent.mkdir()
    real = shutil.which("git")
    slow.write_text(f'#!/bin/sh\n{real} "$@" || exit\ncase "$*" in *" grep "*) exec sleep 600;; esac\n')
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", str(slow.parent), prepend=os.pathsep)
    monkeypatch.setattr(git_grep, "SEARCH_SECONDS", 2)
    found = await look("grep", pattern="def add")
    assert (found.startswith("calc.py\n1:"), "the search stopped early" in found) == (True, True)


async def test_ignored_folders_are_not_searched(repo, look):
    repo.write({".gitignore": "build/\n", **{f"build/{n}/calc.py": "def add" for n in range(300)}})
    assert await look("grep", pattern="def add") == "calc.py\n1:\tdef add(a, b):"
    assert await look("glob", pattern="**/*.py") == "calc.py"


async def test_a_glob_of_many_wildcards_ends(repo, look):
    name, pattern = "_" * 49, "*_" * 20 + "*.py"
    repo.write({name: "needle\n", f"{name}.py": "needle\n"})
    assert await look("glob", pattern=pattern) == f"{name}.py"
    assert await look("grep", pattern="needle", glob=pattern) == f"{name}.py\n1:\tneedle"
    assert await look("glob", pattern="_*", exclude=[pattern]) == name


@pytest.mark.parametrize("scope", ["", "pkg", "pkg/deep/0.py"])
@pytest.mark.usefixtures("either_narrowing")
def test_grep_searches_a_folder_that_has_become_a_file(repo, scope):
    # So many that git's complaints would fill a pipe.
    repo.commit({"pkg/deep/0.py": "needle\n", **{f"pkg/deep/{n:0200}.py": "" for n in range(400)}})
    searcher = search.Searcher(repo.checkout())
    shutil.rmtree(repo.root / "pkg")
    repo.write({"pkg": "other\n"})
    assert searcher.grep("needle", scope, "0.py")[0] == "pkg/deep/0.py\n1:\tneedle"
    assert searcher.grep("other", scope, "0.py")[0] == "No matches."
    later = search.Searcher(repo.checkout())
    assert [later.grep(word)[0] for word in ("needle", "other")] == ["No matches.", "pkg\n1:\tother"]


@pytest.mark.parametrize("method", ["read", "content"])
def test_the_checkout_itself_refuses_what_is_hidden(repo, method):
    repo.commit({".env": CANARY, "customers/a.csv": CANARY, ".gitignore": "node_modules\n"})
    repo.write({"node_modules/a/.npmrc": CANARY, "node_modules/a/index.js": "shown"})
    (repo.root / "node_modules/link").symlink_to("../customers")
    read = getattr(repo.checkout(exclude=["/customers/"]), method)
    indirect = ["node_modules/a/.npmrc", "node_modules/link/a.csv", "node_modules/../customers/a.csv"]
    for path in [".env", "customers/a.csv", *indirect]:
        with pytest.raises(Refused, match="hidden"):
            read(path)
    assert read("node_modules/a/index.js") == b"shown"
