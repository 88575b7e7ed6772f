"""What a seat hands in, and what that would do to the files."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from council.evidence import Script
from council.report import AgentReport


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    old: str = ""
    new: str | None = None
    delete: bool = False


class FileChange(BaseModel):
    """One file's bytes before and after a fix. None means that there is no such file."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    new_mode: int | None = None

    @classmethod
    def creating(cls, script: Script) -> "FileChange":
        return cls(path=script.path, before=None, after=script.content.encode())

    def reversed(self) -> "FileChange":
        modes = (self.new_mode, self.mode) if self.new_mode is not None else (self.mode, None)
        return FileChange(path=self.path, before=self.after, after=self.before, mode=modes[0], new_mode=modes[1])


class Seat(BaseModel):
    """How one seat ended: its part of the report, and the exact bytes of its fix."""

    agent: AgentReport
    changes: list[FileChange] = []
    reproduction: Script | None = None
    # The ballot that reflection replaced.
    draft: "Seat | None" = None
    # A digest of each file that the ballot rests on.
    seen: dict[str, str] = {}

    def changed_since(self, root: Path) -> list[str]:
        return [path for path, known in self.seen.items() if digest(_on_disk(root / path)) != known]


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def _on_disk(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None
