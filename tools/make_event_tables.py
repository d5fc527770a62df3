#!/usr/bin/env python3
"""Writes src/events/tables/lists/ from the vendors' event lists. It takes facts, and no prose.

CONTRIBUTING.md says where to get the three sources. The README in that folder has the format.
"""

import argparse
import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

OUTPUT = Path(__file__).parents[1] / "src/events/tables/lists"
Json = dict[str, Any]


class Cpu(NamedTuple):
    folder: str  # in perf's pmu-events/arch/x86 or arm64
    key: str  # marks its lines
    title: str
    packed: str = ""  # the file for its uncore and off-core events
    libpfm: str = ""  # the core PMUs that libpfm4 detects on it, in the order of CORE_TYPES
    aliases: str = ""


# The oldest first. Those that share a packed file have many of its lines in common.
INTEL = [
    Cpu("haswell", "hsw", "Haswell", "haswell", "hsw"),
    Cpu("haswellx", "hsx", "Haswell-EP", "haswell", "hsw_ep"),
    Cpu("broadwell", "bdw", "Broadwell", "haswell", "bdw"),
    Cpu("broadwellx", "bdx", "Broadwell-EP", "haswell", "bdw_ep"),
    Cpu("broadwellde", "bdde", "Broadwell-DE", "haswell", "bdw_ep"),
    Cpu("knightslanding", "knl", "Knights Landing", "knights", "knl"),
    Cpu("goldmont", "glm", "Goldmont", "clients", "glm"),
    Cpu("goldmontplus", "glp", "Goldmont Plus", "clients"),
    Cpu("skylake", "skl", "Skylake", "skylake", "skl"),
    Cpu("skylakex", "skx", "Skylake-SP", "skylake", "skx"),
    Cpu("cascadelakex", "clx", "Cascade Lake", "skylake", "clx", "cascadelake,cooperlake"),
    Cpu("snowridgex", "snr", "Snow Ridge", "icelake", "tmt"),
    Cpu("elkhartlake", "ehl", "Elkhart Lake", "icelake", "tmt"),
    Cpu("icelake", "icl", "Ice Lake", "icelake", "icl"),
    Cpu("tigerlake", "tgl", "Tiger Lake", "icelake", "icl"),
    Cpu("rocketlake", "rkl", "Rocket Lake", "icelake", "icl"),
    Cpu("icelakex", "icx", "Ice Lake-SP", "icelake", "icx"),
    Cpu("alderlaken", "adln", "Alder Lake-N", "clients"),
    Cpu("alderlake", "adl", "Alder Lake", "clients", "adl_glc,adl_grt"),
    Cpu("sapphirerapids", "spr", "Sapphire Rapids", "rapids", "spr"),
    Cpu("emeraldrapids", "emr", "Emerald Rapids", "rapids", "emr"),
    Cpu("meteorlake", "mtl", "Meteor Lake", "clients"),
    Cpu("grandridge", "grr", "Grand Ridge", "forest"),
    Cpu("sierraforest", "srf", "Sierra Forest", "forest"),
    Cpu("graniterapids", "gnr", "Granite Rapids", "forest", "gnr"),
    Cpu("lunarlake", "lnl", "Lunar Lake", "clients"),
    Cpu("arrowlake", "arl", "Arrow Lake", "clients"),
    Cpu("clearwaterforest", "cwf", "Clearwater Forest", "forest"),
    Cpu("pantherlake", "ptl", "Panther Lake", "clients"),
    Cpu("novalake", "nvl", "Nova Lake", "clients"),
]
AMD = [
    Cpu("amdzen1", "zen1", "Zen 1", libpfm="amd64_fam17h_zen1"),
    Cpu("amdzen2", "zen2", "Zen 2", libpfm="amd64_fam17h_zen2"),
    Cpu("amdzen3", "zen3", "Zen 3", libpfm="amd64_fam19h_zen3"),
    Cpu("amdzen4", "zen4", "Zen 4", libpfm="amd64_fam19h_zen4"),
    Cpu("amdzen5", "zen5", "Zen 5", libpfm="amd64_fam1ah_zen5"),
    Cpu("amdzen6", "zen6", "Zen 6", libpfm="amd64_fam1ah_zen6"),
]
ARM = [
    Cpu("arm/cortex-a57-a72", "a57", "Arm Cortex-A57 or A72", libpfm="arm_ac57"),
    Cpu("cavium/thunderx2", "tx2", "Cavium ThunderX2", libpfm="arm_thunderx2"),
    Cpu("ampere/emag", "emag", "Ampere eMAG", libpfm="arm_xgene"),
    Cpu("hisilicon/hip08", "hip08", "HiSilicon Kunpeng 920", libpfm="arm_kunpeng"),
    Cpu("fujitsu/a64fx", "a64fx", "Fujitsu A64FX", libpfm="arm_a64fx"),
    Cpu("fujitsu/monaka", "monaka", "Fujitsu MONAKA", libpfm="arm_monaka"),
    Cpu("ampere/ampereone", "ac03", "AmpereOne"),
    Cpu("ampere/ampereonex", "ac04", "AmpereOne X"),
    Cpu("nvidia/t410", "t410", "NVIDIA Olympus"),
]
# Linux joins some of these, so their ids and names are those of Arm's own files.
NEOVERSE = [
    Cpu("arm/cortex-a65-e1", "e1", "Arm Neoverse E1"),
    Cpu("arm/neoverse-n1", "n1", "Arm Neoverse N1", libpfm="arm_n1"),
    Cpu("arm/neoverse-v1", "v1", "Arm Neoverse V1", libpfm="arm_v1"),
    Cpu("arm/neoverse-n2-v2", "n2", "Arm Neoverse N2", libpfm="arm_n2"),
    Cpu("arm/neoverse-n2-v2", "v2", "Arm Neoverse V2", libpfm="arm_v2"),
    Cpu("arm/neoverse-n3", "n3", "Arm Neoverse N3", libpfm="arm_n3"),
    Cpu("arm/neoverse-v3", "v3ae", "Arm Neoverse V3AE"),
    Cpu("arm/neoverse-v3", "v3", "Arm Neoverse V3", libpfm="arm_v3"),
]
# These PMUs are known by the identifier that their driver shows, whatever the cores are.
SOC_FOLDERS = ["arm/cmn/sys", "hisilicon/hip09/sys", "thead/yitian710/sys"]
BEFORE_HASWELL = re.compile("bonnell|ivy|jaketown|nehalem|sandybridge|silvermont|westmere")
COBALT_100 = 0x6D0FD490  # a Neoverse N2 under Microsoft's name

