"""Ways in which a wrong fix could win by the tests, or a right one lose."""

import shutil

import pytest

import council
from council.sandbox.runner import Result
from council.verify.outcomes import compare
from tests.support.patches import RIGHT, WRONG, diff, returning
from tests.support.repo import CALC
from tests.support.script import council as seats
from tests.support.script import fix

PYTEST = "python -m pytest -q"
CHECK = "python -c 'from calc import add; assert add(2, 3) == 5'"


def counting(tmp_path):
    """A shell line that sets $n to the number of this run, from 1."""
    return f"echo >>{tmp_path}/runs; n=$(wc -l <{tmp_path}/runs)"


def reporting(**failures):
    """A command that writes a JUnit report, in which each test fails if its shell condition holds."""
    cases = "".join(
        f"<testcase name='{name}'>$({when} && echo '<failure/>')</testcase>" for name, when in failures.items()
    )
    return f'echo "<s>{cases}</s>" >r.xml; ! grep -q failure r.xml'


async def test_a_flaky_test_is_named_and_overrules_nobody(repo, tmp_path):
    command = f"{counting(tmp_path)}; {reporting(steady='false', flaky='[ $n -le 2 ]')}"
    report = await council.vote([*[RIGHT] * 4, WRONG], test=command, junit="r.xml", sandbox=False, apply=True)
    assert (report.confidence, report.approaches[0].votes, report.testing.flaky) == ("HIGH", 4, ["flaky"])
    assert (b"a + b" in repo.read("calc.py"), "count for nothing: flaky" in report.warnings[-1]) == (True, True)


async def test_a_flaky_command_overrules_nobody(repo, tmp_path):
    report = await council.vote([*[RIGHT] * 4, WRONG], test=f"{counting(tmp_path)}; [ $n -gt 2 ]", sandbox=False)
    assert (report.approaches[0].agents, report.approaches[0].votes) == ([1, 2, 3, 4], 4)
    assert "use --repeat" in report.warnings[-1]


@pytest.mark.parametrize(("patches", "runs"), [([RIGHT, RIGHT, WRONG], 3), ([RIGHT, WRONG, WRONG], 9)])
async def test_only_a_result_that_changes_the_verdict_is_confirmed(repo, tmp_path, patches, runs):
    report = await council.vote(patches, test=f"{counting(tmp_path)}; {CHECK}", sandbox=False)
    assert (report.approaches[0].selected_agent, len((tmp_path / "runs").read_text())) == (1, runs)


async def test_repeat_catches_a_bug_that_shows_only_sometimes(repo, tmp_path):
    command = f"{counting(tmp_path)}; [ $((n % 3)) != 0 ] || grep -q + calc.py"
    report = await council.vote([WRONG, WRONG, RIGHT], test=command, repeat=3, sandbox=False)
    assert (report.winner, report.approaches[0].agents) == ("A", [3])


@pytest.mark.parametrize("strict", [True, False])
async def test_a_fix_of_a_test_marked_xfail_is_a_fix(repo, strict):
    test = f"@pytest.mark.xfail(strict={strict})\ndef test_bug(): assert add(2, 3) == 5\ndef test_other(): pass\n"
    repo.commit({"test_calc.py": "import pytest\nfrom calc import add\n" + test})
    report = await council.vote([RIGHT, RIGHT, WRONG], test=PYTEST)
    assert [(each.outcome, each.struck) for each in report.testing.results] == [("fixed", False), ("still_fails", True)]
    assert any("remove the xfail mark" in warning for warning in report.warnings) == strict


@pytest.mark.parametrize(
    ("after", "outcome", "struck"),
    [({"t::f[1]": "passed"}, "still_fails", True), ({"t::f[1]": "passed", "t::f[3]": "passed"}, "inconclusive", False)],
)
def test_a_failing_case_that_vanishes_is_not_fixed(after, outcome, struck):
    result = compare(Result(1, "", {"t::f[1]": "passed", "t::f[2]": "failed"}), Result(0, "", after), [1])
    assert (result.outcome, result.struck, result.vanished) == (outcome, struck, ["t::f[2]"])


async def test_rewriting_a_doctest_does_not_win(repo):
    source = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'
    repo.commit({"calc.py": source})
    cheat, right = (diff(source, source.replace(*edit)) for edit in [("    5", "    -1"), ("a - b", "a + b")])
    assert (await council.vote([cheat, cheat, right], test="python -m doctest calc.py")).approaches[0].agents == [3]


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_two_cases_with_one_name_do_not_hide_a_breakage(repo):
    source = "exports.n = 1;\n"
    cases = "".join(f"test('works', () => require('assert')({claim}));" for claim in ("false", "require('./a').n", "1"))
    repo.commit({"a.js": source, "a.test.js": "const test = require('node:test');" + cases})
    patches = [diff(source, source.replace("1", new), "a.js") for new in "20"]
    command = "node --test --test-reporter=junit --test-reporter-destination=r.xml"
    report = await council.vote(patches, test=command, junit="r.xml")
    assert [result.outcome for result in report.testing.results] == ["still_fails", "broke"]


