"""tare diff, on files whose totals are known."""

import random

import pytest
from region_files import Column, Region, Thread, by_path, squeezed, write_process

PAST_THRESHOLD, CANNOT_TELL = 3, 4


@pytest.fixture
def record(tmp_path):
    def write(folder, *regions, noise=0, **facts):
        thread = Thread(list(regions), [Column("instructions", noise=noise)])
        write_process(tmp_path / folder, thread, **facts)

    return write


def solve(instructions, calls=1, elapsed=500, inside=()):
    return Region("solve", calls, [elapsed, instructions], list(inside))


def test_paths_are_matched_and_their_changes_shown(run, record):
    record("a", Region("old", 1, [9, 5]), solve(1000))
    record("b", solve(1100, calls=2), Region("fresh", 1, [8, 7]))
    text = squeezed(run.text("diff", "a", "b"))
    assert "solve 1 2 1,000 1,100 +10.0% old 1 5 gone fresh 1 7 new" in text

    document = run.json("diff", "a", "b")
    assert (document["format"], document["version"], document["passed"]) == ("tare-diff", 1, None)
    solved, old = (by_path(document)[path]["values"]["instructions"] for path in ("solve", "old"))
    assert (solved["a"], solved["b"], solved["change"], solved["percent"]) == (1000, 1100, 100, 10)
    assert (old["b"], old["b_status"], old["percent"]) == (None, "absent", None)
    row = run.csv("diff", "b", "a")[0]
    assert (row["region"], row["calls_a"], row["instructions_change"]) == ("solve", "2", "-100")


@pytest.mark.parametrize(("other", "change"), [("Cycles:h", 100), ("cycles:H", None)])
def test_events_match_in_any_case_but_their_modifiers_do_not(run, tmp_path, other, change):
    write_process(tmp_path / "a", Thread([solve(1000)], [Column("cycles:h")]))
    write_process(tmp_path / "b", Thread([solve(1100)], [Column(other)]))
    assert by_path(run.json("diff", "a", "b"))["solve"]["values"]["cycles:h"]["change"] == change


@pytest.mark.parametrize(
    ("after", "threshold", "status"),
    [
        (1100, "10", 0),
        (1101, "10", PAST_THRESHOLD),
        (1101, " 10.0 % ", PAST_THRESHOLD),
        (1101, "Instructions = 10.2%", 0),
        (1101, "PAPI_TOT_INS=10", PAST_THRESHOLD),
        (1101, "instructions:u=10", PAST_THRESHOLD),
        (1001, "0", PAST_THRESHOLD),
        (10, "0", 0),
    ],
)
def test_a_rise_past_the_threshold_fails(run, record, after, threshold, status):
    record("a", solve(1000))
    record("b", solve(after))
    words = ["a", "b", "--threshold", threshold]
    text = run.text("diff", *words, status=status)
    assert ('instructions in "solve" rose' in text) == ("Passed" not in text) == bool(status)
    assert run.json("diff", *words, status=status)["passed"] == (status == 0)
    assert ("rose" in run("diff", "--csv", *words, status=status).stderr) == bool(status)


def test_an_events_own_threshold_wins(run, record):
    record("a", solve(1000))
    record("b", solve(1200))
    run("diff", "a", "b", "--threshold", "1", status=PAST_THRESHOLD)
    run("diff", "a", "b", "--threshold", "instructions=25", "--threshold", "1")


@pytest.mark.parametrize(
    ("recorded", "words", "judged"),
    [
        (["instructions"], [], ["instructions"]),
        (["instructions", "cs"], [], ["instructions", "cs"]),
        (["instructions", "cs"], ["-e", "elapsed,cs"], ["elapsed", "cs"]),
        (["task-clock", "context-switches"], [], ["task-clock"]),
        ([], [], ["elapsed"]),
    ],
)
def test_a_bare_threshold_judges_the_events_that_were_asked_for(
    run, tmp_path, recorded, words, judged
):
    for repeat in range(12):
        region = Region("solve", 1, [500] * (1 + len(recorded)))
        thread = Thread([region], [Column(name) for name in recorded])
        write_process(tmp_path / "a", thread, run=f"batch.r{repeat}")
    events = run.json("diff", "a", "a", "--threshold", "5", *words)["events"]
    assert [event["name"] for event in events if event["threshold"]] == judged


