"""Cuts Python source into its top-level statements without parsing it, which takes a hundred times its size."""

import re
from collections.abc import Iterator

_PASSED_OVER = r"""
      [^#\\()\[\]{}"'\n]++ | \#[^\n]*+ | \\(?:\r?\n)?+
    | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")? | "(?:[^"\\\n]++|\\\r?.)*+"?
    | \'\'\'(?:[^'\\]++|\\.|'(?!''))*+(?:\'\'\')? | '(?:[^'\\\n]++|\\\r?.)*+'?
    | [(\[{] [^#\\()\[\]{}"']*+ [)\]}]
    | \n(?![\w@]) | \n(?=(?:else|elif|except|finally)\b)"""
# The next bracket, or line end that a statement may follow. Comments, strings and innermost brackets hold none.
_LANDMARK = re.compile(rf"(?:{_PASSED_OVER})*+(.|\Z)", re.X | re.S)


def statements_of(source: str) -> Iterator[str]:
    """Joined, they are the source. A statement keeps its decorators, and the comments that follow it."""
    start = depth = 0
    is_decorator = source.startswith("@")
    for found in _LANDMARK.finditer(source):
        mark = found[1]
        if mark in ("(", "[", "{"):
            depth += 1
        elif mark in (")", "]", "}"):
            depth -= 1
        elif mark == "\n" and not depth:
            if not is_decorator:
                yield source[start : found.end()]
                start = found.end()
            is_decorator = source[found.end()] == "@"
    yield source[start:]
