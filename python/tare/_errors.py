"""The exceptions and the warning."""

import errno as codes
import re

from ._native import FLAGS, SCOPES


class TareError(Exception):
    """The message has the thing, the cause and the remedy. `errno` is the library's, if any."""

    errno: int | None = None


class DeniedError(TareError):
    """A setting, a permission or a sandbox forbids it."""


class NotCountedError(TareError):
    """A value that was not counted was used as a number."""


class FileError(TareError):
    """A file is missing, empty, damaged, of another kind, or from a newer tare."""


class MissingExtraError(TareError, ImportError):
    """An optional dependency is not installed."""


class RegionWarning(RuntimeWarning):
    """A region was dropped, or its marks do not nest. The report says so too."""


# The library's remedies name its C calls and constants.
_IN_PYTHON = {
    " and TARE_START_ON_EXEC need": " needs",
    "tare_region_restart()": "tare.restart_regions()",
    **{f"tare_{call}()": f"{call}()" for call in ("start", "stop", "reset")},
    **{f"TARE_SCOPE_{scope.upper()}": f'scope="{scope}"' for scope in SCOPES},
    **{f"TARE_{flag.upper()}": f"{flag}=True" for flag in FLAGS},
}
# What stands in quotes is the user's own text.
_QUOTED_OR_C = re.compile("|".join([r'"(?:\\.|[^"\\])*"', *map(re.escape, _IN_PYTHON)]))


def error_for(errno: int, message: str) -> TareError:
    message = _QUOTED_OR_C.sub(lambda found: _IN_PYTHON.get(found[0], found[0]), message)
    error = (DeniedError if errno in (codes.EACCES, codes.EPERM) else TareError)(message)
    error.errno = errno
    return error
