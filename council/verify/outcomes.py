"""What the runs of the test command show about each fix."""

import re
from collections import Counter
from dataclasses import replace

from council.data.evidence import FixResult, Outcome
from council.sandbox.junit import State
from council.sandbox.runner import Result
from council.util.text import excerpt

_KEPT_CHARACTERS = 4000
# A runner reports a file that it cannot load as one failed test, which vanishes once the file loads.
_NAMES_A_FILE = re.compile(r"^[^:\[]+$|\.(py|[cm]?[jt]sx?|rb|php)$|_FailedTest|\[(build|setup) failed\]|TestMain$")
_VARIES = re.compile(
    r"\d+\.\d+|\d+ ?m?s\b|0x[0-9a-f]+|\d\d:\d\d:\d\d|/tmp/\S+|(?i:seed|pid)\W+\d+|\(node:\d+\)"
    r"|\bline \d+|\.[a-z]+(:\d+)+"  # Any fix moves the lines below it.
)
_PYTEST_ERROR = re.compile(r"^E  .*", re.M)
_UNITTEST_SUMMARY = re.compile(r"^Ran \d+ tests? in .*\s+(?:OK|FAILED)(.*)", re.M)
_DENIED = re.compile(r"Read-only file system|EROFS|Permission denied|EACCES|Operation not permitted")


def named(result: Result, *states: State) -> set[str]:
    return {name for name, state in result.tests.items() if state in states}


def _with_tests(result: Result, tests: dict[str, State]) -> Result:
    """The result as if these had been its tests. The status changes only if the tests account for it."""
    was_red, is_red = bool(named(result, "failed", "xpassed")), "failed" in tests.values()
    status = result.status if result.status is None or was_red == is_red else int(is_red)
    return Result(status, result.output, tests)


def worst_of(repeats: list[Result]) -> Result:
    """For `--repeat`: a test that fails in any of the runs has failed."""
    tests = {name: state for result in repeats for name, state in result.tests.items()}
    tests |= {name: "failed" for result in repeats for name in named(result, "failed")}
    return replace(min(repeats, key=lambda result: result.passed), tests=tests)


def _got_past(run: Result, name: str) -> bool:
    """Whether the test passed. A file that loads is not listed: the tests in it are."""
    if name in run.tests:
        return run.tests[name] == "passed"
    return run.passed or any(other.startswith((f"{name}::", f"{name}.")) for other in run.tests)


def without_flaky_tests(trees: list[list[Result]]) -> tuple[list[Result | None], list[str]]:
    """One result for each tree's reruns, and the tests that changed their mind. None where the command itself did."""
    flaky = {
        name
        for runs in trees
        for name in set().union(*(named(run, "failed") for run in runs))
        if any(_got_past(run, name) for run in runs)
    }
    merged: list[Result | None] = []
    for runs in trees:
        steady = [
            _with_tests(run, {k: v for k, v in run.tests.items() if k not in flaky}) if flaky else run for run in runs
        ]
        is_steady = len({run.passed for run in steady}) == 1 or any(named(run, "failed") for run in steady)
        merged.append(worst_of(steady) if is_steady else None)
    return merged, sorted(flaky)


def with_unittest_marks(result: Result) -> Result:
    """unittest lists no tests, and fails when one marked `expectedFailure` passes. Its summary tells which happened."""
    summary = "" if result.tests else "".join(_UNITTEST_SUMMARY.findall(result.output))
    if result.status == 1 and "unexpected successes" in summary and not re.search(r"\(failures=|errors=", summary):
        return replace(result, tests={"an expected failure": "xpassed"})
    if result.passed and "expected failures" in summary:
        return replace(result, tests={"an expected failure": "xfailed"})
    return result


def with_expected_failures(before: Result, runs: list[Result]) -> list[Result]:
    """A test that is marked as expected to fail, and that some fix makes pass, counts as any failing test does."""
    mended = named(before, "xfailed") & set().union(*(named(run, "passed", "xpassed") for run in runs))

    def counted_as(name: str, state: State) -> State:
        if state == "xfailed":
            return "failed" if name in mended else "skipped"
        return "passed" if state == "xpassed" else state

    return [_with_tests(run, {k: counted_as(k, v) for k, v in run.tests.items()}) for run in [before, *runs]]


