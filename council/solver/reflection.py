"""`--reflect`: restate, draft, critique, decide, state a confidence. The gate on revising is here, in code."""

from collections.abc import Callable

from council import wording
from council.ballot import Seat
from council.checkout.tree import Checkout
from council.conversation import ToolCall
from council.report import AgentReport
from council.second_thoughts import Reflection
from council.settings.schema import Ablation
from council.solver import submission
from council.solver.loop import Solver
from council.solver.submission import Ballot
from council.text import one_line


def unmended(agents: list[AgentReport]) -> list[str]:
    """A warning for each ballot that stands although its own author faulted it."""
    return [
        f"Agent {agent.id} named a defect in its own ballot, and did not mend it: {one_line(record.defect.where, 200)}"
        for agent in agents
        if (record := agent.reflection) and record.defect and record.outcome != "revised"
    ]


async def reflect(solver: Solver, draft: Ballot, ablation: Ablation | None, keep: Callable[[Seat], None]) -> Seat:
    """The seat after its critique. Whatever goes wrong in that, the draft stands."""
    said, steps = draft.submission, solver.agent.steps
    record = solver.agent.reflection = Reflection(restatement=said.restatement, stated_confidence=said.confidence)
    if ablation == "no_critique" or solver.pacer.near:
        return draft.cast_by(solver.agent)
    keep(draft.cast_by(solver.agent))
    gated = ablation != "ungated"

    def through_gate(checkout: Checkout, call: ToolCall) -> Ballot:
        second = submission.read(call)
        # A revision that was handed back has named its defect, and need not name it again.
        record.defect = second.defect if second.defect and second.defect.is_named else record.defect
        revises = second.edits or second.verdict != "fix"
        passes = record.defect and (revises or second.defect) if gated else revises
        return submission.check(checkout, call) if passes else Ballot(second, draft.plan)

    second = await solver.go_on(wording.note("critique" if gated else "critique_ungated"), through_gate)
    record.extra_steps = solver.agent.steps - steps
    if second is None:
        record.error = solver.agent.error
        return draft.cast_by(solver.agent)
    new = second.submission
    differs = new.verdict != said.verdict or second.plan.changes != draft.plan.changes
    if second.plan is draft.plan:
        record.outcome = "ignored" if differs or (new.edits and new.edits != said.edits) else "kept"
    else:
        record.outcome = "revised" if differs or new.key_decision != said.key_decision else "kept"
    if record.outcome != "ignored" and new.confidence is not None:
        record.stated_confidence = new.confidence
    if record.outcome != "revised":
        return draft.cast_by(solver.agent)
    record.draft_decision = said.key_decision
    new.reproduction = new.reproduction or said.reproduction
    seat = second.cast_by(solver.agent)
    seat.draft = Seat(agent=draft.cast_by(solver.agent).agent, changes=draft.plan.changes)
    return seat
