"""Applies the hunks of a diff to the bytes of one file."""

from contextlib import suppress
from dataclasses import replace

from council.checkout.edits import Draft
from council.checkout.git import blob_id
from council.checkout.splice import line_end_at, with_line_ends
from council.errors import Refused
from council.source.diffs import FileDiff, Hunk
from council.source.encoding import Source, as_source, recode
from council.util.text import encodable, lines_of


def patched(before: bytes, file: FileDiff, hash_name: str, notes: list[str]) -> bytes:
    """Byte for byte, as `git apply` does, unless the diff was saved in another encoding than the file's."""

    def is_named_by_git(data: bytes) -> bool:
        return bool(file.new_id) and blob_id(data, hash_name).startswith(file.new_id)

    if b"\0" not in before and any("\0" in line for hunk in file.hunks for line in hunk.new):
        raise Refused(f"It makes {file.path} a binary file, and those cannot be edited.")
    source = as_source(before, file.old or file.path) or Source("")
    try:
        literal = _applied(before.decode(errors="surrogateescape"), file).encode(errors="surrogateescape")
    except (Refused, UnicodeEncodeError):
        return _converted(source, file)
    if is_named_by_git(literal) or _is_in_same_encoding(source, file, literal):
        return literal
    if before.isascii() and source.encoding == "utf-8":  # An ASCII or new file can take any encoding.
        with suppress(Refused):
            if is_named_by_git(converted := _converted(source, file)):
                return converted
        notes.append(f"It adds bytes that are not UTF-8 to {file.path}. They are kept as they are.")
        return literal
    notes.append(f"What it adds to {file.path} was converted to that file's encoding, {source.encoding}.")
    return _converted(source, file)


def _is_in_same_encoding(source: Source, file: FileDiff, literal: bytes) -> bool:
    """For a diff whose old lines match the file's bytes. That proves it only if they are more than ASCII."""
    if not all(line.isascii() for hunk in file.hunks for line in hunk.old):
        return True
    if source.encoding.startswith(("utf-16", "utf-32")) or not literal.startswith(source.mark):
        return False
    added = _added(file)
    return added.isascii() or (encodable(added) == added) == (source.encoding == "utf-8")


def _added(file: FileDiff) -> str:
    return "".join(line for hunk in file.hunks for sign, line in hunk.lines if sign == "+")


def _converted(source: Source, file: FileDiff) -> bytes:
    """Bytes that are not UTF-8 are in the encoding of the file. If that is Unicode, the diff was saved in another."""
    lines = [line for hunk in file.hunks for _, line in hunk.lines]
    is_unicode = all(line == encodable(line) for line in lines)
    if not is_unicode:
        lines = recode(lines, None if source.encoding.startswith("utf") else source.encoding)
    texts = (line.removeprefix("\ufeff") for line in lines)
    hunks = [replace(hunk, lines=[(sign, next(texts)) for sign, _ in hunk.lines]) for hunk in file.hunks]
    text = _applied(source.text, replace(file, hunks=hunks))
    if is_unicode:
        source.check_addition(_added(file))
    # A file that is deleted takes its byte order mark with it.
    if file.new is None and not text:
        return b""
    return Draft(file.path, source=source, text=text).change().after or b""


def _applied(text: str, file: FileDiff) -> str:
    lines = lines_of(text)
    bare = [line.rstrip("\r\n") for line in lines]
    has_returns = any(line.endswith("\r\n") for hunk in file.hunks for _, line in hunk.lines)
    result: list[str] = []
    done = shift = 0
    for hunk in file.hunks:
        at = _place(bare, hunk, hunk.start - 1 + shift, done)
        if at is None:
            raise Refused(f"It does not apply: {_why_not_placed(bare, hunk, file.path)}")
        if _is_there_already(bare, hunk, at):
            raise Refused(f"It does not apply: {file.path} already has what the hunk at line {hunk.start} adds.")
        shift = at - (hunk.start - 1)
        # A hunk that quotes the file's own line ends means its new ones as they stand. Others follow the file.
        is_exact = lines[at : at + len(hunk.old)] == hunk.old and bool(hunk.old or has_returns or not text)
        for run in hunk.runs():
            first = run.start - 1 + shift
            old, new = "".join(lines[first : first + len(run.old)]), "".join(run.new)
            usual = line_end_at("".join(lines[max(first - 1, 0) : first + 1]), 0)
            result += [*lines[done:first], new if is_exact else with_line_ends(new.replace("\r\n", "\n"), old, usual)]
            done = first + len(run.old)
    pieces = [piece for piece in result + lines[done:] if piece]
    return "".join(piece if piece.endswith("\n") else piece + "\n" for piece in pieces[:-1]) + "".join(pieces[-1:])


def _why_not_placed(bare: list[str], hunk: Hunk, path: str) -> str:
    trimmed = replace(hunk, lines=[(sign, line.rstrip()) for sign, line in hunk.lines])
    if _place(bare, hunk, 0, 0) is None and _place([line.rstrip() for line in bare], trimmed, 0, 0) is not None:
        return (
            f"the hunk at line {hunk.start} differs from {path} in the spaces at the ends of lines. "
            "Save the diff again, straight from the program that wrote it."
        )
    return f"{path} does not have the lines of the hunk at line {hunk.start}."


def _is_there_already(bare: list[str], hunk: Hunk, at: int) -> bool:
    """Lines added at a file's start or end have context on one side only, which still matches once they are in."""
    new, added = [line.rstrip("\r\n") for line in hunk.new], len(hunk.new) - len(hunk.old)
    starts = [start for start, (sign, _) in ((at, hunk.lines[-1]), (at - added, hunk.lines[0])) if sign == "+"]
    return (
        bool(hunk.old) and added > 0 and any(start >= 0 and bare[start : start + len(new)] == new for start in starts)
    )


def _place(bare: list[str], hunk: Hunk, expected: int, earliest: int) -> int | None:
    """The nearest place where the hunk's old lines stand exactly, but for their line ends."""
    wanted = [line.rstrip("\r\n") for line in hunk.old]
    if not wanted:
        return expected if earliest <= expected <= len(bare) else None
    # Context above and none below means the end of the file, unless the hunk fits where it says.
    last = len(bare) - len(wanted)
    is_for_end = hunk.lines[0][0] == " " != hunk.lines[-1][0] and bare[expected : expected + len(wanted)] != wanted
    if is_for_end and last >= earliest and bare[last:] == wanted:
        return last
    expected = min(max(expected, earliest), len(bare))
    for distance in range(len(bare) + 1):
        for at in (expected + distance, expected - distance):
            if earliest <= at < len(bare) and bare[at] == wanted[0] and bare[at : at + len(wanted)] == wanted:
                return at
    return None
