"""Stages one run: a throwaway view of the checkout with a fix in it, and the command line that enters it."""

import glob
import json
import os
import re
import shlex
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from council.ballot import FileChange
from council.checkout.tree import Checkout
from council.verify import policy, redirect, sandbox
from council.verify.copying import Copier


@dataclass
class Stage:
    arguments: list[str]
    cwd: Path
    env: dict[str, str]
    # Where the files that the run writes in the checkout end up, and its temporary folder.
    written: Path
    temporary: Path
    linked_files: dict[str, int] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


class Workspaces:
    """With bubblewrap, the view stands at the checkout's own path. Elsewhere, paths are redirected to it."""

    def __init__(self, checkout: Checkout, scratch: Path, sandbox_name: str | None) -> None:
        self._checkout, self._root, self._sandbox = checkout, checkout.root, sandbox_name
        self.overlays = sandbox_name == "bubblewrap" and sandbox.can_overlay(self._root, scratch / "probe")
        self._caches = sandbox.writable_caches(self._root, scratch) if self.overlays else []
        self.stop = threading.Event()

    def stage(self, place: Path, changes: list[FileChange], command: str, folder: str, network: bool) -> Stage:
        temporary = place / "tmp"
        temporary.mkdir(parents=True)
        env = policy.environment()
        mentioned = " ".join([command, *env.values()])
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
        if self._sandbox and not self._caches:
            env |= {name: str(temporary / name) for name in ("GOCACHE", "UV_CACHE_DIR", "npm_config_cache")}
        if self._sandbox != "bubblewrap":
            return self._redirected(place, changes, command, folder, network, env)
        if self.overlays:
            mounts, written = sandbox.overlay(self._root, place), place / "written"
            _write(self._root, place / "fix", [change for change in changes if change.after is not None])
            deleted = [self._root / change.path for change in changes if change.after is None]
            stale = [cache for change in changes for cache in _bytecode(self._root / change.path)]
            if deleted or stale:
                command = f"rm -f -- {shlex.join(map(str, deleted + stale))} || exit\n{command}"
        else:
            mounts, written = self._mounted_copy(place, changes), place / "copy"
        seen_at = self._root if self.overlays else place / "origin"
        mounts = [*self._caches, "--bind", temporary, temporary, *mounts]
        mounts += sandbox.git_masks(self._checkout.location, seen_at, place)
        prefix = sandbox.bubblewrap(self._root, mounts, mentioned, self._root / folder, network)
        return Stage([*map(str, prefix), "sh", "-c", command], place, env, written, temporary)

    def _copy(self, place: Path, changes: list[FileChange], origin: Path) -> Copier:
        copier = Copier(self._checkout, place / "copy", origin, origin != self._root, self.stop)
        copier.run()
        _write(self._root, place / "copy", changes)
        return copier

    def _mounted_copy(self, place: Path, changes: list[FileChange]) -> list[sandbox.Argument]:
        origin = place / "origin"
        origin.mkdir()
        dependencies = self._copy(place, changes, origin).dependencies
        mounts: list[sandbox.Argument] = ["--ro-bind", self._root, origin, "--bind", place / "copy", self._root]
        for folder in (self._root / name for name in dependencies):
            mounts += ["--ro-bind", folder, folder]
            mounts += [
                part
                for cache in (".cache", ".vite")
                if (folder / cache).is_dir()
                for part in ("--tmpfs", folder / cache)
            ]
        return mounts

    def _redirected(
        self, place: Path, changes: list[FileChange], command: str, folder: str, network: bool, env: dict[str, str]
    ) -> Stage:
        copy, copier = place / "copy", self._copy(place, changes, self._root)
        original = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, _spellings(self._root)))})(?![\w.-])")
        command = original.sub(lambda _: str(copy), command)
        env = {name: original.sub(lambda _: str(copy), value) for name, value in env.items()}
        hook = place / "hook"
        hook.mkdir()
        shutil.copy(redirect.__file__, hook / "sitecustomize.py")
        paths = {"original": str(self._root), "copy": str(copy), "borrowed": copier.dependencies}
        (hook / "redirect.json").write_text(json.dumps(paths))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(hook), env.get("PYTHONPATH")]))
        # A command that sets PYTHONPATH itself would otherwise lose the hook.
        command = re.sub(r"\bPYTHONPATH=", lambda _: f"PYTHONPATH={shlex.quote(str(hook))}{os.pathsep}", command)
        prefix = sandbox.sandbox_exec(self._root, place, network) if self._sandbox else []
        arguments = [*map(str, prefix), "sh", "-c", command] if prefix else ["--shell", command]
        env["PWD"] = str(copy / folder)
        if any((self._root / name / "pyvenv.cfg").exists() for name in copier.dependencies):
            env["UV_NO_SYNC"] = "1"  # `uv run` would point the user's own environment at the copy.
        return Stage(arguments, copy / folder, env, copy, place / "tmp", copier.linked_files, copier.left_out)


def _bytecode(source: Path) -> list[Path]:
    """Some kinds are loaded without a look at their source."""
    return list(source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc")) if source.suffix == ".py" else []


def _spellings(root: Path) -> list[str]:
    """The ways in which a command may name the checkout."""
    paths, here = {root}, Path(os.environ.get("PWD", root))
    paths |= {folder for folder in (here, *here.parents) if folder.resolve() == root}
    homes = {Path.home(), Path.home().resolve()}
    inner = {path.relative_to(home) for path in paths for home in homes if home in path.parents}
    starts = ("~", "$HOME", "${HOME}", '"$HOME"', str(Path.home()))
    return sorted({*map(str, paths), *(f"{start}/{path}" for start in starts for path in inner)}, key=len, reverse=True)


def _write(root: Path, view: Path, changes: list[FileChange]) -> None:
    for change in changes:
        target, original = view / change.path, root / change.path
        if not Path(os.path.realpath(target.parent)).is_relative_to(view):
            raise OSError(0, f"{change.path} lies in a folder that the copy only links to")
        target.unlink(missing_ok=True)
        if change.after is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(change.after)
            target.chmod(change.new_mode or change.mode or 0o644)
            # Python's caches go by the second and the size, so the fix must be clearly newer than what it replaces.
            newer = max(time.time(), original.stat().st_mtime + 2 if original.exists() else 0)
            os.utime(target, (newer, newer))
