"""Tells tare's files apart, and gets the JSON of each. The command reads the binary ones."""

import contextlib
import json
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _command
from ._errors import FileError
from ._native import RECORDING_MAGIC

PathLike: TypeAlias = str | os.PathLike[str]
Document: TypeAlias = dict[str, Any]

REGION_MAGIC = b"TAREREG\n"
JSON_VERSION = 1
MAX_JSON_BYTES = 1 << 30

KINDS = {
    "regions": "region output",
    "recording": "a recording",
    "report": "the JSON of `tare report` for regions",
    "functions": "the JSON of `tare report` for a recording",
    "requests": "the JSON of `tare report --requests`",
    "cost": "the JSON of `tare cost`",
    "calibration": "the JSON of `tare calibrate`",
    "plan": "the JSON of `tare plan`",
    "comparison": "the JSON of `tare compare`",
}
_KIND_OF_FORMAT = {
    "tare-report": "report",
    "tare-profile": "functions",
    "tare-cost": "cost",
    "tare-calibration": "calibration",
    "tare-plan": "plan",
    "tare-compare": "comparison",
}


@dataclass(frozen=True)
class Source:
    path: str
    kind: str
    saved: Document | None = None

    def __fspath__(self) -> str:
        return self.path

    def report(self, *options: str) -> tuple[str, str]:
        """The output and the warnings of `tare report`."""
        path = os.path.join(".", self.path) if self.path.startswith("-") else self.path
        return _command.run("report", path, *options, failure=FileError)

    def document(self, *options: str) -> Document:
        if self.saved is not None:
            return self.saved
        document: Document = json.loads(self.report("--json", *options)[0])
        return document


def _json_source(path: str, content: bytes) -> Source:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FileError(f'"{path}" is cut short or damaged: {error}. Write it again.') from None
    name, version = document.get("format"), document.get("version")
    is_ours = isinstance(name, str) and name.startswith("tare-") and isinstance(version, int)
    if is_ours and version > JSON_VERSION:
        raise FileError(
            f'"{path}" has format {version}, and this tare reads up to {JSON_VERSION}. '
            "Use a newer tare."
        )
    if name is None and isinstance(document.get("threads"), dict):  # one file of papi_hl_output
        return Source(path, "regions")
    if not is_ours or name not in _KIND_OF_FORMAT:
        raise FileError(
            f'"{path}" is not the JSON of tare report, compare, cost, calibrate or plan.'
        )
    has_requests = name == "tare-profile" and "request_count" in document
    return Source(path, "requests" if has_requests else _KIND_OF_FORMAT[name], document)


def _identify(path: str) -> Source:
    if os.path.isdir(path):
        return Source(path, "regions")
    with open(path, "rb") as file:
        head = file.read(4096)
        if head.startswith(REGION_MAGIC):
            return Source(path, "regions")
        if head.startswith(RECORDING_MAGIC):
            return Source(path, "recording")
        text = head.decode(json.detect_encoding(head), "replace").strip()
        if not text:
            raise FileError(f'"{path}" is empty. Did the command that wrote it fail?')
        if not text.startswith("{"):
            raise FileError(
                f'"{path}" is not a file of tare\'s. Give region output, a recording, '
                "or what a command writes with --json."
            )
        status = os.fstat(file.fileno())
        too_large = stat.S_ISREG(status.st_mode) and status.st_size > MAX_JSON_BYTES
        content = b"" if too_large else head + file.read(MAX_JSON_BYTES)
        if too_large or len(content) > MAX_JSON_BYTES:
            raise FileError(f'"{path}" is over 1 GiB, the limit for JSON.')
    return _json_source(path, content)


def open_source(path: PathLike, *kinds: str) -> Source:
    """Fails unless the file is of one of the kinds, if any are given."""
    try:
        source = path if isinstance(path, Source) else _identify(os.fspath(path))
    except OSError as error:
        raise FileError(f'cannot read "{os.fspath(path)}": {error.strerror}.') from None
    if kinds and source.kind not in kinds:
        raise FileError(f'"{source.path}" is {KINDS[source.kind]}, not {KINDS[kinds[0]]}.')
    return source


@contextlib.contextmanager
def blaming(*sources: Source) -> Iterator[None]:
    """Reports a saved document that lacks a key, or has a value of the wrong type, as damaged."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        saved = [f'"{source.path}"' for source in sources if source.saved is not None]
        if not saved:
            raise
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FileError(f"{' or '.join(saved)} is damaged: {fault}. Write it again.") from None
