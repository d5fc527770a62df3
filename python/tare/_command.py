"""The tare command that is installed with this package."""

import os
from pathlib import Path

from . import _native
from ._errors import TareError


def prefix() -> Path:
    """The folder with this package's bin/, lib/ and include/, to build C code against."""
    return Path(_native.__file__).parent


def program() -> Path:
    path = prefix() / "bin" / "tare"
    if not os.access(path, os.X_OK):
        raise TareError(
            f'the tare command is not at "{path}". '
            "Install the package again, and without TARE_BUILD_CLI=OFF."
        )
    return path


def run(
    *arguments: str, good: tuple[int, ...] = (0,), failure: type[TareError] = TareError
) -> tuple[str, str]:
    """Returns its output and its warnings, or raises its message."""
    import subprocess  # it is slow to load

    done = subprocess.run(
        [program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    output, messages = (
        text.decode(errors="backslashreplace") for text in (done.stdout, done.stderr)
    )
    if done.returncode not in good or (done.returncode and not output):
        message = messages.strip().removeprefix(f"tare {arguments[0]}: ").removeprefix("tare: ")
        raise failure(message or f"tare {arguments[0]} ended with status {done.returncode}.")
    return output, messages
