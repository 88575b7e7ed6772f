"""A throwaway view of the baseline with a fix in it, and the command lines that enter it."""

import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from council.checkout.tree import Checkout
from council.data.fix import FileChange
from council.sandbox import bubblewrap, confinement, redirect
from council.sandbox.bubblewrap import Argument
from council.sandbox.confinement import Sandbox
from council.sandbox.environment import Environment, private_caches
from council.sandbox.installed import patched_installs
from council.sandbox.stillness import Stillness
from council.sandbox.views import Views
from council.sandbox.virtualenv import make_stand_in


@dataclass
class Workspace:
    place: Path
    temporary: Path
    # Where our own files go, and where those that a run writes end up. In a copy, they are the same folder.
    files: Path
    written: Path
    left_out: list[str]
    mounts: list[Argument] = field(default_factory=list)
    first_line: str = ""
    # Without bubblewrap: folders of the user's, and what takes the place of each in commands and variables.
    replaced: dict[Path, Path] = field(default_factory=dict)
    # An overlay shows the user's own files, so a run is valid only if none has changed by its end.
    stillness: Stillness | None = None


class Launch(NamedTuple):
    arguments: list[str]
    cwd: Path
    env: dict[str, str]


class Workspaces:
    """With bubblewrap, the view stands at the checkout's own path. Elsewhere, paths are redirected to it."""

    def __init__(self, checkout: Checkout, sandbox: Sandbox, temporaries: Path, warnings: list[str]) -> None:
        self._checkout, self._root, self._sandbox, self._temporaries = checkout, checkout.root, sandbox, temporaries
        self.environment, self.views = Environment(checkout.location), Views(checkout, sandbox.protects_links, warnings)
        self._mounts = sandbox.kind == "bubblewrap"
        self.overlays = self._mounts and bubblewrap.can_overlay(self._root, checkout.scratch / "probe")
        self._cache_mounts = bubblewrap.writable_caches(self._root, checkout.scratch) if self.overlays else []
        (caches := checkout.scratch / "caches").mkdir(exist_ok=True)
        self._caches = caches
        self._cache_variables = private_caches(caches) if sandbox.kind and not self._cache_mounts else {}

    def create(self, place: Path, changes: list[FileChange], left_out: list[str]) -> Workspace:
        for folder in (place / "builds", temporary := self._temporaries / f"t{place.name}"):
            folder.mkdir(parents=True)
        workspace = Workspace(place, temporary, place / "copy", place / "copy", left_out)
        installs = patched_installs(
            self._root, self.environment.python_prefixes, self.views.for_installs(changes), place / "installed"
        )
        changes = [*changes, *(FileChange(path=path, before=None, after=None) for path in left_out)]
        if not self._mounts:
            self._redirected_copy(workspace, changes, installs)
            return workspace
        if self.overlays:
            workspace.stillness, workspace.mounts = Stillness(self._checkout), bubblewrap.overlay(self._root, place)
            workspace.files, workspace.written = place / "fix", place / "written"
            workspace.first_line = self.views.layer(workspace.files, changes, place / "builds")
        else:
            self._mounted_copy(workspace, changes)
        workspace.mounts += [part for old, new in installs.items() for part in ("--bind", new, old)]
        seen_at = self._root if workspace.stillness else place / "origin"
        workspace.mounts += bubblewrap.git_masks(self._checkout.location, seen_at, place)
        return workspace

    def _mounted_copy(self, workspace: Workspace, changes: list[FileChange]) -> None:
        (origin := workspace.place / "origin").mkdir()
        workspace.mounts = ["--ro-bind", self._root, origin, "--bind", workspace.files, self._root]
        for folder in (self._root / name for name in self.views.copy(workspace.files, changes, origin, None)):
            workspace.mounts += ["--ro-bind", folder, folder]
            for cache in (folder / ".cache", folder / ".vite"):
                workspace.mounts += ["--tmpfs", cache] if cache.is_dir() else []

    def _redirected_copy(self, workspace: Workspace, changes: list[FileChange], installs: dict[Path, Path]) -> None:
        root, copy, hook = self._root, workspace.files, workspace.place / "hook"
        borrowed = [root / name for name in self.views.copy(copy, changes, root, self.environment.outer_node_modules)]
        outside = [prefix for prefix in self.environment.python_prefixes if not prefix.is_relative_to(root)]
        stand_ins = {folder: copy / folder.relative_to(root) for folder in borrowed}
        stand_ins |= {folder: workspace.place / f"venv{number}" for number, folder in enumerate(outside)}
        for original, target in stand_ins.items():
            if (original / "pyvenv.cfg").is_file():
                make_stand_in(original, target, hook, self._sandbox.protects_links)
                workspace.replaced[original] = target
        workspace.replaced[root] = copy
        hook.mkdir()
        shutil.copy(redirect.__file__, hook / "sitecustomize.py")
        moves = [*installs.items(), *((folder, folder) for folder in borrowed), (root, copy)]
        protected = [folder.resolve() for folder in workspace.replaced]
        (hook / "redirect.json").write_text(json.dumps({"moves": moves, "protected": protected}, default=str))

    def launch(self, workspace: Workspace, command: str, folder: str, network: bool) -> Launch:
        builds, temporary = workspace.place / "builds", workspace.temporary
        env, writable = self.environment.variables(builds), [builds, self._caches, temporary]
        mentioned = " ".join([command, *(value for name, value in env.items() if str(builds) not in value)])
        for old, new in workspace.replaced.items():
            pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, _ways_to_name(old)))})(?![\w.-])")
            text = str(new).replace("\\", "\\\\")
            command, env = pattern.sub(text, command), {name: pattern.sub(text, value) for name, value in env.items()}
        env |= self._cache_variables | dict.fromkeys(
            ("TMPDIR", "TEMP", "TMP"), "/tmp" if self._mounts else str(temporary)
        )
        if self._mounts:
            mounts = [*self._cache_mounts, *(part for path in writable for part in ("--bind", path, path))]
            mounts += workspace.mounts
            prefix = bubblewrap.command_line(self._root, temporary, mounts, mentioned, self._root / folder, network)
            return Launch([*map(str, prefix), "sh", "-c", workspace.first_line + command], workspace.place, env)
        hook, cwd = workspace.place / "hook", workspace.files / folder
        env |= {"PYTHONPATH": os.pathsep.join(filter(None, [str(hook), env.get("PYTHONPATH")])), "PWD": str(cwd)}
        # A command that sets PYTHONPATH itself would otherwise lose the hook.
        command = re.sub(r"\bPYTHONPATH=", lambda _: f"PYTHONPATH={shlex.quote(str(hook))}{os.pathsep}", command)
        if not self._sandbox.kind:
            return Launch(["--shell", command], cwd, env)
        # Java ignores TMPDIR.
        env["JAVA_TOOL_OPTIONS"] = f'{env.get("JAVA_TOOL_OPTIONS", "")} "-Djava.io.tmpdir={temporary}"'.strip()
        writable.append(workspace.place)
        confined = confinement.command_prefix(
            self._sandbox, self._checkout.location, workspace.place, writable, workspace.left_out, network
        )
        return Launch([*confined, "sh", "-c", command], cwd, env)


def _ways_to_name(root: Path) -> list[str]:
    """The ways in which a command may name a folder."""
    paths, here = {root}, Path(os.environ.get("PWD", root))
    paths |= {folder for folder in (here, *here.parents) if folder.resolve() == root}
    homes = {Path.home(), Path.home().resolve()}
    inner = {path.relative_to(home) for path in paths for home in homes if home in path.parents}
    starts = ("~", "$HOME", "${HOME}", '"$HOME"', str(Path.home()))
    return sorted({*map(str, paths), *(f"{start}/{path}" for start in starts for path in inner)}, key=len, reverse=True)
