"""What kind of file a change is to: the product, a test, a document or a scratch script."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

_TEST_FOLDER = re.compile(r"(.*?/)??(tests?|__tests__|__snapshots__|__mocks__|testdata|test_data|e2e)(?=/)|specs?(?=/)")
_TEST_FILE = re.compile(
    r"""(^|/)(test_[^/]*|tests?\.(py|[cm]?[jt]s|sh|rs)|conftest\.py|run_?tests?\.\w+)$
      | [._-]tests?\.\w+$ | [._-]spec\.(rb|cr|lua|sh|coffee|[cm]?[jt]sx?)$
      | [a-z0-9](Tests?|IT)\.(java|kt|cs|scala|php|swift)$""",
    re.X,
)
_DOCS = re.compile(
    r"""^docs?/.*\.(txt|png|svg)$ | ^(?!(.*/)?(prompts?|templates?|agents|skills)/) .* \.(md|rst|adoc)$
      | (^|/)(README|CHANGES|CHANGELOG|HISTORY|NEWS|AUTHORS)(\.txt)?$""",
    re.X,
)
_SCRATCH = re.compile(
    r"""^(repro|debug|verify|check|scratch|tmp|temp|demo|test|edge_case|final|simple|comprehensive)[^/]*$
      | (^|/)(repro|reproduce|reproduction|reproducer)(_[^/]*)?\.\w+$""",
    re.X,
)
# No product is named so.
_ONLY_TESTS = re.compile(
    r"(^|/)(__(tests|snapshots|mocks)__/|testdata/|src/test/|conftest\.py$)|_test\.go$|\.(test|spec)\.\w+$"
)
_TEST_CODE = re.compile(
    r"""\bself\.assert[A-Z]\w+\( | \bpytest\.(mark|raises|fixture) | ^assert\b
      | ^\s*(describe|it|test|context)[(\ ]["'`] | @Test\b | \#\[(tokio::)?test\] | \[(Fact|Test|TestMethod)\]
      | ^TEST(_F|_P|_CASE)?\( | require\(["'](node:)?(assert|test)["']\)""",
    re.M | re.X,
)
_IMPORTS_RUNNER = re.compile(r"^[ \t]*(import|from) (pytest|unittest)\b", re.M)
_FUNCTION = re.compile(r"^(?:async )?def (\w+)|^class (\w+)", re.M)
_SCRIPT_CODE = re.compile(r"\bprint(ln!?|f)?\(|console\.log|System\.out|^assert\b|^\s*echo ", re.M)


def folder_of_tests(path: str) -> str | None:
    """The outermost folder on the path that is named as folders of tests are."""
    found = _TEST_FOLDER.match(path)
    return found[0] if found else None


def has_test_name(path: str) -> bool:
    return bool(folder_of_tests(path) or _TEST_FILE.search(path))


def is_test(path: str, text: str) -> bool:
    """Whether both the name and the text are those of a test."""
    if _ONLY_TESTS.search(path):
        return True
    if not _TEST_FILE.search(path):
        return bool(folder_of_tests(path)) and not path.endswith(".py") and bool(_TEST_CODE.search(text))
    public = [name for found in _FUNCTION.findall(text) if not (name := "".join(found)).startswith("_")]
    defines_only_tests = public and "assert" in text and all(name.lower().startswith("test") for name in public)
    has_tests_for_runner = "def test" in text and _IMPORTS_RUNNER.search(text)
    return bool(defines_only_tests or has_tests_for_runner or _TEST_CODE.search(text))


def essential(texts: Mapping[str, str], created: Collection[str]) -> set[str]:
    """The changed files that are the fix itself. Tests, docs and scratch files count only if there is no other."""
    code = {path for path, text in texts.items() if not is_test(path, text) and not _DOCS.search(path)}
    scratch = {path for path in code if path in created and _is_scratch(path, texts[path])}
    used = {word for path in code - scratch for word in re.findall(r"\w+", texts[path])} if scratch else set()
    return {path for path in code if path not in scratch or PurePosixPath(path).stem in used} or set(texts)


def _is_scratch(path: str, text: str) -> bool:
    is_leftover = path.endswith((".orig", ".rej", ".bak", ".backup", ".log", ".pyc"))
    return is_leftover or bool(_SCRATCH.search(path) and _SCRIPT_CODE.search(text))
