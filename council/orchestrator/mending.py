"""Has an author mend its fix: shows it the failures, and runs each fix that it hands in."""

from council.data.ballot import Seat
from council.data.evidence import Check, FixResult
from council.data.examination import Mending, Version
from council.data.fix import Fix
from council.orchestrator.session import Session
from council.solver.mending import ask_to_mend, describe_failures
from council.solver.solver import Solver
from council.util import prompts
from council.verify import matrix, testing
from council.voting import drafts
from council.voting.evidence import Evidence

_TRIES = 3


class Mender:
    """It writes into `evidence.examination`. `fixes` holds every ballot and attempt, by id."""

    def __init__(self, session: Session, seats: list[Seat], evidence: Evidence) -> None:
        assert evidence.examination
        self._session, self._evidence, self._record = session, evidence, evidence.examination
        self._seats = {seat.agent.id: seat for seat in seats}
        self._solvers: dict[int, Solver] = {}
        # For each author, the last fix that it was satisfied with. It may not be the one that stands.
        self._offered: dict[int, Version] = {}
        self.fixes = {seat.fix.id: seat.fix for seat in seats if seat.fix.id}

    def fails_tests(self, agent: int) -> bool:
        result = self._evidence.tests_of(agent)
        return bool(result and result.needs_mending)

    async def run_checks(self) -> None:
        """Completes the matrix: every check on every fix that was examined, or that an author handed in."""
        assert self._session.runner
        attempts = [attempt.fix_id for mending in self._record.mendings for attempt in mending.attempts]
        for checks, ids in ((self._record.checks, self._record.fixes.values()), (self._reproductions, self.fixes)):
            fixes = [self.fixes[fix_id] for fix_id in dict.fromkeys([*ids, *attempts])]
            await matrix.fill(self._session.runner, checks, fixes, self._session.job.prompt)

    async def mend(self, agent: int) -> Fix | None:
        """One round. Returns the new fix, if it does better than the one that stands."""
        if not self._session.may_mend:
            return None
        if not (mending := self._record.mending_of(agent)):
            tests = self._evidence.tests_of(agent)
            self._record.mendings.append(mending := Mending(agent=agent, draft=_version(self._seats[agent], tests)))
        elif mending.declined or mending.error:
            return None
        if agent not in self._solvers:
            self._solvers[agent] = self._session.mender(self._seats[agent].agent)
        elif agent != list(self._solvers)[-1]:
            return None  # Its share has gone to another author.
        solver, before = self._solvers[agent], self._standing(mending)
        await self._ask_until_it_passes(solver, mending, before)
        mending.declined, mending.error = solver.declined, solver.report.error
        after = self._standing(mending)
        solver.show("voted", "its fix stays as it was" if after is before else "it mended its fix")
        if after is before:
            return None
        self._offered[agent] = after
        return self.fixes[after.fix_id]

    async def _ask_until_it_passes(self, solver: Solver, mending: Mending, standing: Version) -> None:
        last = mending.attempts[-1] if mending.attempts else mending.draft
        shown = self._offered.get(mending.agent, standing)
        which = "last_fix" if shown is last else "earlier_fix"
        text = prompts.note("mend", which=prompts.note(which), failures=self._failures(shown, standing))
        reflection = self._seats[mending.agent].agent.reflection
        is_ignored = reflection and reflection.outcome == "ignored" and not mending.attempts
        receipt = prompts.note("draft_stands" if is_ignored else "accepted")
        for _ in range(_TRIES):
            if not (ballot := await ask_to_mend(solver, text, self._record.checks, receipt)):
                return
            solver.show("checking", "its new fix")
            attempt = await self._tried(ballot.cast_by(solver.report), mending)
            if not (failures := self._failures(attempt, standing)):
                return
            text, receipt = "", prompts.note("mend_again", failures=failures)

    async def _tried(self, seat: Seat, mending: Mending) -> Version:
        session, known = self._session, self._evidence.testing
        assert session.runner and session.run and seat.fix.id
        self.fixes[seat.fix.id] = seat.fix
        session.run.save_fix(seat.fix)
        draft = testing.DistinctFix([mending.agent], self.fixes[mending.draft.fix_id])
        tests = await testing.run_new_fix(session.runner, known, draft, seat.fix) if known else None
        mending.attempts.append(attempt := _version(seat, tests))
        attempt.checks_known = len(self._record.checks)
        await self.run_checks()
        return attempt

    @property
    def _reproductions(self) -> list[Check]:
        return self._evidence.verification.reproductions if self._evidence.verification else []

    def _standing(self, mending: Mending) -> Version:
        return drafts.standing_version(mending, drafts.all_checks(self._evidence))

    def _failures(self, version: Version, standing: Version) -> str:
        """What keeps a fix from being good: the checks that matter, and anything that the standing fix passes."""
        checks = [
            check
            for check in drafts.all_checks(self._evidence)
            if not check.rejected and version.fix_id in check.failures
            if standing.fix_id in check.passing_fixes or not (check.minor or check.agent)
        ]
        # Before the examination, it is the tests that are to be mended.
        is_the_task = not self._record.checks and version.tests and not version.tests.passes
        tests = version.tests if is_the_task or drafts.is_worse_on_tests(version.tests, standing.tests) else None
        return describe_failures(version.fix_id, checks, tests, self._session.settings.test)


def _version(seat: Seat, tests: FixResult | None) -> Version:
    return Version(**seat.agent.model_dump(include=set(Version.model_fields)), tests=tests)
