"""A page in no particular format. Its strings are plain text, which each renderer escapes."""

from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["plain", "good", "caution", "bad", "quiet"]


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Facts:
    """Labelled values, under an optional title."""

    rows: list[tuple[str, str]]
    title: str = ""
    subtitle: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[Line]]
    # The column that may wrap.
    wide: int = 1


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "diff"


Block = Line | Facts | Table | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Page:
    title: str
    opening: list[Block]
    sections: list[Section]
    closing: list[Line] = field(default_factory=list)
    verdict: Line = Line("")
