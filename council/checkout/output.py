"""Caps on what a tool returns. Every cut is marked."""

from collections.abc import Iterable

MAX_CHARACTERS = 30_000
MAX_LINE = 1_000


def window(line: str, around: int = 0) -> str:
    """A long line, cut down to the part around one position."""
    if len(line) <= MAX_LINE:
        return line
    start = max(0, min(around - MAX_LINE // 2, len(line) - MAX_LINE))
    end = start + MAX_LINE
    before = f"[{start:,} characters cut]" if start else ""
    after = f"[{len(line) - end:,} characters cut]" if end < len(line) else ""
    return before + line[start:end] + after


def take(lines: Iterable[str], most: int) -> tuple[list[str], bool]:
    """The lines that fit, and whether any were left."""
    taken: list[str] = []
    size = 0
    for line in lines:
        size += len(line) + 1
        if size > MAX_CHARACTERS or len(taken) == most:
            return taken, True
        taken.append(line)
    return taken, False


def capped(lines: Iterable[str], most: int, advice: str) -> str:
    taken, more = take(lines, most)
    return "\n".join(taken + ([f"[cut after {len(taken)} lines: {advice}]"] if more else []))
