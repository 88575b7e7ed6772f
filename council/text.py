"""Text on its way in from people's files, and on its way out to models, records and screens."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path

from council.errors import SetupError

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_KEY_NAME = re.compile(r"(API_?KEY|TOKEN|CUSTOM_HEADERS)$", re.I)
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?)(_|$)", re.I)
_SHORTEST_SECRET = 12
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def decode(data: bytes) -> str:
    """Text as people save it: UTF-8, UTF-16 or UTF-32, with or without a mark, else Windows-1252."""
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data[len(mark) :].decode(encoding, "replace").lstrip("\ufeff")
    head = data[:400]
    for zeros, others, encoding in (
        (head[1::2], head[::2], "utf-16-le"),
        (head[::2], head[1::2], "utf-16-be"),
    ):
        if zeros.count(0) > len(zeros) / 2 and others.count(0) < len(others) / 10:
            return data.decode(encoding, "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        # A log that was cut in mid-character is still UTF-8.
        lenient = data.decode(errors="replace")
        mostly_utf8 = sum(char > "\x7f" for char in lenient) > 2 * lenient.count("\ufffd")
        return lenient if mostly_utf8 else data.decode("cp1252", "replace")


def decode_diff(data: bytes) -> str:
    """One diff may span files in several encodings, so bytes that are not UTF-8 are kept for `recoded`."""
    is_wide = data.startswith(tuple(mark for mark, _ in BYTE_ORDER_MARKS)) or b"\0" in data[:400]
    return decode(data) if is_wide else data.decode(errors="surrogateescape")


def recoded(line: str, encoding: str = "utf-8") -> str:
    """A line of `decode_diff`, read in the encoding of the file that it belongs to."""
    if _SURROGATE.search(line):
        for each in (encoding, "cp1252", "latin-1"):
            with suppress(UnicodeError):
                return line.encode(errors="surrogateescape").decode(each)
    return encodable(line)


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """A file that the user named, or an error that says what is wrong with it."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise SetupError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise SetupError(f"The {what} {path} is over the limit of {limit:,} bytes. Cut it to what matters.")
    return data


def encodable(text: str) -> str:
    """Without lone surrogates, one of which would fail every request that holds it."""
    return _SURROGATE.sub("\ufffd", text)


def spelled_out(text: str) -> str:
    """Control characters made visible: for code, where dropping one would hide part of a change."""
    text = encodable(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable(text: str) -> str:
    """Safe for a screen: colour and cursor codes go, and other control characters are spelled out."""
    return spelled_out(_ESCAPE_SEQUENCE.sub("", text))


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(text[: width * 20]).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def lines_of(text: str) -> list[str]:
    """Lines with their ends, as git counts them: `str.splitlines` also breaks at form feeds."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def redacted(text: str) -> str:
    """Without the value of any key or token in the environment."""
    for name, value in os.environ.items():
        if len(value) < _SHORTEST_SECRET or value.startswith(("/", "~")):
            continue
        # A plain word, as in CACHE_KEY=customer_portal, may well stand in the user's code too.
        if _KEY_NAME.search(name) or (_SECRET_NAME.search(name) and not re.fullmatch(r"[a-z_.-]+", value)):
            text = text.replace(value.strip(), f"[{name}]")
    return text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("x", "ch")) else "s")
