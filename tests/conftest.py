import gc
import json
import os
import shutil
import signal
import socket
from dataclasses import dataclass

import pytest
import typer
from hypothesis import settings

import council
from council.cli import main
from council.providers import gateway
from tests.support.bot import Bot
from tests.support.github import GitHubServer
from tests.support.repo import CALC, Repo
from tests.support.server import ModelServer

pytest_plugins = ["tests.support.sandboxes", "tests.support.agent_programs"]

gc.set_threshold(100_000)  # As the program does: the SDKs' many classes make each collection slow.
# A shell's background job ignores Ctrl-C, and so would the programs that these tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

CLEARED = (
    "ANTHROPIC_",
    "OPENAI_",
    "AWS_",
    "AZURE_",
    "CLOUD",
    "GOOGLE_",
    "OLLAMA_",
    "COUNCIL_",
    "GITHUB_",
    "GIT_",
)
MODELS = {"anthropic": "anthropic:claude-opus-5-5", "openai": "openai:gpt-6.2-sol", "compat": "compat:mock"}


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's keys or settings, or can reach anything but loopback."""
    for name in list(os.environ):
        if name.startswith(CLEARED) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(gateway, "BACKOFF_SECONDS", 0.005)
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **keywords):
        assert host in (None, "127.0.0.1", b"127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("first-commit"), {"calc.py": CALC}).root


@pytest.fixture
def repo(first_commit, tmp_path, monkeypatch):
    made = Repo(shutil.copytree(first_commit, tmp_path / "repo", ignore=shutil.ignore_patterns("*.sample")))
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running
    assert running.refusals == []


@pytest.fixture(params=MODELS.values(), ids=MODELS)
def model(request):
    return request.param


@pytest.fixture
def convene(repo, server):
    async def run(prompt="add is wrong", **settings):
        defaults = {"model": "compat:mock", "base_url": server.url, "agents": 3, "repo": repo.root}
        return await council.debug(prompt, **(defaults | settings))

    return run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def built_app():
    """Typer would otherwise build every command anew for each call."""
    return typer.main.get_command(main.app)


@pytest.fixture
def cli(capsys, built_app, monkeypatch):
    monkeypatch.setattr(main, "app", built_app)

    def run(*arguments):
        status = main.run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def debug(cli, repo, server):
    return lambda *arguments: cli("debug", "-m", "compat:mock", "--base-url", server.url, "-n", "3", *arguments)


@pytest.fixture
def hub(monkeypatch):
    with GitHubServer() as running:
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # Or each request would load it.
        monkeypatch.setenv("GITHUB_API_URL", running.address)
        monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
        monkeypatch.setenv("GITHUB_TOKEN", "made-up-github-token")
        yield running


@pytest.fixture
def bot(hub, server, cli, tmp_path, monkeypatch):
    return Bot(hub, server, cli, tmp_path, monkeypatch)


@pytest.fixture(params=["on disk", "in packs"])
def either_narrowing(request, monkeypatch):
    """A search narrows in packs only in a large checkout."""
    if request.param == "in packs":
        monkeypatch.setattr("council.agent.packs.LEAST_FILES", 0)
