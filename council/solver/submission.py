"""The `submit` tool: a ballot is checked while its author can still correct it."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, StringConstraints

from council import toolspec
from council.ballot import Edit, Seat
from council.checkout.edits import Plan, checked_script, plan_edits
from council.checkout.patch import write_patch
from council.checkout.tree import Checkout
from council.conversation import ToolCall
from council.errors import Refused
from council.evidence import Script
from council.report import AgentReport, Verdict
from council.second_thoughts import Defect


def _joined(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _unquoted(value: object) -> object:
    """Models sometimes write a nested argument as a string of JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _probability(value: object) -> float | None:
    """A ballot is never rejected over this. A percentage is understood, and anything else is dropped."""
    try:
        number = float(str(value).rstrip("%"))
    except ValueError:
        return None
    return number if 0 <= number <= 1 else number / 100 if 1 < number <= 100 else None


def _defect(value: object) -> object:
    return parsed if isinstance(parsed := _unquoted(value), dict) else None


Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), BeforeValidator(_joined)]


class Submission(BaseModel):
    verdict: Verdict
    root_cause: Prose
    key_decision: Prose
    evidence: Prose
    edits: Annotated[list[Edit], BeforeValidator(_unquoted)] = []
    reproduction: Annotated[Script | None, BeforeValidator(_unquoted)] = None
    restatement: Prose | None = None
    confidence: Annotated[float | None, BeforeValidator(_probability)] = None
    defect: Annotated[Defect | None, BeforeValidator(_defect)] = None


@dataclass(frozen=True)
class Ballot:
    submission: Submission
    plan: Plan

    def cast_by(self, agent: AgentReport) -> Seat:
        patch, readable = write_patch(self.plan.changes)
        fields = self.submission.model_dump(include={"verdict", "root_cause", "key_decision", "evidence"})
        notes = list(dict.fromkeys([*agent.notes, *self.plan.notes]))
        fields |= {
            "status": "voted",
            "error": None,
            "patch": patch,
            "readable_patch": readable,
            "notes": notes,
        }
        return Seat(
            agent=agent.model_copy(update=fields), changes=self.plan.changes, reproduction=self.submission.reproduction
        )


def read(call: ToolCall) -> Submission:
    return toolspec.parse(Submission, call)


def check(checkout: Checkout, call: ToolCall) -> Ballot:
    submission = read(call)
    if not submission.root_cause or not submission.key_decision:
        raise Refused("`root_cause` and `key_decision` must not be empty.")
    if submission.verdict != "fix":
        if submission.edits:
            raise Refused(f"The verdict {submission.verdict} changes nothing. Drop the edits, or submit a fix.")
        return Ballot(submission, Plan())
    if not submission.edits:
        raise Refused("A fix needs `edits`.")
    try:
        plan = plan_edits(checkout, submission.edits)
        if submission.reproduction:
            script = submission.reproduction = checked_script(checkout, submission.reproduction)
            if any(change.path == script.path for change in plan.changes):
                raise Refused(f"{script.path} is both an edit and the reproduction. Give it only as the latter.")
        return Ballot(submission, plan)
    except OSError as error:
        raise Refused(f"A path of the edits cannot be used: {error.strerror}.") from None
