"""Metrics in reports: whose formulas they are, and how they add up over threads and ranks."""

import pytest
from region_files import SECOND, Column, Region, Thread, by_path, squeezed, write_process

GIGA = 10**9
OPERATIONS = Column("PAPI_FP_OPS")
TRAFFIC = [Column(f"memory_{way}_bytes", "B", flags=1) for way in ("read", "write")]
PRESETS = """tare-presets 1
[cpu any]
describe touch_rate [KiB/s] = Memory touched for the first time
touch_rate = 4 * faults / seconds
[cpu skylake]
mine = 2 * faults / cs
[cpu zen4]
mine = 3 * faults / cs
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "tare-output"


@pytest.fixture
def presets(tmp_path):
    path = tmp_path / "my.presets"
    path.write_text(PRESETS)
    return path


def values(row):
    return {name: metric["value"] for name, metric in row["metrics"].items()}


def kernel(gigaflops, seconds=1, span=(1, 9), traffic=()):
    totals = [seconds * SECOND, gigaflops * GIGA, *(part * GIGA for part in traffic)]
    return Thread([Region("kernel", 2, totals, span=span)], [OPERATIONS, *TRAFFIC[: len(traffic)]])


@pytest.mark.parametrize(
    ("threads", "rate", "status"),
    [
        pytest.param([kernel(2), kernel(6, 2)], 5, "exact", id="at once"),
        pytest.param([kernel(2, 1, (1, 2)), kernel(7, 2, (3, 5))], 3, "exact", id="in turn"),
        pytest.param([kernel(2, 1, (t, t + 1)) for t in (1, 1, 3, 3)], 4, "exact", id="waves"),
        pytest.param([kernel(2, 1, (t, t + 1.5)) for t in range(1, 9)], 4, "exact", id="relay"),
        pytest.param([kernel(2, span=None)] * 2, 4, "estimated", id="an older file"),
        pytest.param([kernel(2, 0)], None, "not counted", id="no time"),
    ],
)
def test_only_the_rates_of_threads_that_ran_at_once_add_up(run, folder, threads, rate, status):
    write_process(folder, *threads, cpu="")
    found = run.json("report")["regions"][0]["metrics"]["gflops"]
    assert (found["value"], found["status"]) == (pytest.approx(rate), status)


def test_ranks_add_up_whatever_their_clocks_say_and_runs_do_not(run, folder):
    for name, start in (("first", 100), ("second", 500)):
        for rank in range(2):
            span = (start + 50 * rank, start + 50 * rank + 2)
            write_process(folder, kernel(1 + rank), rank=rank, run=name, host=f"n{rank}", span=span)
    for words in ([], ["--run", "all"]):
        rows = run.csv("report", "--by", "rank", *words)
        assert [float(row["metrics_gflops_value"]) for row in rows] == pytest.approx([1, 2])
        assert values(run.json("report", *words)["regions"][0]) == {"gflops": pytest.approx(3)}


@pytest.mark.parametrize("words", [[], ["-M", "gflops = PAPI_FP_OPS / 1000000000 / seconds"]])
def test_a_rate_needs_no_count_from_the_first_rank(run, folder, words):
    write_process(folder, Thread([Region("serve", 1, [SECOND])], []), rank=0)
    for rank in (1, 2):
        write_process(folder, kernel(rank), rank=rank)
    region = by_path(run.json("report", "--by", "rank", *words))["kernel"]
    rates = [values(row)["gflops"] for row in (region, *region["members"])]
    assert rates == pytest.approx([3, 1, 2])


def test_a_rate_may_be_made_up_after_the_run(run, folder):
    for rank, faults in enumerate((10, 30)):
        thread = Thread([Region("a", 1, [2 * SECOND, faults])], [Column("page-faults")])
        write_process(folder, thread, rank=rank)
    document = run.json("report", "-M", "pace = faults / seconds")
    assert values(document["regions"][0]) == {"pace": pytest.approx(20)}


def test_a_machines_traffic_is_not_multiplied_by_its_threads(run, folder):
    for rank in range(2):
        write_process(folder, *[kernel(5, 2, traffic=(30, 10))] * 4, rank=rank, host=f"n{rank}")
    each = {"gflops": 10, "memory_bandwidth": 20, "operational_intensity": 0.5}
    region = run.json("report", "-M", "roofline", "--by", "rank")["regions"][0]
    assert values(region) == pytest.approx(each | {"gflops": 20, "memory_bandwidth": 40})
    assert values(region["members"][0]) == pytest.approx(each)
    thread = run.json("report", "-M", "roofline", "--by", "thread")["regions"][0]["members"][0]
    assert values(thread) == pytest.approx(each | {"gflops": 2.5, "operational_intensity": None})


def test_there_is_no_intensity_if_threads_took_turns(run, folder):
    write_process(folder, *(kernel(5, 1, (t, t + 1), (30, 10)) for t in (1, 3)), cpu="")
    assert values(run.json("report")["regions"][0])["operational_intensity"] is None


def test_a_ratio_of_times_is_one_of_sums(run, folder):
    clock = [Column("task-clock", "ns")]
    write_process(folder, *(Thread([Region("a", 1, [ns, 50])], clock) for ns in (100, 300)))
    document = run.json("report")
    assert values(document["regions"][0]) == {"cpu_use": 25}
    keys = ("name", "unit", "numerator", "denominator")
    assert [document["metrics"][0][key] for key in keys] == [
        "cpu_use",
        "%",
        "task-clock",
        "elapsed",
    ]


def test_a_missing_metric_names_the_events_to_add(run, folder):
    write_process(folder, kernel(2))
    text = squeezed(run.text("report", "-M", "roofline"))
    assert "kernel 2 2.00 n/a n/a" in text
    assert "Add these to `tare run -e`: memory_bytes" in text
    assert 'Did you mean "flops"?' in run("report", "-M", "flps", status=2).stderr
    assert "cannot work out" in run("report", "-M", "x = (cs", status=2).stderr


@pytest.mark.parametrize(
    ("cpus", "value"),
    [(["GenuineIntel-6-55"], 4), (["zen4"], 6), (["skx", "zen4"], None), (["new"], None)],
)
def test_the_formula_is_that_of_the_cpu_that_counted(run, folder, presets, cpus, value):
    for cpu in cpus:
        thread = Thread([Region("a", 1, [9, 10, 5])], [Column("page-faults"), Column("cs")])
        write_process(folder, thread, cpu=cpu)
    document = run.json("report", "-M", "mine", TARE_PRESETS=str(presets), TARE_CPU="skx")
    assert values(document["regions"][0]) == {"mine": value}


@pytest.mark.parametrize("option", ["-e", "-M"])
def test_a_users_metric_outlasts_its_preset_file(run, marked, presets, option):
    words = ["--no-report", option, "touch_rate", marked, "+a", "touch=500", "-a"]
    assert run("run", *words, TARE_PRESETS=str(presets)).stderr == ""
    presets.unlink()
    for words in ([], ["-M", "touch_rate"], ["-e", "touch_rate"]):
        document = run.json("report", *words, TARE_PRESETS=str(presets))
        (region,) = document["regions"]
        faults, ns = (region["values"][event]["net"] for event in ("faults", "elapsed"))
        assert faults >= 500
        assert values(region) == {"touch_rate": pytest.approx(4 * faults * SECOND / ns)}
        assert document["metrics"][0]["unit"] == "KiB/s"


def test_the_events_of_a_metric_are_counted_once_after_those_listed(run, marked):
    events = "per_fault = task-clock / faults, cpu_use, page-faults"
    (region,) = run.json("run", "-e", events, "--", marked, "+a", "touch=500", "-a")["regions"]
    assert list(region["values"]) == ["elapsed", "page-faults", "task-clock"]
    ns, faults = (region["values"][event]["net"] for event in ("task-clock", "page-faults"))
    assert values(region)["per_fault"] == pytest.approx(ns / faults)


def test_flat_counts_a_name_inside_itself_once(run, folder):
    inner = Region("f", 4, [30], [Region("g", 1, [5])])
    outer = Region("f", 2, [100], [Region("g", 1, [50], [inner])])
    write_process(folder, Thread([outer, Region("h", 0, [0], [Region("f", 1, [7])], open=True)]))
    rows = by_path(run.json("report", "--flat"))
    found = {
        name: (row["calls"], *map(row["values"]["elapsed"].get, ("net", "net_exclusive")))
        for name, row in rows.items()
    }
    assert found == {"f": (7, 107, 82), "g": (2, 50, 25), "h": (0, None, None)}


def test_the_imbalance_names_the_thread_whose_path_differs(run, folder):
    def work(ns):
        return Region("kernel", 1, [ns], [Region("part", 1, [ns // 2])])

    write_process(
        folder, Thread([Region("step", 1, [500], [work(400)])]), *[Thread([work(100)])] * 3
    )
    for words in ([], ["--flat"]):
        rows = run.json("report", "--by", "thread", *words)["regions"]
        spreads = [row["spread"]["elapsed"] for row in rows if row["region"] != "step"]
        found = {(s["members"], round(s["imbalance"], 2), s["max_in"]["tid"] % 10) for s in spreads}
        assert found == {(4, 2.29, 0)}
    assert "--flat merges them" in squeezed(run.text("report", "--by", "thread"))


def test_a_worker_counts_in_nothing_that_it_borrowed(run, folder):
    work = [Region("kernel", 1, [80], sent=1000)]
    worker = Thread([Region("step", 0, [0], work, borrowed=True)])
    write_process(folder, Thread([Region("step", 1, [100], work)]), worker, cpu="")
    for words in ([], ["--flat"]):
        rows = {
            row["region"]: row for row in run.json("report", "--by", "thread", *words)["regions"]
        }
        step, elapsed = rows["step"], rows["step"]["values"]["elapsed"]
        assert (step["threads"], len(step["members"]), rows["kernel"]["threads"]) == (1, 1, 2)
        assert (elapsed["net"], elapsed["net_exclusive"], elapsed["status"]) == (100, 20, "exact")
        assert (step["bytes"], rows["kernel"]["bytes"]) == (0, 2000)
    assert "bytes sent calls total per call step 1 kernel 2 2,000 1,000" in squeezed(
        run.text("report")
    )


def team_member(work, waited, gigaflops=0, traffic=(), is_starter=False, **step):
    """A thread in step/omp/loop, which waits at the loop's end. Times are in seconds."""

    def totals(seconds, operations):
        return [seconds * SECOND, operations * GIGA, *(part * GIGA for part in traffic)]

    barrier = Region("omp barrier", 1, totals(waited, 0), span=(2, 9))
    loop = Region("loop", 1, totals(work + waited, gigaflops), [barrier], span=(1, 9))
    region = Region("omp f a.c:1", 1, loop.totals, [loop], span=(1, 9))
    if is_starter:
        outer = Region("step", 1, totals(8, gigaflops), [region], span=(1, 9), **step)
    else:
        outer = Region("step", 0, [0] * len(loop.totals), [region], borrowed=True)
    return Thread([outer], [OPERATIONS, *TRAFFIC[: len(traffic)]])


