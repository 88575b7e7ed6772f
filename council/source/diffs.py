"""Reads unified diffs as people and programs really save them."""

import re
from dataclasses import dataclass, field

from council.errors import Refused
from council.source.diff_names import git_names, is_marked_missing, name_in, plain_names
from council.source.paths import essential
from council.util.text import lines_of

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_COMMIT = re.compile(r"(From|commit) [0-9a-f]{7,64}\b")
_INDEX = re.compile(r"index [0-9a-f]+\.\.([0-9a-f]+)(?: ([0-7]{6}))?")
_PLAIN_BINARY = re.compile(r"Binary files (.+) and (.+) differ")
_SVN_BINARY = "Cannot display: file marked as a binary type."
_SVN_PROPERTIES = "Property changes on: "
_SVN_MODES = {"Added: svn:executable": 0o100755, "Deleted: svn:executable": 0o100644, "Added: svn:special": 0o120000}
# `diff -r` names these differences, and does not give them.
_ONLY_NAMED = re.compile(
    r"Only in (?P<folder>.+?): (?P<name>.+)"
    r"|File (?P<kind>.+) is an? .+ while file .+|Symbolic links (?P<link>.+) differ"
)
_LEFTOVER = re.compile(r"(^|/)(\.(git|hg|svn|DS_Store|\w+_cache)|__pycache__)(/|$)|(\.(pyc|orig|rej|bak|swp)|~)$")
_STRIPPED_CONTEXT = 3


@dataclass
class Hunk:
    """`start` is the old file's first line in it, from 1. Each line is a sign and its text, line end and all."""

    start: int
    new_start: int
    lines: list[tuple[str, str]] = field(default_factory=list)

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]

    @property
    def new(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "-"]

    def runs(self) -> list["Hunk"]:
        """Each stretch of changed lines, without its context."""
        runs: list[Hunk] = []
        old, new, previous = self.start, self.new_start, " "
        for sign, text in self.lines:
            if sign != " ":
                if previous == " ":
                    runs.append(Hunk(old, new))
                runs[-1].lines.append((sign, text))
            old, new, previous = old + (sign != "+"), new + (sign != "-"), sign
        return runs


@dataclass
class FileDiff:
    """`old` is None for a file that is created, and `new` for one that is deleted."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    old_mode: int | None = None
    new_mode: int | None = None
    # The start of git's hash of the new file.
    new_id: str = ""
    # In a series, which commit it belongs to.
    commit: int = 0
    is_copy: bool = False
    is_from_git: bool = False
    # Of a binary change, all the lines that the diff has.
    binary: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def parse(text: str) -> list[FileDiff]:
    """Whatever surrounds the diff, such as a mail's header or a Markdown fence, is passed over."""
    lines = lines_of(_as_written(text))
    files: list[FileDiff] = []
    compared = {line[4:].lstrip('"').partition("/")[0] for line in lines if line.startswith(("--- ", "+++ "))}
    index, commit, in_git_header, svn_path = 0, 0, False, ""
    while index < len(lines):
        line = lines[index].rstrip("\r\n")
        if line.startswith("diff --git "):
            files.append(FileDiff(*git_names(line.removeprefix("diff --git ")), commit=commit, is_from_git=True))
            in_git_header = True
        elif _COMMIT.match(line):
            commit, in_git_header = commit + 1, False
        elif _starts_file(lines, index):
            old, new = _names(lines, index)
            if not in_git_header:
                files.append(FileDiff(old, new, commit=commit))
            elif not (old and new):
                files[-1].old, files[-1].new = old and files[-1].old, new and files[-1].new
            index, in_git_header = index + 1, False
        elif files and _HUNK.match(line):
            hunk, index = read_hunk(lines, index)
            files[-1].hunks.append(hunk)
            in_git_header = False
            continue
        elif line.startswith("@@") and files:
            raise Refused(f"Line {index + 1} of the diff starts a hunk but gives no line numbers.")
        elif in_git_header:
            _read_header_line(files[-1], line)
        elif path := _binary_path(lines, index):
            files.append(FileDiff(path, path, commit=commit, binary=[line]))
        elif line.startswith(_SVN_PROPERTIES):
            svn_path = line.removeprefix(_SVN_PROPERTIES)
        elif svn_path and line in _SVN_MODES:
            if not files or files[-1].path != svn_path:
                files.append(FileDiff(svn_path, svn_path, commit=commit))
            files[-1].new_mode = _SVN_MODES[line] if files[-1].new else None
        elif named := _ONLY_NAMED.fullmatch(line[:1000]):
            _refuse_left_out(named, compared)
        index += 1
    files = [file for file in files if file.hunks or file.old != file.new or file.new_mode or file.binary]
    if not files or not all(file.path and "" not in (file.old, file.new) for file in files):
        raise Refused("It is not a unified diff." if text.strip() else "It is empty.")
    if any(re.search(r"[\x00-\x1f]|^\s*$", name) for file in files for name in (file.old, file.new) if name):
        raise Refused("A file's name in it is blank, or holds a control character.")
    return files


def essential_files(files: list[FileDiff]) -> list[FileDiff]:
    texts = {file.path: "".join(line for hunk in file.hunks for line in hunk.new) for file in files}
    kept = essential(texts, {file.path for file in files if file.old is None})
    return [file for file in files if file.path in kept]


