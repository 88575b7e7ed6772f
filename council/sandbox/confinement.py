"""Which sandbox works here, and the command lines of those that confine a copy where it lies."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from council.checkout.location import Location
from council.sandbox import bubblewrap, landlock
from council.sandbox.policy import SERVICES, credential_paths
from council.util.text import one_line

_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"]
# Before this, Landlock forbids moving a file to another folder, which most build tools do.
_LEAST_ABI = 2
_STOPPED_FROM_ABI = {
    "truncating files": landlock.TRUNCATE_ABI,
    "TCP": landlock.TCP_ABI,
    "signals": landlock.SCOPE_ABI,
    "Unix sockets": landlock.UNIX_ABI,
    "UDP": landlock.UDP_ABI,
}


@dataclass(frozen=True)
class Sandbox:
    kind: Literal["bubblewrap", "landlock", "sandbox-exec"] | None
    abi: int = 0
    # Why there is no better one.
    reason: str = ""

    @property
    def name(self) -> str | None:
        """What is in force, as the report says it."""
        if self.kind != "landlock":
            return self.kind
        gaps = ["chmod", *(what for what, since in _STOPPED_FROM_ABI.items() if self.abi < since)]
        return f"Landlock ABI {self.abi}, which does not stop {', '.join(gaps)}"

    @property
    def protects_links(self) -> bool:
        """Whether the file behind a link is safe from being written."""
        return self.abi >= landlock.TRUNCATE_ABI if self.kind == "landlock" else self.kind is not None


def available() -> Sandbox:
    if sys.platform == "darwin":
        done = subprocess.run(
            ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "true"], capture_output=True
        )
        return Sandbox(None, reason="sandbox-exec does not start.") if done.returncode else Sandbox("sandbox-exec")
    if not (complaint := bubblewrap.complaint()):
        return Sandbox("bubblewrap")
    reason = f"bubblewrap does not work ({one_line(complaint)})"
    if (abi := landlock.abi()) >= _LEAST_ABI:
        return Sandbox("landlock", abi, f"{reason}.")
    return Sandbox(None, reason=f"{reason}, and Landlock needs Linux 5.19 or later.")


def command_prefix(
    sandbox: Sandbox, location: Location, place: Path, writable: list[Path], left_out: list[str], network: bool
) -> list[str]:
    """`left_out` are files that the copy lacks, and that must not be read in the checkout itself either."""
    git_dir = location.git_dir.resolve()
    hidden = {*credential_paths(location.root), git_dir / "council", git_dir / "config"}
    hidden |= {location.root / path for path in left_out}
    if sandbox.kind == "sandbox-exec":
        return ["sandbox-exec", "-p", _macos_profile(hidden, writable, network)]
    readable = _all_except(hidden | {Path(os.path.realpath(name)) for name in SERVICES if os.path.exists(name)})
    rules = {"version": sandbox.abi, "readable": readable, "writable": [*map(str, writable), *_DEVICES]}
    (place / "landlock.json").write_text(json.dumps(rules | {"network": network}))
    return [sys.executable, "-I", "-S", landlock.__file__, str(place / "landlock.json")]


def _all_except(hidden: set[Path]) -> list[str]:
    """Landlock can only allow, so this names the siblings along the path to each hidden entry."""
    on_the_way = {folder for path in hidden for folder in path.parents if hidden.isdisjoint([folder, *folder.parents])}
    siblings: set[Path] = set()
    for folder in on_the_way:
        with suppress(OSError):
            siblings.update(folder.iterdir())
    return sorted(map(str, siblings - on_the_way - hidden))


def _macos_profile(hidden: set[Path], writable: list[Path], network: bool) -> str:
    def within(paths: list[Path]) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    # Apple's compilers and xcrun write their caches here, whatever TMPDIR says.
    caches = '(regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)")'
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    rules += [f"(allow file-write* {within([*writable, Path('/dev')])} {caches})"]
    rules += [f"(deny file-read* {within(sorted(hidden))})"]
    if not network:
        rules += ["(deny network*)", f"(allow network* {within(writable)})"]
    return "".join(rules)
