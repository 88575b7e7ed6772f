"""All that a run holds open while it lasts: the checkout, the models, the budget and its record."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from council import extras
from council.checkout.history import check_base
from council.checkout.tree import Checkout
from council.conversation import Conversation, Turn
from council.deliberation import Deliberation, Judge
from council.errors import SetupError
from council.events import Listener, Notice, RunOpened, guarded
from council.jobs import Job
from council.providers.budget import Budget
from council.providers.dialogue import Dialogue
from council.providers.replay import Replay
from council.providers.roster import Roster
from council.runs.record import Run
from council.runs.store import Store
from council.settings import Settings
from council.solver.briefing import briefing
from council.solver.loop import Solver
from council.solver.tools import Toolbox
from council.verify.lab import open_lab
from council.voting.calibration import own


@dataclass
class Session:
    job: Job
    run: Run
    toolbox: Toolbox
    roster: Roster
    budget: Budget
    briefing: Conversation
    emit: Listener
    deliberation: Deliberation

    @property
    def settings(self) -> Settings:
        return self.job.settings

    def solver(self, seat: int, name: str, earlier: list[Turn]) -> Solver:
        gateway = self.roster.for_seat(seat)
        conversation = self.briefing.model_copy(update={"name": name, "turns": list(earlier)})
        if self.job.run:
            self.run.record(name, [])
        dialogue = Dialogue(conversation, gateway, self.budget.for_seat(gateway.price), self.run.record)
        return Solver(seat, dialogue, self.toolbox, self.settings, self.emit)


def load_recording(job: Job) -> None:
    """Takes from the recording that `replay:` names whatever the job leaves open."""
    named = {model for model in job.settings.models if model.startswith("replay:")}
    if not named or job.stand_in:
        return
    if len(set(job.settings.models)) > 1:
        raise SetupError("A replay cannot share a council with another model. Give one -m replay:FILE.")
    header, conversations = Store(job.location).recording(named.pop().removeprefix("replay:"))
    if job.prompt.strip() and job.prompt.strip() != header.prompt.strip():
        job.warnings.append("The recorded replies answer another prompt than the one given.")
    recorded = {"agents": job.settings.agents or header.settings.seats}
    recorded |= {"judge": job.settings.judge and header.settings.judge}
    recorded |= header.settings.model_dump(
        include={"adaptive", "max_agents", "group", "reflect", "ablation"}, exclude_defaults=True
    )
    job.prompt = job.prompt or header.prompt
    job.settings = job.settings.model_copy(update=recorded)
    job.seed, job.stand_in = header.seed, Replay(conversations)


@asynccontextmanager
async def open_session(job: Job, listener: Listener | None) -> AsyncIterator[Session]:
    started, emit = time.monotonic(), guarded(listener)
    load_recording(job)
    settings, calibration = job.settings, own()
    if settings.group:
        extras.require("embeddings", "--group embeddings")
    async with AsyncExitStack() as stack:
        checkout = Checkout(job.location, settings.exclude)
        stack.callback(checkout.close)
        if settings.base:
            check_base(checkout, settings.base)
        lab = (
            await stack.enter_async_context(open_lab(checkout, settings)) if settings.test or settings.verify else None
        )
        roster = await stack.enter_async_context(Roster(settings, emit, job.stand_in, job.urls))
        prices = [gateway.price for gateway in roster.gateways.values()]
        extra = 0 if job.shares else settings.most_seats - settings.seats
        budget = Budget(settings, prices, job.shares or settings.seats, extra)
        if job.spent_before or job.kept:
            budget.carry_over(prices[0], job.spent_before, len(job.kept))
        opening = (job.run and job.run.header.briefing) or briefing(settings, job.location.subfolder)
        run = job.run or Store(job.location).create(job.prompt, settings, job.seed, opening, roster.urls, job.follows)
        if not job.run:
            stack.callback(run.discard_if_empty)
        stack.enter_context(run.in_use())
        cap = "nothing is spent" if job.stand_in else budget.summary
        emit(RunOpened(run.id, f"{job.purpose or f'Council of {settings.seats}'}: {roster.summary}; {cap}"))
        for warning in [*job.warnings, *(lab.warnings if lab else [])]:
            emit(Notice(warning))
        judge = Judge(roster.judge, budget, run.record) if roster.judge else None
        deliberation = Deliberation(
            job.prompt, settings, job.seed, emit, job.warnings, judge, lab, started, calibration
        )
        yield Session(job, run, Toolbox(checkout, settings.base), roster, budget, opening, emit, deliberation)