CORE_TYPES = {"cpu_core": "Core", "cpu_atom": "Atom", "cpu_lowpower": "LowPower_Atom"}
PACKED_PREFIXES = ("UNC_", "OCR", "OFFCORE_RESPONSE")
LONGEST = 128  # of a name or a code, so that it fits VENDOR_NAME_SIZE when spelled out
NOT_COUNTABLE = {"CHAIN", "PMU_OVFS", "PMU_HOVFS"}  # in Arm's own files

# Ampere says not to use the events with these errata. Any other makes a count an estimate.
MISCOUNTING = re.compile(r"AC\d+_CPU_\d+")
# The lists lack these. Fujitsu's "A64FX PMU Events Errata" 1.0 has the first, and Linux's metrics
# for the N2 correct the second.
UNLISTED_ERRATA = {
    "a64fx": ("L2D_CACHE_REFILL(_DM|_PRF)?|L2_MISS_COUNT", "A64FX-PMU-errata"),
    "n2": ("STALL_SLOT(_FRONTEND)?", "N2-before-r0p3"),
}

TERMS = {
    "AnyThread": "any",
    "PortMask": "ch_mask",
    "CounterMask": "cmask",
    "EdgeDetect": "edge",
    "Equal": "eq",
    "FCMask": "fc_mask",
    "Invert": "inv",
    "NodeType": "type",
    "RdWrMask": "rdwrmask",
    "EnAllCores": "enallcores",
    "EnAllSlices": "enallslices",
    "SliceId": "sliceid",
    "ThreadMask": "threadmask",
}
REGISTERS = {0x3F6: "ldlat", 0x3F7: "frontend"}
REGISTERS |= dict.fromkeys([0x1A6, 0x1A7, *range(0x3E0, 0x3E4)], "offcore_rsp")
UNITS = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc"}
# What a fixed counter can count, under the event and unit mask that every kernel knows.
KERNELS_CODES = {
    "INST_RETIRED.ANY": (0xC0, 0),
    "CPU_CLK_UNHALTED.THREAD": (0x3C, 0),
    "CPU_CLK_UNHALTED.THREAD_ANY": (0x3C, 0),
    "CPU_CLK_UNHALTED.CORE": (0x3C, 0),
    "CPU_CLK_UNHALTED.REF": (0, 3),
}


