"""Slow requests while samples or switches were not recorded."""

import json

import pytest
from recordings import (
    ALL_STREAMS,
    BEGIN,
    END,
    FAULT_STREAM,
    FAULTS,
    FORK,
    IN,
    KERNEL,
    MS,
    NO_STREAMS,
    OUT,
    PID,
    SWITCH_STREAM,
    US,
    USAGE,
)
from region_files import squeezed


class Worker:
    """A thread that keeps the accounts which its readings give."""

    def __init__(self, script):
        self.script = script
        self.cpu_ns = self.waits = self.preemptions = self.faults = 0

    def work(self, nanoseconds, faults=0):
        self.script.now += nanoseconds
        self.cpu_ns += nanoseconds
        self.faults += faults

    def sampled_work(self, milliseconds, function):
        self.script.run(milliseconds, function)
        self.cpu_ns += milliseconds * MS

    def block(self, nanoseconds):
        self.script.now += nanoseconds
        self.waits += 1

    def lose_cpu(self, nanoseconds):
        self.script.now += nanoseconds
        self.preemptions += 1

    def read(self):
        self.script.add(USAGE, self.cpu_ns, self.waits, self.preemptions, self.faults)

    def usual_requests(self, count=40, baseline_every=10, idle_ns=0):
        for number in range(count):
            self.script.add(BEGIN, 1000 + number)
            if baseline_every and number % baseline_every == 0:
                self.read()
            self.work(50 * US)
            self.script.add(END, 1000 + number)
            self.block(idle_ns) if idle_ns else self.work(US)

    def slow_request(self, *steps, reads=True):
        self.script.add(BEGIN, 1)
        for step, *arguments in steps:
            step(*arguments)
        self.script.add(END, 1)
        if reads:
            self.read()
        self.work(US)


@pytest.fixture
def worker(script):
    """It has served usual requests in a burst, which has just ended."""
    made = Worker(script)
    made.usual_requests()
    script.end_span()
    return made


@pytest.fixture
def slowest(script, run):
    def report(*flags, streams=NO_STREAMS, **settings):
        script.end_span(streams)
        return run.json("report", script.write(*flags, **settings), "--slowest=1")["requests"][0]

    return report


@pytest.mark.parametrize(
    ("step", "arguments", "cause", "part"),
    [
        ("work", [20 * MS], "cpu", "running_ns"),
        ("work", [20 * MS, 15_000], "page-faults", "faulting_ns"),
        ("block", [20 * MS], "blocked", "blocked_ns"),
        ("lose_cpu", [20 * MS], "preempted", "preempted_ns"),
    ],
)
def test_readings_tell_the_causes_apart(worker, slowest, run, step, arguments, cause, part):
    worker.usual_requests()
    worker.slow_request((getattr(worker, step), *arguments))
    request = slowest()
    assert (request["latency_ns"], request["cause"], request["function"]) == (20 * MS, cause, None)
    assert request["times"][part] > 14 * MS
    assert sum(filter(None, request["times"].values())) == pytest.approx(20 * MS, abs=2)
    assert request["sampled"] is False
    assert "by its thread's own readings" in squeezed(run.text("report", "--slowest=1"))


def test_without_a_reading_nothing_is_claimed(worker, slowest, run):
    worker.slow_request((worker.block, 20 * MS), reads=False)
    request = slowest()
    assert (request["latency_ns"], request["cause"]) == (20 * MS, "unknown")
    assert (request["times"], request["on_cpu_ns"], request["faults"]) == (None, None, None)
    assert "between bursts" in request["doubt"]
    assert "20.00 ms running" not in squeezed(run.text("report", "--slowest=1"))


def test_waiting_is_told_even_if_its_kind_is_not(worker, slowest, run):
    worker.slow_request((worker.block, 10 * MS), (worker.lose_cpu, 9 * MS), (worker.work, MS))
    request = slowest()
    assert (request["cause"], request["times"]) == ("unknown", None)
    assert "both blocked and was preempted" in request["doubt"]
    assert request["on_cpu_ns"]["least"] <= MS <= request["on_cpu_ns"]["most"] < 2 * MS
    assert "ms waiting" in squeezed(run.text("report", "--slowest=1"))


def test_a_middling_number_of_faults_is_not_decided(worker, slowest):
    worker.slow_request((worker.work, 20 * MS, 4000))
    request = slowest()
    assert request["cause"] == "unknown"
    assert "page faults may or may not" in request["doubt"]


