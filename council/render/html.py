"""The report as one self-contained page, with no script."""

from dataclasses import replace
from html import escape
from pathlib import Path

from council.data.report import Approach, Report
from council.render import phrases
from council.render.blocks import Block, Code, Facts, Line
from council.render.outline import SHORT, View, outline
from council.util.text import printable, spelled_out

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "quiet"}


def _tag(name: str, text: str, style: str = "plain") -> str:
    return f'<{name} class="{style}">{escape(printable(text))}</{name}>'


def _code(code: Code) -> str:
    lines = []
    for line in spelled_out(code.text).removesuffix("\n").split("\n"):
        is_header = line.startswith(("diff --git ", "--- ", "+++ "))
        style = "plain" if code.language != "diff" else "quiet" if is_header else _DIFF_CLASSES.get(line[:1], "plain")
        lines.append(f'<span class="{style}">{escape(line)}\n</span>')
    return f"<pre><code>{''.join(lines)}</code></pre>"


def _block(block: Block) -> str:
    if isinstance(block, Line):
        command = f" {_tag('kbd', block.command)}" if block.command else ""
        return f"<p>{_tag('span', block.text, block.tone)}{command}</p>"
    if isinstance(block, Code):
        return _code(block)
    if isinstance(block, Facts):
        title = (
            f"<h3>{_tag('span', block.title, block.tone)} {_tag('small', block.subtitle)}</h3>" if block.title else ""
        )
        rows = "".join(_tag("dt", label) + _tag("dd", value) for label, value in block.rows)
        return f'<div class="card">{title}<dl>{rows}</dl></div>'
    head = "".join(_tag("th", header) for header in block.headers)
    body = "".join(f"<tr>{''.join(_tag('td', cell.text, cell.tone) for cell in row)}</tr>" for row in block.rows)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _side_by_side(report: Report, approach: Approach) -> str:
    columns = []
    for variant in approach.variants:
        is_selected = approach.selected_agent in variant.agents
        agent = report.agent(approach.selected_agent if is_selected else variant.agents[0])
        title = phrases.agents(variant.agents).capitalize() + (
            " (selected)" if is_selected and approach.label == report.winner else ""
        )
        note = _tag("p", variant.differs_on, "quiet") if variant.differs_on else ""
        columns.append(f'<div class="card">{_tag("h3", title)}{note}{_code(Code(agent.diff))}</div>')
    return _tag("h3", f"{approach.label}: {approach.description}") + f'<div class="columns">{"".join(columns)}</div>'


def _trails(report: Report) -> str:
    return "".join(
        f"<details>{_tag('summary', f'Agent {agent.id}: {len(agent.trail)} calls')}"
        f"<ol>{''.join(_tag('li', step) for step in agent.trail)}</ol></details>"
        for agent in report.agents
        if agent.trail
    )


def as_html(report: Report, view: View = SHORT) -> str:
    """Folded sections cost no room, so they hold everything."""
    page = outline(report, view)
    whole = replace(outline(report, view._replace(full=True)), lead=page.lead)
    sections = [(section.title, "".join(map(_block, section.blocks))) for section in whole.folded]
    sections.append(("The Fixes Side by Side", "".join(_side_by_side(report, a) for a in report.approaches if a.patch)))
    sections.append(("Each Agent's Trail", _trails(report)))
    fold = "<details open>" if view.full or report.review else "<details>"
    verdict = _tag("p", page.verdict.text, f"verdict {page.verdict.tone}")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(page.verdict.text)}</title><style>{Path(__file__).with_name('report.css').read_text()}</style>"
        f"</head><body>{_tag('h1', page.title)}{verdict}{''.join(map(_block, [*whole.opening, *page.lead]))}\n"
        + "".join(f"{fold}<summary>{_tag('h2', title)}</summary>{body}</details>\n" for title, body in sections if body)
        + f"<footer>{''.join(map(_block, page.closing))}{verdict}</footer></body></html>\n"
    )
