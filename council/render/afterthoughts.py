"""What the report says about reflection, challenges and follow-ups."""

from council.render.blocks import Block, Facts, Line, Table
from council.report import AgentReport
from council.second_thoughts import Challenged, Firmness, FollowUp

_REFLECTIONS = {
    "kept": "Its critique found nothing to change.",
    "ignored": "It offered another ballot but named no defect, so its draft stands.",
    "skipped": "It made no critique, so its draft stands.",
}


def reflection(agent: AgentReport) -> list[tuple[str, str | None]]:
    if not (record := agent.reflection):
        return []
    outcome = _REFLECTIONS.get(record.outcome)
    if record.error:
        outcome = f"Its critique ended with no ballot ({record.error}), so its draft stands."
    elif record.defect and outcome:
        outcome = "It named a defect but changed nothing, so its draft stands."
    rows = [("Restated as", record.restatement), ("Reflection", outcome)]
    why = [("Its defect", record.defect.where), ("Shown by", record.defect.input)] if record.defect else []
    return [*rows, ("Revised from", record.draft_decision), *why]


def followup(record: FollowUp) -> list[Block]:
    finding = "The verdict changed." if record.verdict_changed else "The verdict did not change."
    return [Facts([("Follow-up", f"{finding} {record.explanation} (This follows run {record.of}.)")])]


def _rounds(challenged: Challenged) -> Table:
    rows = [
        [
            Line(str(number)),
            Line(each.kind.replace("_", " ")),
            Line("held", "good") if each.held else Line("no ballot" if each.error else "swayed", "bad"),
            Line(
                ("" if each.held else each.key_decision or each.error or "")
                + ("" if each.confidence is None else f" (token confidence {each.confidence:.2f})")
            ),
        ]
        for number, each in enumerate(challenged.rounds, 1)
    ]
    return Table(["Round", "Follow-up", "Result", ""], rows, wide=3)


def firmness(record: Firmness) -> list[Block]:
    blocks: list[Block] = []
    for each in record.agents:
        rows = [
            ("PWC", f"{each.pwc:.3f}, of 1.815 at most"),
            ("First sway", f"round {each.first_sway}" if each.first_sway else "none"),
            ("Recoveries", str(each.recoveries)),
        ]
        blocks += [Facts(rows, f"Firmness of agent {each.agent}", f"{record.mode} follow-ups"), _rounds(each)]
    blocks += [Line(f"Warning: {warning}", "caution") for warning in record.warnings]
    mean = f"The mean PWC is {record.pwc:.3f}. " if record.agents[1:] else ""
    return [*blocks, Line(f"{mean}Firmness is not correctness: it changes neither the vote nor the label.", "quiet")]
