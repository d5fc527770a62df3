"""What can be counted."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native
from ._text import c_string, event_list


class Event(NamedTuple):
    name: str
    kind: str  # as for `tare list --kind`
    availability: str  # "available", "denied", "not supported", "absent", "not tried" or "unknown"
    cause: str  # unless it is available: why, and the remedy
    description: str
    unit: str
    formula: str
    additive: bool  # whether two intervals' values add up, as a ratio's do not
    counts: tuple[str, ...]  # the kernel events that it is made of
    aliases: tuple[str, ...]

    @property
    def available(self) -> bool:
        return self.availability == "available"


def _event_of(row: tuple[Any, ...]) -> Event:
    aliases = tuple(alias.strip() for alias in row[-1].split(",") if alias)
    return Event._make((*row[:-1], aliases))


def events(pattern: str = "", *, cpu: str = "", unavailable: bool = False) -> list[Event]:
    """The events that can be counted here, as `tare list` has them.

    `pattern` is part of a name, or a glob. `cpu` lists another model's, from `tare list --cpus`.
    `unavailable` adds those that cannot be counted, each with its cause.
    """
    rows = _native.list_events(c_string(pattern, "pattern").strip(), c_string(cpu, "cpu").strip())
    usable = ("available", "not tried")
    return [event for event in map(_event_of, rows) if unavailable or event.availability in usable]


def describe(*names: str | Iterable[str], cpu: str = "") -> list[Event]:
    """Tries each name as a set would, unknown ones included, and says what it really counts."""
    rows = _native.describe_events(event_list(names), c_string(cpu, "cpu").strip())
    return [_event_of(row) for row in rows]