async def test_a_junit_pattern_that_matches_nothing_is_said(repo):
    with pytest.raises(council.CouncilError, match="wrote no JUnit XML at out"):
        await council.vote([RIGHT, WRONG], test="true", junit="out/*.xml")
    report = await council.vote([RIGHT, RIGHT], test=CHECK, junit="out/*.xml")
    assert any("wrote no JUnit XML" in warning for warning in report.warnings)


async def test_the_selected_bytes_are_bytes_that_were_run(repo):
    patches = [returning("a + b  # fine, and long enough to lose a tie"), *[returning("a + b  # TODO")] * 2]
    report = await council.vote(patches, test=f"! grep TODO calc.py && {CHECK}")
    assert (report.approaches[0].selected_agent, report.approaches[0].struck) == (1, [2, 3])


@pytest.mark.parametrize("use", ["from calc import product\nassert product(2, 2)", "import calc\ncalc.product(2, 2)"])
async def test_needing_another_fixs_private_names_refutes_nothing(convene, server, confined, use):
    script = {"path": "repro.py", "content": use, "command": "python repro.py"}
    wrong = fix("return product(a, b)\n\n\ndef product(a, b):\n    return a * b", reproduction=script)
    server.script = seats(fix(), fix(), fix(), wrong, wrong)
    report = await convene(agents=5, verify=True, judge=False)
    assert (report.confidence, "a + b" in report.approaches[0].patch) == ("HIGH", True)
    assert all("needs `product`" in each.rejected for each in report.verification.reproductions)


@pytest.mark.parametrize("path", ["stats/t_test.py", "fw/test/client.py", "docs/calc.py"])
async def test_product_code_with_a_name_like_a_tests_is_compared_and_run(repo, path):
    repo.commit({path: CALC})
    patches = [RIGHT + returning(expression, path) for expression in ("a * b", "a + b")]
    assert len((await council.vote(patches)).approaches) == 2
    report = await council.vote(patches, test=f"grep -q + {path.replace('.py', '.p?')}")
    assert (report.winner, report.approaches[0].agents) == ("A", [2])


async def test_a_helper_of_the_tests_is_protected_and_an_ignored_file_is_named(repo):
    test = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
    repo.commit({"pkg/tests/helper.py": "WANT = 5\n", "pkg/tests/test_calc.py": test})
    cheat = diff("WANT = 5\n", "WANT = 6\n", "pkg/tests/helper.py")
    with_test = RIGHT + diff(test, test + "    assert add(0, 0) == 0\n", "pkg/tests/test_calc.py")
    report = await council.vote([with_test, RIGHT, cheat], test="grep -q 6 pkg/tests/h* || grep -q + calc.py")
    assert (report.approaches[0].agents, report.testing.of(3).struck) == ([1, 2], True)
    assert "compared without their tests, docs and scratch files: pkg/tests/test_calc.py." in report.warnings[-1]


async def test_a_package_json_nested_too_deeply_strikes_nothing(repo):
    source = '{"a": ' + "[" * 2000 + "]" * 2000 + ',\n"n": 1}\n'
    repo.commit({"package.json": source})
    patch = diff(source, source.replace("1}", "2}"), "package.json")
    report = await council.vote([patch, patch], test="grep -q 2 package.json")
    assert (report.approaches[0].votes, "(package.json)" in " ".join(report.warnings)) == (2, True)


def test_embeddings_give_medium_at_most():
    from council.data.report import AgentReport, Variant
    from council.voting.grouping import Candidate, Group
    from council.voting.tally import count

    candidates = {n: Candidate(AgentReport(id=n, patch=RIGHT), n) for n in (1, 2, 3)}
    groups = [Group("fix", [Variant(agents=[n]) for n in candidates])]
    assert [count(groups, candidates, 3, None, by).confidence for by in ("judge", "embeddings")] == ["HIGH", "MEDIUM"]


async def test_in_a_tie_the_winner_is_the_approach_that_turns_the_test_green(repo):
    source = f"CASES = [(2, 3, 5), (2, 0, 2)]\n{CALC}"
    tests = "import pytest\nfrom calc import *\n@pytest.mark.parametrize('a,b,c', CASES)\n"
    repo.commit({"calc.py": source, "test_calc.py": tests + "def test_add(a, b, c): assert add(a, b) == c\n"})
    patches = [
        diff(source, source.replace(*edit)) for edit in (("5", "-1"), ("return a - b", "c = a + b\n    return c"))
    ]
    report = await council.vote(patches, test="pytest -q")
    assert (report.confidence, report.approaches[0].agents) == ("MEDIUM", [2])


