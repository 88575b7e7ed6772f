"""Times whole programs, and holds a figure against its target."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.repo import CALC, Repo

COUNCIL = [str(Path(sys.executable).with_name("council"))]
# A child's peak memory starts at its parent's, so the parent must be small.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)
"""
_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    seconds: float
    mib: float


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and self.value >= (self.at_least or -float("inf"))

    def __str__(self) -> str:
        target = f"<= {self.at_most:.3g}" if self.at_most else f">= {self.at_least:.3g}" if self.at_least else ""
        verdict = "" if not target else "met" if self.is_met else "MISSED"
        return f"{self.name:<52} {self.value:6.2f} {target:<8} {verdict:<6} {self.detail}"


@dataclass(frozen=True)
class Bench:
    folder: Path
    rounds: int
    mini: Path | None
    cases: Path | None

    def checkout(self, files: int) -> Repo:
        root = self.folder / f"checkout-{files}"
        if root.exists():
            return Repo(root)
        body = "".join(f"def step_{n}(value):\n    return value + {n}\n\n" for n in range(30))
        repo = Repo(root)
        repo.write({f"pkg{n // 100}/mod{n % 100}.py": f"NAME = 'unit{n}'\n{body}" for n in range(files - 2)})
        repo.write({"calc.py": CALC, ".gitignore": ".venv\n"})
        repo.git("add", "--all")
        repo.git("-c", "gc.auto=0", "commit", "-q", "-m", "All files")
        return repo

    def in_turn(self, *sides: Callable[[], Cost]) -> list[Cost]:
        """Each side's median. They take turns, so that a busy spell falls on all; the first round only warms up."""
        rounds = [[side() for side in sides] for _ in range(self.rounds + 1)][1:]
        return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def run(command: list[str], cwd: Path, status: int = 0, copies: int = 1, env: Mapping[str, str] | None = None) -> Cost:
    """Of several copies at once: the time until all have ended, and their peaks added up."""
    launch, started = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command], time.perf_counter()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    costs = []
    for process in [subprocess.Popen(launch, cwd=cwd, env=env, text=True, **pipes) for _ in range(copies)]:
        measured, complaint = process.communicate()
        if not measured.startswith(f"{status} "):
            raise SystemExit(f"{' '.join(command[:3])} did not end with status {status}:\n{complaint}")
        costs.append(Cost(float(measured.split()[1]), int(measured.split()[2]) / _PER_MIB))
    return costs[0] if copies == 1 else Cost(time.perf_counter() - started, sum(cost.mib for cost in costs))
