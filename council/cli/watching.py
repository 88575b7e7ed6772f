"""Runs long work in front of the user: its progress, and a Ctrl-C that takes effect at once."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from council.cli.console import say
from council.data.events import Event, ExaminerChanged, Listener, RunOpened, SeatChanged
from council.render.progress import plain_line
from council.util.text import counted

Result = TypeVar("Result")
_GRACE_SECONDS = 0.6
# While a run opens, one thread reads the checkout and another loads the SDK. By default the first would wait 5 ms after
# each system call.
_SWITCH_SECONDS_AT_START = 0.0001
_SHOW_CURSOR = "\x1b[?25h\n"


class _Ballots:
    """Counts the ballots that are saved, to tell the user after Ctrl-C."""

    def __init__(self) -> None:
        self._run_id, self._is_examining = "", False
        self._seats: set[int] = set()

    def note(self, event: Event) -> None:
        if isinstance(event, RunOpened):
            self._run_id = event.run_id
        if isinstance(event, SeatChanged) and event.state == "voted":
            self._seats.add(event.seat)
        self._is_examining |= isinstance(event, ExaminerChanged)

    def mention(self) -> None:
        if self._seats or self._is_examining:
            saved = "the ballots" if self._is_examining else counted(len(self._seats), "ballot")
            say(f"Saved: {saved}. To go on: council resume {self._run_id}")


def _print_line(event: Event) -> None:
    if line := plain_line(event):
        print(line, file=sys.stderr, flush=True)


def shown_progress() -> AbstractContextManager[Listener]:
    if sys.stderr.isatty():
        from council.render.board import live_board
        from council.render.terminal import console_for

        if (console := console_for(sys.stderr)).is_terminal and not console.is_dumb_terminal:
            return live_board(console)
    return nullcontext(_print_line)


def watch(work: Callable[[Listener], Coroutine[Any, Any, Result]]) -> Result:
    ballots, usual_switch = _Ballots(), sys.getswitchinterval()

    def leave() -> None:
        sys.stderr.write(_SHOW_CURSOR if sys.stderr.isatty() else "")
        ballots.mention()
        say("council: interrupted.")
        os._exit(130)

    # Tidying up can be held back by an SDK's import or a busy thread. Leaving without it is safe: records are
    # written whole, and supervisors end our processes and remove our copies.
    last_resort = threading.Timer(_GRACE_SECONDS, leave)

    async def interruptible(show: Listener) -> Result:
        def listen(event: Event) -> None:
            if isinstance(event, RunOpened):
                sys.setswitchinterval(usual_switch)
            ballots.note(event)
            show(event)

        def interrupt(*arguments: Any) -> None:
            if last_resort.ident is None:
                last_resort.start()
                cancel(*arguments)

        cancel: Any = signal.getsignal(signal.SIGINT)
        if callable(cancel) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
        try:
            return await work(listen)
        finally:
            if signal.getsignal(signal.SIGINT) is interrupt:
                signal.signal(signal.SIGINT, cancel)

    sys.setswitchinterval(_SWITCH_SECONDS_AT_START)
    try:
        with shown_progress() as show:
            return asyncio.run(interruptible(show))
    except KeyboardInterrupt:
        ballots.mention()
        raise
    finally:
        last_resort.cancel()
        sys.setswitchinterval(usual_switch)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[str], None]]:
    """Yields the function to call as each item is done. With no terminal, each gets a line."""
    from rich.progress import Progress

    from council.render.terminal import console_for

    console = console_for(sys.stderr)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)

        def advance(item: str) -> None:
            bar.advance(task)
            if not console.is_terminal:
                say(f"{bar.tasks[0].completed:.0f}/{total} {item}".strip())

        yield advance
