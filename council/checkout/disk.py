"""Looks at files as they are on disk now, without following a final link."""

import os
import stat
from pathlib import Path

from council.util import limits


def stamp(path: Path | str) -> str:
    """Changes whenever the file is written or replaced. Empty if there is none."""
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def size(path: Path) -> int:
    return int(stamp(path).partition(" ")[0] or 0)


def is_older(path: Path, moment_ns: int) -> bool:
    """Whether the file was last written clearly before that moment. File times lag behind the clock a little."""
    try:
        return path.lstat().st_ctime_ns < moment_ns - 20_000_000
    except OSError:
        return False


def was_renamed(folder: Path, moment_ns: int) -> bool:
    """Whether a folder got its name after that moment. Unlike a change to its entries, that leaves its mtime alone."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return status.st_ctime_ns != status.st_mtime_ns and status.st_ctime_ns > moment_ns


def subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name != ".git"]
    except OSError:
        return []


def content(path: Path) -> bytes | None:
    """A file's bytes or a link's target. None for anything else, and for what is too large or cannot be read."""
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(path))
        return path.read_bytes() if stat.S_ISREG(status.st_mode) and status.st_size <= limits.FILE_BYTES else None
    except OSError:
        return None


def head(path: Path) -> bytes:
    """Enough of a regular file to tell what kind it is."""
    try:
        with path.open("rb") as file:
            return file.read(8000)
    except OSError:
        return b""
