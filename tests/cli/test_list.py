"""`tare list`, on this machine and on the emulated PMU."""

import errno
import json
import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def run(tare):
    return lambda *words: subprocess.run(
        [tare, *words], capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def listed(run):
    def parsed(*words):
        result = run("list", "--json", *words)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return parsed


@pytest.fixture(scope="module")
def everything(listed):
    return listed()


def names(entries):
    return [entry["name"] for entry in entries]


def encoding(entry):
    keys = ("pmu", "type", "config", "config1", "config2", "modifiers")
    return [[operand[key] for key in keys] for operand in entry["operands"]]


def prose(text):
    return " ".join(text.split())


def test_an_entry_has_its_description_and_encoding(run, everything):
    assert (everything["format"], everything["version"], everything["cpu"]) == (
        "tare-list",
        1,
        None,
    )
    entry = next(entry for entry in everything["events"] if entry["name"] == "page-faults")
    assert (entry["kind"], entry["aliases"]) == ("software", ["faults"])
    assert encoding(entry) == [["software", 1, "0x2", "0x0", "0x0", "u"]]
    expected = f"page-faults or faults {entry['description']} software: type 1, config 0x2"
    assert entry["description"] and expected in prose(run("list").stdout)


def test_what_is_not_available_is_kept_apart_with_its_cause(everything):
    assert {entry["availability"] for entry in everything["events"]} == {"available"}
    assert everything["unavailable"]
    for entry in everything["unavailable"]:
        assert entry["availability"] in ("denied", "not supported", "absent") and entry["cause"]


def test_what_is_listed_can_be_counted(run, everything):
    kinds = ("generic", "software", "sysfs", "preset", "metric")
    wanted = names(entry for entry in everything["events"] if entry["kind"] in kinds)
    for first in range(0, len(wanted), 100):
        batch = wanted[first : first + 100]
        lines = run("stat", "-j", "-e", ",".join(batch), "true").stderr.splitlines()
        assert len(lines) == len(batch)
        assert [line for line in lines if "<not supported>" in line] == []


def test_the_plain_listing_has_every_tracepoint_in_order(run, everything):
    expected = sorted(names(e for e in everything["events"] if e["kind"] == "tracepoint"))
    if not expected:
        pytest.skip("this user can count no tracepoints")
    section = run("list").stdout.split("Tracepoints:\n")[1].split("\n\n")[0]
    assert section.split() == expected
    assert "tracepoint: type 2, config 0x" in run("list", expected[0]).stdout


def test_patterns_are_parts_or_globs_in_any_case(listed):
    assert {"page-faults", "major-faults"} <= set(names(listed(" FAULTS ")["events"]))
    assert names(listed("--kind", "Software,", "m*-faults")["events"]) == [
        "minor-faults",
        "major-faults",
    ]


def test_every_spelling_gives_one_encoding(listed):
    spellings = [
        "BR_INST_RETIRED.NEAR_CALL:u",
        "br_inst_retired:near_call:u",
        "skx::BR_INST_RETIRED:NEAR_CALL:u",
        "r02c4:u",
        "cpu/event=0xc4,umask=0x2/u",
    ]
    for spelling in spellings:
        (entry,) = listed("--cpu", "skx", spelling)["events"]
        assert encoding(entry) == [["cpu", 4, "0x2c4", "0x0", "0x0", "u"]], spelling


def test_the_names_listed_for_a_cpu_parse_back(listed):
    kinds = "generic,software,vendor,preset,metric"
    entries = listed("--cpu", "skx", "--kind", kinds)["events"]
    assert len(entries) > 3000
    vendors = [entry for entry in entries if entry["kind"] == "vendor"]
    entries = [entry for entry in entries if entry["kind"] != "vendor"] + vendors[::40]
    for first in range(0, len(entries), 15):
        batch = entries[first : first + 15]
        again = listed("--cpu", "skx", ",".join(names(batch)) + ",")["events"]
        assert list(map(encoding, again)) == list(map(encoding, batch))


def test_another_cpus_names_are_not_called_available(run, listed):
    cpus = names(listed("--cpus")["cpus"])
    assert "zen3" in cpus and re.search(
        r"^\S+ +Intel Skylake.*skx", run("list", "--cpus").stdout, re.M
    )
    for cpu in cpus:
        entries = listed("--cpu", cpu, "--kind", "preset")["events"]
        assert "PAPI_TOT_INS" in names(entries)
        assert {entry["availability"] for entry in entries} == {"not tried"}


def test_a_pmu_that_is_not_here_has_no_type(run, listed):
    words = ["--cpu", "skx", "memory_read_bandwidth"]
    assert {operand["type"] for operand in listed(*words)["events"][0]["operands"]} == {None}
    assert "config" not in run("list", *words).stdout


def test_a_preset_shows_its_formula(run):
    text = prose(run("list", "--cpu", "skx", "PAPI_DP_OPS").stdout)
    assert re.search(r"PAPI_DP_OPS .* = .*4 ?\*.*config 0x10c7", text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["page-fautls"], "nothing matches .*page-faults"),
        (["zz*zz"], "nothing matches"),
        (["--kind", "preset", "page-faults"], "no name of that kind"),
        (["--kind", "sofware"], 'Did you mean "software"'),
        (["--cpu", "z80"], "z80"),
        (["--cpu", " "], "needs a name"),
        (["--cpu", "skx", "--verify"], "cannot go with"),
        (["--cpu", "skx", "cpu/event=0x1000/"], "event"),
        (["\x1b[2J"], r"\\x1b"),
    ],
)
def test_mistakes_are_explained(run, words, message):
    result = run("list", *words)
    assert (result.stdout, result.returncode in (1, 2)) == ("", True)
    assert re.search(message, prose(result.stderr))


def test_under_seccomp_only_the_clock_is_available_and_the_filter_is_named(filtered):
    listing = json.loads(filtered(errno.EPERM, "list", "--json").stdout)
    assert names(listing["events"]) == ["duration_time"]
    assert "a seccomp filter blocks" in prose(filtered(errno.EPERM, "list").stdout)


def test_a_glob_of_tracepoints_finds_them_or_says_why_not(run):
    result = run("list", "sched:*")
    assert "sched:sched_switch" in result.stdout or "/sys/kernel/tracing" in result.stderr
    assert "unknown event" not in result.stderr


def test_on_the_emulated_pmu_the_listing_agrees_with_opening_each_event(guest, tmp_path):
    command = "tare list --json >/out/quick && tare list --json --verify >/out/verified"
    result = guest(command, out=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    quick, verified = (
        names(json.loads((tmp_path / name).read_text())["events"]) for name in ("quick", "verified")
    )
    assert {"cycles", "instructions", "PAPI_TOT_INS"} <= set(quick)
    assert quick == verified


def test_a_libpfm4_pattern_is_not_taken_for_a_tracepoint(tare):
    done = subprocess.run([tare, "list", "nopmu::*"], capture_output=True, text=True, check=False)
    assert "nothing matches" in done.stderr
    assert "tracepoints" not in done.stderr
