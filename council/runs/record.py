"""One run's folder. docs/architecture.md describes the format."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from council.data.ballot import Seat
from council.data.baseline import Baseline
from council.data.conversation import Charge, Conversation, Reply, Turn
from council.data.fix import FileChange, Fix
from council.data.report import AgentReport, Report, RunSummary
from council.data.usage import Usage
from council.errors import SetupError
from council.runs import locks
from council.runs.backlog import Backlog
from council.runs.files import load, save, serialised
from council.runs.transcript import Entry, Header, lines_of_kind, read_transcript
from council.util.files import cannot_write

_LOCK = "lock"


class Applied(BaseModel):
    """A fix that is in the working tree, or is being written or undone."""

    run_id: str
    approach: str
    agent: int
    # The bytes that were written, with any test that was added.
    changes: list[FileChange] = []
    new_folders: list[str] = []
    # The fix of an earlier run that this one took the place of.
    replaced: list[FileChange] = []
    commit: str | None = None


class Run:
    def __init__(self, folder: Path, root: Path | None = None) -> None:
        """`root` is the working tree that the run's fix is applied to."""
        self.folder, self._root = folder, root
        self.id = folder.name
        self.transcript = folder / "transcript.jsonl"
        self.attachments = folder / "attachments"
        self.applied_marker = folder / "applied.json"
        self._report, self._baseline = folder / "report.json", folder / "baseline.json"
        self.backlog = Backlog(self.transcript)
        self._claim: ExitStack | None = None
        self._saved_fixes: dict[str, Fix] = {}

    @property
    def header(self) -> Header:
        return load(Header, self.transcript, first_line=True)

    @property
    def is_finished(self) -> bool:
        return self._report.exists()

    def claim(self) -> ExitStack:
        """Makes this process the run's only writer, until `in_use` ends."""
        if self._claim is None:
            if not (lock := locks.take(self.folder / _LOCK)):
                raise SetupError(f"Run {self.id} is still going on. Wait for it, or stop it with Ctrl-C.")
            self._claim = ExitStack()
            self._claim.callback(lock.release)
        return self._claim

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For adding to a run. To only read one, use `Store.holding`."""
        try:
            claim = self.claim()
        except OSError as error:
            raise SetupError(f"Cannot write in {self.folder}: {error.strerror}. Make it writable.") from None
        with claim:
            try:
                yield
            finally:
                self.backlog.flush()
                self._claim = None

    @property
    def is_running(self) -> bool:
        try:
            return locks.is_taken(self.folder / _LOCK)
        except OSError:
            return True

    def conversation_of(self, agent: int, name: str, with_mending: bool = False) -> Conversation:
        """A seat's conversation up to its ballot, or through its mending, to go on with under another name."""
        header, conversations = read_transcript(self.transcript)
        if not header.briefing or not (turns := conversations.get(f"agent-{agent}")):
            raise SetupError(f"The transcript of agent {agent} is missing, so its conversation cannot go on.")
        mending = conversations.get(f"mend-{agent}", []) if with_mending else []
        return header.briefing.model_copy(update={"name": name, "turns": turns + mending})

    def take_over(self, parent: "Run") -> None:
        """Copies a run's ballots and the conversations behind them. What they cost stays with that run."""
        conversations, report = read_transcript(parent.transcript)[1], parent.report()
        for name, turns in conversations.items():
            role, _, number = name.partition("-")
            if role == "agent" and report.was_asked_to_mend(int(number)):
                turns = turns + conversations.get(f"mend-{number}", [])
            if turns and role in ("agent", "judge"):
                self.record(
                    name, [t.model_copy(update={"usage": Usage()}) if isinstance(t, Reply) else t for t in turns]
                )
        for seat in parent.standing_seats():
            self.save_seat(seat)

    def requests_paid_for(self) -> list[Usage]:
        entries = lines_of_kind(Entry, self.transcript)
        return [turn.usage for entry in entries for turn in entry.turns if isinstance(turn, Reply)]

    def record(self, conversation: str, turns: list[Turn]) -> None:
        """Adds turns to a conversation. With none, that conversation starts afresh."""
        start = b"" if turns else b"\n"  # Ends a line that a killed run left half written.
        self.backlog.add_lines(start + serialised(Entry(conversation=conversation, turns=turns)))

    def record_charge(self, charge: Charge) -> None:
        self.backlog.add_lines(serialised(charge))

    def charges(self) -> list[Charge]:
        return list(lines_of_kind(Charge, self.transcript))

    def discard_if_empty(self) -> None:
        """Removes a run that no model answered, so that it does not hide the latest real one."""
        with suppress(FileNotFoundError):  # It has just been pruned.
            saved = {path.name for path in self.folder.iterdir()} - {self.transcript.name, self._baseline.name, _LOCK}
            if not saved - {self.attachments.name} and not self.requests_paid_for():
                shutil.rmtree(self.folder, ignore_errors=True)

    def save_baseline(self, baseline: Baseline) -> None:
        save(self._baseline, baseline)

    def baseline(self) -> Baseline | None:
        """None for a run of format 1."""
        return load(Baseline, self._baseline) if self._baseline.exists() else None

    def save_fix(self, fix: Fix) -> None:
        if fix.id and fix != self._saved_fixes.get(fix.id):
            self._saved_fixes[fix.id] = fix
            self.backlog.add_file(self.folder / f"fix-{fix.id}.json", serialised(fix, versioned=True))

    def save_seat(self, seat: Seat) -> None:
        for each in filter(None, (seat, seat.draft)):
            self.save_fix(each.fix)
        self.backlog.add_file(self.folder / f"seat-{seat.agent.id}.json", serialised(seat, versioned=True))

    def seats(self) -> list[Seat]:
        return sorted(map(self._load_seat, self.folder.glob("seat-*.json")), key=lambda seat: seat.agent.id)

    def standing_seats(self) -> list[Seat]:
        """The seats of a finished run, with each mended fix in its draft's place."""
        report = self.report()
        return [
            seat.model_copy(update={"agent": agent, "fix": self.fix_of(agent)})
            if agent.patch != seat.agent.patch
            else seat
            for seat in self.seats()
            for agent in [report.agent(seat.agent.id)]
        ]

    def _load_seat(self, path: Path) -> Seat:
        seat = load(Seat, path)
        if any(each.agent.patch and not each.agent.fix_id for each in filter(None, (seat, seat.draft))):
            from council.runs import format1

            return format1.read_seat(path)
        for each in filter(None, (seat, seat.draft)):
            each.fix = self.fix(each.agent.fix_id) if each.agent.fix_id else Fix()
        return seat

    def fix(self, fix_id: str) -> Fix:
        return load(Fix, self.folder / f"fix-{fix_id}.json")

    def fix_of(self, agent: AgentReport) -> Fix:
        if agent.fix_id:
            return self.fix(agent.fix_id)
        from council.runs import format1

        return format1.read_seat(self.folder / f"seat-{agent.id}.json").fix

    def read_applied(self, path: Path) -> Applied:
        from council.runs import format1

        applied = load(Applied, path)
        applied.changes = applied.changes or format1.applied_changes(self.folder, path)
        return applied

    def applied(self) -> Applied | None:
        """What `apply` wrote, unless all of it has left the working tree since, as by `git stash`."""
        if not self.applied_marker.exists():
            return None
        from council.checkout import presence

        applied = self.read_applied(self.applied_marker)
        is_gone = self._root and all(presence.is_absent(self._root, change) for change in applied.changes)
        return None if is_gone else applied

    def save_report(self, report: Report) -> None:
        """If the report, or anything that it rests on, cannot be written, the report is marked as not saved."""
        try:
            if failure := self.backlog.flush():
                raise failure
            save(self._report, report, versioned=False)
        except OSError as error:
            report.saved = False
            report.warnings.append(f"This report is not saved, so keep this copy. {cannot_write(error)}")

    def report(self) -> Report:
        if not self.is_finished:
            raise SetupError(f"Run {self.id} has not finished, so it has no report. If it was stopped: council resume")
        report = load(Report, self._report)
        applied = self.applied()
        report.applied, report.applied_approach = applied is not None, applied.approach if applied else None
        report.applied_agent = applied.agent if applied else None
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
            **report.model_dump(include={"run_id", "kind", "prompt", "confidence", "applied", "replay"}),
        )
