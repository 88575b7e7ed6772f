"""Which of an author's fixes stands after mending. It follows from the results alone, so a run can be counted again."""

from council.data.evidence import Check, FixResult
from council.data.examination import Mending, Version
from council.voting.evidence import Evidence


def improves(new: Version, old: Version, checks: list[Check]) -> bool:
    """It must pass all that the old fix passes, and something more that matters."""
    # A minor check that its author could not know of must not bring back a defect that matters.
    counted = [c for at, c in enumerate(checks) if not c.rejected and not (c.minor and at >= new.checks_known)]
    loses = any(old.fix_id in check.passing_fixes and new.fix_id not in check.passing_fixes for check in counted)
    gains = any(old.fix_id in c.failures and new.fix_id in c.passing_fixes and not c.minor for c in counted)
    mends_tests = bool(old.tests and new.tests and old.tests.needs_mending and new.tests.passes)
    return (gains or mends_tests) and not loses and not is_worse_on_tests(new.tests, old.tests)


def is_worse_on_tests(new: FixResult | None, old: FixResult | None) -> bool:
    if not new or not old:
        return False
    if (
        new.struck
        or (new.needs_mending and not old.needs_mending)
        or (old.outcome == "fixed" and new.outcome != "fixed")
    ):
        return True
    return not set(old.now_passing) <= set(new.now_passing)


def standing_version(mending: Mending, checks: list[Check]) -> Version:
    standing = mending.draft
    for attempt in mending.attempts:
        if improves(attempt, standing, checks):
            standing = attempt
    return standing


def all_checks(evidence: Evidence) -> list[Check]:
    reproductions = evidence.verification.reproductions if evidence.verification else []
    return [*(evidence.examination.checks if evidence.examination else []), *reproductions]


def settled(evidence: Evidence) -> tuple[Evidence, dict[int, Version]]:
    """The evidence as it is for the fixes that stand, and the standing fix of each author who was asked to mend."""
    assert evidence.examination
    testing, examination = evidence.testing, evidence.examination.model_copy(deep=True)
    verification = evidence.verification.model_copy(deep=True) if evidence.verification else None
    checks = all_checks(Evidence(testing, verification, examination))
    standing = {mending.agent: standing_version(mending, checks) for mending in examination.mendings}
    for mending in examination.mendings:
        agent, version = mending.agent, standing[mending.agent]
        if agent in examination.fixes or version is not mending.draft:
            examination.fixes[agent] = version.fix_id
        if testing and version.tests:
            testing = testing.with_result(agent, version.tests)
        if verification and examination.is_mended(agent):
            others = ([n for n in agents if n != agent] for agents in verification.fixes)
            verification.fixes = [*filter(None, others), [agent]]
    if testing and testing.doubt and any(result.outcome == "fixed" for result in testing.results):
        testing = testing.model_copy(update={"doubt": None})
    fixes = examination.fixes | {agent: version.fix_id for agent, version in standing.items()}
    for check in checks:
        others_passing = {agent for agent in check.passes_with if agent not in fixes}
        check.passes_with = sorted(others_passing | {n for n, fix_id in fixes.items() if fix_id in check.passing_fixes})
    return Evidence(testing, verification, examination), standing
