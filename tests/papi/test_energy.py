"""The rapl, powercap and uncore components, on a made-up machine of two packages."""

import json
import subprocess

import pytest
from papi_programs import SOURCES, Papi, build, drop_in, environment
from region_files import Tare, by_path

ZONE = "sys/class/powercap/intel-rapl"
POWER = "sys/bus/event_source/devices/power"
RANGE = 262_143_328_850
JOULE = 2**32  # of the power PMU
MISSING = -(2**63)
FIRST, SECOND = "rapl:::PACKAGE_ENERGY:PACKAGE0", "rapl:::PACKAGE_ENERGY:PACKAGE1"


@pytest.fixture(scope="module")
def program(stage, tmp_path_factory):
    wrapped = ("open", "close", "read", "ioctl", "syscall", "clock_gettime")
    flags = [SOURCES / "made_up_energy.c", drop_in(stage).lib / "libpapi.a", "-ldl"]
    flags += [f"-Wl,--wrap={call}" for call in wrapped]
    path = tmp_path_factory.mktemp("energy") / "calls"
    return build("energy_calls.c", path, Papi(drop_in(stage).include, None), *flags)


def zones(names=None, readable=True):
    """The platform's zone comes between the packages', as it may."""
    names = names or {"0": "package-0", "0:0": "dram", "1": "psys", "2": "package-1"}
    files = {}
    for number, name in names.items():
        files[f"{ZONE}:{number}/name"] = name
        files[f"{ZONE}:{number}/max_energy_range_uj"] = RANGE
        if readable:
            files[f"{ZONE}:{number}/energy_uj"] = 5000
    return files | {f"{ZONE}:0/constraint_0_max_power_uw": 200_000_000}


def power_pmu(allowed=True):
    files = {f"{POWER}/type": 42, f"{POWER}/cpumask": "0,8", f"{POWER}/format/event": "config:0-7"}
    for config, name in {2: "pkg", 3: "ram"}.items():
        files[f"{POWER}/events/energy-{name}"] = f"event={config}"
        files[f"{POWER}/events/energy-{name}.scale"] = "2.3283064365386962890625e-10"
        files |= {f"counts/{config}-{cpu}": JOULE for cpu in (0, 8) if allowed}
    topology = "sys/devices/system/cpu/cpu{}/topology/physical_package_id"
    return files | {topology.format(0): 0, topology.format(8): 1}


def at(zone, microjoules):
    return f"{ZONE}:{zone}/energy_uj<{microjoules}"


@pytest.fixture
def calls(program, tmp_path):
    """Gives the lines of standard output, and keeps standard error as `calls.said`."""

    def make(files, *words, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        options = {"cwd": tmp_path, "env": environment(**variables), "text": True}
        done = subprocess.run([program, *words], capture_output=True, check=True, **options)
        make.said = done.stderr
        return done.stdout.splitlines()

    return make


def test_the_events_have_papis_names_and_units(calls):
    assert calls(zones(), "list=rapl") == [
        f"{FIRST} [nJ]",
        f"{SECOND} [nJ]",
        "rapl:::DRAM_ENERGY:PACKAGE0 [nJ]",
        "rapl:::PSYS_ENERGY:PACKAGE0 [nJ]",
    ]
    listed = [line.removeprefix("powercap:::") for line in calls({}, "list=powercap")]
    energies = [line for line in listed if line.startswith("ENERGY")]
    assert energies == [f"ENERGY_UJ:ZONE{zone} []" for zone in ("0", "1", "0_SUBZONE0")]
    assert {"MAX_POWER_A_UW:ZONE0 []", "NAME:ZONE0_SUBZONE0 []"} < set(listed)


def test_the_power_pmu_counts_each_package_alone_however_long_it_takes(calls):
    events = [FIRST, "package_energy:package1", "rapl:::DRAM_ENERGY:PACKAGE1"]
    used = [f"counts/2-0<{3 * JOULE}", f"counts/2-8<{JOULE + JOULE // 4}", "skip=100000"]
    later = [f"counts/2-0<{9 * JOULE}", "read"]
    said = calls(power_pmu() | zones(), *events, "start", *used, "stop", *later)
    assert said == ["2000000000 250000000 0"] * 2


def test_powercaps_names_count_on_the_power_pmu_where_its_files_are_closed(calls):
    events = ["powercap:::ENERGY_UJ:ZONE1", "powercap:::ENERGY_UJ:ZONE0_SUBZONE0"]
    used = [f"counts/2-8<{3 * JOULE}", f"counts/3-0<{2 * JOULE}"]
    files = power_pmu() | zones(readable=False)
    assert calls(files, *events, "start", *used, "stop") == ["2000000 1000000"]


def test_a_zone_is_followed_through_its_wrap_arounds(calls):
    words = [SECOND, "start", "read", at(2, RANGE - 1000), "read", at(2, 3000), "read"]
    words += [at(2, 2000), "stop"]
    expected = [0, RANGE - 6000, RANGE - 2000, 2 * RANGE - 3000]
    assert calls(power_pmu(allowed=False) | zones(), *words) == [str(1000 * n) for n in expected]


def test_energy_is_missing_where_a_whole_round_may_have_passed_unseen(calls):
    words = ["powercap:::ENERGY_UJ:ZONE0", "start", "skip=600", at(0, 6000), "read"]
    words += ["skip=700", "read", "read", "reset", at(0, 6500), "stop"]
    lost = [str(MISSING), "read gave -5"]
    assert calls(zones(), *words) == ["1000", *lost, *lost, "500"]
    assert "may have wrapped around unseen" in calls.said


def test_a_packages_dies_are_added_up(calls):
    files = zones({"0": "package-0-die-0", "1": "package-0-die-1"})
    assert calls(files, FIRST, "start", at(0, 5001), at(1, 5020), "stop") == ["21000"]


def test_accumulating_and_writing_work_as_for_other_events(calls):
    words = ["powercap:::ENERGY_UJ:ZONE0", "start", at(0, 5010), "accum", at(0, 5030), "accum"]
    words += ["write", at(0, 5031), "stop", "start", at(0, 5033), "stop"]
    assert calls(zones(), *words) == ["10", "30", "1001", "2"]


def test_a_setting_is_read_as_it_is_and_never_written(calls, tmp_path):
    limit = f"{ZONE}:0/constraint_0_power_limit_uw"
    words = ["powercap:::POWER_LIMIT_A_UW:ZONE0", "start", "write", "stop"]
    assert calls(zones() | {limit: 95}, *words) == ["write gave -18", "95"]
    assert (tmp_path / limit).read_text() == "95\n"


def test_a_counter_that_the_program_closed_is_missing(calls):
    assert calls(power_pmu(), FIRST, "start", "close-all", "stop") == [str(MISSING), "stop gave -5"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "neither a power PMU nor powercap zones"),
        (power_pmu(allowed=False) | zones(readable=False), "kernel.perf_event_paranoid at 0"),
    ],
)
def test_with_nothing_to_read_the_components_say_why(calls, files, cause):
    rapl, powercap, added = calls(files, "list=rapl", "list=powercap", FIRST)
    assert added == f"{FIRST} gave -7"
    assert all(cause in text for text in (rapl, powercap, calls.said))


