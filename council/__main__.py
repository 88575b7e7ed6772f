"""The program's start and end."""

import atexit
import gc
import io
import os
import sys

from council.cli.streams import guarded_streams


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # The SDKs define thousands of classes. Collecting among them slows the start, and freeing them slows the exit.
    gc.set_threshold(500_000)
    status: int | None = None

    @atexit.register  # Registered first, so it runs after the libraries' own tidying up.
    def leave_without_freeing() -> None:
        if status is not None:
            os._exit(status)

    try:
        from council.cli.main import keep_only, run  # Imported here, so that Ctrl-C during the import is caught too.

        keep_only("".join(sys.argv[1:2]))
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    if status == 130:
        with guarded_streams():
            print("council: interrupted.", file=sys.stderr)
    sys.exit(status)


# CPython keeps frames in blocks of 16 kB, and maps and unmaps a block whenever a call crosses into it, which the SDKs'
# imports do thousands of times. One oversized frame makes it take a block with room for all the calls below.
main.__code__ = main.__code__.replace(co_stacksize=2**16)

if __name__ == "__main__":
    main()
