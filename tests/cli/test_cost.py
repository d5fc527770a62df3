"""`tare cost`, on this machine and on the emulated PMU, where an instruction takes 1 ns."""

import csv
import getpass
import json
import os
import pty
import re
import signal
import socket
import statistics
import subprocess
from pathlib import Path

import pytest

OPERATIONS = ["read", "read+timestamp", "reset", "accumulate", "start", "stop", "start+stop"]
OPERATIONS += ["start+read+stop", "region", "open+read"]
WORKLOADS = ["sobel", "stream", "lu"]
DEBIAN_PAPI = "$(find /lib/ /usr/lib/ -name 'libpapi.so.?.?' | head -1)"
ROWS = [(operation, path) for operation in OPERATIONS for path in ("user", "syscall")]


def cost(tare, *words, **environment):
    return subprocess.run(
        [tare, "cost", *words],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | environment,
    )


def study_of(tare, words, **environment):
    result = cost(tare, "--json", *words.split(), **environment)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def rows(entries):
    return {(entry["operation"], entry["path"]): entry for entry in entries}


@pytest.fixture(scope="module")
def native(tare):
    return json.loads(cost(tare, "--json", "--iterations", "1000").stdout)


def test_every_row_is_either_timed_or_missing(native):
    assert (native["format"], native["version"]) == ("tare-cost", 1)
    assert sorted([*rows(native["results"]), *rows(native["missing"])]) == sorted(ROWS)
    assert sorted([*rows(native["fenced"]), *rows(native["fenced_missing"])]) == sorted(ROWS)
    for result in native["results"] + native["fenced"]:
        assert (result["unit"], result["events"]) == ("ns", len(native["events"]["names"]))
        figures = [result[key] for key in ("min", "q1", "median", "q3", "p99", "max")]
        assert figures == sorted(figures)
        assert result["min"] > 0
        calls = 100 if result["operation"] == "open+read" else 1000
        assert calls <= result["calls"] < calls + result["batch"]
        assert sum(b["count"] for b in result["histogram"]) * result["batch"] == result["calls"]


def test_the_json_describes_the_machine_and_names_nobody(native):
    assert native["machine"]["kernel"] == os.uname().release
    assert {"cpu", "governor", "hypervisor", "kpti"} <= set(native["machine"])
    words = set(re.findall(r"[\w.-]+", json.dumps(native))) - {"user", "tare"}
    assert not words & {socket.gethostname(), getpass.getuser()}


def test_the_figures_are_those_of_the_raw_timings(tare, tmp_path):
    study = study_of(tare, f"--iterations 2000 --operations read,stop --raw {tmp_path}/raw.csv")
    version, *lines = (tmp_path / "raw.csv").read_text().splitlines()
    assert version == "# tare-cost-raw 1"
    raw = list(csv.DictReader(lines))
    assert study["results"]
    for result in study["results"]:
        key = (result["operation"], result["path"], "0")
        ns = [float(r["ns"]) for r in raw if (r["operation"], r["path"], r["fenced"]) == key]
        assert len(ns) * result["batch"] == result["calls"]
        expected = [min(ns), *statistics.quantiles(ns, method="inclusive"), max(ns)]
        expected += [statistics.mean(ns), statistics.stdev(ns)]
        found = [result[key] for key in ("min", "q1", "median", "q3", "max", "mean", "deviation")]
        assert found == pytest.approx(expected, abs=0.02)


