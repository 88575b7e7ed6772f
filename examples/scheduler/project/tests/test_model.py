import unittest
from datetime import date

from reminders.model import Reminder


class ReminderTest(unittest.TestCase):
    def test_a_short_month_fires_on_its_last_day(self):
        rent = Reminder("rent", date(2026, 1, 31))
        rent.advance(date(2026, 1, 31))
        self.assertEqual(rent.due, date(2026, 2, 28))

    def test_missed_occurrences_are_skipped(self):
        bins = Reminder("bins", date(2026, 1, 5), unit="weeks")
        bins.advance(date(2026, 1, 20))
        self.assertEqual(bins.due, date(2026, 1, 26))
