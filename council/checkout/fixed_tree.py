"""Reads the files of a baseline, whatever has happened to the checkout since, and says what has changed."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from council.checkout import disk
from council.checkout.git import Git, GitFailed, blob_id
from council.checkout.repository import SUBMODULE, Committed, NestedRepository, Repository
from council.data.baseline import Baseline
from council.errors import Refused, SetupError
from council.util.text import one_line

_GONE = "a repository that was removed, or lost its commit, after the run began"


class Drift(NamedTuple):
    """The files of a baseline that a search of the disk would get wrong."""

    moved: set[str]
    # `git grep` does not open these: they are marked skip-worktree or assume-unchanged, or are gone from the index.
    unsearched: set[str]


def folders_of(paths: Iterable[str]) -> set[str]:
    """All folders above these paths."""
    parents = {path.rpartition("/")[0] for path in paths}
    ancestors = {path[:at] for path in parents for at, char in enumerate(path) if char == "/"}
    return {"", *parents, *ancestors} if parents else set()


class FixedTree:
    """It lists hidden files too, since test copies need them. `Checkout` decides what a model may see."""

    def __init__(
        self, root: Path, baseline: Baseline, repositories: dict[str, Repository], committed: Committed
    ) -> None:
        self.root, self.baseline, self.repositories, self._committed = root, baseline, repositories, committed.facts
        absent = {*baseline.deleted, *baseline.outside_sparse_checkout, *baseline.changed, *committed.submodules}
        kept = [path for path in committed.facts if path not in absent]
        self.sorted_files = sorted([*kept, *baseline.changed])
        self.files = set(self.sorted_files)
        self._compared: dict[tuple[str, str], bool] = {}

    @classmethod
    def reopen(cls, root: Path, baseline: Baseline, scratch: Callable[[], Path]) -> "FixedTree":
        """A nested repository that is gone is left out, and `warnings` says so."""
        baseline, repositories, committed = baseline.model_copy(deep=True), {}, Committed({}, set())
        for prefix, position in sorted(baseline.repositories.items()):
            repository = Repository(Git(root), position)
            if prefix:
                git_dir = baseline.git_dirs.get(prefix, prefix + ".git")
                repository = NestedRepository(root, position, prefix, git_dir, scratch)
            repository.is_sealed = baseline.is_sealed
            try:
                committed.add(repository.committed())
                repositories[prefix] = repository
            except GitFailed:
                if not prefix:
                    raise SetupError(
                        "The commit that this run was made on is gone. Fetch it, or start a new run."
                    ) from None
                _leave_out(baseline, prefix)
        return cls(root, baseline, repositories, committed)

    @property
    def warnings(self) -> list[str]:
        gone = [folder for folder, reason in self.baseline.left_out.items() if reason == _GONE]
        return [f"{one_line(folder)} is left out: it is {_GONE}." for folder in gone]

    @cached_property
    def folders(self) -> set[str]:
        return {"", *folders_of(self.sorted_files)}

    def repository_of(self, path: str) -> Repository:
        """The innermost one that holds the path."""
        return self.repositories[max((name for name in self.repositories if (path + "/").startswith(name)), key=len)]

    def mode(self, path: str) -> int:
        changed = self.baseline.changed.get(path)
        return changed.mode if changed else int(self._committed[path][:6], 8)

    def read(self, path: str) -> bytes:
        """The bytes of one of `files`, or a link's target."""
        changed = self.baseline.changed.get(path)
        if changed and changed.content is not None:
            return changed.content
        stamp, data = disk.stamp(self.root / path), disk.content(self.root / path)
        if not changed:
            try:
                return data if data is not None and self._is_as_committed(path, data, stamp) else self._from_git(path)
            except GitFailed as error:
                raise Refused(f"{path} has changed since the run began, and git no longer has it ({error}).") from None
        if disk.stamp(self.root / path) != changed.stamp:
            raise Refused(f"{path} has changed since the run began, and no copy of it was kept.")
        if data is None:
            raise Refused(f"{path} is not a regular file, or cannot be read.")
        return data

    def _is_as_committed(self, path: str, data: bytes, stamp: str) -> bool:
        """The disk is preferred to git's blob, which lacks converted line ends and the content behind Git LFS."""
        repository, wanted = self.repository_of(path), self._committed[path].split()[2]
        if blob_id(data, repository.hash_name) == wanted:
            return True
        is_crlf = blob_id(data.replace(b"\r\n", b"\n"), repository.hash_name) == wanted
        if is_crlf and disk.is_older(self.root / path, self.baseline.taken_ns):
            return True
        return path not in repository.status(path).modes and disk.stamp(self.root / path) == stamp

    def _from_git(self, path: str) -> bytes:
        repository, (mode, _, blob) = self.repository_of(path), self._committed[path].split()
        git, name = repository.git, path.removeprefix(repository.prefix)
        if f"filter.{git.names('check-attr', '-z', 'filter', '--', name)[2]}.clean=" in git.without_filters:
            raise Refused(f"{path} has changed since the run began, and git holds it only in a filtered form.")
        as_checked_out = ["blob"] if mode == "120000" else ["--filters", f"--path={name}"]
        return git.output(*git.without_filters, "cat-file", *as_checked_out, blob)

    def moved(self) -> set[str]:
        """The paths that have been changed, added or removed since the baseline was taken."""
        return self.drift(with_added=True).moved

    def drift(self, with_added: bool = False) -> Drift:
        modes, unsearched, changed = dict[str, int](), set[str](), self.baseline.changed
        for prefix, repository in self.repositories.items():
            try:
                status = repository.status(untracked=with_added)
                modes |= status.modes
                unsearched |= status.skipped & self.files
                unsearched |= status.assumed_unchanged & changed.keys()
            except GitFailed:
                modes |= {path: 0 for path in self.files if path.startswith(prefix)}
        unsearched |= {path for path in changed if modes.get(path) == 0}
        for path in {*changed, *self.baseline.deleted} - modes.keys():
            modes[path] = int(self._committed.get(path, "0")[:6], 8)
        moved = {path for path, mode in modes.items() if self._differs(path, 0 if mode == SUBMODULE else mode)}
        return Drift(moved, unsearched)

    def _differs(self, path: str, mode_now: int) -> bool:
        if path not in self.files:
            return bool(mode_now) and not self._was_there(path)
        stamp, changed = disk.stamp(self.root / path), self.baseline.changed.get(path)
        if changed and changed.stamp == stamp:
            return False
        if mode_now != self.mode(path):
            return True
        if (path, stamp) not in self._compared:
            differs = True
            with suppress(Refused):
                differs = disk.content(self.root / path) != self.read(path)
            self._compared[path, stamp] = differs
        return self._compared[path, stamp]

    def _was_there(self, path: str) -> bool:
        """Whether a file that is not in the baseline was there all along, and only an ignore rule has changed."""
        taken, others = self.baseline.taken_ns, self.baseline.other_folders
        parents = [path[:at] for at, char in enumerate(path) if char == "/"]
        outermost = next((parent for parent in parents if parent not in self.folders), None)
        if outermost and others is not None and outermost not in others:
            return False
        renamed = any(disk.was_renamed(self.root / parent, taken) for parent in parents)
        return disk.is_older(self.root / path, taken) and not renamed

    def other_folders_in(self, parents: Iterable[str]) -> set[str]:
        """Their subfolders on disk that hold none of `files`."""
        inner = (f"{parent}/{name}" for parent in parents for name in disk.subfolders(f"{self.root}/{parent}"))
        return {path.removeprefix("/") for path in inner} - self.folders

    def new_folders(self) -> set[str]:
        """The outermost folders that have appeared since the baseline was taken, except those that git ignores."""
        if (others := self.baseline.other_folders) is None:
            return set()
        new = self.other_folders_in(self._touched(self.folders)) - {*others}
        # What the other folders held is not recorded, so there only a folder that was moved in can be told apart.
        inner = self.other_folders_in(self._touched(others))
        new |= {path for path in inner if disk.was_renamed(self.root / path, self.baseline.taken_ns)}
        return {path for path in new - self.files if not self._ignores_contents(path)}

    def _touched(self, folders: Iterable[str]) -> list[str]:
        """Those whose entries may have changed, and that no link has replaced."""
        touched = (name for name in folders if not disk.is_older(self.root / name, self.baseline.taken_ns))
        return [name for name in touched if os.path.realpath(self.root / name) == str(self.root / name)]

    def _ignores_contents(self, folder: str) -> bool:
        """It asks about a file inside, since a folder such as .venv is ignored by a .gitignore of its own."""
        repository = self.repository_of(folder)
        inner = "./" + f"{folder}/file".removeprefix(repository.prefix)
        return bool(repository.git.output("check-ignore", "--no-index", inner, env={"GIT_LITERAL_PATHSPECS": "0"}))

    def stamps(self) -> set[tuple[str, str]]:
        """Two of these differ in every file that was written between them, even if it was then changed back."""
        return {(path, disk.stamp(f"{self.root}{os.sep}{path}")) for path in self.files | self.moved()}


def _leave_out(baseline: Baseline, prefix: str) -> None:
    del baseline.repositories[prefix]
    baseline.left_out[prefix.removesuffix("/")] = _GONE
    baseline.changed = {path: file for path, file in baseline.changed.items() if not path.startswith(prefix)}