def test_regions_leave_no_files(tare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = study_of(tare, "--iterations 100 --operations region", TMPDIR=str(tmp_path))
    assert ("region", "syscall") in rows(study["results"])
    assert not list(tmp_path.iterdir())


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
    assert re.findall(r"^(\S+) +(user|syscall) ", text, re.M)[: len(ROWS)] == ROWS
    for part in ("governor", "hypervisor", "KPTI", "Box plot", "Histogram of read, syscall"):
        assert part in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80


def test_without_parking_start_and_stop_are_not_called_user_mode(tare):
    study = json.loads(cost(tare, "--json", "--iterations=100", TARE_STOP="disable").stdout)
    assert ("start+stop", "user") not in rows(study["results"])
    assert ("start+stop", "user") in rows(study["missing"])


@pytest.mark.parametrize(("typed", "meant"), [("1", 1), (" 1,000 ", 1000), ("1_000", 1000)])
def test_iterations_as_people_type_them(tare, typed, meant):
    result = cost(tare, "--json", "--operations", " Read ,RESET", "--iterations", typed)
    assert json.loads(result.stdout)["iterations"] == meant


@pytest.mark.parametrize("typed", ["0", "-5", "ten", "1.5", "1,5", "", "10000001", "9" * 30])
def test_absurd_iterations_are_refused(tare, typed):
    result = cost(tare, "--iterations", typed)
    assert (result.returncode, result.stdout) == (2, "")
    assert f'from 1 to 10,000,000, not "{typed}"' in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--events", "4-1"], "is backwards. Write 1-4."),
        (["--events", "0"], 'from 1 to 4, not "0"'),
        (["--events", "1-5"], 'from 1 to 4, not "5"'),
        (["--events", "2-"], 'from 1 to 4, not ""'),
        (["--under", "sobol"], 'Did you mean "sobel"?'),
        (["--operations", "raed"], 'Did you mean "read"?'),
        (["--against", "libm.so.6"], "has no PAPI_library_init"),
        (["--against", "/no/such/libpapi.so"], "No such file"),
        (["--against", __file__], "invalid ELF header"),
        (["--against", ""], "needs a file"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(tare, words, cause):
    result = cost(tare, *words)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_an_unwritable_raw_file_is_refused(tare, tmp_path):
    result = cost(tare, "--raw", tmp_path / "absent" / "raw.csv")
    assert (result.returncode, result.stdout) == (1, "")
    assert "raw.csv" in result.stderr


def test_a_long_run_shows_progress_and_ctrl_c_prints_what_there_is(tare):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [tare, "cost", "--json", "--iterations", "10000000"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        start_new_session=True,
    ) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"read, set of 2: [1-9]\d*%", shown):
            shown += os.read(screen, 100)
        os.killpg(process.pid, signal.SIGINT)
        study = json.loads(process.stdout.read())
    os.close(screen)
    assert (process.returncode, study["interrupted"]) == (130, True)
    assert 0 < rows(study["results"])["read", "syscall"]["calls"] < 10_000_000


def assert_plants_are_named(study):
    for found in study["outliers"]:
        planted = {call["planted"]: call for call in found["slow_calls"] if call["planted"]}
        assert {name: call["cause"] for name, call in planted.items()} == {
            "page fault": "page fault",
            "sleep": "switch",
        }
        assert planted["sleep"]["ns"] >= 1e6
    assert [found["path"] for found in study["outliers"]] == ["user", "syscall"]
    assert study["outliers"][0]["refreshes"] >= 1


def test_a_planted_page_fault_and_sleep_are_named(tare, native):
    if not native["user_mechanism"]:
        pytest.skip("this machine has no user-mode path")
    assert_plants_are_named(study_of(tare, "--plant --iterations 2000"))


def test_every_experiment_has_a_table_that_fits(tare):
    words = "--plant --under all --stream-mib 1 --context-switch --operations read --events 1-2"
    text = cost(tare, *words.split(), "--iterations", "100").stdout
    titles = ["by the number of events", "Slow reads", "switch a thread"]
    for title in titles + [f"under {name}" for name in WORKLOADS]:
        assert re.search(f"^== .*{title}", text, re.M)
    assert max(map(len, text.splitlines())) <= 80


def test_the_drop_in_is_measured_in_the_same_run(tare, stage):
    library = stage / "lib" / "tare-papi" / "libpapi.so.7.1"
    study = study_of(tare, f"--against {library} --iterations 500 --operations read,start+stop")
    against = study["against"]
    assert (against["library"], against["version"]) == ("libpapi.so.7.1", "7.1")
    assert list(rows(against["results"])) == [("read", "papi"), ("start+stop", "papi")]
    assert str(stage) not in json.dumps(study)


@pytest.fixture(scope="module")
def emulated(guest, tmp_path_factory):
    out = tmp_path_factory.mktemp("cost")
    result = guest(
        f"set -e; papi={DEBIAN_PAPI};"
        "tare cost --json --iterations 200 --against $papi >/out/fast.json;"
        "tare cost --json --iterations 500 --events 1-4 --operations read >/out/sweep.json;"
        "tare cost --json --iterations 9 --against $papi --under all --stream-mib 1"
        " >/out/work.json;"
        "tare cost --json --iterations 100 --context-switch >/out/switch.json;"
        # A sampler's interrupts come often enough to land among the reads in user mode. On a whole
        # CPU the emulator can lose one while counters are switched, and gives none for a while.
        "tare record -o /tmp/unread.rec --no-switches --per-thread -c 100000 --"
        " tare cost --json --iterations 20000 --plant --events 1 >/out/outliers.json;"
        "echo 0 >/proc/sys/kernel/perf_user_access;"
        "tare cost --json --iterations 10 >/out/slow.json;"
        "tare cost --iterations 10 >/out/slow.txt",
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
        assert user["speedup"] > 20 or operation == "open+read"
    fenced = rows(study["fenced"])
    for operation in ("read", "region"):
        assert fenced[operation, "user"]["median"] > results[operation, "user"]["median"]


def test_a_user_mode_read_is_a_twentieth_of_a_system_call_and_grows_linearly(emulated):
    results = json.loads(emulated["sweep.json"])["results"]
    user = [result for result in results if result["path"] == "user"]
    assert [result["events"] for result in user] == [1, 2, 3, 4]
    assert all(result["speedup"] > 20 for result in user)
    one, two, three, four = (result["median"] for result in user)
    assert 0 < two - one < one
    assert [three - two, four - three] == pytest.approx([two - one] * 2, abs=2)


def test_debians_papi_is_timed_for_every_operation(emulated):
    study = json.loads(emulated["fast.json"])
    assert list(rows(study["against"]["results"])) == [(name, "papi") for name in OPERATIONS]
    assert rows(study["results"])["start+stop", "user"]["speedup_over_papi"] > 20


def test_a_read_inside_work_is_split_as_far_as_the_machine_counts(emulated):
    workloads = json.loads(emulated["work.json"])["workloads"]
    assert [work["workload"] for work in workloads] == WORKLOADS
    for work in workloads:
        user, syscall, papi = work["reads"]
        assert (user["path"], syscall["path"], papi["path"]) == ("user", "syscall", "papi")
        assert user["split"]["kernel_cycles"]["count"] == 0
        assert 20 <= user["split"]["user_cycles"]["count"] <= 55
        cycles = sum(syscall["split"][part]["count"] for part in ("user_cycles", "kernel_cycles"))
        assert cycles == pytest.approx(syscall["median"], rel=0.05)
        assert user["split"]["l1_misses"]["count"] is None
        assert "L1" in user["split"]["l1_misses"]["reason"]
        assert abs(user["work_change_percent"]) < 10  # the kernel's chores fall in these few runs


def test_parked_counters_add_to_a_switch_what_running_ones_do(emulated):
    costs = json.loads(emulated["switch.json"])["context_switch"]
    added = {(cost["state"], cost["counters"]): cost["added"] for cost in costs}
    running = [added["running", counters] for counters in (1, 2, 3, 4)]
    assert running == sorted(set(running))
    for counters in (1, 2, 3, 4):
        assert added["parked", counters] == pytest.approx(added["running", counters], rel=0.05)
        assert 0 <= added["disabled", counters] < added["parked", counters]


def test_outliers_are_named_on_hardware_counters(emulated):
    study = json.loads(emulated["outliers.json"])
    assert_plants_are_named(study)
    assert "interrupt" in {call["cause"] for call in study["outliers"][0]["slow_calls"]}


def test_calls_shorter_than_the_timers_steps_are_timed_in_batches(emulated):
    study = json.loads(emulated["fast.json"])
    timer, results = study["timer"], rows(study["results"])
    # QEMU's timer runs at 62.5 MHz, or at 1 GHz for newer processor models.
    assert round(timer["tick"]) in (16, 1)
    assert timer["step"] == pytest.approx(timer["tick"], rel=0.01)
    assert 0 < timer["mean"] < 16
    for result in results.values():
        assert result["batch"] * result["median"] >= 18 * timer["step"]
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
