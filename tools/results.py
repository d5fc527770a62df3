"""Test results: reading GoogleTest's and pytest's XML reports, and summing them up."""

import signal
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from xml.etree import ElementTree

LOG_TAIL_LINES = 60


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Case:
    name: str
    outcome: Outcome
    detail: str = ""


def failure(name: str, cause: str, log: str = "") -> Case:
    """A failure of a whole program or step, with the end of what it printed."""
    return Case(name, Outcome.FAILED, "\n".join([cause, *log.splitlines()[-LOG_TAIL_LINES:]]))


def skip_reason(element: ElementTree.Element) -> str:
    lines = element.get("message", "").strip().splitlines()
    # GoogleTest puts "file:line" on a line before the reason.
    if lines and lines[0].rpartition(":")[2].isdigit() and " " not in lines[0]:
        del lines[0]
    return " ".join(lines) or "no reason given"


def read_case(element: ElementTree.Element) -> Case:
    name = f"{element.get('classname')}.{element.get('name')}"
    faults = element.findall("failure") + element.findall("error")
    if faults:
        return Case(name, Outcome.FAILED, "\n".join(f.text or f.get("message", "") for f in faults))
    skipped = element.find("skipped")
    if skipped is not None:
        return Case(name, Outcome.SKIPPED, skip_reason(skipped))
    if element.get("status") == "notrun":
        return Case(name, Outcome.SKIPPED, "disabled in the source")
    return Case(name, Outcome.PASSED)


def describe_status(status: int) -> str:
    number = -status if status < 0 else status - 128  # as Python and as a shell give a signal
    if 0 < number < signal.NSIG:
        return f"was ended by signal {number} ({signal.strsignal(number)})"
    return f"exited with status {status}"


def read_program(name: str, report: Path, status: int, log: str) -> list[Case]:
    """The cases of one test program, and one more failure if the report hides that it failed."""
    try:
        cases = [read_case(element) for element in ElementTree.parse(report).iter("testcase")]
    except (OSError, ElementTree.ParseError):
        return [failure(name, f"{describe_status(status)} before it wrote its report", log)]
    if status != 0 and not any(case.outcome is Outcome.FAILED for case in cases):
        cases.append(failure(name, describe_status(status), log))
    return cases or [failure(name, "ran no tests", log)]


def totals(cases: list[Case]) -> str:
    counts = Counter(case.outcome for case in cases)
    return ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome)


def summary(cases: list[Case]) -> str:
    """Each failure, each reason for a skip, and the totals as the last line."""
    lines = []
    skipped: dict[str, list[str]] = {}
    for case in cases:
        if case.outcome is Outcome.FAILED:
            lines += [f"FAILED {case.name}", *(f"    {x}" for x in case.detail.splitlines()), ""]
        elif case.outcome is Outcome.SKIPPED:
            skipped.setdefault(case.detail, []).append(case.name)
    for reason, names in skipped.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        lines.append(f"SKIPPED {names[0]}{others}: {reason}")
    return "\n".join([*lines, totals(cases)])
