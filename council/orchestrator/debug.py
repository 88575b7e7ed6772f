"""`council debug`: collect the ballots, count them, and report."""

from council.data.ballot import Seat
from council.data.conversation import Conversation
from council.data.events import Listener
from council.data.report import Report
from council.orchestrator.decide import count_ballots, while_testing_baseline
from council.orchestrator.job import Job
from council.orchestrator.opening import open_session
from council.orchestrator.replay import load_recording
from council.orchestrator.reporting import write_report
from council.orchestrator.seating import collect_ballots
from council.orchestrator.session import Session
from council.runs.record import Run
from council.solver.briefing import solver_briefing
from council.util import extras


async def run_debug(job: Job, listener: Listener | None = None, follows: Run | None = None) -> Report:
    load_recording(job)
    if job.settings.group:
        extras.require("embeddings", "--group embeddings")
    seats, materials = job.settings.seats, job.materials
    briefing = solver_briefing(job.settings, job.store.location.subfolder, materials.attachment_names, materials.also)
    async with open_session(job, listener, f"Council of {seats}", seats, briefing, follows) as session:
        return await run_council(session, briefing, {}, follows)


async def run_council(session: Session, briefing: Conversation, kept: dict[int, Seat], follows: Run | None) -> Report:
    """`kept` are ballots that an interrupted run has already paid for."""
    seats = await while_testing_baseline(session, lambda: collect_ballots(session, briefing, kept))
    count = await count_ballots(session, seats, max(session.settings.seats, len(seats)))
    if session.settings.examine:
        from council.orchestrator.examination import examine

        count = await examine(session, count)
    if follows:
        from council.orchestrator.comparison import compare_verdicts

        return await write_report(session, count, "debug", await compare_verdicts(session, follows, count))
    return await write_report(session, count, "debug")
