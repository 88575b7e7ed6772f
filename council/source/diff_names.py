"""Which file the header of a diff names."""

import codecs
import posixpath
import re

_BACKUP = re.compile(r"(\.(orig|bak|old|new|fixed|patched)|~)$")
# `diff -N` dates a missing file at the epoch, in local time. Subversion says so in words.
_MISSING = re.compile(
    r"""\s( (1969-12-31|1970-01-01)\ \d\d:\d\d:[03]0(\.0+)?(\ [-+][\d:]+)?
          | (Wed\ Dec\ 31|Thu\ Jan\ +0?1)\ \d\d:\d\d:00\ (1969|1970)
          | \((nonexistent|revision\ 0)\) )\s*$""",
    re.X,
)


def name_in(field: str) -> str | None:
    """Without its quotes and its date. None for /dev/null."""
    name = re.sub(r"(\t.*| +\d{4}-\d\d-\d\d \d\d:.*)$", "", field.rstrip("\r\n")).rstrip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        escaped = re.sub(rb'\\(?![0-3][0-7]{2}|[abtnvfr"])\\?', rb"\\\\", name[1:-1].encode(errors="replace"))
        name = codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="replace")
    return None if name == "/dev/null" else name


def is_marked_missing(field: str) -> bool:
    return bool(_MISSING.search(field))


def git_names(pair: str) -> tuple[str | None, str | None]:
    middle = len(pair) // 2
    old, new = name_in(pair[:middle]) or "", name_in(pair[middle + 1 :]) or ""
    return (old, new) if old == new else (old.partition("/")[2], new.partition("/")[2])


def plain_names(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """The path that a plain diff changes. Its two names are two copies of one file, never a rename."""
    if old is None or new is None:
        return old and re.sub(r"^(a|\.)/", "", old), new and re.sub(r"^(b|\.)/", "", new)
    old, new = old.replace("\\", "/"), new.replace("\\", "/")
    if posixpath.basename(old) != posixpath.basename(new):
        old, new = _BACKUP.sub("", old), _BACKUP.sub("", new)
    before, after = (name.removeprefix("./").split("/") for name in (old, new))
    shared: list[str] = []
    while before and after and before[-1] == after[-1]:
        shared.insert(0, before.pop())
        after.pop()
    path = "/".join(shared) or old.removeprefix("a/")
    return path, path
