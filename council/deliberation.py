"""From ballots to a report: group, run, count. Solvers' ballots and outside patches both come through here."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from council import reversibility
from council.ballot import Seat
from council.conversation import Conversation
from council.errors import CouncilError
from council.events import Listener, StageStarted
from council.evidence import Verification
from council.providers.budget import Budget
from council.providers.dialogue import Dialogue, Recorder
from council.providers.gateway import Gateway
from council.report import AgentReport, GroupedBy, Report
from council.settings import Settings
from council.tasks import together
from council.text import counted, one_line, redacted
from council.verify import probes, reproductions, testing
from council.verify.lab import Lab
from council.voting.calibration import Calibration
from council.voting.equivalence import strict_fingerprint
from council.voting.grouping import Candidate, Group, group_equivalent
from council.voting.judge import judge
from council.voting.tally import Proof, Tally, count
from council.voting.uncertainty import assess

Outcome = TypeVar("Outcome")
_HEAD_START_SECONDS = 2
_MOST_PROBES = 2


@dataclass(frozen=True)
class Judge:
    gateway: Gateway
    budget: Budget
    record: Recorder

    def begin(self, conversation: Conversation) -> Dialogue:
        self.record(conversation.name, [])
        return Dialogue(conversation, self.gateway, self.budget.remainder(self.gateway.price), self.record)


class Standing(NamedTuple):
    groups: list[Group]
    grouped_by: GroupedBy
    proof: Proof
    tally: Tally


@dataclass
class Deliberation:
    prompt: str
    settings: Settings
    seed: int
    emit: Listener
    warnings: list[str]
    judge: Judge | None = None
    lab: Lab | None = None
    started: float = field(default_factory=time.monotonic)
    calibration: Calibration | None = None
    _judged: dict[Hashable, list[Group] | None] = field(default_factory=dict)

    async def with_untouched_run(self, work: Callable[[], Coroutine[Any, Any, Outcome]]) -> Outcome:
        """Does the work while the tests run on the untouched tree, and stops it if they cannot run."""
        if not (lab := self.lab) or not self.settings.test:
            return await work()
        self.emit(StageStarted("Running the tests on the untouched tree"))
        can_run = asyncio.Event()

        async def check() -> None:
            await testing.run_untouched(lab)
            can_run.set()

        async def after_head_start() -> Outcome:
            with suppress(TimeoutError):
                await asyncio.wait_for(can_run.wait(), _HEAD_START_SECONDS)
            return await work()

        both: list[Any] = await together([after_head_start(), check()])
        outcome: Outcome = both[0]
        return outcome

    async def weigh(self, seats: list[Seat], candidates: dict[int, Candidate], convened: int) -> Standing:
        """Where the vote stands. Asking again about the same ballots costs nothing."""
        both: list[Any] = await together([self.group(candidates), self._prove(seats)])
        (groups, grouped_by), proof = both
        return Standing(groups, grouped_by, proof, count(groups, candidates, convened, proof))

    async def decide(self, run_id: str, seats: list[Seat], candidates: dict[int, Candidate], convened: int) -> Report:
        groups, grouped_by, proof, tally = await self.weigh(seats, candidates, convened)
        if proof.verification and grouped_by == "judge":
            await self._probe(groups, seats, proof.verification)
        missing = [f"Only {len(candidates)} of {len(seats)} seats handed in a ballot."] * (len(candidates) < len(seats))
        for approach in (approach for approach in tally.approaches if redacted(approach.patch) != approach.patch):
            approach.holds_secret = True
            self.warnings.append(
                f"The patch of {approach.label} holds a key, which its saved copy hides. `council apply` is exact."
            )
        uncertainty = assess(tally.approaches, candidates, len(seats), self.calibration)
        winning = candidates[tally.approaches[0].selected_agent].agent.diff if tally.winner else ""
        doubts = proof.doubts + (proof.shortfall(tally.approaches[0]) if tally.approaches else [])
        unneeded = [AgentReport(id=n, error="It was not needed.") for n in range(len(seats) + 1, convened + 1)]
        return Report(
            run_id=run_id,
            prompt=self.prompt,
            confidence=tally.confidence,
            winner=tally.winner,
            rule=tally.rule,
            approaches=tally.approaches,
            agents=[seat.agent for seat in seats] + unneeded,
            seats_saved=len(unneeded),
            uncertainty=uncertainty,
            decision=reversibility.decide(winning, uncertainty.band) if winning else None,
            grouped_by=grouped_by,
            testing=proof.testing,
            verification=proof.verification,
            seconds=round(time.monotonic() - self.started, 2),
            warnings=list(dict.fromkeys([*self.warnings, *(self.lab.warnings if self.lab else []), *doubts, *missing])),
        )

    async def group(self, candidates: dict[int, Candidate]) -> tuple[list[Group], GroupedBy]:
        """The groups, and what made them."""
        groups = group_equivalent(candidates)
        fixes = sum(group.verdict == "fix" for group in groups)
        if fixes > 1 and self.settings.group:
            from council.voting.embeddings import group_by_meaning

            work = asyncio.to_thread(group_by_meaning, groups, candidates)
            joined = await self._or_warn(work, "Embeddings failed, so only equivalent fixes are grouped.")
            return (joined, "embeddings") if joined else (groups, "equivalence")
        if fixes < 2 or not self.judge:
            return groups, "equivalence"
        if (key := frozenset(candidates)) not in self._judged:
            self.emit(StageStarted(f"The judge is grouping {fixes} distinct fixes"))
            self._judged[key] = await self._or_warn(
                judge(self.prompt, groups, candidates, self.seed, self.judge.begin),
                f"The judge ({self.judge.gateway.endpoint.name}) failed, so only equivalent fixes are grouped; "
                "--judge-model names another.",
            )
        return (judged, "judge") if (judged := self._judged[key]) else (groups, "equivalence")

    async def _or_warn(self, work: Coroutine[Any, Any, Outcome], warning: str) -> Outcome | None:
        """For a step whose failure must not cost the ballots."""
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await work
        except (CouncilError, TimeoutError) as error:
            self.warnings.append(f"{warning} The cause: {one_line(str(error) or 'it timed out', 500)}")
            return None

    async def _prove(self, seats: list[Seat]) -> Proof:
        if not self.lab:
            return Proof()
        distinct: dict[Hashable, testing.Fix] = {}
        for seat in (seat for seat in seats if seat.changes):
            fix = distinct.setdefault(strict_fingerprint(seat.changes), testing.Fix([], seat.changes))
            fix.agents.append(seat.agent.id)
        fixes = list(distinct.values())
        self.emit(StageStarted(f"Running {counted(len(fixes), 'distinct fix')}"))
        tested = await testing.run_fixes(self.lab, fixes) if self.settings.test else None
        verified = await reproductions.verify(self.lab, seats, fixes) if self.settings.verify else None
        self.emit(StageStarted("The runs are done"))
        return Proof(tested, verified)

    async def _probe(self, groups: list[Group], seats: list[Seat], verification: Verification) -> None:
        split = sorted((group for group in groups if len(group.variants) > 1), key=lambda group: -len(group.agents))
        for group in split[:_MOST_PROBES]:
            assert self.lab and self.judge
            self.emit(StageStarted("Probing the inputs on which the variants differ"))
            by_number = {seat.agent.id: seat for seat in seats}
            work = probes.probe(self.lab, self.prompt, group.variants, by_number, self.judge.begin)
            if probe := await self._or_warn(work, "The variants were not probed."):
                verification.probes.append(probe)
