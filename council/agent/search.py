"""The `grep` tool. It searches the files that may match as `read` shows them: from the baseline, decoded and masked."""

import tempfile
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from council.agent.browse import matcher
from council.agent.git_grep import PATHS_PER_CALL, Hit, hits_in_file, hits_in_folder
from council.agent.narrowing import Narrower
from council.checkout import disk
from council.checkout.git import GitFailed, GitTimedOut
from council.checkout.output import capped
from council.checkout.tree import Checkout
from council.errors import Refused
from council.source.encoding import as_source, detect
from council.source.secrets import is_private_key, masked
from council.util import limits

_MAX_LINES = 400
_MAX_CONTEXT = 100


class Searcher:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._narrower = checkout, Narrower(checkout)
        self._copies: dict[str, Path] = {}
        self._lock = threading.Lock()
        if checkout.tree.baseline.outside_sparse_checkout:
            self._narrower.gaps.add("Files left out of this sparse checkout were not searched.")

    def prepare(self) -> None:
        """Does ahead of time the scan that the first search needs."""
        self._narrower.prepare()

    def grep(
        self,
        pattern: str,
        path: str = "",
        glob: str = "",
        ignore_case: bool = False,
        context: int = 0,
        before: int | None = None,
        after: int | None = None,
    ) -> tuple[str, Counter[str]]:
        """The matching lines, and how many are shown of each file."""
        checkout = self._checkout
        if not checkout.exists(scope := checkout.resolve(path)):
            raise Refused(checkout.why_missing(scope))
        if "\0" in pattern:
            raise Refused("The pattern holds a NUL character.")
        matches = matcher(glob) if glob else None

        def is_wanted(name: str) -> bool:
            in_scope = not scope or (name + "/").startswith(scope + "/")
            in_glob = not matches or matches(name) or matches(name.removeprefix(scope + "/"))
            return in_scope and in_glob and not checkout.is_link(name) and checkout.is_visible(name)

        query, files = [*(["-i"] if ignore_case else []), "-e", pattern], Counter[str]()

        before, after = (min(context if side is None else side, _MAX_CONTEXT) for side in (before, after))

        def lines() -> Iterator[str]:
            previous = None
            try:
                for hit in self._hits(query, scope, is_wanted, [f"-B{before}", f"-A{after}"]):
                    if hit.path not in files:
                        yield ("\n" if files else "") + hit.path
                    elif (before or after) and previous != hit.number - 1:
                        yield "--"
                    previous = hit.number
                    files[hit.path] += 1
                    yield f"{hit.number}{':' if hit.is_match else '-'}\t{hit.text}"
            except (GitTimedOut, GitFailed) as error:
                if not files:
                    raise Refused(f"The search failed: {error} Try a simpler pattern or a narrower path.") from None
                yield f"[cut: the search stopped early. {error}]"

        found = capped(lines(), _MAX_LINES, "narrow the pattern, path or glob, or ask for less context")
        # A file may hold é as e and an accent. Within brackets, those two would each match alone.
        if not found and "[" not in pattern and (decomposed := unicodedata.normalize("NFD", pattern)) != pattern:
            return self.grep(decomposed, path, glob, ignore_case, context, before, after)
        if not found and scope and checkout.is_dependency(scope + "/"):
            raise Refused("Installed dependencies are not searched, but you can read their files by path.")
        return found or " ".join(["No matches.", *sorted(self._narrower.gaps)]), files

    def _hits(
        self, query: list[str], scope: str, is_wanted: Callable[[str], bool], context: list[str]
    ) -> Iterator[Hit]:
        names, always, overrun = self._narrower.narrow(query, scope)
        wanted, options = filter(is_wanted, sorted(names | always)), ["-n", "--column", *context, *query]
        while batch := list(islice(wanted, PATHS_PER_CALL)):
            large = [name for name in batch if disk.size(self._checkout.root / name) > limits.FILE_BYTES]
            yield from self._search_as_read([name for name in batch if name not in large], options, always)
            moved = self._checkout.tree.drift().moved if large else set()
            for name in large:
                if name not in moved and (name in always or self._narrower.knows_all_secrets):
                    yield from self._search_large(name, options, name in always)
        if overrun:
            raise overrun

    def _search_as_read(self, names: list[str], options: list[str], always: set[str]) -> Iterator[Hit]:
        if not names:
            return
        with tempfile.TemporaryDirectory(dir=self._checkout.scratch) as folder:
            for number, name in enumerate(names):
                with suppress(Refused):
                    if source := as_source(self._checkout.read(name), name):
                        shown = masked(source.text)
                        if name in always or shown == source.text:
                            Path(folder, f"{number:03}").write_bytes(shown.encode(errors="replace"))
            yield from hits_in_folder(Path(folder), names, options)

    def _search_large(self, name: str, options: list[str], needs_copy: bool) -> Iterator[Hit]:
        path = self._checkout.root / name
        start = disk.head(path)
        if is_private_key(start) or not (encoding := detect(start)[0]):
            return
        if needs_copy:
            with self._lock:
                if name not in self._copies:
                    self._copies[name] = _masked_copy(path, encoding, self._checkout.scratch)
                path = self._copies[name]
        yield from hits_in_file(path, name, options)


def _masked_copy(path: Path, encoding: str, scratch: Path) -> Path:
    """Made piece by piece, since the file may not fit in memory."""
    copy = Path(tempfile.mkdtemp(dir=scratch), "copy")
    encoding = "utf-8" if encoding == "ascii" else encoding
    with path.open(encoding=encoding, errors="replace", newline="\n") as source, copy.open("wb") as target:
        while piece := source.read(limits.FILE_BYTES) + source.readline():
            # A piece must not end inside a key.
            while "PRIVATE KEY" in piece[-limits.KEY_BYTES :] and (more := source.readlines(limits.KEY_BYTES)):
                piece += "".join(more)
            target.write(masked(piece).encode())
    return copy
