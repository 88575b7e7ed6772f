"""A reminder and its next occurrence."""

from dataclasses import dataclass
from datetime import date, timedelta

from reminders.dates import shift


@dataclass
class Reminder:
    text: str
    start: date
    every: int = 1
    unit: str = "months"
    due: date | None = None

    def __post_init__(self):
        self.due = self.due or self.start

    def snooze(self, days):
        self.due += timedelta(days=days)

    def advance(self, today):
        """Moves on to the first occurrence after today."""
        while self.due <= today:
            self.due = shift(self.due, self.every, self.unit)
