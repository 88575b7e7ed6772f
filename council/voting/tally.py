"""The count: letters, the selected ballot of each approach, and the confidence."""

from typing import NamedTuple

from council.data.report import Approach, Confidence, GroupedBy
from council.util.text import counted, one_line
from council.voting.evidence import REFUTATIONS_NEEDED, Evidence
from council.voting.grouping import Candidate, Group
from council.voting.similarity import likeness

Ranks = dict[int, tuple[float, int, int]]
_OTHER_VERDICTS = {"no_bug": "No bug: the code works as intended", "underdetermined": "More information is needed"}


class Tally(NamedTuple):
    approaches: list[Approach]
    confidence: Confidence
    rule: str

    @property
    def winner(self) -> str | None:
        return None if self.confidence == "LOW" else "A"


def letter(index: int) -> str:
    return ("" if index < 26 else letter(index // 26 - 1)) + chr(ord("A") + index % 26)


def confidence_for(votes: list[int], seats: int) -> tuple[Confidence, str]:
    first, second, *_ = [*sorted(votes, reverse=True), 0, 0]
    if first < 2:
        return "LOW", "No approach has two votes."
    if first == second:
        return "LOW", f"{votes.count(first)} approaches tie at the top, with {counted(first, 'vote')} each."
    if 2 * first >= seats:
        return "HIGH", f"One approach leads alone, with at least half of the seats ({first} of {seats})."
    return "MEDIUM", f"One approach leads alone, but with under half of the seats ({first} of {seats})."


def count(
    groups: list[Group],
    candidates: dict[int, Candidate],
    seats: int,
    evidence: Evidence | None = None,
    grouped_by: GroupedBy = "equivalence",
) -> Tally:
    """Counts the votes out of all `seats`. A seat that failed is counted in that total, and casts no vote."""
    evidence = evidence or Evidence()
    typicality = {number: _rank(candidate, candidates) for number, candidate in candidates.items()}
    approaches = [_approach(group, candidates, typicality, evidence) for group in groups]
    approaches.sort(key=lambda a: (-a.votes, 0 if a.votes else -a.raw_votes, typicality[a.selected_agent]))
    confidence, rule = confidence_for([approach.votes for approach in approaches], seats)
    green = [approach for approach in approaches if any(map(evidence.turns_green, approach.agents))]
    if approaches and not approaches[0].votes:
        rule = "The tests struck every ballot."
    elif confidence == "LOW" and len(green) == 1 and len(candidates) > 1:
        approaches.sort(key=lambda approach: approach is not green[0])
        confidence, rule = "MEDIUM", "Only this approach turns a failing test green."
    elif overruling := _winner_by_reproductions(approaches, confidence, evidence):
        approaches.sort(key=lambda approach: approach is not overruling[0])
        confidence, rule = "MEDIUM", overruling[1]
    if by_checks := _winner_by_checks(approaches, confidence, evidence):
        approaches.sort(key=lambda approach: approach is not by_checks[0])
        confidence, rule = "MEDIUM", by_checks[1]
    if approaches and approaches[0].votes and evidence.was_mended_to_pass_tests(approaches[0].selected_agent):
        confidence, rule = "MEDIUM", "No ballot passed the tests. This fix passes them after its author mended it."
    elif confidence == "HIGH" and (reason := _reason_for_medium(approaches[0], evidence, grouped_by)):
        confidence, rule = "MEDIUM", f"{rule} {reason}"
    for index, approach in enumerate(approaches):
        approach.label = letter(index)
    return Tally(approaches, confidence, rule)


def _reason_for_medium(leader: Approach, evidence: Evidence, grouped_by: GroupedBy) -> str | None:
    if leader.has_regression:
        return "But its fix has a regression."
    if leader.patch and evidence.leaves_tests_failing(leader.selected_agent):
        return "But the tests do not pass with its fix."
    return "But embeddings join different fixes, so they give MEDIUM at most." if grouped_by == "embeddings" else None


def _winner_by_checks(
    approaches: list[Approach], confidence: Confidence, evidence: Evidence
) -> tuple[Approach, str] | None:
    """The approach that wins by the examiner's checks, and why. They have one author, so they rarely overrule."""
    examination, alive = evidence.examination, [approach for approach in approaches if approach.votes]
    if not examination or len(alive) < 2:
        return None
    top = [a for a in alive if a.votes == alive[0].votes] if confidence == "LOW" else alive[:1]
    if any(approach.verdict != "fix" for approach in top):
        return None

    def faults(approach: Approach) -> tuple[int, int]:
        return evidence.serious_defects(approach.selected_agent)

    mend_the_bug = [a for a in alive if a.verdict == "fix" and all(defect.check != 1 for defect in a.defects)]
    if examination.is_reproduced and mend_the_bug and not any(approach in mend_the_bug for approach in top):
        return min(mend_the_bug, key=lambda approach: (-approach.votes, faults(approach))), (
            f"The examination overrules the vote: the approach with {counted(alive[0].votes, 'vote')} fails the "
            "reported case, and this one passes it."
        )
    first, *rest = sorted(top, key=lambda approach: (approach not in mend_the_bug, faults(approach)))
    if rest and (faults(first) < faults(rest[0]) or (first in mend_the_bug and rest[0] not in mend_the_bug)):
        return first, "The vote was tied, and this approach does best on the examiner's checks."
    return None


def _winner_by_reproductions(
    approaches: list[Approach], confidence: Confidence, evidence: Evidence
) -> tuple[Approach, str] | None:
    """The approach that wins by the reproductions, and why. They cannot show that intended behaviour is a bug."""
    alive = [approach for approach in approaches if approach.votes]
    top = [approach for approach in alive if approach.votes == alive[0].votes]
    if len(alive) < 2 or any(approach.verdict != "fix" for approach in top):
        return None

    def passed(approach: Approach) -> frozenset[int]:
        return evidence.reproductions(approach.selected_agent)

    best = max(alive, key=lambda approach: len(passed(approach)))
    refuted = all(passed(best) >= passed(a) and len(passed(best) - passed(a)) >= REFUTATIONS_NEEDED for a in top)
    if refuted:
        missed = len(passed(best) - passed(alive[0]))
        return best, (
            f"The evidence overrules the vote: the approach with {counted(alive[0].votes, 'vote')} fails {missed} "
            "reproductions that this one passes, and passes none that it fails."
        )
    first, *rest = sorted(top, key=lambda approach: -len(passed(approach)))
    if confidence == "LOW" and rest and len(passed(first)) > len(passed(rest[0])):
        score = f"{counted(len(passed(first)), 'reproduction')} against {len(passed(rest[0]))}"
        return first, f"The vote was tied, and this approach passes {score}."
    return None


def _rank(candidate: Candidate, candidates: dict[int, Candidate]) -> tuple[float, int, int]:
    """Sorts first the ballot most like all the others, then the smaller patch, then the lower seat."""
    others = (other.profile for other in candidates.values() if other is not candidate)
    total = sum(likeness(candidate.profile, other) for other in others)
    return -round(total, 9), candidate.profile.size, candidate.agent.id


def _approach(group: Group, candidates: dict[int, Candidate], typicality: Ranks, evidence: Evidence) -> Approach:
    struck = [agent for agent in group.agents if evidence.strikes(agent)]
    rank = {
        agent: (evidence.rank(agent), -len(set(variant.agents) - set(struck)), typicality[agent])
        for variant in group.variants
        for agent in variant.agents
    }
    selected = candidates[min(rank, key=rank.__getitem__)]
    return Approach(
        label="",
        verdict=group.verdict,
        description=_OTHER_VERDICTS.get(group.verdict) or group.description or _described(selected),
        agents=group.agents,
        votes=len(group.agents) - len(struck),
        raw_votes=len(group.agents),
        struck=struck,
        selected_agent=selected.agent.id,
        patch=selected.agent.patch,
        variants=sorted(group.variants, key=lambda variant: min(rank[agent] for agent in variant.agents)),
        insight=group.insight,
        defects=evidence.defects(selected.agent.id),
        mended=evidence.is_mended(selected.agent.id),
    )


def _described(candidate: Candidate) -> str:
    files = sorted({path for path, _ in candidate.profile.places})
    return one_line(candidate.agent.key_decision or f"Changes {', '.join(files) or 'file names or modes'}")
