"""One run's folder. docs/architecture.md describes the format."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from council.ballot import FileChange, Seat
from council.conversation import Conversation, Reply, Turn
from council.errors import SetupError
from council.report import Report, RunSummary, Usage
from council.settings import Settings
from council.text import encodable, redacted

FORMAT = 1
_LOCK = "lock"
# What applying a fix depends on, and so is never altered to hide a key.
_EXACT = {"changes", "seen", "path"}
Stored = TypeVar("Stored", bound=BaseModel)


class Header(BaseModel):
    """The first line of a transcript: all that is needed to go on with the run, or to replay it."""

    format: int = FORMAT
    run_id: str
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    prompt: str
    seed: int
    settings: Settings
    subfolder: str = ""
    urls: dict[str, str] = {}
    follows: str | None = None
    briefing: Conversation | None = None


class Entry(BaseModel):
    conversation: str
    turns: list[Turn]


def private(path: str, flags: int) -> int:
    """An `opener` for a file that only the user may read."""
    return os.open(path, flags, 0o600)


def _without_keys(value: object) -> object:
    if isinstance(value, dict):
        return {name: item if name in _EXACT else _without_keys(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_keys(item) for item in value]
    return redacted(value) if isinstance(value, str) else value


def serialised(value: BaseModel) -> bytes:
    def as_json(data: object) -> str:
        # `encodable` is for a file name that is not UTF-8.
        return encodable(json.dumps(data, ensure_ascii=False, separators=(",", ":")))

    text = as_json(data := value.model_dump(mode="json"))
    return (text if redacted(text) == text else as_json(_without_keys(data))).encode() + b"\n"


def save(path: Path, value: BaseModel) -> None:
    """Whole or not at all, and readable only by the user."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    with open(draft, "wb", opener=private) as file:
        file.write(serialised(value))
    os.replace(draft, path)


def load(kind: type[Stored], path: Path, first_line: bool = False) -> Stored:
    try:
        with path.open("rb") as file:
            data = file.readline() if first_line else file.read()
        version = re.match(rb'\{"(?:format|schema)": ?(\d+)', data)
        if version and int(version[1]) > FORMAT:
            raise SetupError(f"{path} was written by a newer council. Upgrade to open it.")
        return kind.model_validate_json(data)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. `council runs` lists the saved runs.") from None
    except ValidationError:
        raise SetupError(f"{path} is damaged, or is not a council record. `council runs` lists the others.") from None


def _entries(path: Path) -> Iterator[Entry]:
    for line in path.read_bytes().split(b"\n")[1:]:
        with suppress(ValidationError):  # The line that was being written when the run was killed.
            yield Entry.model_validate_json(line)


def read_transcript(path: Path) -> tuple[Header, dict[str, list[Turn]]]:
    header = load(Header, path, first_line=True)
    conversations: dict[str, list[Turn]] = {}
    for entry in _entries(path):
        if not entry.turns:
            conversations.pop(entry.conversation, None)
        conversations.setdefault(entry.conversation, []).extend(entry.turns)
    return header, conversations


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.transcript = folder / "transcript.jsonl"
        self.applied_marker = folder / "applied.json"
        self._report = folder / "report.json"

    @property
    def header(self) -> Header:
        return load(Header, self.transcript, first_line=True)

    @property
    def is_finished(self) -> bool:
        return self._report.exists()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A lock that ends with its process, so that nothing is left to clear after a kill."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / _LOCK, timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise SetupError(f"Run {self.id} is still going on. Wait for it, or stop it with Ctrl-C.") from None
        except OSError as error:
            raise SetupError(f"Cannot write in {self.folder}: {error.strerror}. Make it writable.") from None
        try:
            yield
        finally:
            lock.release()

    @property
    def is_running(self) -> bool:
        try:
            with self.in_use():
                return False
        except SetupError:
            return True

    def requests_paid_for(self) -> list[Usage]:
        return [turn.usage for entry in _entries(self.transcript) for turn in entry.turns if isinstance(turn, Reply)]

    def record(self, conversation: str, turns: list[Turn]) -> None:
        """Adds turns to a conversation. With none, that conversation starts afresh."""
        with open(self.transcript, "ab", opener=private) as file:
            file.write(b"\n" * (not turns) + serialised(Entry(conversation=conversation, turns=turns)))

    def discard_if_empty(self) -> None:
        """A run that no model answered, for a bad key say, would only hide the latest real one."""
        saved = {path.name for path in self.folder.iterdir()} - {self.transcript.name, _LOCK}
        if not saved and not self.requests_paid_for():
            shutil.rmtree(self.folder, ignore_errors=True)

    def save_seat(self, seat: Seat) -> None:
        save(self.folder / f"seat-{seat.agent.id}.json", seat)

    def seat(self, number: int) -> Seat:
        return load(Seat, self.folder / f"seat-{number}.json")

    def changes(self, applied: "Applied") -> list[FileChange]:
        script = self.seat(applied.test_agent).reproduction if applied.test_agent else None
        return self.seat(applied.agent).changes + ([FileChange.creating(script)] if script else [])

    def seats(self) -> list[Seat]:
        return sorted((load(Seat, path) for path in self.folder.glob("seat-*.json")), key=lambda s: s.agent.id)

    def save_report(self, report: Report) -> None:
        save(self._report, report)

    def report(self) -> Report:
        if not self.is_finished:
            raise SetupError(f"Run {self.id} has not finished, so it has no report. If it was stopped: council resume")
        report = load(Report, self._report)
        # The marker is the truth about applying: it appears and goes in one step with the change.
        report.applied = self.applied_marker.exists()
        report.applied_approach = load(Applied, self.applied_marker).approach if report.applied else None
        return report

    def summary(self) -> RunSummary:
        try:
            if not self.is_finished:
                return RunSummary(
                    run_id=self.id, state="running" if self.is_running else "interrupted", prompt=self.header.prompt
                )
            report = self.report()
        except SetupError:
            return RunSummary(run_id=self.id, state="damaged")
        return RunSummary(
            state="finished",
            votes=report.approaches[0].votes if report.approaches else 0,
            seats=len(report.agents),
            **report.model_dump(include={"run_id", "prompt", "confidence", "applied", "replay"}),
        )


class Applied(BaseModel):
    """Which fix is in the working tree, or is on its way in or out."""

    run_id: str
    approach: str
    agent: int
    new_folders: list[str] = []
    # Whose reproduction was added as a regression test.
    test_agent: int | None = None
