"""What a request costs, from genai-prices and a table of the models that it lacks."""

import os
import re
from typing import Any, NamedTuple

from council.data.usage import Usage
from council.settings.agent_programs import AGENT_PROGRAMS
from council.settings.endpoints import Endpoint


class Rates(NamedTuple):
    """USD for a million tokens."""

    input: float
    output: float
    cache_read: float

    def cost(self, usage: Usage) -> float:
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        fresh = max((usage.input_tokens or 0) - read - written, 0)
        paid = (fresh + 1.25 * written) * self.input + read * self.cache_read
        return (paid + (usage.output_tokens or 0) * self.output) / 1e6


_NEWER = {"claude-opus-5-6": Rates(4, 20, 0.2), "claude-sonnet-5-6": Rates(2, 10, 0.1)}
_REGIONAL_PREMIUM = 1.1
_ONE_PRICE_EVERYWHERE = re.compile(r"claude-(3|(sonnet|opus)-4(-[01])?$)")
# Counted against the budget where the price is unknown: the dearest current model's. Never reported as a cost.
ASSUMED = Rates(10, 50, 1)


def _newer_rates(endpoint: Endpoint) -> Rates | None:
    if not endpoint.row.priced_as or not (rates := _NEWER.get(endpoint.plain_model)):
        return None
    if endpoint.provider == "bedrock" and "global." not in endpoint.model:
        return Rates(*(_REGIONAL_PREMIUM * rate for rate in rates))
    return rates


def _vertex_premium(endpoint: Endpoint) -> float:
    """At Vertex the region is no part of the model's id, so the tables have only the global price."""
    is_regional = endpoint.provider == "vertex" and os.environ.get("CLOUD_ML_REGION", "global").strip() != "global"
    return _REGIONAL_PREMIUM if is_regional and not _ONE_PRICE_EVERYWHERE.match(endpoint.plain_model) else 1


class Price:
    def __init__(self, endpoint: Endpoint) -> None:
        self._provider = endpoint.row.priced_as
        self._rates, self._premium = _newer_rates(endpoint), _vertex_premium(endpoint)
        # A cloud's own id comes first, since its price may differ from the maker's.
        for name in () if self._rates else dict.fromkeys([endpoint.model, endpoint.plain_model]):
            self._model = name
            if listed := self._listed(Usage()):
                break
        else:
            listed = None
        self.is_billed = self._provider is not None
        self.is_on_plan = endpoint.provider in AGENT_PROGRAMS
        self.is_known = bool(self._rates or listed or self.is_on_plan)
        known_window = 1_000_000 if self._rates else listed and listed.model.context_window
        self.context_window: int | None = endpoint.context_window or known_window

    def cost(self, usage: Usage) -> float | None:
        """The cost of one request. Requests are priced singly, since the rate depends on the prompt's size."""
        if self.is_on_plan:
            return 0.0
        if usage.cost_usd is not None:  # The server said what it charged.
            return usage.cost_usd
        if not self.is_known or usage.tokens is None:
            return None
        return self._premium * (self._rates.cost(usage) if self._rates else float(self._listed(usage).total_price))

    def _listed(self, usage: Usage) -> Any:
        if self._provider is None:
            return None
        import genai_prices

        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        tokens = genai_prices.Usage(
            input_tokens=max(usage.input_tokens or 0, read + written),
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        try:
            return genai_prices.calc_price(tokens, self._model, provider_id=self._provider)
        except LookupError:
            return None