def test_time_that_a_hypervisor_took_is_not_blocking(script, worker, slowest):
    worker.slow_request((setattr, script, "now", script.now + 20 * MS))
    assert "hypervisor" in slowest()["doubt"]


@pytest.mark.parametrize(("step", "cause"), [("work", "cpu"), ("block", "blocked")])
def test_an_old_baseline_is_made_up_for_by_other_requests(worker, slowest, step, cause):
    worker.usual_requests(2000, baseline_every=200, idle_ns=50 * US)
    worker.slow_request((getattr(worker, step), 3 * MS))
    assert slowest()["cause"] == cause


def serve(worker, routine, count, stray=None):
    """With a switch before each request, of which every seventh may be a stray one."""
    for number in range(count):
        (stray if stray and number % 7 == 0 else routine)(10 * US)
        worker.script.add(BEGIN, 1000 + number)
        if number % 10 == 0:
            worker.read()
        worker.work(50 * US)
        worker.script.add(END, 1000 + number)
    routine(10 * US)


@pytest.mark.parametrize("routine", ["block", "lose_cpu"])
@pytest.mark.parametrize("step", ["block", "lose_cpu"])
@pytest.mark.parametrize("has_strays", [False, True])
def test_routine_switches_are_discounted_if_that_is_safe(
    worker, slowest, routine, step, has_strays
):
    other = worker.lose_cpu if routine == "block" else worker.block
    serve(worker, getattr(worker, routine), 499, other if has_strays else None)
    worker.slow_request((getattr(worker, step), 20 * MS))
    expected = "unknown" if has_strays else {"block": "blocked", "lose_cpu": "preempted"}[step]
    assert slowest()["cause"] == expected


def test_routine_waits_do_not_make_stolen_time_blocking(script, worker, slowest):
    serve(worker, worker.block, 495)
    worker.slow_request((setattr, script, "now", script.now + 20 * MS))
    assert "hypervisor" in slowest()["doubt"]


def test_switches_that_requests_make_are_not_routine(script, slowest):
    worker = Worker(script)
    script.usual_requests((script.leave_cpu, 1))
    script.end_span()
    serve(worker, worker.block, 495)
    worker.waits -= 1
    worker.lose_cpu(US)
    worker.slow_request((worker.block, 20 * MS))
    assert slowest()["cause"] == "unknown"


@pytest.mark.parametrize(("in_user_mode", "cause"), [(True, "cpu"), (False, "page-faults")])
def test_samples_decide_a_middling_number_of_faults(worker, slowest, in_user_mode, cause):
    step = (worker.sampled_work, 20, "heavy") if in_user_mode else (worker.work, 20 * MS)
    worker.slow_request(step, (worker.work, 0, 4000))
    assert slowest(streams=ALL_STREAMS - SWITCH_STREAM - FAULT_STREAM)["cause"] == cause


@pytest.mark.parametrize(("faults", "cause"), [(10, "cpu"), (4000, "unknown")])
def test_work_is_not_blamed_beside_many_faults_that_were_not_sampled(
    worker, slowest, faults, cause
):
    worker.usual_requests()
    worker.slow_request((worker.sampled_work, 11, "heavy"), (worker.work, 9 * MS, faults))
    assert slowest(streams=ALL_STREAMS - FAULT_STREAM)["cause"] == cause


def test_work_between_requests_is_not_taken_for_the_requests(worker, slowest):
    worker.usual_requests(200)
    worker.work(30 * MS)
    worker.slow_request((worker.block, 20 * MS))
    assert slowest()["cause"] in ("unknown", "blocked")


@pytest.mark.parametrize(
    ("before_ns", "step", "forked", "cause"),
    [
        (100 * US, "block", False, "blocked"),
        (100 * US, "lose_cpu", False, "preempted"),
        (100 * US, "work", True, "cpu"),
        (100 * US, "work", False, "unknown"),
        (50 * MS, "block", False, "unknown"),
    ],
)
def test_a_threads_first_reading(script, worker, slowest, before_ns, step, forked, cause):
    script.tid += 1
    new = Worker(script)
    if forked:
        script.add(FORK, PID, "")
    new.work(before_ns)
    if step == "work":
        new.block(US)
    new.slow_request((getattr(new, step), 20 * MS))
    assert slowest()["cause"] == cause