def _as_written(text: str) -> str:
    """Undoes what was done to the diff as a whole: colour, a mark, other line ends, indentation."""
    text = text.lstrip("\ufeff")
    if re.search(r"^\x1b\[[0-9;]*m(diff |@@ )", text, re.M):
        text = _COLOUR.sub("", text)
    # Only the first header tells: a later one may be the added line `++ x` of a file with such line ends.
    header = re.search(r"^(\+\+\+ |diff --git ).*", text, re.M)
    if "\n" not in text or (header and header[0].endswith("\r")):
        text = re.sub(r"\r\n", "\n", text) if "\n" in text else text.replace("\r", "\n")
    if not re.search(r"^(@@ |diff --git )", text, re.M) and (indent := re.search(r"^([ \t]+)@@ -\d", text, re.M)):
        text = re.sub(f"(?m)^{indent[1]}", "", text)
    return text if text.endswith("\n") else text + "\n"


def _starts_file(lines: list[str], index: int) -> bool:
    return [line[:4] for line in lines[index : index + 2]] == ["--- ", "+++ "]


def _names(lines: list[str], index: int) -> tuple[str | None, str | None]:
    old_field, new_field = lines[index][4:], lines[index + 1][4:]
    following = "".join(lines[index + 2 : index + 3])
    old, new = plain_names(name_in(old_field), name_in(new_field))
    if old != new and not following.startswith("@@"):
        raise Refused(f"The diff is cut off: the file named at line {index + 1} has no hunk.")
    # A real file may be dated at the epoch too, so the hunk must agree.
    if is_marked_missing(old_field) and following.startswith("@@ -0,0 "):
        return None, new
    if is_marked_missing(new_field) and " +0,0 @@" in following:
        return old, None
    return old, new


def _binary_path(lines: list[str], index: int) -> str | None:
    """Of a binary file, `diff` and Subversion say only that it changed."""
    if pair := _PLAIN_BINARY.fullmatch(lines[index].rstrip("\r\n")):
        old, new = plain_names(name_in(pair[1]), name_in(pair[2]))
        return new or old
    if index >= 2 and lines[index].startswith(_SVN_BINARY):
        return name_in(lines[index - 2].removeprefix("Index: "))
    return None


def _refuse_left_out(named: re.Match[str], compared: set[str]) -> None:
    path = named["kind"] or named["link"] or f"{named['folder'].rstrip('/')}/{named['name']}"
    # A commit's message may begin a line so too, but not with one of the folders that were compared.
    if _LEFTOVER.search(path) or path.partition("/")[0] not in compared:
        return
    if not named["name"]:
        raise Refused(f"The diff says `{named[0][:200]}`. A fix cannot change a link, or replace a file with a folder.")
    raise Refused(
        f"The diff names {path[:200]}, and leaves out its lines. "
        "Make it again with `diff -ruN`, and `-x NAME` for what is no part of the fix."
    )


def read_hunk(lines: list[str], index: int) -> tuple[Hunk, int]:
    """The hunk that starts at this line, and the index of the line after it."""
    header = _HUNK.match(lines[index])
    assert header
    old_left, new_left = int(header[2] or 1), int(header[4] or 1)
    hunk = Hunk(int(header[1]) + (not old_left), int(header[3]) + (not new_left))
    first = index = index + 1
    while index < len(lines):
        line = lines[index] if lines[index].strip("\r\n") else " " + lines[index]  # Editors strip a lone space.
        if line[0] == "\\" and hunk.lines:
            hunk.lines[-1] = (hunk.lines[-1][0], hunk.lines[-1][1].removesuffix("\n"))
        elif line[0] in " +-" and (old_left > 0 or new_left > 0):
            hunk.lines.append((line[0], line[1:]))
            old_left, new_left = old_left - (line[0] != "+"), new_left - (line[0] != "-")
        else:
            break
        index += 1
    following = "".join(lines[index : index + 1])
    overruns = following[:1] in ("+", "-") and following.strip() != "--" and not following.startswith("---")
    if overruns or old_left != new_left or not 0 <= old_left <= _STRIPPED_CONTEXT or (old_left and not hunk.runs()):
        raise Refused(f"The hunk at line {first} of the diff is cut off, or its header miscounts its lines.")
    return hunk, index


def _read_header_line(file: FileDiff, line: str) -> None:
    if file.binary or line.startswith(("GIT binary patch", "Binary files ")):
        file.binary.append(line)
    elif mode := re.fullmatch(r"new (file )?mode ([0-7]{6})", line):
        file.old = None if mode[1] else file.old
        file.new_mode = None if mode[1] and mode[2] == "100644" else int(mode[2], 8)
    elif mode := re.match(r"(deleted file|old) mode ?([0-7]{6})?", line):
        file.new = file.new if mode[1] == "old" else None
        file.old_mode = int(mode[2], 8) if mode[2] else None
    elif ids := _INDEX.fullmatch(line):
        file.new_id = ids[1]
        file.old_mode = int(ids[2], 8) if ids[2] else file.old_mode
    elif moved := re.fullmatch(r"(rename|copy) (from|to) (.+)", line):
        setattr(file, "old" if moved[2] == "from" else "new", name_in(moved[3]))
        file.is_copy = moved[1] == "copy"
