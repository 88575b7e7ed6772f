"""Finds out whether a script fails on a tree only because it uses a name that another fix brought in."""

import re
from pathlib import PurePosixPath

from council.data.evidence import Script
from council.data.fix import FileChange

_WORD = re.compile(r"[A-Za-z_]\w+")
_DEFINED = re.compile(
    r"\b(?:def|class|function|fn|func|struct)\s+(\w+)|^(?:export |(?:module\.)?exports\.)?(?:const )?(\w+)\s*=", re.M
)
_MEMBER = re.compile(r"\.(\w+)")
# Errors that name something missing, in several languages. Each has the name as its one group.
_MISSING_NAME = re.compile(
    r"(?:cannot import name|No module named|keyword argument|export named|[Cc]annot find \w+|unresolved import"
    r"|no (?:method|function|field|member)(?: named)?|declaration of function|undefined (?:reference to|method)"
    r"|does not have the attribute|(?<!'NoneType' object )has no attribute)"
    r" [`'\"\u2018]?(?:[\w.:/-]*[.:/](?!js\b))?(\w+)"
    r"|(\w+)['\u2019]? (?:is not a (?:function|constructor)|is not defined|undeclared|undefined \()"
    r"|(?:undefined: (?:\w+\.)?|symbol: +\w+ )(\w+)"
)


def _new_names(changes: list[FileChange], pattern: re.Pattern[str] = _WORD) -> set[str]:
    def words(data: bytes | None, kind: re.Pattern[str]) -> set[str]:
        return {"".join(found) for found in kind.findall((data or b"").decode(errors="replace"))}

    names = {name for change in changes for name in words(change.after, pattern) - words(change.before, _WORD)}
    return names | {PurePosixPath(change.path).stem for change in changes if change.before is None}


def private_name(
    script: Script, prompt: str, passing: list[list[FileChange]], failures: list[tuple[list[FileChange], str]]
) -> str | None:
    """`failures` are the trees on which it fails, each with its output. A name that the user gave is not private."""
    used = set(_WORD.findall(f"{script.content} {script.command}")) - set(_WORD.findall(prompt))
    used -= {"".join(found) for found in _DEFINED.findall(script.content)} - set(_MEMBER.findall(script.content))
    if not passing or not (suspects := used.intersection(*map(_new_names, passing))):
        return None
    defined = suspects.intersection(*(_new_names(changes, _DEFINED) for changes in passing))
    # A script may catch the error, so one that reaches for such a definition needs it, whatever it prints.
    reached = {
        name
        for name in defined
        if re.match("_[^_]", name) or re.search(rf"(\.|(import|attr)\b.*\b){name}\b|\b{name}\(", script.content)
    }
    for changes, output in failures:
        missing = reached | {"".join(groups) for groups in _MISSING_NAME.findall(output)}
        if names := (suspects & missing) - _new_names(changes):
            return str(min(names))
    return None
