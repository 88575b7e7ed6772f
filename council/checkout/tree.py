"""The working tree as solvers may see it."""

import os
import stat
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from council import limits
from council.ballot import FileChange, digest
from council.checkout.git import Git, GitFailed
from council.checkout.secrets import has_secret_name, is_private_key
from council.errors import Refused, SetupError
from council.text import one_line

_DEPENDENCY_FOLDERS = {"site-packages", "dist-packages", "node_modules"}


@dataclass(frozen=True)
class Location:
    root: Path
    git_dir: Path
    subfolder: str


def find_checkout(folder: Path) -> Location:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Give --repo the path of a git checkout.")
    try:
        answer = Git(folder).text("rev-parse", "--show-toplevel", "--absolute-git-dir", "--show-prefix")
    except GitFailed as error:
        if "not a git repository" in str(error) or "work tree" in str(error):
            raise SetupError(
                f"{folder.resolve()} is not in a git checkout.\n"
                "Run council inside one, name one with --repo, or make this one with: git init"
            ) from None
        raise SetupError(f"git cannot open {folder.resolve()}: {error}") from None
    root, git_dir, prefix = answer.split("\n")
    return Location(Path(root).resolve(), Path(git_dir), prefix.rstrip("/"))


@dataclass
class Listing:
    """All that git knows or does not ignore, before the rule on secrets. Paths start at the root."""

    files: set[str] = field(default_factory=set)
    # By repository, the root being "": its untracked files, as that repository names them.
    untracked: dict[str, list[str]] = field(default_factory=dict)
    empty_submodules: set[str] = field(default_factory=set)


