"""`--examine`: the examiner's checks, the author's mending, and the count again."""

import random

from council.agent.loop import NoAnswer
from council.data.ballot import Seat
from council.data.examination import Examination
from council.data.fix import Fix
from council.errors import CouncilError
from council.examiner.examiner import Examiner
from council.orchestrator.decide import Count
from council.orchestrator.mending import Mender
from council.orchestrator.session import Session
from council.util.text import counted, one_line
from council.verify.testing import DistinctFix, distinct_fixes
from council.voting import drafts, tally
from council.voting.evidence import Evidence

_ROUNDS = 2


async def examine(session: Session, count: Count) -> Count:
    """Whatever goes wrong here, the ballots stand, with every result that was found up to then."""
    count, record = with_new_examination(session, count)
    record.vote_picked = next((approach.selected_agent for approach in count.tally.approaches), None)
    mender = Mender(session, count.seats, count.evidence)
    try:
        await _examine_and_mend(session, count, record, mender)
    except CouncilError as error:
        cause = one_line(str(error), 400).rstrip(".")
        if record.counted:
            session.warn(f"The examination ended early: {cause}.")
        else:
            record.not_examined = f"the examiner failed: {cause}"
    record.usage = session.budget.spent_on_examination
    return counted_again(count, mender.fixes)


def with_new_examination(session: Session, count: Count) -> tuple[Count, Examination]:
    assert session.runner and session.roster.examiner
    record = Examination(model=session.roster.examiner.endpoint.name, sandbox=session.runner.sandbox)
    return count._replace(evidence=count.evidence._replace(examination=record)), record


async def _examine_and_mend(session: Session, count: Count, record: Examination, mender: Mender) -> None:
    fixes = [approach for approach in count.tally.approaches if approach.patch]
    if not fixes or (count.tally.winner and not count.tally.approaches[0].patch):
        record.not_examined = "the verdict is no fix, so there is nothing to examine"
        return
    if not any(seat.fix.id and not mender.fails_tests(seat.agent.id) for seat in count.seats):
        await mender.mend(fixes[0].selected_agent)
    now = counted_again(count, mender.fixes)
    if not (candidates := [each for each in distinct_fixes(now.seats) if not now.evidence.strikes(each.agents[0])]):
        record.not_examined = "the tests struck every fix, so there is nothing to examine"
        return
    examiner = await first_examination(session, candidates, record)
    for _ in range(_ROUNDS if record.counted else 0):
        leader = next(approach for approach in counted_again(count, mender.fixes).tally.approaches if approach.patch)
        if not leader.serious_defects or not (fix := await mender.mend(leader.selected_agent)):
            break
        await _examine_mended(session, examiner, fix, record)
        await mender.run_checks()


async def first_examination(session: Session, candidates: list[DistinctFix], record: Examination) -> Examiner:
    """Fills in the record. Raises NoAnswer if the examiner never concludes."""
    assert session.runner
    shown = random.Random(session.job.seed + 1).sample(candidates, len(candidates))
    # The name holds the order, so that a replayed answer is never used for other fixes.
    name = "examiner-" + "-".join(str(each.agents[0]) for each in shown)
    fixes = [each.fix for each in shown]
    examiner = Examiner(name, session.examiner, session.runner, session.job.prompt, fixes, session.emit)
    await examiner.inherit(session.earlier_checks)
    record.checks = examiner.checks
    record.fixes = {agent: each.fix.id or "" for each in candidates for agent in each.agents}
    try:
        await examiner.examine()
    except NoAnswer as error:
        examiner.show("failed", str(error))
        raise
    finally:
        record.steps = examiner.agent.steps
    if not record.counted:
        record.not_examined = "the examiner gave no check that counts"
    examiner.show("done", counted(len(record.counted), "check"))
    return examiner


async def _examine_mended(session: Session, examiner: Examiner, fix: Fix, record: Examination) -> None:
    try:
        await examiner.examine_also(fix)
    except NoAnswer as error:
        session.warn(f"The mended fix was run on the checks, but the examiner did not look at it: {error}.")
    record.steps = examiner.agent.steps
    examiner.show("done", counted(len(record.counted), "check"))


def counted_again(count: Count, fixes: dict[str, Fix]) -> Count:
    """The count with the examination's results, and with each mended fix in its draft's place. `fixes` are by id."""
    evidence, standing = drafts.settled(count.evidence)
    seats = [
        Seat(
            agent=seat.agent.model_copy(update=version.model_dump(exclude={"tests", "checks_known"})),
            fix=fixes[version.fix_id],
        )
        if (version := standing.get(seat.agent.id))
        else seat
        for seat in count.seats
    ]
    return count._replace(seats=seats, evidence=evidence, tally=_tally(count, seats, evidence))


def _tally(count: Count, seats: list[Seat], evidence: Evidence) -> tally.Tally:
    result = tally.count(count.groups, count.candidates, count.convened, evidence, count.grouped_by)
    patches = {seat.agent.id: seat.agent.patch for seat in seats}
    for approach in result.approaches:
        approach.patch = patches[approach.selected_agent]
    return result
