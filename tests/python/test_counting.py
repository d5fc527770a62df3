"""Sets, values and their status, the event list and the doctor."""

import errno
import gc
import json
import mmap
import os
import pickle
import pydoc
import re
import sys
import threading
import time

import pytest


def touch(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        for page in range(count):
            pages[page * mmap.PAGESIZE] = 1


def spin(ns):
    end = time.thread_time_ns() + ns
    while time.thread_time_ns() < end:
        pass


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def test_a_measurement_is_live_inside_its_block_and_final_after(tare):
    before = descriptors()
    with tare.measure("page-faults", "task-clock") as counts:
        touch(100)
        assert 100 <= counts["page-faults"] < 150
        touch(100)
    touch(100)
    faults = counts["page-faults"]
    assert 200 <= faults < 250
    assert isinstance(faults, int)
    assert (faults.status, faults.coverage, faults.cause) == ("exact", 1, "")
    assert counts.exact
    assert list(counts) == ["page-faults", "task-clock"]
    copied = pickle.loads(pickle.dumps(counts))
    assert (copied, copied.exact, copied["Page-Faults"]) == (dict(counts), True, faults)
    assert descriptors() == before


def test_measure_has_default_events_that_this_machine_counts(tare):
    with tare.measure() as counts:
        touch(200)
    assert 200 <= counts["page-faults"] < 250
    assert {"task-clock", "duration_time"} <= set(counts)
    assert "not counted" not in {value.status for value in counts.values()}


def test_counts_go_into_json(tare):
    events = ["page-faults", "half = page-faults / 2", "no-such-event"]
    with tare.Set(events, allow_missing=True) as counters:
        with counters.measure() as measured:
            touch(100)
            assert json.loads(json.dumps(measured))["page-faults"] >= 100
        faults = measured["page-faults"]
        expected = dict(zip(events, [faults, faults / 2, "not counted"], strict=True))
        for counts in (measured, dict(counters.read()), pickle.loads(pickle.dumps(measured))):
            assert json.loads(json.dumps(counts)) == expected
        assert json.loads(json.dumps(counters.details(), allow_nan=False))["page-faults"]
        counters.start()
        for counts in (counters.lap(), counters.stop()):
            assert isinstance(counts, tare.Counts)
            assert list(json.loads(json.dumps(counts, indent=1))) == events
    first, _, last = json.loads(json.dumps(measured.records()))
    assert (first["event"], first["value"], first["status"]) == ("page-faults", faults, "exact")
    assert (last["value"], last["status"], bool(last["cause"])) == (None, "not counted", True)
    with pytest.raises(TypeError, match="cannot be changed"):
        measured["page-faults"] = 0


def test_a_tared_set_counts_through_reads_and_laps(tare):
    with tare.Set("page-faults", net=True) as faults:
        with faults.measure() as block:
            touch(100)
            faults.read()
            touch(100)
        faults.start()
        touch(300)
        lap = faults.lap()
        touch(100)
        with pytest.raises(tare.TareError, match="it is running"):
            faults.start()
        results = [block, lap, faults.read(), faults.stop(), faults.read()]
        assert [each["page-faults"] // 100 for each in results] == [2, 3, 1, 1, 1]
    with pytest.raises(tare.TareError, match='net=True needs scope="thread"'):
        tare.Set("page-faults", net=True, scope="process")


@pytest.mark.parametrize("net", [False, True])
def test_the_overhead_is_given_once_a_set_has_been_used(tare, net):
    with tare.Set("duration_time", net=net) as clock:
        assert clock.details()["duration_time"].overhead is None
        clock.start()
        elapsed = clock.stop()["duration_time"]
        detail = clock.details()["duration_time"]
        assert (detail.value, detail.overhead > 0) == (elapsed, True)


def test_help_names_every_keyword(tare):
    keywords = {"scope", "pid", "cpus", *tare._native.FLAGS}
    for thing in (tare.Set, tare.measure):
        assert keywords <= set(re.findall(r"\w+", pydoc.getdoc(thing)))


def test_remedies_are_in_pythons_terms(tare):
    for call, remedy in [
        (lambda: tare.Set("page-faults").read(), "Call start() first"),
        (lambda: tare.Set("page-faults", pid=1), 'a pid needs scope="process" or scope="task"'),
        (lambda: tare.Set("page-faults", with_children=True), "with_children=True needs scope="),
        (lambda: tare.Set("TARE_SCOPE_TASK"), '"TARE_SCOPE_TASK"'),
    ]:
        with pytest.raises(tare.TareError, match=re.escape(remedy)):
            call()


def test_what_was_not_counted_keeps_its_column(tare):
    value = tare.NotCounted("cycles", "there is no PMU")
    texts = [format(value, layout) for layout in ("", ".2f", "13,", "<13", "013d")]
    assert texts == ["not counted"] * 2 + ["  not counted", "not counted  ", "  not counted"]


def test_a_block_that_raises_is_still_measured(tare):
    with pytest.raises(ZeroDivisionError), tare.measure("page-faults") as counts:
        touch(100)
        raise ZeroDivisionError
    assert 100 <= counts["page-faults"] < 150


def test_a_measurement_is_made_once_by_a_with_block(tare):
    measurement = tare.measure("task-clock")
    with pytest.raises(tare.TareError, match="nothing was measured"):
        measurement["task-clock"]
    with measurement:
        pass
    with pytest.raises(tare.TareError, match=r"measure\(\) again"), measurement:
        pass


def test_a_set_is_used_again_and_earlier_results_stay(tare):
    with tare.Set("page-faults") as faults:
        results = []
        for count in (300, 100, 200):
            with faults.measure() as counts:
                touch(count)
            results.append(counts)
        assert [counts["page-faults"] // 100 for counts in results] == [3, 1, 2]
        faults.start()
        touch(100)
        faults.reset()
        touch(200)
        lap = faults.lap()
        touch(300)
        assert [each["page-faults"] // 100 for each in (lap, faults.read(), faults.stop())] == [
            2,
            3,
            3,
        ]
    with pytest.raises(tare.TareError, match="closed"):
        faults.read()


def test_task_clock_follows_the_threads_time_without_system_calls(tare):
    with tare.Set("task-clock", require_fast=True) as clock:
        clock.start()
        spin(20_000_000)
        assert clock.read()["task-clock"] >= 19_000_000
        detail = clock.details()["task-clock"]
        assert (detail.path, detail.unit) == ("software", "ns")
    assert tare.Set("task-clock", syscall_reads=True).details()["task-clock"].path == "syscall"


def test_counts_are_a_mapping_whose_names_may_be_typed_loosely(tare):
    with tare.measure(" Page-Faults , task-clock\r\n", ["minor-faults"]) as measurement:
        touch(10)
    counts = measurement.read()
    assert list(counts) == ["Page-Faults", "task-clock", "minor-faults"]
    assert counts["page-faults"] == counts["".join(["Page-", "Faults"])] >= 10
    assert counts == dict(counts.items()) == pickle.loads(pickle.dumps(counts))
    assert "cycles" not in counts
    assert counts.get((1, 2)) is None
    with pytest.raises(KeyError, match=r"cycles.*task-clock"):
        counts["cycles"]


@pytest.mark.parametrize(
    "use",
    [
        int,
        float,
        bool,
        round,
        lambda v: v + 1,
        lambda v: 1 / v,
        lambda v: v < 1,
        lambda v: sum([v]),
    ],
)
def test_a_value_that_was_not_counted_is_no_number(tare, use):
    with tare.measure("page-faults,no-such-event", allow_missing=True) as counts:
        touch(10)
    missing = counts["no-such-event"]
    assert counts["page-faults"] >= 10
    assert not counts.exact
    assert missing != 0
    assert (missing.status, f"{missing:,}") == ("not counted", "not counted")
    assert missing.cause
    with pytest.raises(tare.NotCountedError, match=r'"no-such-event" was not counted: .'):
        use(missing)


def test_a_set_that_never_started_has_no_zeros(tare):
    with tare.Set("page-faults") as faults:
        assert faults.details()["page-faults"].raw is None
        assert "not been started" in faults.details()["page-faults"].value.cause


def test_a_ratio_is_a_float_and_one_over_zero_is_not_counted(tare):
    names = [
        "quarter = page-faults / (page-faults * 4)",
        "one = page-faults / page-faults",
        "never = page-faults / (page-faults - page-faults)",
    ]
    with tare.measure(names, "page-faults") as counts:
        touch(10)
    quarter, one, never, faults = (
        counts[name] for name in ("quarter", "one", "never", "page-faults")
    )
    assert (quarter, one, quarter.status) == (0.25, 1, "exact")
    assert isinstance(one, float)
    assert isinstance(faults, int)
    assert never.status == "not counted"
    assert "zero" in never.cause


def test_an_estimate_says_so(tare):
    # A row as the extension module gives it; only hardware counters take turns.
    row = [
        "cycles",
        4000,
        4000.0,
        False,
        1,
        0.25,
        "it shared a counter",
        "",
        1000,
        8,
        2,
        "rdpmc",
        "",
        float("nan"),
    ]
    value = tare._values.detail_of(row).value
    assert (value, value.status, value.coverage) == (4000, "estimated", 0.25)
    assert repr(value) == "4000 (estimated, 25% counted)"
    assert str(pickle.loads(pickle.dumps(value)).status) == "estimated"


def test_an_event_that_this_machine_lacks_is_named_with_the_cause(tare):
    lacking = [
        event for event in tare.events(unavailable=True) if event.availability == "not supported"
    ]
    if not lacking:
        pytest.skip("this machine has every listed event")
    (event,) = tare.describe(lacking[0].name)
    for names, options in (([event.name], {}), (["task-clock", event.name], {"require_all": True})):
        with pytest.raises(tare.TareError) as caught:
            tare.Set(names, **options)
        assert f'"{event.name}"' in str(caught.value)
        assert event.cause[:30] in str(caught.value)
        assert caught.value.errno > 0
    with tare.measure("task-clock", event.name) as counts:
        pass
    assert counts[event.name].cause == event.cause


@pytest.mark.parametrize(
    ("events", "options", "kind", "message"),
    [
        ([], {}, "TareError", "empty"),
        (["task-clock\0x"], {}, ValueError, "NUL"),
        ([b"task-clock"], {}, TypeError, "must be a str, not bytes"),
        ([7], {}, TypeError, "must be a str, not int"),
        (["caf\udce9"], {}, "TareError", "caf"),
        (["task-clock"] * 2, {}, ValueError, "'task-clock' is named twice"),
        (["task-clock"] * 257, {}, "TareError", "256"),
        (["task-clock"], {"scope": "world"}, ValueError, "'world'.*thread"),
        (["task-clock"], {"fence": True}, TypeError, "'fence'.*fenced"),
        (["task-clock"], {"scope": "process", "pid": 2**40}, ValueError, "pid"),
        (["task-clock"], {"scope": "process", "pid": 2**31 - 1}, "TareError", "2147483647"),
    ],
)
def test_bad_arguments_are_explained(tare, events, options, kind, message):
    with pytest.raises(getattr(tare, kind) if isinstance(kind, str) else kind, match=message):
        tare.Set(*events, **options)


def test_only_the_inherit_scope_counts_other_threads(tare):
    with tare.measure("page-faults") as own, tare.measure("page-faults", scope="inherit") as all_:
        thread = threading.Thread(target=touch, args=[1000])
        thread.start()
        thread.join()
    assert own["page-faults"] < 500
    assert all_["page-faults"] >= 1000


def test_a_forked_child_gets_an_error_and_leaves_the_parent_counting(from_wheel):
    code = """
import os, tare
clock = tare.Set("task-clock")
clock.start()
if not os.fork():
    try:
        clock.read()
    except tare.TareError as error:
        os._exit(error.errno)
    os._exit(0)
earlier = clock.read()["task-clock"]
print(os.waitstatus_to_exitcode(os.wait()[1]), earlier < clock.read()["task-clock"])
"""
    assert from_wheel.python(code).stdout.split() == [str(errno.ECHILD), "True"]


def test_a_child_forked_in_a_measurement_leaves_it_quietly_and_has_no_counts(from_wheel):
    code = """
import os, sys, tare
with tare.measure("task-clock") as counts:
    if not os.fork():
        sys.exit(7)
    is_child = not os.fork()
try:
    counts["task-clock"]
except tare.TareError as error:
    sys.exit(error.errno)
print(*sorted(os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(2)))
"""
    done = from_wheel.python(code)
    assert (done.stdout.split(), done.stderr) == (["7", str(errno.ECHILD)], "")


@pytest.mark.parametrize("call", ["lap", "reset", "stop"])
def test_a_measurement_cannot_be_cut_short(tare, call):
    with tare.Set("page-faults") as counters:
        with counters.measure() as counts:
            touch(1000)
            with pytest.raises(tare.TareError, match="in a measure"):
                getattr(counters, call)()
        assert counts["page-faults"] >= 1000
        counters.start()
        getattr(counters, call)()


def test_reads_and_forgotten_sets_leak_nothing(tare):
    def use():
        for names in ("task-clock", "task-clock,no-such-event"):
            counters = tare.Set(names, allow_missing=True)
            counters.start()
            for _ in range(2000):
                counters.read()["task-clock"]
        gc.collect()
        return sys.getallocatedblocks(), descriptors()

    (blocks, open_before), (blocks_after, open_after) = use(), use()
    assert blocks_after - blocks < 200
    assert open_after == open_before


def test_events_are_found_by_pattern_and_described(tare):
    found = {event.name: event for event in tare.events(" FAULTS ")}
    assert found["page-faults"].kind == "software"
    assert "faults" in found["page-faults"].aliases
    assert "task-clock" not in found
    clock, unknown = tare.describe("task-clock,task-clok")
    assert (clock.available, clock.unit) == (True, "ns")
    assert (unknown.availability, "task-clock" in unknown.cause) == ("unknown", True)
    assert tare.events("PAPI_TOT_INS", cpu="skylake")[0].availability == "not tried"


def test_the_doctor_gives_findings_and_the_machine(tare):
    diagnosis = tare.doctor()
    assert diagnosis.machine["kernel"] == os.uname().release
    assert diagnosis.healthy == all(each.verdict != "failed" for each in diagnosis.findings)
    assert diagnosis.findings[0].text in str(diagnosis)
