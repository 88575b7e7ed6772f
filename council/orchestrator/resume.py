"""`council resume`: finishes a run, and keeps the ballots that it has paid for."""

from collections.abc import Mapping
from typing import Any

from council.checkout import disk
from council.data.ballot import Seat
from council.data.events import Listener
from council.data.fix import digest
from council.data.report import Report
from council.errors import SetupError
from council.orchestrator.debug import run_council, run_debug
from council.orchestrator.examine_run import run_examine
from council.orchestrator.opening import open_session
from council.orchestrator.replay import load_recording
from council.orchestrator.review import review_change
from council.orchestrator.saved_job import job_like
from council.runs.record import Run
from council.runs.store import Store
from council.util.text import one_line


async def run_resume(
    store: Store, run: Run, restart: bool, flags: Mapping[str, Any], listener: Listener | None
) -> Report:
    header = run.header
    if header.review:
        return await _resume_review(store, run, restart, flags, listener)
    if header.settings.examine and (header.examines or not header.briefing) and not run.is_finished and run.seats():
        return await run_examine(store, run, flags, listener, resumed=True)
    job = job_like(store, run, flags)
    follows = next(iter(store.matching(header.follows or "")), None)
    if restart:
        return await run_debug(job, listener, follows)
    if run.is_finished:
        report = run.report()
        if report.applied or report.ballots == len(report.seated):
            raise SetupError(f"Run {run.id} has finished, so there is nothing to resume. See: council show {run.id}")
        if report.firmness:
            job.warnings.append("This run's challenge was of an earlier count, and is dropped.")
    kept = _paid_ballots(run)
    seen = {pair for seat in kept.values() for pair in seat.seen.items()}
    if changed := sorted({path for path, known in seen if digest(disk.content(store.location.root / path)) != known}):
        raise SetupError(
            f"{one_line(', '.join(changed))} changed since the agents looked, so their ballots cannot be kept.\n"
            f"To ask the same question afresh: council resume {run.id} --restart"
        )
    load_recording(job)
    job.seed, title = header.seed, f"Resuming with {len(kept)} of its ballots kept"
    async with open_session(job, listener, title, job.settings.seats, header.briefing, saved=run) as session:
        assert header.briefing
        session.carry_over(run, len(kept))
        return await run_council(session, header.briefing, kept, follows)


async def _resume_review(
    store: Store, run: Run, restart: bool, flags: Mapping[str, Any], listener: Listener | None
) -> Report:
    """Reviews the change as it was then. A finished review is taken up only if a seat or the examiner failed."""
    job, header = job_like(store, run, flags, needs_agents=False), run.header
    assert header.review
    report = run.report() if run.is_finished else None
    if restart or (report and (report.applied or (report.exit_status != 3 and report.ballots == len(report.agents)))):
        raise SetupError(f"Run {run.id} is a review. To review your change as it is now: council review")
    kept = _paid_ballots(run)
    load_recording(job)
    job.seed, job.review, seats = header.seed, header.review, job.settings.seats if header.briefing else 0
    async with open_session(job, listener, "Resuming a review", seats, header.briefing, saved=run) as session:
        session.carry_over(run, len(kept))
        return await review_change(session, run.fix(header.review.fix_id), header.briefing, kept)


def _paid_ballots(run: Run) -> dict[int, Seat]:
    return {seat.agent.id: seat for seat in run.seats() if seat.agent.status == "voted"}
