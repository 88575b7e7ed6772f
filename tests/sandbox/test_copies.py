import os
import py_compile
import shutil
import signal
import subprocess
import sys
import venv
from contextlib import closing

import pytest

import council
from council.data.evidence import Script
from council.sandbox import copying
from council.sandbox.runner import open_runner
from council.settings import Settings
from tests.support.patches import RIGHT, WRONG, diff, returning
from tests.support.processes import eventually
from tests.support.repo import CALC

CHECK = "python -c 'from calc import add; assert add(2, 3) == 5'"


async def outcomes(repo, test, patches=(RIGHT, WRONG), folder="", **settings):
    before = repo.snapshot()
    report = await council.vote(patches, repo=repo.root / folder, test=test, **settings)
    assert repo.snapshot() == before
    return [report.testing.of(number + 1).outcome for number in range(len(patches))]


async def test_a_copy_has_what_the_users_tree_has_and_writes_stay_in_it(repo, mode):
    repo.commit({".gitignore": "gen/\n*.local\n", "edited.txt": "old", "gone.txt": "", "pkg/keep": ""})
    repo.write({"edited.txt": "new", "untracked.txt": "", "gen/deep/made.py": "", "a.local": ""})
    (repo.root / "gone.txt").unlink()
    (repo.root / "empty").mkdir()
    os.symlink(repo.root / "calc.py", repo.root / "absolute.py")
    script = (
        "test -f keep && cd .. && grep -q new edited.txt && ls untracked.txt gen/deep/made.py a.local empty"
        " && ! ls gone.txt && git log -1 && echo x | tee edited.txt gen/deep/made.py gen/new a.local"
        f" && rm untracked.txt && grep -qF 'a + b' absolute.py {repo.root}/calc.py && grep -qF 'a + b' absolute.py"
    )
    assert await outcomes(repo, script, folder="pkg", **mode) == ["fixed", "still_fails"]


