import pytest

from council.data.evidence import Script
from council.data.fix import FileChange
from council.verify.private_names import private_name


def found(added, used, output):
    fix = [FileChange(path="a.x", before=b"old\n", after=f"old {added}\n".encode())]
    return private_name(Script(path="t", content=used, command="run"), "a bug", [fix], [([], output)])


@pytest.mark.parametrize(
    "output",
    [
        "ImportError: cannot import name 'plus' from 'calc'",
        "AttributeError: module 'calc' has no attribute 'plus'",
        "TypeError: add() got an unexpected keyword argument 'plus'",
        "TypeError: calc.plus is not a function",
        "Error: Cannot find module './lib/plus.js'",
        "./a_test.go:5:2: undefined: calc.plus",
        "error[E0425]: cannot find function `plus` in this scope",
        "t.c:(.text+0x1): undefined reference to `plus'",
        "  symbol:   method plus(int)",
    ],
)
def test_an_error_that_names_what_a_fix_brings_in(output):
    assert found("plus", "plus(1)", output) == "plus"


@pytest.mark.parametrize(
    ("word", "output"),
    [
        ("undefined", "TypeError: Cannot read properties of undefined (reading 'length')"),
        ("strip", "AttributeError: 'NoneType' object has no attribute 'strip'"),
    ],
)
def test_a_crash_that_merely_holds_such_a_word_is_a_real_failure(word, output):
    assert found(word, f"size({word})", output) is None


@pytest.mark.parametrize(
    "use",
    [
        "assert getattr(calc, 'plus', None)",
        "with mock.patch('calc.plus'): pass",
        "try: calc.plus(1)\nexcept Exception: exit(1)",
        "plus = calc.plus",
    ],
)
def test_a_script_that_reaches_for_a_new_definition_needs_it_whatever_it_prints(use):
    assert found("def plus(): pass", use, "") == "plus"


def test_a_scripts_own_function_may_share_a_name_with_a_fixs():
    assert found("def plus(): pass", "def plus(): pass\nplus()", "") is None
