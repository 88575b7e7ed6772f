"""Makes a job with a saved run's prompt, settings, models and endpoints."""

from collections.abc import Mapping
from typing import Any

from council.errors import SetupError
from council.orchestrator.job import Job
from council.orchestrator.materials import saved_materials
from council.runs.record import Run
from council.runs.store import Store
from council.settings import Settings
from council.settings.allowlist import LIMITS
from council.settings.endpoints import provider_of
from council.settings.schema import checked
from council.settings.sources import Sources, from_checkout


def _stricter(saved: Settings, today: Settings) -> dict[str, Any]:
    """Exclusions and lower limits that the user has set since the run."""
    caps = {name: getattr(today, name) for name in LIMITS & today.model_fields_set}
    lowest = {name: min(cap, getattr(saved, name) or cap) for name, cap in caps.items() if cap}
    return lowest | {"exclude": list(dict.fromkeys(saved.exclude + today.exclude))}


def _providers(settings: Settings) -> set[str]:
    return {provider_of(model) for model in settings.named_models}


def job_like(store: Store, run: Run, flags: Mapping[str, Any], needs_agents: bool = True) -> Job:
    header, given = run.header, checked(flags, "the options")
    if header.briefing is None and needs_agents and header.review:
        raise SetupError(f"Run {run.id} is a review by the examiner alone, so it has no agents.")
    if header.briefing is None and needs_agents:
        raise SetupError(f"Run {run.id} is a vote on patches, with no agents to go on. Use `council vote` again.")
    # Trust is left out: a saved run keeps its own commands, and never takes those of today's checkout.
    today, _ = Sources(flags).resolve(from_checkout(store.location.root, header.subfolder))
    # Having asked to apply one run's fix says nothing about the next.
    settings = header.settings.model_copy(update={"apply": None} | _stricter(header.settings, today) | given)
    if settings.test != header.settings.test:
        settings = settings.model_copy(update={"test_folder": None})
    if "models" in given:
        settings = settings.model_copy(
            update=today.model_dump(include={"judge_model", "examiner_model"} - given.keys())
        )
    if _providers(settings) != _providers(header.settings):
        # The run's server must never get another provider's key. Its own models still find it through `urls`.
        settings = settings.model_copy(update={"base_url": today.base_url})
    urls = {} if "base_url" in given else header.urls
    job = Job(header.prompt, settings, store.location._replace(subfolder=header.subfolder), urls=urls)
    job.materials = saved_materials(run, job.warnings)
    return job


def require_no_review(run: Run) -> None:
    if run.header.review:
        raise SetupError(f'Run {run.id} is a review. To go on, review your change again: council review "the bug"')


def require_live(job: Job, cure: str) -> None:
    if any(model.startswith("replay:") for model in job.settings.models):
        raise SetupError(f"That run is a replay, and a recording cannot answer anything new. {cure}")