def _errors(result: Result) -> list[str]:
    """pytest's error messages, without the source that it quotes round them."""
    return sorted(_PYTEST_ERROR.findall(_VARIES.sub("", result.output)))


def fails_regardless(before: Result, runs: list[Result]) -> bool:
    """Whether the untouched tree fails in a way that no fix changes. That may well be the fault of our copy."""

    def manner(result: Result) -> object:
        return result.status, result.tests, _errors(result) or _VARIES.sub("", result.output)

    if before.passed or any(run.passed or named(run, "passed") - named(before, "passed") for run in runs):
        return False
    return all(manner(run) == manner(before) for run in runs) or all(_DENIED.search(run.output) for run in runs)


def _all_pass(module: str, passing: set[str], failing: set[str]) -> bool:
    inside = {name for name in passing | failing if name.startswith((f"{module}::", f"{module}."))}
    return bool(inside) and inside <= passing


def _has_fewer_cases(before: Result, after: Result, names: set[str]) -> bool:
    old, new = (Counter(name.partition("[")[0].strip() for name in run.tests) for run in (before, after))
    return any(new[test] < old[test] for test in (name.partition("[")[0].strip() for name in names))


def compare(before: Result, after: Result, agents: list[int]) -> FixResult:
    failed, passed = named(before, "failed"), named(before, "passed")
    failing, passing = named(after, "failed"), named(after, "passed")
    # The list of tests is trusted only where it accounts for the exit status.
    itemised = all(each.tests and each.passed != bool(named(each, "failed")) for each in (before, after))
    # Names that change from run to run vanish too, so those count only if fewer tests pass.
    lost = passed - passing if itemised and len(passing - failed) < len(passed) else passed & failing
    # A run that stops at its first failure, or at a module that cannot be loaded, never reaches the rest.
    unreached = failing - set(before.tests) if not before.passed else set()
    gone = failed - set(after.tests) if itemised else set()
    loaded = {name for name in gone if _NAMES_A_FILE.search(name) and after.tests.keys() - before.tests.keys()}
    vanished = set() if unreached else gone - loaded
    outcome: Outcome
    if lost or (before.passed and not after.passed):
        outcome, struck = "broke", True
    elif before.passed:
        outcome, struck = "passed_all_along", False
    elif before.tests and not after.tests:  # The run was cut short, whatever its status says.
        outcome, struck = "still_fails", True
    elif not itemised or after.status is None:
        outcome, struck = ("fixed", False) if after.passed else ("still_fails", True)
    elif failing - failed - unreached or not passing or _has_fewer_cases(before, after, vanished):
        outcome, struck = "still_fails", True
    elif failed & passing or any(not unreached or _all_pass(name, passing, failing) for name in loaded):
        outcome, struck = "fixed", False
    else:
        outcome, struck = "inconclusive" if vanished else "still_fails", False
    return FixResult(
        agents=agents,
        outcome=outcome,
        struck=struck,
        failed=not after.passed,
        now_passing=sorted(failed & passing),
        now_failing=sorted(lost | (failing - failed - unreached)),
        failing_unreached=sorted(unreached),
        still_failing=sorted(failed & failing),
        vanished=sorted(vanished),
        timed_out=after.status is None,
        output="" if after.passed else shortened(after),
    )


def shortened(result: Result) -> str:
    return excerpt(result.output, _KEPT_CHARACTERS)


def strike_if_another_fix_does_better(results: list[FixResult], runs: list[Result]) -> None:
    """Strikes a fix that leaves a test failing or makes it vanish, where another fix shows that it can be mended."""
    sound = [after for after, result in zip(runs, results, strict=True) if not result.struck]
    mendable = {name for after in sound for name in named(after, "passed")}
    for result in results:
        if not result.struck and mendable.intersection(result.failing_unreached + result.vanished):
            result.outcome, result.struck = "still_fails", True
    if any(result.outcome == "fixed" for result in results):
        for result in results:
            result.struck |= result.outcome == "still_fails"


def doubt_changed_failures(before: Result, results: list[FixResult], runs: list[Result]) -> None:
    """A test that a fix makes fail in another way is not unrelated to it, so that fix is in doubt."""
    for result, after in zip(results, runs, strict=True):
        stands = result.outcome == "still_fails" and not result.struck and not result.failing_unreached
        if stands and _errors(before) != _errors(after):
            result.outcome = "inconclusive"
