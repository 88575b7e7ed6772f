"""`--test`: the user's command on the untouched tree and on each distinct fix."""

import asyncio
import re
from dataclasses import dataclass

from council.checkout.output import MAX_CHARACTERS
from council.data.ballot import Seat
from council.data.evidence import FixResult, Outcome, Testing
from council.data.fix import FileChange, Fix
from council.data.review import CHANGE
from council.errors import SetupError
from council.sandbox.runner import Result, Runner
from council.source.secrets import masked, redacted
from council.util import prompts
from council.util.tasks import gather_or_cancel
from council.util.text import excerpt, last_line, one_line
from council.verify import outcomes
from council.verify.junit_advice import junit_advice
from council.verify.protected import without_test_edits

# A failure of the launcher, as opposed to one of the code. An import error in a test may be the bug itself.
_CANNOT_RUN = re.compile(
    r"^\S*python[\d.]*(\.exe)?: (No module named|can't open file)|^\S*sh: .*[Ss]yntax error"
    r"|^ERROR: file or directory not found|^\S*(pytest|__main__\.py): error: unrecognized"
    r"|npm (ERR!|error) Missing script|No rule to make target .\w+.\.  Stop",
    re.M,
)
_NO_TESTS_COLLECTED = 5


@dataclass(frozen=True)
class DistinctFix:
    agents: list[int]
    fix: Fix


def distinct_fixes(seats: list[Seat]) -> list[DistinctFix]:
    """Only the very same bytes share a run, since a linter or a doctest can tell comments apart."""
    distinct: dict[str, DistinctFix] = {}
    for seat in seats:
        if seat.fix.id:
            distinct.setdefault(seat.fix.id, DistinctFix([], seat.fix)).agents.append(seat.agent.id)
    return list(distinct.values())


async def _run(runner: Runner, changes: list[FileChange], rerun: int = 0) -> Result:
    command, repeat, folder = runner.settings.test or "", runner.settings.repeat, runner.settings.test_folder
    folder = runner.checkout.location.subfolder if folder is None else folder
    attempts = range(rerun * repeat, (rerun + 1) * repeat)
    return outcomes.worst_of(await gather_or_cancel(runner.run(command, changes, folder, True, n) for n in attempts))


async def run_untouched(runner: Runner) -> None:
    result = await _run(runner, [])
    found_none = result.status == _NO_TESTS_COLLECTED and re.search("no tests ran|deselected", result.output, re.I)
    complaint = None if result.passed or result.tests else _CANNOT_RUN.search(result.output)
    if complaint or found_none or result.status in (126, 127, 9009):
        cause = result.output[complaint.start() :].partition("\n")[0] if complaint else last_line(result.output)
        raise SetupError(
            f"The test command cannot run (status {result.status}): {one_line(cause)}\n"
            "Check that it runs from this folder, and give it to --test as one quoted string."
        )
    if runner.settings.junit and not result.tests:
        problem = f"The test command wrote no JUnit XML at {runner.settings.junit}."
        if result.passed:
            raise SetupError(
                f"{problem}\nGive --junit the path that your runner writes, from the folder that you are in."
            )
        runner.warnings.append(f"{problem} Unless the bug prevents that, check --junit.")


async def untouched_output(runner: Runner) -> str:
    """The command, how it ends and what it prints. The run is the one that the fixes are compared with."""
    result = await _run(runner, [])
    ending = "passes" if result.passed else "times out" if result.status is None else "fails"
    return describe_run(runner.settings.test or "", ending, result.output)


def describe_run(command: str, ending: str, output: str) -> str:
    output = excerpt(output, MAX_CHARACTERS) or prompts.note("no_output")
    return prompts.note("test_run", command=masked(redacted(command)), ending=ending, output=output)


async def failure_as_prompt(runner: Runner) -> str:
    await run_untouched(runner)
    if (await _run(runner, [])).passed:
        raise SetupError(
            "The test command passes, so it shows no bug.\n"
            "Describe the bug in words, or if it fails only sometimes, add --repeat N."
        )
    return await untouched_output(runner)