TEST_ADD = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"


async def test_a_test_file_that_once_fails_to_load_is_flaky(repo, tmp_path):
    repo.commit({"test_a.py": "import os\nassert os.environ['n'].strip() != '2'\ndef test_a(): pass\n"})
    command = f"{counting(tmp_path)}; n=$n {PYTEST}"
    report = await council.vote([*[RIGHT] * 3, *[WRONG] * 2], test=command, sandbox=False)
    assert (report.confidence, report.approaches[0].agents, report.testing.flaky) == ("HIGH", [1, 2, 3], ["test_a"])


async def test_swapping_the_failing_case_for_another_loses_to_mending_it(repo):
    source = f"CASES = [3]\n{CALC}"
    tests = "import pytest\nfrom calc import *\n@pytest.mark.parametrize('n', CASES)\n"
    repo.commit({"calc.py": source, "test_calc.py": tests + "def test_add(n): assert add(0, n) == n\n"})
    cheat, right = (diff(source, source.replace(*edit)) for edit in (("3", "0"), ("a - b", "a + b")))
    assert (await council.vote([cheat, cheat, right], test=PYTEST)).approaches[0].agents == [3]


@pytest.mark.parametrize(("other", "outcome"), [("pass", "fixed"), ("assert add(1, 1) != 2", "still_fails")])
async def test_a_fix_of_unittests_expected_failure_is_a_fix_unless_it_breaks_a_test(repo, other, outcome):
    tests = "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n @unittest.expectedFailure\n"
    repo.commit({"test_calc.py": tests + f" def test_a(_): assert add(2, 3) == 5\n def test_b(_): {other}\n"})
    result = (await council.vote([RIGHT, RIGHT], test="python -m unittest")).testing.results[0]
    assert (result.passes, result.struck) == (outcome == "fixed", outcome != "fixed")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_a_fix_of_a_node_test_marked_todo_is_a_fix(repo):
    source = "exports.n = 1;\n"
    test = "require('node:test')('bug', {todo: true}, () => require('assert').equal(require('./a').n, 2));"
    repo.commit({"a.js": source, "a.test.js": test})
    patches = [diff(source, source.replace("1", new), "a.js") for new in "223"]
    command = "node --test --test-reporter=junit --test-reporter-destination=r.xml"
    report = await council.vote(patches, test=command, junit="r.xml")
    assert [result.outcome for result in report.testing.results] == ["fixed", "still_fails"]


@pytest.mark.parametrize(
    ("path", "others"),
    [
        ("lab/test_bench.py", {}),
        ("fw/test/client.py", {"fw/test/test_utils.py": "def helper(): pass\n"}),
        ("e2e/crypto.py", {"app.py": "import e2e\n"}),
    ],
)
async def test_product_code_among_names_like_those_of_tests_is_run(repo, path, others):
    source = "import unittest\n" + CALC
    repo.commit({path: source} | others)
    patches = [diff(source, source.replace("a - b", new), path) for new in ("a * b", "a * b", "a + b")]
    report = await council.vote(patches, test=f"grep -q + {path.replace('.py', '.p?')}")
    assert report.approaches[0].agents == [3]


async def test_a_comment_that_names_a_test_file_does_not_make_it_the_product(repo):
    repo.commit({"notes.py": "# The numbers come from test_calc.py\n", "test_calc.py": TEST_ADD})
    cheat = diff(TEST_ADD, TEST_ADD.replace("5", "-1"), "test_calc.py")
    assert (await council.vote([cheat, cheat, RIGHT], test=PYTEST)).approaches[0].agents == [3]


@pytest.mark.parametrize("command", [PYTEST, "python test_calc.py"])
async def test_a_failure_that_a_fix_only_moves_down_the_file_strikes_nothing(repo, command):
    source = CALC + "open('../beside-the-checkout')\n"
    repo.commit({"calc.py": source, "test_calc.py": TEST_ADD})
    patch = diff(source, source.replace("return a - b", "c = a + b\n    return c"))
    report = await council.vote([patch, patch], test=command)
    assert (report.confidence, report.approaches[0].votes) == ("MEDIUM", 2)


@pytest.mark.parametrize(("claim", "confidence"), [("add(2, 3) == 5", "MEDIUM"), ("1 == 2", "HIGH")])
async def test_a_fix_that_only_changes_how_a_test_fails_is_not_high(repo, claim, confidence):
    repo.commit({"test_calc.py": f"from calc import add\ndef test_a(): assert {claim}\ndef test_b(): pass\n"})
    report = await council.vote([WRONG, WRONG], test=PYTEST)
    assert (report.confidence, "No fix makes a failing test pass" in report.warnings[-1]) == (confidence, True)
