"""Ballots as the vote sees them, and their groups before any judge."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from council.data.ballot import Seat
from council.data.report import AgentReport, Variant, Verdict
from council.voting.equivalence import fingerprint
from council.voting.similarity import Profile, profile_of


@dataclass(frozen=True)
class Candidate:
    agent: AgentReport
    fingerprint: Hashable

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.agent.diff)


class Group(NamedTuple):
    """An approach that is not yet counted."""

    verdict: Verdict
    variants: list[Variant]
    description: str | None = None
    insight: str | None = None

    @property
    def agents(self) -> list[int]:
        return sorted(agent for variant in self.variants for agent in variant.agents)


def candidates_of(seats: list[Seat]) -> dict[int, Candidate]:
    voted = sorted((seat for seat in seats if seat.agent.status == "voted"), key=lambda seat: seat.agent.id)
    once = cache(lambda *changes: fingerprint(list(changes)))
    return {seat.agent.id: Candidate(seat.agent, once(*seat.changes)) for seat in voted}


def group_equivalent(candidates: dict[int, Candidate]) -> list[Group]:
    """A group for each distinct fix, and one for each other verdict."""
    classes: dict[tuple[Verdict, Hashable], list[int]] = {}
    for number, candidate in candidates.items():
        verdict = candidate.agent.verdict or "fix"
        classes.setdefault((verdict, candidate.fingerprint if verdict == "fix" else None), []).append(number)
    return [Group(verdict, [Variant(agents=agents)]) for (verdict, _), agents in classes.items()]
