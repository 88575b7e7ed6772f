"""Writes changes as a diff that `git apply` takes."""

import base64
import difflib
import hashlib
import zlib
from collections.abc import Iterator

from council.ballot import FileChange
from council.checkout.encoding import as_source
from council.diffs import FileDiff, Hunk
from council.text import lines_of

_CONTEXT = 3


def write_patch(changes: list[FileChange]) -> tuple[str, str | None]:
    """The patch, and a readable twin where it had to be binary to keep bytes that are not UTF-8."""
    exact, readable = "", ""
    for change in changes:
        header = _header(change)
        # Latin-1 maps bytes to characters one to one.
        body = _body(change, (change.before or b"").decode("latin-1"), (change.after or b"").decode("latin-1"))
        try:
            text = body[0] + body[1].encode("latin-1").decode()
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            before, after = (as_source(side or b"") for side in (change.before, change.after))
            exact += header + _binary(change)
            readable += header + "".join(_body(change, before.text if before else "", after.text if after else ""))
        else:
            exact += header + text
            readable += header + text
    return exact, None if readable == exact else readable


def rewrite_patch(files: list[FileDiff]) -> str:
    """A diff that was read in any form, in git's own."""
    parts = []
    for file in files:
        parts.append(f"diff --git {_name('a', file.old or file.path)} {_name('b', file.path)}\n")
        if file.old is None:
            parts.append(f"new file mode {_git_mode(file.new_mode)}\n")
        elif file.new is None:
            parts.append("deleted file mode 100644\n")
        elif file.new_mode:
            parts.append(f"old mode {_git_mode(file.new_mode ^ 0o100)}\nnew mode {_git_mode(file.new_mode)}\n")
        if file.old and file.new and file.old != file.new:
            verb = "copy" if file.is_copy else "rename"
            parts.append(f"{verb} from {file.old}\n{verb} to {file.new}\n")
        parts.append(_names(file.old, file.new) if file.hunks else "Binary files differ\n" * bool(file.binary))
        parts += map(_written, file.hunks)
    return "".join(parts)


def _names(old: str | None, new: str | None) -> str:
    a, b = (
        _name(side, path) + "\t" * (" " in path) if path else "/dev/null" for side, path in (("a", old), ("b", new))
    )
    return f"--- {a}\n+++ {b}\n"


def _written(hunk: Hunk) -> str:
    lines = (sign + line + "\n\\ No newline at end of file\n" * (line[-1:] != "\n") for sign, line in hunk.lines)
    return f"@@ -{_span(hunk.start, len(hunk.old))} +{_span(hunk.new_start, len(hunk.new))} @@\n" + "".join(lines)


def _name(side: str, path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    return f"{side}/{path}" if escaped == path else f'"{side}/{escaped}"'


def _git_mode(mode: int | None) -> str:
    return "100755" if mode and mode & 0o100 else "100644"


def _header(change: FileChange) -> str:
    header = f"diff --git {_name('a', change.path)} {_name('b', change.path)}\n"
    if change.before is None:
        return f"{header}new file mode {_git_mode(change.new_mode or change.mode)}\n"
    if change.after is None:
        return f"{header}deleted file mode {_git_mode(change.mode)}\n"
    if change.new_mode is not None:
        return f"{header}old mode {_git_mode(change.mode)}\nnew mode {_git_mode(change.new_mode)}\n"
    return header


def _body(change: FileChange, before: str, after: str) -> tuple[str, str]:
    hunks = "".join(map(_written, _hunks(lines_of(before), lines_of(after))))
    old, new = (None if side is None else change.path for side in (change.before, change.after))
    return (_names(old, new) if hunks else ""), hunks


def _shared_start(old: list[str], new: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


class _Matcher(difflib.SequenceMatcher[str]):
    """Matches only what lies between the first and last difference, so long files stay quick."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        inner = old[head : len(old) - tail], new[head : len(new) - tail]
        super().__init__(None, *inner, autojunk=len(inner[1]) > 2000)
        self._blocks = [
            difflib.Match(0, 0, head),
            *(difflib.Match(a + head, b + head, size) for a, b, size in super().get_matching_blocks()[:-1]),
            difflib.Match(len(old) - tail, len(new) - tail, tail),
        ]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


def _hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT) if old != new else ():
        hunk = Hunk(group[0][1] + 1, group[0][3] + 1)
        for tag, i1, i2, j1, j2 in group:
            sides = [(" ", old[i1:i2])] if tag == "equal" else [("-", old[i1:i2]), ("+", new[j1:j2])]
            hunk.lines += [(sign, line) for sign, lines in sides for line in lines]
        yield hunk


def _span(start: int, length: int) -> str:
    return str(start) if length == 1 else f"{start if length else start - 1},{length}"


def _binary(change: FileChange) -> str:
    ids = [
        "0" * 40 if side is None else hashlib.sha1(b"blob %d\0" % len(side) + side).hexdigest()
        for side in (change.before, change.after)
    ]
    return f"index {ids[0]}..{ids[1]}\nGIT binary patch\n{_literal(change.after)}{_literal(change.before)}"


def _literal(data: bytes | None) -> str:
    packed = zlib.compress(data or b"")
    lines = [f"literal {len(data or b'')}"]
    for start in range(0, len(packed), 52):
        chunk = packed[start : start + 52]
        size = chr(ord("A") + len(chunk) - 1) if len(chunk) <= 26 else chr(ord("a") + len(chunk) - 27)
        lines.append(size + base64.b85encode(chunk, pad=True).decode())
    return "\n".join(lines) + "\n\n"