@pytest.mark.parametrize("style", ["path", "finder"])
async def test_an_editable_install_loads_the_patched_code(repo, mode, style):
    repo.commit({".gitignore": ".venv/\n__pycache__/\n", "src/lib/__init__.py": CALC})
    venv.create(repo.root / ".venv", symlinks=True)
    (packages,) = repo.root.glob(".venv/lib/*/site-packages")
    (packages / "finder.py").write_text(
        "import sys, importlib.util as u\n"
        "class Finder:\n"
        "    def find_spec(name, path=None, target=None):\n"
        f"        if name == 'lib': return u.spec_from_file_location(name, '{repo.root}/src/lib/__init__.py')\n"
        "sys.meta_path.append(Finder)\n"
    )
    (packages / "lib.pth").write_text(f"{repo.root}/src\n" if style == "path" else "import finder\n")
    command = "PYTHONPATH=. .venv/bin/python -c 'import lib; assert lib.add(2, 3) == 5'"
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 1
    patches = [returning(expression, "src/lib/__init__.py") for expression in ("a + b", "a * b")]
    assert await outcomes(repo, command, patches, **mode) == ["fixed", "still_fails"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_a_node_workspace_loads_the_patched_package(repo, mode):
    source = "exports.add = (a, b) => a - b;\n"
    test = "require('assert').equal(require('@app/calc').add(2, require('three')), 5);"
    repo.commit({".gitignore": "node_modules/\n", "packages/calc/index.js": source, "test/add.test.js": test})
    repo.write({"node_modules/three/index.js": "module.exports = 3;", "node_modules/.cache/x": ""})
    (repo.root / "node_modules/@app").mkdir()
    os.symlink("../../packages/calc", repo.root / "node_modules/@app/calc")
    patches = [diff(source, source.replace("a - b", new), "packages/calc/index.js") for new in ("a + b", "a * b")]
    command = "mkdir -p node_modules/.cache && touch node_modules/.cache/y && node --test"
    assert await outcomes(repo, command, patches, **mode) == ["fixed", "still_fails"]


async def test_a_large_ignored_folder_is_there_but_not_copied(repo, mode, monkeypatch):
    repo.commit({".gitignore": "data/\n"})
    repo.write({"data/big": "x" * 5000})
    monkeypatch.setattr(copying, "_LARGEST_IGNORED_FILE", 1000)
    copied, real = [], shutil.copy2
    monkeypatch.setattr(shutil, "copy2", lambda source, target: copied.append(str(source)) or real(source, target))
    assert await outcomes(repo, f"grep -q x data/big && touch data/out && {CHECK}", **mode) == ["fixed", "still_fails"]
    assert not any(name.endswith("big") for name in copied)


async def test_created_and_deleted_files_reach_the_copy(repo, mode):
    moved = "diff --git a/calc.py b/new/calc.py\nrename from calc.py\nrename to new/calc.py\n"
    assert await outcomes(repo, "test -f new/calc.py -a ! -e calc.py", [moved, WRONG], **mode) == [
        "fixed",
        "still_fails",
    ]


async def test_keys_and_tokens_are_not_in_the_environment(repo, mode, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "HF_TOKEN", "A_COPY"):
        monkeypatch.setenv(name, "made-up-canary")
    monkeypatch.setenv("DB_PASSWORD", "needed")
    command = f'! env | grep made-up-canary && test "$DB_PASSWORD" = needed && {CHECK}'
    assert await outcomes(repo, command, **mode) == ["fixed", "still_fails"]


async def test_the_sandbox_hides_credentials_and_stops_writes_outside(repo, mode, tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / ".ssh").mkdir(parents=True)
    for name in (".ssh/id", ".netrc", "plain"):
        (home / name).write_text("made-up-canary")
    monkeypatch.setenv("HOME", str(home))
    repo.git("config", "http.extraheader", "made-up-canary")
    command = f"cat ~/plain && ! grep canary ~/.ssh/id ~/.netrc .git/config | grep . && ! touch ~/written && {CHECK}"
    assert (await outcomes(repo, command, **mode))[0] == ("fixed" if mode["sandbox"] else "inconclusive")
    assert not (home / "written").exists()


def running(marker):
    return marker in subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout


async def test_a_time_out_leaves_no_process(repo, mode):
    marker = f"sleep 9{os.getpid()}"
    daemon = "setsid " if shutil.which("setsid") else ""
    report = await council.vote(
        [RIGHT, WRONG], test=f"{CHECK} || ({daemon}{marker} & {marker})", test_timeout=2, **mode
    )
    assert (report.testing.of(1).outcome, report.testing.of(2).timed_out) == ("fixed", True)
    assert eventually(lambda: not running(marker))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("option", ["--sandbox", "--no-sandbox"])
def test_an_interrupted_run_leaves_no_process_or_copy(repo, scratch, how, option):
    repo.write({"a.patch": RIGHT, "b.patch": WRONG})
    marker = f"sleep 8{os.getpid()}"
    command = [sys.executable, "-m", "council", "vote", "a.patch", "b.patch", option, "--test", "sleep 8$N"]
    with subprocess.Popen(command, env=os.environ | {"N": str(os.getpid())}) as process:
        eventually(lambda: running(marker))
        process.send_signal(how)
    assert process.returncode == (130 if how == signal.SIGINT else -9)
    assert eventually(lambda: not running(marker) and not list(scratch.iterdir()))


@pytest.mark.parametrize(("jobs", "overlap"), [(1, False), (3, True)])
async def test_runs_go_one_at_a_time_unless_jobs_says_otherwise(repo, tmp_path, jobs, overlap):
    log = tmp_path / "log"
    await outcomes(repo, f"echo in >>{log}; sleep 0.5; echo out >>{log}", jobs=jobs, sandbox=False)
    assert ("in\nin" in log.read_text()) == overlap


@pytest.mark.parametrize("folder", ["~/repo", "$HOME/repo", '"${HOME}/repo"'])
async def test_a_command_that_enters_the_checkout_from_home_gets_the_copy(repo, mode, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(repo.root.parent))
    assert await outcomes(repo, f"cd {folder} && touch made && grep -q + calc.py", **mode) == ["fixed", "still_fails"]


async def test_a_large_database_is_copied_since_tests_write_to_it(repo, mode, monkeypatch):
    repo.commit({".gitignore": "*.db\n"})
    repo.write({"dev.db": "x" * 5000})
    monkeypatch.setattr(copying, "_LARGEST_IGNORED_FILE", 1000)
    assert await outcomes(repo, f"grep -q x dev.db && echo >dev.db && {CHECK}", **mode) == ["fixed", "still_fails"]


async def test_a_database_too_large_to_copy_is_left_out_and_never_linked(repo, monkeypatch):
    repo.commit({".gitignore": "*.db\n"})
    repo.write({"dev.db": "x" * 5000})
    for limit in ("_LARGEST_IGNORED_FILE", "_LARGEST_DATABASE", "_CLONED_BYTES"):
        monkeypatch.setattr(copying, limit, 1000)
    report = await council.vote([RIGHT, WRONG], test=f"echo >dev.db && {CHECK}", sandbox=False)
    assert (len(repo.read("dev.db")), "ran without dev.db" in report.warnings[-1]) == (5000, True)


@pytest.mark.parametrize(
    "harm", ["open(p, 'w')", "os.remove(p)", "os.rename(p, 'x')", "shutil.rmtree('.venv/lib')", "os.mkdir('.venv/x')"]
)
async def test_python_cannot_write_to_the_users_own_environment(repo, harm):
    repo.commit({".gitignore": ".venv/\n"})
    repo.write({".venv/pyvenv.cfg": "", ".venv/lib/a.py": "kept"})
    there = f"os.chdir(bytes.fromhex('{bytes(repo.root).hex()}'))"  # So that the path is not redirected.
    command = f"""! python -c "import os, shutil; {there}; p = '.venv/lib/a.py'; {harm}" && {CHECK}"""
    assert await outcomes(repo, command, sandbox=False) == ["fixed", "still_fails"]
    assert repo.read(".venv/lib/a.py") == b"kept"


async def test_a_generated_build_folder_that_names_the_checkout_builds_the_copy(repo, mode):
    repo.commit({".gitignore": "build/\n"})
    repo.write({"build/run.sh": f"cp {repo.root}/calc.py {repo.root}/build/out"})
    assert await outcomes(repo, "sh build/run.sh && grep -F 'a + b' build/out", **mode) == ["fixed", "still_fails"]


async def test_bytecode_that_never_checks_its_source_does_not_hide_a_fix(repo, mode):
    repo.commit({".gitignore": "__pycache__/\n"})
    py_compile.compile("calc.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    assert await outcomes(repo, CHECK, **mode) == ["fixed", "still_fails"]


async def test_an_examiners_script_cannot_read_a_hidden_file_by_its_full_path(repo, each_sandbox, scratch):
    repo.write({".env": "canary", "private/a.txt": "canary", "shown.txt": "shown"})
    text = "".join(f"cat {repo.root / name}\n" for name in (".env", "private/a.txt", "shown.txt"))
    with closing(repo.checkout(exclude=["private/"])) as checkout:
        async with open_runner(checkout, Settings(examine=True), []) as runner:
            output = (await runner.run_script(Script(path="try.sh", content=text, command="sh try.sh"), [])).output
    assert ("shown" in output, "canary" in output) == (True, False)
