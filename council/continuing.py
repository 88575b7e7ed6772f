"""Jobs that go on from a saved run, with its models and its endpoints."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from council.errors import SetupError
from council.jobs import Job, check_prompt
from council.runs.record import Run
from council.runs.store import Store
from council.settings import Settings
from council.settings.allowlist import LIMITS
from council.settings.endpoints import provider_of
from council.settings.schema import checked
from council.settings.sources import Sources, from_checkout
from council.text import encodable, one_line


def _stricter(saved: Settings, today: Settings) -> dict[str, Any]:
    """What the user has hidden or capped since the run still counts."""
    caps = {name: getattr(today, name) for name in LIMITS & today.model_fields_set}
    lowest = {name: min(cap, getattr(saved, name) or cap) for name, cap in caps.items() if cap}
    return lowest | {"exclude": list(dict.fromkeys(saved.exclude + today.exclude))}


def _providers(settings: Settings) -> set[str]:
    return {provider_of(model) for model in [*settings.models, settings.judge_model] if model}


def _job_like(store: Store, run: Run, flags: Mapping[str, Any]) -> Job:
    header, given = run.header, checked(flags, "the options")
    if header.briefing is None:
        raise SetupError(f"Run {run.id} is a vote on patches, with no agents to go on. Use `council vote` again.")
    today, _ = Sources(flags).settle(from_checkout(store.location.root, header.subfolder))
    # Having asked to apply one run's fix says nothing about the next.
    settings = header.settings.model_copy(update={"apply": None} | _stricter(header.settings, today) | given)
    if "models" in given:
        settings = settings.model_copy(update={"judge_model": today.judge_model})
    if _providers(settings) != _providers(header.settings):
        # The run's server must never get another provider's key. Its own models still find it through `urls`.
        settings = settings.model_copy(update={"base_url": today.base_url})
    urls = {} if "base_url" in given else header.urls
    return Job(header.prompt, settings, replace(store.location, subfolder=header.subfolder), urls=urls)


def _require_live(job: Job, cure: str) -> None:
    if any(model.startswith("replay:") for model in job.settings.models):
        raise SetupError(f"That run is a replay, and a recording cannot answer anything new. {cure}")


def followup_job(store: Store, run: Run, evidence: str, flags: Mapping[str, Any]) -> Job:
    if not evidence.strip():
        raise SetupError('There is no new evidence. Give it in words: council followup "it also fails when ..."')
    job = _job_like(store, run, flags)
    _require_live(job, "Name a model with -m.")
    job.prompt, job.follows = f"{job.prompt}\n\n{encodable(evidence)}", run
    check_prompt(job.prompt)
    if run.report().applied:
        job.warnings.append(f"The fix of run {run.id} is applied, so this council sees the code with it.")
    return job


def challenge_job(store: Store, run: Run, flags: Mapping[str, Any]) -> Job:
    job = _job_like(store, run, flags)
    _require_live(job, "Challenge a live run.")
    job.settings = job.settings.model_copy(update={"test": None, "verify": False})
    job.run, job.seed = run, run.header.seed
    if run.applied_marker.exists():
        job.warnings.append(
            "The fix was applied when it was challenged: `read` showed the code without it, `grep` with."
        )
    return job


def resume_job(store: Store, run: Run, restart: bool, flags: Mapping[str, Any]) -> Job:
    job = _job_like(store, run, flags)
    if earlier := run.header.follows:
        job.follows = next(iter(store.matching(earlier)), None)
    if restart:
        return job
    if run.is_finished:
        report = run.report()
        if report.applied or report.ballots == len(report.seated):
            raise SetupError(f"Run {run.id} has finished, so there is nothing to resume. See: council show {run.id}")
        if report.firmness:
            job.warnings.append("This run's challenge was of an earlier count, and is dropped.")
    kept = [seat for seat in run.seats() if seat.agent.status == "voted"]
    if changed := sorted({path for seat in kept for path in seat.changed_since(store.location.root)}):
        raise SetupError(
            f"{one_line(', '.join(changed))} changed since the agents looked, so their ballots cannot be kept.\n"
            f"To ask the same question afresh: council resume {run.id} --restart"
        )
    job.run, job.seed, job.kept = run, run.header.seed, {seat.agent.id: seat for seat in kept}
    job.purpose, job.spent_before = f"Resuming with {len(kept)} of its ballots kept", run.requests_paid_for()
    return job
