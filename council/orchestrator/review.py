"""`council review`: seats debug the code without the user's change, and the examiner gets it as one more candidate."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council.checkout.change import Change, change_in_patch, change_in_tree
from council.checkout.location import find_checkout
from council.data.ballot import Seat
from council.data.conversation import Conversation
from council.data.events import Listener, StageStarted
from council.data.fix import Fix
from council.data.report import AgentReport, Report, Variant
from council.data.review import CHANGE, Review
from council.errors import CouncilError, SetupError
from council.orchestrator.decide import Count, count_ballots, group, while_testing_baseline
from council.orchestrator.examination import counted_again, first_examination, with_new_examination
from council.orchestrator.job import Job, check_prompt, settings_at
from council.orchestrator.opening import open_session
from council.orchestrator.replay import load_recording
from council.orchestrator.reporting import write_report
from council.orchestrator.seating import collect_ballots
from council.orchestrator.session import Session
from council.settings.endpoints import seat_endpoints
from council.settings.sources import Sources, Values
from council.solver.briefing import solver_briefing
from council.source.globs import literal
from council.util.text import encodable, one_line
from council.verify import testing
from council.voting.grouping import Candidate, Group, candidates_of

_NO_PROMPT = 'Say what the change is meant to fix: council review "what happened, and what you expected"'


@dataclass
class ReviewJob(Job):
    """With no `patch`, the change is the working tree against its merge base with `settings.base`."""

    patch: str | None = None
    examine_only: bool = False
    # False for the bot, which never runs a pull request's code.
    runs_code: bool = True


def prepare_review(
    prompt: str,
    repo: Path,
    flags: Mapping[str, Any],
    patch: str | None = None,
    examine_only: bool = False,
    request: tuple[Values, str] | None = None,
    hidden: tuple[Path, ...] = (),
) -> ReviewJob:
    """`hidden` are files that the command was given, such as the patch, which may lie in the checkout."""
    if patch is not None and flags.get("base"):
        raise SetupError("Give --base or --patch, not both.")
    if examine_only and flags.get("agents"):
        raise SetupError("--examine-only seats no agents. Leave out -n.")
    if not prompt.strip() and not examine_only:
        raise SetupError(f"{_NO_PROMPT}\nCommit messages would give the fix away, so only --examine-only takes them.")
    sources = Sources(flags, prompt)
    seat_endpoints(sources.user_settings())
    location = find_checkout(repo)
    settings, warnings = settings_at(location, sources, request)
    inside = [
        path.resolve().relative_to(location.root) for path in hidden if path.resolve().is_relative_to(location.root)
    ]
    settings = settings.model_copy(update={"exclude": [*settings.exclude, *(literal(p.as_posix()) for p in inside)]})
    return ReviewJob(encodable(prompt), settings, location, warnings, patch=patch, examine_only=examine_only)


async def run_review(job: ReviewJob, listener: Listener | None = None) -> Report:
    load_recording(job)
    change = await asyncio.to_thread(_change, job)
    if change.submodules and not job.examine_only:
        raise SetupError(
            f"The submodule {one_line(change.submodules[0])} has changed too, and the agents would see that.\n"
            f"Hide it with --exclude, give --examine-only, or review it from inside."
        )
    job.prompt = job.prompt if job.prompt.strip() else encodable(change.messages)
    if not job.prompt.strip():
        raise SetupError(_NO_PROMPT)
    check_prompt(job.prompt)
    unused = {"base": None, "apply": None, "group": None, "max_agents": None, "adaptive": False, "verify": False}
    given = {"examine": job.runs_code, "mend": False, "test": job.settings.test if job.runs_code else None}
    given["judge"] = job.settings.judge and not job.examine_only
    job.settings, job.baseline = job.settings.model_copy(update=unused | given), change.baseline
    job.warnings += change.warnings
    job.review = Review(
        fix_id=change.fix.id or "",
        is_in_tree=job.patch is None,
        has_seats=not job.examine_only,
        replaceable=change.replaceable,
    )
    seats = 0 if job.examine_only else job.settings.seats
    briefing = (
        solver_briefing(job.settings, job.store.location.subfolder, job.materials.attachment_names) if seats else None
    )
    title = f"A review by a council of {seats}" if seats else "A review by the examiner alone"
    async with open_session(job, listener, title, seats, briefing) as session:
        return await review_change(session, change.fix, briefing, {})


def _change(job: ReviewJob) -> Change:
    if job.patch is not None:
        return change_in_patch(job.store.location, job.settings.exclude, job.patch)
    return change_in_tree(job.store.location, job.settings.exclude, job.settings.base or "HEAD")


async def review_change(session: Session, fix: Fix, briefing: Conversation | None, kept: dict[int, Seat]) -> Report:
    """`kept` are ballots that an interrupted run has already paid for."""
    assert session.run and session.job.review
    review = session.job.review.model_copy(update=fix.model_dump(include={"patch", "readable_patch"}))
    session.run.save_fix(fix)

    async def ballots() -> list[Seat]:
        return await collect_ballots(session, briefing, kept) if briefing else []

    own = testing.DistinctFix([CHANGE], fix)
    runner = session.runner if session.settings.test else None
    if runner and await testing.needs_the_change(runner, own):
        session.settings = session.settings.model_copy(update={"test": None})
    seats = await while_testing_baseline(session, ballots)
    count, review.agreeing = await _count_beside_change(session, seats, fix)
    fixes = testing.distinct_fixes(seats)
    if runner:
        session.emit(StageStarted("Running the tests on your change"))
        review.tests = await testing.run_change(runner, fixes, own) if session.settings.test else None
        review.own_tests = await testing.run_own_tests(runner, own)
    if session.settings.examine:
        standing = [each for each in fixes if not count.evidence.strikes(each.agents[0])]
        count = await _examined(session, count, standing, own)
    return await write_report(session, count, "review", review=review.with_defects_from(count.evidence.examination))


async def _count_beside_change(session: Session, seats: list[Seat], fix: Fix) -> tuple[Count, list[int]]:
    """The change is grouped with the ballots, but gets no vote. Also returns the seats that share its approach."""
    own = Seat.voting(AgentReport(id=CHANGE, verdict="fix"), fix)
    candidates = await asyncio.to_thread(candidates_of, [own, *seats])
    # The change comes with no explanation, so the judge gets none for any fix.
    unexplained = {"root_cause": None, "key_decision": None}
    blind = {
        n: Candidate(each.agent.model_copy(update=unexplained), each.fingerprint) for n, each in candidates.items()
    }
    groups, grouped_by = await group(session, blind)
    of_seats = [rest for each in groups if (rest := _without_change(each)).variants]
    del candidates[CHANGE]
    count = await count_ballots(session, seats, len(seats), candidates, (of_seats, grouped_by))
    return count, next(_without_change(each).agents for each in groups if CHANGE in each.agents)


def _without_change(whole: Group) -> Group:
    variants = [Variant(agents=[n for n in v.agents if n != CHANGE], differs_on=v.differs_on) for v in whole.variants]
    return whole._replace(variants=[variant for variant in variants if variant.agents])


async def _examined(
    session: Session, count: Count, fixes: list[testing.DistinctFix], own: testing.DistinctFix
) -> Count:
    count, record = with_new_examination(session, count)
    is_new = all(each.fix.id != own.fix.id for each in fixes)
    try:
        await first_examination(session, [*fixes, own] if is_new else fixes, record)
    except CouncilError as error:
        record.not_examined = f"the examiner failed: {one_line(str(error), 400).rstrip('.')}"
    record.fixes.pop(CHANGE, None)
    record.usage = session.budget.spent_on_examination
    return counted_again(count, {})
