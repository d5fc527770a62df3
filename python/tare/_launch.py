"""The `tare` script: it becomes the real command."""

import os
import signal
import sys
from pathlib import Path

from ._command import program
from ._errors import TareError


def main() -> None:
    # The command and the programs that it runs must not inherit what Python's start-up changes:
    # two ignored signals, and LC_CTYPE in the C locale.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        original = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        pass
    else:
        os.environb.pop(b"LC_CTYPE", None)
        for entry in original:
            if entry.startswith(b"LC_CTYPE="):
                os.environb[b"LC_CTYPE"] = entry.partition(b"=")[2]
    try:
        os.execv(program(), ["tare", *sys.argv[1:]])
    except (TareError, OSError) as error:
        sys.exit(f"tare: {error}")
