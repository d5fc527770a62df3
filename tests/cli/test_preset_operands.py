"""Each preset and metric of each CPU is made of that CPU's listed events, which fit its counters.

The CPUs are the ids in the preset files, since one section may stand for several vendors' lists.
"""

import functools
import json
import re
import subprocess
from pathlib import Path

import pytest

EVENTS = Path(__file__).parents[2] / "src" / "events"
PRESETS = {path.stem: path.read_text() for path in (EVENTS / "presets").glob("*.presets")}
CASCADE_LAKE = "GenuineIntel-6-55-7"  # it has Skylake-SP's model, and a list of its own

PERF_TYPE_HARDWARE, PERF_TYPE_RAW = 0, 4
CYCLES, INSTRUCTIONS, REF_CYCLES = 0, 1, 9
AMD_FLOPS = 0x03  # takes two neighbouring counters
UNCORE_COUNTERS = 4

# These need more counters than there are, so their operands take turns and they are estimates.
MISPREDICTS = {"branch_mispredict_slots", "branch_mispredicts"}
MISPREDICTS |= {"machine_clear_slots", "machine_clears"}
MEMORY_BOUND = {"memory_bound_slots", "memory_bound", "core_bound_slots", "core_bound"}
DRAM_CHANNELS = {"memory_bytes", "memory_bandwidth", "operational_intensity"}
ESTIMATES = dict.fromkeys(["haswell", "haswell-ep", "broadwell", "broadwell-ep"], MISPREDICTS)
ESTIMATES |= dict.fromkeys(["skylake", "skylake-sp"], MISPREDICTS | MEMORY_BOUND)
ESTIMATES |= dict.fromkeys(["icelake", "icelake-sp", "tigerlake"], MEMORY_BOUND)
ESTIMATES |= dict.fromkeys(["zen2", "zen3"], DRAM_CHANNELS)

# The errata of events that remain in use. docs/presets.md lists them.
TOLERATED_ERRATA = {"HSD29", "HSM30", "HSD78", "HSM80", "HSD135", "BDM69", "SKL057", "SKL091"}
TOLERATED_ERRATA |= {"MTL012", "MTL013", "SRF6", "SRF7", "ARL010", "ARL011", "A64FX-PMU-errata"}


def section_of_each_id():
    sections = {"armv8": "armv8", CASCADE_LAKE: "skylake-sp"}
    for text in PRESETS.values():
        for name, ids in re.findall(r"^\[cpu (\S+)\]\n(?:.+\n)*?match: (.+)", text, re.MULTILINE):
            for family, first, last in re.findall(r"(\w+-\w+)-(\w+)(?:\.\.(\w+))?", ids):
                sections |= {f"{family}-{model}": name for model in (first, last) if model}
    return sections


SECTIONS = section_of_each_id()
every_cpu = pytest.mark.parametrize("cpu", sorted(SECTIONS))


@pytest.fixture(scope="module")
def listing(tare):
    @functools.cache
    def for_cpu(cpu):
        words = [tare, "list", "--json", "--cpu", cpu, "--all", "--kind", "preset,metric"]
        return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)

    return for_cpu


@functools.cache
def arm_codes(cpu):
    """The codes in an Arm core's list, as the table's own files have them."""
    implementer, part = (int(number, 16) for number in cpu.split("-")[1:])
    lists = EVENTS / "tables" / "lists"
    match = rf'MATCH\((\w+), "arm", {implementer:#x}, {part:#x},'
    (tag,) = re.findall(match, (lists / "index.def").read_text())
    lines = re.findall(rf"^ - (\w+) .*@{tag}\b", (lists / "arm.events").read_text(), re.MULTILINE)
    return {int(code, 16) for code in lines}


def numbered(text):
    """Reads "0-2,fixed1" as 0, 1, 2 and "fixed1"."""
    counters = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        counters += range(int(first), int(last or first) + 1) if first.isdigit() else [item]
    return counters


