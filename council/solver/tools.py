"""The read-only tools, shared by all seats: each look runs off the event loop, and only once."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from council import toolspec
from council.checkout import browse, history, search
from council.checkout.tree import Checkout
from council.conversation import ToolCall
from council.errors import Refused
from council.text import one_line


@dataclass(frozen=True)
class Sight:
    text: str
    files: tuple[str, ...] = ()
    is_error: bool = False


class Look(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        raise NotImplementedError


class Read(Look):
    path: str
    offset: NonNegativeInt = 1
    limit: NonNegativeInt = 0

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        return Sight(browse.read(checkout, **self.model_dump()), (checkout.resolve(self.path),))


class Grep(Look):
    pattern: str
    path: str = ""
    glob: str = ""
    ignore_case: bool = False
    context: NonNegativeInt = 0

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        text, files = search.grep(checkout, **self.model_dump())
        # A stray hit in one of many files is not a look at that file.
        return Sight(text, tuple(path for path, lines in files.items() if lines > 2 or len(files) <= 3))


class Glob(Look):
    pattern: str

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        return Sight(browse.glob(checkout, self.pattern))


class Ls(Look):
    path: str = ""

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        return Sight(browse.ls(checkout, self.path))


class History(Look):
    command: Literal["log", "diff", "show", "blame"]
    rev: str = ""
    path: str = ""
    offset: NonNegativeInt = 1

    def at(self, checkout: Checkout, base: str | None) -> Sight:
        text = history.history(checkout, **self.model_dump(), base=base)
        path = checkout.resolve(self.path)
        return Sight(text, (path,) if path in checkout.listing.files else ())


LOOKS: dict[str, type[Look]] = {"read": Read, "grep": Grep, "glob": Glob, "ls": Ls, "history": History}


class Toolbox:
    def __init__(self, checkout: Checkout, base: str | None = None) -> None:
        self.checkout = checkout
        self._base = base
        self._sights: dict[Look, asyncio.Future[Sight]] = {}

    async def look(self, call: ToolCall) -> Sight:
        try:
            if call.name not in LOOKS:
                raise Refused(f"There is no tool {one_line(call.name, 60)}. Use {', '.join(LOOKS)} or submit.")
            look = toolspec.parse(LOOKS[call.name], call)
        except Refused as error:
            return Sight(str(error), is_error=True)
        if look not in self._sights:
            self._sights[look] = asyncio.get_running_loop().run_in_executor(None, self._run, look)
        # Shielded, since one seat's time-out must not cancel a look that others wait for.
        return await asyncio.shield(self._sights[look])

    def _run(self, look: Look) -> Sight:
        try:
            return look.at(self.checkout, self._base)
        except Refused as error:
            return Sight(str(error), is_error=True)
        except OSError as error:
            return Sight(f"That failed: {error.strerror}.", is_error=True)


def describe(call: ToolCall) -> str:
    """A call in a few words, for the progress display and the agent's trail."""
    keys = ("command", "rev", "pattern", "path", "verdict")
    return one_line(" ".join([call.name, *(str(call.arguments[key]) for key in keys if call.arguments.get(key))]), 120)
