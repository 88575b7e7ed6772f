"""One git repository, with HEAD fixed where the run found it."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from council.checkout.git import Git, GitFailed
from council.data.report import Position
from council.errors import Refused
from council.util.text import one_line

REGULAR, LINK, SUBMODULE = 0o100644, 0o120000, 0o160000
# In `git ls-files -v`: untracked files, and those that git was told not to check.
_UNCHECKED = re.compile(rb"\0([?Ssh]) ([^\0]+)")
# In `git ls-tree`.
_PATH, _SUBMODULE_PATH = re.compile(r"\t([^\0]+)\0"), re.compile(r"\x00160000 commit \w+\t([^\0]+)")
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


def current_position(git: Git) -> Position:
    answers = git.outputs(["rev-parse", "--verify", "--quiet", "HEAD"], ["symbolic-ref", "--quiet", "HEAD"])
    commit, branch = (os.fsdecode(answer).removesuffix("\n").removeprefix("refs/heads/") for answer in answers)
    return Position(commit=commit or None, branch=one_line(branch, 1000) or None)


class Committed(NamedTuple):
    # For each path, `MODE TYPE ID`.
    facts: dict[str, str]
    submodules: set[str]

    def add(self, other: "Committed") -> None:
        self.facts.update(other.facts)
        self.submodules.update(other.submodules)


@dataclass
class Status:
    """The paths that may differ from a commit. Each has git's mode for what is on disk, or 0 if nothing is."""

    modes: dict[str, int] = field(default_factory=dict)
    untracked: set[str] = field(default_factory=set)
    # Marked skip-worktree, as the files outside a sparse checkout are.
    skipped: set[str] = field(default_factory=set)
    assumed_unchanged: set[str] = field(default_factory=set)


