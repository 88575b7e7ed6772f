"""Reads the data files."""

import csv
import json
from collections import Counter
from functools import cache
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"


@cache
def load(name):
    return json.loads((DATA / f"{name}.json").read_text())


def units_by_customer():
    units = Counter()
    with open(DATA / "usage.csv", newline="") as file:
        for row in csv.DictReader(file):
            units[row["customer"]] += int(row["units"])
    return units