@dataclass(frozen=True)
class Event:
    name: str
    code: str
    counters: str = ""
    facts: tuple[str, ...] = ()


class CpuId(NamedTuple):
    vendor: str
    family: int
    first_model: int
    last_model: int
    first_stepping: int = 0
    last_stepping: int = 15


@dataclass
class EventList:
    """The events of one type of core. The first type's list also has the uncore's."""

    cpu: Cpu
    name: str
    vendor: str  # its plain file
    ids: list[CpuId]
    version: str = ""
    core_type: str = ""
    events: dict[str, Event] = field(default_factory=dict)

    @property
    def rank(self) -> int:
        return list(CORE_TYPES).index(self.core_type) if self.core_type else 0

    @property
    def key(self) -> str:
        return self.cpu.key + ["", "_e", "_lp"][self.rank]

    def add(self, event: Event) -> None:
        if max(len(event.name), len(event.code)) > LONGEST:
            sys.exit(f"{event.name} or its code is too long. Raise VENDOR_NAME_SIZE and LONGEST")
        if self.events.setdefault(event.name.lower(), event) != event:
            sys.exit(f"{self.name} has two events called {event.name}")


def number(entry: Json, key: str) -> int:
    """Where the list offers several values, any will do."""
    first = str(entry.get(key) or 0).split(",")[0].strip().lower()
    return int(first, 16 if first.startswith("0x") else 10)


def ranges(numbers: list[int]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for n in sorted(numbers):
        if found and found[-1][1] == n - 1:
            found[-1] = (found[-1][0], n)
        else:
            found.append((n, n))
    return found


def code_of(entry: Json) -> str:
    event = number(entry, "EventCode") | number(entry, "ExtSel") << 8
    umask = number(entry, "UMask") | number(entry, "UMaskExt") << 8
    event, umask = KERNELS_CODES.get(entry["EventName"], (event, umask))
    terms = [f"{event:x}:{umask:x}" if umask else f"{event:x}"]
    for key, term in ("ConfigCode", "config"), ("EventidCode", "eventid"):
        if key in entry:
            terms = [f"{term}={number(entry, key):#x}"]
    for key, term in TERMS.items():
        if value := number(entry, key):
            terms.append(f"{term}={value}" if value < 10 else f"{term}={value:#x}")
    if entry.get("Filter"):
        terms.append(entry["Filter"].lower())
    if number(entry, "MSRIndex"):
        terms.append(f"{REGISTERS[number(entry, 'MSRIndex')]}={number(entry, 'MSRValue'):#x}")
    return ",".join(terms)


def counters_of(entry: Json) -> str:
    text: str = entry.get("Counter", "").lower()
    if not text or text.startswith("fixed"):
        return text.replace(" counter ", "")
    spans = ranges([int(n) for n in text.split(",")])
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in spans)


