"""A case: a bug report, the code that it is about, and the right answer."""

import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from council.checkout.location import commit_all
from council.data.report import Verdict
from council.errors import SetupError
from council.evaluation.reading import text_of, validated
from council.util.text import last_line, one_line

Requirement = Annotated[str, Field(pattern=r"^\w[\w.\[\],=<>!~+-]*$")]
_BUILD_SECONDS = 600


class Facts(BaseModel):
    expect: Verdict
    package: Requirement | None = None
    version: Requirement | None = None
    requires: list[Requirement] = []


class Case(BaseModel):
    """All of it by value, so that a worker needs no shared disk."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    facts: Facts
    prompt: str
    check: str | None
    recorded: str | None
    project: dict[str, bytes]
    executables: list[str] = []
    links: dict[str, str] = {}
    empty_folders: list[str] = []

    @property
    def digest(self) -> str:
        # Cached results were paid for, so a case with none of these keeps its digest.
        unused = {name for name in ("executables", "links", "empty_folders") if not getattr(self, name)}
        return hashlib.sha256(self.model_dump_json(exclude=unused).encode()).hexdigest()

    def build(self, folder: Path) -> None:
        """Makes a repository with only the code: solvers never see the check or the expected verdict."""
        folder.mkdir()
        if self.facts.package:
            self._install(folder)
        for name, content in self.project.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        for name in self.empty_folders:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name in self.executables:
            (folder / name).chmod(0o755)
        for name, target in self.links.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(target)
        commit_all(folder)

    def _install(self, folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--disable-pip-version-check"]
        installer = pip if find_spec("pip") else ["uv", "pip", "install", "--python", sys.executable]
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--target", str(folder)]
        wanted = [f"{self.facts.package}=={self.facts.version}", *self.facts.requires]
        if not shutil.which(installer[0]):
            raise SetupError("Building a case takes pip or uv. Install either.")
        done = subprocess.run([*installer, *options, *wanted], capture_output=True, text=True, timeout=_BUILD_SECONDS)
        if done.returncode:
            raise SetupError(f"Cannot install {wanted[0]}: {one_line(last_line(done.stderr))}")
        for extra in [*folder.glob("*.dist-info"), *folder.glob("bin")]:
            shutil.rmtree(extra)
        (folder / ".lock").unlink(missing_ok=True)


def read_cases(folder: Path) -> list[Case]:
    found = sorted(path.parent for path in [*folder.glob("case.json"), *folder.glob("*/case.json")])
    if not found:
        raise SetupError(f"{folder} holds no cases. Each is a folder with a case.json, as in examples/cases.")
    return [_read(path) for path in found]


def _read(folder: Path) -> Case:
    facts = validated(Facts, text_of(folder / "case.json"), str(folder / "case.json"))
    check, recorded = (
        text_of(path) if path.exists() else None for path in (folder / "check.py", folder / "recorded.json")
    )
    files, links, empty_folders = _contents(folder / "project")
    if facts.expect == "fix" and check is None:
        raise SetupError(f"{folder} expects a fix but has no check.py. Add one that exits 0 only on a true fix.")
    if not files and not (facts.package and facts.version):
        raise SetupError(f"{folder} has no code. Give `package` and `version` in case.json, or a folder `project`.")
    return Case(
        name=folder.resolve().name,
        facts=facts,
        prompt=text_of(folder / "prompt.txt"),
        check=check,
        recorded=recorded,
        project={name: path.read_bytes() for name, path in files.items()},
        executables=[name for name, path in files.items() if path.stat().st_mode & 0o100],
        links=links,
        empty_folders=empty_folders,
    )


def _contents(project: Path) -> tuple[dict[str, Path], dict[str, str], list[str]]:
    """Files, links and empty folders. A link to a file outside the project becomes that file."""
    root = project.resolve()
    files, links, empty_folders = {}, {}, []
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root).as_posix()
        if ".git" in name.split("/"):
            continue
        if path.is_symlink() and (target := Path(os.path.realpath(path))).is_relative_to(root):
            links[name] = os.path.relpath(target, path.parent)
        elif path.is_file():
            files[name] = path
        elif path.is_symlink():
            raise SetupError(f"{project / name} is a link out of the project. Copy in what it points to, or remove it.")
        elif path.is_dir() and not any(path.iterdir()):
            empty_folders.append(name)
    return files, links, empty_folders