@pytest.mark.parametrize("name", ["rapl:::PACKAGE_ENERGY:PACKAGE2", "rapl:::page-faults"])
def test_an_event_that_the_machine_lacks_is_refused(calls, name):
    assert calls(zones(), name) == [f"{name} gave -7"]
    assert "no such event" in calls.said


def test_regions_count_energy(calls, tare, tmp_path):
    words = ["skip=9999", "+a", at(0, 5001), "+b", at(0, 5011), at(2, 5500), "-b", "-a"]
    words += [at(0, 9000), "+a", at(0, 9100), "-a", "+long", "skip=9999", "-long"]
    events = f"{FIRST},page-faults,powercap:::ENERGY_UJ:ZONE1,rapl:::PP1_ENERGY:PACKAGE0"
    assert calls(zones(), *words, PAPI_EVENTS=events, PMI_RANK=0) == []
    assert 'cannot count "rapl:::PP1_ENERGY:PACKAGE0"' in calls.said
    assert "may have wrapped around unseen" in calls.said
    written = json.loads((tmp_path / "papi_hl_output/rank_000000.json").read_text())
    assert written["event_definitions"][FIRST] == {"component": "rapl", "type": "delta"}
    assert written["threads"]["0"]["regions"]["0"][FIRST] == "111000"
    regions = by_path(Tare(tare, tmp_path).json("report", "papi_hl_output"))
    outer = regions["a"]["values"][FIRST]
    assert (outer["raw"], outer["raw_exclusive"]) == (111_000, 101_000)
    assert (outer["min"], outer["max"]) == (11_000, 100_000)
    assert regions["a/b"]["values"]["powercap:::ENERGY_UJ:ZONE1"]["raw"] == 500
    assert regions["long"]["values"][FIRST]["status"] == "not counted"


@pytest.mark.parametrize(
    ("units", "cpu", "counting"), [("0,8", 0, 0), ("0,8", 13, 8), ("0,4,8,12", 13, 12)]
)
def test_an_uncore_event_with_a_cpu_counts_only_its_unit(calls, units, cpu, counting):
    pmu, cpus = "sys/bus/event_source/devices/uncore_x", "sys/devices/system/cpu"
    files = {f"{pmu}/type": 42, f"{pmu}/cpumask": units, f"{pmu}/format/event": "config:0-7"}
    files |= {f"{cpus}/online": "0-15", f"{cpus}/cpu13/cache/index3/shared_cpu_list": "12-15"}
    files |= {f"{cpus}/cpu13/topology/core_siblings_list": "8-15"}
    files |= {f"counts/1-{counting}": 0}  # the other CPUs refuse it
    assert calls(files, f"uncore_x/event=1/:cpu={cpu}") == [], calls.said
    assert calls(files, "uncore_x/event=1/") != []
