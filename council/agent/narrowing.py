"""The first step of a search: `git grep` on the working tree tells which files are worth reading.

It cannot tell for a file that agents see otherwise than the disk has it: masked, or decoded. One scan finds those, and
they are always read. Else whether a file came up would tell a right guess at its secret from a wrong one.
"""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from council.agent import git_grep
from council.checkout import disk
from council.checkout.fixed_tree import Drift, FixedTree, folders_of
from council.errors import Refused
from council.source.encoding import detect
from council.source.secrets import SIGNS_OF_A_SECRET

_MOST_SKIPPED = 1000
# Each begins with a plain byte, which git finds many times faster than a choice or a `^`.
_SIGNS_OF_UTF16 = (r"\xff(?<![^\n]\xff)\xfe", r"\xfe(?<![^\n]\xfe)\xff", r"\x00[\t-~]\x00[\t-~]\x00")
_NOT_UTF8 = (
    r"^(?:[\x00-\x7f]++|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})*+[\x80-\xff]"
)
_CORES = os.cpu_count() or 1
# The scan leaves a core for the run's start. A search has a thread to spare, since git's threads often wait.
_SCAN_THREADS, _SEARCH_THREADS = max(_CORES - 1, 1), _CORES + 1
_UNDECODED = "Files that are not UTF-8 may not have been searched."
_UNMASKED = "Very large files, and those that hold secrets, may not have been searched."


class Narrower:
    def __init__(self, tree: FixedTree) -> None:
        self._tree, self._lock = tree, threading.Lock()
        self._scanned: dict[tuple[str, ...], set[str] | None] = {}
        self._ever_moved: set[str] = set()
        self._is_searching = False
        # What a search may have missed, as sentences for the agent.
        self.gaps: set[str] = set()

    @property
    def knows_all_secrets(self) -> bool:
        return _UNMASKED not in self.gaps

    def prepare(self) -> None:
        self._masked_or_wide()
        if not self._is_searching:  # A search is about to check this itself.
            self.drift()

    def drift(self) -> Drift:
        """The scan may have missed a file that had moved. So it counts as skipped, even once it is changed back."""
        moved, skipped = self._tree.drift()
        with self._lock:
            self._ever_moved |= moved
            return Drift(moved, skipped | self._ever_moved)

    def _masked_or_wide(self) -> set[str]:
        """The files that may hold a secret, and those in UTF-16."""
        if (found := self._scan(*SIGNS_OF_A_SECRET, *_SIGNS_OF_UTF16)) is None:
            self.gaps.add(_UNDECODED)
            if (found := self._scan(*SIGNS_OF_A_SECRET)) is None:
                self.gaps.add(_UNMASKED)
        return found or set()

    def always_read(self, pattern: str) -> set[str]:
        """The files in which git might not find the pattern on disk."""
        self._is_searching = True
        undecoded = set() if pattern.isascii() else self._scan(_NOT_UTF8)
        if undecoded is None:
            self.gaps.add(_UNDECODED)
        return self._masked_or_wide() | (undecoded or set())

    def matching(self, query: list[str], scope: str) -> Iterator[str]:
        """The files that match on disk. Those with a secret are left out, or a slow pattern could give one away."""
        return self._matching([f"--threads={_SEARCH_THREADS}", *query], scope, self._masked_or_wide())

    def _scan(self, *signs: str) -> set[str] | None:
        """The text files with one of these signs. None if the scan timed out, or needs a PCRE that this git lacks."""
        with self._lock:
            if signs not in self._scanned:
                self._scanned[signs] = None
                # Joined into one pattern, they would take several times as long.
                query = [f"--threads={_SCAN_THREADS}", *(part for sign in signs for part in ("-e", sign))]
                with suppress(Refused):
                    heads = ((name, disk.head(self._tree.root / name)) for name in self._matching(query))
                    self._scanned[signs] = {name for name, head in heads if detect(head)[0]}
            return self._scanned[signs]

    def _matching(self, query: list[str], scope: str = "", skipped: Collection[str] = ()) -> Iterator[str]:
        tree = self._tree
        untracked = [name for name, file in tree.baseline.changed.items() if file.untracked and name not in skipped]
        # git fails on each tracked file whose folder has become a file.
        replaced = [f"{folder}/" for folder in self._folders if os.path.isfile(f"{tree.root}/{folder}")]
        for prefix, repository in tree.repositories.items():
            if not (scope + "/").startswith(prefix) and scope and not prefix.startswith(scope + "/"):
                continue
            inner = scope[len(prefix) :]
            within = sorted(name for name in skipped if name.startswith(prefix + inner))[:_MOST_SKIPPED]
            within += [folder for folder in replaced if folder.startswith(prefix)]
            paths = [f":(literal){inner or '.'}", *(f":(literal,exclude){name[len(prefix) :]}" for name in within)]
            # Two calls, since --untracked passes over tracked files that an ignore rule names.
            calls = [["--", *paths]]
            if loose := [name[len(prefix) :] for name in untracked if tree.repository_of(name) is repository]:
                named = [f":(literal){name}" for name in loose]
                calls.append(["--untracked", "--", *(named if len(named) <= git_grep.PATHS_PER_CALL else paths)])
            for call in calls:
                yield from (prefix + name for name in git_grep.matching_names(repository.git, [*query, *call]))

    @cached_property
    def _folders(self) -> set[str]:
        """With those that only the index still has."""
        return self._tree.folders | folders_of(self._tree.baseline.deleted)
