"""Runs git without taking locks, and without running any program that the repository's settings name."""

import hashlib
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from council.errors import Refused, SetupError
from council.util.text import one_line

DEADLINE_SECONDS = 60.0
# The first that heeds GIT_CONFIG_GLOBAL, which keeps the user's settings out of patches.
LEAST_VERSION = (2, 32)
_CONFIG = (
    "core.fsmonitor=false",
    "core.quotepath=false",
    "color.ui=false",
    "diff.autoRefreshIndex=false",
    "diff.noprefix=false",
    "diff.mnemonicPrefix=false",
    f"diff.orderFile={os.devnull}",
    "log.showSignature=false",
)
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}

# git sets these for its hooks. They would send our commands to the hook's repository, even from a submodule.
_HOOK_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)


def blob_id(data: bytes, hash_name: str) -> str:
    return hashlib.new(hash_name, b"blob %d\0" % len(data) + data).hexdigest()


def in_utf8(text: str) -> str:
    """As an argument, it reaches git in UTF-8, whatever the locale's encoding is."""
    return os.fsdecode(text.encode(errors="replace"))


def _repository_named_by_user(folder: Path) -> dict[str, str]:
    """GIT_DIR and GIT_WORK_TREE, where the folder belongs to that work tree and has no `.git` of its own."""
    named = {name: os.path.realpath(os.environ[name]) for name in _HOOK_VARIABLES[:2] if os.environ.get(name)}
    for parent in (folder.resolve(), *folder.resolve().parents) if len(named) == 2 else ():
        if str(parent) == named["GIT_WORK_TREE"]:
            return named
        if (parent / ".git").exists():
            break
    return {}


@cache
def _check_version(program: str) -> None:
    answer = subprocess.run(["git", "--version"], capture_output=True, errors="replace", stdin=subprocess.DEVNULL)
    found = re.match(r"git version (\d+)\.(\d+)", answer.stdout)
    if not found or (int(found[1]), int(found[2])) < LEAST_VERSION:
        raise SetupError(
            f"Council needs git {'.'.join(map(str, LEAST_VERSION))} or later, and {program} says: "
            f"{one_line(answer.stdout or answer.stderr)}\nGet it from https://git-scm.com/downloads."
        )


class GitFailed(Refused):
    """git ended with an error; the text is its own."""


class GitTimedOut(Refused):
    pass


class Git:
    """One process a call, so any thread may use it."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        if not (program := shutil.which("git")):
            raise SetupError("git is not installed, or not on PATH. Get it from https://git-scm.com/downloads.")
        _check_version(program)
        import git  # The import itself fails if the program is missing.

        self.folder = folder
        self._env = {**_ENVIRONMENT, **_repository_named_by_user(folder), **(env or {})}
        self._git: Any = git.Git(folder)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def output(self, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
        return self.outputs(arguments, env=env)[0]

    def outputs(self, *commands: Sequence[str], env: Mapping[str, str] | None = None) -> list[bytes]:
        """Runs several commands at once."""
        with ExitStack() as stack:
            processes = [stack.enter_context(self._process(each, DEADLINE_SECONDS, env)) for each in commands]
            return [process.stdout.read() for process in processes if process.stdout]

    def text(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.output(*arguments, env=env)).removesuffix("\n")

    def names(self, *arguments: str) -> list[str]:
        """The entries of a listing made with `-z`."""
        return os.fsdecode(self.output(*arguments)).split("\0")[:-1]

    def lines(
        self, *arguments: str, seconds: float = DEADLINE_SECONDS, env: Mapping[str, str] | None = None
    ) -> Iterator[bytes]:
        """Output as it comes. git is ended as soon as the caller has read enough."""
        with self._process(arguments, seconds, env) as process:
            assert process.stdout
            yield from process.stdout

    def run_as_user(self, *arguments: str, env: Mapping[str, str] | None = None) -> "subprocess.CompletedProcess[str]":
        """The exception, for committing: the user's settings and hooks apply, and there is no deadline."""
        inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        return subprocess.run(
            ["git", *arguments],
            cwd=self.folder,
            env={**inherited, **_repository_named_by_user(self.folder), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    @cached_property
    def without_filters(self) -> list[str]:
        """Options for commands that read the working tree, which would otherwise run LFS and the like."""
        keys = self.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        filters = {key.rpartition(".")[0] for key in keys}
        settings = ("clean=", "smudge=", "process=", "required=false")
        return [part for name in sorted(filters) for setting in settings for part in ("-c", f"{name}.{setting}")]

    def stop(self) -> None:
        self._stopped = True
        for process in list(self._running):
            process.kill()

    @contextmanager
    def _process(
        self, arguments: Sequence[str], seconds: float, env: Mapping[str, str] | None
    ) -> Iterator["subprocess.Popen[bytes]"]:
        command = ["git", *(part for setting in _CONFIG for part in ("-c", setting)), *arguments]
        env = {**self._env, **(env or {})}
        if inherited := [name for name in _HOOK_VARIABLES if name in os.environ and name not in env]:
            # GitPython can add variables but not remove them.
            command = ["env", *(part for name in inherited for part in ("-u", name)), *command]
        handle = self._git.execute(command, as_process=True, env=env)
        process: subprocess.Popen[bytes] = handle.proc
        assert process.stderr
        self._running.add(process)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            process.kill()

        watchdog = threading.Timer(0 if self._stopped else seconds, expire)
        watchdog.daemon = True
        watchdog.start()
        try:
            yield process
            complaint = process.stderr.read().decode(errors="replace")
            status = process.wait()
        finally:
            watchdog.cancel()
            process.kill()
            process.wait()
            self._running.discard(process)
        if expired.is_set():
            raise GitTimedOut(f"git took more than {seconds:g} seconds and was stopped.")
        # A silent 1 is how grep, config and merge-base say "none".
        if status not in (0, 1) or (status == 1 and "error:" in complaint):
            raise GitFailed(one_line(complaint.replace("fatal: ", ""), 400))
