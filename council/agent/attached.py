"""`read` and `grep` for an attachment, which is masked already and may be too large to hold in memory."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from council.agent.git_grep import hits_in_file
from council.checkout.output import capped, take, window
from council.errors import Refused
from council.util.text import counted

_DEFAULT_LINES = 600
_MAX_LINES = 400
_MAX_CONTEXT = 100


class AttachedFile:
    def __init__(self, path: Path) -> None:
        self._path, self.name = path, f"attachments/{path.name}"

    @cached_property
    def length(self) -> int:
        with self._path.open("rb") as file:
            return sum(1 for _ in file)

    def read(self, offset: int, limit: int) -> str:
        offset = max(offset, 1)
        if not self.length:
            return f"{self.name} is empty."
        if offset > self.length:
            raise Refused(f"{self.name} has only {counted(self.length, 'line')}.")
        with self._path.open("rb") as file:
            lines = enumerate(islice(file, offset - 1, None), offset)
            numbered = (f"{number}\t" + window(line.decode().rstrip("\n")) for number, line in lines)
            shown, more = take(numbered, limit or _DEFAULT_LINES)
        last = offset + len(shown) - 1
        ending = [f"[cut at line {last} of {self.length}: read on with offset={last + 1}]"] if more else []
        return "\n".join([f"{self.name}, lines {offset}-{last} of {self.length}", *shown, *ending])

    def matches(self, pattern: str, ignore_case: bool, before: int, after: int) -> Iterator[str]:
        options = ["-n", "--column", f"-B{min(before, _MAX_CONTEXT)}", f"-A{min(after, _MAX_CONTEXT)}"]
        previous = None
        for hit in hits_in_file(self._path, self.name, [*options, *(["-i"] if ignore_case else []), "-e", pattern]):
            if previous is None:
                yield self.name
            elif (before or after) and previous != hit.number - 1:
                yield "--"
            previous = hit.number
            yield f"{hit.number}{':' if hit.is_match else '-'}\t{hit.text}"


def grep(files: list[AttachedFile], pattern: str, ignore_case: bool, before: int, after: int) -> str:
    if "\0" in pattern:
        raise Refused("The pattern holds a NUL character.")
    lines = (line for file in files for line in file.matches(pattern, ignore_case, before, after))
    return capped(lines, _MAX_LINES, "narrow the pattern, or read from a line near the end") or "No matches."
