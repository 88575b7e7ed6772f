"""Opens what every run needs: the baseline, the models, the budget, the sandbox and the record."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

from council.agent.routing import Router
from council.agent.tools import ReadingTools
from council.checkout.location import Location, find_checkout
from council.checkout.tree import Checkout
from council.data.conversation import Conversation
from council.data.events import Listener, Notice, RunOpened, StageStarted
from council.errors import Refused, SetupError
from council.orchestrator.job import Job
from council.orchestrator.session import Session
from council.providers.budget import Budget
from council.providers.roster import Roster
from council.runs import journal
from council.runs.record import Run
from council.runs.transcript import Header
from council.settings.endpoints import without_credentials
from council.settings.sources import from_checkout
from council.util.files import cannot_write, is_out_of_space


@asynccontextmanager
async def open_session(
    job: Job,
    listener: Listener | None,
    title: str,
    seats: int,
    briefing: Conversation | None = None,
    follows: Run | None = None,
    saved: Run | None = None,
    examines: Run | None = None,
    reads: Run | None = None,
) -> AsyncIterator[Session]:
    """`seats` share the budget. `saved` is a run to add to, and `examines` one whose baseline a new run takes.

    With `reads`, the session has that run's baseline, and records nothing.
    """
    session, settings = Session(job, listener), job.settings
    session.continues = saved or reads
    session.may_mend = settings.examine and settings.mend and briefing is not None
    if job.location and (outcome := journal.recover(job.store)):
        session.warnings.append(outcome)
    async with AsyncExitStack() as stack:
        # git works in a thread while this one imports the SDK.
        opening = asyncio.get_running_loop().run_in_executor(
            None, _open_checkout, session, saved or examines or reads, seats > 0 or settings.examine
        )
        try:
            roster = Roster(settings, session.warn, session.emit, job.stand_in, job.urls)
            session.roster = await stack.enter_async_context(roster)
        finally:
            if checkout := await opening:
                session.checkout = stack.enter_context(closing(checkout))
        prices = [gateway.price for gateway in roster.gateways.values()]
        held = settings.examine + session.may_mend
        # With no seats, the judge has a seat's cap of its own.
        extra = settings.most_seats - settings.seats if seats else int(settings.judge and held > 0)
        session.budget = Budget(settings, prices, seats, extra, held)
        if checkout and (settings.test or settings.runs_scripts):
            from council.sandbox.runner import open_runner

            session.runner = await stack.enter_async_context(open_runner(checkout, settings, session.warnings))
            if briefing and settings.test and not job.prompt:
                session.emit(StageStarted("Running the test command, for its failure"))
                from council.verify import testing

                job.prompt = await testing.failure_as_prompt(session.runner)
        if checkout and not reads:
            header = _header(session, checkout.location, briefing, follows)
            header.examines = examines.id if examines else None
            run = session.run = saved or job.store.create(header, checkout.tree.baseline)
            if not saved:
                stack.callback(run.discard_if_empty)
            stack.enter_context(run.in_use())
            run.backlog.on_first_error = lambda error: session.emit(
                Notice(f"{cannot_write(error)} The run goes on, and is saved if you mend that before it ends.")
            )
            session.run_id, session.budget.record = run.id, run.record_charge
        if source := session.run or reads:
            await _open_materials(session, source, stack)
        cap = "nothing is spent" if job.stand_in else session.budget.summary
        session.emit(RunOpened(session.run_id, f"{title}: {roster.summary}; {cap}" if prices else title))
        for warning in session.warnings:
            session.emit(Notice(warning))
        try:
            yield session
        except OSError as error:
            if not is_out_of_space(error):
                raise
            resume = f" To go on: council resume {session.run_id}" if briefing else ""
            raise SetupError(f"{cannot_write(error)} Free some space.{resume}") from None


def checkout_as_found(run: Run, location: Location, exclude: list[str]) -> Checkout:
    if not (baseline := run.baseline()):
        from council.runs import format1

        with closing(Checkout(location, exclude)) as today:
            baseline = format1.approximate_baseline(today.tree.baseline, run.seats())
    return Checkout(location, exclude, baseline)


def _open_checkout(session: Session, saved: Run | None, has_agents: bool) -> Checkout | None:
    if (job := session.job).location is None:
        return None
    location, exclude = job.location, job.settings.exclude
    checkout = checkout_as_found(saved, location, exclude) if saved else Checkout(location, exclude, job.baseline)
    session.warnings += checkout.warnings
    try:
        if job.settings.base:
            checkout.repository.merge_base(job.settings.base, "HEAD")
    except Refused as error:
        raise SetupError(f"Cannot use --base: {error}\nName the branch or commit that this work began from.") from None
    session.reading_tools = ReadingTools(checkout, job.settings.base)
    if has_agents:
        session.reading_tools.warm_up()
    return checkout


async def _open_materials(session: Session, run: Run, stack: AsyncExitStack) -> None:
    materials, others = session.job.materials, {}
    for attachment in materials.attachments:
        if not (run.attachments / attachment.name).exists():
            session.emit(StageStarted(f"Reading attachments/{attachment.name}"))
            await asyncio.to_thread(attachment.keep_in, run.attachments)
    for name, root in materials.also.items():
        exclude = session.settings.exclude + from_checkout(root)[0].get("exclude", [])
        exclude = [pattern for pattern in exclude if not pattern.startswith("!")]
        other = await asyncio.to_thread(Checkout, find_checkout(root), exclude)
        others[name] = ReadingTools(stack.enter_context(closing(other)))
    files = [run.attachments / name for name in materials.attachment_names]
    session.handlers = Router(session.reading_tools, files, others).handlers


def _header(session: Session, location: Location, briefing: Conversation | None, follows: Run | None) -> Header:
    url = session.settings.base_url
    return Header(
        run_id=session.run_id,
        prompt=session.job.prompt,
        seed=session.job.seed,
        settings=session.settings.model_copy(update={"base_url": url and without_credentials(url)}),
        subfolder=location.subfolder,
        briefing=briefing,
        review=session.job.review,
        urls=session.roster.urls,
        follows=follows.id if follows else None,
        attachments=session.job.materials.attachment_names,
        also=session.job.materials.also,
    )
