"""The `grep` tool, on `git grep`."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from council.checkout.browse import matcher
from council.checkout.git import GitFailed, GitTimedOut
from council.checkout.output import capped, window
from council.checkout.tree import Checkout
from council.errors import Refused

SEARCH_SECONDS = 20.0
_MAX_LINES = 400
_MAX_CONTEXT = 100
_PATHS_PER_CALL = 200


@dataclass(frozen=True)
class Hit:
    path: str
    number: int
    text: str
    is_match: bool


def grep(
    checkout: Checkout,
    pattern: str,
    path: str = "",
    glob: str = "",
    ignore_case: bool = False,
    context: int = 0,
) -> tuple[str, Counter[str]]:
    """The matching lines, and how many are shown of each file."""
    scope = checkout.resolve(path)
    if not os.path.lexists(checkout.root / scope):
        raise Refused(checkout.why_missing(scope))
    if "\0" in pattern:
        raise Refused("The pattern holds a NUL character.")
    matches = matcher(glob) if glob else None

    @cache
    def wanted(name: str) -> bool:
        in_glob = not matches or matches(name) or matches(name.removeprefix(scope + "/"))
        return in_glob and checkout.is_visible(name)

    options = ["-I", "-n", "-z", "--column", "--no-color", f"-C{min(context, _MAX_CONTEXT)}", "-e", pattern]
    files: Counter[str] = Counter()

    def lines() -> Iterator[str]:
        previous = None
        try:
            for hit in _hits(checkout, scope, ["-i", *options] if ignore_case else options, wanted):
                if hit.path not in files:
                    yield ("\n" if files else "") + hit.path
                elif context and previous != hit.number - 1:
                    yield "--"
                previous = hit.number
                files[hit.path] += 1
                yield f"{hit.number}{':' if hit.is_match else '-'}\t{hit.text}"
        except (GitTimedOut, GitFailed) as error:
            if not files:
                raise Refused(f"The search failed: {error} Try a simpler pattern or a narrower path.") from None
            yield f"[cut: the search stopped early. {error}]"

    found = capped(lines(), _MAX_LINES, "narrow the pattern, path or glob, or ask for less context")
    if not found and scope and checkout.is_dependency(scope + "/"):
        raise Refused("Installed dependencies are not searched, but you can read their files by path.")
    return found or "No matches.", files


def _hits(checkout: Checkout, scope: str, options: list[str], wanted: Callable[[str], bool]) -> Iterator[Hit]:
    deadline = time.monotonic() + SEARCH_SECONDS
    for prefix, untracked in checkout.listing.untracked.items():
        if (scope + "/").startswith(prefix):
            inner = scope[len(prefix) :]
        elif not scope or prefix.startswith(scope + "/"):
            inner = ""
        else:
            continue
        # Two kinds of call, since --untracked passes over tracked files that an ignore rule names.
        calls = [["--no-recurse-submodules", "--", inner or "."]]
        loose = [name for name in untracked if not inner or (name + "/").startswith(inner + "/")]
        if len(loose) > _PATHS_PER_CALL:
            calls.append(["--no-recurse-submodules", "--untracked", "--", inner or "."])
        elif loose:
            calls.append(["--no-recurse-submodules", "--untracked", "--", *loose])
        is_loose = set(loose).__contains__
        for index, call in enumerate(calls):
            for line in _git_grep(checkout, prefix, [*options, *call], deadline):
                name, _, rest = line.partition(b"\0")
                inner_path = os.fsdecode(name)
                if rest and is_loose(inner_path) == bool(index) and wanted(prefix + inner_path):
                    yield _parse(prefix + inner_path, rest)


def _git_grep(checkout: Checkout, prefix: str, arguments: list[str], deadline: float) -> Iterator[bytes]:
    git = checkout.repository_of(prefix.rstrip("/"))[1]
    # In the C locale, git would take a letter such as é for two.
    env = {} if all(argument.isascii() for argument in arguments) else {"LC_ALL": "C.UTF-8"}
    seconds = max(round(deadline - time.monotonic(), 1), 0.1)
    try:
        yield from git.lines("grep", "-P", *arguments, seconds=seconds, env=env)
    except GitFailed as error:
        if "USE_LIBPCRE" not in str(error):
            raise
        yield from git.lines("grep", "-E", *arguments, seconds=seconds, env=env)


def _parse(path: str, fields: bytes) -> Hit:
    number, _, rest = fields.partition(b"\0")
    column, is_match, text = rest.partition(b"\0")
    if not (is_match and column.isdigit()):
        column, is_match, text = b"1", b"", rest
    position = len(text[: int(column) - 1].decode(errors="replace"))
    line = text.decode(errors="replace").rstrip("\r\n").removeprefix("\ufeff")
    return Hit(path, int(number), window(line, position), bool(is_match))
