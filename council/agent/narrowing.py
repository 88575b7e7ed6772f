"""The first step of a search: `git grep`, on the working tree or on its packs, tells which files are worth reading.

It cannot tell for a file that agents see otherwise than the disk has it: masked, or decoded. One scan finds those, and
they are always read. Otherwise a file would come up only for a right guess at its secret, and so give it away.
"""

import os
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from council.agent import git_grep, packs
from council.checkout import disk
from council.checkout.fixed_tree import folders_of
from council.checkout.git import GitFailed, GitTimedOut
from council.checkout.tree import Checkout
from council.errors import Refused
from council.source.encoding import detect
from council.source.secrets import SIGNS_OF_A_SECRET

# Wide text is UTF-16 or UTF-32. The signs are its two byte order marks, and ASCII letters with a NUL between them.
# Each begins with a plain byte, which git finds many times faster than a choice or a `^`.
_SIGNS_OF_WIDE_TEXT = (r"\xff(?<![^\n]\xff)\xfe", r"\xfe(?<![^\n\x00]\xfe)\xff", r"\x00[\t-~]\x00[\t-~]\x00")
_MASKED_OR_WIDE = (*SIGNS_OF_A_SECRET, *_SIGNS_OF_WIDE_TEXT)
_NOT_UTF8 = (
    r"^(?:[^\n\x80-\xff]++|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})*+[\x80-\xff]"
)
_CORES = os.cpu_count() or 1
# The scan leaves a core for the run's start. A search has a thread to spare, since git's threads often wait.
_SCAN_THREADS, _SEARCH_THREADS = max(_CORES - 1, 1), _CORES + 1
_UNDECODED = "Files that are not UTF-8 may not have been searched."
_UNMASKED = "Very large files, and those that hold secrets, may not have been searched."


class Narrowed(NamedTuple):
    matching: set[str]
    # The files for which git's answer does not hold.
    always: set[str]
    # If git was stopped, `matching` is what it had found by then.
    overrun: GitTimedOut | None


class Narrower:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._tree = checkout, checkout.tree
        self._scan_lock, self._pack_lock = threading.Lock(), threading.Lock()
        self._packs: packs.Packs | None = None
        self._has_tried_packing = False
        self._scanned: dict[tuple[str, ...], set[str] | None] = {}
        # What a scan may have missed. These stay here even if they are put back as they were.
        self._unscanned: set[str] = set()
        # What a search may have missed, as sentences for the agent.
        self.gaps: set[str] = set()

    @property
    def knows_all_secrets(self) -> bool:
        return _UNMASKED not in self.gaps

    def prepare(self) -> None:
        self._masked_or_wide()

    def narrow(self, query: list[str], scope: str) -> Narrowed:
        """`query` is git's options, and ends with the pattern."""
        matching, overrun = set[str](), None
        packed = self._in_packs(query) if not scope and packs.matches_alike_in_packs(query[-1]) else None
        try:
            matching.update(self._on_disk(query, _SEARCH_THREADS, scope) if packed is None else packed)
        except GitFailed:
            # A pattern can be written to fail only if it guesses a secret. So it may fail only on what agents see.
            matching = self._tree.files
        except GitTimedOut as error:
            overrun = error
        always = self._masked_or_wide() | (set() if query[-1].isascii() else self._not_utf8())
        # A stash and its pop may both have come and gone while git searched.
        edited = {name for name, file in self._tree.baseline.changed.items() if file.content and not file.untracked}
        return Narrowed(matching, always | edited | self._unscanned, overrun)

    def _masked_or_wide(self) -> set[str]:
        if (found := self._scan(_MASKED_OR_WIDE)) is None:
            self.gaps.add(_UNDECODED)
            if (found := self._scan(SIGNS_OF_A_SECRET)) is None:
                self.gaps.add(_UNMASKED)
        return found or set()

    def _not_utf8(self) -> set[str]:
        if (found := self._scan((_NOT_UTF8,))) is None:
            self.gaps.add(_UNDECODED)
        return found or set()

    def _scan(self, signs: tuple[str, ...]) -> set[str] | None:
        """The text files with one of these signs. None if the scan timed out, or needs a PCRE that this git lacks."""
        # Joined into one pattern, the signs would take several times as long.
        query = [part for sign in signs for part in ("-e", sign)]
        with self._scan_lock:
            if signs not in self._scanned:
                try:
                    if (found := self._in_packs(query)) is None:
                        found = set(filter(self._is_text, self._on_disk(query, _SCAN_THREADS)))
                    self._scanned[signs] = found
                except Refused:
                    self._scanned[signs] = None
            return self._scanned[signs]

    def _is_text(self, name: str) -> bool:
        return not self._checkout.is_link(name) and bool(detect(disk.head(self._tree.root / name))[0])

    def _in_packs(self, query: list[str]) -> set[str] | None:
        with self._pack_lock:
            if not self._has_tried_packing:
                self._has_tried_packing = True
                if packed := packs.pack(self._checkout):
                    self._unscanned.update(filter(self._is_text, packed.unpacked()), self._tree.drift().moved)
                    self._packs = packed
        return self._packs.matching(query) if self._packs else None

    def _on_disk(self, query: list[str], threads: int, scope: str = "") -> Iterator[str]:
        try:
            yield from self._ask_git([f"--threads={threads}", *query], scope)
        finally:
            moved, unsearched = self._tree.drift()
            self._unscanned.update(moved, unsearched)

    def _ask_git(self, query: list[str], scope: str) -> Iterator[str]:
        tree = self._tree
        untracked = [name for name, file in tree.baseline.changed.items() if file.untracked]
        # git fails on each tracked file whose folder has become a file.
        replaced = [f"{folder}/" for folder in self._folders if os.path.isfile(f"{tree.root}/{folder}")]
        for prefix, repository in tree.repositories.items():
            if not (scope + "/").startswith(prefix) and scope and not prefix.startswith(scope + "/"):
                continue
            inner = scope[len(prefix) :]
            within = [folder for folder in replaced if folder.startswith(prefix)]
            paths = [f":(literal){inner or '.'}", *(f":(literal,exclude){name[len(prefix) :]}" for name in within)]
            # Two calls, since --untracked passes over tracked files that an ignore rule names.
            calls = [["--", *paths]]
            if loose := [name[len(prefix) :] for name in untracked if tree.repository_of(name) is repository]:
                # An ignore rule may have come to name them since the run began.
                named = ["--no-exclude-standard", "--", *(f":(literal){name}" for name in loose)]
                calls.append(["--untracked", *(named if len(loose) <= git_grep.PATHS_PER_CALL else calls[0])])
            for call in calls:
                yield from (prefix + name for name in git_grep.matching_names(repository.git, [*query, *call]))

    @cached_property
    def _folders(self) -> set[str]:
        """With those that only the index still has."""
        return self._tree.folders | folders_of(self._tree.baseline.deleted)