def pmu_of(entry: Json) -> str:
    unit: str = entry.get("Unit", "")
    if not unit or unit in CORE_TYPES:
        return ""
    is_whole_name = unit.startswith(("hisi_", "ali_", "arm_"))
    return UNITS.get(unit, unit if is_whole_name else f"uncore_{unit.lower()}")


def event_of(entry: Json) -> Event:
    errata = re.findall(r"[A-Z]\w*\d", entry.get("Errata", ""))
    miscounts = any(map(MISCOUNTING.fullmatch, errata))
    facts = {
        "pmu": pmu_of(entry),
        "identifier": ",".join(re.findall(r"\w+", entry.get("Compat", ""))),
        "scale": entry.get("ScaleUnit", ""),
        "miscounts" if miscounts else "errata": ",".join(errata),
    }
    written = tuple(f"{key}={value}" for key, value in facts.items() if value)
    return Event(entry["EventName"], code_of(entry), counters_of(entry), written)


def entries_in(folder: Path) -> Iterator[Json]:
    for file in sorted(folder.glob("*.json")):
        content = json.loads(file.read_text())
        yield from content if isinstance(content, list) else []


def rows_of(mapfile: Path) -> list[list[str]]:
    return [row for row in csv.reader(mapfile.read_text().splitlines()) if len(row) > 3]


def intel_ids(pattern: str) -> list[CpuId]:
    _, family, models, *steppings = pattern.split("-")
    steps = [n for n in range(16) if not steppings or re.fullmatch(steppings[0], f"{n:X}")]
    found = [n for n in range(256) if re.fullmatch(models, f"{n:X}")]
    return [
        CpuId("GenuineIntel", int(family), *span, steps[0], steps[-1]) for span in ranges(found)
    ]


def intel_lists(arch: Path, perfmon: Path) -> Iterator[EventList]:
    """Intel's own file gives a core event's code: Linux drops the extension of a zero unit mask."""
    mapped = {row[2]: row for row in rows_of(arch / "mapfile.csv") if "Intel" in row[0]}
    for folder in mapped.keys() - {cpu.folder for cpu in INTEL}:
        if not BEFORE_HASWELL.match(folder):
            sys.exit(f"Linux has a new list, {folder}. Add it to INTEL in {__file__}")
    own = [row for row in rows_of(perfmon / "mapfile.csv") if row[3] in ("core", "hybridcore")]
    for cpu in INTEL:
        pattern, version = mapped[cpu.folder][:2]
        entries = [entry for entry in entries_in(arch / cpu.folder) if "EventName" in entry]
        units = {entry.get("Unit") for entry in entries}
        for core_type in [unit for unit in CORE_TYPES if unit in units] or [""]:
            rows = [row for row in own if row[0] == pattern or re.fullmatch(pattern, row[0])]
            rows = [row for row in rows if not core_type or row[6] == CORE_TYPES[core_type]]
            listed = json.loads((perfmon / rows[0][2].lstrip("/")).read_text())["Events"]
            codes = {entry["EventName"].upper(): entry for entry in listed}
            titled = cpu._replace(title=f"Intel {cpu.title}")
            found = EventList(titled, cpu.folder, "intel", intel_ids(pattern), version, core_type)
            if core_type == "cpu_lowpower":  # only some models have these
                found.ids = [cpu_id for row in rows for cpu_id in intel_ids(row[0])]
            for entry in entries:
                if entry.get("Unit", "") == core_type:
                    event = event_of(entry)
                    found.add(replace(event, code=code_of(codes.get(event.name, entry))))
                elif pmu_of(entry) and found.rank == 0:
                    found.add(event_of(entry))
            yield found


