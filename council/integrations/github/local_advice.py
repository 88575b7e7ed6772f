"""Takes out advice that a reader on GitHub cannot follow, having neither the run nor its command line."""

import re
from dataclasses import replace

from council.data.report import Report
from council.render.blocks import Block, Facts, Line, Page
from council.render.outline import SHORT, View, outline

_BREAK = re.compile(r"(?<=[.;?])\s+|\n")
_LOCAL = re.compile(
    r"(?<![\w-])--(?!(exclude|effort|judge-model)\b)[a-z]|`git submodule|"
    r"(?<!/)\bcouncil (apply|ask|calibrate|check|debug|doctor|examine|followup|resume|review|show|trust|undo)\b"
)
# Rows in council's own words. A model's words are never cut, whatever flags they name.
_OWN_ROWS = ("Tests", "And")


def without_local_advice(text: str) -> str:
    """The first sentence always stays, since it is the cause."""
    cause, *rest = _BREAK.split(text)
    return re.sub(r";$", ".", " ".join([cause, *(each for each in rest if not _LOCAL.search(each))]))


def page_for_github(report: Report, view: View = SHORT) -> Page:
    agents = [
        each.model_copy(update={"error": each.error and without_local_advice(each.error)}) for each in report.agents
    ]
    warnings = [without_local_advice(each) for each in report.warnings]
    page = outline(report.model_copy(update={"saved": False, "agents": agents, "warnings": warnings}), view)
    sections = [each._replace(blocks=_kept(each.blocks)) for each in page.sections]
    return replace(page, sections=sections, lead=_kept(page.lead))


def _kept(blocks: list[Block]) -> list[Block]:
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Facts):
            rows = [(label, without_local_advice(text) if label in _OWN_ROWS else text) for label, text in block.rows]
            kept.append(block._replace(rows=rows))
        elif not (isinstance(block, Line) and block.command):
            kept.append(block)
    return kept
