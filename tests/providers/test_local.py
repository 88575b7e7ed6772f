import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from council.settings import Settings
from council.settings.endpoints import resolve
from tests.support.processes import eventually, is_gone
from tests.support.script import Raw, Status, fix
from tests.support.server import JsonHandler, Loopback

STAND_IN = """#!{python}
import json, os, sys
sys.path.insert(0, {root!r})
from tests.support import script, server
json.dump({{"pid": os.getpid(), "arguments": sys.argv}}, open({notes!r} + ".part", "w"))
os.rename({notes!r} + ".part", {notes!r})
model = open(sys.argv[sys.argv.index("-m") + 1]).read()
if model == "broken":
    sys.exit("error: invalid magic")
server.Handler.do_GET = lambda self: self.send(200, {{}})
running = server.ModelServer(int(sys.argv[sys.argv.index("--port") + 1]))
if model == "slow":
    running.script = lambda asked: script.Broken("stalled")
running.serve_forever()
"""


@pytest.fixture
def llama(tmp_path, monkeypatch):
    """A stand-in for llama-server on PATH. Returns what it noted of its own start."""
    program, notes = tmp_path / "bin/llama-server", tmp_path / "notes"
    program.parent.mkdir()
    program.write_text(STAND_IN.format(python=sys.executable, root=str(Path(__file__).parents[2]), notes=str(notes)))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda: notes.exists() and json.loads(notes.read_text())


def weights(tmp_path, content):
    (tmp_path / "m.gguf").write_text(content)
    return f"local:{tmp_path / 'm.gguf'}"


def test_the_server_gets_a_slot_a_seat_and_is_stopped(cli, repo, llama, tmp_path):
    assert cli("debug", "bug", "-n", 4, "-m", weights(tmp_path, "fine")).status == 0
    assert all(words in " ".join(llama()["arguments"]) for words in ("--host 127.0.0.1", "-np 4"))
    assert is_gone(llama()["pid"])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_server_does_not_outlive_a_killed_council(repo, llama, tmp_path, how):
    with subprocess.Popen([sys.executable, "-m", "council", "debug", "x", "-m", weights(tmp_path, "slow")]) as council:
        pid = eventually(llama)["pid"]
        council.send_signal(how)
    assert eventually(lambda: is_gone(pid))


def test_a_server_that_cannot_start_says_why(cli, repo, llama, tmp_path):
    outcome = cli("debug", "bug", "-m", weights(tmp_path, "broken"))
    assert (outcome.status, "invalid magic" in outcome.err) == (2, True)


def test_a_missing_program_says_how_to_install_it(cli, repo, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name == "git")
    assert "brew install llama.cpp" in cli("debug", "bug", "-m", "local").err


class Hub(JsonHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"x-repo-commit": "a" * 40, "etag": hashlib.sha1(b"fine").hexdigest()}.items():
            self.send_header(name, value)
        self.send_header("content-length", "4")
        self.end_headers()

    def do_GET(self):
        self.server.paths.append(self.path)
        names = ["m-Q8_0.gguf", "m-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf"]
        listing = [{"type": "file", "path": name, "size": 4, "oid": "a" * 40} for name in names]
        self.send(200, listing if "/tree/" in self.path else "fine")


def test_nothing_is_downloaded_unasked_or_twice(repo, llama, tmp_path):
    with Loopback(Hub) as hub:
        hub.paths = []
        environment = os.environ | {"HF_ENDPOINT": hub.address, "HF_HOME": str(tmp_path / "hf")}
        environment |= {"HF_HUB_CACHE": str(tmp_path / "hf/hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}

        def run(*options):
            command = [sys.executable, "-m", "council", "debug", "bug", "-m", "local:some/m-GGUF", *options]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        assert ("--yes" in run().stderr, hub.paths) == (True, [])
        assert "Downloading m-Q4_K_M.gguf" in run("--yes").stderr
        hub.paths.clear()
        assert (run().returncode, hub.paths) == (0, [])


def acting(asked):
    action = {"name": "read", "arguments": {"path": "calc.py"}} if "calc.py" not in asked.text else vars(fix())
    return Raw({"choices": [{"message": {"content": json.dumps(action)}}]})


@pytest.mark.parametrize("otherwise", ["I would look at the code.", Status(400, "gemma does not support tools")])
async def test_a_model_that_cannot_call_tools_falls_back_to_json_actions(convene, server, otherwise):
    server.script = lambda asked: acting(asked) if "response_format" in asked.body else otherwise
    report = await convene()
    assert (report.ballots, report.agents[0].files_explored) == (3, ["calc.py"])
    assert {message["role"] for message in server.requests[-1].history} == {"system", "user", "assistant"}


@pytest.mark.parametrize("preset", ["ollama", "openrouter", "deepseek", "gemini"])
async def test_presets_use_their_own_key(convene, server, monkeypatch, preset):
    monkeypatch.setenv(f"{preset.upper()}_API_KEY", "theirs")
    monkeypatch.setenv("OPENAI_API_KEY", "not theirs")
    assert resolve(f"{preset}:a/b:c", Settings()).model == "a/b:c"
    assert (await convene(model=f"{preset}:a/b:c")).ballots == 3
    assert server.requests[0].headers["authorization"] == "Bearer theirs"
