"""Plain text as the source of a manual page."""

import re
import textwrap
from collections.abc import Iterable

ESCAPES = str.maketrans(
    {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"}
)


def escape(text: str) -> str:
    text = re.sub(r"[^\x00-\x7f]", lambda m: rf"\[u{ord(m[0]):04X}]", text.translate(ESCAPES))
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def bold(text: str) -> str:
    return rf"\fB{escape(text)}\fP"


def italic(text: str) -> str:
    return rf"\fI{escape(text)}\fP"


def sentences(text: str) -> str:
    """`Quoted` words and tare's own names are bold."""
    pieces = re.split(r"(`[^`]+`|\b(?:tare|TARE)_\w+)", " ".join(text.split()))
    return "".join(bold(p.strip("`")) if i % 2 else escape(p) for i, p in enumerate(pieces))


def example(code: str) -> str:
    return f".PP\n.RS 2\n.EX\n{escape(textwrap.dedent(code).rstrip())}\n.EE\n.RE"


def prose(text: str) -> list[str]:
    """Paragraphs, among which indented lines are examples."""
    blocks = re.findall(r"(?:^ .*\n?)+|(?:^\S.*\n?)+", text, re.MULTILINE)
    return [example(b) if b.startswith(" ") else f".PP\n{sentences(b)}" for b in blocks]


def heading(title: str) -> str:
    return f".SH {escape(title.upper())}"


def item(term: str, description: str) -> str:
    return f".TP\n{term}\n{sentences(description)}"


def see_also(pages: Iterable[tuple[str, int]]) -> list[str]:
    return [heading("See also"), ",\n".join(f"{bold(name)}({number})" for name, number in pages)]


def page(names: list[str], section: int, summary: str, version: str, body: list[str]) -> str:
    lines = [
        f'.TH {escape(names[0].upper())} {section} "" "tare {version}" "tare manual"',
        # Names must not be hyphenated, and long ones would stretch a line.
        ".nr HY 0\n.nh\n.ds AD l\n.ad l",
        heading("Name"),
        rf"{escape(', '.join(names))} \- {escape(summary[0].lower() + summary[1:])}",
        *body,
    ]
    return re.sub(r"^(\.S[HS] .*\n)\.PP\n", r"\1", "\n".join(lines), flags=re.MULTILINE) + "\n"
