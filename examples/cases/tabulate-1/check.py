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


from tabulate import tabulate

LONG, WRAPPED = "almost out of free space", "almost out\nof free\nspace"
HEADERS = ["check", "note"]

for style in ("simple", "grid", "plain", "pipe"):
    for missing in ({}, {"missingval": "n/a"}, {"missingval": "?"}):
        for widths in ([None, 12], [12, 12], 12):
            options = {"headers": HEADERS, "tablefmt": style, **missing}
            for rows in (
                [["disk", LONG], ["cpu", None]],
                [["cpu", None], ["disk", LONG]],
                [[None, LONG], ["cpu", "ok"]],
                [["disk", None], ["cpu", None]],
                [["disk", LONG], ["cpu", ""], ["net", "None"], ["fan", 0]],
            ):
                by_hand = [[WRAPPED if cell == LONG else cell for cell in row] for row in rows]
                expect(
                    f"{rows} {options} {widths}",
                    lambda: tabulate(rows, maxcolwidths=widths, **options),
                    tabulate(by_hand, **options),
                )

numbers = [["disk", 1.5], ["cpu", None], ["net", 120.25]]
expect("gap in a number column", lambda: tabulate(numbers, maxcolwidths=12), tabulate(numbers))
records = [{"check": "disk", "note": "ok"}, {"check": "cpu"}]
expect(
    "absent key",
    lambda: tabulate(records, "keys", missingval="-", maxcolwidths=12),
    tabulate(records, "keys", missingval="-"),
)
expect("unwrapped table", lambda: tabulate([["a", None], ["b", "c"]], missingval="?", tablefmt="plain"), "a  ?\nb  c")

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
