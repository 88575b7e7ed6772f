"""How costs grow with the input: each at a usual size, and at ten times it."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.measuring import COUNCIL, Bench, Cost, Figure, run
from tests.support import script
from tests.support.patches import RIGHT, WRONG
from tests.support.repo import CALC, Repo
from tests.support.server import ModelServer

_MB = 1_000_000
_MB_PER_MIB = 2**20 / _MB
_FIRST, _LAST = "FIRST = 0\n", "LAST = 0\n"
_GLOB = "*_*_*_*_*_*_*_*_*_*.py"
# A run that hangs is a missed target, and must not hang the benchmark too.
_WITHIN_30_SECONDS = ["sh", "-c", 'timeout -s KILL 30 "$@" || [ $? = 137 ]', "sh"]


def _functions(size: int) -> str:
    """About this many bytes of Python."""
    template = "def step_{0:06}(value):\n    total = value + {0}\n    return total\n\n"
    return "".join(template.format(n) for n in range(size // len(template.format(size // 100))))


def _large_file(bench: Bench, size: int) -> Path:
    return Repo(bench.folder / f"file-{size}", {"large.py": _FIRST + _functions(size) + _LAST}).root


def _submitting(*lines: str) -> list[script.Call]:
    """Each of three seats words the fix in its own way, so that no seat's check serves for another."""
    return [
        script.fix(edits=[{"path": "large.py", "old": line, "new": f"{line[:-2]}1  # {seat}\n"} for line in lines])
        for seat in range(3)
    ]


def _debug(server: ModelServer) -> list[str]:
    return [*COUNCIL, "debug", "it is wrong", "-n", "3", "-m", "compat:mock", "--base-url", server.url]


def _two_edits(bench: Bench) -> Iterator[Figure]:
    roots = [_large_file(bench, size) for size in (0, _MB, 10 * _MB)]
    with ModelServer() as server:
        server.script = script.council(*_submitting(_FIRST, _LAST))
        empty, usual, large = bench.in_turn(*(partial(run, _debug(server), root) for root in roots))
    yield Figure("two edits at the ends of 1 MB: seconds", usual.seconds, f"of two lines: {empty.seconds:.2f} s", 2)
    detail = f"{large.seconds:.2f} s, {usual.seconds:.2f} s"
    yield Figure("two edits: 10 MB / 1 MB", large.seconds / usual.seconds, detail, 10)


def _one_line(bench: Bench) -> Iterator[Figure]:
    roots = [_large_file(bench, size) for size in (19 * _MB // 10, 19 * _MB)]
    with ModelServer() as server:
        server.script = script.council(*_submitting(_LAST))
        usual, large = bench.in_turn(*(partial(run, _debug(server), root) for root in roots))
    yield Figure("one line in 19 MB of Python: MB of memory", large.mib * _MB_PER_MIB, f"{large.seconds:.1f} s", 500)
    yield Figure("its memory: 19 MB / 1.9 MB", large.mib / usual.mib, f"{large.mib:.0f} MiB, {usual.mib:.0f} MiB", 10)


def _many_patches(bench: Bench) -> Iterator[Figure]:
    root = Repo(bench.folder / "patches", {"calc.py": CALC}).root
    for size in (_MB // 20, _MB // 2):
        names = []
        for number in range(5):
            lines = (f"NUMBER = {number}\n" + _functions(size)).splitlines(keepends=True)
            patch = f"--- /dev/null\n+++ b/steps.py\n@@ -0,0 +1,{len(lines)} @@\n+" + "+".join(lines)
            names.append(str(bench.folder / f"{number}.patch"))
            Path(names[-1]).write_text(patch)
        # Five tie, and a tie ends with status 1.
        sides = [partial(run, [*COUNCIL, "vote", *names * copies], root, status=1) for copies in (10, 2)]
        fifty, ten = bench.in_turn(*sides)
        detail = f"{fifty.seconds:.2f} s, {ten.seconds:.2f} s"
        yield Figure(f"50 / 10 patches of {size / _MB:g} MB, five distinct", fifty.seconds / ten.seconds, detail, 1.5)


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


def _peak_on_disk(command: list[str], root: Path, temporary: Path) -> Cost:
    """Its `mib` is the most that the temporary folder held."""
    peak = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, command, root, env=os.environ | {"TMPDIR": str(temporary)})
        while not wait([running], timeout=0.02).done:
            peak = max(peak, _bytes_in(temporary))
    return Cost(running.result().seconds, peak / 2**20)


def _flood(bench: Bench) -> Iterator[Figure]:
    root = Repo(bench.folder / "flood", {"calc.py": CALC, "right.patch": RIGHT, "wrong.patch": WRONG}).root
    temporary = bench.folder / "flood-tmp"
    temporary.mkdir()

    def flooding(size: int) -> Cost:
        # The pause lets the peak be seen.
        test = f"yes 'a line of output' | head -c {size}; sleep 0.2; grep -q + calc.py"
        command = [*COUNCIL, "vote", "right.patch", "right.patch", "wrong.patch", "--test", test, "--jobs", "1"]
        return _peak_on_disk(command, root, temporary)

    usual, large = bench.in_turn(partial(flooding, 50 * _MB), partial(flooding, 500 * _MB))
    detail = f"{large.mib:.2f} MiB, {usual.mib:.2f} MiB"
    yield Figure("disk in TMPDIR: 500 MB / 50 MB of test output", large.mib / usual.mib, detail, 1.5)


def _glob(bench: Bench) -> Iterator[Figure]:
    roots = [Repo(bench.folder / f"glob-{n}", {"calc.py": CALC, "_" * n: ""}).root for n in (5, 49)]
    with ModelServer() as server:
        server.script = script.council([script.call("glob", pattern=_GLOB), script.fix()])
        short, long = bench.in_turn(*(partial(run, [*_WITHIN_30_SECONDS, *_debug(server)], root) for root in roots))
    detail = f"{long.seconds:.2f} s, {short.seconds:.2f} s"
    yield Figure("a glob of ten stars: 49 / 5 underscores", long.seconds / short.seconds, detail, 1.5)


def growth(bench: Bench) -> Iterator[Figure]:
    for measure in (_two_edits, _one_line, _many_patches, _flood, _glob):
        yield from measure(bench)