async def run_fixes(runner: Runner, fixes: list[DistinctFix], times: int = 1) -> Testing:
    """With `times` over 1, every tree is run again, and a result that differs between the runs counts for nothing."""
    trees = [[], *[await _without_test_edits(runner, fix) for fix in fixes]]
    rounds = [await gather_or_cancel(_run(runner, changes, rerun) for changes in trees) for rerun in range(times)]
    steady, flaky = outcomes.without_flaky_tests([list(runs) for runs in zip(*rounds, strict=True)])
    known = [outcomes.with_unittest_marks(result or first) for result, first in zip(steady, rounds[0], strict=True)]
    before, *runs = outcomes.with_expected_failures(known[0], known[1:])
    results = [outcomes.compare(before, after, fix.agents) for after, fix in zip(runs, fixes, strict=True)]
    outcomes.strike_if_another_fix_does_better(results, runs)
    outcomes.doubt_changed_failures(before, results, runs)
    doubt = None
    if None in steady:
        doubt = "The test command passes on one run and fails on another, so its results count for nothing. "
        doubt += "If the bug shows only sometimes, use --repeat N."
    elif all(result.struck for result in results) and runs and outcomes.fails_regardless(before, runs):
        doubt = (
            "The tests fail in the same way with and without every fix, so they strike none. Either no fix is right, "
        )
        doubt += "or the command is broken, or it needs something that council's copy of the checkout lacks."
    for result in results if doubt else ():
        result.outcome, result.struck = "inconclusive", False
    _warn(runner, known, flaky)
    if runs and not runner.settings.junit and not any(run.passed or run.tests or run.status is None for run in known):
        advice = junit_advice(runner.settings.test or "", before.output)
        if advice and advice not in runner.warnings:
            runner.warnings.append(advice)
    return Testing(
        command=runner.settings.test or "",
        sandbox=runner.sandbox,
        passed_before=before.passed,
        output_before=outcomes.shortened(before),
        results=results,
        runs=times * runner.settings.repeat,
        flaky=flaky,
        doubt=doubt,
    )


async def run_new_fix(runner: Runner, known: Testing, draft: DistinctFix, new: Fix) -> FixResult:
    """Tests a mended fix beside its draft. A result that differs from the draft's is confirmed."""
    pair = [draft, DistinctFix(draft.agents, new)]
    old, result = (await run_fixes(runner, pair, known.runs // runner.settings.repeat)).results
    if (old.outcome, old.now_passing, old.now_failing) != (result.outcome, result.now_passing, result.now_failing):
        _, result = (await run_fixes(runner, pair, max(2, known.runs // runner.settings.repeat))).results
    return result


async def run_change(runner: Runner, fixes: list[DistinctFix], change: DistinctFix) -> FixResult:
    """For a review: the result of the user's change by the tests as they were. A failure is confirmed."""
    result = (await run_fixes(runner, [*fixes, change])).results[-1]
    if result.failed and result.outcome != "fixed":
        result = (await run_fixes(runner, [*fixes, change], times=2)).results[-1]
    return result


async def needs_the_change(runner: Runner, change: DistinctFix) -> bool:
    """Whether the command names tests that only the change brings."""
    if await _without_test_edits(runner, change) == change.fix.changes:
        return False
    try:
        await run_untouched(runner)
    except SetupError:
        with_change = await _run(runner, change.fix.changes)
        return with_change.passed or bool(with_change.tests)
    return False


async def run_own_tests(runner: Runner, change: DistinctFix) -> FixResult | None:
    """None if the change edits no tests."""
    if await _without_test_edits(runner, change) == change.fix.changes:
        return None
    before, after = await _run(runner, []), await _run(runner, change.fix.changes)
    if not after.passed:
        after = min(after, await _run(runner, change.fix.changes, rerun=1), key=lambda run: not run.passed)
    # Tests may be renamed or dropped on purpose here, so only one that fails, and did not before, counts.
    failing = sorted(outcomes.named(after, "failed") - outcomes.named(before, "failed"))
    fails = not after.passed and bool(failing or not outcomes.named(after, "failed"))
    output = outcomes.shortened(after) if fails else ""
    outcome: Outcome = "still_fails" if fails else "fixed"
    return FixResult(
        agents=change.agents, outcome=outcome, struck=fails, failed=fails, now_failing=failing, output=output
    )


async def _without_test_edits(runner: Runner, fix: DistinctFix) -> list[FileChange]:
    command = runner.settings.test or ""
    changes, left_out = await asyncio.to_thread(without_test_edits, runner.checkout, fix.fix.changes, command)
    if left_out and fix.agents != [CHANGE]:
        runner.warnings.append(
            f"The fix of agent {', '.join(map(str, fix.agents))} edits tests or their configuration "
            f"({', '.join(left_out)}). It was tested without those edits, but applying it includes them."
        )
    return changes


def _warn(runner: Runner, results: list[Result], flaky: list[str]) -> None:
    if flaky:
        runner.warnings.append(
            f"These tests pass on one run and fail on another, and count for nothing: {one_line(', '.join(flaky))}. "
            "If one of them shows the bug, use --repeat N."
        )
    if marked := sorted(
        outcomes.named(results[0], "xfailed") & {n for r in results for n in outcomes.named(r, "xpassed")}
    ):
        runner.warnings.append(f"A fix makes {one_line(', '.join(marked))} pass. With that fix, remove the xfail mark.")
    failures = "\n".join(result.output for result in results if not result.passed)
    if needed := [
        name for name in runner.workspaces.environment.withheld if re.search(rf"\b{re.escape(name)}\b", failures)
    ]:
        runner.warnings.append(
            f"{', '.join(needed)} may be secret, and was kept from the tests. Set it in the command."
        )
