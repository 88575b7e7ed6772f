"""Real projects' set-ups: the tests run the fix, and nothing of the user's is written."""

import os
import shutil
import socket
import venv

import pytest

import council
from council.data.evidence import Script
from council.sandbox import bubblewrap, confinement, copying, landlock
from council.sandbox.runner import open_runner
from council.settings import Settings
from tests.sandbox.test_copies import CHECK, outcomes
from tests.support.patches import RIGHT, WRONG, diff, returning
from tests.support.repo import CALC, Repo
from tests.support.sandboxes import NO_SANDBOX, use

FIXED_AND_NOT = ["fixed", "still_fails"]
IN_SRC = [returning(expression, "src/lib/__init__.py") for expression in ("a + b", "a * b")]
USES_LIB = "import lib; assert lib.add(2, 3) == 5"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def make_environment(folder):
    venv.create(folder, symlinks=True)
    return next(folder.glob("lib/*/site-packages"))


@pytest.fixture
async def runner(repo, mode):
    checkout = None

    async def run(*scripts, **settings):
        nonlocal checkout
        checkout = repo.checkout()
        async with open_runner(checkout, Settings(**mode, **settings), []) as opened:
            return [
                await opened.run_script(Script(path="s.sh", content=text, command="sh s.sh"), []) for text in scripts
            ]

    yield run
    checkout.close()


@pytest.mark.parametrize("path", ["data.bin", "node_modules/three/index.js", "outside/kept"])
async def test_nothing_is_written_through_a_link(repo, mode, monkeypatch, tmp_path, path):
    repo.commit({".gitignore": "data.bin\nnode_modules/\n"})
    (tmp_path / "elsewhere").mkdir()
    os.symlink(tmp_path / "elsewhere", repo.root / "outside")
    repo.write({path: "x" * 5000})
    monkeypatch.setattr(copying, "_LARGEST_IGNORED_FILE", 1000)
    assert await outcomes(repo, f"test -e {path} || exit; (: >{path}); {CHECK}", **mode) == FIXED_AND_NOT
    assert len(repo.read(path)) == 5000


@pytest.mark.parametrize("where", ["inside", "active"])
async def test_a_program_started_with_its_own_environment_loads_the_fix(repo, mode, tmp_path, monkeypatch, where):
    repo.commit({".gitignore": ".venv/\n", "src/lib/__init__.py": CALC})
    folder = repo.root / ".venv" if where == "inside" else tmp_path / "environment"
    (make_environment(folder) / "lib.pth").write_text(f"{repo.root}/src\n")
    if where == "active":
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=":")
    repo.write(
        {"run.py": f"import subprocess, sys\nsubprocess.check_call([sys.executable, '-Bc', {USES_LIB!r}], env={{}})"}
    )
    assert await outcomes(repo, "python run.py", IN_SRC, **mode) == FIXED_AND_NOT


async def test_a_project_installed_without_e_is_tested_with_the_fix(repo, mode):
    repo.commit({".gitignore": ".venv/\n", "src/lib/__init__.py": CALC})
    shutil.copytree(repo.root / "src/lib", make_environment(repo.root / ".venv") / "lib")
    assert await outcomes(repo, f"python -c '{USES_LIB}'", IN_SRC, **mode) == FIXED_AND_NOT


async def test_an_installation_older_than_the_checkout_is_tested_with_the_fix(repo, mode):
    repo.commit({".gitignore": ".venv/\n", "src/lib/__init__.py": CALC, "src/lib/newer.py": ""})
    origin = f'{{"url": "{repo.root.as_uri()}", "dir_info": {{}}}}'
    record = {"lib-1.dist-info/direct_url.json": origin, "lib-1.dist-info/RECORD": "lib/__init__.py,,\n"}
    Repo(make_environment(repo.root / ".venv")).write({"lib/__init__.py": "# Older.\n" + CALC} | record)
    assert await outcomes(repo, f"python -c 'import lib.newer; {USES_LIB}'", IN_SRC, **mode) == FIXED_AND_NOT


@needs("node")
async def test_a_nested_worktree_finds_its_parents_node_modules(repo, mode):
    source = "exports.add = (a, b) => a - b;\n"
    repo.commit({".gitignore": "node_modules/\n.tasks/\n", "a.js": source})
    repo.write({"node_modules/three/index.js": "module.exports = 3;"})
    repo.git("worktree", "add", "-q", ".tasks/one")
    patches = [diff(source, source.replace("a - b", new), "a.js") for new in ("a + b", "a * b")]
    command = """node -e 'process.exit(require("./a").add(2, require("three")) - 5)'"""
    assert await outcomes(Repo(repo.root / ".tasks/one"), command, patches, **mode) == FIXED_AND_NOT


