"""Shares in recordings with gaps, the time that has no samples, and batches without a time."""

import json
import random

import pytest
from recordings import (
    ALL_STREAMS,
    BEGIN,
    END,
    EXEC,
    FAULT,
    IN,
    KERNEL,
    KERNEL_ADDRESS,
    LOST,
    MEMORY,
    MISSING,
    MS,
    NO_STREAMS,
    OUT,
    PAUSE,
    PID,
    PREEXISTING,
    RESUME,
    ROUGH_TIME,
    SAMPLE,
    SOURCE,
    SPAN,
    THROTTLE,
    USAGE,
    build_image,
    needs_perf,
    perf_functions,
)
from region_files import squeezed


def weights(document):
    return {row["function"]: row["weight"] for row in document["functions"]}


@pytest.fixture
def two_phases(script):
    """200 ms of `usual`, sampled throughout; then 300 ms of `heavy`, sampled for a tenth."""
    for _ in range(20):
        script.run(10, "usual", data=(0x1000, 0, 5))
        script.end_span()
    for burst in range(3):
        script.run(10, "heavy", data=(0x2000, 0, 5))
        script.sample("toucher", kind=FAULT, period=8)
        script.end_span()
        if burst < 2:
            script.gap(135)
    return script.write(KERNEL | MEMORY, total=500 * MS)


def test_a_gap_is_carried_by_the_samples_beside_it(two_phases, run):
    document = run.json("report", two_phases)
    assert weights(document) == {"heavy": 300 * MS, "usual": 200 * MS}
    assert [row["weight"] for row in document["lines"]] == [300 * MS, 200 * MS]
    assert [row["weight"] for row in document["data_lines"]] == [300 * MS, 200 * MS]
    recording = document["recording"]
    assert (recording["coverage"], recording["gaps"], recording["weight"]) == (0.46, 2, 500 * MS)
    assert (document["unsampled"], document["whole"]["weight"]) == (None, 500 * MS)
    text = squeezed(run.text("report", two_phases))
    assert "500.0 ms by the processes' clocks" in text
    assert "coverage 46.0% of CPU time, with 2 gaps" in text
    assert "Functions, estimated from bursts" in text
    assert "60.00% 30 program heavy" in text


