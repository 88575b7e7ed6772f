"""A run that is under way: what it has opened, and the agents that it can start."""

import time
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from council.agent import toolspec
from council.agent.loop import Agent, ToolHandler, ToolOutput
from council.agent.tools import ReadingTools
from council.checkout.tree import Checkout
from council.data.conversation import Conversation, Reply, ToolCall, Turn
from council.data.events import Listener, Notice, guarded
from council.data.evidence import Check
from council.data.report import AgentReport
from council.errors import Refused
from council.orchestrator.job import Job
from council.providers.budget import Allowance, Budget
from council.providers.dialogue import Dialogue
from council.providers.roster import Roster
from council.runs.record import Run
from council.runs.store import new_run_id
from council.solver.briefing import ShowTestOutput, materials_notes
from council.solver.solver import Solver
from council.voting.grouping import Group

if TYPE_CHECKING:
    from council.sandbox.runner import Runner


class Session:
    """A vote with no checkout has no `checkout`, `runner` or `run`."""

    roster: Roster
    budget: Budget
    reading_tools: ReadingTools
    # The reading tools, with attachments and other checkouts in reach.
    handlers: dict[str, ToolHandler]

    def __init__(self, job: Job, listener: Listener | None) -> None:
        self.job, self.settings, self.warnings, self.emit = job, job.settings, job.warnings, guarded(listener)
        self.started, self.run_id = time.monotonic(), new_run_id()
        self.checkout: Checkout | None = None
        self.runner: Runner | None = None
        self.run: Run | None = None
        # The run whose agents this session talks to again.
        self.continues: Run | None = None
        self.judged: dict[Hashable, list[Group] | None] = {}
        # From the run whose ballots this one took over.
        self.earlier_checks: list[Check] = []
        self.may_mend = False
        self._mending_share: Allowance | None = None

    def warn(self, text: str) -> None:
        """Shows a warning now, and keeps it for the report."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.emit(Notice(text))

    def record(self, conversation: str, turns: list[Turn]) -> None:
        if self.run:
            self.run.record(conversation, turns)

    def carry_over(self, run: Run, seats_done: int = 0) -> None:
        """Counts what an interrupted run has spent against the cap."""
        price = next(iter(self.roster.gateways.values())).price
        self.budget.carry_over(price, run.requests_paid_for(), run.charges(), seats_done)

    def solver(self, seat: int, conversation: Conversation, dialogue_type: type[Dialogue] = Dialogue) -> Solver:
        gateway = self.roster.for_seat(seat)
        return self._solver(
            seat, dialogue_type(conversation, gateway, self.budget.for_seat(gateway.price), self.record)
        )

    def mender(self, author: AgentReport) -> Solver:
        """Goes on with an author's conversation. All mending comes out of one share."""
        assert self.run
        gateway, conversation = (
            self.roster.for_seat(author.id),
            self.run.conversation_of(author.id, f"mend-{author.id}"),
        )
        if gateway.endpoint.name != author.model:
            # One provider's thinking and signatures mean nothing to another.
            conversation.turns = [
                t.model_copy(update={"raw": []}) if isinstance(t, Reply) else t for t in conversation.turns
            ]
        share = self._mending_share = self.budget.held_share(gateway.price, self._mending_share)
        solver = self._solver(author.id, Dialogue(conversation, gateway, share, self.record))
        solver.agent.steps, solver.spent_before = author.steps, author.usage
        return solver

    def _solver(self, seat: int, dialogue: Dialogue) -> Solver:
        self.record(dialogue.conversation.name, [])
        handlers = dict(self.handlers)
        if any(tool.name == "test_output" for tool in dialogue.conversation.tools):
            handlers["test_output"] = self._test_output
        return Solver(seat, Agent(dialogue, self.settings, handlers), self.reading_tools.checkout, self.emit)

    async def _test_output(self, call: ToolCall) -> ToolOutput:
        last = toolspec.parse(ShowTestOutput, call).last_lines
        return ToolOutput("\n".join((await self._untouched_output()).split("\n")[-last:]))

    async def _untouched_output(self) -> str:
        """A command that only talks to an agent runs no tests, and answers from the report."""
        from council.verify import testing

        if self.runner and self.settings.test:
            return await testing.untouched_output(self.runner)
        if not (tested := self.continues and self.continues.report().testing):
            raise Refused("The tests' output is no longer available.")
        ending = "passes" if tested.passed_before else "fails"
        return testing.describe_run(tested.command, ending, tested.output_before)

    def examiner(self, conversation: Conversation, own_tools: Mapping[str, ToolHandler]) -> Agent:
        gateway = self.roster.examiner
        assert gateway
        self.record(conversation.name, [])
        notes = materials_notes(self.job.materials.attachment_names, self.job.materials.also)
        conversation.system = "\n\n".join([conversation.system, *notes])
        dialogue = Dialogue(conversation, gateway, self.budget.held_share(gateway.price), self.record)
        return Agent(dialogue, self.settings, {**self.handlers, **own_tools})

    def judge(self, conversation: Conversation) -> Agent:
        gateway = self.roster.judge
        assert gateway
        self.record(conversation.name, [])
        return Agent(Dialogue(conversation, gateway, self.budget.remainder(gateway.price), self.record), self.settings)
