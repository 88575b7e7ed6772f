"""Checks that an edited file is still whole: valid syntax, and no placeholder where code was."""

import re
from collections import Counter
from collections.abc import Callable

from council.errors import Refused
from council.source.newer_python import is_only_newer, required_python
from council.source.secrets import masked
from council.source.syntax import check_python, language_of, tokens_of

_ELISION = re.compile(
    r"""^\s*(\#|//|/\*|<!--|--|\{/\*)\s*(
          [(\[]?(\.\.\.|…).*\b(rest|remaining|existing|other|unchanged|same|before|previous|omitted)\b
        | [(\[]?(the\ )?(rest\ of\ (the\ )?(code|file|function|class|method|implementation)
                |(existing|remaining|other)\ (code|methods|functions))
          (\ (is\ |are\ |remains?\ |stays?\ )?(here|unchanged|as\ before|omitted|the\ same))?\W*$
        )""",
    re.I | re.X,
)
_COMMENT_LINE = re.compile(r"[\r\n]([ \t]*+(?:\#|//|/\*|<!--|--|\{/\*)[^\r\n]*)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LONGEST_LEXED = 300_000


def check_edited(path: str, before: str | None, after: str, text_of: Callable[[str], str]) -> list[str]:
    """Returns notes on what could not be checked. `text_of` reads the project's other files."""
    found = _placeholders(after) if before else []
    known = set(_placeholders(before)) if before and found else set()
    for line in found:
        if line not in known:
            shown = _quoted(after, line)
            raise Refused(f"{path}: `{shown}` is a placeholder. Edits are applied literally: write the code.")
    if language_of(path) == "python":
        return _check_python(path, before, after, text_of)
    if not language_of(path):
        _check_recipes(path, before or "", after)
        _check_data(path, before, after)
    elif before is not None:
        _check_brackets(path, before, after)
    return []


def _placeholders(text: str) -> list[str]:
    return [line for line in _COMMENT_LINE.findall("\n" + text) if _ELISION.match(line[:300])]


def _check_recipes(path: str, before: str, after: str) -> None:
    from council.source.makefiles import is_makefile, recipes_with_spaces

    if not is_makefile(path, before):
        return
    for line in Counter(recipes_with_spaces(after)) - Counter(recipes_with_spaces(before)):
        raise Refused(f"{path}: `{_quoted(after, line)}` is indented with spaces. A recipe's lines begin with a tab.")


def _check_data(path: str, before: str | None, after: str) -> None:
    from council.source.data_formats import data_problem, is_data, is_template

    if is_data(path) and (problem := data_problem(path, after, before)):
        # A file that we could not parse before may be a template, or in a dialect that we do not know.
        is_excused = is_template(path, after) if before is None else data_problem(path, before, before)
        if not is_excused:
            raise _syntax_error(path, problem)


def _check_python(path: str, before: str | None, after: str, text_of: Callable[[str], str]) -> list[str]:
    if not (error := _python_error(after, before or "")):
        return []
    if before is not None and _python_error(before):
        _check_brackets(path, before, after)
        return []
    line = _line(after, error.lineno)
    if not (required := required_python(path, text_of)) or not is_only_newer(error, line, required):
        raise _syntax_error(path, f"{error.msg}, at line {error.lineno} of the edited file: {_quoted(after, line)}")
    _check_brackets(path, before or "", after)
    return [f"The syntax of {path} was not fully checked: it is for a newer Python than council runs on."]


def _python_error(text: str, earlier: str = "") -> SyntaxError | None:
    try:
        check_python(text, earlier)
    except SyntaxError as error:
        return error
    return None


def _check_brackets(path: str, before: str, after: str) -> None:
    if (language := language_of(path)) and len(after) < _LONGEST_LEXED:
        problem = _unbalanced(tokens_of(after, language) or [])
        if problem and not _unbalanced(tokens_of(before, language) or []):
            raise _syntax_error(path, problem)


def _unbalanced(tokens: list[str]) -> str | None:
    expected = []
    for token in tokens:
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values() and (not expected or expected.pop() != token):
            return f"a `{token}` does not match its opening bracket."
    return f"a closing `{expected[-1]}` is missing." if expected else None


def _syntax_error(path: str, problem: str) -> Refused:
    return Refused(f"{path} would have a syntax error: {masked(problem)}")


def _line(text: str, number: int | None) -> str:
    return "".join(re.split(r"\r\n?|\n", text)[number - 1 : number]) if number else ""


def _quoted(text: str, line: str) -> str:
    """One line of the text as a model may see it. By itself, a line of a key would not be known for one."""
    shown = dict(zip(text.splitlines(), masked(text).splitlines(), strict=True))
    return shown.get(line, "").strip()[:200]