@pytest.mark.parametrize("words", [[], ["--flat"]])
def test_the_imbalance_names_the_thread_that_the_team_waited_for(run, folder, words):
    team = [team_member(1, 4, is_starter=True), team_member(4, 0), team_member(1, 3)]
    write_process(folder, *team, cpu="")
    rows = run.json("report", "--by", "thread", *words)["regions"]
    spreads = {row["region"]: row["spread"]["elapsed"] for row in rows}
    for name in ("omp f a.c:1", "loop"):
        assert (spreads[name]["imbalance"], spreads[name]["max_in"]["tid"] % 10) == (2, 1)
    assert spreads["step"]["max"] == 8 * SECOND
    assert "leaves out the waits" in squeezed(run.text("report", "--by", "thread", *words))


@pytest.mark.parametrize("words", [[], ["--flat"]])
def test_a_regions_metrics_include_the_workers_under_it(run, folder, words):
    for rank in range(2):
        team = [team_member(4, 0, 8, (48, 16), is_starter=n == 1) for n in range(4)]
        write_process(folder, *team, rank=rank, host=f"n{rank}")
    each = {"gflops": 4, "memory_bandwidth": 8, "operational_intensity": 0.5}

    def step(by):
        return by_path(run.json("report", "-M", "roofline", "--by", by, *words))["step"]

    assert values(step("rank")) == pytest.approx(each | {"gflops": 8, "memory_bandwidth": 16})
    assert values(step("rank")["members"][1]) == pytest.approx(each)
    own = each | {"gflops": 1, "operational_intensity": None}
    assert values(step("thread")["members"][0]) == pytest.approx(own)
    assert 'Workers ran under "step"' in squeezed(run.text("report"))


