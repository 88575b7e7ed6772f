"""Bytes as text, and a source file as text that turns back into the same bytes."""

import codecs
import io
import re
import threading
import tokenize
from contextlib import suppress
from typing import NamedTuple

from council.errors import Refused
from council.util.text import encodable

# Given all of its encodings to choose from, chardet misreads short Windows-1252.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp932 gb18030 cp949 big5 cp1251"
# chardet heeds a declaration only if it may choose that encoding.
_XML_DECLARATION = re.compile(rb"<\?xml\s[^>]{0,100}encoding")
# chardet takes even one control byte in a hundred as a sign of a binary file. git, like us, takes only NUL for one.
_CONTROLS = bytes(byte for byte in range(1, 32) if byte not in b"\t\n\r")
_WITHOUT_CONTROLS = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
# What makes chardet take valid UTF-8 for something else: a mark, a PDF's header or a declared encoding.
_NOT_PLAIN = re.compile(rb"^\xef\xbb\xbf|^%PDF-|charset|coding", re.I)
_TRUSTED_CONFIDENCE = 0.2
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Or each thread would load chardet's models for itself.
_DETECTOR = threading.Lock()


def detect(data: bytes) -> tuple[str | None, float]:
    """The encoding, which is None for binary data, and chardet's confidence in it."""
    if b"\0" not in data and not _NOT_PLAIN.search(data, 0, 4096):
        # Nearly every file ends here, and chardet is slow to load.
        with suppress(UnicodeDecodeError):
            return "ascii" if data.decode().isascii() else "utf-8", 1.0
    with _DETECTOR:
        import chardet

        shown = data if b"\0" in data else data.translate(_WITHOUT_CONTROLS)
        allowed = None if _XML_DECLARATION.match(data) else _ENCODINGS.split()
        found = chardet.detect(shown, include_encodings=allowed, max_bytes=len(data) or 1)
    return found["encoding"] and codecs.lookup(found["encoding"]).name, found["confidence"]


def decode(data: bytes) -> str:
    return data.decode(detect(data)[0] or "utf-8", "replace").lstrip("\ufeff")


def decode_diff(data: bytes) -> str:
    """One diff may span files in several encodings, so bytes that are not UTF-8 are kept for `recode`."""
    is_wide = (detect(data)[0] or "").startswith(("utf-16", "utf-32"))
    return decode(data) if is_wide else data.decode(errors="surrogateescape")


def recode(lines: list[str], encoding: str | None = None) -> list[str]:
    """Lines from `decode_diff` that hold bytes which are not UTF-8, read in this encoding or else the detected one."""
    try:
        raw = [line.encode(errors="surrogateescape") for line in lines]
        encoding = encoding or detect(b"".join(raw))[0] or "utf-8"
        return [line.decode(encoding, "surrogateescape") for line in raw]
    except UnicodeError:
        return list(map(encodable, lines))


class Source(NamedTuple):
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    is_certain: bool = True

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding, "surrogateescape")

    def check_addition(self, text: str) -> None:
        """If the encoding is only a guess, a character that the file does not have yet might get the wrong bytes."""
        if not self.is_certain and (new := sorted(char for char in set(text) - set(self.text) if not char.isascii())):
            raise Refused(
                f"The file is not UTF-8, and its encoding is uncertain, so it cannot hold {new[0]!a} safely. "
                "Use an escape sequence or other characters."
            )


def as_source(data: bytes, path: str = "") -> Source | None:
    """None for a binary file."""
    declared = _declared_in_python(data) if path.endswith((".py", ".pyi")) else None
    encoding, confidence = (declared, 1.0) if declared else detect(data)
    if encoding is None:
        return None
    mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
    encoding = _BYTE_ORDER_MARKS.get(mark) or ("utf-8" if encoding == "ascii" else encoding)
    try:
        text = data[len(mark) :].decode(encoding, "surrogateescape")
    except (UnicodeError, LookupError):
        return None
    if encoding == "cp932" and text.encode(encoding, "surrogateescape") != data:
        # cp932 has two codes for some characters, and writes only one. Plain Shift-JIS keeps both as they are.
        encoding, text = "shift_jis", data.decode("shift_jis", "surrogateescape")
    return Source(text, encoding, mark, encoding.startswith("utf") or confidence >= _TRUSTED_CONFIDENCE)


def _declared_in_python(data: bytes) -> str | None:
    with suppress(SyntaxError):
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return None if encoding.startswith("utf-8") else encoding
    return None


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(b"version https://git-lfs.github.com/spec/")
