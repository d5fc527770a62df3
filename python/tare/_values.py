"""Values, each of which knows whether it is exact, estimated or not counted."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

from . import _native
from ._errors import NotCountedError
from ._native import Count

Status: TypeAlias = Literal["exact", "estimated", "not counted"]
STATUSES: tuple[Status, ...] = ("exact", "estimated", "not counted")  # by enum tare_status

Count.status = "exact"
Count.coverage = 1.0
Count.cause = ""


def _noted(number: str, value: "Count | Real") -> str:
    if value.status == "exact":
        return number
    return f"{number} (estimated, {value.coverage:.0%} counted)"


class Estimate(Count):
    """A count that was scaled up from part of the time."""

    def __repr__(self) -> str:
        return _noted(int.__repr__(self), self)

    __str__ = int.__repr__


class Real(float):
    """A value that is no whole number, such as a ratio or an energy."""

    status: Status
    coverage: float
    cause: str

    def __repr__(self) -> str:
        return _noted(float.__repr__(self), self)

    __str__ = float.__repr__


class NotCounted(str):
    """Stands in for a value. It prints, and equals no number; other uses raise NotCountedError.

    It is a str so that JSON has it as "not counted".
    """

    status: Status = "not counted"
    coverage = 0.0

    event: str
    cause: str

    def __new__(cls, event: str, cause: str) -> "NotCounted":
        value = super().__new__(cls, cls.status)
        value.event, value.cause = event, cause
        return value

    def __reduce__(self) -> tuple[object, ...]:
        return NotCounted, (self.event, self.cause)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<not counted: {self.cause}>"

    def __str__(self) -> str:
        return self.status

    def __format__(self, specification: str) -> str:
        """It takes the width that the number would have had, so that columns stay in line."""
        layout = re.match(r"(?:.?([<>^=]))?[-+ ]?z?#?(\d*)", specification)
        align, width = layout.groups() if layout else (None, "")
        return format(self.status, f"{align if align in ('<', '^') else '>'}{int(width or 0)}")

    def _refuse(self, *_: object) -> NoReturn:
        raise NotCountedError(f'"{self.event}" was not counted: {self.cause.rstrip(".")}.')

    def __rmod__(self, left: object) -> Any:
        return NotImplemented if isinstance(left, str) else self._refuse()

    __bool__ = __int__ = __float__ = __index__ = __round__ = __neg__ = __abs__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _refuse


Value: TypeAlias = Count | Real | NotCounted


class Detail(NamedTuple):
    """All that is known about one value."""

    name: str
    value: Value
    unit: str  # "ns" for example, or "" for a plain count
    raw: int | None  # before scaling for coverage; None if it was not counted
    enabled_ns: int
    running_ns: int
    path: str  # "rdpmc", "mrs", "software", "syscall" or "none"
    path_reason: str
    overhead: float | None  # what a start and a stop add, in `unit`; net=True has taken it out


def detail_of(row: list[Any]) -> Detail:
    name, whole, real, is_fractional, code, coverage, cause, unit, raw, *rest = row
    if math.isnan(rest[-1]):
        rest[-1] = None
    status = STATUSES[code]
    if status == "not counted":
        return Detail(name, NotCounted(name, cause), unit, None, *rest)
    if status == "exact" and not is_fractional:
        return Detail(name, Count(whole), unit, raw, *rest)
    value = Real(real) if is_fractional else Estimate(whole)
    value.status, value.coverage, value.cause = status, coverage, cause
    return Detail(name, value, unit, raw, *rest)


def values_of(rows: Iterable[list[Any]]) -> tuple[Value, ...]:
    """The extension module calls this unless every value is an exact count."""
    return tuple(detail_of(row).value for row in rows)


def _spellings(name: str) -> tuple[str, ...]:
    label = name.partition("=")[0].strip()
    return (name,) if "/" in label else (name, label)  # cpu/event=0x3c/ has no label


def _look_harder(counts: Mapping[str, Value], name: object) -> Value:
    """Case does not matter, as when a set is opened, and a formula goes by its label too."""
    if isinstance(name, str):
        wanted = name.strip().casefold()
        matches = {own for own in counts if wanted in _spellings(own.casefold())}
        if len(matches) == 1:
            return counts[matches.pop()]
    raise KeyError(f"{name!r} is not in this set, which has {', '.join(counts)}")


class Counts(Mapping[str, Value]):
    """The values of one read, as a mapping from events' names."""

    @property
    def exact(self) -> bool:
        """Whether every value is."""
        return all(value.status == "exact" for value in self.values())

    def records(self) -> list[dict[str, Any]]:
        """Plain data with each value's status, for JSON or a DataFrame. What is missing is None."""
        return [
            {
                "event": name,
                "value": None if isinstance(value, NotCounted) else +value,
                "status": value.status,
                "coverage": value.coverage,
                "cause": value.cause,
            }
            for name, value in self.items()
        ]


class CopiedCounts(dict[str, Value], Counts):
    """Counts in a dict: what stop() and lap() give, and what pickle and copy make of any."""

    __missing__ = _look_harder
    __contains__ = Mapping.__contains__
    get = Mapping.get  # type: ignore[assignment]


_METHODS = {
    **{name: getattr(Mapping, name) for name in ("get", "keys", "items", "values")},
    "__contains__": Mapping.__contains__,
    "__eq__": Mapping.__eq__,
    "__hash__": None,
    "__missing__": _look_harder,
    "__repr__": lambda counts: repr(dict(counts)),
    "__reduce__": lambda counts: (CopiedCounts, (list(counts.items()),)),
    "exact": Counts.exact,
    "records": Counts.records,
}
for _name, _method in _METHODS.items():
    setattr(_native.Counts, _name, _method)
Counts.register(_native.Counts)
