"""Exits 0 only if the reported problem is fixed. Run with the checkout on PYTHONPATH."""

import sys

failures = []
checked = 0


def expect(label, action, wanted):
    global checked
    checked += 1
    try:
        got = action()
    except Exception as error:
        got = f"raised {type(error).__name__}: {error}"
    if got != wanted:
        failures.append(f"{label}: wanted {wanted!r}, got {got!r}")


import itertools

from more_itertools import seekable

STEPS = [
    ("next", 0),
    ("peek", 0),
    ("bool", 0),
    ("seek", 0),
    ("seek", 7),
    ("move", -2),
    ("move", -20),
    ("move", 0),
    ("move", 3),
]


def actual(steps):
    it = seekable(iter(range(100)))
    for _ in range(5):
        next(it)
    for name, amount in steps:
        if name == "next":
            next(it)
        elif name == "peek":
            it.peek()
        elif name == "bool":
            bool(it)
        elif name == "seek":
            it.seek(amount)
        else:
            it.relative_seek(amount)
    return [next(it), next(it)]


def model(steps):
    position = 5
    for name, amount in steps:
        if name == "next":
            position += 1
        elif name == "seek":
            position = amount
        elif name == "move":
            position = max(0, position + amount)
    return [position, position + 1]


for size in (1, 2, 3, 4):
    for steps in itertools.product(STEPS, repeat=size):
        expect(str(steps), lambda: actual(steps), model(steps))


def after(read, moves, **options):
    it = seekable("abcdefgh", **options)
    for _ in range(read):
        next(it, None)
    for amount in moves:
        it.relative_seek(amount)
    return "".join(it)


expect("fresh", lambda: after(0, [2]), "cdefgh")
expect("back from the end", lambda: after(9, [-1, -1]), "gh")
expect("past the end", lambda: after(2, [50]), "")
expect("bounded cache", lambda: after(6, [-1, -1], maxlen=3), "efgh")
expect("bounded cache, too far back", lambda: after(6, [-2, -5], maxlen=3), "defgh")

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