def test_what_recording_added_to_a_burst_is_not_scaled_up(script, run):
    script.run(30, "usual")
    script.run(70, KERNEL_ADDRESS)
    script.end_span(cost_ns=50 * MS)
    script.gap(900)
    document = run.json("report", script.write(total=1000 * MS))
    assert weights(document)["usual"] == (30 + 900 * 30 // 50) * MS
    assert sum(weights(document).values()) == pytest.approx(1000 * MS, abs=100)
    assert "Recording took about 50% of the CPU time in the bursts" in "".join(document["notes"])


def test_page_faults_are_given_for_the_bursts_alone(two_phases, run):
    document = run.json("report", two_phases)
    assert (document["faults"][0]["weight"], document["faults_are_partial"]) == (24, True)
    assert "Page faults, estimated for only a part of the run" in run.text("report", two_phases)


def test_exports_are_scaled_and_say_so(two_phases, run):
    folded = run("report", two_phases, "--folded=-")
    assert folded.stdout == f"program;heavy {300 * MS}\nprogram;usual {200 * MS}\n"
    assert "for 46.0% of the CPU time" in squeezed(folded.stderr)
    events = json.loads(run("report", two_phases, "--perfetto=-").stdout)["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "not sampled"] == [135_000] * 2
    assert sum(event["args"]["weight"] for event in events if event["name"] == "heavy") == 300 * MS


@needs_perf
def test_perf_gets_the_scaled_periods(two_phases, run, tmp_path):
    run("report", two_phases, "--perf-data=perf.data")
    assert perf_functions(tmp_path / "perf.data") == {"heavy": 300 * MS, "usual": 200 * MS}


def test_the_two_sides_share_a_gap_by_their_cpu_time(script, run):
    script.run(30, "usual")
    script.end_span()
    script.gap(400)
    script.run(10, "heavy")
    script.end_span()
    assert weights(run.json("report", script.write())) == {"usual": 330 * MS, "heavy": 110 * MS}


def test_all_of_a_burst_stands_for_the_gaps_and_not_only_its_edges(script, run):
    for burst in range(5):
        for function in "usual", "heavy", "heavy", "heavy", "heavy", "usual":
            script.run(5, function)
            script.end_span()
        if burst < 4:
            script.gap(300)
    assert weights(run.json("report", script.write())) == {"heavy": 900 * MS, "usual": 450 * MS}


def test_small_periods_keep_their_sum(script, run):
    script.run(2000, "usual", period=1)
    script.end_span()
    script.gap(800)
    found = weights(run.json("report", script.write(event="page-faults")))
    assert found["usual"] == pytest.approx(2800, abs=70)


def test_coarse_cpu_times_do_not_inflate_the_total(script, run):
    cpu_ms = 0
    for _ in range(200):
        for milliseconds, streams in (3, ALL_STREAMS), (58, NO_STREAMS):
            ticks = (cpu_ms + milliseconds) // 10 - cpu_ms // 10
            cpu_ms += milliseconds
            if streams:
                script.run(milliseconds, "usual")
                script.end_span(cpu_ns=ticks * 10 * MS)
            else:
                script.gap(milliseconds, cpu_ns=ticks * 10 * MS)
    document = run.json("report", script.write())
    assert weights(document)["usual"] == pytest.approx(cpu_ms * MS, rel=0.05)
    assert document["unsampled"] is None


def test_a_gap_between_bursts_without_samples_is_unsampled(script, run):
    script.run(100, "usual")
    script.end_span()
    for _ in range(2):
        script.now += 20 * MS
        script.end_span()
        script.gap(130)
    document = run.json("report", script.write(0))
    assert weights(document) == {"usual": 100 * MS}
    assert document["unsampled"]["weight"] == 300 * MS
    assert "gaps with no samples beside them" in document["unsampled"]["causes"]


def test_the_tail_of_a_cut_recording_stands_for_itself(script, run):
    script.run(10, "usual")
    script.end_span()
    script.gap(90)
    script.run(7, "heavy")
    document = run.json("report", script.write(complete=0))
    assert weights(document) == {"usual": 100 * MS, "heavy": 7 * MS}
    assert document["unsampled"] is None


def test_a_process_that_began_in_a_gap_is_named(script, run, image):
    script.run(5, "usual")
    script.end_span()
    script.gap(10)
    script.pid = script.tid = PID + 7
    script.map(image, PREEXISTING)
    script.run(5, "heavy")
    script.end_span()
    assert weights(run.json("report", script.write())) == {"usual": 10 * MS, "heavy": 10 * MS}


def another_thread(script):
    script.tid += 1
    script.sample("usual", period=0)


@pytest.mark.parametrize(
    ("flags", "step", "cause"),
    [
        (0, lambda _: None, "time in the kernel"),
        (KERNEL, another_thread, "less than a period"),
        (KERNEL, lambda script: script.add(THROTTLE), "throttled"),
        (KERNEL, lambda script: script.add(LOST, 1, 9), "lost"),
    ],
)
def test_time_without_samples_has_a_row(script, run, flags, step, cause):
    script.run(15, "heavy")
    script.run(5, "light")
    step(script)
    document = run.json("report", script.write(flags, total=100 * MS))
    assert (document["unsampled"]["weight"], document["whole"]["weight"]) == (80 * MS, 100 * MS)
    [found] = document["unsampled"]["causes"]
    assert cause in found
    assert sum(weights(document).values()) == document["recording"]["weight"] == 20 * MS
    text = squeezed(run.text("report", script.path, "--limit=1"))
    assert "80.00% 0 [unsampled] 15.00% 15 program heavy Source lines" in text
    assert f"[any thread];[unsampled] {80 * MS}\n" in run("report", "--folded=-").stdout


def test_what_chance_explains_has_no_row(script, run):
    script.run(100, "heavy")
    assert run.json("report", script.write(total=102 * MS))["unsampled"] is None
    assert run.json("report", script.write(total=115 * MS, on_cpus=1))["unsampled"] is None
    assert run.json("report", script.write(total=115 * MS))["unsampled"]["weight"] == 15 * MS
    assert "[unsampled]" not in run.text("report", script.write(total=90 * MS))


def test_chance_in_bursts_on_whole_cpus_has_no_row(script, run):
    chance = random.Random(1)
    for _ in range(30):
        script.run(chance.randrange(2, 9), "usual")
        script.end_span(cpu_ns=5 * MS)
        script.gap(95)
    assert run.json("report", script.write(on_cpus=1))["unsampled"] is None


def test_the_whole_of_a_counted_event_is_named(script, run):
    script.run(100, "heavy", period=1000)
    document = run.json("report", script.write(0, "cycles", total=125_000))
    assert document["unsampled"]["weight"] == 25_000
    assert "shares of 125,000 events in user mode; the kernel's are not counted" in squeezed(
        run.text("report")
    )
    another_thread(script)
    document = run.json("report", script.write(0, "cycles", total=MISSING))
    assert (document["unsampled"], document["whole"]["weight"]) == (None, 100_000)
    assert "was not counted throughout" in " ".join(document["notes"])


def test_the_counter_is_scaled_as_the_samples_are(script, run):
    script.run(100, "usual", period=5000)
    script.end_span(events=500_000)
    script.run(100, "heavy", period=1000)
    script.end_span(events=100_000)
    script.gap(200)
    document = run.json("report", script.write(event="cache-misses", total=1_200_000))
    assert (weights(document)["heavy"], document["unsampled"]) == (300_000, None)


@pytest.fixture
def successor(tmp_path):
    return build_image(tmp_path, SOURCE.replace("heavy", "successor"), flags=["-fPIE", "-pie"])


@pytest.mark.parametrize("execs", [False, True])
@pytest.mark.parametrize("has_spans", [False, True])
def test_a_batch_is_not_given_to_the_next_mapping(script, run, successor, execs, has_spans):
    def drain(period):
        script.now += MS
        script.sample("heavy", period=period, flags=ROUGH_TIME)
        if has_spans:
            script.end_span()

    drain(1)
    script.now += MS
    if execs:
        script.add(EXEC, 0, "next")
    script.map(successor)
    for period in 10, 100, 1000:
        drain(period)
    document = run.json("report", script.write(has_time=0))
    # Without spans, a batch may have waited in the CPU through one more drain.
    unnamed = 10 if has_spans else 110
    address = hex(script.image["heavy"])
    assert weights(document) == {"heavy": 1, address: unnamed, "successor": 1110 - unnamed}
    assert "their addresses held other code" in " ".join(document["notes"])


def test_a_batch_is_named_if_its_address_kept_its_code(script, run, image, tmp_path):
    script.now += MS
    script.map(image)
    script.map(library := build_image(tmp_path, flags=["-shared"], bias=0x7F00_0000_0000))
    script.now += MS
    script.sample("heavy", period=1, flags=ROUGH_TIME)
    script.sample(library["light"], period=2, flags=ROUGH_TIME)
    assert weights(run.json("report", script.write(has_time=0))) == {"heavy": 1, "light": 2}


def test_a_late_sample_has_the_mapping_of_its_own_time(script, run, successor):
    script.now += MS
    script.map(successor)
    for _ in range(3):
        script.sample("heavy", period=1)
        script.lines.append("\n")
    script.now -= MS // 2
    script.sample("heavy", period=10)
    assert weights(run.json("report", script.write())) == {"heavy": 10, "successor": 3}


@needs_perf
def test_perf_is_not_led_to_name_such_a_batch(script, run, successor, tmp_path):
    script.now += MS
    script.map(successor)
    script.sample("heavy", flags=ROUGH_TIME)
    run("report", script.write(has_time=0), "--perf-data=perf.data")
    [name] = perf_functions(tmp_path / "perf.data")
    assert int(name, 16) == 0


def test_records_that_contradict_each_other_do_no_harm(script, run):
    chance = random.Random(1)
    numbers = [0, 1, 5, MS, 7 * MS, 2**40, 2**63, 2**64 - 1]
    start = list(script.lines)
    for attempt in range(20):
        script.lines = list(start)
        for _ in range(300):
            script.now = chance.choice([*numbers, *range(1, 9 * MS, MS // 4)])
            script.tid = PID + chance.randrange(2)
            some = [chance.choice(numbers) for _ in range(4)]
            kind = chance.choice([SAMPLE, OUT, IN, BEGIN, END, PAUSE, RESUME, SPAN, USAGE])
            if kind == SAMPLE:
                script.sample("heavy", period=some[0], flags=chance.choice([0, ROUGH_TIME]))
            elif kind == SPAN:
                script.add(SPAN, some[0], chance.randrange(32), *some[1:3], some[0])
            else:
                script.add(kind, *(some if kind == USAGE else [1]))
        script.write(event=chance.choice(["cycles", "cpu-clock"]), total=MS, complete=attempt % 2)
        assert "functions" in run.json("report", "--force", "--folded=a", "--perf-data=b")
        for request in run.json("report", "--requests", "--force", "--perfetto=c")["requests"]:
            assert request["latency_ns"] >= 0
