"""Text on its way to the library, and to people."""

from collections.abc import Iterable


def c_string(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} has a NUL character: {text[:200]!r}")
    return text.encode(errors="surrogateescape")


def event_list(events: Iterable[str | Iterable[str]]) -> bytes:
    """Joins names, lists with commas, and sequences of either."""
    names: list[str] = []
    for item in events:
        names += (
            item if isinstance(item, Iterable) and not isinstance(item, str | bytes) else [item]
        )
    return b",".join(c_string(name, "an event's name") for name in names)


def printable(text: str) -> str:
    """Spells out what a terminal would obey, and what XML cannot hold."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
