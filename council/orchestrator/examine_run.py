"""`council examine`: examines a saved run's ballots, or counts them again without one check."""

import asyncio
from collections.abc import Mapping
from typing import Any

from council.data.events import Listener
from council.data.report import Report
from council.errors import SetupError
from council.orchestrator.decide import Count, count_ballots, while_testing_baseline
from council.orchestrator.examination import counted_again, examine
from council.orchestrator.job import Job
from council.orchestrator.opening import open_session
from council.orchestrator.reporting import finished, verdict_of, write_report
from council.orchestrator.saved_job import job_like, require_live, require_no_review
from council.runs.record import Run
from council.runs.store import Store
from council.settings.endpoints import no_key
from council.settings.sources import Sources
from council.voting.evidence import Evidence
from council.voting.grouping import Group, candidates_of
from council.voting.tally import Tally


async def run_examine(
    store: Store, run: Run, flags: Mapping[str, Any], listener: Listener | None, resumed: bool = False
) -> Report:
    """Makes a new run, on the tree as that run found it. If `resumed`, `run` is such a run that was interrupted."""
    require_no_review(run)
    with store.holding(run):
        job, briefing = _job(store, run, flags), run.header.briefing
        seats = run.seats() if resumed else run.standing_seats()
        source = next(iter(store.matching(run.header.examines or "")), None) if resumed else run
        report = source.report() if source else None
        if not any(seat.fix.id for seat in seats):
            raise SetupError(f"Run {run.id} has no fix to examine. See: council show {run.id}")
        saved, parent = (run, None) if resumed else (None, run)
        title = f"Examining run {run.id}"
        async with open_session(job, listener, title, 0, briefing, saved=saved, examines=parent) as session:
            assert session.run
            session.earlier_checks = report.examination.checks if report and report.examination else []
            if resumed:
                session.carry_over(run)
            else:
                session.run.take_over(run)
            await while_testing_baseline(session, lambda: asyncio.sleep(0))
            convened = max(job.settings.seats if briefing else 0, len(seats))
            known = (_groups(report), report.grouped_by) if report else None
            count = await count_ballots(session, seats, convened, known=known)
            return await write_report(session, await examine(session, count), "debug" if briefing else "vote")


def _job(store: Store, run: Run, flags: Mapping[str, Any]) -> Job:
    job = job_like(store, run, {**flags, "examine": True}, needs_agents=False)
    require_live(job, "Name a model with -m.")
    if not job.settings.named_models:  # A vote that had no judge.
        if not (own := Sources(flags).user_settings()).named_models:
            raise no_key()
        job.settings = job.settings.model_copy(update=own.model_dump(include={"models", "examiner_model", "base_url"}))
    job.seed = run.header.seed
    return job


def _groups(report: Report) -> list[Group]:
    return [Group(each.verdict, each.variants, each.description, each.insight) for each in report.approaches]


def dismiss(store: Store, run: Run, numbers: list[int]) -> Report:
    """Rewrites the run's report. Nothing is run, since the record has every result."""
    with store.holding(run), run.in_use():
        old = run.report()
        if not (examination := old.examination and old.examination.model_copy(deep=True)) or not examination.checks:
            raise SetupError(f"Run {run.id} has no checks to dismiss. To examine it: council examine {run.id}")
        for number in numbers:
            if not 1 <= number <= len(examination.checks):
                raise SetupError(f"There is no check {number}. Run {run.id} has checks 1 to {len(examination.checks)}.")
            examination.checks[number - 1].rejected = "you dismissed it"
        examination.not_examined = None if examination.counted else "no check is left"
        seats, evidence = run.seats(), Evidence(old.testing, old.verification, examination)
        tally = Tally(old.approaches, old.confidence, old.rule)
        count = Count(seats, len(old.agents), candidates_of(seats), _groups(old), old.grouped_by, evidence, tally)
        versions = [version for mending in examination.mendings for version in (mending.draft, *mending.attempts)]
        count = counted_again(count, {version.fix_id: run.fix(version.fix_id) for version in versions})
        new = old.model_copy(update=verdict_of(count, []))
        new.review = old.review and old.review.with_defects_from(new.examination)
        if old.applied and [each.patch for each in new.approaches] != [each.patch for each in old.approaches]:
            raise SetupError(
                f"That would select another fix than the one that is applied. First: council undo {run.id}"
            )
        return finished(new, run)
