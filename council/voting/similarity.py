"""How alike two patches are. It chooses among ballots and informs uncertainty; it never merges."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from council.errors import Refused
from council.source import diffs

_TOKEN = re.compile(r"\w+|[^\w\s]")
_COMMENT = re.compile(r"(^|\s)(#|//)\s.*|^\s*(/\*|\*\s|\*/).*")
_NEARBY_LINES = 3


class Profile(NamedTuple):
    """What a patch does, without the tests, docs and scratch files that came along."""

    phrases: frozenset[str]  # The tokens and pairs of tokens that it adds.
    words: frozenset[str]  # The names and numbers that it adds.
    places: frozenset[tuple[str, int]]
    size: int


def _tokens(lines: list[str]) -> list[str]:
    return [token for line in lines for token in _TOKEN.findall(_COMMENT.sub("", line[:2000]))]


def _phrases(tokens: list[str]) -> Counter[str]:
    return Counter([*tokens, *map(" ".join, pairwise(tokens))])


@lru_cache(maxsize=128)
def profile_of(patch: str) -> Profile:
    try:
        files = diffs.essential_files(diffs.parse(patch))
    except Refused:
        files = []
    phrases, words = {file.path for file in files}, {file.path for file in files}
    places: set[tuple[str, int]] = set()
    for path, run in ((file.path, run) for file in files for hunk in file.hunks for run in hunk.runs()):
        old, new = _tokens(run.old), _tokens(run.new)
        phrases.update(_phrases(new) - _phrases(old))
        words.update(token for token in Counter(new) - Counter(old) if token[0].isalnum() or token[0] == "_")
        lines = range(run.start - _NEARBY_LINES, run.start + len(run.old) + _NEARBY_LINES)
        places.update((path, line) for line in lines)
    return Profile(frozenset(phrases), frozenset(words), _interned(frozenset(places)), len(patch))


@lru_cache(maxsize=128)
def _interned(places: frozenset[tuple[str, int]]) -> frozenset[tuple[str, int]]:
    """Rival patches often have equal places, and a cache finds one object faster than its equal."""
    return places


@lru_cache(maxsize=1024)
def _in_common(a: frozenset[object], b: frozenset[object]) -> int:
    """Every pair of ballots is compared, and many ballots are the same."""
    return len(a & b)


def overlap(a: frozenset[object], b: frozenset[object]) -> float:
    """Dice's coefficient, from 0 to 1."""
    return 2 * _in_common(a, b) / (len(a) + len(b)) if a and b else 0.0


def reach(a: Profile, b: Profile) -> float:
    """The share of the places that `b` changes which `a` changes too."""
    return _in_common(a.places, b.places) / len(b.places) if b.places else 0.0


def likeness(a: Profile, b: Profile) -> float:
    """How much of `b` is also in `a`: the code that it adds, and the places that it changes."""
    return (overlap(a.phrases, b.phrases) + reach(a, b)) / 2
