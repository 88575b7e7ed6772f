"""The `history` tool. A model's words reach git only as commit ids, and as paths after `--`."""

import re
from collections.abc import Iterator

from council.checkout import secrets
from council.checkout.git import Git, GitFailed
from council.checkout.output import capped, take, window
from council.checkout.tree import Checkout
from council.errors import Refused, SetupError
from council.text import one_line

_MAX_LINES = 700
_MAX_COMMITS = 30
_MAX_FILES = 150
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--submodule=short")
_EMPTY_TREES = {
    40: "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    64: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


def commit_id(git: Git, rev: str) -> str:
    """Only commits pass: a blob's id would lead round the rule on secrets."""
    found = ""
    if rev and not rev.startswith(("-", "^")) and ":" not in rev and rev.isprintable():
        try:
            found = git.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{rev}^{{commit}}")
        except GitFailed:
            found = ""
    if re.fullmatch(r"[0-9a-f]{40,64}", found):
        return found
    if rev == "HEAD":
        raise Refused("This repository has no commits yet.")
    raise Refused(f"'{one_line(rev, 80)}' is not a commit in this checkout.{_shallow_hint(git)}")


def merge_base(git: Git, left: str, right: str) -> str:
    if found := git.text("merge-base", commit_id(git, left), commit_id(git, right)):
        return found
    raise Refused(f"{left} and {right} have no common ancestor here.{_shallow_hint(git)}")


def _shallow_hint(git: Git) -> str:
    shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    return " The clone is shallow: `git fetch --unshallow` brings the rest." if shallow else ""


def check_base(checkout: Checkout, base: str) -> None:
    try:
        merge_base(checkout.git, base, "HEAD")
    except Refused as error:
        raise SetupError(f"Cannot use --base: {error}\nName the branch or commit that this work began from.") from None


def history(
    checkout: Checkout, command: str, rev: str = "", path: str = "", offset: int = 1, base: str | None = None
) -> str:
    whole_file = command == "show" and ":" in rev
    if whole_file:
        rev, _, path = rev.partition(":")
    scope = checkout.resolve(path)
    prefix, git = checkout.repository_of(scope)
    past = _Past(checkout, git, prefix, scope[len(prefix) :])
    if scope and not past.may_show(past.scope):
        raise Refused(f"{scope} is not available: git ignores it, or it is a secret.")
    if whole_file:
        lines = past.file_at(rev or "HEAD")
    elif command == "diff":
        lines = past.diff(f"{base}..." if base and not prefix and rev in ("", base) else rev or "HEAD")
    else:
        lines = {"log": past.log, "show": past.show, "blame": past.blame}[command](rev)
    wanted = (window(line) for number, line in enumerate(lines, 1) if number >= offset)
    return capped(wanted, _MAX_LINES, "give a path, or go on with offset") or "Nothing to show."


class _Past:
    """The history of one path, or of everything, in one repository."""

    def __init__(self, checkout: Checkout, git: Git, prefix: str, scope: str) -> None:
        self.checkout, self.git, self.prefix, self.scope = checkout, git, prefix, scope

    def may_show(self, name: str) -> bool:
        path = self.prefix + name
        if self.checkout.is_hidden(path):
            return False
        if path in self.checkout.listing.files:
            return self.checkout.is_visible(path) or not (self.checkout.root / path).exists()
        try:
            return not name or not self.checkout.is_ignored(path)
        except GitFailed:
            return False

    def log(self, rev: str) -> Iterator[str]:
        left, dots, right = _split_range(rev or "HEAD")
        span = commit_id(self.git, left) + (dots + commit_id(self.git, right or "HEAD") if dots else "")
        options = [
            f"-n{_MAX_COMMITS + 1}",
            "-z",
            "--name-only",
            "--no-renames",
            "--format=%x01%h %as %an: %s",
        ]
        commits = self.git.text("log", *options, span, "--", self.scope or ".").split("\x01")[1:]
        for commit in commits[:_MAX_COMMITS]:
            title, *names = [part.strip("\n") for part in commit.split("\0") if part.strip()] or [""]
            shown = [self.prefix + name for name in names if not self.checkout.is_hidden(self.prefix + name)]
            yield title
            if shown:
                yield "    " + ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if shown[8:] else "")
        if commits[_MAX_COMMITS:]:
            yield f"[cut after {_MAX_COMMITS} commits: go on with rev={commits[-1].split()[0]}]"

    def show(self, rev: str) -> Iterator[str]:
        commit = commit_id(self.git, rev or "HEAD")
        yield from self.git.text("log", "-1", "--format=%h %as %an%n%n%B", commit, "--").split("\n")
        parents = self.git.text("log", "-1", "--format=%P", commit, "--").split()
        yield from self._changes([parents[0] if parents else _EMPTY_TREES[len(commit)], commit])

    def diff(self, rev: str) -> Iterator[str]:
        left, dots, right = _split_range(rev)
        start = merge_base(self.git, left, right or "HEAD") if dots == "..." else commit_id(self.git, left)
        yield from self._changes([start, commit_id(self.git, right)] if right else [start])
        untracked = self.checkout.listing.untracked[self.prefix]
        new = (self.prefix + name for name in untracked if name.startswith(self.scope) and self.may_show(name))
        if not right and (names := take(new, 30)[0]):
            yield "Untracked files, which no diff shows: " + ", ".join(names)

    def _changes(self, ends: list[str]) -> Iterator[str]:
        diff = [*self.git.without_filters, "diff", *_PLAIN_DIFF, "--ignore-submodules=dirty", *ends]
        names = self.git.names(*diff, "--name-only", "-z", "--", self.scope or ".")
        shown, more = take(filter(self.may_show, names), _MAX_FILES)
        if len(shown) > 1:
            yield f"Files{' (cut)' if more else ''}: " + ", ".join(self.prefix + name for name in shown)
        # Where a file became a folder, its name would also bring in all that is inside, secrets too.
        folders = {name[: found.start()] for name in names for found in re.finditer("/", name)}
        if not (shown := [name for name in shown if name not in folders]):
            return
        in_key = False
        for line in self.git.lines(*diff, "--", *shown):
            in_key = (in_key and not line.startswith(b"diff --git ")) or secrets.is_private_key(line[1:])
            if not in_key:
                yield line.decode(errors="replace").rstrip("\r\n")

    def file_at(self, rev: str) -> Iterator[str]:
        data = self.git.output("cat-file", "blob", f"{commit_id(self.git, rev)}:{self.scope}")
        if secrets.is_private_key(data) or b"\0" in data[:8000]:
            raise Refused(f"{self.scope} is binary, or a private key.")
        for number, line in enumerate(data.decode("utf-8-sig", "replace").removesuffix("\n").split("\n"), 1):
            yield f"{number}\t{line.rstrip()}"

    def blame(self, rev: str) -> Iterator[str]:
        if not self.scope:
            raise Refused("blame needs the path of a file.")
        next(self.file_at(rev or "HEAD"))  # Refuses what may not be shown.
        options = ["--no-textconv", "--date=short", *([commit_id(self.git, rev)] if rev else [])]
        for line in self.git.lines(*self.git.without_filters, "blame", *options, "--", self.scope):
            yield line.decode(errors="replace").rstrip("\r\n")


def _split_range(rev: str) -> tuple[str, str, str]:
    left, dots, right = rev.partition("..." if "..." in rev else "..")
    return left or "HEAD", dots, right
