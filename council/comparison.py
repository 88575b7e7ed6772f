"""Whether later ballots take the same approach as an earlier one, as the council's own grouping decides."""

import asyncio

from council.ballot import Seat
from council.deliberation import Deliberation
from council.report import Approach, Report
from council.second_thoughts import FollowUp
from council.text import one_line
from council.voting.equivalence import fingerprint
from council.voting.grouping import candidates_of

# Numbers for ballots that have no seat of their own, clear of every real one.
_UNSEATED = 100


async def same_approach(
    deliberation: Deliberation, approach: Approach, earlier: list[Seat], later: list[Seat]
) -> list[bool]:
    """A ballot equivalent to an earlier one keeps that one's group. Only new fixes go to the judge."""

    def key(seat: Seat) -> object:
        return seat.agent.verdict, fingerprint(seat.changes)

    known = {key(seat): seat.agent.id in approach.agents for seat in earlier if seat.agent.status == "voted"}
    new = {key(seat): seat for seat in later if key(seat) not in known and seat.agent.verdict == approach.verdict}
    if new:
        shown = [next(seat for seat in earlier if seat.agent.id == approach.selected_agent), *new.values()]
        renumbered = [
            Seat(agent=seat.agent.model_copy(update={"id": number}), changes=seat.changes)
            for number, seat in enumerate(shown, _UNSEATED)
        ]
        groups, _ = await deliberation.group(await asyncio.to_thread(candidates_of, renumbered))
        joined = next(group.agents for group in groups if _UNSEATED in group.agents)
        known |= {each: number in joined for number, each in enumerate(new, _UNSEATED + 1)}
    return [known.get(key(seat), False) for seat in later]


async def compare_verdicts(
    deliberation: Deliberation, before: Report, earlier: list[Seat], now: Report, seats: list[Seat]
) -> FollowUp:
    if now.ballots < 2:
        return FollowUp(of=before.run_id, verdict_changed=False, explanation="Too few ballots came in to test it.")
    if before.winner and now.winner:
        winner = next(seat for seat in seats if seat.agent.id == now.approaches[0].selected_agent)
        (same,) = await same_approach(deliberation, before.approaches[0], earlier, [winner])
    else:
        same = before.winner == now.winner

    def outcome(report: Report) -> str:
        return f"{report.confidence}, {one_line(report.approaches[0].description) if report.winner else 'no verdict'}"

    explanation = f"Before: {outcome(before).rstrip('.')}. Now: {outcome(now).rstrip('.')}."
    return FollowUp(of=before.run_id, verdict_changed=not same, explanation=explanation)
