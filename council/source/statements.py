"""Cuts Python source into its top-level statements without parsing it, which takes a hundred times its size."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise

_PASSED_OVER = r"""
      [^#\\()\[\]{}"'\n]++ | \#[^\n]*+ | \\(?:\r?\n)?+
    | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")? | "(?:[^"\\\n]++|\\\r?.)*+"?
    | \'\'\'(?:[^'\\]++|\\.|'(?!''))*+(?:\'\'\')? | '(?:[^'\\\n]++|\\\r?.)*+'?
    | [(\[{] [^#\\()\[\]{}"']*+ [)\]}]
    | \n(?![\w@]) | \n(?=(?:else|elif|except|finally)\b)"""
# The next bracket, or line end that a statement may follow. Comments, strings and innermost brackets hold none.
_LANDMARK = re.compile(rf"(?:{_PASSED_OVER})*+(.|\Z)", re.X | re.S)
# A file is cut for each seat's check, and again for the vote. The texts themselves are too large to keep as keys.
_known_cuts: dict[tuple[int, int], Sequence[int]] = {}
_MOST_KNOWN = 32


def statements_of(source: str) -> Iterator[str]:
    """Joined, they are the source. A statement keeps its decorators, and the comments that follow it."""
    key = (len(source), hash(source))
    if (cuts := _known_cuts.get(key)) is None:
        if len(_known_cuts) >= _MOST_KNOWN:
            _known_cuts.clear()
        cuts = _known_cuts[key] = array("q", [0, *_cuts(source), len(source)])
    return (source[start:end] for start, end in pairwise(cuts))


def _cuts(source: str) -> Iterator[int]:
    depth = 0
    is_decorator = source.startswith("@")
    for found in _LANDMARK.finditer(source):
        mark = found[1]
        if mark in ("(", "[", "{"):
            depth += 1
        elif mark in (")", "]", "}"):
            depth -= 1
        elif mark == "\n" and not depth:
            if not is_decorator:
                yield found.end()
            is_decorator = source[found.end()] == "@"
