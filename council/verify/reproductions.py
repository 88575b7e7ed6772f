"""`--verify`: the solvers' own reproductions, each run on every fix."""

from council.ballot import FileChange, Seat
from council.evidence import Reproduction, Script, Verification
from council.tasks import together
from council.verify.lab import Lab, Result
from council.verify.protected import separate
from council.verify.testing import Fix


async def run_script(lab: Lab, script: Script, fix: Fix | None) -> Result:
    changes = separate(fix.changes, script.command)[0] if fix else []
    return await lab.run(script.command, [*changes, FileChange.creating(script)])


async def verify(lab: Lab, seats: list[Seat], fixes: list[Fix]) -> Verification:
    offered = [(seat.agent.id, seat.reproduction) for seat in seats if seat.reproduction and seat.changes]
    reproductions = await together(_try(lab, agent, script, fixes) for agent, script in offered)
    return Verification(sandbox=lab.sandbox, fixes=[fix.agents for fix in fixes], reproductions=reproductions)


async def _try(lab: Lab, agent: int, script: Script, fixes: list[Fix]) -> Reproduction:
    own = next(fix for fix in fixes if agent in fix.agents)
    if (await run_script(lab, script, None)).passed:
        return Reproduction(agent=agent, script=script, rejected="it passes on the untouched tree")
    if not (await run_script(lab, script, own)).passed:
        return Reproduction(agent=agent, script=script, rejected="it fails with its author's own fix")
    others = [fix for fix in fixes if fix is not own]
    results = await together(run_script(lab, script, fix) for fix in others)
    passing = [own, *(fix for fix, result in zip(others, results, strict=True) if result.passed)]
    return Reproduction(agent=agent, script=script, passes_with=sorted(n for fix in passing for n in fix.agents))
