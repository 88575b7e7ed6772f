"""Turns the inputs on which the judge says that variants differ into a script, and runs it on each."""

from collections.abc import Callable

from council import toolspec, wording
from council.ballot import Seat
from council.checkout.edits import checked_script
from council.conversation import Conversation, UserTurn
from council.errors import Refused
from council.evidence import Observation, Probe, Script
from council.providers.dialogue import Dialogue
from council.report import Variant
from council.tasks import together
from council.verify.lab import Lab
from council.verify.reproductions import run_script
from council.verify.testing import Fix

_LONGEST = 15_000


async def probe(
    lab: Lab, prompt: str, variants: list[Variant], seats: dict[int, Seat], begin: Callable[[Conversation], Dialogue]
) -> Probe:
    """Raises Refused if the model gives no usable script."""
    shown = [seats[variant.agents[0]] for variant in variants]
    parts = [f"# The report\n\n{prompt[:_LONGEST]}"]
    for variant, seat in zip(variants, shown, strict=True):
        parts.append(f"# A variant\n\nDiffers on: {variant.differs_on}\n```diff\n{seat.agent.diff[:_LONGEST]}```")
    if example := next((seat.reproduction for seat in seats.values() if seat.reproduction), None):
        parts.append(f"# A reproduction\n\n{example.path}, run with: {example.command}\n\n{example.content[:_LONGEST]}")
    name = "probe-" + "-".join(str(seat.agent.id) for seat in shown)
    talk = Conversation(name=name, system=wording.instructions("probe"), tools=[toolspec.declare("probe", Script)])
    reply = await begin(talk).say(UserTurn(text="\n\n".join(parts)))
    if not reply.calls:
        raise Refused("the model wrote no script")
    script = checked_script(lab.checkout, toolspec.parse(Script, reply.calls[0]))
    fixes = [None, *(Fix(variant.agents, seat.changes) for variant, seat in zip(variants, shown, strict=True))]
    results = await together(run_script(lab, script, fix) for fix in fixes)
    observations = [
        Observation(agents=fix.agents if fix else [], status=result.status, output=result.output)
        for fix, result in zip(fixes, results, strict=True)
    ]
    return Probe(script=script, observations=observations)
