"""What running the fixes showed, in the terms that the count needs."""

from typing import NamedTuple

from council.data.evidence import FixResult, Testing, Verification
from council.data.examination import Defect, Examination
from council.data.report import Approach
from council.util.text import one_line

REFUTATIONS_NEEDED = 2  # One reproduction alone may simply be wrong.


class Evidence(NamedTuple):
    testing: Testing | None = None
    verification: Verification | None = None
    examination: Examination | None = None

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.testing and (results := self.testing.results):
            if self.testing.doubt:
                warnings.append(self.testing.doubt)
            elif all(r.failed and r.outcome != "fixed" and not r.struck for r in results):
                warnings.append(
                    "No fix makes a failing test pass. If one of those tests shows this bug, none is right."
                )
        if self.verification and self.verification.fixes and all(r.rejected for r in self.verification.reproductions):
            warnings.append("No reproduction failed before its fix and passed after it, so --verify shows nothing.")
        return warnings

    def unmended_tests_warning(self, leader: Approach) -> list[str]:
        """A warning if the selected fix stands, but leaves failing a test that another standing fix mends."""
        if not self.testing or not (own := self.testing.of(leader.selected_agent)) or own.struck:
            return []
        return [
            f"The selected fix leaves {one_line(', '.join(sorted(left)), 200)} failing, which the fix of agent "
            f"{other.agents[0]} mends. If that is part of this bug, take that one."
            for other in self.testing.results
            if not other.struck and (left := set(own.still_failing) & set(other.now_passing))
        ][:1]

    def could_overturn(self, leader: Approach, seats_left: int) -> bool:
        """Whether evidence from seats yet to come could unseat the leader, whatever its votes."""
        awaits_green = self.testing and not self.testing.passed_before and not any(map(self.turns_green, leader.agents))
        return bool(awaits_green or (self.verification and leader.patch and seats_left >= REFUTATIONS_NEEDED))

    def tests_of(self, agent: int) -> FixResult | None:
        return self.testing.of(agent) if self.testing else None

    def turns_green(self, agent: int) -> bool:
        return bool((result := self.tests_of(agent)) and result.outcome == "fixed")

    def leaves_tests_failing(self, agent: int) -> bool:
        result = self.tests_of(agent)
        return bool(result and result.is_unexplained_failure)

    def strikes(self, agent: int) -> bool:
        if self.testing is None:
            return False
        if result := self.testing.of(agent):
            return result.struck
        return any(result.outcome == "fixed" for result in self.testing.results)

    def reproductions(self, agent: int) -> frozenset[int]:
        return self.verification.passed_by(agent) if self.verification else frozenset()

    def defects(self, agent: int) -> list[Defect]:
        return self.examination.defects(agent) if self.examination else []

    def serious_defects(self, agent: int) -> tuple[int, int]:
        """How many regressions the fix has, and how many defects in all. Minor ones are left out."""
        kinds = [defect.kind for defect in self.defects(agent) if not defect.minor]
        return kinds.count("regression"), len(kinds)

    def is_mended(self, agent: int) -> bool:
        return bool(self.examination and self.examination.is_mended(agent))

    def was_mended_to_pass_tests(self, agent: int) -> bool:
        mending = self.examination.mending_of(agent) if self.examination and self.is_mended(agent) else None
        result = self.tests_of(agent)
        return bool(mending and mending.draft.tests and mending.draft.tests.needs_mending and result and result.passes)

    def rank(self, agent: int) -> tuple[object, ...]:
        """Sorts first the ballots that the evidence favours."""
        result = self.tests_of(agent)
        return (
            self.strikes(agent),
            self.leaves_tests_failing(agent),
            any(defect.check == 1 and defect.kind == "incomplete" for defect in self.defects(agent)),
            self.serious_defects(agent),
            len(self.defects(agent)),
            -len(result.now_passing if result else ()),
            -len(self.reproductions(agent)),
        )
