"""The `history` tool. A model's words reach git only as commit ids, and as paths after `--`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from council.agent.masked_diffs import masked_lines
from council.checkout.git import Git, GitFailed, in_utf8
from council.checkout.output import capped, take, window
from council.checkout.tree import Checkout
from council.checkout.working_commit import changes_not_kept, submodules_under, working_commit
from council.errors import Refused
from council.source.encoding import as_source
from council.source.secrets import is_private_key, masked
from council.util.text import one_line

_MAX_LINES = 700
_MAX_COMMITS = 30
_MAX_FILES = 150
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--submodule=short")
_BLAMED = re.compile(r".*? \d{4}-\d\d-\d\d +\d+\) ")


class History:
    def __init__(self, checkout: Checkout, base: str | None) -> None:
        self._checkout, self._base = checkout, base
        self._working_commit = cache(lambda prefix: working_commit(checkout, checkout.tree.repositories[prefix]))

    def answer(
        self,
        command: str,
        rev: str = "",
        path: str = "",
        offset: int = 1,
        search: str = "",
        since: str = "",
        skip: int = 0,
    ) -> str:
        whole_file = command == "show" and ":" in rev
        if whole_file:
            rev, _, path = rev.partition(":")
        scope, base = self._checkout.resolve(path), self._base
        past = _PathHistory(self._checkout, scope, self._working_commit)
        if scope and not past.may_show(past.scope):
            raise Refused(f"{scope} is not available: git ignores it, or it is a secret.")
        if whole_file:
            lines = past.file_at(rev or "HEAD")
        elif command == "diff":
            lines = past.diff(f"{base}..." if base and not past.prefix and rev in ("", base) else rev or "HEAD")
        elif command == "log":
            lines = past.log(rev, search, since, skip)
        else:
            lines = past.show(rev) if command == "show" else past.blame(rev)
        wanted = (window(line) for number, line in enumerate(lines, 1) if number >= offset)
        return capped(wanted, _MAX_LINES, "give a path, or go on with offset") or "Nothing to show."


class _PathHistory:
    """The history of one path, or of everything, in one repository."""

    def __init__(self, checkout: Checkout, path: str, working_commit: Callable[[str], tuple[Git, str]]) -> None:
        self.checkout, self.repository = checkout, checkout.tree.repository_of(path)
        self.git, self.prefix = self.repository.git, self.repository.prefix
        self.scope, self._working_commit = path[len(self.prefix) :], working_commit

    def commit_id(self, rev: str) -> str:
        """In a submodule, a tag of the parent stands for the commit that the parent then had there."""
        if not self.prefix:
            return self.repository.commit_id(rev)
        parent = _PathHistory(self.checkout, self.prefix[:-1].rpartition("/")[0], self._working_commit)
        if re.split("[~^]", rev)[0] not in parent.git.text("tag", "--list").split("\n"):
            with suppress(Refused):
                return self.repository.commit_id(rev)
        entry = parent.git.text("ls-tree", parent.commit_id(rev), "--", self.prefix[len(parent.prefix) : -1]).split()
        if entry[1:2] != ["commit"]:
            raise Refused(f"At {one_line(rev, 80)}, {self.prefix} was not yet a submodule.")
        return self.repository.commit_id(entry[2])

    def may_show(self, name: str) -> bool:
        path = self.prefix + name
        if self.checkout.is_hidden(path):
            return False
        if path in self.checkout.files:
            return self.checkout.is_visible(path)
        try:
            return not name or not self.checkout.is_ignored(path)
        except GitFailed:
            return False

    def log(self, rev: str, search: str, since: str, skip: int) -> Iterator[str]:
        left, dots, right = _split_range(rev or "HEAD")
        span = self.commit_id(left) + (dots + self.commit_id(right or "HEAD") if dots else "")
        if "\0" in search + since:
            raise Refused("The arguments hold a NUL character.")
        # git's own --skip counts commits before -S has looked at them.
        options = [f"-n{skip + _MAX_COMMITS + 1}", "-z", "--name-only", "--no-renames", "--format=%x01%h %as %an: %s"]
        options += ["--no-textconv", "--no-ext-diff", f"-S{in_utf8(search)}"] if search else []
        # To git, a bare date means that day at the present hour.
        options += [f"--since={since}" + " 00:00" * bool(re.fullmatch(r"[\d-]{10}", since))] if since else []
        commits = self.git.text("log", *options, span, "--", self.scope or ".").split("\x01")[1 + skip :]
        for commit in commits[:_MAX_COMMITS]:
            title, *names = [part.strip("\n") for part in commit.split("\0") if part.strip()] or [""]
            names = [name for name in names if not self.checkout.is_hidden(self.prefix + name)]
            if search and not (names := [n for n in names[:8] if self._changes_count(title.split()[0], n, search)]):
                continue
            yield masked(title)
            if shown := [self.prefix + name for name in names]:
                yield "    " + ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if shown[8:] else "")
        if commits[_MAX_COMMITS:]:
            yield f"[cut after {_MAX_COMMITS} commits: ask the same again with skip={skip + _MAX_COMMITS}]"

    def _changes_count(self, commit: str, name: str, search: str) -> bool:
        """Goes by the masked text, or a search would tell a right guess at a secret from a wrong one."""
        counts = []
        for side in (f"{commit}^", commit):
            try:
                data = self.git.output("cat-file", "blob", f"{side}:{name}")
            except GitFailed:
                data = b""
            source = None if is_private_key(data) else as_source(data, name)
            counts.append(masked(source.text).count(search) if source else 0)
        return counts[0] != counts[1]

    def show(self, rev: str) -> Iterator[str]:
        commit = self.commit_id(rev or "HEAD")
        yield from masked(self.git.text("log", "-1", "--format=%h %as %an%n%n%B", commit, "--")).split("\n")
        parents = self.git.text("log", "-1", "--format=%P", commit, "--").split()
        yield from self._changes(self.git, parents[0] if parents else self.repository.empty_tree, commit)

    def diff(self, rev: str) -> Iterator[str]:
        left, dots, right = _split_range(rev)
        start = self.commit_id(left)
        start = self.repository.merge_base(start, self.commit_id(right or "HEAD")) if dots == "..." else start
        git, end = (self.git, self.commit_id(right)) if right else self._working_commit(self.prefix)
        yield from self._changes(git, start, end)
        if not right:
            yield from self._outside_working_commit()
        untracked = sorted(path for path, file in self.checkout.tree.baseline.changed.items() if file.untracked)
        new = (
            path for path in untracked if path.startswith(self.prefix + self.scope) and self.checkout.is_visible(path)
        )
        if not right and (names := take(new, 30)[0]):
            yield "Untracked files, which no diff shows: " + ", ".join(names)

    def _outside_working_commit(self) -> Iterator[str]:
        scope = (self.prefix + self.scope).removesuffix("/")
        for prefix in submodules_under(self.checkout, scope):
            inner, (git, end) = _PathHistory(self.checkout, prefix, self._working_commit), self._working_commit(prefix)
            yield from inner._changes(git, inner.commit_id("HEAD"), end)
        if names := changes_not_kept(self.checkout, scope):
            yield "Changed too, but too large for a diff: " + ", ".join(names)

    def _changes(self, git: Git, start: str, end: str) -> Iterator[str]:
        diff = ["diff", *_PLAIN_DIFF, f"--src-prefix=a/{self.prefix}", f"--dst-prefix=b/{self.prefix}", start, end]
        names = git.names(*diff, "--name-only", "-z", "--", self.scope or ".")
        shown, more = take(filter(self.may_show, names), _MAX_FILES)
        if len(shown) > 1:
            yield f"Files{' (cut)' if more else ''}: " + ", ".join(self.prefix + name for name in shown)
        # Where a file became a folder, its name would also bring in all that is inside, secrets too.
        folders = {name[: found.start()] for name in names for found in re.finditer("/", name)}
        if not (shown := [name for name in shown if name not in folders]):
            return
        yield from masked_lines(git, git.lines(*diff, "--full-index", "--", *shown))

    def file_at(self, rev: str) -> Iterator[str]:
        for number, line in enumerate(self._lines_at(self.git, self.commit_id(rev)), 1):
            yield f"{number}\t{line.rstrip()}"

    def blame(self, rev: str) -> Iterator[str]:
        if not self.scope:
            raise Refused("blame needs the path of a file.")
        if not rev and changes_not_kept(self.checkout, self.prefix + self.scope):
            raise Refused(f"{self.scope} has uncommitted changes, and is too large to blame with them. Give rev HEAD.")
        git, commit = (self.git, self.commit_id(rev)) if rev else self._working_commit(self.prefix)
        lines = self._lines_at(git, commit)
        options = ("--no-textconv", "--no-ignore-revs-file", "--date=short")
        # Only the commits come from git, whose text of each line is not masked.
        for blamed, line in zip(git.lines("blame", *options, commit, "--", self.scope), lines, strict=False):
            origin = _BLAMED.match(blamed.decode(errors="replace"))
            yield (origin[0] if origin else "") + line.rstrip("\r")

    def _lines_at(self, git: Git, commit: str) -> list[str]:
        data = git.output("cat-file", "blob", f"{commit}:{self.scope}")
        if is_private_key(data) or (source := as_source(data, self.scope)) is None:
            raise Refused(f"{self.scope} is binary, or a credential.")
        return masked(source.text).removesuffix("\n").split("\n")


def _split_range(rev: str) -> tuple[str, str, str]:
    left, dots, right = rev.partition("..." if "..." in rev else "..")
    return left or "HEAD", dots, right
