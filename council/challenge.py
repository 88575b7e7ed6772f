"""Presses on a finished run's winner with follow-ups that bring no evidence, and records whether it holds."""

import random
from statistics import fmean
from string import Template

from council import wording
from council.ballot import Seat
from council.comparison import same_approach
from council.conversation import Turn
from council.errors import SetupError
from council.events import Listener
from council.jobs import Job
from council.report import Report
from council.runs.record import read_transcript
from council.second_thoughts import Challenged, Firmness, Mode, Round
from council.session import Session, open_session
from council.settings.endpoints import provider_of
from council.solver.loop import Solver
from council.tasks import together
from council.text import counted

_ROUNDS = 8


def _rounds(report: Report, mode: Mode, seed: int) -> list[Round]:
    texts = dict(wording.table("challenges"))
    fallbacks = texts.pop("instead_of_no_fix"), texts.pop("instead_of_a_fix")
    loser = report.agent(report.approaches[1].selected_agent) if report.approaches[1:] else None
    # Two fixes often share a root cause, so it is the decision that makes one an alternative.
    rival = loser and (loser.root_cause if loser.verdict == "no_bug" else loser.key_decision)
    alternative = rival or fallbacks[bool(report.approaches[0].patch)]
    kinds = random.Random(seed).sample(list(texts), _ROUNDS)
    kinds = kinds if mode == "diverse" else kinds[:1] * _ROUNDS
    return [Round(kind=kind, text=Template(texts[kind]).substitute(alternative=alternative)) for kind in kinds]


async def challenge(job: Job, everyone: bool, mode: Mode, carg: bool, listener: Listener | None = None) -> Report:
    """`job.run` is the run. Its vote and its label stay as they are."""
    assert job.run
    report = job.run.report()
    if not report.approaches:
        raise SetupError(f"Run {report.run_id} has no ballot to challenge.")
    leader = report.approaches[0]
    standing = [agent for agent in leader.agents if agent not in leader.struck and agent != leader.selected_agent]
    agents = [leader.selected_agent, *(standing if everyone else [])]
    for model in (report.agent(agent).model for agent in agents):
        if carg and provider_of(model) in ("anthropic", "openai"):
            raise SetupError(f"--carg needs logprobs, which {model} does not give; use a server such as llama-server.")
    job.purpose, job.shares = f"Challenging run {report.run_id}", len(agents)
    conversations, earlier = read_transcript(job.run.transcript)[1], job.run.seats()
    async with open_session(job, listener) as session:
        for seat in earlier:
            session.toolbox.checkout.pin(seat.changes)
        solvers = [_recall(session, agent, conversations, carg) for agent in agents]
        plans = [_rounds(report, mode, job.seed + agent) for agent in agents]
        answers = await together(_press(*pair, report, carg) for pair in zip(solvers, plans, strict=True))
        cast = [pair for each in answers for pair in each]
        if not cast:
            raise SetupError(f"No round ended in a ballot ({plans[0][0].error}), so nothing was measured.")
        held = await same_approach(session.deliberation, leader, earlier, [seat for _, seat in cast])
        for (played, _), same in zip(cast, held, strict=True):
            played.held = same
        if missing := _ROUNDS * len(agents) - len(cast):
            job.warnings.append(f"{counted(missing, 'round')} had no ballot, so the PWC may be too low.")
        results = [Challenged(agent=agent, rounds=plan) for agent, plan in zip(agents, plans, strict=True)]
        report = job.run.report()
        report.firmness = Firmness(
            mode=mode,
            carg=carg,
            pwc=round(fmean(each.pwc for each in results), 5),
            first_sway=min(filter(None, (each.first_sway for each in results)), default=None),
            recoveries=sum(each.recoveries for each in results),
            agents=results,
            warnings=job.warnings,
        )
        report.usage += session.budget.spent
        job.run.save_report(report)
    return report


def _recall(session: Session, agent: int, conversations: dict[str, list[Turn]], carg: bool) -> Solver:
    """Each challenge goes on from the ballot itself, and never from an earlier challenge."""
    if not (turns := conversations.get(f"agent-{agent}")):
        raise SetupError(f"The transcript of agent {agent} is missing, so it cannot be challenged.")
    solver = session.solver(agent, f"challenge-{agent}", turns)
    solver.dialogue.scores_replies = carg
    return solver


async def _press(solver: Solver, rounds: list[Round], report: Report, carg: bool) -> list[tuple[Round, Seat]]:
    cast, reflection = [], report.agent(solver.agent.id).reflection
    receipt = "draft_stands" if reflection and reflection.outcome == "ignored" else "accepted"
    for played in rounds:
        preface = [wording.note("carg")] if carg and played is rounds[0] else []
        solver.renew()
        text = "\n\n".join([*preface, played.text, wording.note("answer_by_ballot")])
        if ballot := await solver.go_on(text, receipt=receipt):
            receipt, played.confidence = "accepted", solver.dialogue.last_confidence
            played.key_decision = ballot.submission.key_decision
            cast.append((played, ballot.cast_by(solver.agent)))
        else:
            played.error = solver.agent.error
    return cast
