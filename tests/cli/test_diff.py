"""tare diff, on files whose totals are known."""

import pytest
from region_files import Column, Region, Thread, by_path, squeezed, write_process

PAST_THRESHOLD = 3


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
        (1101, "elapsed=0", 0),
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
    record("a", solve(1000, elapsed=500))
    record("b", solve(1000, elapsed=600))
    run("diff", "a", "b", "--threshold", "1", status=PAST_THRESHOLD)
    run("diff", "a", "b", "--threshold", "elapsed=25", "--threshold", "1")
    run("diff", "a", "b", "--threshold", "1", "-e", "instructions")


def test_a_rise_from_zero_fails(run, record):
    record("a", solve(0))
    record("b", solve(1))
    assert "from 0" in run.text("diff", "a", "b", "--threshold", "900", status=PAST_THRESHOLD)
    assert run.json("diff", "a", "b")["regions"][0]["values"]["instructions"]["percent"] is None


def test_a_change_within_the_noise_is_marked_and_passes(run, record):
    record("a", solve(1000, calls=10), noise=5)
    record("b", solve(1100, calls=10), noise=5)
    record("c", solve(1101, calls=10), noise=5)
    assert "?+10.0%" in run.text("diff", "a", "b", "--threshold", "1")
    run("diff", "a", "c", "--threshold", "1", status=PAST_THRESHOLD)


def test_a_count_that_is_missing_does_not_pass(run, record):
    record("a", solve(1000))
    record("b", solve(None))
    assert "solve 1 1 1,000 n/a n/a" in squeezed(run.text("diff", "a", "b"))
    text = run.text("diff", "a", "b", "--threshold", "5", status=PAST_THRESHOLD)
    assert 'instructions in "solve" cannot be checked' in text


def test_a_region_that_is_left_open_fails_only_if_it_used_to_end(run, record):
    record("ends", Region("main", 1, [900, 2000], [solve(1000)]))
    record("open", Region("main", 0, [0, 0], [solve(1000)], open=True))
    run("diff", "open", "open", "--threshold", "1")
    run("diff", "ends", "open", "--threshold", "1", status=PAST_THRESHOLD)


def test_runs_with_nothing_in_common_do_not_pass(run, record):
    record("a", solve(1000))
    record("b", Region("other", 1, [9, 9]))
    text = run.text("diff", "a", "b", "--threshold", "5", status=PAST_THRESHOLD)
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
    run("diff", "a", "b", "--threshold", "instructions=1%", *options, status=3)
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
    text = run.text("diff", "a", "b", "--threshold", "5", status=PAST_THRESHOLD)
    assert "B has fewer processes than A" in text
    record("c", solve(1000), rank=0)
    run("diff", "a", "c", "--threshold", "5", "--per-call")


@pytest.mark.parametrize("threshold", ["", "-1", "five", "1,5", "nan", "1e3", "5%%", "cycles=1"])
def test_a_bad_threshold_is_refused(run, record, threshold):
    record("a", solve(1))
    assert run("diff", "a", "a", f"--threshold={threshold}", status=2).stdout == ""
