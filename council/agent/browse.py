"""The `read`, `ls` and `glob` tools."""

import re
from bisect import bisect_left
from collections.abc import Callable

from council.checkout.output import capped, take, window
from council.checkout.tree import Checkout, as_typed
from council.errors import Refused
from council.source.encoding import as_source, is_lfs_pointer
from council.source.globs import Globs
from council.source.secrets import masked
from council.util.text import counted, lines_of, one_line

_DEFAULT_LINES = 600
_MAX_NAMES = 300
_LONGEST_GLOB = 1000
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def read(checkout: Checkout, path: str, offset: int = 1, limit: int | None = None, symbol: str = "") -> str:
    path = checkout.resolve(path)
    data = checkout.content(path)
    if is_lfs_pointer(data):
        return f"{path} is a Git LFS pointer; the real content is not in the checkout."
    if (source := as_source(data, path)) is None:
        return f"{path} is a binary file of {len(data):,} bytes."
    lines = lines_of(masked(source.text))
    if not lines:
        return f"{path} is empty."
    if not symbol:
        return _numbered(path, lines, max(offset, 1), limit or _DEFAULT_LINES)
    from council.source.definitions import definitions

    if not (spans := definitions("".join(lines), path, symbol)):
        raise Refused(f"No function or class named {one_line(symbol, 80)} was found in {path}. Try grep.")
    parts = (_numbered(path, lines, first, last - first + 1, last) for first, last in spans)
    return capped((line for part in parts for line in part.split("\n")), 3 * _DEFAULT_LINES, "read on with offset")


def _numbered(path: str, lines: list[str], offset: int, limit: int, end: int | None = None) -> str:
    if offset > len(lines):
        raise Refused(f"{path} has only {counted(len(lines), 'line')}.")
    numbered = (f"{n}\t" + window(lines[n - 1].rstrip("\r\n")) for n in range(offset, (end or len(lines)) + 1))
    shown, more = take(numbered, limit)
    last = offset + len(shown) - 1
    ending = [f"[cut at line {last} of {len(lines)}: read on with offset={last + 1}]"] if more else []
    return "\n".join([f"{path}, lines {offset}-{last} of {len(lines)}", *shown, *ending])


def ls(checkout: Checkout, path: str = "") -> str:
    folder = checkout.resolve(path)
    if folder in checkout.files and checkout.is_visible(folder):
        return f"{folder} is a file. Use read."
    prefix, baseline = folder + "/" if folder else "", checkout.tree.baseline
    sizes = _children(checkout.tree.sorted_files, prefix)
    entries = [
        f"{name} ({'submodule, ' if prefix + name in baseline.repositories else ''}{counted(size, 'file')})"
        for name, size in sorted(sizes.items())
        if name.endswith("/") and not checkout.is_hidden(prefix + name)
    ]
    left_out = {name[len(prefix) :] + "/": why for name, why in baseline.left_out.items() if name.startswith(prefix)}
    sparse = _children(sorted(baseline.outside_sparse_checkout), prefix).keys() - sizes.keys()
    left_out |= dict.fromkeys(sparse, "left out of this sparse checkout")
    entries += [f"{name} ({why})" for name, why in sorted(left_out.items()) if not checkout.is_hidden(prefix + name)]
    files = (name for name in sorted(sizes) if not name.endswith("/") and checkout.is_visible(prefix + name))
    entries += take(files, _MAX_NAMES + 1)[0]
    if not entries and folder:
        if checkout.exists(folder):
            raise Refused(f"{folder} has no visible files. An installed dependency can be read by its path.")
        raise Refused(checkout.why_missing(folder))
    return capped([f"{folder or '.'}/", *entries], _MAX_NAMES, "use glob to find a name")


def _children(sorted_paths: list[str], prefix: str) -> dict[str, int]:
    """The names directly in a folder, each with the number of files that it holds. A folder's name ends in a slash."""
    sizes, start = {}, bisect_left(sorted_paths, prefix)
    while start < len(sorted_paths) and sorted_paths[start].startswith(prefix):
        name, slash, _ = sorted_paths[start][len(prefix) :].partition("/")
        # "0" is the character after "/", so this is where the folder's paths end.
        end = bisect_left(sorted_paths, f"{prefix}{name}0", start) if slash else start + 1
        sizes[name + slash], start = end - start, end
    return sizes


def glob(checkout: Checkout, pattern: str) -> str:
    pattern = pattern.removeprefix(f"{checkout.root}/")
    matches, word = matcher(pattern), _word_in_every_match(pattern)
    found = filter(matches, [path for path in checkout.tree.sorted_files if word in path])
    return capped(filter(checkout.is_visible, found), _MAX_NAMES, "use a narrower pattern") or "No files match."


def _word_in_every_match(pattern: str) -> str:
    """It rules out most paths of a large checkout far more quickly than the pattern does."""
    outside_choices = re.sub(r"(?s)[\[{].*[\]}]", "*", as_typed(pattern))
    return "" if pattern.startswith("!") else max(re.findall(r"[A-Za-z0-9]+", outside_choices), key=len, default="")


def matcher(pattern: str) -> Callable[[str], bool]:
    """Matches as .gitignore does, with `{a,b}` too. A path with brackets in it also matches itself."""
    negated = pattern.startswith("!")
    patterns = [as_typed(pattern).removeprefix("!").removeprefix("./")]
    if len(pattern) > _LONGEST_GLOB:
        raise Refused("That glob pattern is too long.")
    while len(patterns) < 64 and (braces := _BRACES.search(patterns[0])):
        first = patterns.pop(0)
        patterns += [first[: braces.start()] + option + first[braces.end() :] for option in braces[1].split(",")]
    literal = [re.sub(r"([][])", r"\\\1", each) for each in patterns if "[" in each]
    try:
        globs = Globs(patterns + literal)
    except ValueError:
        raise Refused("That is not a valid glob pattern. Write it like src/**/*.py.") from None
    return lambda path: globs.matches(as_typed(path)) != negated