@pytest.mark.parametrize("doubt", [{"abandoned": 1}, {"borrowed": True}])
def test_there_is_no_rate_if_the_workers_counts_fit_no_time(run, folder, doubt):
    write_process(folder, team_member(4, 0, 8, (), True, **doubt), team_member(4, 0, 8), cpu="")
    rows = by_path(run.json("report"))
    assert values(rows["step"]) == {"gflops": None}
    assert values(rows["step/omp f a.c:1"]) == {"gflops": pytest.approx(4)}


def mpi_rank(waited):
    wait = Region("MPI_Wait", 3, [int(waited * SECOND)], [Region("MPI_Test", 1, [99])])
    start, end = (Region(name, 1, [SECOND]) for name in ("MPI_Init", "MPI_Finalize"))
    return Thread([start, Region("solve", 1, [10 * SECOND], [wait]), end])


def test_each_rank_has_its_share_of_time_in_mpi(run, folder):
    helper = Thread([Region("MPI_Recv", 1, [9 * SECOND])])
    write_process(folder, mpi_rank(2), rank=0, span=(1, 13))
    write_process(folder, mpi_rank(5), helper, rank=1, span=(1, 13))
    write_process(folder, mpi_rank(5), rank=2, span=(1, 0))
    found = [(rank["share"], rank["status"]) for rank in run.json("report")["mpi"]["ranks"]]
    assert found == [(0.2, "exact"), (0.9, "estimated"), (None, "not counted")]
    assert "rank 0 2.000 s 10.00 s 20.0% 2.000 s" in squeezed(run.text("report"))


def test_many_ranks_give_the_quartiles_of_their_time_in_mpi(run, folder):
    for rank in range(41):
        write_process(folder, mpi_rank(rank / 5), rank=rank, span=(1, 13))
    text = squeezed(run.text("report"))
    for row in ("least: rank 0 0 ns", "median: rank 20 4.000 s", "41 ranks 164.0 s 410.0 s 40.0%"):
        assert row in text
