"""Performance counters for Linux that a program reads from inside itself.

    with tare.measure("page-faults") as counts:
        work()
    print(counts["page-faults"])

tare.frames loads tare's files into pandas, and tare.plot draws them.
"""

from . import _native
from ._command import prefix
from ._counting import Measurement, Set, measure
from ._doctor import Diagnosis, Finding, Remedy, doctor
from ._errors import (
    DeniedError,
    FileError,
    MissingExtraError,
    NotCountedError,
    RegionWarning,
    TareError,
)
from ._events import Event, describe, events
from ._native import Count
from ._regions import Region, configure_regions, region, region_file, restart_regions
from ._requests import Request, request
from ._values import Counts, Detail, NotCounted, Real, Status, Value

__version__ = _native.version()

__all__ = [
    "Count",
    "Counts",
    "DeniedError",
    "Detail",
    "Diagnosis",
    "Event",
    "FileError",
    "Finding",
    "Measurement",
    "MissingExtraError",
    "NotCounted",
    "NotCountedError",
    "Real",
    "Region",
    "RegionWarning",
    "Remedy",
    "Request",
    "Set",
    "Status",
    "TareError",
    "Value",
    "configure_regions",
    "describe",
    "doctor",
    "events",
    "measure",
    "prefix",
    "region",
    "region_file",
    "request",
    "restart_regions",
]