async def test_uv_may_make_an_environment_only_where_there_is_none(repo, runner):
    repo.commit({".gitignore": ".venv/\n"})
    assert (await runner("echo ${UV_NO_SYNC:-sync}"))[0].output == "sync"
    make_environment(repo.root / ".venv")
    assert (await runner("echo ${UV_NO_SYNC:-sync}"))[0].output == "1"


async def test_poetry_is_given_the_projects_own_environment(repo, runner, tmp_path, monkeypatch):
    (make_environment(tmp_path / "environment") / "dependency.py").write_text("print('found')")
    Repo(tmp_path / "bin").write({"poetry": f"#!/bin/sh\necho {tmp_path}/environment"})
    (tmp_path / "bin/poetry").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    repo.commit({"poetry.lock": ""})
    assert (await runner("$VIRTUAL_ENV/bin/python -c 'import dependency'"))[0].output == "found"


async def test_a_shared_build_folder_is_replaced_by_one_of_the_runs_own(repo, mode, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
    assert await outcomes(repo, f"mkdir $CARGO_TARGET_DIR && {CHECK}", **mode) == FIXED_AND_NOT
    assert not (tmp_path / "shared").exists()


async def test_tmpdir_is_short_enough_for_a_socket(runner):
    (result,) = await runner(
        """python -c 'import os, socket; socket.socket(1).bind(os.environ["TMPDIR"] + "/" + "s" * 60)'"""
    )
    assert (result.status, result.output) == (0, "")


async def test_a_setting_named_like_a_secret_reaches_the_tests_and_a_withheld_one_is_named(repo, monkeypatch):
    monkeypatch.setenv("ACCESS_TOKEN_EXPIRE_MINUTES", "30")
    monkeypatch.setenv("SHOP_TOKEN", "made-up-canary")
    assert await outcomes(repo, f"[ $ACCESS_TOKEN_EXPIRE_MINUTES = 30 ] && {CHECK}") == FIXED_AND_NOT
    report = await council.vote([RIGHT, WRONG], test="python -c 'import os; os.environ[\"SHOP_TOKEN\"]'")
    assert any("SHOP_TOKEN may be secret" in warning for warning in report.warnings)


async def test_a_flood_of_output_keeps_its_head_and_tail(runner):
    (result,) = await runner("echo first; yes | head -c 5000000; echo last")
    assert (result.output[:5], result.output[-4:], len(result.output) < 40_000) == ("first", "last", True)


async def test_scripts_share_ignored_builds_and_nothing_else(repo, runner):
    repo.commit({".gitignore": "build/\n"})
    scripts = ["mkdir build new; touch build/made new/stray stray", "ls . build", "echo >calc.py", "cat calc.py"]
    _, listed, _, source = await runner(*scripts)
    assert (listed.output.split(), source.output) == (
        [".:", "build", "calc.py", "s.sh", "build:", "made"],
        CALC.strip(),
    )


@pytest.mark.parametrize("kind", ["TCP", "UDP", "Unix sockets"])
async def test_a_script_cannot_reach_a_server_of_the_users(repo, each_sandbox, tmp_path, monkeypatch, kind):
    if kind in confinement.available().name:
        pytest.skip(NO_SANDBOX)
    unix, style = kind == "Unix sockets", socket.SOCK_STREAM if kind == "TCP" else socket.SOCK_DGRAM
    with socket.socket(socket.AF_UNIX if unix else socket.AF_INET, style) as listener:
        listener.bind(f"\0council-test-{os.getpid()}" if unix else ("127.0.0.1", 0))
        listener.setblocking(False)
        if kind == "TCP":
            listener.listen()
        text = f"import socket; s = socket.socket({listener.family}, {style}); print('tried')\n"
        text += f"s.connect({listener.getsockname()!r}); s.send(b'x')"
        async with open_runner(checkout := repo.checkout(), Settings(), []) as runner:
            result = await runner.run_script(Script(path="s.py", content=text, command="python -u s.py"), [])
        checkout.close()
        assert result.output.startswith("tried")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == "TCP" else listener.recv(1)


def test_doctor_and_the_report_say_what_is_in_force(repo, cli, debug, monkeypatch):
    use("landlock", monkeypatch)
    monkeypatch.setattr(bubblewrap, "complaint", lambda *_: "bwrap: setting up uid map: Permission denied")
    monkeypatch.setattr(landlock, "abi", lambda: 4)
    name = "Landlock ABI 4, which does not stop chmod, signals, Unix sockets, UDP"
    assert f"{name}. bubblewrap does not work (bwrap: setting up uid map" in cli("doctor").out
    testing = debug("bug", "--test", CHECK, "--format", "json").json["testing"]
    assert (testing["sandbox"], testing["results"][0]["outcome"]) == (name, "fixed")
