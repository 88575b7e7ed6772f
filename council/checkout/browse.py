"""The `read`, `ls` and `glob` tools."""

import os
import re
from collections import Counter
from collections.abc import Callable

from pathspec import GitIgnoreSpec

from council.checkout.encoding import as_source, is_lfs_pointer
from council.checkout.output import capped, take, window
from council.checkout.tree import Checkout
from council.errors import Refused
from council.text import counted, lines_of

_DEFAULT_LINES = 600
_MAX_NAMES = 300
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def read(checkout: Checkout, path: str, offset: int = 1, limit: int | None = None) -> str:
    path = checkout.resolve(path)
    data = checkout.content(path)
    if is_lfs_pointer(data):
        return f"{path} is a Git LFS pointer; the real content is not in the checkout."
    if (source := as_source(data)) is None:
        return f"{path} is a binary file of {len(data):,} bytes."
    lines = lines_of(source.text)
    if not lines:
        return f"{path} is empty."
    offset = max(offset, 1)
    if offset > len(lines):
        raise Refused(f"{path} has only {counted(len(lines), 'line')}.")
    numbered = (f"{n}\t" + window(lines[n - 1].rstrip("\r\n")) for n in range(offset, len(lines) + 1))
    shown, more = take(numbered, limit or _DEFAULT_LINES)
    last = offset + len(shown) - 1
    ending = [f"[cut at line {last} of {len(lines)}: read on with offset={last + 1}]"] if more else []
    return "\n".join([f"{path}, lines {offset}-{last} of {len(lines)}", *shown, *ending])


def ls(checkout: Checkout, path: str = "") -> str:
    folder = checkout.resolve(path)
    listing = checkout.listing
    if folder in listing.files and checkout.is_visible(folder):
        return f"{folder} is a file. Use read."
    prefix = folder + "/" if folder else ""
    inside = (name[len(prefix) :] for name in listing.files if name.startswith(prefix))
    sizes = Counter("".join(name.partition("/")[:2]) for name in inside)
    entries = [
        f"{name} ({'submodule, ' if prefix + name in listing.untracked else ''}{counted(size, 'file')})"
        for name, size in sorted(sizes.items())
        if name.endswith("/") and not checkout.is_hidden(prefix + name) and _is_folder(checkout, prefix + name)
    ]
    entries += [
        f"{name[len(prefix) :]}/ (submodule, not initialised)"
        for name in sorted(listing.empty_submodules)
        if name.startswith(prefix) and not checkout.is_hidden(name + "/")
    ]
    files = (name for name in sorted(sizes) if not name.endswith("/") and checkout.is_visible(prefix + name))
    entries += take(files, _MAX_NAMES + 1)[0]
    if not entries and folder:
        if _is_folder(checkout, folder) and folder not in listing.empty_submodules:
            raise Refused(f"{folder} has no visible files. An installed dependency can be read by its path.")
        raise Refused(checkout.why_missing(folder))
    return capped([f"{folder or '.'}/", *entries], _MAX_NAMES, "use glob to find a name")


def _is_folder(checkout: Checkout, path: str) -> bool:
    return os.path.isdir(checkout.root / path) and not os.path.islink(checkout.root / path)


def glob(checkout: Checkout, pattern: str) -> str:
    matches = matcher(pattern.removeprefix(f"{checkout.root}/"))
    found = (path for path in sorted(filter(matches, checkout.listing.files)) if checkout.is_visible(path))
    return capped(found, _MAX_NAMES, "use a narrower pattern") or "No files match."


def matcher(pattern: str) -> Callable[[str], bool]:
    """Matches as .gitignore does, with `{a,b}` too. A path with brackets in it also matches itself."""
    negated = pattern.startswith("!")
    patterns = [pattern.removeprefix("!").removeprefix("./")]
    if pattern.count("*") > 12:
        raise Refused("That glob pattern has too many wildcards.")
    while len(patterns) < 64 and (braces := _BRACES.search(patterns[0])):
        first = patterns.pop(0)
        patterns += [first[: braces.start()] + option + first[braces.end() :] for option in braces[1].split(",")]
    literal = [re.sub(r"([][])", r"\\\1", each) for each in patterns if "[" in each]
    try:
        spec = GitIgnoreSpec.from_lines(patterns + literal)
    except (ValueError, re.error):
        raise Refused("That is not a valid glob pattern. Write it like src/**/*.py.") from None
    return lambda path: spec.match_file(path) != negated