def amd_lists(linux: Path) -> Iterator[EventList]:
    """The models are the kernel's, as perf's patterns give any unknown one the newest list."""
    source = (linux / "arch/x86/kernel/cpu/amd.c").read_text()
    source = source[source.index("Figure out Zen generations") :].split("warn:")[0]
    ids, family, pending = defaultdict(list), 0, []
    for single, first, last, zen in re.findall(
        r"case (\w+):|case (\w+) \.\.\. (\w+):|X86_FEATURE_ZEN(\d)", source
    ):
        if single:
            family = int(single, 16)
        elif first:
            pending.append(CpuId("AuthenticAMD", family, int(first, 16), int(last, 16)))
        else:
            ids[f"zen{zen}"], pending = pending, []
    for cpu in AMD:
        found = EventList(cpu._replace(title=f"AMD {cpu.title}"), cpu.folder, "amd", ids[cpu.key])
        for entry in entries_in(linux / "tools/perf/pmu-events/arch/x86" / cpu.folder):
            if "EventName" in entry:
                found.add(event_of(entry))
        yield found


def arm_id(midr: int) -> CpuId:
    return CpuId("arm", midr >> 24, midr >> 4 & 0xFFF, midr >> 4 & 0xFFF)


def arm_lists(arch: Path, arm_data: Path) -> Iterator[EventList]:
    common = {e["EventName"].lower(): e for e in entries_in(arch) if "EventName" in e}

    def filled(found: EventList, folders: list[str]) -> EventList:
        names, erratum = UNLISTED_ERRATA.get(found.key, ("", ""))
        for own in (entry for folder in folders for entry in entries_in(arch / folder)):
            entry = common.get(own.get("ArchStdEvent", "").lower(), {}) | own
            if "EventName" not in entry:
                continue
            event = event_of(entry)
            if re.fullmatch(names, event.name):
                event = replace(event, facts=(f"errata={erratum}",))
            found.add(event)
        return found

    for cpu in ARM:
        rows = [row for row in rows_of(arch / "mapfile.csv") if row[2] == cpu.folder]
        ids = [arm_id(int(row[0], 16)) for row in rows]
        yield filled(EventList(cpu, cpu.folder.split("/")[1], "arm", ids), [cpu.folder])
    for cpu in NEOVERSE:
        own = json.loads((arm_data / f"pmu/neoverse-{cpu.key}.json").read_text())
        implementer, part = divmod(int(own["cpuid"], 16), 0x1000)
        ids = [CpuId("arm", implementer, part, part)]
        ids += [arm_id(COBALT_100)] if cpu.key == "n2" else []
        found = filled(EventList(cpu, f"neoverse-{cpu.key}", "arm", ids), [cpu.folder])
        for entry in own["events"]:
            if "name" in entry and entry["name"] not in NOT_COUNTABLE:
                event = Event(entry["name"], f"{entry['code']:x}")
                if found.events.setdefault(event.name.lower(), event).code != event.code:
                    print(f"{found.name}: Arm and Linux differ on {event.name}", file=sys.stderr)
        yield found
    yield filled(EventList(Cpu("", "soc", "some Arm servers"), "", "arm", []), SOC_FOLDERS)


def event_files(lists: list[EventList]) -> dict[str, str]:
    keys: dict[str, dict[Event, list[str]]] = defaultdict(lambda: defaultdict(list))
    for found in lists:
        for event in found.events.values():
            is_packed = found.cpu.packed and event.name.startswith(PACKED_PREFIXES)
            keys[f"intel_{found.cpu.packed}" if is_packed else found.vendor][event] += [found.key]
    files = {}
    for file, events in keys.items():
        lines, heading = [], None
        for event in sorted(events, key=lambda e: e.name.lower().partition(".")):
            first, dot, rest = event.name.partition(".")
            if first.lower() != heading:
                heading = first.lower()
                lines.append(first)
            words = [dot + rest or "-", event.code]
            words += [f"[{event.counters}]"] if event.counters else []
            words += [*event.facts, *(f"@{key}" for key in events[event])]
            lines.append(" " + " ".join(words))
        files[f"{file}.events"] = "\n".join(lines) + "\n"
    return files


