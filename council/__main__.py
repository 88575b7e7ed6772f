"""The program's start and end."""

import gc
import io
import sys

from council.cli.streams import guarded_streams


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # The SDKs define thousands of classes. Collecting among them slows both the start and the exit.
    gc.set_threshold(500_000)
    # The thread that reads the checkout waits this long for its turn after each system call, while the SDK loads.
    sys.setswitchinterval(0.0001)
    try:
        from council.cli.main import keep_only, run  # Imported here, so that Ctrl-C during the import is caught too.

        keep_only("".join(sys.argv[1:2]))
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    gc.freeze()
    if status == 130:
        with guarded_streams():
            print("council: interrupted.", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    main()
