"""The `submit` tool: a ballot is checked while its author can still correct it."""

import re
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, StringConstraints

from council.agent import toolspec
from council.checkout.edits import checked_script, fix_from_edits
from council.checkout.tree import Checkout
from council.data.ballot import Seat
from council.data.conversation import ToolCall
from council.data.evidence import Script
from council.data.fix import Edit, Fix
from council.data.reflection import Defect
from council.data.report import AgentReport, Verdict
from council.errors import Refused
from council.util.files import is_out_of_space

_NOTHING = re.compile(r"(?i)(none|n/?a|no caveats)?\.?")


def _joined(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _probability(value: object) -> float | None:
    """Reads a number from 0 to 1, or a percentage. Anything else is dropped, and never rejects the ballot."""
    try:
        number = float(str(value).rstrip("%"))
    except ValueError:
        return None
    return number if 0 <= number <= 1 else number / 100 if 1 < number <= 100 else None


def _defect(value: object) -> object:
    return parsed if isinstance(parsed := toolspec.unquoted(value), dict) else None


Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), BeforeValidator(_joined)]


class Submission(BaseModel):
    verdict: Verdict
    root_cause: Prose
    key_decision: Prose
    evidence: Prose
    edits: Annotated[list[Edit], BeforeValidator(toolspec.objects)] = []
    caveats: Prose | None = None
    reproduction: Annotated[Script | None, BeforeValidator(toolspec.unquoted)] = None
    restatement: Prose | None = None
    confidence: Annotated[float | None, BeforeValidator(_probability)] = None
    defect: Annotated[Defect | None, BeforeValidator(_defect)] = None


class Ballot(NamedTuple):
    submission: Submission
    fix: Fix

    def cast_by(self, agent: AgentReport) -> Seat:
        said = self.submission.model_dump(include={"verdict", "root_cause", "key_decision", "evidence"})
        said["caveats"] = None if _NOTHING.fullmatch(self.submission.caveats or "") else self.submission.caveats
        return Seat.voting(agent.model_copy(update=said), self.fix, self.submission.reproduction)


def read(call: ToolCall) -> Submission:
    return toolspec.parse(Submission, call)


def check(checkout: Checkout, call: ToolCall) -> Ballot:
    submission = read(call)
    if not submission.root_cause or not submission.key_decision:
        raise Refused("`root_cause` and `key_decision` must not be empty.")
    if submission.verdict != "fix":
        if submission.edits:
            raise Refused(f"The verdict {submission.verdict} changes nothing. Drop the edits, or submit a fix.")
        return Ballot(submission, Fix())
    if not submission.edits:
        raise Refused("A fix needs `edits`.")
    try:
        fix = fix_from_edits(checkout, submission.edits)
        if submission.reproduction:
            script = submission.reproduction = checked_script(checkout, submission.reproduction)
            if any(change.path == script.path for change in fix.changes):
                raise Refused(f"{script.path} is both an edit and the reproduction. Give it only as the latter.")
        return Ballot(submission, fix)
    except OSError as error:
        if is_out_of_space(error):
            raise
        raise Refused(f"A path of the edits cannot be used: {error.strerror}.") from None
