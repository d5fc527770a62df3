"""`tare doctor`, as objects."""

from typing import Any, NamedTuple

from . import _command


class Remedy(NamedTuple):
    purpose: str
    command: str


class Finding(NamedTuple):
    topic: str
    verdict: str  # "ok", "limited" or "failed"
    text: str
    remedies: tuple[Remedy, ...]

    def __str__(self) -> str:
        remedies = "".join(f"\n{'':9}{each.purpose}: {each.command}" for each in self.remedies)
        return f"{self.verdict:9}{self.topic}: {self.text}{remedies}"


class Diagnosis(NamedTuple):
    healthy: bool
    findings: tuple[Finding, ...]
    machine: dict[str, Any]  # as in `tare doctor --json`

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def doctor() -> Diagnosis:
    """Checks this machine's counters and permissions, in a child process. It changes nothing."""
    import json  # it is slow to load

    report = json.loads(_command.run("doctor", "--json", good=(0, 1))[0])
    findings = tuple(
        Finding(
            found["topic"],
            found["verdict"],
            found["text"],
            tuple(Remedy(remedy["purpose"], remedy["command"]) for remedy in found["remedies"]),
        )
        for found in report["findings"]
    )
    return Diagnosis(report["healthy"], findings, report["machine"])