@pytest.fixture
def timed(tmp_path):
    """Writes a batch with these times, of a region whose 1,000 marks vary by 20 ns each."""

    def write(folder, times, batch="batch", mark_ns=50, start=0):
        elapsed = Column("elapsed", "ns", pair_cost=mark_ns)
        for repeat, ns in enumerate(times, 1):
            region = Region("step", 1000, [int(ns)] * 2)
            thread = Thread([region], [Column("task-clock", "ns", noise=20)], elapsed)
            span = (start + repeat, 999)
            write_process(tmp_path / folder, thread, run=f"{batch}.r{repeat}", span=span)

    return write


def times_around(ns, seed, count=20):
    draws = random.Random(seed)
    return [ns * draws.uniform(0.98, 1.02) for _ in range(count)]


@pytest.mark.parametrize("after", [50_000, 70_000, 87_640, 700_000])
def test_one_run_a_side_says_nothing_of_a_time(run, timed, after):
    timed("a", [70_000])
    timed("b", [after])
    words = ["a", "b", "--threshold", "task-clock=5%"]
    text = squeezed(run.text("diff", *words, status=CANNOT_TELL))
    assert "Passed" not in text
    assert "at least 3 more runs of each" in text
    document = run.json("diff", *words, status=CANNOT_TELL)
    assert (document["verdict"], document["passed"], document["more_runs"]) == ("unknown", False, 3)


@pytest.mark.parametrize(
    ("factor", "status"), [(0.8, 0), (1, 0), (1.05, CANNOT_TELL), (1.19, PAST_THRESHOLD)]
)
def test_repeats_give_a_verdict_on_a_time(run, timed, factor, status):
    timed("a", times_around(70_000, seed=1))
    timed("b", [*times_around(70_000 * factor, seed=2), 9_000_000])
    document = run.json("diff", "a", "b", "--threshold", "5%", status=status)
    assert (document["a"]["repeats"], document["b"]["repeats"]) == (20, 21)
    time = document["regions"][0]["values"]["task-clock"]
    assert time["percent_low"] < 100 * (factor - 1) < time["percent_high"] < time["percent_low"] + 5
    run.text("diff", "a", "b", "--threshold", "5%", status=status)


@pytest.mark.parametrize(("factor", "mark_ns"), [(1.19, 59), (1, 42)])
def test_a_change_in_the_machines_speed_is_not_taken_for_the_programs(run, timed, factor, mark_ns):
    timed("a", times_around(70_000, seed=1))
    timed("b", times_around(70_000 * factor, seed=2), mark_ns=mark_ns)
    text = run.text("diff", "a", "b", "--threshold", "5%", status=CANNOT_TELL)
    assert "`tare compare`" in squeezed(text)


def test_batches_are_chosen_as_runs_are(run, timed):
    for start, batch in enumerate(["one", "two", "three"]):
        timed("tare-output", [100, 200], batch=batch, start=10 * start)

    def compared(*words):
        document = run.json("diff", *words)
        return " ".join(document["a"]["runs"] + document["b"]["runs"])

    assert compared() == "two.r1 two.r2 three.r1 three.r2"
    assert compared("--run-b", "previous") == "one.r1 one.r2 two.r1 two.r2"
    assert compared("--run-a", "on", "--run-b", "two.r2") == "one.r1 one.r2 two.r2"


