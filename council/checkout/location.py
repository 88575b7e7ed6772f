"""Finds the checkout that a folder lies in, or makes one."""

import os
from pathlib import Path
from typing import NamedTuple

from council.checkout import disk
from council.checkout.git import Git, GitFailed
from council.errors import SetupError

_IDENTITY = ("-c", "user.name=council demo", "-c", "user.email=demo@example.invalid")


class Location(NamedTuple):
    root: Path
    git_dir: Path
    subfolder: str

    @property
    def common_dir(self) -> Path:
        """The git directory that all worktrees of the repository share."""
        is_linked = (self.git_dir / "commondir").is_file()
        return (self.git_dir.parents[1] if is_linked else self.git_dir).resolve()

    def git_activity(self) -> list[str]:
        """It changes whenever a command such as `git stash` or `git switch` runs."""
        return [disk.stamp(self.git_dir / name) for name in ("HEAD", "index", "index.lock", "logs/HEAD")]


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


def commit_all(folder: Path) -> None:
    """Makes a scratch folder a repository, whatever git settings and hooks the user has."""
    git = Git(folder, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(folder / ".git")})
    git.output("--work-tree=.", "init", "--quiet", "--template=")
    git.output("add", "--all", "--force")
    git.output(*_IDENTITY, "commit", "--quiet", "--message", "Initial import")