def general_counters(cpu, pmu, entries):
    if not pmu.startswith("cpu"):
        return list(range(UNCORE_COUNTERS))
    if not cpu.startswith("GenuineIntel"):
        return list(range(8 if SECTIONS[cpu] == "a64fx" else 6))
    lists = [o["counters"] for e in entries for o in e["operands"] if o["pmu"] == pmu]
    listed = {n for text in lists if text for n in numbered(text) if isinstance(n, int)}
    return sorted(listed) or [0, 1]  # Core 2 has no list


def places_of_generic(cpu, event, general):
    if cpu.startswith("GenuineIntel"):
        fixed = {INSTRUCTIONS: ["fixed0"], CYCLES: ["fixed1"], REF_CYCLES: ["fixed2"]}
    else:
        fixed = {CYCLES: ["cycle counter"]} if cpu.startswith("arm") else {}
    return [{n} for n in fixed.get(event, []) + ([] if event == REF_CYCLES else general)]


def places_of(cpu, operand, general):
    """The sets of counters, any one of which can count the operand."""
    if operand["type"] == PERF_TYPE_HARDWARE:
        return places_of_generic(cpu, int(operand["config"], 16) & 0xFF, general)
    if operand["counters"]:
        return [{n} for n in numbered(operand["counters"])]
    is_amd_core = cpu.startswith("AuthenticAMD") and operand["pmu"] == "cpu"
    if is_amd_core and int(operand["config"], 16) & 0xF000000FF == AMD_FLOPS:
        return [{n, n + 1} for n in general[::2]]
    return [{n} for n in general]


def can_place(events):
    """Whether each event can have one of its places, with no counter used twice."""
    taken = {frozenset()}
    for places in events:
        taken = {used | place for used in taken for place in places if not used & place}
    return bool(taken)


def fits_beside_the_watchdog(cpu, entry, general_of):
    for pmu in {operand["pmu"] for operand in entry["operands"]} - {"clock", "software"}:
        general = general_of(pmu)
        operands = {o["canonical"]: o for o in entry["operands"] if o["pmu"] == pmu}
        events = [places_of(cpu, operand, general) for operand in operands.values()]
        if pmu.startswith("cpu"):
            events.append(places_of_generic(cpu, CYCLES, general))
        if not can_place(events):
            return False
    return True


def test_placing_is_a_matching_and_not_a_count():
    assert can_place([[{0}, {1}], [{0}]])
    assert not can_place([[{0}], [{0}], [{0}, {1}, {2}]])
    assert not can_place([[{0, 1}, {2, 3}], [{1}], [{2}]])


def test_only_core_2_gives_codes():
    coded = r"\bevent=\w+|\bconfig=\w+|\br[a-f]*\d[0-9a-f]*\b"
    codes = {name: re.findall(coded, text) for name, text in PRESETS.items()}
    del codes["intel-core2"]
    assert {name: found for name, found in codes.items() if found} == {}


@every_cpu
def test_every_operand_is_in_the_cpus_list(listing, cpu):
    """With no codes in the files, a name that is not in the list makes its preset unavailable."""
    by_design = r" is absent on | has no definition for "
    missing = {e["name"]: e["cause"] for e in listing(cpu)["unavailable"]}
    assert {name: why for name, why in missing.items() if not re.search(by_design, why)} == {}
    assert len(listing(cpu)["events"]) > 30
    if cpu.startswith("arm-"):  # whose common events also go by their names in sysfs
        operands = [o for entry in listing(cpu)["events"] for o in entry["operands"]]
        raw = [o for o in operands if o["type"] == PERF_TYPE_RAW]
        assert {o["name"] for o in raw if int(o["config"], 16) not in arm_codes(cpu)} == set()


@every_cpu
def test_operands_fit_the_counters_together_or_are_known_to_take_turns(listing, cpu):
    entries = listing(cpu)["events"]
    general_of = functools.cache(lambda pmu: general_counters(cpu, pmu, entries))
    too_large = {e["name"] for e in entries if not fits_beside_the_watchdog(cpu, e, general_of)}
    assert too_large == ESTIMATES.get(SECTIONS[cpu], set())


@every_cpu
def test_no_operand_has_an_erratum_that_the_manual_leaves_out(listing, cpu):
    operands = [o for entry in listing(cpu)["events"] for o in entry["operands"]]
    assert {erratum for o in operands for erratum in o["errata"]} <= TOLERATED_ERRATA