def test_tare_run_makes_the_repeats(run, marked):
    for folder, pages in (("a", 100), ("b", 119)):
        words = [marked, "+fill", f"touch={pages}", "-fill"]
        result = run("run", "-r", "6", "-e", "page-faults", "-o", folder, "--", *words)
        assert "the last repeat alone" in result.stderr
    document = run.json("diff", "a", "b", "--threshold", "faults=5", status=PAST_THRESHOLD)
    assert (document["a"]["repeats"], document["a"]["other_runs"]) == (6, [])
    assert document["regions"][0]["values"]["page-faults"]["change"] == pytest.approx(19, abs=2)


def test_a_repeat_that_fails_is_the_last(run, tmp_path):
    script = "echo >>runs; test $(wc -l <runs) -lt 3 || exit 7"
    result = run("run", "-r", "9", "--no-report", "--", "sh", "-c", script, status=7)
    assert "after run 3 of 9" in result.stderr
    assert (tmp_path / "runs").read_text() == "\n" * 3


@pytest.mark.parametrize(
    ("event", "after", "status"),
    [
        ("cpu_core/instructions/u", 7, PAST_THRESHOLD),
        ("BR_INST_RETIRED.ALL_BRANCHES", 5, 0),
        ("page-faults", 5, 0),
        ("page-faults", 6, CANNOT_TELL),
        ("page-faults", 9, PAST_THRESHOLD),
        ("instructions", (5, 0.5), CANNOT_TELL),
        ("instructions:k", 5, CANNOT_TELL),
        ("cycles", 5, CANNOT_TELL),
        ("branch-misses", 9, CANNOT_TELL),
        ("context-switches", 9, CANNOT_TELL),
    ],
)
def test_one_run_is_enough_only_for_a_count_that_repeats(run, tmp_path, event, after, status):
    write_process(tmp_path / "a", Thread([solve(5)], [Column(event)]))
    write_process(tmp_path / "b", Thread([solve(after)], [Column(event)]))
    run("diff", "a", "b", "--threshold", "5", status=status)


def test_a_path_that_one_side_lacks_is_named_as_unchecked(run, record):
    record("a", solve(1000))
    record("b", solve(1000), Region("fresh", 1, [8, 7]))
    assert 'Not checked: "fresh"' in run.text("diff", "a", "b", "--threshold", "5")


def test_a_rise_from_zero_fails(run, record):
    record("a", solve(0))
    record("b", solve(1))
    assert "from 0" in run.text("diff", "a", "b", "--threshold", "900", status=PAST_THRESHOLD)
    assert run.json("diff", "a", "b")["regions"][0]["values"]["instructions"]["percent"] is None


def test_a_change_within_the_noise_is_marked_and_does_not_pass(run, record):
    record("a", solve(1000, calls=10), noise=5)
    record("b", solve(1100, calls=10), noise=5)
    record("c", solve(1111, calls=10), noise=5)
    assert "?+10.0%" in run.text("diff", "a", "b", "--threshold", "1", status=CANNOT_TELL)
    run("diff", "a", "b", "--threshold", "20")
    run("diff", "a", "c", "--threshold", "1", status=PAST_THRESHOLD)


def test_a_count_that_is_missing_does_not_pass(run, record):
    record("a", solve(1000))
    record("b", solve(None))
    assert "solve 1 1 1,000 n/a n/a" in squeezed(run.text("diff", "a", "b"))
    text = run.text("diff", "a", "b", "--threshold", "5", status=CANNOT_TELL)
    assert 'instructions in "solve" cannot be checked' in text


def test_a_region_that_is_left_open_fails_only_if_it_used_to_end(run, record):
    record("ends", Region("main", 1, [900, 2000], [solve(1000)]))
    record("open", Region("main", 0, [0, 0], [solve(1000)], open=True))
    run("diff", "open", "open", "--threshold", "1")
    run("diff", "ends", "open", "--threshold", "1", status=CANNOT_TELL)


def test_runs_with_nothing_in_common_do_not_pass(run, record):
    record("a", solve(1000))
    record("b", Region("other", 1, [9, 9]))
    text = run.text("diff", "a", "b", "--threshold", "5", status=CANNOT_TELL)
    assert "no finished call path in common" in text


