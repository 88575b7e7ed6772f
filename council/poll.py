"""A vote on patches from anywhere. It needs a checkout only to test or apply, and a model only to judge."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council import limits
from council.checkout.tree import Checkout, Location, find_checkout
from council.deliberation import Deliberation, Judge
from council.entries import Entry, seat_entries
from council.errors import SetupError
from council.events import Listener, Notice, RunOpened, guarded
from council.providers.budget import Budget
from council.providers.dialogue import Recorder
from council.providers.roster import Roster
from council.report import Report
from council.runs.store import Store, new_run_id
from council.settings import Settings
from council.settings.sources import Sources, from_checkout
from council.text import encodable
from council.verify.lab import open_lab
from council.voting.calibration import own


@dataclass
class Poll:
    entries: list[Entry]
    prompt: str
    settings: Settings
    location: Location | None
    warnings: list[str]
    # The checkout is only where the user happens to stand, and may have nothing to do with the patches.
    location_is_a_guess: bool = False


def prepare_poll(
    entries: list[Entry], prompt: str, repo: Path | None, flags: Mapping[str, Any], guess: bool = False
) -> Poll:
    if not limits.MIN_CANDIDATES <= len(entries) <= limits.MAX_CANDIDATES:
        raise SetupError(
            f"A vote takes {limits.MIN_CANDIDATES} to {limits.MAX_CANDIDATES} candidates, not {len(entries)}. "
            "Write it like: council vote a.patch b.patch --ref BRANCH"
        )
    needed = bool(repo or flags.get("test") or flags.get("apply") or any(entry.is_ref for entry in entries))
    try:
        location = find_checkout(repo or Path()) if needed or guess else None
    except SetupError:
        if needed:
            raise
        location = None
    checkout_settings = from_checkout(location.root, location.subfolder) if location else ({}, "")
    settings, warnings = Sources(flags).settle(checkout_settings)
    # A key in the environment is no reason to spend money here: the judge sits only when it is named.
    named = any(flags.get(name) for name in ("model", "models", "judge_model"))
    models = [settings.judge_model] if settings.judge_model else settings.models[:1]
    settings = settings.model_copy(
        update={"judge": settings.judge and named, "models": models, "verify": False, "group": None}
    )
    return Poll(entries, encodable(prompt), settings, location, warnings, location_is_a_guess=not needed)


async def hold(poll: Poll, listener: Listener | None = None) -> Report:
    settings, emit = poll.settings, guarded(listener)
    deliberation = Deliberation(poll.prompt, settings, secrets.randbelow(2**31), emit, poll.warnings, calibration=own())
    async with AsyncExitStack() as stack:
        checkout = Checkout(poll.location, settings.exclude) if poll.location else None
        if checkout:
            stack.callback(checkout.close)
        seats, candidates = await asyncio.to_thread(seat_entries, poll.entries, checkout)
        if checkout and not candidates and poll.location_is_a_guess:
            seats, candidates = await asyncio.to_thread(seat_entries, poll.entries, None)
            if candidates:
                poll.warnings.append("No patch applies to this checkout, so they were compared without it.")
            checkout = poll.location = None
        run = Store(checkout.location).create(poll.prompt, settings, deliberation.seed) if checkout else None
        run_id = run.id if run else new_run_id()
        if run:
            stack.callback(run.discard_if_empty)
            stack.enter_context(run.in_use())
        if settings.judge:
            deliberation.judge = await _seat_judge(stack, deliberation, run.record if run else _unrecorded, run_id)
        if checkout and settings.test:
            deliberation.lab = await stack.enter_async_context(open_lab(checkout, settings))
            for warning in deliberation.lab.warnings:
                emit(Notice(warning))
        await deliberation.with_untouched_run(lambda: asyncio.sleep(0))
        report = await deliberation.decide(run_id, seats, candidates, len(seats))
        report.kind, report.saved = "vote", run is not None
        if deliberation.judge:
            report.usage = deliberation.judge.budget.spent
        if run and checkout:
            report.subfolder = checkout.location.subfolder
            for seat in seats:
                run.save_seat(seat)
            run.save_report(report)
        return report


def _unrecorded(*_: object) -> None:
    pass


async def _seat_judge(stack: AsyncExitStack, deliberation: Deliberation, record: Recorder, run_id: str) -> Judge:
    roster = await stack.enter_async_context(Roster(deliberation.settings, deliberation.emit))
    assert roster.judge
    budget = Budget(deliberation.settings, [roster.judge.price], seats=1)
    budget.unseated = 0
    deliberation.emit(RunOpened(run_id, f"A vote judged by {roster.summary}; {budget.summary}"))
    return Judge(roster.judge, budget, record)
