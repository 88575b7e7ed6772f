"""Finds the lines that matter in a command's output, or in a prompt that is a pasted log."""

import re

from council.util.text import counted, one_line, printable

_BUILD_ERROR = (
    r"^\S+:\d+(:\d+)?: (fatal )?error\b|^error\[E\d+\]|^error: (expected|cannot|mismatched)|\berror (TS|CS)\d+"
    r"|^\S+\.go:\d+:\d+: |^\[ERROR\] \S+\.java:|^e: \S+\.kt|^(E +)?(Syntax|Indentation)Error\b|undefined reference"
)
_TELLING = (
    r"^E {3,}(?![ +?-]|Use -v|At index)|^\s*[\w.]*(Error|Exception)\b( \[\w+\])?(:|$)"
    r"|\berror:|panicked at|^panic:|^\[It timed out"
    r"|^\s*(left|right):|^\s*\S+\.go:\d+:|^(?![\s>]*(assert|print|raise|if|f?[\"']))[^\"]*\b(?i:expected|got|actual)\b"
)
_STARTS_A_LOG = re.compile(
    r"[=_-]{3,}|Traceback |[$>] |\[?\d{4}-\d\d-\d\d|\[?\d\d:\d\d|\[[A-Z]+\]|[.FEsx]+( +\[ *\d+%\])?$|```"
    r"|(RUN|FAIL|PASS|INFO|DEBUG|WARN|TAP|npm|Compiling|File|at) "
)


def _lines(output: str) -> list[str]:
    return [line[:2000] for line in printable(output).split("\n") if line.strip()]


def build_error(output: str) -> str | None:
    """A compiler's first complaint, since the later ones often follow from it."""
    return next((one_line(line, 240) for line in _lines(output) if re.search(_BUILD_ERROR, line)), None)


def telling_lines(output: str, count: int = 3) -> str:
    """The last lines that name an error or a result, or else the very last."""
    lines = _lines(output)
    telling = list(dict.fromkeys(line for line in lines if re.search(_TELLING, line))) or lines
    return build_error(output) or "\n".join(one_line(line.removeprefix("E  "), 240) for line in telling[-count:])


def title(prompt: str, width: int) -> str:
    """The user's first line, or for a pasted log the line with its error."""
    if not (lines := _lines(prompt)):
        return ""
    first = lines[0].strip()
    if _STARTS_A_LOG.match(first):
        errors = [
            line for line in lines if re.search(_TELLING, line) and re.search("Error|Exception|error|panic", line)
        ]
        first = build_error(prompt) or (errors[-1].removeprefix("E  ") if errors else telling_lines(prompt, 1))
    more = f" (+{counted(len(lines) - 1, 'line')})" if lines[1:] else ""
    return one_line(first.removeprefix("# "), width - len(more)) + more
