"""A page in no particular format. Its strings are plain text, which each renderer escapes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Tone = Literal["plain", "good", "caution", "bad", "quiet"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
    # A command that follows the text. It is never wrapped, so that it can be copied.
    command: str = ""


class Facts(NamedTuple):
    """Labelled values, under an optional title."""

    rows: list[tuple[str, str]]
    title: str = ""
    subtitle: str = ""
    tone: Tone = "plain"


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[Line]]
    # The column that may wrap.
    wide: int = 1


class Code(NamedTuple):
    text: str
    language: str = "diff"


Block = Line | Facts | Table | Code


class Section(NamedTuple):
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Page:
    title: str
    opening: list[Block]
    sections: list[Section]
    closing: list[Line] = field(default_factory=list)
    verdict: Line = Line("")  # noqa: RUF009
    # What Markdown and HTML open with, folding the sections. These blocks are in the sections too.
    lead: list[Block] = field(default_factory=list)

    @property
    def folded(self) -> list[Section]:
        """The sections without what the lead has shown."""
        rest = ([block for block in each.blocks if block not in self.lead] for each in self.sections)
        above: list[Block] = [Line("See above.", "quiet")]
        return [Section(each.title, blocks or above) for each, blocks in zip(self.sections, rest, strict=True)]
