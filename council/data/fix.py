"""A fix: the edits that a solver hands in, and what they do to the files."""

import hashlib
from functools import cached_property

from pydantic import BaseModel, ConfigDict

from council.data.evidence import Script


class Edit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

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


class Fix(BaseModel):
    """The exact bytes of a fix, and the same as a patch. It is stored as a record of its own."""

    changes: list[FileChange] = []
    patch: str = ""
    # Only where `patch` had to be binary, because the lines that it touches are not UTF-8.
    readable_patch: str | None = None
    notes: list[str] = []

    @cached_property
    def id(self) -> str | None:
        if not self.changes:
            return None
        facts = [(c.path, digest(c.before), digest(c.after), c.mode, c.new_mode) for c in self.changes]
        return digest(ascii(facts).encode())[:16]


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
