"""Per-test results from JUnit XML."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from council.util import limits

# The last two are tests that are marked as expected to fail: one that does, and one that passes against its mark.
State = Literal["passed", "failed", "skipped", "xfailed", "xpassed"]
_UNEXPECTED_PASS = re.compile(r"\[XPASS\(strict\)\]|(Failed: )?Unexpected success")
_LARGEST = 5 * limits.FILE_BYTES


def read_report(file: Path) -> bytes:
    with suppress(OSError):
        if not file.is_symlink() and file.is_file() and file.stat().st_size <= _LARGEST:
            return file.read_bytes()
    return b""


@contextmanager
def collecting(path: Path) -> Iterator[list[bytes]]:
    """Yields a list that, after the block, holds every report written to the path.

    It is a pipe where there can be one, since a command that runs pytest twice would overwrite a file.
    """
    documents: list[bytes] = []
    try:
        os.mkfifo(path)
    except (AttributeError, OSError):
        yield documents
        documents.append(read_report(path))
        return
    pipe, received, loop = os.open(path, os.O_RDWR | os.O_NONBLOCK), bytearray(), asyncio.get_running_loop()

    def drain() -> None:
        with suppress(BlockingIOError):
            chunk = os.read(pipe, 2**20)
            received.extend(chunk if len(received) < _LARGEST else b"")

    loop.add_reader(pipe, drain)
    try:
        yield documents
        drain()
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)
    documents += filter(None, re.split(rb"(?=<\?xml )", bytes(received)))


def read_results(documents: Iterable[bytes]) -> dict[str, State]:
    """The state of each test. Empty if any report is unreadable, since partial results would look complete."""
    results: dict[str, State] = {}
    seen: Counter[str] = Counter()
    for document in documents:
        try:
            tree = ElementTree.fromstring(document)
        except (ElementTree.ParseError, ValueError, LookupError):
            return {}
        cases = [
            ("::".join(filter(None, [case.get("classname"), case.get("name")])), _state(case))
            for case in tree.iter("testcase")
        ]
        if any(suite.get("name") == "pytest" for suite in tree.iter("testsuite")):
            # pytest lists a test twice if its teardown fails too. Other runners do so for two tests with one name.
            cases = list((dict(cases) | {name: state for name, state in cases if state == "failed"}).items())
        for name, state in cases:
            seen[name] += 1
            results[name if seen[name] == 1 else f"{name} [{seen[name]}]"] = state
    return results


def _state(case: ElementTree.Element) -> State:
    if case.find("skipped[@type='todo']") is not None:  # Node runs these, and forgives a failure.
        return "passed" if case.find("failure") is None else "xfailed"
    if problems := [child for child in case if child.tag in ("failure", "error")]:
        texts = (child.get("message") or child.text or "" for child in problems)
        return "xpassed" if all(_UNEXPECTED_PASS.match(text) for text in texts) else "failed"
    if (skip := case.find("skipped")) is not None:
        return "xfailed" if skip.get("type") == "pytest.xfail" else "skipped"
    return "passed"
