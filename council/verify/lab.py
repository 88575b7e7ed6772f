"""Runs commands on throwaway copies, a limited number at a time."""

import asyncio
import itertools
import os
import re
import shlex
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from council import guardian
from council.ballot import FileChange
from council.checkout.tree import Checkout
from council.errors import SetupError
from council.processes import finished, scratch_folder, supervised
from council.settings import Settings
from council.text import printable, redacted
from council.verify import sandbox
from council.verify.junit import State, collecting, read_report, read_results
from council.verify.workspace import Stage, Workspaces

_TAIL_BYTES = 4000
_OWN_REPORT = re.compile(r"""--junit-?xml[= ]+["']?([^\s"';&|]+)""")
_INSTALL = "On Linux, install bubblewrap"


@dataclass(frozen=True)
class Result:
    """`status` is None after a time-out."""

    status: int | None
    output: str
    tests: dict[str, State] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """A pipe or a second command can hide a runner's status, so its list of tests counts too."""
        return self.status == 0 and "failed" not in self.tests.values()


class Lab:
    def __init__(self, checkout: Checkout, settings: Settings, scratch: Path, sandbox_name: str | None) -> None:
        self.checkout, self.settings, self.sandbox = checkout, settings, sandbox_name
        self.workspaces = Workspaces(checkout, scratch, sandbox_name)
        self.warnings: list[str] = []
        self._places = (scratch / str(number) for number in itertools.count())
        self._results: dict[Hashable, Result] = {}
        self._slots = asyncio.Semaphore(settings.jobs)
        self._stamp: int | None = None

    async def notice_edits(self) -> bool:
        """Whether the tree has changed since this was last asked. If so, earlier results no longer hold."""
        earlier, self._stamp = self._stamp, await asyncio.to_thread(self.checkout.stamp)
        if changed := earlier not in (None, self._stamp):
            self._results.clear()
        return changed

    async def run(self, command: str, changes: list[FileChange], folder: str = "", network: bool = False) -> Result:
        """The same command on the same changes is run only once."""
        if (key := (command, frozenset(changes), folder, network)) not in self._results:
            self._results[key] = await self._run(command, changes, folder, network)
        return self._results[key]

    async def _run(self, command: str, changes: list[FileChange], folder: str, network: bool) -> Result:
        async with self._slots:
            place = next(self._places)
            try:
                stage = await asyncio.to_thread(self.workspaces.stage, place, changes, command, folder, network)
                result = await self._execute(stage, place, folder, self._report_patterns(command))
            except OSError as error:
                raise SetupError(f"Cannot make a copy to test in: {error}\nSet TMPDIR to a folder with room.") from None
        await asyncio.to_thread(guardian.remove, str(place))
        return result

    async def _execute(self, stage: Stage, place: Path, folder: str, patterns: list[str]) -> Result:
        junit = stage.temporary / "council-junit.xml"
        stage.env["PYTEST_ADDOPTS"] = f"{stage.env.get('PYTEST_ADDOPTS', '')} --junitxml={shlex.quote(str(junit))}"
        for stale in _reports(stage, folder, patterns):
            stale.unlink()
        status = None
        with open(place / "output", "w+b") as log, collecting(junit) as documents:
            with supervised(stage.arguments, log, stage.cwd, stage.env) as process, suppress(TimeoutError):
                async with asyncio.timeout(self.settings.test_timeout):
                    status = await finished(process)
            log.seek(max(os.fstat(log.fileno()).st_size - _TAIL_BYTES, 0))
            output = log.read().decode(errors="replace").replace(str(stage.written), str(self.checkout.root))
        if output.startswith("bwrap: ") and status == 1 and len(output.splitlines()) == 1:
            raise SetupError(f"The sandbox could not be set up ({output.strip()}).\nTo run without it: --no-sandbox")
        for name, changed in stage.linked_files.items():
            if not (path := self.checkout.root / name).exists() or path.stat().st_mtime_ns != changed:
                self.warnings.append(f"{name} changed during a test run. It is too large to copy, so it was linked.")
        for name in stage.left_out:
            self.warnings.append(f"The tests ran without {name}: it is too large to copy, and a link might harm it.")
        reports = [read_report(path) for path in _reports(stage, folder, patterns)] or documents
        return Result(status, redacted(printable(output)).strip(), read_results(reports))

    def _report_patterns(self, command: str) -> list[str]:
        """A report that the command asks of pytest takes the place of the one that we ask for."""
        named = [self.settings.junit] if self.settings.junit else _OWN_REPORT.findall(command)
        return [pattern for pattern in named if _is_inner_glob(Path(pattern))]


def _reports(stage: Stage, folder: str, patterns: list[str]) -> list[Path]:
    found = {path for pattern in patterns for path in (stage.written / folder).glob(pattern)}
    return sorted(path for path in found if path.is_file() and path.resolve().is_relative_to(stage.written))


def _is_inner_glob(pattern: Path) -> bool:
    valid = all(part != ".." and (part == "**" or "**" not in part) for part in pattern.parts)
    return valid and bool(pattern.parts) and not pattern.is_absolute()


@asynccontextmanager
async def open_lab(checkout: Checkout, settings: Settings) -> AsyncIterator[Lab]:
    name = await asyncio.to_thread(sandbox.available) if settings.sandbox else None
    if settings.verify and settings.sandbox and not name:
        raise SetupError(
            "--verify runs commands that a model wrote, and no sandbox works here.\n"
            f"{_INSTALL}; or accept the risk with --no-sandbox."
        )
    if settings.junit and not _is_inner_glob(Path(settings.junit)):
        raise SetupError("--junit must name files within the folder that the tests run from, such as reports/**/*.xml.")
    with scratch_folder() as scratch:
        if scratch.is_relative_to(checkout.root):
            raise SetupError("The temporary folder lies inside the checkout. Set TMPDIR to one outside it.")
        lab = await asyncio.to_thread(Lab, checkout, settings, scratch, name)
        if not name:
            cure = f" {_INSTALL}." if settings.sandbox else ""
            lab.warnings.append(f"No sandbox: model-written code runs with your own permissions.{cure}")
        try:
            yield lab
        finally:
            lab.workspaces.stop.set()
