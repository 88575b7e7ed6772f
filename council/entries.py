"""Patches from elsewhere, as seats."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from council import diffs, limits
from council.ballot import Seat
from council.checkout.patch import rewrite_patch, write_patch
from council.checkout.patching import branch_diff, plan_diff
from council.checkout.tree import Checkout
from council.errors import Refused
from council.report import AgentReport
from council.text import encodable, lines_of, recoded
from council.voting.fragments import fingerprints
from council.voting.grouping import Candidate, candidates_of

_PLAIN_GIT_DIFF = re.compile(r"\s*(diff --git a/[^\r\n]*\n|--- a/[^\r\n\t]*\n)")


@dataclass(frozen=True)
class Entry:
    """A diff, or with `is_ref` the name of a branch."""

    text: str
    name: str = ""
    is_ref: bool = False


def seat_entries(entries: list[Entry], checkout: Checkout | None) -> tuple[list[Seat], dict[int, Candidate]]:
    seats, parsed = [], {}
    for number, entry in enumerate(entries, 1):
        seat = Seat(agent=AgentReport(id=number, model=encodable(entry.name)))
        try:
            parsed[number] = _fill(seat, entry, checkout)
        except Refused as error:
            seat.agent.status, seat.agent.error = "failed", encodable(str(error))
        except OSError as error:
            seat.agent.status, seat.agent.error = "failed", f"A path in it cannot be used: {error.strerror}."
        seats.append(seat)
    if checkout:
        return seats, candidates_of(seats)
    return seats, {n: Candidate(seats[n - 1].agent, key) for n, key in fingerprints(parsed).items()}


def _fill(seat: Seat, entry: Entry, checkout: Checkout | None) -> list[diffs.FileDiff]:
    text = branch_diff(checkout, entry.text) if checkout and entry.is_ref else entry.text
    if len(text) > limits.PATCH_BYTES:
        raise Refused(f"It is over the limit of {limits.PATCH_BYTES:,} bytes.")
    text = text if checkout else "".join(map(recoded, lines_of(text)))
    files, agent = diffs.parse(text), seat.agent
    if checkout:
        plan = plan_diff(checkout, files)
        seat.changes, agent.notes = plan.changes, plan.notes
        agent.patch, agent.readable_patch = write_patch(plan.changes)
    elif any(".." in PurePosixPath(file.path).parts for file in files):
        raise Refused("It reaches outside the project.")
    elif all(file.old == file.new and not file.new_mode and not file.binary for file in files) and all(
        hunk.old == hunk.new for file in files for hunk in file.hunks
    ):
        raise Refused("It changes nothing.")
    else:
        is_plain = _PLAIN_GIT_DIFF.match(text) and text.endswith("\n") and "\n```" not in text
        agent.patch = text if is_plain else rewrite_patch(files)
    agent.status, agent.verdict = "voted", "fix"
    return files
