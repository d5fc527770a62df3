"""`tare cost`, on this machine and on the emulated PMU, where an instruction takes 1 ns."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

OPERATIONS = ["read", "reset", "accumulate", "start+stop"]
ROWS = [(operation, path) for operation in OPERATIONS for path in ("user", "syscall")]


def cost(tare, *words, **environment):
    return subprocess.run(
        [tare, "cost", *words],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | environment,
    )


def rows(entries):
    return {(entry["operation"], entry["path"]): entry for entry in entries}


@pytest.fixture(scope="module")
def native(tare):
    return json.loads(cost(tare, "--json", "--iterations", "1000").stdout)


def test_every_row_is_either_timed_or_missing(native):
    assert (native["format"], native["version"]) == ("tare-cost", 1)
    assert sorted([*rows(native["results"]), *rows(native["missing"])]) == sorted(ROWS)
    for result in native["results"]:
        assert (result["unit"], result["events"]) == ("ns", len(native["events"]["names"]))
        assert 0 < result["min"] <= result["median"] <= result["p99"]
        assert 1000 <= result["calls"] < 1000 + result["batch"]


def test_software_events_come_with_the_reason(native):
    events = native["events"]
    if events["kind"] == "software":
        assert "cycles" in events["reason"]
        assert (events["names"][0], native["user_mechanism"]) == ("task-clock", "software")
    else:
        assert (events["names"], events["reason"]) == (["cycles", "instructions"], None)


def may_count_the_kernel():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        return True
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    sys_admin, perfmon = 1 << 21, 1 << 38
    outside_user_namespace = "4294967295" in Path("/proc/self/uid_map").read_text()
    return outside_user_namespace and capabilities & (sys_admin | perfmon) != 0


def test_a_second_system_call_for_switches_is_disclosed(native):
    hidden = "context-switches" in native["events"]["names"] and not may_count_the_kernel()
    assert ("getrusage" in (native["syscall_note"] or "")) == hidden


def test_the_table_names_its_events_timer_and_rows(tare, native):
    text = cost(tare, "--iterations", "1000").stdout
    assert f"{','.join(native['events']['names'])} ({native['events']['kind']})" in text
    assert re.search(rf"^timer +{native['timer']['name']}, in steps of [\d.]+ ns", text, re.M)
    assert re.findall(r"^(\S+) +(user|syscall) ", text, re.M) == ROWS
    assert max(map(len, text.splitlines())) <= 80


def test_without_parking_start_and_stop_are_not_called_user_mode(tare):
    study = json.loads(cost(tare, "--json", "--iterations=100", TARE_STOP="disable").stdout)
    assert ("start+stop", "user") not in rows(study["results"])
    assert ("start+stop", "user") in rows(study["missing"])


@pytest.mark.parametrize(("typed", "meant"), [("1", 1), (" 1,000 ", 1000), ("1_000", 1000)])
def test_iterations_as_people_type_them(tare, typed, meant):
    assert json.loads(cost(tare, "--json", "--iterations", typed).stdout)["iterations"] == meant


@pytest.mark.parametrize("typed", ["0", "-5", "ten", "1.5", "1,5", "", "10000001", "9" * 30])
def test_absurd_iterations_are_refused(tare, typed):
    result = cost(tare, "--iterations", typed)
    assert (result.returncode, result.stdout) == (2, "")
    assert f'from 1 to 10,000,000, not "{typed}"' in result.stderr


@pytest.fixture(scope="module")
def emulated(guest, tmp_path_factory):
    out = tmp_path_factory.mktemp("cost")
    result = guest(
        "set -e; tare cost --json --iterations 1000 >/out/fast.json;"
        "echo 0 >/proc/sys/kernel/perf_user_access;"
        "tare cost --json --iterations 100 >/out/slow.json;"
        "tare cost --iterations 100 >/out/slow.txt",
        out=out,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return {path.name: path.read_text() for path in out.iterdir()}


def test_hardware_events_are_timed_on_both_paths(emulated):
    study = json.loads(emulated["fast.json"])
    assert (study["events"]["kind"], study["user_mechanism"]) == ("hardware", "mrs")
    results = rows(study["results"])
    assert list(results) == ROWS
    for operation in OPERATIONS:
        user, syscall = results[operation, "user"], results[operation, "syscall"]
        assert user["speedup"] == pytest.approx(syscall["median"] / user["median"], rel=0.01)
        assert user["speedup"] > 20


def test_calls_shorter_than_the_timers_steps_are_timed_in_batches(emulated):
    study = json.loads(emulated["fast.json"])
    timer, results = study["timer"], rows(study["results"])
    # QEMU's timer runs at 62.5 MHz, or at 1 GHz for newer processor models.
    assert round(timer["tick"]) in (16, 1)
    assert timer["step"] == pytest.approx(timer["tick"], rel=0.01)
    assert 0 < timer["mean"] < 16
    for result in results.values():
        assert result["batch"] * result["median"] >= 19 * timer["step"]
    assert results["read", "syscall"]["batch"] == 1
    assert 20 <= results["read", "user"]["median"] <= 55


def test_a_missing_path_is_shown_with_its_reason_and_not_timed(emulated):
    study = json.loads(emulated["slow.json"])
    assert (study["events"]["kind"], study["user_mechanism"]) == ("hardware", None)
    assert list(rows(study["results"])) == [(operation, "syscall") for operation in OPERATIONS]
    assert list(rows(study["missing"])) == [(operation, "user") for operation in OPERATIONS]
    assert all("perf_user_access" in missing["reason"] for missing in study["missing"])
    assert len(re.findall(r" user +missing", emulated["slow.txt"])) == len(OPERATIONS)
    assert "perf_user_access" in emulated["slow.txt"]
