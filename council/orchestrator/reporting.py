"""Builds a run's report from its count, and saves it."""

import asyncio
import time
from typing import Any

from council.checkout.repository import current_position
from council.checkout.tree import Checkout
from council.data.events import StageStarted
from council.data.report import AgentReport, FollowUp, Kind, Report
from council.data.review import Review
from council.errors import Refused, SetupError
from council.orchestrator.decide import Count, or_warn
from council.orchestrator.session import Session
from council.runs.record import Run
from council.solver.reflection import reflection_warnings
from council.source import diffs, reversibility
from council.source.paths import essential
from council.source.secrets import holds_key
from council.util.text import counted, one_line
from council.voting.calibration import Calibration, user_calibration
from council.voting.uncertainty import assess

_MOST_PROBES = 2


async def write_report(
    session: Session, count: Count, kind: Kind, followup: FollowUp | None = None, review: Review | None = None
) -> Report:
    checkout, agents = session.checkout, [seat.agent for seat in count.seats]
    await _probe_variants(session, count)
    movement = await asyncio.to_thread(_movement, checkout) if checkout and not review else []
    verdict = verdict_of(count, session.warnings)
    report = Report(
        run_id=session.run_id,
        kind=kind,
        saved=session.run is not None,
        replay=session.job.stand_in is not None,
        prompt=session.job.prompt,
        subfolder=checkout.location.subfolder if checkout else "",
        baseline=checkout.repository.position if checkout else None,
        checkout_moved=bool(movement),
        followup=followup,
        review=review,
        usage=session.budget.spent,
        seconds=round(time.monotonic() - session.started, 2),
        warnings=list(dict.fromkeys([*session.warnings, *movement, *_warnings(count), *reflection_warnings(agents)])),
        **verdict,
    )
    return finished(report, session.run)


def verdict_of(count: Count, warnings: list[str]) -> dict[str, Any]:
    """The fields of a report that follow from the count."""
    tally, agents = count.tally, [seat.agent for seat in count.seats]
    for approach in tally.approaches:
        approach.holds_secret = holds_key(approach.patch)
    uncertainty = assess(tally.approaches, count.candidates, len(agents), _calibration(warnings))
    winning = next((a.diff for a in agents if tally.winner and a.id == tally.approaches[0].selected_agent), "")
    unneeded = [AgentReport(id=n, error="It was not needed.") for n in range(len(agents) + 1, count.convened + 1)]
    return {
        "confidence": tally.confidence,
        "winner": tally.winner,
        "rule": tally.rule,
        "approaches": tally.approaches,
        "agents": agents + unneeded,
        "seats_saved": len(unneeded),
        "uncertainty": uncertainty,
        "decision": reversibility.decide(winning, uncertainty.band) if winning else None,
        "grouped_by": count.grouped_by,
        "testing": count.evidence.testing,
        "verification": count.evidence.verification,
        "examination": count.evidence.examination,
    }


def finished(report: Report, run: Run | None) -> Report:
    if report.decision and (advice := report.advice):
        report.decision.advice = advice
    if run:
        run.save_report(report)
    return report


def _warnings(count: Count) -> list[str]:
    approaches = count.tally.approaches
    warnings = [
        f"The patch of {approach.label} holds a key, which its saved copy hides. `council apply` is exact."
        for approach in approaches
        if approach.holds_secret
    ]
    if ignored := _ignored_in_grouping(count):
        warnings.append(
            f"Fixes were compared without their tests, docs and scratch files: {one_line(', '.join(ignored))}."
        )
    warnings += count.evidence.warnings
    if approaches:
        warnings += count.evidence.unmended_tests_warning(approaches[0])
    if len(count.candidates) < len(count.seats):
        warnings.append(f"Only {len(count.candidates)} of {len(count.seats)} seats handed in a ballot.")
    return warnings


def _ignored_in_grouping(count: Count) -> list[str]:
    ignored: set[str] = set()
    for seat in (seat for seat in count.seats if seat.agent.patch and len(count.candidates) > 1):
        if seat.changes:
            texts = {change.path: (change.after or b"").decode(errors="replace") for change in seat.changes}
            ignored |= texts.keys() - essential(texts, {each.path for each in seat.changes if each.before is None})
        else:
            files = diffs.parse(seat.agent.diff)
            ignored |= {file.path for file in files} - {file.path for file in diffs.essential_files(files)}
    return sorted(ignored)


def _movement(checkout: Checkout) -> list[str]:
    """A warning if the checkout is no longer as the run found it."""
    then = checkout.repository.position
    try:
        now, paths = current_position(checkout.repository.git), sorted(checkout.tree.moved())
    except Refused:
        return ["git can no longer read the checkout. This report is about the tree as the run found it."]
    facts = []
    if now != then:
        facts.append(f"it went from {then} to {now}" if not then.is_on_same_branch(now) else "it is at another commit")
    if paths := [path for path in paths if not checkout.is_hidden(path)]:
        more = f" and {counted(len(paths) - 3, 'other file')}" if paths[3:] else ""
        facts.append(f"{one_line(', '.join(paths[:3]))}{more} changed")
    ending = "This report is about the tree as the run found it."
    return [f"The checkout has moved since the run began: {', and '.join(facts)}. {ending}"] if facts else []


def _calibration(warnings: list[str]) -> Calibration | None:
    try:
        return user_calibration()
    except SetupError as error:
        warnings.append(f"The shipped calibration was used: {error}")
        return None


async def _probe_variants(session: Session, count: Count) -> None:
    if session.settings.examine or not (session.runner and count.evidence.verification and count.grouped_by == "judge"):
        return
    from council.verify import probes

    split = sorted((group for group in count.groups if len(group.variants) > 1), key=lambda group: -len(group.agents))
    seats = {seat.agent.id: seat for seat in count.seats}
    for group in split[:_MOST_PROBES]:
        session.emit(StageStarted("Probing the inputs on which the variants differ"))
        work = probes.probe(session.runner, session.job.prompt, group.variants, seats, session.judge)
        if probe := await or_warn(session, work, "The variants were not probed."):
            count.evidence.verification.probes.append(probe)