def traits(found: EventList) -> Iterator[str]:
    if found.vendor != "intel":
        return
    in_core = (event for event in found.events.values() if "pmu=" not in "".join(event.facts))
    if any(re.match(r"\w+:\w{3}", event.code) for event in in_core):
        yield "LIST_HAS_LONG_UMASK"
    folders = [cpu.folder for cpu in INTEL]
    if folders.index(found.name) >= folders.index("icelake"):
        yield "LIST_CORRECTS_LIBPFM"


def index_file(lists: list[EventList]) -> str:
    lines = ["/* Written by tools/make_event_tables.py. The README here explains the columns. */"]
    lines += [f'PACKED_PREFIX("{prefix}")' for prefix in PACKED_PREFIXES]
    lines += [f"PLAIN_FILE({name})" for name in dict.fromkeys(f.vendor for f in lists)]
    packed = dict.fromkeys(found.cpu.packed for found in lists if found.cpu.packed)
    lines += [f"PACKED_FILE(intel_{name})" for name in packed]
    for found in lists:
        cpu = found.cpu
        libpfm = [*cpu.libpfm.split(","), "", ""][found.rank]
        aliases = ",".join(filter(None, [cpu.key if found.vendor != "arm" else "", cpu.aliases]))
        texts = [found.name, aliases, cpu.title, found.version, found.core_type, libpfm]
        columns = [found.key, *(f'"{text}"' for text in texts), found.vendor]
        columns += [
            f"intel_{cpu.packed}" if cpu.packed else "none",
            " | ".join(traits(found)) or "0",
        ]
        lines.append(f"LIST({', '.join(columns)})")
        for vendor, family, first, last, *steppings in found.ids:
            numbers = f"{family:#x}, {first:#x}, {last:#x}, {steppings[0]}, {steppings[1]}"
            lines.append(f'  MATCH({found.key}, "{vendor}", {numbers})')
    macros = ["PACKED_PREFIX", "PLAIN_FILE", "PACKED_FILE", "LIST", "MATCH"]
    lines[1:1] = [f"#ifndef {macro}\n#define {macro}(...)\n#endif" for macro in macros]
    return "\n".join(lines + [f"#undef {macro}" for macro in macros]) + "\n"


def sources_file(linux: Path, intel_version: str, arm_version: str) -> str:
    version = dict(re.findall(r"^(\w+) = (\S+)$", (linux / "Makefile").read_text()[:200], re.M))
    release = f"{version['VERSION']}.{version['PATCHLEVEL']}{version.get('EXTRAVERSION', '')}"
    return (
        f"Linux {release}: tools/perf/pmu-events, and arch/x86/kernel/cpu/amd.c\n"
        f"github.com/intel/perfmon at {intel_version}\n"
        f"github.com/ARM-software/data at {arm_version}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linux", type=Path, required=True, help="Linux's source tree")
    for name, repository in ("intel", "intel/perfmon"), ("arm", "ARM-software/data"):
        parser.add_argument(f"--{name}", type=Path, required=True, help=f"a copy of {repository}")
        parser.add_argument(f"--{name}-commit", required=True, help="the commit of that copy")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    options = parser.parse_args()
    arch = options.linux / "tools/perf/pmu-events/arch"
    try:
        lists = [*intel_lists(arch / "x86", options.intel), *amd_lists(options.linux)]
        lists += arm_lists(arch / "arm64", options.arm)
        files = event_files(lists) | {"index.def": index_file(lists)}
        files["SOURCES"] = sources_file(options.linux, options.intel_commit, options.arm_commit)
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing. Check --linux, --intel and --arm.")
    for stale in options.output.glob("*.events"):
        stale.unlink()
    for name, text in files.items():
        (options.output / name).write_text(text)


if __name__ == "__main__":
    main()
