"""Files that the user attaches. A run keeps each as agents see it: in UTF-8, without colour codes, and masked."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from council.errors import SetupError
from council.runs.files import private_opener
from council.source.encoding import detect
from council.source.secrets import has_secret_name, is_private_key, masked, redacted
from council.util import limits
from council.util.files import cannot_write, naming_errors
from council.util.text import one_line, printable

_PIECE = 1_000_000


class Attachment(NamedTuple):
    name: str
    # A file, or the text itself.
    content: Path | str
    # Whether the file is an earlier run's copy.
    is_kept: bool = False

    def check(self) -> None:
        """Refuses what can be told without reading it, since a pipe can be read only once."""
        if isinstance(path := self.content, str):
            return
        if not path.exists() or path.is_dir():
            cure = "it is a folder. Attach each file in it" if path.is_dir() else "it does not exist. Check the path"
            raise SetupError(f"Cannot attach {one_line(str(path))}: {cure}.")
        if has_secret_name(path.absolute().as_posix()) or has_secret_name(path.resolve().as_posix()):
            raise self._is_a_credential()
        if path.stat().st_size > limits.ATTACHMENT_BYTES:
            raise self._is_too_large()

    def keep_in(self, folder: Path) -> None:
        """The copy is whole or absent, even if council is killed."""
        draft = folder.with_suffix(".draft")
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            with naming_errors(folder / self.name), open(draft, "wb", opener=private_opener) as copy:
                if self.is_kept:
                    shutil.copyfile(self.content, draft)
                else:
                    copy.writelines(masked(redacted(printable(piece))).encode() for piece in self._pieces())
            draft.replace(folder / self.name)
        except OSError as error:
            raise SetupError(f"{cannot_write(error)} Free some space, or attach less.") from None
        finally:
            draft.unlink(missing_ok=True)

    def _pieces(self) -> Iterator[str]:
        """Whole lines, and whole private keys, since part of a secret is not recognised."""
        size, most = 0, limits.ATTACHMENT_BYTES
        with self._opened() as text:
            while piece := text.read(_PIECE) + text.readline(most):
                while "PRIVATE KEY" in piece[-limits.KEY_BYTES :] and len(piece) <= most:
                    if not (more := text.read(limits.KEY_BYTES) + text.readline(most)):
                        break
                    piece += more
                yield piece if size else piece.lstrip("\ufeff")
                if (size := size + len(piece)) > most:
                    raise self._is_too_large()

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        if isinstance(self.content, str):
            yield io.StringIO(self.content, newline=None)
            return
        try:
            with io.BufferedReader(io.FileIO(self.content), _PIECE) as file:
                if is_private_key(start := file.peek()):
                    raise self._is_a_credential()
                if not (encoding := detect(start)[0]):
                    raise SetupError(f"Cannot attach {self.name}: it is binary, not text. If it is packed, unpack it.")
                with io.TextIOWrapper(file, "utf-8" if encoding == "ascii" else encoding, "replace") as text:
                    yield text
        except OSError as error:
            raise SetupError(f"Cannot read the attachment {self.content}: {error.strerror}. Check the path.") from None

    def _is_a_credential(self) -> SetupError:
        return SetupError(
            f"Cannot attach {self.name}: such files hold credentials, and agents never see them. "
            "Attach a copy of the lines that matter."
        )

    def _is_too_large(self) -> SetupError:
        return SetupError(
            f"The attachment {self.name} is over the limit of {limits.ATTACHMENT_BYTES:,} bytes. "
            "Cut it with `tail`, or into several files with `split`."
        )
