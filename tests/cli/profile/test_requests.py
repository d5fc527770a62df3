"""tare report --requests and --slowest, on recordings whose causes are known."""

import pytest
from recordings import (
    BEGIN,
    CHAINS,
    DROPPED,
    END,
    FAULT,
    FAULTS,
    KERNEL,
    KERNEL_ADDRESS,
    LOST,
    MS,
    PAUSE,
    PERIOD,
    PID,
    PREEMPTED,
    RESUME,
    ROUGH_TIME,
    SWITCHES,
    TAGS,
    UNBALANCED,
    US,
    USER_STATE,
)
from region_files import squeezed

EVERYTHING = KERNEL | SWITCHES | FAULTS
UNPRIVILEGED = SWITCHES | FAULTS


@pytest.fixture
def slowest(script, run):
    def report(*flags, **settings):
        return run.json("report", script.write(*flags, **settings), "--slowest=1")["requests"][0]

    return report


def verdict(request):
    return request["cause"], request["function"]


def test_percentiles_and_the_histogram_are_exact(script, run):
    for number in range(1, 1001):
        script.add(BEGIN, number)
        script.now += number * US
        script.add(END, number)
    document = run.json("report", script.write(), "--requests")
    ranks = {
        "min": 1,
        "p50": 500,
        "p90": 900,
        "p99": 990,
        "p99.9": 999,
        "p99.99": 1000,
        "max": 1000,
    }
    assert document["latency_ns"] == {key: rank * US for key, rank in ranks.items()}
    buckets = [(row["from_ns"] // US, row["requests"]) for row in document["histogram"]]
    bounds = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
    assert buckets == list(zip(bounds, [1, 3, 5, 10, 30, 50, 100, 300, 500, 1], strict=True))
    assert [request["id"] for request in document["requests"]] == list(range(1000, 0, -1))
    text = squeezed(run.text("report", script.path, "--requests"))
    assert "p99 990.0 us" in text
    assert "200.0 us 500.0 us 300 #" in text


@pytest.mark.parametrize("flags", [EVERYTHING, UNPRIVILEGED])
def test_each_cause_is_told_from_the_others(script, run, flags):
    script.usual_requests()
    script.request(2**64 - 1, (script.run, 9, "heavy"), (script.leave_cpu, 2, PREEMPTED))
    script.request(
        2**53 + 1, (script.fault, 8, "toucher", flags & KERNEL), (script.run, 2, "light")
    )
    script.request(3, (script.leave_cpu, 6), (script.run, 3, "heavy"))
    script.request(0, (script.leave_cpu, 5, PREEMPTED), (script.leave_cpu, 3))
    requests = run.json("report", script.write(flags), "--slowest=4")["requests"]
    assert [list(request.items())[:4] for request in requests] == [
        list(zip(["id", "latency_ns", "function", "cause"], values, strict=True))
        for values in [
            (2**64 - 1, 11 * MS + 10 * US, "heavy", "cpu"),
            (2**53 + 1, 10 * MS + 10 * US, "toucher", "page-faults"),
            (3, 9 * MS + 10 * US, None, "blocked"),
            (0, 8 * MS + 10 * US, None, "preempted"),
        ]
    ]
    text = squeezed(run.text("report", script.path, "--slowest=4"))
    assert (
        f"request {2**64 - 1} 11.01 ms cpu in heavy +9.000 ms running, +2.000 ms preempted" in text
    )
    assert "about 4,000 page faults" in text
    assert ("The kernel was not sampled" in text) == (flags == UNPRIVILEGED)


def test_what_every_request_does_is_not_blamed(script, slowest):
    usual = (script.run, 10, "usual"), (script.leave_cpu, 20), (script.fault, 10, "toucher", True)
    script.usual_requests(*usual)
    script.request(1, *usual, (script.run, 8, "heavy"))
    assert verdict(slowest()) == ("cpu", "heavy")


def test_more_of_the_usual_function_is_blamed(script, slowest):
    script.usual_requests((script.run, 20, "usual"))
    script.request(1, (script.run, 25, "usual"))
    assert verdict(slowest()) == ("cpu", "usual")


@pytest.mark.parametrize(
    ("crowded", "expected"), [(True, ("cpu", "heavy")), (False, ("preempted", None))]
)
def test_work_is_blamed_for_the_preemption_that_it_must_meet(script, slowest, crowded, expected):
    script.usual_requests()
    for _ in range(10):
        script.run(2, "other")
        script.leave_cpu(6, PREEMPTED if crowded else 0)
    script.request(1, *[(script.run, 2, "heavy"), (script.leave_cpu, 6, PREEMPTED)] * 4)
    assert verdict(slowest()) == expected
    script.request(2, (script.run, 2, "heavy"), (script.leave_cpu, 40, PREEMPTED))
    assert verdict(slowest()) == ("preempted", None)


def test_another_threads_work_is_not_blamed(script, slowest):
    script.usual_requests()
    script.add(BEGIN, 1)
    script.tid += 1
    script.run(9, "other")
    script.tid -= 1
    script.add(END, 1)
    assert verdict(request := slowest()) == ("unknown", None)
    assert request["samples"] == 0


def test_a_few_faults_do_not_explain_computing(script, slowest):
    script.usual_requests()
    script.add(BEGIN, 1)
    for _ in range(10):
        script.sample("heavy", kind=FAULT, period=50)
        script.run(1, "heavy")
    script.add(END, 1)
    assert verdict(slowest(UNPRIVILEGED)) == ("cpu", "heavy")


def test_work_in_a_system_call_goes_to_its_caller_or_is_unknown(script, slowest):
    script.usual_requests()
    script.request(1, (script.fault, 1, "toucher", True), (script.run, 9, KERNEL_ADDRESS, "heavy"))
    assert verdict(slowest()) == ("cpu", "heavy")
    script.lines = [line for line in script.lines if str(KERNEL_ADDRESS) not in line]
    assert verdict(request := slowest(UNPRIVILEGED)) == ("unknown", None)
    assert "the kernel, which was not sampled" in request["doubt"]


def test_the_kernels_time_is_unknown_while_faults_are_not_sampled(script, run):
    script.add(PERIOD, MS, 0)
    script.request(1, (script.run, 9, KERNEL_ADDRESS, "heavy"))
    script.request(2, (script.run, 8, "heavy"))
    script.add(PERIOD, MS, 16)
    script.usual_requests()
    script.request(3, (script.run, 7, KERNEL_ADDRESS, "heavy"))
    script.request(4, (script.fault, 6, "toucher", True))
    requests = run.json("report", script.write(), "--slowest=4")["requests"]
    assert [(each["cause"], each["faults"]) for each in requests] == [
        ("unknown", None),
        ("cpu", None),
        ("cpu", 0),
        ("page-faults", 3000),
    ]
    assert "page faults were not sampled" in requests[0]["doubt"]
    assert requests[0]["times"]["faulting_ns"] is None


def test_a_burst_that_could_hide_between_fault_samples_is_unknown(script, run):
    script.add(PERIOD, MS, 4096)
    script.request(1, (script.run, 9, KERNEL_ADDRESS, "toucher"))
    script.request(2, (script.run, 90, KERNEL_ADDRESS, "heavy"))
    script.usual_requests()
    long, short = run.json("report", script.write(), "--slowest=2")["requests"]
    assert (verdict(long), verdict(short)) == (("cpu", "heavy"), ("unknown", None))
    assert "too seldom" in short["doubt"]


def test_one_fault_on_a_huge_page_is_seen_by_the_kernels_samples(script, slowest):
    script.usual_requests()
    fault = lambda: script.sample("toucher", kind=FAULT, period=1)  # noqa: E731
    script.request(1, (fault,), (script.run, 5, KERNEL_ADDRESS, "toucher"))
    assert slowest()["cause"] == "page-faults"


def test_scattered_time_names_the_common_caller_or_nothing(script, slowest):
    script.usual_requests()
    script.request(
        1, *[(script.run, 3, leaf, "caller", "main") for leaf in ("heavy", "light", "other")]
    )
    assert verdict(slowest(EVERYTHING | CHAINS)) == ("cpu", "caller")
    assert verdict(slowest(EVERYTHING)) == ("cpu", None)


def wait(script, nanoseconds):
    script.now += nanoseconds


@pytest.mark.parametrize(
    ("steps", "flags", "event", "doubt"),
    [
        (lambda s: [(s.run, 1, "heavy")], EVERYTHING, "cpu-clock", "too few samples"),
        (
            lambda s: [(s.run, 2, "heavy"), (wait, s, 20 * MS)],
            EVERYTHING,
            "cpu-clock",
            "hypervisor",
        ),
        (
            lambda s: [(wait, s, 20 * MS)],
            KERNEL | FAULTS,
            "cpu-clock",
            "switches were not recorded",
        ),
        (
            lambda s: [(s.run, 9, KERNEL_ADDRESS, "heavy")],
            KERNEL | SWITCHES,
            "cpu-clock",
            "faults were not",
        ),
        (lambda s: [(s.run, 9, "heavy")], EVERYTHING, "cache-misses", "does not measure time"),
        (
            lambda s: [(s.leave_cpu, 9), (s.add, LOST, s.now + MS, 5)],
            EVERYTHING,
            "cpu-clock",
            "lost",
        ),
        (lambda s: [(wait, s, 100)], EVERYTHING, "cpu-clock", "no slower"),
    ],
)
def test_too_little_evidence_gives_unknown(script, slowest, steps, flags, event, doubt):
    script.usual_requests()
    script.request(1, *steps(script))
    request = slowest(flags, event)
    assert (request["id"], *verdict(request)) == (1, "unknown", None)
    assert doubt in request["doubt"]


def test_cycles_are_turned_into_time(script, slowest):
    script.usual_requests()
    script.request(1, (lambda: script.run(9, "heavy", period=3_000_000),), (script.leave_cpu, 7))
    assert verdict(slowest(EVERYTHING, "cycles")) == ("cpu", "heavy")


@pytest.mark.parametrize(("queued", "expected"), [(1, ("cpu", "heavy")), (20, ("blocked", None))])
def test_a_request_is_followed_into_another_thread(script, slowest, queued, expected):
    script.usual_requests()
    script.add(BEGIN, 1)
    script.run(2, "light")
    script.add(PAUSE, 1)
    script.run(queued, "other")
    script.tid += 1
    script.add(RESUME, 1)
    script.run(6, "heavy")
    script.add(END, 1)
    request = slowest()
    assert verdict(request) == expected
    assert (request["latency_ns"], request["times"]["paused_ns"]) == (
        (8 + queued) * MS,
        queued * MS,
    )
    assert (request["threads"], request["samples"]) == ([PID, PID + 1], 8)


def test_a_resume_may_come_just_before_its_pause(script, slowest):
    for tid, mark in (PID, BEGIN), (PID + 1, RESUME), (PID, PAUSE), (PID + 1, END):
        script.tid = tid
        script.now += MS
        script.add(mark, 1)
    request = slowest()
    assert request["latency_ns"] == sum(request["times"].values()) == 3 * MS
    assert request["times"]["paused_ns"] == 0


def test_requests_with_missing_marks_are_counted_and_left_out(script, run):
    def marks(*pairs, flags=0):
        for kind, request_id in pairs:
            script.now += MS
            script.add(kind, request_id, flags=flags)

    marks((END, 0), flags=UNBALANCED)
    marks((BEGIN, 1))
    marks((BEGIN, 2), flags=UNBALANCED)
    marks(
        (END, 2), (RESUME, 3), (END, 3), (BEGIN, 4), (PAUSE, 4), (BEGIN, 5), (PAUSE, 5), (BEGIN, 6)
    )
    script.add(DROPPED, script.now, 8)
    marks(
        (RESUME, 5), (END, 5), (BEGIN, 7), (PAUSE, 7), (BEGIN, 7), (PAUSE, 7), (RESUME, 7), (END, 7)
    )
    marks((BEGIN, 8))
    document = run.json("report", script.write(), "--requests")
    assert [(request["id"], request["latency_ns"]) for request in document["requests"]] == [(2, MS)]
    counts = [document[key] for key in ("incomplete_requests", "unbalanced_marks", "dropped_marks")]
    assert counts == [8, 2, 8]
    text = squeezed(run.text("report", script.path, "--requests"))
    for words in "2 unbalanced marks", "8 dropped marks", "an end: 8 requests":
        assert words in text


def test_tags_alone_rank_requests_and_give_no_latency(script, run):
    for number in range(20):
        script.run(1, "usual", tag=number)
    script.run(9, "heavy", tag=2**48 - 1)
    script.run(30, "other")
    document = run.json("report", script.write(EVERYTHING | TAGS), "--slowest=2")
    found = [(each["id"], each["latency_ns"], *verdict(each)) for each in document["requests"]]
    assert found == [(2**48 - 1, None, "cpu", "heavy"), (0, None, "unknown", None)]
    assert "9.000 ms in samples cpu in heavy" in squeezed(run.text("report", "--slowest=1"))


def test_samples_without_a_time_are_tied_by_their_tags(script, slowest):
    script.usual_requests()
    script.add(BEGIN, 2**60 + 5)
    for _ in range(20):
        script.now += 450 * US
        script.sample("other", flags=ROUGH_TIME, tag=6)
    script.add(END, 2**60 + 5)
    assert verdict(slowest(EVERYTHING | TAGS, has_time=0)) == ("unknown", None)
    script.run(9, "heavy", flags=ROUGH_TIME, tag=5)
    request = slowest(EVERYTHING | TAGS, has_time=0)
    assert (request["id"], *verdict(request)) == (2**60 + 5, "cpu", "heavy")


def test_a_function_has_no_more_time_than_its_request(script, slowest, run):
    script.usual_requests()
    script.request(1, (wait, script, 40 * US), (script.sample, "heavy"), (script.leave_cpu, 2))
    request = slowest()
    assert request["functions"] == [{"function": "heavy", "samples": 1, "extra_weight": 50 * US}]
    assert "+50.00 us in heavy" in squeezed(run.text("report", "--slowest=1"))


def test_a_function_of_the_kernel_is_never_blamed(script, slowest):
    script.usual_requests()
    # Nor is `light`, which only ran on both sides.
    script.request(
        1, (script.run, 1, "light"), (script.run, 9, KERNEL_ADDRESS), (script.run, 1, "light")
    )
    assert verdict(request := slowest()) == ("cpu", None)
    assert "do not say what entered" in request["doubt"]


@pytest.mark.parametrize(
    ("before", "after", "function"),
    [
        ((KERNEL_ADDRESS + 64, "heavy"), (KERNEL_ADDRESS + 64, "heavy"), "heavy"),
        ((KERNEL_ADDRESS, "heavy"), ("light",), "heavy"),
        (("heavy",), ("heavy",), "heavy"),
        ((KERNEL_ADDRESS, "heavy"), (KERNEL_ADDRESS, "other"), None),
        ((KERNEL_ADDRESS + 64, "light"), ("light",), None),
    ],
)
def test_the_kernels_samples_take_their_entry_from_neighbours(
    script, slowest, before, after, function
):
    script.run(1, KERNEL_ADDRESS, "heavy")
    script.usual_requests()
    script.request(
        1, (script.run, 1, *before), (script.run, 9, KERNEL_ADDRESS), (script.run, 1, *after)
    )
    assert verdict(slowest()) == ("cpu", function)


def test_no_entry_is_taken_from_another_request(script, slowest):
    script.usual_requests()
    script.request(2, (script.run, 1, KERNEL_ADDRESS, "heavy"))
    script.request(1, (script.run, 9, KERNEL_ADDRESS))
    script.request(3, (script.run, 1, KERNEL_ADDRESS, "heavy"))
    assert verdict(slowest()) == ("cpu", None)


def test_the_users_state_tells_tag_and_entry_and_is_no_sample(script, run):
    for number in range(20):
        script.run(1, "usual", tag=number)
    for _ in range(3):
        script.run(4, KERNEL_ADDRESS)
        script.sample(KERNEL_ADDRESS, "heavy", kind=USER_STATE, period=0, tag=77)
    script.run(4, KERNEL_ADDRESS)
    first = run.json("report", script.write(EVERYTHING | TAGS), "--slowest=1")["requests"][0]
    assert (first["id"], first["samples"], *verdict(first)) == (77, 8, "cpu", "heavy")


def test_the_kernels_samples_take_the_tag_that_both_neighbours_have(script, run):
    for number in range(20):
        script.run(1, "usual", tag=number)
    script.run(30, KERNEL_ADDRESS, "other")
    script.run(1, "usual", tag=77)
    script.run(9, KERNEL_ADDRESS, "heavy")
    script.run(1, "usual", tag=77)
    first, second = run.json("report", script.write(EVERYTHING | TAGS), "--slowest=2")["requests"]
    assert (first["id"], first["samples"], *verdict(first)) == (77, 11, "cpu", "heavy")
    assert second["samples"] == 1


def test_a_request_across_a_damaged_chunk_is_incomplete(script, run):
    script.usual_requests()
    script.add(BEGIN, 1)
    script.tid += 1
    script.add(BEGIN, 2)
    script.add(PAUSE, 2)
    for _ in range(200):
        script.run(1000, "usual")
        script.end_span()
        script.lines.append("\n")
    script.add(RESUME, 2)
    script.add(END, 2)
    script.tid -= 1
    script.add(END, 1)
    script.usual_requests()
    assert run.json("report", script.write(), "--slowest=1")["request_count"] == 82

    damaged = bytearray(script.path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    script.path.write_bytes(damaged)
    document = run.json("report", script.path, "--slowest=1")
    assert (document["request_count"], document["incomplete_requests"]) == (80, 2)
    assert "missing for the damaged parts" in " ".join(document["notes"])
    [row] = (document := run.json("report", script.path))["functions"]
    assert row["function"] == "usual"
    assert 100_000 < row["samples"] < 200_000
    assert document["recording"]["complete"] is False
