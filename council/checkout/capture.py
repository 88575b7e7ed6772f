"""Takes a run's baseline. It reads the checkout, and writes nothing."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from council.checkout import disk
from council.checkout.fixed_tree import FixedTree, folders_of
from council.checkout.git import Git, GitFailed, blob_id
from council.checkout.location import Location
from council.checkout.repository import SUBMODULE, Committed, NestedRepository, Repository, current_position
from council.data.baseline import NOT_INITIALISED, Baseline, ChangedFile
from council.errors import Refused, SetupError
from council.source.secrets import is_private_key
from council.util import limits

_ATTEMPTS = 3


def capture(location: Location, is_hidden: Callable[[str], bool], scratch: Callable[[], Path]) -> FixedTree:
    """If a git command such as `stash` runs meanwhile, it starts again, so as not to mix two states."""
    for _ in range(_ATTEMPTS):
        before = location.git_activity()
        try:
            tree = _Capture(location.root, is_hidden, scratch).run()
        except Refused as error:
            raise SetupError(f"git cannot read this checkout: {error}\nCheck that `git status` works.") from None
        if location.git_activity() == before:
            break
    return tree


class _Capture:
    def __init__(self, root: Path, is_hidden: Callable[[str], bool], scratch: Callable[[], Path]) -> None:
        self._root, self._is_hidden, self._scratch = root, is_hidden, scratch
        self._baseline = Baseline(taken_ns=time.time_ns())
        self._repositories: dict[str, Repository] = {}
        self._committed = Committed({}, set())
        # git answers one question while the answer to another is read.
        self._background = ThreadPoolExecutor(1)

    def run(self) -> FixedTree:
        with self._background:
            self._add_repository("")
            self._keep_contents()
            asked = self._background.submit(self._ask_for_other_folders)
            tree = FixedTree(self._root, self._baseline, self._repositories, self._committed)
            folders, (found, doubtful) = tree.folders, asked.result()
        found |= tree.other_folders_in(doubtful & folders)
        self._baseline.other_folders = sorted(name for name in found - folders if name.rpartition("/")[0] in folders)
        return tree

    def _ask_for_other_folders(self) -> tuple[set[str], set[str]]:
        """git's answer, and the folders in which it does not hold, since the index and the baseline differ there."""
        # Listing every folder from Python would hold up the start in a large checkout.
        baseline = self._baseline
        found = {folder for repository in self._repositories.values() for folder in repository.untracked_folders()}
        differing = [*baseline.changed, *baseline.deleted, *baseline.outside_sparse_checkout, *baseline.left_out]
        for prefix, repository in self._repositories.items():
            differing += [*filter(None, [prefix]), *repository.staged_additions()]
        return found, folders_of(differing)

    def _add_repository(self, prefix: str) -> None:
        git, baseline = Git(self._root / prefix), self._baseline
        repository = Repository(git, current_position(git), prefix)
        if prefix:
            git_dir = os.path.relpath(git.text("rev-parse", "--absolute-git-dir"), self._root)
            repository = NestedRepository(self._root, repository.position, prefix, git_dir, self._scratch)
            baseline.git_dirs[prefix] = git_dir
        listing = self._background.submit(repository.committed)
        status, committed = repository.status(), listing.result()
        self._repositories[prefix], baseline.repositories[prefix] = repository, repository.position
        nested = committed.submodules - status.modes.keys()
        self._committed.add(committed)
        for path, mode in status.modes.items():
            if mode == SUBMODULE:
                nested.add(path)
                if path in committed.facts and path not in committed.submodules:
                    baseline.deleted.append(path)
            elif path in status.skipped and not mode:
                baseline.outside_sparse_checkout.append(path)
            elif not mode:
                baseline.deleted.append(path)
            elif path in status.untracked or not self._is_as_committed(repository, path, mode):
                # After `git rm --cached`, a file is still in the commit, and so has a diff.
                untracked = path in status.untracked and path not in committed.facts
                baseline.changed[path] = ChangedFile(
                    mode=mode, untracked=untracked, stamp=disk.stamp(self._root / path)
                )
        for path in sorted(nested):
            self._add_nested(path)
            if path + "/" in self._repositories and (path in committed.facts or path not in status.untracked):
                baseline.submodules.append(path)

    def _is_as_committed(self, repository: Repository, path: str, mode: int) -> bool:
        data = disk.content(self._root / path) if (facts := self._committed.facts.get(path)) else None
        return data is not None and facts == f"{mode:o} blob {blob_id(data, repository.hash_name)}"

    def _add_nested(self, path: str) -> None:
        folder, left_out = self._root / path, self._baseline.left_out
        if not (folder / ".git").exists():
            left_out[path] = NOT_INITIALISED
            return
        try:
            if Path(Git(folder).text("rev-parse", "--show-toplevel")).resolve() != folder:
                raise GitFailed("it is no repository")
            if _common_folder(folder) == _common_folder(self._root):
                left_out[path] = "another worktree of this repository"
            else:
                self._add_repository(path + "/")
        except GitFailed:
            left_out[path] = "a repository that git cannot open"

    def _keep_contents(self) -> None:
        """Tracked files come first, then small ones, so that a heap of untracked data cannot crowd out the code."""
        changed, room = self._baseline.changed, limits.BASELINE_BYTES
        for path in sorted(changed, key=lambda path: (changed[path].untracked, disk.size(self._root / path))):
            if self._is_hidden(path) or disk.size(self._root / path) > room:
                continue
            if (data := disk.content(self._root / path)) is not None and not is_private_key(data):
                changed[path].content, room = data, room - len(data)


def _common_folder(folder: Path) -> Path:
    return (folder / Git(folder).text("rev-parse", "--git-common-dir")).resolve()
