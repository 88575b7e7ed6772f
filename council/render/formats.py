"""A report as text, in any of the formats."""

import json

from council.data.report import Report
from council.render.outline import SHORT, View, outline


def render(report: Report, format: str, view: View = SHORT) -> str:
    if format == "json":
        # All in ASCII, so that no code page or terminal can change it.
        return json.dumps(report.model_dump(mode="json"), indent=2) + "\n"
    if format == "html":
        from council.render.html import as_html

        # Other characters become references, which no code page can change.
        return as_html(report, view).encode("ascii", "xmlcharrefreplace").decode()
    if format == "ide":
        from council.render.ide import as_problems

        return as_problems(report)
    if format == "patch":
        winner = report.approaches[0].selected_agent if report.winner else None
        return report.agent(agent).patch if (agent := view.agent or winner) else ""
    if format == "markdown":
        from council.render.markdown import as_markdown

        return as_markdown(outline(report, view))
    from council.render.terminal import as_text

    return as_text(outline(report, view))
