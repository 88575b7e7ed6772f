"""A run as it happens, in plain lines."""

from council.data.events import Event, ExaminerChanged, RunOpened, SeatChanged
from council.render import phrases
from council.util.text import one_line, printable

_TOLD_STATES = ("looking", "checking", "voted", "failed", "stopped", "done")


def plain_line(event: Event) -> str | None:
    if isinstance(event, RunOpened):
        return one_line(event.summary, 500)
    if not isinstance(event, SeatChanged | ExaminerChanged):
        return printable(event.text)
    if event.state not in _TOLD_STATES:
        return None
    spend = f" [{phrases.spend(event.usage)}]" if phrases.spend(event.usage) else ""
    ending = f"{event.state}: " if event.state != "looking" else ""
    return f"{agent_name(event).lower()}: {ending}{one_line(event.activity)}{spend}"


def agent_name(event: SeatChanged | ExaminerChanged) -> str:
    return f"Agent {event.seat}" if isinstance(event, SeatChanged) else "Examiner"
