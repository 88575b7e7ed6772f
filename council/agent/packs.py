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
from contextlib import ExitStack
from itertools import accumulate, filterfalse, groupby, islice
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from council.agent import git_grep, packer
from council.checkout.tree import Checkout
from council.errors import Refused

LEAST_FILES, MOST_BYTES = 2000, 256_000_000
_PARTS_OF_FREE_SPACE = 10
_PACKERS = min(os.cpu_count() or 1, 8)
# Past these, searching the files themselves is quicker.
_MOST_HITS, _SEARCH_SECONDS = 20_000, 3.0
# Anchors, look-arounds and the like, which could tell the ends of a file from a line break.
_SEES_FILE_ENDS = re.compile(r"\\[AzZG]|\(\*|\(\?(?!:|i\))|[*+?}]\+")


def suits(pattern: str) -> bool:
    return not _SEES_FILE_ENDS.search(pattern)


class _Batch(NamedTuple):
    names: list[str]
    # For each name, the number of bytes packed up to its end.
    ends: "array[int]"


class Packs(NamedTuple):
    folder: Path
    batches: list[_Batch]

    def left_out(self) -> list[str]:
        """Links, binary files, wide text, and files that could not be opened."""
        spans = (span for names, ends in self.batches for span in zip(names, [0, *ends], ends, strict=False))
        return [name for name, start, end in spans if start == end]

    def matching(self, query: list[str]) -> set[str] | None:
        """None if the packs cannot tell quickly."""
        try:
            hits = list(islice(git_grep.line_numbers(self.folder, query, _SEARCH_SECONDS), _MOST_HITS))
        except Refused:
            return None
        if len(hits) == _MOST_HITS:
            return None
        by_pack = groupby(hits, lambda hit: hit[0])
        return {name for pack, group in by_pack for name in self._names_at(pack, [number for _, number in group])}

    def _names_at(self, pack: str, line_numbers: list[int]) -> Iterator[str]:
        batch, bytes_before = map(int, pack.split("-"))
        names, ends = self.batches[batch]
        with (self.folder / pack).open("rb") as lines:
            starts = list(accumulate(map(len, islice(lines, line_numbers[-1])), initial=bytes_before))
        return (names[bisect_right(ends, starts[number - 1])] for number in line_numbers)


def pack(checkout: Checkout) -> Packs | None:
    """None if the checkout is too small to gain by it, or too large. Hidden files are never copied."""
    if len(files := checkout.tree.sorted_files) < LEAST_FILES:
        return None
    # Each batch takes files from all over the checkout, so that all need about the same room.
    batches = (list(filterfalse(checkout.is_hidden, files[number::_PACKERS])) for number in range(_PACKERS))
    folder = checkout.scratch / "packs"
    try:
        folder.mkdir()
        return Packs(folder, _run_packers(checkout.root, folder, batches))
    except (OSError, subprocess.SubprocessError):
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _run_packers(root: Path, folder: Path, batches: Iterator[list[str]]) -> list[_Batch]:
    room = min(MOST_BYTES, shutil.disk_usage(folder).free // _PARTS_OF_FREE_SPACE) // _PACKERS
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
