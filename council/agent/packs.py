"""A large checkout's text, joined into packs in the scratch folder. A search then need not open every file."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import filterfalse, groupby, islice
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from council.agent import git_grep, packer
from council.checkout.tree import Checkout
from council.errors import Refused

LEAST_FILES, MOST_BYTES = 2000, 256_000_000
_SHARE_OF_FREE_SPACE = 0.1
_PACKERS = min(os.cpu_count() or 1, 8)
# Past these, searching the files themselves is quicker.
_MOST_HITS, _SEARCH_SECONDS = 20_000, 3.0
# In a pack, a file begins and ends with a line break. These can tell that from a real beginning or end.
_SEES_FILE_ENDS = re.compile(
    r"""  \\[AzZG]          # \A and other anchors
        | \(\?(?!:|i\))     # (?<!x), and all other special groups but (?:x) and (?i)
        | \(\* | [*+?}]\+   # (*COMMIT) and x*+, which never give back what they took""",
    re.X,
)


class _Batch(NamedTuple):
    names: list[str]
    # For each name, the number of bytes packed up to its end.
    ends: "array[int]"


class Packs:
    def __init__(self, folder: Path, batches: list[_Batch]) -> None:
        self._folder, self._batches, self._count = folder, batches, len(os.listdir(folder))

    def unpacked(self) -> list[str]:
        """Links, binary files, wide text, and files that could not be opened."""
        spans = (span for names, ends in self._batches for span in zip(names, [0, *ends], ends, strict=False))
        return [name for name, start, end in spans if start == end]

    def matching(self, query: list[str]) -> set[str] | None:
        """None if the packs cannot tell quickly, or some have been removed."""
        with suppress(Refused, OSError):
            hits = list(islice(git_grep.line_numbers(self._folder, query, _SEARCH_SECONDS), _MOST_HITS))
            if len(hits) < _MOST_HITS and len(os.listdir(self._folder)) == self._count:
                by_pack = groupby(hits, lambda hit: hit[0])
                return {name for pack, group in by_pack for name in self._names_at(pack, {line for _, line in group})}
        return None

    def _names_at(self, pack: str, line_numbers: set[int]) -> Iterator[str]:
        batch, position = map(int, pack.split("-"))
        names, ends = self._batches[batch]
        with (self._folder / pack).open("rb") as lines:
            for number, line in enumerate(islice(lines, max(line_numbers)), 1):
                if number in line_numbers:
                    yield names[bisect_right(ends, position)]
                position += len(line)


def matches_alike_in_packs(pattern: str) -> bool:
    return not _SEES_FILE_ENDS.search(pattern)


def pack(checkout: Checkout) -> Packs | None:
    """None if the checkout is too small to gain by it, or too large. Files with a hidden path are not copied."""
    if len(files := checkout.tree.sorted_files) < LEAST_FILES:
        return None
    # Each batch takes files from all over the checkout, so that all need about the same room.
    batches = (list(filterfalse(checkout.is_hidden, files[number::_PACKERS])) for number in range(_PACKERS))
    activity = checkout.location.git_activity()
    with suppress(OSError, subprocess.SubprocessError), ExitStack() as on_failure:
        (folder := checkout.scratch / "packs").mkdir()
        on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
        packs = Packs(folder, _run_packers(checkout.root, folder, batches))
        # Otherwise they may hold another branch's text, even if the checkout is back as it was.
        if checkout.location.git_activity() == activity:
            on_failure.pop_all()
            return packs
    return None


def _run_packers(root: Path, folder: Path, batches: Iterator[list[str]]) -> list[_Batch]:
    room = min(MOST_BYTES, int(shutil.disk_usage(folder).free * _SHARE_OF_FREE_SPACE)) // _PACKERS
    with ExitStack() as stack:
        running = []
        for number, names in enumerate(batches):
            command = [sys.executable, "-I", "-S", packer.__file__, f"{folder}/{number}-", str(room)]
            paths = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            paths.write(os.fsencode("\0".join([*names, ""])))
            paths.seek(0)
            process = subprocess.Popen(command, cwd=root, stdin=paths, stdout=PIPE, stderr=DEVNULL)
            stack.callback(stack.enter_context(process).kill)
            running.append((names, process))
        return [_Batch(names, _ends_from(process)) for names, process in running]


def _ends_from(process: "subprocess.Popen[bytes]") -> "array[int]":
    answer = process.communicate(timeout=git_grep.SEARCH_SECONDS)[0]
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return array("Q", answer)
