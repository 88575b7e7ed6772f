"""The whole run: convene the seats, collect their ballots, deliberate, and save the report."""

import asyncio

from council.ballot import Seat
from council.comparison import compare_verdicts
from council.conversation import UserTurn
from council.errors import SetupError
from council.events import Listener
from council.jobs import Job
from council.report import Report
from council.session import Session, open_session
from council.solver.loop import Solver
from council.solver.reflection import reflect, unmended
from council.tasks import together
from council.text import one_line
from council.voting.grouping import candidates_of
from council.voting.stopping import ENOUGH_COVERAGE, seats_to_add
from council.voting.uncertainty import coverage


async def convene(job: Job, listener: Listener | None = None) -> Report:
    async with open_session(job, listener) as session:
        settings, deliberation = session.settings, session.deliberation
        first = seats_to_add([], 0, settings.seats) if settings.adaptive else settings.seats
        seats = await deliberation.with_untouched_run(lambda: collect(session, range(1, first + 1)))
        while more := await seats_wanted(session, seats):
            seats += await collect(session, range(len(seats) + 1, len(seats) + more + 1))
        candidates = await asyncio.to_thread(candidates_of, seats)
        convened = max(settings.seats, len(seats))
        report = await deliberation.decide(session.run.id, seats, candidates, convened)
        if job.follows:
            report.followup = await compare_verdicts(
                deliberation, job.follows.report(), job.follows.seats(), report, seats
            )
            report.warnings = list(dict.fromkeys(report.warnings + job.warnings))
        report.subfolder, report.replay = job.location.subfolder, job.stand_in is not None
        report.usage = session.budget.spent
        report.warnings += session.roster.cautions + unmended(report.agents)
        session.run.save_report(report)
        return report


async def seats_wanted(session: Session, seats: list[Seat]) -> int:
    """How many more to seat: within N while the outcome can change, and past it while the answers are scattered."""
    settings, left = session.settings, session.settings.seats - len(seats)
    if len(seats) >= settings.most_seats:
        return 0
    candidates = await asyncio.to_thread(candidates_of, seats)
    *_, proof, tally = await session.deliberation.weigh(seats, candidates, max(settings.seats, len(seats)))
    if left > 0 and tally.approaches and proof.could_overturn(tally.approaches[0], left):
        return left
    if left > 0 and (
        more := seats_to_add([approach.votes for approach in tally.approaches], len(seats), settings.seats)
    ):
        return more
    is_scattered = tally.confidence != "HIGH" and coverage(tally.approaches) < ENOUGH_COVERAGE
    if not (is_scattered and candidates and settings.most_seats > settings.seats):
        return 0
    if left > 0 or len(seats) + 1 in session.job.kept or session.budget.affords_extra_seat():
        return 1
    session.job.warnings.append("The answers are scattered, but the cap has no room for another seat.")
    return 0


async def collect(session: Session, numbers: range) -> list[Seat]:
    kept = session.job.kept
    solvers = [session.solver(number, f"agent-{number}", []) for number in numbers if number not in kept]
    for solver in solvers:
        solver.pacer.require_room(UserTurn(text=session.job.prompt))
    seats = kept | {seat.agent.id: seat for seat in await together(_sit(session, solver) for solver in solvers)}
    return [seats[number] for number in numbers]


async def _sit(session: Session, solver: Solver) -> Seat:
    def keep(seat: Seat) -> None:
        paths = [*seat.agent.files_explored, *(change.path for change in seat.changes)]
        seat.seen = session.toolbox.checkout.digests(paths)
        session.run.save_seat(seat)

    try:
        ballot = await solver.solve(session.job.prompt)
        if ballot and session.settings.reflect:
            seat = await reflect(solver, ballot, session.settings.ablation, keep)
        else:
            seat = ballot.cast_by(solver.agent) if ballot else Seat(agent=solver.agent)
    except SetupError:
        raise
    except Exception as error:  # A fault of ours in one seat must not cost the others' ballots.
        problem = f"an internal error ({one_line(repr(error))})"
        seat = Seat(agent=solver.agent.model_copy(update={"status": "failed", "error": problem}))
    keep(seat)
    solver.show(seat.agent.status, seat.agent.key_decision or seat.agent.error or "")
    return seat
