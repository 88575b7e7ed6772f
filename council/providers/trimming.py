"""Tells from a server's token counts that it dropped part of a conversation, as Ollama does without an error."""

import re
from functools import lru_cache

from council.data.conversation import Conversation, Reply, Turn
from council.data.usage import Usage
from council.providers.gateway import Gateway

_WORD = re.compile(r"[^\W_]+")
# Chat templates add and remove a little text from one turn to the next.
_SLACK_TOKENS, _SLACK_SHARE = 200, 0.05
# A prompt that is cut to fit has the size of the window, or half of it, give or take a marker.
_WINDOW_SIZES = {2**power + marker for power in range(10, 19) for marker in range(-2, 3)}


@lru_cache(maxsize=1024)  # Each request repeats the texts of the one before.
def _fewest_tokens(text: str) -> int:
    """On the low side for any tokenizer, since each word takes a token or more."""
    return min(len(_WORD.findall(text)), len(text) // 5)


def _fewest_in(turn: Turn) -> int:
    """Replies count for nothing, since templates leave parts of them out."""
    if isinstance(turn, Reply):
        return 0
    return sum(map(_fewest_tokens, [turn.text, *(result.text for result in turn.results)]))


class TrimmingWatch:
    """A conversation only grows, so each prompt holds at least an earlier one and what was added since."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._adjustments = gateway, gateway.adjustments
        # The most that an earlier count was above the fewest tokens that its prompt could have.
        self._surplus = 0

    def shows_trimming(self, asked: Conversation, usage: Usage, newest_turn: int) -> bool:
        """Call it for each reply. `newest_turn` is a high estimate of the tokens in the last turn."""
        if not (count := usage.input_tokens) or usage.plan_tokens:  # A program's count may be of several requests.
            return False
        opening = _fewest_tokens(asked.system) + sum(_fewest_tokens(tool.description) for tool in asked.tools)
        fewest = opening + sum(map(_fewest_in, asked.turns))
        outputs = [turn.usage.output_tokens or 0 for turn in asked.turns if isinstance(turn, Reply)]
        if self._adjustments != self._gateway.adjustments:  # Counts of differently formed requests do not compare.
            self._adjustments, self._surplus = self._gateway.adjustments, 0
            expected = fewest
        else:
            expected = fewest + self._surplus
            # Earlier thinking may be in this prompt and not in the next.
            self._surplus = max(self._surplus, count - sum(outputs) - fewest)
        fills_window = count in _WINDOW_SIZES
        # Some servers count only what was not cached. One that trims would still have kept the opening.
        self._gateway.undercounts |= usage.cache_read_tokens > count or (count < opening and not fills_window)
        if self._gateway.undercounts or count + _SLACK_TOKENS >= expected * (1 - _SLACK_SHARE):
            return False
        most_uncached = 1.5 * newest_turn + sum(outputs[-1:]) + _SLACK_TOKENS
        return fills_window or not _fewest_in(asked.turns[-1]) <= count <= most_uncached