@pytest.mark.parametrize(("before_ns", "cause"), [(100 * US, "cpu"), (30 * MS, "unknown")])
def test_other_threads_show_what_a_new_one_starts_with(script, worker, slowest, before_ns, cause):
    for _ in range(30):
        script.tid += 1
        other = Worker(script)
        other.work(100 * US)
        other.slow_request((other.work, 50 * US))
    script.tid += 1
    new = Worker(script)
    new.work(before_ns)
    new.slow_request((new.work, 20 * MS), (new.lose_cpu, MS))
    assert slowest()["cause"] == cause


def test_a_thread_that_never_left_its_cpu_needs_no_baseline(script, worker, slowest):
    script.tid += 1
    new = Worker(script)
    new.work(100 * US)
    new.slow_request((new.work, 20 * MS))
    assert slowest()["cause"] == "cpu"


def test_an_absence_does_not_span_a_gap(script, worker, run):
    script.add(BEGIN, 1)
    script.add(OUT)
    script.now += MS
    script.end_span()
    script.gap(30)
    script.now += MS
    script.add(IN)
    script.add(END, 1)
    script.end_span()
    [request] = run.json("report", script.write(), "--slowest=1")["requests"]
    assert (request["latency_ns"], request["cause"], request["times"]) == (32 * MS, "unknown", None)
    events = json.loads(run("report", "--perfetto=-").stdout)["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "blocked"] == [1000]


def test_a_recorded_part_that_outweighs_the_rest_decides(script, worker, slowest):
    script.add(BEGIN, 1)
    script.leave_cpu(20)
    script.end_span()
    script.now += MS
    script.add(END, 1)
    request = slowest()
    assert (request["cause"], request["times"]) == ("blocked", None)


@pytest.mark.parametrize(("sampled_ms", "function"), [(18, "heavy"), (3, None)])
def test_a_function_needs_samples_of_most_of_the_work(
    script, worker, slowest, sampled_ms, function
):
    rest = worker.work, (20 - sampled_ms) * MS
    worker.slow_request((worker.sampled_work, sampled_ms, "heavy"), (script.end_span,), rest)
    request = slowest()
    assert (request["cause"], request["function"]) == ("cpu", function)


@pytest.mark.parametrize("flags", [KERNEL | FAULTS, None])
@pytest.mark.parametrize(
    ("step", "expected"), [("sampled_work", ("cpu", "heavy")), ("block", ("blocked", None))]
)
def test_without_switches_samples_and_readings_combine(script, slowest, flags, step, expected):
    worker = Worker(script)
    worker.usual_requests()
    arguments = [20 * MS] if step == "block" else [20, "heavy"]
    worker.slow_request((getattr(worker, step), *arguments))
    request = slowest(*filter(None, [flags]), streams=ALL_STREAMS - SWITCH_STREAM)
    assert (request["cause"], request["function"]) == expected


def test_the_usual_parts_come_from_requests_whose_parts_are_known(script, run):
    script.usual_requests((script.leave_cpu, 2))
    script.end_span()
    for _ in range(10):
        script.usual_requests((lambda: setattr(script, "now", script.now + 2 * MS - US),))
    script.end_span(NO_STREAMS)
    document = run.json("report", script.write(), "--slowest=1")
    assert document["request_count"] == 440
    assert (document["usual"]["blocked_ns"], document["usual"]["running_ns"]) == (2 * MS, 10 * US)


def test_a_slow_request_is_not_its_own_usual_one(script, run):
    script.usual_requests()
    script.end_span(NO_STREAMS)
    script.request(1, (script.leave_cpu, 20))
    script.end_span()
    document = run.json("report", script.write(), "--slowest=1")
    assert (document["usual"]["blocked_ns"], document["requests"][0]["cause"]) == (None, "blocked")


def test_the_tail_of_a_cut_recording_may_be_a_gap(script, worker, run):
    script.request(1, (script.leave_cpu, 9), (script.run, 1, "usual"))
    script.run(1, "usual")
    worker.slow_request((worker.block, 20 * MS), reads=False)
    unseen, seen = run.json("report", script.write(complete=0), "--slowest=2")["requests"]
    assert (unseen["times"], seen["times"]["blocked_ns"]) == (None, 9 * MS)
