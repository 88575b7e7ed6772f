"""The example projects, each with a bug and a recorded council."""

import os
import shutil
import tempfile
from pathlib import Path

from council.checkout.git import Git
from council.errors import SetupError
from council.text import one_line

_PACKAGE = Path(__file__).parent
_IDENTITY = ("-c", "user.name=council demo", "-c", "user.email=demo@example.invalid")


def folder() -> Path:
    """A wheel carries the examples inside the package; a clone has them beside it."""
    return _PACKAGE / "demos" if (_PACKAGE / "demos").is_dir() else _PACKAGE.parent / "examples"


def recordings() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(folder().glob("*/recording.jsonl"))}


def lay_out(name: str) -> tuple[Path, Path]:
    """A fresh git repository with the example in it, and the example's recording."""
    if name not in recordings():
        raise SetupError(f"There is no example '{one_line(name, 40)}'. Choose from: {', '.join(recordings())}.")
    recording = recordings()[name]
    Git(_PACKAGE)  # Says so if git is missing, before anything is created.
    copy = Path(tempfile.mkdtemp(prefix=f"council-{name}-"))
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(recording.parent / "project", copy, dirs_exist_ok=True, ignore=ignore)
    commit_all(copy)
    return copy, recording


def commit_all(folder: Path) -> None:
    """Makes a scratch folder a repository, whatever git settings, hooks and variables the user has."""
    git, home = Git(folder), str(folder / ".git")
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": home}
    env |= {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": os.path.join(home, "index")}
    git.output("init", "--quiet", "--template=", env=env)
    git.output("add", "--all", "--force", env=env)
    git.output(*_IDENTITY, "commit", "--quiet", "--message", "Initial import", env=env)
