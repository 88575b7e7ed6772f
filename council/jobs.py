"""From what a caller gives to a job that can run. Bad input is refused here, before anything slow."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from council import limits
from council.errors import SetupError
from council.settings.endpoints import seat_endpoints
from council.settings.sources import Sources, Values, from_checkout
from council.text import encodable

if TYPE_CHECKING:
    from council.ballot import Seat
    from council.checkout.tree import Location
    from council.providers.base import Model
    from council.report import Usage
    from council.runs.record import Run
    from council.settings import Settings


@dataclass
class Job:
    """What is asked for."""

    prompt: str
    settings: Settings
    location: Location
    warnings: list[str] = field(default_factory=list)
    seed: int = field(default_factory=lambda: secrets.randbelow(2**31))
    # Answers in place of a `replay:` model.
    stand_in: Model | None = None
    # For a job that goes on from a saved run: where its models were, and the run that it follows up.
    urls: dict[str, str] = field(default_factory=dict)
    follows: Run | None = None
    # For a job that adds to a saved run.
    run: Run | None = None
    purpose: str = ""
    shares: int | None = None
    kept: dict[int, Seat] = field(default_factory=dict)
    spent_before: list[Usage] = field(default_factory=list)


def check_prompt(prompt: str) -> None:
    if not prompt.strip():
        raise SetupError('The prompt is empty. Describe the bug: council debug "what happens, and what you expected"')
    if len(prompt.encode(errors="replace")) > limits.PROMPT_BYTES:
        raise SetupError(f"The prompt is over the limit of {limits.PROMPT_BYTES:,} bytes. Cut it to what matters.")


def prepare(prompt: str, repo: Path, flags: Mapping[str, Any], request: tuple[Values, str] | None = None) -> Job:
    sources = Sources(flags, prompt)
    own = sources.own()
    if prompt or not any(model.startswith("replay:") for model in own.models):
        check_prompt(prompt)
    seat_endpoints(own)

    from council.checkout.tree import find_checkout

    location = find_checkout(repo)
    settings, warnings = sources.settle(from_checkout(location.root, location.subfolder), request)
    return Job(encodable(prompt), settings, location, warnings)
