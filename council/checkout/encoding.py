"""A source file as text that turns back into the very same bytes."""

import re
from dataclasses import dataclass

from council.text import BYTE_ORDER_MARKS

_DECLARED = re.compile(rb"(?:coding[:=]\s*|encoding=[\"'])([-\w.]+)")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class Source:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def as_source(data: bytes) -> Source | None:
    """None for a binary file. Latin-1 is the last resort, since it keeps every byte."""
    mark, marked = next(((mark, name) for mark, name in BYTE_ORDER_MARKS if data.startswith(mark)), (b"", "utf-8"))
    body = data[len(mark) :]
    declared = _DECLARED.search(b"\n".join(body[:300].split(b"\n")[:2]))
    for encoding in (declared[1].decode() if declared and not mark else marked, marked, "cp1252", "latin-1"):
        try:
            text = body.decode(encoding)
            if text.encode(encoding) == body:
                return None if "\0" in text[:8000] else Source(text, encoding, mark)
        except (UnicodeError, LookupError):
            continue
    return None


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(_LFS_POINTER)
