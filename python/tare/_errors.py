"""The exceptions and the warning."""

import errno as codes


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


def error_for(errno: int, message: str) -> TareError:
    error = (DeniedError if errno in (codes.EACCES, codes.EPERM) else TareError)(message)
    error.errno = errno
    return error