class Repository:
    """`prefix` is its folder with a final slash, or "" for the root. Paths in and out start at the checkout's root."""

    def __init__(self, git: Git, position: Position, prefix: str = "") -> None:
        # If so, only HEAD and its ancestors can be named.
        self.is_sealed = False
        self._git, self.position, self.prefix = git, position, prefix

    @property
    def git(self) -> Git:
        return self._git

    @cached_property
    def hash_name(self) -> str:
        if commit := self.position.commit:
            return "sha1" if len(commit) == 40 else "sha256"
        return self.git.text("rev-parse", "--show-object-format")

    @property
    def empty_tree(self) -> str:
        return _EMPTY_TREES[self.hash_name]

    def committed(self) -> Committed:
        """Patterns read the listing, since a loop over a large checkout would hold up the start."""
        listing = self.git.text("ls-tree", "-r", "-z", self.position.commit or self.empty_tree)
        fields = _PATH.split(listing)
        paths = [self.prefix + path for path in fields[1::2]] if self.prefix else fields[1::2]
        submodules = {self.prefix + path for path in _SUBMODULE_PATH.findall("\0" + listing)}
        return Committed(dict(zip(paths, fields[:-1:2], strict=True)), submodules)

    def status(self, path: str = "", untracked: bool = True) -> Status:
        """It goes by git's index, so it is quick, and it may name a file that was only touched."""
        status, only = Status(), ["--", path.removeprefix(self.prefix) or "."]
        diff = ["diff-index", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty"]
        others = ["--others", "--exclude-standard"] if untracked else []
        listing, differences = self.git.outputs(
            ["ls-files", "-z", "-v", "--cached", *others, *only],
            [*self.git.without_filters, *diff, self.position.commit or self.empty_tree, *only],
        )
        fields = os.fsdecode(differences).split("\0")[:-1]
        for facts, name in zip(fields[::2], fields[1::2], strict=True):
            status.modes[self.prefix + name] = int(facts.split()[1], 8)
        for tag, raw_name in _UNCHECKED.findall(b"\0" + listing):
            name = os.fsdecode(raw_name).rstrip("/")
            status.modes[self.prefix + name] = _mode_on_disk(f"{self.git.folder}/{name}")
            if tag == b"?":
                status.untracked.add(self.prefix + name)
            elif tag in b"Ss":
                status.skipped.add(self.prefix + name)
            else:
                status.assumed_unchanged.add(self.prefix + name)
        return status

    def untracked_folders(self) -> list[str]:
        """The outermost folders that hold no file of the index, whether or not git ignores them."""
        names = self.git.names("ls-files", "-z", "--others", "--directory")
        return [self.prefix + name[:-1] for name in names if name.endswith("/")]

    def staged_additions(self) -> list[str]:
        options = ["--cached", "--name-only", "--no-renames", "--diff-filter=A"]
        names = self.git.names("diff-index", "-z", *options, self.position.commit or self.empty_tree)
        return [self.prefix + name for name in names]

    def commit_id(self, rev: str) -> str:
        """Only commits are accepted: a blob's id would give access to a hidden file."""
        start, steps = re.findall(r"([^~^]*)(.*)", rev, re.S)[0]
        is_head = start in ("HEAD", "@", self.position.branch)
        if is_head and not self.position.commit:
            raise Refused("This repository has no commits yet.")
        if is_head and not steps and self.position.commit:
            return self.position.commit
        found = ""
        if start and not rev.startswith("-") and ":" not in rev and rev.isprintable():
            fixed = f"{self.position.commit if is_head else start}{steps}^{{commit}}"
            try:
                found = self.git.text("rev-parse", "--verify", "--quiet", "--end-of-options", fixed)
            except GitFailed:
                found = ""
        if found and self.is_sealed and self.git.text("merge-base", found, self.position.commit or found) != found:
            raise Refused("Only HEAD and the commits before it can be seen in this run.")
        if not re.fullmatch(r"[0-9a-f]{40,64}", found):
            raise Refused(f"'{one_line(rev, 80)}' is not a commit in this checkout.{self._shallow_hint()}")
        return found

    def merge_base(self, left: str, right: str) -> str:
        if found := self.git.text("merge-base", self.commit_id(left), self.commit_id(right)):
            return found
        raise Refused(f"{left} and {right} have no common ancestor here.{self._shallow_hint()}")

    def _shallow_hint(self) -> str:
        shallow = self.git.text("rev-parse", "--is-shallow-repository") == "true"
        return " The clone is shallow: `git fetch --unshallow` brings the rest." if shallow else ""


class NestedRepository(Repository):
    """It names its git directory outright. Once its `.git` was removed, git would find the outer repository."""

    def __init__(self, root: Path, position: Position, prefix: str, git_dir: str, scratch: Callable[[], Path]) -> None:
        self._folder, self._git_dir, self._scratch = root / prefix, root / git_dir, scratch
        super().__init__(_git_at(self._git_dir, self._folder), position, prefix)

    @property
    def git(self) -> Git:
        """With an empty stand-in for what has been removed, so that searches and listings find nothing there."""
        has_folder = self._folder.is_dir() and not self._folder.is_symlink()
        if has_folder and self._git_dir.exists():
            return self._git
        git_dirs = (self._git_dir, self._folder / ".git")
        git_dir = next((each for each in git_dirs if each.exists()), None) or self._stand_in / "git"
        return _git_at(git_dir, self._folder if has_folder else self._stand_in / "files")

    @cached_property
    def _stand_in(self) -> Path:
        place = Path(tempfile.mkdtemp(dir=self._scratch()))
        (place / "files").mkdir()
        _git_at(place / "git", place / "files").output("init", "--quiet", "--template=")
        return place


def _git_at(git_dir: Path, work_tree: Path) -> Git:
    return Git(work_tree, {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(work_tree)})


def _mode_on_disk(path: str) -> int:
    if os.path.islink(path):
        return LINK
    if os.path.isdir(path):
        return SUBMODULE  # git lists a folder only if it is a repository.
    try:
        return 0o100755 if os.stat(path).st_mode & 0o100 else REGULAR
    except OSError:
        return 0
