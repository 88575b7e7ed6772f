"""What the two adapters on OpenAI's SDK share."""

from typing import Any

import openai

from council.report import Usage
from council.settings import Settings
from council.settings.endpoints import Endpoint


def open_client(endpoint: Endpoint, settings: Settings) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        api_key=endpoint.key or "none",  # The SDK refuses to start without one.
        base_url=endpoint.url,
        max_retries=0,
        timeout=openai.Timeout(settings.request_timeout, connect=10),
    )


def read_usage(usage: Any, sent: str, received: str) -> Usage:
    if not isinstance(usage, dict) or not usage.get(sent):
        return Usage(input_tokens=None, output_tokens=None)
    details = usage.get(f"{sent}_details") or {}
    return Usage(
        input_tokens=usage[sent],
        output_tokens=usage.get(received),
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )
