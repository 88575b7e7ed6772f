"""The loop of every agent: ask the model and run its calls, until it gives its answer or meets a limit."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import Generic, Literal, NamedTuple, TypeVar

from council.agent.pacing import Pacer, shorten
from council.data.conversation import Reply, ToolCall, ToolResult, UserTurn
from council.errors import CouncilError, Refused
from council.providers.dialogue import Dialogue, OutOfBudget
from council.providers.failures import Failure
from council.settings import Settings
from council.util import prompts
from council.util.text import one_line

Answer = TypeVar("Answer")
_CALLS_PER_TURN = 16
_WARN_AT_REPEAT = 3
# How many wasted turns of each kind are allowed, and what the report says after that.
_PATIENCE = {
    "no_call": (3, "it answered in prose and never submitted"),
    "cut_off": (3, "its replies kept being cut off"),
    "rejected": (5, "its {noun} kept being rejected"),
    "repeating": (5, "it kept repeating one call"),
    "malformed": (5, "its tool calls kept being unreadable"),
}


class ToolOutput(NamedTuple):
    text: str
    files_explored: tuple[str, ...] = ()
    is_error: bool = False


ToolHandler = Callable[[ToolCall], Awaitable[ToolOutput]]


class FinalTool(NamedTuple, Generic[Answer]):
    """The tool that ends the work. If `check` raises Refused, the model is told why and may try again."""

    name: str
    check: Callable[[ToolCall], Awaitable[Answer]]
    noun: str = "answer"
    # The entry of prompts/notes.toml that tells the model to finish.
    hurry_note: str = "finish_now"
    # If set, the wasted turns allowed in all.
    retries: int | None = None
    # If set, a reply with no call is an answer too.
    from_prose: Callable[[str], Answer] | None = None


class NoAnswer(CouncilError):
    """`status` is "stopped" if the agent reached a limit on steps or spending."""

    def __init__(self, reason: str, status: Literal["failed", "stopped"] = "failed") -> None:
        super().__init__(reason)
        self.status = status


class Agent:
    def __init__(self, dialogue: Dialogue, settings: Settings, tools: Mapping[str, ToolHandler] | None = None) -> None:
        self.dialogue, self._settings, self._tools = dialogue, settings, tools or {}
        self.on_step: Callable[[str, str], None] = lambda state, activity: None
        self.steps = 0
        self.trail: list[str] = []
        self.files_explored: list[str] = []
        self.reset_limits()

    def reset_limits(self) -> None:
        """Gives fresh steps, time and patience, for a new question."""
        self.pacer = Pacer(self.dialogue, self._settings)
        self._wasted: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()

    async def work(self, text: str, final: FinalTool[Answer], receipt: str = "") -> Answer:
        """Starts the conversation, or goes on with it. `receipt` answers the call that gave the last answer."""
        receipt = receipt or prompts.note("accepted")
        last = next(reversed(self.dialogue.conversation.turns), None)
        results = [
            ToolResult(call_id=call.id, text=receipt if call.name == final.name else prompts.note("not_run"))
            for call in (last.calls if isinstance(last, Reply) else [])
        ]
        try:
            async with asyncio.timeout(self.pacer.seconds_left):
                return await self._loop(UserTurn(results=results, text=text), final)
        except TimeoutError:
            raise NoAnswer(f"it timed out after {self._settings.timeout:g} s") from None
        except OutOfBudget as error:
            raise NoAnswer(str(error), "stopped") from None
        except Failure as error:
            raise NoAnswer(str(error)) from None

    async def _loop(self, turn: UserTurn, final: FinalTool[Answer]) -> Answer:
        while self.pacer.take_step():
            self.steps += 1
            self.on_step("finishing" if self.pacer.near else "thinking", self.trail[-1] if self.trail else "")
            reply = await self._ask(turn, final)
            if reply.stop == "refused":
                raise NoAnswer(f"the model refused ({one_line(reply.text) or 'no reason given'})")
            if reply.stop == "context_full":
                raise NoAnswer("the model's context window filled up")
            if reply.calls:
                answers, results = await self._run_calls(reply.calls, final)
                if answers:
                    return answers[-1]
                turn = UserTurn(results=results, text=self._check_progress(reply.calls, results, final))
            elif reply.stop == "paused":
                turn = UserTurn()
            elif final.from_prose and reply.stop == "done" and reply.text != prompts.note("empty_placeholder"):
                return final.from_prose(reply.text)
            else:
                kind = "cut_off" if reply.stop == "cut_off" else "no_call"
                self._count_wasted(kind, final)
                turn = UserTurn(text=prompts.note(kind, tool=final.name))
        raise NoAnswer(f"it used its {self._settings.max_steps} steps and gave no {final.noun}", "stopped")

    async def _ask(self, turn: UserTurn, final: FinalTool[Answer]) -> Reply:
        try:
            return await self.dialogue.say(turn, self.pacer.prepare(turn, final.hurry_note, final.name))
        except Failure as failure:
            if failure.kind != "overflow" or not shorten(turn, "context", keep=0.02):
                raise
        self.pacer.near = "context"
        return await self.dialogue.say(turn, self.pacer.prepare(turn, final.hurry_note, final.name))

    async def _run_calls(
        self, calls: list[ToolCall], final: FinalTool[Answer]
    ) -> tuple[list[Answer], list[ToolResult]]:
        self.trail += map(describe, calls[:_CALLS_PER_TURN])
        self.on_step("looking", self.trail[-1])
        outcomes = await asyncio.gather(*(self._run(call, final) for call in calls[:_CALLS_PER_TURN]))
        excess = prompts.note("too_many_calls", most=_CALLS_PER_TURN)
        outcomes += [ToolResult(call_id=call.id, text=excess, is_error=True) for call in calls[_CALLS_PER_TURN:]]
        results = [outcome for outcome in outcomes if isinstance(outcome, ToolResult)]
        return [outcome for outcome in outcomes if not isinstance(outcome, ToolResult)], results

    async def _run(self, call: ToolCall, final: FinalTool[Answer]) -> Answer | ToolResult:
        try:
            if call.name == final.name:
                return await final.check(call)
            if call.name not in self._tools:
                raise Refused(
                    f"There is no tool {one_line(call.name, 60)}. Use {', '.join([*self._tools, final.name])}."
                )
            output = await self._tools[call.name](call)
        except Refused as error:
            text = prompts.note("rejected", problem=error) if call.name == final.name else str(error)
            return ToolResult(call_id=call.id, text=text, is_error=True)
        self.files_explored = list(dict.fromkeys([*self.files_explored, *output.files_explored]))
        return ToolResult(call_id=call.id, text=output.text, is_error=output.is_error)

    def _check_progress(self, calls: list[ToolCall], results: list[ToolResult], final: FinalTool[Answer]) -> str:
        """Counts a turn that got nowhere, and returns a warning if the model is repeating itself."""
        if rejected := [result.text for call, result in zip(calls, results, strict=True) if call.name == final.name]:
            self._count_wasted("rejected", final, rejected[-1])
        elif not self._tools or all(call.error for call in calls):
            self._count_wasted("malformed", final)
        else:
            keys = {json.dumps([call.name, call.arguments], sort_keys=True) for call in calls}
            self._calls.update(keys)
            if (times := min(self._calls[key] for key in keys)) >= _WARN_AT_REPEAT:
                self._count_wasted("repeating", final)
                return prompts.note("repeating", times=times, tool=final.name)
        return ""

    def _count_wasted(self, kind: str, final: FinalTool[Answer], detail: str = "") -> None:
        self._wasted[kind] += 1
        patience, complaint = _PATIENCE[kind]
        if self._wasted[kind] > patience or (final.retries is not None and self._wasted.total() > final.retries):
            raise NoAnswer(complaint.format(noun=final.noun) + (f" ({one_line(detail)})" if detail else ""))


def describe(call: ToolCall) -> str:
    """A call in a few words, for the progress display and the agent's trail."""
    keys = ("path",) if call.name == "run" else ("command", "rev", "pattern", "path", "verdict")
    return one_line(" ".join([call.name, *(str(call.arguments[key]) for key in keys if call.arguments.get(key))]), 120)
