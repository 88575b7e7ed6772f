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

from packaging.specifiers import SpecifierSet


def matches(spec, version):
    return SpecifierSet(spec).contains(version, prereleases=True)


def text(epoch, release):
    return ("" if epoch is None else f"{epoch}!") + ".".join(map(str, release))


def padded(release):
    return (release + (0,) * 5)[:5]


RELEASES = [(2,), (2, 0), (2, 0, 0), (2, 0, 0, 0), (2, 0, 1), (2, 1), (1,), (1, 2), (20,)]
POINTS = list(itertools.product([None, 0, 1, 2, 12], RELEASES))
for (epoch, release), (spec_epoch, spec_release) in itertools.product(POINTS, POINTS):
    version, base = text(epoch, release), text(spec_epoch, spec_release)
    same_epoch = (epoch or 0) == (spec_epoch or 0)
    starts = same_epoch and padded(release)[: len(spec_release)] == spec_release
    expect(f"{version} =={base}.*", lambda: matches(f"=={base}.*", version), starts)
    expect(f"{version} !={base}.*", lambda: matches(f"!={base}.*", version), not starts)
    if len(spec_release) > 1:
        series = same_epoch and padded(release)[: len(spec_release) - 1] == spec_release[:-1]
        expect(
            f"{version} ~={base}",
            lambda: matches(f"~={base}", version),
            series and padded(release) >= padded(spec_release),
        )

for spec, version, wanted in [
    ("==1!2.0.*", "1!2rc1", True),
    ("==1!2.0.*", "1!2.post1", True),
    ("==1!2.0.*", "1!2+build.5", True),
    ("==1!2.0.*", "2rc1", False),
    ("~=1!2.0.0rc1", "1!2", True),
    ("~=1!2.0.post1", "1!2.4", True),
    ("~=1!2.0.post1", "1!2", False),
    ("~=2.0.0rc1", "2.0.5", True),
    ("==1!2.0.0", "1!2", True),
]:
    expect(f"{version} {spec}", lambda: matches(spec, version), wanted)

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
