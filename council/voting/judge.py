"""The blind judge: one model call that sorts distinct fixes into approaches and variants."""

import random
from collections.abc import Callable

from pydantic import BaseModel

from council import toolspec, wording
from council.conversation import Conversation, Reply, ToolResult, UserTurn
from council.errors import Refused
from council.providers.dialogue import Dialogue
from council.report import AgentReport, Variant
from council.voting.grouping import Candidate, Group

_LONGEST_PROMPT = 30_000
_ALL_PATCHES = 200_000


class JudgedVariant(BaseModel):
    candidates: list[int]
    differs_on: str = ""


class JudgedApproach(BaseModel):
    description: str
    variants: list[JudgedVariant]
    insight: str = ""


class Partition(BaseModel):
    approaches: list[JudgedApproach]


def conversation_name(order: list[int]) -> str:
    """Names the seats in the order shown, so that a replayed answer is never laid on other fixes."""
    return "judge-" + "-".join(map(str, order))


async def judge(
    prompt: str,
    groups: list[Group],
    candidates: dict[int, Candidate],
    seed: int,
    begin: Callable[[Conversation], Dialogue],
) -> list[Group]:
    """The groups as the judge joins them. Raises Refused if its answer is unusable twice."""
    fixes = [group for group in groups if group.verdict == "fix"]
    random.Random(seed).shuffle(fixes)
    shown = [candidates[group.agents[0]].agent for group in fixes]
    dialogue = begin(
        Conversation(
            name=conversation_name([agent.id for agent in shown]),
            system=wording.instructions("judge"),
            tools=[toolspec.declare("group", Partition)],
        )
    )
    reply = await dialogue.say(UserTurn(text=_case(prompt, shown)))
    try:
        partition = read_partition(reply, len(fixes))
    except Refused as error:
        again = wording.note("judge_again", problem=error, count=len(fixes))
        results = [ToolResult(call_id=call.id, text=again, is_error=True) for call in reply.calls]
        reply = await dialogue.say(UserTurn(results=results, text="" if results else again))
        partition = read_partition(reply, len(fixes))
    others = [group for group in groups if group.verdict != "fix"]
    return [_joined(approach, fixes) for approach in partition.approaches] + others


def _excerpt(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters cut]\n{text[-most // 2 :]}"


def _case(prompt: str, shown: list[AgentReport]) -> str:
    parts = [f"# The report\n\n{_excerpt(prompt, _LONGEST_PROMPT)}"]
    for number, agent in enumerate(shown, 1):
        said = (("Root cause", agent.root_cause), ("Key decision", agent.key_decision))
        # On one line each, so that a ballot cannot pose as another candidate's heading.
        lines = [f"{label}: {' '.join(text.split())}" for label, text in said if text]
        diff = _excerpt(agent.diff, _ALL_PATCHES // len(shown))
        parts.append("\n".join([f"# Candidate {number}", "", *lines, "```diff", diff.rstrip("\n"), "```"]))
    return "\n\n".join(parts)


def read_partition(reply: Reply, count: int) -> Partition:
    call = next((call for call in reply.calls if call.name == "group"), None)
    if call is None or reply.stop != "done":
        raise Refused("it was cut off." if reply.stop == "cut_off" else "it has no call of `group`.")
    partition = toolspec.parse(Partition, call)
    variants = [variant for approach in partition.approaches for variant in approach.variants]
    numbers = sorted(number for variant in variants for number in variant.candidates)
    if numbers != list(range(1, count + 1)):
        raise Refused(f"it names the candidates {numbers[:60]}, which is no partition.")
    if not all(approach.variants for approach in partition.approaches) or not all(v.candidates for v in variants):
        raise Refused("it has an empty approach or variant.")
    return partition


def _joined(approach: JudgedApproach, fixes: list[Group]) -> Group:
    variants: list[Variant] = []
    for judged in approach.variants:
        agents = [agent for number in judged.candidates for agent in fixes[number - 1].agents]
        differs_on = judged.differs_on.strip() or None
        # A split stands only where an input is named, so all that have none are one variant.
        twin = next((variant for variant in variants if not variant.differs_on and not differs_on), None)
        if twin:
            twin.agents = sorted(twin.agents + agents)
        else:
            variants.append(Variant(agents=sorted(agents), differs_on=differs_on))
    return Group("fix", variants, approach.description.strip() or None, approach.insight.strip() or None)
