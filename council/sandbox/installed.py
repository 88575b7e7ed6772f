"""A project that is installed without `-e`. Its tests load that copy, so the fix is put into a duplicate of it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from council.data.fix import FileChange
from council.sandbox.virtualenv import site_packages


def patched_installs(root: Path, prefixes: list[Path], changes: list[FileChange], place: Path) -> dict[Path, Path]:
    """For each installed package or module that the fix changes, a duplicate with the fix in it."""
    folders, duplicates = [folder for prefix in prefixes for folder in site_packages(prefix)], {}
    behind = list(_changes_since_install(root, folders))
    installed_bytes = {change.path: change.before for change in behind}
    changes = behind + [
        each.model_copy(update={"before": installed_bytes.get(each.path, each.before)}) for each in changes
    ]
    for number, (installed, source) in enumerate(_installed_copies(root, folders, changes).items()):
        (duplicate := place / str(number) / installed.name).parent.mkdir(parents=True)
        if installed.is_dir():
            shutil.copytree(installed, duplicate, ignore=shutil.ignore_patterns("__pycache__"))
        for change in (change for change in changes if Path(change.path).is_relative_to(source)):
            target = duplicate / Path(change.path).relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            if change.after is None and installed.is_dir():
                target.unlink(missing_ok=True)
            else:
                target.write_bytes(change.after or b"")
        duplicates[installed] = duplicate
    return duplicates


def _changes_since_install(root: Path, folders: list[Path]) -> Iterator[FileChange]:
    """What brings an installation of this checkout up to date. Installers record where they installed from."""
    for record in (record for folder in folders for record in folder.glob("*.dist-info/direct_url.json")):
        with suppress(OSError, ValueError, KeyError):
            origin = json.loads(record.read_bytes())
            project = Path(unquote(origin["url"].removeprefix("file://"))).resolve()
            if origin.get("dir_info", {}).get("editable") or not project.is_relative_to(root):
                continue
            tops = {line.split(",")[0].split("/")[0] for line in record.with_name("RECORD").read_text().splitlines()}
            for base, top in ((base, top) for base in (project, project / "src") for top in tops - {"..", ""}):
                for source in [base / top] if (base / top).is_file() else (base / top).rglob("*.py"):
                    copy = record.parents[1] / source.relative_to(base)
                    before, after = copy.read_bytes() if copy.exists() else None, source.read_bytes()
                    if before != after:
                        yield FileChange(path=source.relative_to(root).as_posix(), before=before, after=after)


def _installed_copies(root: Path, folders: list[Path], changes: list[FileChange]) -> dict[Path, Path]:
    """Each top-level package or module that has a changed file's name and bytes, with its path in the checkout."""
    found = {}
    for change in (change for change in changes if change.before):
        parts = change.path.split("/")
        for folder, start in ((folder, start) for folder in folders for start in range(len(parts))):
            copy = folder.joinpath(*parts[start:])
            with suppress(OSError):
                if copy.read_bytes() == change.before and copy.resolve() != root / change.path:
                    found[(folder / parts[start]).resolve()] = Path(*parts[: start + 1])
    return found
