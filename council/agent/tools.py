"""The tools that read the checkout. All agents share them: each call runs off the event loop, and only once."""

import asyncio
import threading
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from council.agent import browse, history, toolspec
from council.agent.loop import ToolHandler, ToolOutput
from council.agent.search import Searcher
from council.checkout.tree import Checkout
from council.data.conversation import ToolCall
from council.errors import Refused


class ReadingCall(BaseModel):
    """The arguments of one tool. prompts/tools.toml describes them to the model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def run(self, tools: "ReadingTools") -> ToolOutput:
        raise NotImplementedError


class Read(ReadingCall):
    path: str
    offset: NonNegativeInt = 1
    limit: NonNegativeInt = 0
    symbol: str = ""

    def run(self, tools: "ReadingTools") -> ToolOutput:
        return ToolOutput(browse.read(tools.checkout, **self.model_dump()), (tools.checkout.resolve(self.path),))


class Grep(ReadingCall):
    pattern: str
    path: str = ""
    glob: str = ""
    ignore_case: bool = False
    context: NonNegativeInt = 0
    before: NonNegativeInt | None = None
    after: NonNegativeInt | None = None

    def run(self, tools: "ReadingTools") -> ToolOutput:
        text, files = tools.searcher.grep(**self.model_dump())
        # A stray hit in one of many files does not count as exploring that file.
        return ToolOutput(text, tuple(path for path, lines in files.items() if lines > 2 or len(files) <= 3))


class Glob(ReadingCall):
    pattern: str

    def run(self, tools: "ReadingTools") -> ToolOutput:
        return ToolOutput(browse.glob(tools.checkout, self.pattern))


class Ls(ReadingCall):
    path: str = ""

    def run(self, tools: "ReadingTools") -> ToolOutput:
        return ToolOutput(browse.ls(tools.checkout, self.path))


class History(ReadingCall):
    command: Literal["log", "diff", "show", "blame"]
    rev: str = ""
    path: str = ""
    offset: NonNegativeInt = 1
    search: str = ""
    since: str = ""
    skip: NonNegativeInt = 0

    def run(self, tools: "ReadingTools") -> ToolOutput:
        text, path = tools.history.answer(**self.model_dump()), tools.checkout.resolve(self.path)
        return ToolOutput(text, (path,) if path in tools.checkout.files else ())


READING_TOOLS: dict[str, type[ReadingCall]] = {"read": Read, "grep": Grep, "glob": Glob, "ls": Ls, "history": History}


class ReadingTools:
    def __init__(self, checkout: Checkout, base: str | None = None) -> None:
        self.checkout, self.searcher, self.history = checkout, Searcher(checkout), history.History(checkout, base)
        self.handlers: dict[str, ToolHandler] = dict.fromkeys(READING_TOOLS, self.run)
        self._outputs: dict[ReadingCall, asyncio.Future[ToolOutput]] = {}

    def warm_up(self) -> None:
        """Starts the scan that a search will need, so that it overlaps with the first request."""
        threading.Thread(target=self.searcher.prepare, daemon=True).start()

    async def run(self, call: ToolCall) -> ToolOutput:
        arguments = toolspec.parse(READING_TOOLS[call.name], call)
        if arguments not in self._outputs:
            self._outputs[arguments] = asyncio.get_running_loop().run_in_executor(None, self._run, arguments)
        # Shielded, since one seat's time-out must not cancel a call that others wait for.
        return await asyncio.shield(self._outputs[arguments])

    def _run(self, arguments: ReadingCall) -> ToolOutput:
        try:
            return arguments.run(self)
        except Refused as error:
            return ToolOutput(str(error), is_error=True)
        except OSError as error:
            return ToolOutput(f"That failed: {error.strerror}.", is_error=True)
