"""Runs `git grep`, and reads its output."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from council.checkout.git import Git, GitFailed, in_utf8
from council.checkout.output import window

SEARCH_SECONDS = 20.0
PATHS_PER_CALL = 200


class Hit(NamedTuple):
    path: str
    number: int
    text: str
    is_match: bool


def matching_names(git: Git, arguments: list[str]) -> Iterator[str]:
    for line in _output(git, ["--files-with-matches", *arguments]):
        name = line.removesuffix(b"\n")
        # git quotes a name with odd characters as C does.
        yield os.fsdecode(name[1:-1].decode("unicode_escape").encode("latin-1") if name.startswith(b'"') else name)


def hits_in_folder(folder: Path, names: list[str], options: list[str]) -> Iterator[Hit]:
    """For masked copies in a folder outside the checkout. Each copy is named by its file's place in `names`."""
    return (_parse(names[int(number)], fields) for number, fields in _lines(folder, options))


def hits_in_file(path: Path, name: str, options: list[str]) -> Iterator[Hit]:
    """For a file that needs no masking. `name` is what agents call it."""
    return (_parse(name, fields) for _, fields in _lines(path.parent, [*options, "--", f":(literal){path.name}"]))


def line_numbers(folder: Path, query: list[str], seconds: float) -> Iterator[tuple[str, int]]:
    """For each match in a folder outside the checkout, the file's name and the line's number."""
    for name, fields in _lines(folder, ["-n", *query], seconds):
        yield os.fsdecode(name), int(fields.partition(b"\0")[0])


def _lines(folder: Path, arguments: list[str], seconds: float | None = None) -> Iterator[tuple[bytes, bytes]]:
    """For each line, the file's name and the other fields."""
    split = (line.partition(b"\0") for line in _output(Git(folder), ["-z", "--no-index", *arguments], seconds))
    return ((name, fields) for name, _, fields in split if fields)


def _output(git: Git, arguments: list[str], seconds: float | None = None) -> Iterator[bytes]:
    seconds = seconds or SEARCH_SECONDS
    env = {"GIT_LITERAL_PATHSPECS": "0"}  # Each path says so itself, since some are to be left out.
    at = arguments.index("-e") + 1
    if not arguments[at].isascii():
        arguments = [*arguments[:at], in_utf8(arguments[at]), *arguments[at + 1 :]]
        env["LC_ALL"] = "C.UTF-8"  # In the C locale, git would take a letter such as é for two.
    command = ["-c", "grep.fullName=false", "grep", "--text", "--no-color", "--no-recurse-submodules"]
    try:
        yield from git.lines(*command, "-P", *arguments, seconds=seconds, env=env)
    except GitFailed as error:
        if "USE_LIBPCRE" not in str(error):
            raise
        yield from git.lines(*command, "-E", *arguments, seconds=seconds, env=env)


def _parse(path: str, fields: bytes) -> Hit:
    number, _, rest = fields.partition(b"\0")
    column, is_match, text = rest.partition(b"\0")
    if not (is_match and column.isdigit()):
        column, is_match, text = b"1", b"", rest
    position = len(text[: int(column) - 1].decode(errors="replace"))
    line = text.decode(errors="replace").rstrip("\r\n").removeprefix("\ufeff")
    return Hit(path, int(number), window(line, position), bool(is_match))
