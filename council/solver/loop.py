"""The agent loop: ask the model, answer its calls, until it hands in a ballot or meets a limit."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable

from council import wording
from council.checkout.tree import Checkout
from council.conversation import Reply, ToolCall, ToolResult, UserTurn
from council.errors import CouncilError, Refused
from council.events import Listener, SeatChanged
from council.providers.dialogue import Dialogue, OutOfBudget
from council.providers.failures import Failure
from council.report import AgentReport
from council.settings import Settings
from council.solver import submission
from council.solver.pacing import Pacer, shorten
from council.solver.submission import Ballot
from council.solver.tools import Toolbox, describe
from council.text import one_line

Check = Callable[[Checkout, ToolCall], Ballot]
_CALLS_PER_TURN = 16
_WARN_AT_REPEAT = 3
# How often each kind of wasted turn is borne, and what the report says after that.
_PATIENCE = {
    "no_call": (3, "it answered in prose and never submitted"),
    "cut_off": (3, "its replies kept being cut off"),
    "rejected": (5, "its ballot kept being rejected"),
    "repeating": (5, "it kept repeating one call"),
    "malformed": (5, "its tool calls kept being unreadable"),
}


class GaveUp(CouncilError):
    pass


class OutOfSteps(CouncilError):
    pass


class Solver:
    def __init__(self, number: int, dialogue: Dialogue, toolbox: Toolbox, settings: Settings, emit: Listener) -> None:
        self.agent = AgentReport(id=number, model=dialogue.gateway.endpoint.name)
        self.dialogue = dialogue
        self.pacer = Pacer(dialogue, settings)
        self._toolbox, self._settings, self._emit = toolbox, settings, emit
        self._wasted: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()

    def renew(self) -> None:
        """A fresh allowance of steps, time and patience, for a new question."""
        self.pacer = Pacer(self.dialogue, self._settings)
        self._wasted.clear()
        self._calls.clear()

    async def solve(self, prompt: str) -> Ballot | None:
        """The ballot, or None with the reason in `agent.error`. Only what stops every seat is raised."""
        return await self._attempt(UserTurn(text=prompt), submission.check)

    async def go_on(self, text: str, check: Check = submission.check, receipt: str = "accepted") -> Ballot | None:
        """The next ballot of the same conversation, in answer to the text. `receipt` names the note on the last."""
        last = self.dialogue.conversation.turns[-1]
        results = [
            ToolResult(call_id=call.id, text=wording.note(receipt if call.name == "submit" else "not_run"))
            for call in (last.calls if isinstance(last, Reply) else [])
        ]
        return await self._attempt(UserTurn(results=results, text=text), check)

    async def _attempt(self, turn: UserTurn, check: Check) -> Ballot | None:
        try:
            async with asyncio.timeout(self.pacer.seconds_left):
                return await self._work(turn, check)
        except TimeoutError:
            self.agent.status, self.agent.error = "failed", f"it timed out after {self._settings.timeout:g} s"
        except (OutOfBudget, OutOfSteps) as error:
            self.agent.status, self.agent.error = "stopped", str(error)
        except (Failure, GaveUp) as error:
            self.agent.status, self.agent.error = "failed", str(error)
        finally:
            self.agent.usage = self.dialogue.allowance.spent
        return None

    async def _work(self, turn: UserTurn, check: Check) -> Ballot:
        while self.pacer.take_step():
            self.agent.steps += 1
            self.show("finishing" if self.pacer.near else "thinking", (self.agent.trail or [""])[-1])
            reply = await self._ask(turn)
            if reply.stop == "refused":
                raise GaveUp(f"the model refused ({one_line(reply.text) or 'no reason given'})")
            if reply.stop == "context_full":
                raise GaveUp("the model's context window filled up")
            if reply.calls:
                outcome = await self._answer(reply.calls, check)
                if isinstance(outcome, Ballot):
                    return outcome
                turn = outcome
            elif reply.stop == "paused":
                turn = UserTurn()
            else:
                turn = UserTurn(text=self._waste("cut_off" if reply.stop == "cut_off" else "no_call"))
        raise OutOfSteps(f"it used its {self._settings.max_steps} steps without a ballot")

    async def _ask(self, turn: UserTurn) -> Reply:
        try:
            return await self.dialogue.say(turn, self.pacer.prepare(turn))
        except Failure as failure:
            if failure.kind != "overflow" or not shorten(turn, "context", keep=0.02):
                raise
        self.pacer.near = "context"
        return await self.dialogue.say(turn, self.pacer.prepare(turn))

    async def _answer(self, calls: list[ToolCall], check: Check) -> Ballot | UserTurn:
        self.agent.trail += map(describe, calls[:_CALLS_PER_TURN])
        self.show("looking", self.agent.trail[-1])
        outcomes = await asyncio.gather(*(self._run(call, check) for call in calls[:_CALLS_PER_TURN]))
        results = [outcome for outcome in outcomes if isinstance(outcome, ToolResult)]
        if ballots := [outcome for outcome in outcomes if isinstance(outcome, Ballot)]:
            return ballots[-1]
        excess = wording.note("too_many_calls", most=_CALLS_PER_TURN)
        results += [ToolResult(call_id=call.id, text=excess, is_error=True) for call in calls[_CALLS_PER_TURN:]]
        if rejected := [r.text for call, r in zip(calls, results, strict=True) if call.name == "submit"]:
            self._count("rejected", rejected[-1])
            return UserTurn(results=results)
        if all(call.error for call in calls):
            self._count("malformed")
            return UserTurn(results=results)
        keys = {json.dumps([call.name, call.arguments], sort_keys=True) for call in calls}
        self._calls.update(keys)
        times = min(self._calls[key] for key in keys)
        return UserTurn(results=results, text=self._waste("repeating", times=times) if times >= _WARN_AT_REPEAT else "")

    async def _run(self, call: ToolCall, check: Check) -> Ballot | ToolResult:
        if call.name == "submit":
            try:
                return await asyncio.to_thread(check, self._toolbox.checkout, call)
            except Refused as error:
                return ToolResult(call_id=call.id, text=wording.note("rejected", problem=error), is_error=True)
        sight = await self._toolbox.look(call)
        self.agent.files_explored = list(dict.fromkeys([*self.agent.files_explored, *sight.files]))
        return ToolResult(call_id=call.id, text=sight.text, is_error=sight.is_error)

    def _count(self, kind: str, detail: str = "") -> None:
        self._wasted[kind] += 1
        patience, complaint = _PATIENCE[kind]
        if self._wasted[kind] > patience:
            raise GaveUp(complaint + (f" ({one_line(detail)})" if detail else ""))

    def _waste(self, kind: str, **values: object) -> str:
        self._count(kind)
        return wording.note(kind, **values)

    def show(self, state: str, activity: str) -> None:
        self._emit(SeatChanged(self.agent.id, state, activity, self.agent.steps, self.dialogue.allowance.spent))
