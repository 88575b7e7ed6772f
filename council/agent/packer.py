"""Joins files into packs. It runs as a program of its own, so that it does not hold up the run's start.

Usage: packer.py PREFIX MOST_BYTES, with the paths on standard input and a NUL after each. It answers with the number of
bytes packed so far after each path. A pack's name is the prefix and the number of bytes before it.
"""

import os
import sys
from array import array

# Large enough to make opening cheap, and small enough that a pattern which spans lines stays quick.
_PACK_BYTES = 128_000
_HEAD_BYTES = 8000


def _text(path: bytes, room: int) -> bytes:
    """With a line break added. Empty for a link, a file that cannot be opened, and one that is binary or UTF-16."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        text = os.read(file, _HEAD_BYTES)
        if 0 in text:
            return b""
        while len(text) <= room and (more := os.read(file, len(text))):
            text += more
        return text + b"\n"
    finally:
        os.close(file)


def main(prefix: str, room: int) -> int:
    ends, written, pack = array("Q"), 0, bytearray()
    paths = sys.stdin.buffer.read().split(b"\0")[:-1]
    for path in paths:
        pack += _text(path, room)
        ends.append(written + len(pack))
        if len(pack) >= _PACK_BYTES or path == paths[-1]:
            if ends[-1] > room:
                return 1
            with open(f"{prefix}{written}", "wb") as file:
                written += file.write(pack)
            pack.clear()
    sys.stdout.buffer.write(ends)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
