"""What the report says, section by section. Reasons are quoted from ballots and the judge, never invented."""

from typing import NamedTuple

from council.data.report import Approach, FollowUp, Report
from council.render import confidence, findings, logs, phrases, solution
from council.render.blocks import Block, Facts, Line, Page, Section, Table, Tone
from council.util.text import excerpt, one_line

TITLE = "DEBUG COUNCIL RESULTS"
_MOST_ROWS = 6


class View(NamedTuple):
    """`full` leaves nothing out. `agent` shows that agent's ballot in place of the selected one."""

    full: bool = False
    agent: int | None = None


SHORT = View()


def outline(report: Report, view: View = SHORT) -> Page:
    if report.review:
        from council.render.review import review_page

        return review_page(report, report.review, view.full, view.agent)
    opening: list[Block] = [Line(phrases.REPLAY, "caution")] if report.replay else []
    if report.prompt:
        opening.append(
            Facts([("Bug", excerpt(report.prompt.strip(), 4000) if view.full else logs.title(report.prompt, 93))])
        )
    opening += _followup(report.followup) if report.followup else []
    number = view.agent or report.applied_agent or next((each.selected_agent for each in report.approaches), None)
    shown = report.agent(number) if number else None
    selected, implementation = solution.selected(report, shown), solution.implementation(report, shown, view.full)
    sections = [
        Section("Voting Summary", _voting_summary(report, view.full)),
        Section(
            "What Each Agent Found", findings.each_agent(report) if view.full else findings.each_camp(report, number)
        ),
        Section("Reasoning Highlights", findings.highlights(report, view.full)),
        Section("Confidence", confidence.blocks(report, view.full)),
        Section("Selected Solution", selected),
        Section("Implementation", implementation),
    ]
    closing = [Line(f"Warning: {warning}", "caution") for warning in report.warnings]
    closing.append(Line(f"{phrases.totals(report)} Run: {report.run_id}", "quiet"))
    verdict = Line(phrases.verdict(report), phrases.tone(report))
    return Page(TITLE, opening, sections, closing, verdict, lead=[*selected, *implementation])


def _followup(record: FollowUp) -> list[Block]:
    finding = "The verdict changed." if record.verdict_changed else "The verdict did not change."
    return [Facts([("Follow-up", f"{finding} {record.explanation} (This follows run {record.of}.)")])]


def _votes(report: Report, approach: Approach) -> str:
    seats = len(report.agents)
    width = min(seats, 10)
    raw = f" (raw {approach.raw_votes})" if report.testing else ""
    filled = -(-approach.votes * width // seats)
    return f"{'█' * filled}{'░' * (width - filled)} {approach.votes}/{seats}{raw}"


def _row(tone: Tone, *cells: str) -> list[Line]:
    return [Line(text, tone) for text in cells]


def _voting_summary(report: Report, full: bool) -> list[Block]:
    if not report.approaches:
        return [Line("No ballots came in.", "bad")]
    if not full and len(report.approaches[0].agents) == report.approaches[0].votes == len(report.agents):
        return [Facts([("A", report.approaches[0].description)]), _outcome(report)]
    listed = report.approaches if full or len(report.approaches) <= 10 else report.approaches[:_MOST_ROWS]
    rows = [
        _row(
            "good" if each.label == report.winner else "plain",
            *(each.label, each.description if full else one_line(each.description, 160)),
            *(phrases.numbers(each.agents), _votes(report, each)),
        )
        for each in listed
    ]
    if others := report.approaches[len(listed) :]:
        rows.append(_row("quiet", "-", f"{len(others)} more approaches", "", ""))
    if absent := [agent.id for agent in report.seated if agent.status != "voted"]:
        rows.append(_row("quiet", "-", "No ballot", phrases.numbers(absent), ""))
    if unneeded := [agent.id for agent in report.agents[len(report.seated) :]]:
        rows.append(_row("quiet", "-", "Not needed", phrases.numbers(unneeded), ""))
    return [Table(["Approach", "Description", "Agents", "Votes"], rows), _outcome(report), *_overruled(report)]


def _outcome(report: Report) -> Line:
    leader, seats = report.approaches[0], len(report.agents)
    share = f"{leader.votes} of {seats} votes ({leader.votes / seats:.0%})"
    if not report.winner:
        return Line("No winner.", "bad")
    if leader.verdict == "underdetermined":
        return Line(f"No fix: the council asks for more information, with {share}.", "caution")
    if leader.verdict == "no_bug":
        return Line(f"No fix: the council finds no bug, with {share}.", "good")
    return Line(f"Winner: approach A, with {share}.", "good")


def _overruled(report: Report) -> list[Block]:
    popular = max(report.approaches, key=lambda approach: approach.raw_votes)
    if popular is report.approaches[0] or not popular.struck:
        return []
    struck = f"{popular.label} had the most votes ({popular.raw_votes}), and lost {len(popular.struck)} of them"
    return [Line(f"The tests overrule the majority: {struck}.", "caution")]
