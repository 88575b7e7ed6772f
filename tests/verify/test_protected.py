import pytest

from council.data.fix import FileChange
from council.verify.inline_tests import with_inline_tests_restored
from council.verify.protected import without_test_edits

BUGGY, FIXED = "fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n", "fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"
TESTS = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n"


def run_with(before, after, path="src/lib.rs"):
    change = FileChange(path=path, before=before.encode(), after=after.encode())
    kept = with_inline_tests_restored(change)
    return kept.after.decode(), [] if kept == change else [change.path]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edited_rust_test_module_is_put_back_and_the_code_around_it_is_kept(newline):
    before, after, expected = (
        text.replace("\n", newline) for text in (TESTS + BUGGY, TESTS.replace("5", "6") + FIXED, TESTS + FIXED)
    )
    assert run_with(before, after) == (expected, ["src/lib.rs"])


def test_a_deleted_rust_test_module_is_put_back():
    assert run_with(BUGGY + TESTS, FIXED) == (f"{FIXED}\n{TESTS.rstrip()}", ["src/lib.rs"])


def test_a_rust_fix_that_leaves_its_tests_alone_is_not_flagged():
    assert run_with(BUGGY + TESTS, FIXED + TESTS) == (FIXED + TESTS, [])


DOCUMENTED = 'def add(a, b):\n    """Adds.\n\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'


@pytest.mark.parametrize("after", [DOCUMENTED.replace("    5", "    -1"), "def add(a, b):\n    return a - b\n"])
def test_a_doctest_that_is_rewritten_or_deleted_is_put_back(after):
    assert run_with(DOCUMENTED, after.replace("a - b", "b"), "a.py") == (DOCUMENTED.replace("a - b", "b"), ["a.py"])


def test_the_words_round_a_doctest_may_change():
    after = DOCUMENTED.replace("Adds.", "Sums.")
    assert run_with(DOCUMENTED, after, "a.py") == (after, [])


def test_examples_in_documents_and_rust_comments_are_put_back():
    assert run_with(">>> f()\n5\n", ">>> f()\n6\n", "a.rst")[0] == ">>> f()\n5\n"
    example = "/// ```\n/// assert_eq!(add(2, 3), 5);\n/// ```\n"
    assert run_with(example + BUGGY, example.replace("5", "6") + FIXED)[0] == example + FIXED


@pytest.mark.parametrize(("path", "form"), [("package.json", '{"a": %s}'), ("pyproject.toml", "a = %s")])
def test_an_edit_to_settings_too_deep_to_read_is_left_out(path, form):
    before, after = ((form % ("[" * 200_000 + value + "]" * 200_000)).encode() for value in "12")
    assert without_test_edits(None, [FileChange(path=path, before=before, after=after)], "npm test") == ([], [path])


@pytest.mark.parametrize(
    "test",
    ["#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n", "#[tokio::test]\nasync fn adds() { f(5) }\n"],
)
@pytest.mark.parametrize("edit", [("5", "6"), ("#[", "#[ignore]\n#[")])
def test_a_rust_test_outside_a_test_module_is_put_back(test, edit):
    assert run_with(test + BUGGY, test.replace(*edit) + FIXED) == (test + FIXED, ["src/lib.rs"])
