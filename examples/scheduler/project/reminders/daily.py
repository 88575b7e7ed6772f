"""Fires what is due, and saves the file again."""

import json
import sys
from dataclasses import asdict
from datetime import date
from pathlib import Path

from reminders.model import Reminder


def load(path):
    records = json.loads(path.read_text())
    for record in records:
        record.update({key: date.fromisoformat(record[key]) for key in ("start", "due") if key in record})
    return [Reminder(**record) for record in records]


def run(path, today):
    reminders = load(path)
    fired = [reminder for reminder in reminders if reminder.due <= today]
    for reminder in fired:
        reminder.advance(today)
    path.write_text(json.dumps([asdict(reminder) for reminder in reminders], default=str, indent=2))
    return [reminder.text for reminder in fired]


if __name__ == "__main__":
    print("\n".join(run(Path(sys.argv[1]), date.today())))
