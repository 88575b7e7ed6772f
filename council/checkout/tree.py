"""The checkout as agents may see it: the run's baseline, without hidden files."""

import os
import re
import stat
import threading
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from council.checkout import disk
from council.checkout.capture import capture
from council.checkout.fixed_tree import FixedTree
from council.checkout.location import Location
from council.checkout.repository import LINK
from council.data.baseline import NOT_INITIALISED, Baseline
from council.data.fix import Edit, Fix, digest
from council.errors import Refused, SetupError
from council.source.globs import Globs
from council.source.secrets import has_secret_name, is_private_key
from council.util import limits
from council.util.processes import scratch_folder
from council.util.text import one_line

_DEPENDENCY_FOLDERS = {"site-packages", "dist-packages", "node_modules"}
_MOST_LINKS = 40


def as_typed(name: str) -> str:
    """A name as a keyboard gives it: with composed letters, and with plain spaces."""
    return name if name.isascii() else re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def _hidden(path: str) -> Refused:
    return Refused(f"{one_line(path)} is not available: secrets, .git and what the user excludes are hidden.")


class Checkout:
    def __init__(self, location: Location, exclude: list[str] | None = None, baseline: Baseline | None = None) -> None:
        """With no `baseline`, one is taken now."""
        self.location, self.root = location, location.root
        try:
            self._excluded = Globs(exclude or [])
        except ValueError as error:
            raise SetupError(f"Bad pattern in exclude: {error}. Write it as in a .gitignore file.") from None
        # Paths by which agents know attachments and other checkouts. No fix may write there.
        self.read_only: list[str] = []
        # Seats often hand in the same edits, which are then checked and held only once.
        self.known_fixes: dict[tuple[Edit, ...], Fix] = {}
        self._contents: dict[str, bytes] = {}
        self._scratch: Path | None = None
        self._open, self._lock, self._is_closed = ExitStack(), threading.Lock(), False
        if baseline:
            self.tree = FixedTree.reopen(self.root, baseline, lambda: self.scratch)
        else:
            self.tree = capture(location, self.is_hidden, lambda: self.scratch)
        self.files, self.repository = self.tree.files, self.tree.repositories[""]

    @property
    def scratch(self) -> Path:
        """A temporary folder that lasts until `close`."""
        with self._lock:
            if self._is_closed:  # A search that is still being prepared would leave the folder behind.
                raise Refused("The run has ended.")
            self._scratch = self._scratch or self._open.enter_context(scratch_folder())
            return self._scratch

    def is_hidden(self, path: str) -> bool:
        return has_secret_name(path) or self._excluded.matches(path)

    def is_ignored(self, path: str) -> bool:
        repository = self.tree.repository_of(path)
        inner = "./" + path.removeprefix(repository.prefix)
        return bool(repository.git.output("check-ignore", "--", inner, env={"GIT_LITERAL_PATHSPECS": "0"}))

    def is_dependency(self, path: str) -> bool:
        if self.tree.baseline.is_sealed:
            return False
        return path not in self.files and not _DEPENDENCY_FOLDERS.isdisjoint(path.split("/")[:-1])

    def is_link(self, path: str) -> bool:
        return path in self.files and self.tree.mode(path) == LINK

    def exists(self, path: str) -> bool:
        if path in self.files or path in self.tree.folders:
            return True
        return self.is_dependency(path + "/") and os.path.lexists(self.root / path)

    def resolve(self, given: str) -> str:
        """The real path from the root, with links followed. It need not exist."""
        shown = one_line(given)
        try:
            if b"\0" in os.fsencode(given):
                raise ValueError
            named, path = self.root / given, self._follow(self.root / given)
            in_subfolder = self.root / self.location.subfolder / given  # As a traceback would name it.
            if (path is None or not self.exists(path)) and (other := self._follow(in_subfolder)) and self.exists(other):
                named, path = in_subfolder, other
        except (ValueError, OSError):
            raise Refused(f"{shown} is not a valid path.") from None
        if path is None:
            raise Refused(f"{shown} is outside the checkout. Paths start at its root.")
        if any(f"{path}/".startswith(f"{name}/") for name in self.read_only):
            raise Refused(f"{shown} is not part of the checkout: it can be read, and never edited.")
        if self.is_hidden(path) or self.is_hidden(Path(os.path.relpath(named, self.root)).as_posix()):
            raise _hidden(given)
        return path

    def _follow(self, named: Path) -> str | None:
        """As `os.path.realpath`, but through the baseline's links. None if it ends outside the checkout."""
        here, pending, links = Path(named.anchor), list(named.parts[1:]), 0
        while pending:
            here = Path(os.path.normpath(here / pending.pop(0)))
            path = self._relative(here)
            if path and path not in self.files and path not in self.tree.folders:
                path = self._spellings.get(as_typed(path), path)
                here = self.root / path
            if path is not None and (path in self.files or path in self.tree.folders):
                target = os.fsdecode(self.tree.read(path)) if self.is_link(path) else None
            else:
                target = os.readlink(here) if os.path.islink(here) else None
            if target is not None:
                if (links := links + 1) > _MOST_LINKS:
                    raise ValueError
                here, pending = Path(here.anchor), [*(here.parent / target).parts[1:], *pending]
        return self._relative(here)

    def _relative(self, path: Path) -> str | None:
        return "/".join(path.relative_to(self.root).parts) if path.is_relative_to(self.root) else None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {as_typed(path): path for path in (*self.files, *self.tree.folders) if not path.isascii()}

    def is_visible(self, path: str) -> bool:
        """Whether a path may be listed: it is a file, and leads to nothing hidden."""
        try:
            real = self.resolve(path) if self.is_link(path) else path
            if real not in self.files or self.is_hidden(real):
                return False
            return disk.size(self.root / real) > limits.KEY_BYTES or not is_private_key(self.tree.read(real))
        except Refused:
            return False

    def content(self, path: str) -> bytes:
        """The bytes of a resolved path. They are kept, so that all seats see the same installed dependencies too."""
        if path not in self._contents:
            self._contents.setdefault(path, self.read(path))
        return self._contents[path]

    def read(self, path: str) -> bytes:
        """The real bytes, unmasked. A hidden path is refused here too, in case a caller has not resolved it."""
        if self.is_hidden(path):
            raise _hidden(path)
        if not self.exists(path):
            raise Refused(self.why_missing(path))
        if path not in self.files and (real := self.resolve(path)) != path:
            return self.read(real)
        if path in self.tree.folders or (path not in self.files and (self.root / path).is_dir()):
            raise Refused(f"{path or '.'} is a folder. Use ls.")
        if disk.size(self.root / path) > limits.FILE_BYTES:
            raise Refused(f"{path} is over the limit of {limits.FILE_BYTES:,} bytes. Use grep.")
        data = self.tree.read(path) if path in self.files else disk.content(self.root / path)
        if data is None:
            raise Refused(f"{path} is not a regular file, or cannot be read.")
        if is_private_key(data):
            raise Refused(f"{path} is not available: it is a private key or other credential.")
        return data

    def permissions(self, path: str) -> int:
        """From the disk where possible, since git records only whether a file is executable."""
        with suppress(OSError):
            if stat.S_ISREG(mode := (self.root / path).lstat().st_mode):
                return stat.S_IMODE(mode)
        return stat.S_IMODE(self.tree.mode(path))

    def digests(self, paths: Iterable[str]) -> dict[str, str]:
        found = {}
        for path in paths:
            with suppress(Refused):
                found[path] = digest(self.content(path) if self.exists(path) else None)
        return found

    @property
    def warnings(self) -> list[str]:
        left_out = self.tree.baseline.left_out
        empty = [path for path, why in left_out.items() if why == NOT_INITIALISED and not self.is_hidden(path)]
        if not empty:
            return self.tree.warnings
        unseen = f"The agents cannot see into submodules that are not checked out: {one_line(', '.join(empty))}."
        return [*self.tree.warnings, f"{unseen} `git submodule update --init` fetches them."]

    def why_left_out(self, path: str) -> str | None:
        """For a path that the repository may have, but whose files are not shown."""
        for folder, reason in self.tree.baseline.left_out.items():
            if (path + "/").startswith(folder + "/"):
                return f"{folder} is left out ({reason}), so its files can be neither read nor changed."
        if any((name + "/").startswith(path + "/") for name in self.tree.baseline.outside_sparse_checkout):
            return (
                f"{one_line(path)} exists, but is left out of this sparse checkout, so it cannot be changed. "
                "history can show it, with rev HEAD:PATH."
            )
        return None

    def why_missing(self, path: str) -> str:
        if reason := self.why_left_out(path):
            return reason
        if os.path.lexists(self.root / path) and self.is_ignored(path):
            return f"{one_line(path)} is not available: git ignores it."
        ending = "/" + path.rpartition("/")[2]
        namesakes = sorted(other for other in self.files if ("/" + other).endswith(ending))
        hint = ", ".join([other for other in namesakes[:20] if self.is_visible(other)][:5])
        return f"{one_line(path)} does not exist." + (f" Files of that name: {hint}" if hint else "")

    def close(self) -> None:
        for repository in self.tree.repositories.values():
            repository.git.stop()
        with self._lock:
            self._is_closed = True
        self._open.close()
