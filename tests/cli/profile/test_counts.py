"""Exact counts for each request, and the causes that they decide."""

import pytest
from recordings import BEGIN, COUNTS, END, MISSING, MS, NO_STREAMS, PAUSE, RESUME, US
from region_files import squeezed

# A usual request runs for 10 us at 3 GHz.
USUAL = 60_000, 30_000, 5
IN_USER_MODE = "instructions\ncycles\ncache-misses"
IN_BOTH_MODES = "instructions:uk\ncpu/cpu-cycles/uk\ncache-misses:uk"


@pytest.fixture
def judge(script, run):
    def report(counts, *steps, counted=IN_USER_MODE, in_gap=False):
        script.usual_requests(counts=USUAL[: len(counts)])
        script.end_span()
        script.request(1, *steps or [(script.spend, 90 * US)], counts=counts)
        script.end_span(*[NO_STREAMS] * in_gap)
        return run.json("report", script.write(counted=counted), "--slowest=1")["requests"][0]

    return report


@pytest.mark.parametrize("in_gap", [False, True])
@pytest.mark.parametrize(
    ("counts", "cause", "rose"),
    [
        ((60_000, 300_000, 900), "stalled", ["cycles", "cache-misses"]),
        ((70_000, 300_000, 5), "stalled", ["instructions", "cycles"]),
        ((600_000, 300_000, 5), "cpu", ["instructions", "cycles"]),
        ((150_000, 300_000, 900), "cpu", ["instructions", "cycles", "cache-misses"]),
        ((60_000, 31_000, 5), "unknown", []),
        ((MISSING, 300_000, 5), "unknown", ["cycles"]),
    ],
)
def test_counts_tell_work_from_a_stall_without_samples(judge, counts, cause, rose, in_gap):
    request = judge(counts, in_gap=in_gap)
    assert (request["cause"], request["rose"], request["samples"]) == (cause, rose, 0)


def test_counts_are_shown_beside_the_usual_ones(judge, run):
    request = judge((60_000, 300_000, MISSING))
    assert request["counts"] == {"instructions": 60_000, "cycles": 300_000, "cache-misses": None}
    assert tuple(request["usual_counts"].values()) == USUAL
    text = squeezed(run.text("report", "--slowest=1"))
    assert "100.0 us stalled about the usual work, with more cycles" in text
    assert "60,000 60,000 instructions 300,000 30,000 cycles (rose) n/a 5 cache-misses" in text
    assert "user mode alone" in text


def test_a_stall_has_its_function_if_samples_show_one(script, judge):
    request = judge((60_000, 27_030_000, 5), (script.run, 9, "heavy"))
    assert (request["cause"], request["function"]) == ("stalled", "heavy")


@pytest.mark.parametrize(
    ("counted", "counts", "cause", "doubt"),
    [
        (IN_USER_MODE, USUAL, "unknown", "user mode alone"),
        (IN_BOTH_MODES, USUAL, "stalled", None),
        ("instructions", USUAL[:1], "unknown", "count cycles too"),
        ("instructions\ncycles:uk", (60_000, 300_000), "unknown", "count cycles too"),
        ("INST_RETIRED:ANY_P:u=1:k=1", USUAL[:1], "stalled", None),
        ("PAPI_TOT_INS", (600_000,), "cpu", "too few samples"),
        ("instructions:uk\ncycles:uk\npage-faults", (600_000, 300_000, 50), "unknown", "samples"),
    ],
)
def test_time_that_the_counts_do_not_cover_is_no_stall(judge, counted, counts, cause, doubt):
    request = judge(counts, counted=counted)
    assert request["cause"] == cause
    assert doubt in request["doubt"] if doubt else request["doubt"] is None


@pytest.mark.parametrize(("in_gap", "cause"), [(False, "blocked"), (True, "unknown")])
def test_cold_caches_after_a_wait_are_no_stall(script, judge, in_gap, cause):
    wait = (script.spend, 5 * MS) if in_gap else (script.leave_cpu, 5)
    request = judge((60_000, 300_000, 900), wait, (script.spend, 90 * US), in_gap=in_gap)
    assert request["cause"] == cause


def test_the_parts_of_a_paused_request_add_up_only_if_all_were_counted(script, run):
    for request_id in 1, 2:
        script.add(BEGIN, request_id)
        script.spend(US)
        script.add(PAUSE, request_id)
        script.add(COUNTS, 100)
        script.spend(US)
        script.add(RESUME, request_id)
        script.spend(US)
        if request_id == 1:
            script.add(COUNTS, 23)
        script.add(END, request_id)
        script.spend(US)
    requests = run.json("report", script.write(counted="instructions"), "--requests")["requests"]
    assert [row["counts"]["instructions"] for row in requests] == [123, None]
