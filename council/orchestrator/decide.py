"""From ballots to a count: group the fixes, run them, and tally. Solvers' ballots and patches both come here."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from council.data.ballot import Seat
from council.data.events import StageStarted
from council.data.report import GroupedBy
from council.errors import CouncilError
from council.orchestrator.session import Session
from council.util.tasks import gather_or_cancel
from council.util.text import counted, one_line
from council.voting.evidence import Evidence
from council.voting.grouping import Candidate, Group, candidates_of, group_equivalent
from council.voting.tally import Tally, count

Outcome = TypeVar("Outcome")
Candidates = dict[int, Candidate]
Grouping = tuple[list[Group], GroupedBy]
_HEAD_START_SECONDS = 2


class Count(NamedTuple):
    """`convened` is N, which includes seats that were not needed."""

    seats: list[Seat]
    convened: int
    candidates: Candidates
    groups: list[Group]
    grouped_by: GroupedBy
    evidence: Evidence
    tally: Tally


async def count_ballots(
    session: Session, seats: list[Seat], convened: int, given: Candidates | None = None, known: Grouping | None = None
) -> Count:
    """Counting the same ballots again costs nothing: the judge's answer and the runs' results are kept."""
    candidates = given or await asyncio.to_thread(candidates_of, seats)

    async def grouping() -> Grouping:
        return known or await group(session, candidates)

    both: list[Any] = await gather_or_cancel([grouping(), _run_fixes(session, seats)])
    (groups, grouped_by), evidence = both
    tally, by_votes = (count(groups, candidates, convened, each, grouped_by) for each in (evidence, None))
    if times := _runs_to_confirm(tally, by_votes):
        session.emit(StageStarted("The runs change the verdict, so they are made again"))
        evidence = await _run_fixes(session, seats, times)
        tally = count(groups, candidates, convened, evidence, grouped_by)
    return Count(seats, convened, candidates, groups, grouped_by, evidence, tally)


def _runs_to_confirm(tally: Tally, by_votes: Tally) -> int:
    """How often each tree must be run before its results may change what the votes alone say. 0 if they do not."""
    if tally.winner and (not by_votes.winner or tally.approaches[0].agents != by_votes.approaches[0].agents):
        return 3
    return 2 if tally.confidence != by_votes.confidence else 0


async def group(session: Session, candidates: Candidates) -> Grouping:
    """Joins equivalent fixes, and then lets the judge or embeddings join the distinct ones."""
    groups, key = group_equivalent(candidates), frozenset(candidates)
    method: GroupedBy = session.settings.group or ("judge" if session.settings.judge else "equivalence")
    if method not in _JOINERS or sum(group.verdict == "fix" for group in groups) < 2:
        return groups, "equivalence"
    if key not in session.judged:
        session.judged[key] = await _JOINERS[method](session, groups, candidates)
    return (joined, method) if (joined := session.judged[key]) else (groups, "equivalence")


async def _join_by_judge(session: Session, groups: list[Group], candidates: Candidates) -> list[Group] | None:
    from council.voting.judge import judge

    assert session.roster.judge
    session.emit(StageStarted(f"The judge is grouping {sum(each.verdict == 'fix' for each in groups)} distinct fixes"))
    warning = (
        f"The judge ({session.roster.judge.endpoint.name}) failed, so only equivalent fixes are grouped; "
        "--judge-model names another."
    )
    return await or_warn(
        session, judge(session.job.prompt, groups, candidates, session.job.seed, session.judge), warning
    )


async def _join_by_embeddings(session: Session, groups: list[Group], candidates: Candidates) -> list[Group] | None:
    from council.voting.embeddings import group_by_meaning

    work = asyncio.to_thread(group_by_meaning, groups, candidates)
    return await or_warn(session, work, "Embeddings failed, so only equivalent fixes are grouped.")


_JOINERS = {"judge": _join_by_judge, "embeddings": _join_by_embeddings}


async def or_warn(session: Session, work: Coroutine[Any, Any, Outcome], warning: str) -> Outcome | None:
    """For a step whose failure must not cost the ballots."""
    try:
        async with asyncio.timeout(session.settings.timeout):
            return await work
    except (CouncilError, TimeoutError) as error:
        session.warnings.append(f"{warning} The cause: {one_line(str(error) or 'it timed out', 500)}")
        return None


async def _run_fixes(session: Session, seats: list[Seat], times: int = 1) -> Evidence:
    if not (runner := session.runner):
        return Evidence()
    from council.verify import reproductions, testing

    fixes = testing.distinct_fixes(seats)
    session.emit(StageStarted(f"Running {counted(len(fixes), 'distinct fix')}"))
    tested = await testing.run_fixes(runner, fixes, times) if session.settings.test else None
    verified = await reproductions.verify(runner, seats, fixes, session.job.prompt) if session.settings.verify else None
    session.emit(StageStarted("The runs are done"))
    return Evidence(tested, verified)


async def while_testing_baseline(session: Session, work: Callable[[], Coroutine[Any, Any, Outcome]]) -> Outcome:
    """Does the work while the tests run on the untouched tree, and stops it if they cannot run."""
    if not (runner := session.runner) or not session.settings.test:
        return await work()
    from council.verify import testing

    session.emit(StageStarted("Running the tests on the untouched tree"))
    can_run = asyncio.Event()

    async def check() -> None:
        await testing.run_untouched(runner)
        can_run.set()

    async def after_head_start() -> Outcome:
        with suppress(TimeoutError):
            await asyncio.wait_for(can_run.wait(), _HEAD_START_SECONDS)
        return await work()

    both: list[Any] = await gather_or_cancel([after_head_start(), check()])
    outcome: Outcome = both[0]
    return outcome
