"""Usage: python -m updraft [SCRIPT | -m MODULE | -c CODE] [ARGUMENT...]

Runs a program with Updraft enabled, in its Python workers too.
"""

import os
import sys
import time

from . import _library

STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_startup")
CLOCK_REALTIME_COARSE = 5  # Files are stamped by it.


def interpreter_options() -> list[str]:
    """What came before `-m updraft`, which may be written `-mupdraft` or `-um updraft`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1] or [""]
    if last == "updraft":
        last = options.pop() + last
    if not last.endswith("mupdraft"):
        sys.exit("updraft: run this as python -m updraft, or call updraft.enable()")
    flags = last.removesuffix("mupdraft")
    return options if flags == "-" else [*options, flags]


def main() -> None:
    """Python is started afresh, so that `__main__`, tracebacks and pickling are just its own."""
    if sys.argv[1:2] in ([], ["-h"], ["--help"]):
        print(__doc__, end="", file=sys.stdout if sys.argv[1:] else sys.stderr)
        sys.exit(0 if sys.argv[1:] else 2)
    if sys.flags.ignore_environment or sys.flags.no_site:
        sys.exit("updraft: under -E, -I or -S, call updraft.enable() instead")
    try:
        _library.load()
    except OSError as error:
        sys.exit(f"updraft: {error}")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [STARTUP, os.getenv("PYTHONPATH")]))
    # As under `updraft run`, this lets the program say so if no process writes a report.
    os.environ["_UPDRAFT_PROGRAM"] = f"{os.getpid()} {time.clock_gettime_ns(CLOCK_REALTIME_COARSE)}"
    os.execv(sys.executable, [sys.executable, *interpreter_options(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
