"""Matches paths as .gitignore does. No pattern is slow, since no wildcard goes back over what an earlier one found."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_PIECE = re.compile(r"\\.|\[[!^]?+\]?+(?:\\.|[^\]\\])*+\]|.", re.S)
_ANY_FOLDERS = "(?:[^/]+/)*"


class _Pattern(NamedTuple):
    # Matches whole names from the root, each with a slash after it.
    regex: re.Pattern[str]
    is_negated: bool
    folders_only: bool


class Globs:
    def __init__(self, lines: Iterable[str]) -> None:
        """Raises ValueError for a line that is no pattern."""
        self._last_first = [pattern for line in lines if (pattern := _parse(line))][::-1]

    def matches(self, path: str) -> bool:
        """The last pattern that names the file decides, or else the last that names a folder above it."""
        for pattern in self._last_first:
            if not pattern.folders_only and pattern.regex.fullmatch(path + "/"):
                return not pattern.is_negated
        for pattern in self._last_first:
            if pattern.regex.match(path):
                return not pattern.is_negated
        return False


def _parse(line: str) -> _Pattern | None:
    text = line if line.endswith("\\ ") else line.rstrip()
    if text in ("", "/") or text.startswith("#"):
        return None
    body = text.removeprefix("!").removesuffix("/")
    pieces: list[list[str]] = [[]] if "/" in body else [["*", "*"], []]
    for piece in _PIECE.findall(body.removeprefix("/")):
        if piece == "/":
            pieces.append([])
        else:
            pieces[-1].append(piece)
    if any("[" in each for each in pieces):  # git passes over a pattern with an open bracket.
        return None
    if not body or any("\\" in each for each in pieces):
        raise ValueError(f"{line!r} is unfinished")
    try:
        return _Pattern(re.compile(_path_regex(pieces), re.S), text.startswith("!"), text.endswith("/"))
    except re.error:
        raise ValueError(f"{line!r} has a bad range") from None


def _path_regex(names: list[list[str]]) -> str:
    stretches = [""]
    for name in names:
        if name == ["*", "*"]:
            stretches.append("")
        else:
            stretches[-1] += _name_regex(name) + "/"
    stretches[-1] = stretches[-1] or "[^/]*/"  # A final ** stands for all that is inside.
    return _joined(stretches, _ANY_FOLDERS)


def _name_regex(pieces: list[str]) -> str:
    stretches = [""]
    for piece in pieces:
        if piece == "*":
            stretches.append("")
        else:
            stretches[-1] += _character_regex(piece)
    return "(?!/)" + _joined(stretches, "[^/]*")


def _joined(stretches: list[str], wildcard: str) -> str:
    """Between two wildcards the earliest place is always as good as any, so the group is atomic, as in fnmatch."""
    first, *rest = stretches
    middle = "".join(f"(?>{wildcard}?{stretch})" for stretch in rest[:-1])
    return first + middle + (wildcard + rest[-1] if rest else "")


def _character_regex(piece: str) -> str:
    if piece == "?":
        return "[^/]"
    if not piece.startswith("["):
        return re.escape(piece[-1])
    is_negated = piece[1] in "!^"
    inside = re.findall(r"\\.|.", piece[2 if is_negated else 1 : -1], re.S)
    members = "".join(each if each == "-" else re.escape(each[-1]) for each in inside)
    return f"(?!/)[{'^' if is_negated else ''}{members}]"


def literal(path: str) -> str:
    """A pattern that matches this one path from the root."""
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path)
