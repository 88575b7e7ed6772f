"""A run as it happens, on a terminal: a live row for each agent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from council.data.events import Event, ExaminerChanged, Listener, Notice, SeatChanged, StageStarted
from council.data.usage import Usage
from council.render import phrases
from council.render.progress import agent_name, plain_line
from council.util.text import one_line

_ENDINGS = {"voted": ("✓", "+", "green"), "failed": ("✗", "x", "red"), "stopped": ("-", "-", "yellow")}
_ENDINGS["done"] = _ENDINGS["voted"]


class Board:
    def __init__(self, console: Console) -> None:
        self._ascii = console.options.ascii_only
        self._spinner = Spinner("line" if self._ascii else "dots", style="cyan")
        self._started = time.monotonic()
        self.seats: dict[int, SeatChanged] = {}
        self.examiner: ExaminerChanged | None = None
        self.stage = ""

    def __rich__(self) -> RenderableType:
        table = Table.grid(padding=(0, 1), expand=True)
        for width in (1, 8, 9, 7):
            table.add_column(width=width, no_wrap=True)
        table.add_column(ratio=1, no_wrap=True, overflow="crop" if self._ascii else "ellipsis")
        table.add_column(justify="right", no_wrap=True, style="dim")
        seats = sorted(self.seats.copy().values(), key=lambda seat: seat.seat)
        rows: list[SeatChanged | ExaminerChanged] = [*seats, *filter(None, [self.examiner])]
        for seat in rows:
            mark, plain_mark, style = _ENDINGS.get(seat.state, ("", "", "cyan"))
            table.add_row(
                Text(plain_mark if self._ascii else mark, style) if mark else self._spinner,
                Text(agent_name(seat), "bold"),
                Text(seat.state, style),
                Text(f"step {seat.step}", "dim"),
                Text(one_line(seat.activity)),
                Text(phrases.spend(seat.usage)),
            )
        ballots = sum(seat.state == "voted" for seat in seats)
        voted = f"{ballots} of {len(seats)} voted" if seats[1:] and not self.examiner else ""
        spend = phrases.spend(sum((seat.usage for seat in rows), Usage()))
        parts = [voted, phrases.duration(time.monotonic() - self._started), spend, one_line(self.stage)]
        return Group(table, Text("  " + ", ".join(filter(None, parts)), "dim", no_wrap=True, overflow="crop"))


@contextmanager
def live_board(console: Console) -> Iterator[Listener]:
    board = Board(console)

    def listen(event: Event) -> None:
        if isinstance(event, SeatChanged):
            board.seats[event.seat], board.stage = event, ""
        elif isinstance(event, ExaminerChanged):
            board.examiner, board.stage = event, ""
        elif isinstance(event, StageStarted):
            board.stage = event.text
        elif line := plain_line(event):
            console.print(Text(line, "yellow" if isinstance(event, Notice) else "bold"), soft_wrap=True)

    with Live(board, console=console, refresh_per_second=10, transient=True, redirect_stdout=False):
        yield listen
