#!/usr/bin/env python3
"""Compares tare's encoding of every vendor's name with the one that perf's own jevents.py gives.

It shares no code with make_event_tables.py: the names and terms come from jevents.py, the bits from
the kernel's formats below, and tare's side from the command. It fails if under 99% of a CPU's core
names agree. With --intel, a name also agrees if tare only adds the unit mask's upper byte, as
Intel's own list has it and perf's lacks it. The table shows those apart.
"""

import argparse
import csv
import importlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

REQUIRED_SHARE = 0.99
# What the kernel's drivers show in the core PMU's "format" folder.
X86 = {
    "event": ("config", [(0, 7), (32, 35)]),
    "umask": ("config", [(8, 15), (40, 47)]),
    "edge": ("config", [(18, 18)]),
    "any": ("config", [(21, 21)]),
    "inv": ("config", [(23, 23)]),
    "cmask": ("config", [(24, 31)]),
    "offcore_rsp": ("config1", [(0, 63)]),
    "ldlat": ("config1", [(0, 15)]),
    "frontend": ("config1", [(0, 23)]),
}
FORMATS = {"x86": X86, "arm64": {"event": ("config", [(0, 15)])}}
UPPER_UMASK = 0xFF << 40


def terms_of(text: str) -> dict[str, int]:
    pairs = (term.split("=") for term in text.split(","))
    terms = {name: int(value, 0) for name, value in pairs if name != "period"}
    return {name: value for name, value in terms.items() if value}


def configs_of(text: str, architecture: str) -> tuple[int, int]:
    fields = {"config": 0, "config1": 0}
    for name, value in terms_of(text).items():
        field, spans = FORMATS[architecture][name]
        for first, last in spans:
            value, part = divmod(value, 1 << (last - first + 1))  # noqa: PLW2901
            fields[field] |= part << first
    return fields["config"], fields["config1"]


def cpus_of(folder: Path) -> Iterator[tuple[str, str]]:
    """perf's lists, each with the id of the first CPU that perf gives it to."""
    rows = [row for row in csv.reader((folder / "mapfile.csv").open()) if len(row) == 4]
    rows = [row for row in rows if row[0][0] in "GA0"]
    ids = [f"GenuineIntel-{f}-{m:X}" for f in (6, 18) for m in range(256)]
    ids += [f"GenuineIntel-6-55-{stepping}" for stepping in (4, 7)]
    ids += [f"AuthenticAMD-{f}-{m:X}" for f in (23, 25, 26) for m in range(256) if m >> 4 != 3]
    for pattern, _, name, _ in rows:
        if pattern.startswith("0x"):
            midr = int(pattern, 16)
            yield name, f"arm-{midr >> 24:X}-{midr >> 4 & 0xFFF:X}"
            continue
        matching = [i for i in ids if re.fullmatch(pattern.replace("[:xdigit:]", "0-9A-F"), i)]
        ids = [i for i in ids if i not in matching]
        yield name, matching[0]


def tares_events(tare: str, cpu: str) -> dict[str, list[dict[str, Any]]]:
    """Empty unless tare has a vendor's list for the CPU."""
    words = [tare, "list", "--json", "--kind", "vendor", "--cpu", cpu]
    listing = json.loads(subprocess.run(words, capture_output=True, check=False).stdout or "{}")
    entries = listing.get("events", []) + listing.get("unavailable", [])
    if not any(entry["source"].startswith("the event list") for entry in entries):
        return {}
    return {entry["name"].lower(): entry["operands"] for entry in entries}


def intels_upper_umasks(perfmon: Path | None, cpu: str) -> set[tuple[str, int]]:
    found = set()
    for row in csv.reader((perfmon / "mapfile.csv").open()) if perfmon else []:
        if perfmon and row[0] == cpu and row[3].endswith("core") and row[3] != "offcore":
            for event in json.loads((perfmon / row[2][1:]).read_text())["Events"]:
                found.add((event["EventName"].lower(), int(event.get("UMaskExt", "0"), 0) << 40))
    return found


def compare(options: argparse.Namespace, architecture: str, cpu: str, events: list[Any]) -> float:
    """Prints a row, and gives the share of core names that agree. A CPU with no list has 1."""
    ours = tares_events(options.tare, cpu)
    if not ours:
        print(f"{cpu:22}{'not in the table':>40}")
        return 1
    upper_umasks = intels_upper_umasks(options.intel, cpu)
    core, same, intels, uncore, uncore_same, wrong = 0, 0, 0, 0, 0, []
    for event in events:
        operands = ours.get(event.name, [])
        if event.pmu != "default_core" and "cpu_" not in event.pmu:
            written = [operand["canonical"].split("/")[1] for operand in operands]
            uncore += 1
            uncore_same += list(map(terms_of, written)) == [terms_of(event.event)]
            continue
        pmu = event.pmu.removeprefix("uncore_").replace("default_core", "cpu")
        got = [(int(o["config"], 0), int(o["config1"], 0)) for o in operands if o["pmu"] == pmu]
        config, config1 = configs_of(event.event, architecture)
        upper = got[0][0] & UPPER_UMASK if got else 0
        core += 1
        if got == [(config, config1)]:
            same += 1
        elif got == [(config | upper, config1)] and (event.name, upper) in upper_umasks:
            intels += 1
        else:
            wrong.append(event.name)
    print(
        f"{cpu:22}{core:6}{same:6}{same / core:8.1%}{intels:9}{uncore:8}{uncore_same:6}",
        *wrong[:4],
    )
    return (same + intels) / core


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linux", type=Path, required=True, help="Linux's source tree")
    parser.add_argument("--intel", type=Path, help="a copy of intel/perfmon")
    parser.add_argument("--tare", default="build/stage/bin/tare", help="the command to check")
    options = parser.parse_args()
    pmu_events = options.linux / "tools/perf/pmu-events"
    if not (pmu_events / "jevents.py").exists():
        sys.exit(f"{pmu_events}/jevents.py is missing. Check --linux.")
    sys.path.insert(0, str(pmu_events))
    sys.dont_write_bytecode = True
    jevents = importlib.import_module("jevents")
    print(f"{'list':28}{'CPU':22}  core  same   share  Intel's  uncore  same")
    shares = []
    for architecture in FORMATS:
        folder = pmu_events / "arch" / architecture
        jevents.preprocess_arch_std_files(str(folder))
        for name, cpu in cpus_of(folder):
            files = [f for f in (folder / name).glob("*.json") if "metric" not in f.name]
            events = [e for f in files for e in jevents.read_json_events(str(f), "") if e.name]
            print(f"{name:28}", end="")
            shares.append(compare(options, architecture, cpu, events))
    if min(shares) < REQUIRED_SHARE:
        advice = "" if options.intel else " --intel shows where perf's list differs from Intel's."
        sys.exit(f"On the worst CPU only {min(shares):.1%} of perf's core names agree.{advice}")
    if options.intel:
        print('Under "Intel\'s", tare differs from perf, whose list has lost a part of the code.')


if __name__ == "__main__":
    main()