class Checkout:
    """Each file is read once, so all seats, and the check before applying, see the same bytes."""

    def __init__(self, location: Location, exclude: list[str] | None = None) -> None:
        self.location = location
        self.root = location.root
        self.git = Git(self.root)
        try:
            self._excluded = GitIgnoreSpec.from_lines(exclude) if exclude else None
        except ValueError as error:
            raise SetupError(f"Bad pattern in exclude: {error}. Write it as in a .gitignore file.") from None
        self._repositories = {"": self.git}
        self._contents: dict[str, bytes] = {}
        self._absent: set[str] = set()
        self._listing: Listing | None = None
        self._lock = threading.Lock()

    @property
    def listing(self) -> Listing:
        with self._lock:
            if self._listing is None:
                listing = Listing()
                self._list("", listing)
                self._listing = listing
            return self._listing

    def _list(self, prefix: str, listing: Listing) -> None:
        git = self._repositories[prefix]
        nested = []
        for entry in git.names("ls-files", "-z", "--stage"):
            path = prefix + entry[entry.index("\t") + 1 :]
            if entry.startswith("160000"):
                nested.append(path)
            else:
                listing.files.add(path)
        others = git.names("ls-files", "-z", "--others", "--exclude-standard")
        listing.untracked[prefix] = [name for name in others if not name.endswith("/")]
        listing.files.update(prefix + name for name in listing.untracked[prefix])
        for path in nested + [prefix + name[:-1] for name in others if name.endswith("/")]:
            if (self.root / path / ".git").exists() and not (self.root / path).is_symlink():
                self._repositories[path + "/"] = Git(self.root / path)
                self._list(path + "/", listing)
            else:
                listing.empty_submodules.add(path)

    def stamp(self) -> int:
        """Changes when a file that git does not ignore is saved, added or removed."""
        marks = []
        for name in self.listing.files.union(self.git.names("ls-files", "-z", "--others", "--exclude-standard")):
            with suppress(OSError):
                status = os.lstat(f"{self.root}/{name}")
                marks.append((name, status.st_mtime_ns, status.st_size))
        return hash(frozenset(marks))

    def repository_of(self, path: str) -> tuple[str, Git]:
        """The innermost repository that holds the path: its folder with a slash, or "" for the root."""
        prefix = max((prefix for prefix in self.listing.untracked if (path + "/").startswith(prefix)), key=len)
        return prefix, self._repositories[prefix]

    def is_hidden(self, path: str) -> bool:
        return has_secret_name(path) or bool(self._excluded and self._excluded.match_file(path))

    def is_ignored(self, path: str) -> bool:
        prefix, git = self.repository_of(path)
        inner = "./" + path.removeprefix(prefix)
        return bool(git.output("check-ignore", "--", inner, env={"GIT_LITERAL_PATHSPECS": "0"}))

    def is_dependency(self, path: str) -> bool:
        return path not in self.listing.files and not _DEPENDENCY_FOLDERS.isdisjoint(path.split("/")[:-1])

    def resolve(self, given: str) -> str:
        """The real path from the root, with links followed. It need not exist."""
        shown = one_line(given)
        try:
            os.fsencode(given)
            named = self.root / given
            if not os.path.lexists(named) and os.path.lexists(self.root / self.location.subfolder / given):
                named = self.root / self.location.subfolder / given  # As a traceback would name it.
            real = Path(os.path.realpath(named))
        except (ValueError, OSError):
            raise Refused(f"{shown} is not a valid path.") from None
        if not real.is_relative_to(self.root):
            raise Refused(f"{shown} is outside the checkout. Paths start at its root.")
        path = real.relative_to(self.root).as_posix()
        if self.is_hidden(path) or self.is_hidden(Path(os.path.relpath(named, self.root)).as_posix()):
            raise Refused(f"{shown} is not available: secrets, .git and what the user excludes are hidden.")
        return "" if path == "." else path

    def is_visible(self, path: str) -> bool:
        """Whether a file that git named may be shown: it is there, and leads to nothing hidden."""
        try:
            if not os.path.isfile(self.root / path) or self.resolve(path) not in self.listing.files:
                return False
            with (self.root / path).open("rb") as file:
                return not is_private_key(file.read(200))
        except (Refused, OSError):
            return False

    def pin(self, changes: list[FileChange]) -> None:
        """Shows these files as they were before the changes, whatever has become of them."""
        self._contents |= {change.path: change.before for change in changes if change.before is not None}
        self._absent |= {change.path for change in changes if change.before is None}

    def exists(self, path: str) -> bool:
        return path in self._contents or (path not in self._absent and os.path.lexists(self.root / path))

    def digests(self, paths: Iterable[str]) -> dict[str, str]:
        found = {}
        for path in paths:
            with suppress(Refused):
                found[path] = digest(self.content(path) if self.exists(path) else None)
        return found

    def content(self, path: str) -> bytes:
        """The bytes of a resolved path, as they were when first asked for."""
        if path in self._absent:
            raise Refused(f"{path} does not exist.")
        if path not in self._contents:
            self._contents.setdefault(path, self._load(path))
        return self._contents[path]

    def _load(self, path: str) -> bytes:
        try:
            status = (self.root / path).stat()
            if stat.S_ISDIR(status.st_mode):
                raise Refused(f"{path or '.'} is a folder. Use ls.")
            if not stat.S_ISREG(status.st_mode):
                raise Refused(f"{path} is not a regular file.")
            if path not in self.listing.files and not self.is_dependency(path):
                raise Refused(f"{path} is not available: git ignores it, or it is newer than this run.")
            if status.st_size > limits.FILE_BYTES:
                raise Refused(f"{path} is over the limit of {limits.FILE_BYTES:,} bytes. Use grep.")
            data = (self.root / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise Refused(self.why_missing(path)) from None
        except OSError as error:
            raise Refused(f"Cannot read {one_line(path)}: {error.strerror}.") from None
        if is_private_key(data):
            raise Refused(f"{path} is not available: it is a private key.")
        return data

    def why_missing(self, path: str) -> str:
        for submodule in self.listing.empty_submodules:
            if (path + "/").startswith(submodule + "/"):
                return f"{submodule} is a submodule that is not initialised, so its files are not here."
        ending = "/" + path.rpartition("/")[2]
        namesakes = sorted(other for other in self.listing.files if ("/" + other).endswith(ending))
        hint = ", ".join([other for other in namesakes[:20] if self.is_visible(other)][:5])
        return f"{one_line(path)} does not exist." + (f" Files of that name: {hint}" if hint else "")

    def close(self) -> None:
        for git in list(self._repositories.values()):
            git.stop()