def test_per_call_and_exclusive_values(run, record):
    record("a", solve(1000, calls=1, inside=[Region("io", 1, [9, 200])]))
    record("b", solve(3000, calls=2, inside=[Region("io", 1, [9, 1400])]))

    def percent(*words):
        return run.json("diff", "a", "b", *words)["regions"][0]["values"]["instructions"]["percent"]

    assert (percent(), percent("--per-call"), percent("--exclusive")) == (200, 50, 100)
    assert percent("--per-call", "--exclusive") == 0


def test_one_folder_gives_its_last_two_runs(run, record):
    for start, name in enumerate(["first", "second", "third"], 1):
        record("tare-output", solve(100 * start), run=name, span=(start, 9))

    def compared(*words):
        document = run.json("diff", *words)
        return document["a"]["runs"] + document["b"]["runs"]

    assert compared() == compared("tare-output", "./tare-output/") == ["second", "third"]
    assert compared("--run-a", "first") == ["first", "third"]
    assert compared("--run-b", "second") == ["first", "second"]
    assert "no earlier run" in run("diff", "--run-b", "first", status=1).stderr


@pytest.mark.parametrize("options", [[], ["--exclusive"]])
def test_a_run_that_lost_records_passes_no_threshold(run, record, options):
    record("a", solve(1000))
    record("b", solve(380), unsaved=62)
    run("diff", "a", "b", "--threshold", "instructions=1%", *options, status=CANNOT_TELL)
    assert run.json("report", "b")["regions"][0]["values"]["instructions"]["status"] == "partial"


def test_what_makes_the_runs_unlike_is_noted(run, record, tmp_path):
    record("a", solve(1000), run="earlier")
    record("a", solve(1000), rank=0, span=(3, 4))
    record("a", solve(1000), rank=1, span=(3, 4))
    record("b", solve(1000), rank=0)
    (tmp_path / "b/lost.tare").touch()
    text = squeezed(run.text("diff", "a", "b"))
    assert "A sums 2 threads in 2 processes, and B 1 thread in 1 process." in text
    assert '"b/lost.tare" is empty' in text
    assert "Not included: 1 other run" in text


def test_fewer_processes_do_not_pass_for_an_improvement(run, record):
    record("a", solve(1000), rank=0)
    record("a", solve(1000), rank=1)
    record("b", solve(1500), rank=0)
    text = run.text("diff", "a", "b", "--threshold", "5", status=CANNOT_TELL)
    assert "B has fewer processes than A" in text
    record("c", solve(1000), rank=0)
    run("diff", "a", "c", "--threshold", "5", "--per-call")


def test_a_run_that_died_does_not_pass_for_an_improvement(run, record):
    start, died = Region("start", 1, [9, 5]), {"span": (1, 0)}
    record("a", start, solve(1000, calls=10))
    record("killed", start, solve(800, calls=4), **died)
    record("gave-up", start, Region("solve", 4, [500, 800], open=True))
    record("never-got-there", start, **died)
    for b in "killed", "gave-up", "never-got-there":
        text = squeezed(run.text("diff", "a", b, "--threshold", "5", status=CANNOT_TELL))
        assert 'B may have ended early, and finished fewer calls of "solve"' in text
    run("diff", "a", "killed", "--threshold", "5", "--per-call", status=PAST_THRESHOLD)
    run("diff", "a", "never-got-there", "--threshold", "5", "--per-call", status=CANNOT_TELL)

    record("did-less", start, solve(800, calls=4))
    record("did-all", start, solve(1000, calls=10), **died)
    for b in "did-less", "did-all":
        run("diff", "a", b, "--threshold", "5")


@pytest.mark.parametrize("threshold", ["", "-1", "five", "1,5", "nan", "1e3", "5%%", "cycles=1"])
def test_a_bad_threshold_is_refused(run, record, threshold):
    record("a", solve(1))
    assert run("diff", "a", "a", f"--threshold={threshold}", status=2).stdout == ""
