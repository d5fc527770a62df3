"""tare report, on files whose totals are known."""

import os
import random
import re

import pytest
from region_files import (
    SECOND,
    Column,
    Region,
    Thread,
    by_path,
    calls_of,
    squeezed,
    write_process,
)

FAULTS = Column("page-faults")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "tare-output"


def one_region(name="work", calls=1, elapsed=1000):
    return Thread([Region(name, calls, [elapsed])])


def test_net_stands_beside_raw_inclusive_and_exclusive(run, folder):
    regions = [Region("outer", 2, [9000, 5000], [Region("inner", 100, [4000, 3000])])]
    write_process(folder, Thread(regions, [Column("instructions", own_cost=10, pair_cost=25)]))

    assert "outer 2 2,480 5,000 480 2,000 inner 100 2,000 3,000 2,000 3,000" in squeezed(
        run.text("report")
    )
    document = run.json("report")
    assert (document["format"], document["version"]) == ("tare-report", 1)
    assert by_path(document)["outer"]["values"]["instructions"] == {
        "net": 2480,
        "raw": 5000,
        "net_exclusive": 480,
        "raw_exclusive": 2000,
        "min": 2500,
        "max": 2500,
        "status": "exact",
        "exclusive_status": "exact",
        "coverage": 1,
        "noise": 0,
        "within_noise": False,
        "exclusive_within_noise": False,
    }
    outer, inner = run.csv("report")
    assert (inner["region"], inner["path"], inner["calls"]) == ("inner", "outer/inner", "100")
    assert (inner["parent"], inner["format_version"]) == (outer["id"], "1")
    assert (outer["instructions_net"], outer["instructions_raw_exclusive"]) == ("2480", "2000")


def test_ranks_merge_by_call_path_in_any_order(run, folder):
    generator, expected = random.Random(1), {}

    def random_regions(prefix, depth):
        regions = []
        for name in generator.sample("abcd", generator.randint(1, 3)) if depth else []:
            calls, faults = generator.randint(1, 9), generator.randint(0, 999)
            before = expected.get(prefix + name, (0, 0))
            expected[prefix + name] = (before[0] + calls, before[1] + faults)
            inside = random_regions(f"{prefix}{name}/", depth - 1)
            regions.append(Region(name, calls, [1000, faults], inside))
        return regions

    for rank in generator.sample(range(8), 8):
        threads = [Thread(random_regions("", 3), [FAULTS]) for _ in range(2)]
        write_process(folder, *threads, rank=rank)

    def totals(region):
        return region["calls"], region["values"]["page-faults"]["net"]

    assert {path: totals(row) for path, row in by_path(run.json("report")).items()} == expected
    for split in ("rank", "thread"):
        for path, region in by_path(run.json("report", "--by", split)).items():
            parts = [totals(member) for member in region["members"]]
            assert tuple(map(sum, zip(*parts, strict=True))) == expected[path]


def test_events_merge_by_name_and_count_once(run, folder):
    other = Column("cs")
    write_process(folder, Thread([Region("a", 1, [9, 1, 20])], [FAULTS, other]), rank=0)
    write_process(folder, Thread([Region("a", 1, [9, 300, 4, 4])], [other, FAULTS, FAULTS]), rank=1)
    values = run.json("report")["regions"][0]["values"]
    assert (values["page-faults"]["net"], values["cs"]["net"]) == (5, 320)


def test_a_scaled_event_is_given_in_its_unit(run, folder):
    for rank, scale in enumerate([0.5, 0.25]):
        energy = Column("energy", "Joules", scale=scale)
        write_process(folder, Thread([Region("a", 1, [9, 10])], [energy]), rank=rank)
    assert run.json("report")["regions"][0]["values"]["energy"]["net"] == 7.5
    assert "energy (Joules) calls net raw net raw a 2 7.5" in squeezed(run.text("report"))


def test_by_rank_shows_the_spread(run, folder):
    for rank, elapsed in enumerate([100, 100, 500, 100]):
        regions = [Region("work", 1, [elapsed])] + [Region("save", 1, [7])] * (rank == 0)
        write_process(folder, Thread(regions), rank=rank)
    text = squeezed(run.text("report", "--by", " Ranks"))
    assert "| rank 1 1 100 ns | rank 2 1 500 ns" in text
    assert "work 4 100 ns 200 ns 500 ns 2.50 rank 2 save 1/4 7 ns" in text
    spread = run.json("report", "--by", "rank")["regions"][0]["spread"]["elapsed"]
    assert (spread["imbalance"], spread["max_in"]["rank"]) == (2.5, 2)
    assert spread["deviation"] == pytest.approx(173.205, abs=0.001)
    rows = run.csv("report", "--by", "rank")
    assert [(row["rank"], row["elapsed_net"]) for row in rows if row["region"] == "work"] == [
        ("0", "100"),
        ("1", "100"),
        ("2", "500"),
        ("3", "100"),
    ]


def test_many_ranks_are_summed_up_and_not_listed(run, folder):
    for rank in range(40):
        write_process(folder, one_region(elapsed=100 + rank), rank=rank)
    text = run.text("report", "--by", "rank")
    assert "| 40 ranks: see --csv" in text
    assert re.findall(r"rank \d+", text) == ["rank 39"]


def test_what_was_not_counted_is_never_zero(run, folder):
    columns = [Column("cycles", cause="there is no PMU"), Column("instructions")]
    write_process(folder, Thread([Region("a", 1, [90, 50], [Region("b", 1, [9, None])])], columns))
    text = squeezed(run.text("report"))
    assert "a 1 50 50 n/a n/a b 1 n/a n/a n/a n/a" in text
    assert '"cycles" was not counted: there is no PMU' in text
    document = run.json("report")
    assert document["metrics"] == []
    for value in map(by_path(document)["a/b"]["values"].get, ["cycles", "instructions"]):
        assert [value[key] for key in ("net", "raw", "min", "max")] == [None] * 4
        assert (value["status"], value["coverage"]) == ("not counted", 0)
    assert [row["instructions_net"] for row in run.csv("report")] == ["50", ""]
    assert "there is no PMU" in run("report", "--csv").stderr


def test_a_sum_that_lacks_some_threads_is_a_lower_bound(run, folder):
    both = [Column("cycles"), Column("instructions")]
    write_process(folder, Thread([Region("a", 1, [100, 40, 80])], both), rank=0)
    write_process(folder, Thread([Region("a", 1, [300, 40])], both[:1]), rank=1)
    text = squeezed(run.text("report"))
    assert "a 2 >80 >80 >80 >80 25%" in text
    assert '"instructions" was not asked for in 1 of 2 threads' in text
    region = run.json("report")["regions"][0]
    assert region["values"]["instructions"]["status"] == "partial"
    assert region["metrics"]["ipc"]["value"] is None


def test_a_sum_that_overflows_is_a_lower_bound(run, folder):
    for rank in range(3):
        write_process(folder, Thread([Region("a", 1, [9, 2**62])], [FAULTS]), rank=rank)
    value = run.json("report")["regions"][0]["values"]["page-faults"]
    assert (value["net"], value["status"]) == (2**63 - 1, "partial")


def test_estimates_are_marked_with_their_coverage(run, folder):
    columns = [Column("cycles"), Column("instructions")]
    write_process(folder, Thread([Region("a", 1, [100, (400, 0.25), 800])], columns))
    assert "a 1 ~400 ~400 ~400 ~400 25%" in squeezed(run.text("report"))
    assert "a 1 100 ns ~400 25% 800 ~2.00" in squeezed(run.text("report", "--brief"))
    region = run.json("report")["regions"][0]
    assert region["values"]["cycles"]["coverage"] == 0.25
    assert region["metrics"]["ipc"] == {"value": 2, "status": "estimated", "within_noise": False}


def test_values_within_their_noise_are_marked(run, folder):
    columns = [Column("cycles", own_cost=30, noise=2), Column("instructions")]
    regions = [Region("long", 100, [99, 3201, 10]), Region("short", 100, [9, 3150, 10])]
    write_process(folder, Thread(regions, columns))
    text = squeezed(run.text("report"))
    assert "long 100 201 3,201 201 3,201 short 100 ?150 3,150 ?150 3,150" in text
    assert "? within the noise" in text
    short = by_path(run.json("report"))["short"]
    assert short["values"]["cycles"]["within_noise"]
    assert short["metrics"]["ipc"]["value"] is None


@pytest.mark.parametrize(
    ("events", "metrics"),
    [
        (["instructions", "cycles"], {"ipc": 0.25}),
        (["PAPI_TOT_INS", "PAPI_TOT_CYC"], {"ipc": 0.25}),
        (["Instructions:u", "cpu_cycles"], {"ipc": 0.25}),
        (["instructions:k", "cycles:k"], {"ipc:k": 0.25}),
        (["instructions:k", "cycles"], {}),
        (["branch-misses", "branches"], {"branch_miss_ratio": 25}),
        (["L1-dcache-load-misses", "L1-dcache-loads"], {"l1d_load_miss_ratio": 25}),
        (["cache-misses", "branches"], {}),
    ],
)
def test_metrics_come_from_events_that_belong_together(run, folder, events, metrics):
    write_process(folder, Thread([Region("a", 1, [9, 100, 400])], list(map(Column, events))))
    found = run.json("report")["regions"][0]["metrics"]
    assert {name: metric["value"] for name, metric in found.items()} == metrics


def test_mistakes_are_named(run, folder):
    inside = [Region("forgotten", 0, [0], abandoned=3), Region("fine", 5, [500])]
    thread = Thread(
        [Region("main", 0, [0], inside, open=True)], unmatched={"slove": 2}, dropped=(7, 8, 9)
    )
    write_process(folder, thread, rank=2, span=(1, 0), unsaved=4)
    text = squeezed(run.text("report"))
    for expected in [
        "main 0 n/a n/a n/a n/a fine 5 >500 ns",
        '2 ends of "slove" matched no open region.',
        '"main/forgotten" was left open when a region around it or its thread ended. '
        "Not included: 3 calls.",
        '"main" is still open in 1 thread.',
        "Dropped 7 calls: regions nest at most 4,096 levels deep.",
        "Dropped 8 calls: a name was null or longer than 4,096 bytes.",
        "Dropped 9 calls:",
        "Lost 4 records",
        "on node (rank 2) left no record of its end",
        "There is no file from ranks 0-1.",
    ]:
        assert expected in text
    document = run.json("report")
    assert document["unmatched_ends"] == [{"region": "slove", "inside": None, "count": 2}]
    assert document["dropped"] == {"too_deep": 7, "too_long": 8, "too_many": 9, "unsaved": 4}


HOSTILE = [
    b"\x1b[2J\x07",
    b"\xc2\x9b2J",
    b'say "hi", twice',
    b"two\r\nlines",
    b"=cmd|' /C calc'!A0",
    b" +1",
    b"-1",
    b"@SUM(A1)",
    b"\t=1",
    b"a;=1",
    b"back\\slash {} %s",
    b"",
    "größe 計測".encode(),
    "a\u202eb".encode(),
    b"\xff\xfe",
    b"\xfe\xff",
    bytes(range(1, 256)),
    b"x" * 4096,
]


@pytest.mark.parametrize("command", ["report", "diff"])
def test_any_bytes_stay_text(run, folder, command):
    nasty = "=\x1b[2J\n"
    columns = [Column(nasty, nasty), Column("x" + nasty, cause=nasty)]
    regions = [Region(name, 1 + i, [1000 - i, 1]) for i, name in enumerate(HOSTILE)]
    for start in (1, 3):
        thread = Thread(regions, columns, unmatched=dict.fromkeys(HOSTILE, 1))
        write_process(
            folder, thread, host=nasty, command=nasty, run=f"{nasty}{start}", span=(start, 9)
        )
    (folder / nasty).touch()

    split = ["--by", "thread"] if command == "report" else []
    for words in ([], ["--json"], ["--csv"], split, [*split, "--csv"]):
        result = run(command, *words)
        assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]", result.stdout + result.stderr)
    assert r"\x1b[2J\x07" in run.text(command)

    regions = run.json(command)["regions"]
    names = [bytes.fromhex(r.get("region_hex", "")) or r["region"].encode() for r in regions]
    assert names == HOSTILE

    rows = run.csv(command, *split)
    assert [row.get("calls", row.get("calls_a")) for row in rows] == [
        str(1 + i) for i in range(len(HOSTILE))
    ]
    assert (rows[2]["region"], rows[12]["region"]) == ('say "hi", twice', "größe 計測")
    for cell in [*rows[0], *(cell for row in rows for cell in row.values())]:
        assert not cell.lstrip().startswith(tuple("=+-@"))


def test_wide_content_keeps_to_80_columns(run, folder):
    columns = [Column(f"a_rather_long_vendor_event.name_{i}" * i) for i in range(1, 7)]
    totals = [10**18] + [(9_999_999, 0.5)] * 6
    region = Region("leaf", 9_999_999, totals)
    for depth in range(12):
        region = Region("n" * (10 * depth + 1), 9_999_999, totals, [region])
    for rank in (99_998, 99_999):
        write_process(folder, Thread([region], columns), rank=rank, command="./a " + "b" * 400)
    for words in ([], ["--brief"], ["--by", "thread"]):
        assert "[12] leaf" in run.text("report", *words)


def test_deep_recursion_keeps_the_output_in_proportion(run, folder):
    region = Region("r" * 1000, 1, [10**6])
    for _ in range(4095):
        region = Region("r" * 1000, 1, [10**6], [region])
    write_process(folder, Thread([region, Region("small", 1, [5])]))
    text = run.text("report")
    assert "small" in text
    assert "100 of 4,097 call paths" in text
    assert len(run("report", "--csv").stdout) < 4097 * 2500
    assert run.json("report")["regions"][4095]["depth"] == 4095


def test_a_limit_keeps_the_longest_paths_with_their_parents(run, folder):
    inside = [Region(f"n{i}", 1, [i]) for i in range(1, 300)]
    write_process(folder, Thread([Region("main", 0, [0], inside, open=True), Region("z", 1, [9])]))
    assert re.findall(r"^ +(main|n\d+|z) ", run.text("report", "--limit", "3"), re.M) == [
        "main",
        "n299",
        "n298",
    ]
    assert len(re.findall(r"^ +n\d+ ", run.text("report", "--limit", "0"), re.M)) == 299
    assert len(run.csv("report", "--limit", "3")) == 301


def test_damaged_and_foreign_files_are_named_and_skipped(run, folder):
    good = write_process(folder, one_region(calls=7))
    data = good.read_bytes()
    (folder / "cut.tare").write_bytes(data[:-100])
    (folder / "empty.tare").touch()
    (folder / "garbled.tare").write_bytes(data[:768] + b"\xff" * (len(data) - 768))
    (folder / "later.tare").write_bytes(data[:8] + b"\x63" + data[9:])
    (folder / "notes.txt").write_text("hello")
    (folder / "twin.tare").write_bytes(data)
    (folder / "folder.tare").mkdir()
    (folder / "link.tare").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.tare")
    skipped = {f"tare-output/{path.name}" for path in folder.iterdir() if path != good}

    document = run.json("report")
    assert calls_of(document) == {"work": 7}
    assert {entry["file"] for entry in document["skipped"]} == skipped
    for text in (run.text("report"), run("report", "--csv").stderr):
        assert all(text.count(f'"{name}"') == 1 for name in skipped)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tare.rec", b"", "empty"),
        ("tare.rec", b"\x89TAR", "recording"),
        ("tare.rec", b"some text, and no samples", "recording"),
        ("tare.rec", None, "No such file"),
        ("saved", b"", "empty"),
    ],
)
def test_a_bad_file_is_not_taken_for_one_of_regions(run, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    message = run("report", name, status=1).stderr
    assert name in message
    assert cause in message
    assert "region" not in message


def test_changed_bytes_never_crash_it(run, folder):
    regions = [Region("a", 2, [900, 50], [Region("b", 3, [90, (9, 0.5)])])]
    data = write_process(folder, Thread(regions, [Column("task-clock", "ns")])).read_bytes()
    generator = random.Random(2)
    for i in range(400):
        changed = bytearray(data)
        changed[64:68] = i.to_bytes(4, "little")
        for _ in range(3):
            at = generator.choice([*range(24, 64, 8), *range(768, len(data), 8)])
            word = generator.choice([b"\xff" * 8, b"\xff" * 7 + b"\x7f", generator.randbytes(8)])
            changed[at : at + 8] = word
        (folder / f"changed-{i}.tare").write_bytes(changed)
    run.text("report", "--run", "all", "--by", "thread")
    document = run.json("report", "--run", "all", "--by", "thread")
    assert len(document["processes"]) + len(document["skipped"]) == 401
    assert all(region["calls"] >= 0 for region in document["regions"])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["nowhere"], 1, 'cannot read "nowhere": No such file or directory.'),
        (["."], 1, 'Skipped "./tare-output"'),
        (["--run", "x"], 1, 'holds no run "x"'),
        (["--run", "previous"], 1, "holds only one run"),
        (["--by", "core"], 2, '--by takes thread, process or rank, not "core".'),
        (["--json", "--csv"], 2, "cannot be used together"),
        (["-e", "elapsd"], 2, '"elapsd" was not measured. Did you mean "elapsed"?'),
    ],
)
def test_a_mistake_on_the_command_line_is_named(run, folder, words, status, message):
    write_process(folder, one_region())
    result = run("report", *words, status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_events_can_be_chosen(run, folder):
    write_process(folder, Thread([Region("a", 1, [9, 1, 2])], [FAULTS, Column("cpu/a=1,b=2/")]))
    document = run.json("report", "-e", "cpu/a=1,b=2/", "-e", " Elapsed, ")
    assert list(document["regions"][0]["values"]) == ["cpu/a=1,b=2/", "elapsed"]


def test_the_latest_run_is_shown_and_the_others_are_mentioned(run, folder):
    for start, name in enumerate(["old", "middle", "new"], 1):
        for rank in range(2):
            write_process(folder, one_region(name), rank=rank, run=name, span=(start, 9))
    text = squeezed(run.text("report"))
    assert "Run new: ./solver Merged 2 processes (2 ranks)" in text
    assert "Not included: 2 other runs" in text
    assert "--run ID or --run all" in text
    assert "2 other runs" in run("report", "--csv").stderr
    assert run.json("report")["other_runs"] == ["old", "middle"]
    assert calls_of(run.json("report", "--run", "previous")) == {"middle": 2}
    assert calls_of(run.json("report", "--run", "ol")) == {"old": 2}
    assert calls_of(run.json("report", "--run", "all")) == {"old": 2, "middle": 2, "new": 2}
    assert "3 runs added together" in run.text("report", "--run", "all")
    assert [row["run"] for row in run.csv("report", "--list")] == ["old", "middle", "new"]
    assert "middle 1970-01-01 00:00:02 2 ./solver" in squeezed(run.text("report", "--list"))


@pytest.mark.parametrize(
    ("processes", "sizes"),
    [
        pytest.param([{"span": (1, 2)}, {"span": (3, 4)}], [1, 1], id="again"),
        pytest.param([{"span": (1, 4)}, {"span": (2, 3)}], [1, 1], id="at once"),
        pytest.param([{"span": (1, 0)}, {"span": (3, 4), "command": "b"}], [1, 1], id="no end"),
        pytest.param([{"span": (1, 2), "rank": 0}, {"span": (3, 4)}], [1, 1], id="after a job"),
        pytest.param([{"span": (1, 2), "rank": 0}, {"span": (3, 4), "rank": 1}], [2], id="late"),
        pytest.param(
            [{"span": (start, start + 1), "rank": rank} for start in (1, 3) for rank in (0, 1)],
            [2, 2],
            id="ranks again",
        ),
        pytest.param(
            [{"span": (start, start + 1), "family": 7} for start in (1, 3, 5)], [3], id="forks"
        ),
    ],
)
def test_processes_without_a_run_id_are_told_apart(run, folder, processes, sizes):
    for facts in processes:
        write_process(folder, one_region(elapsed=2 * SECOND), run="", **facts)
    assert [entry["processes"] for entry in run.json("report", "--list")["runs"]] == sizes
    assert calls_of(run.json("report")) == {"work": sizes[-1]}


def test_a_stored_file_of_format_1_still_opens(run, root):
    document = run.json("report", root / "tests/data/regions-v1.tare")
    assert calls_of(document) == {"work": 80, "main": 1, "main/solve": 2, "open": 0}
    assert (document["runs"], document["processes"][0]["host"]) == (["example"], "node1")
    faults = {path: r["values"]["page-faults"]["net"] for path, r in by_path(document).items()}
    assert faults == {"work": 3600, "main": 601, "main/solve": 500, "open": None}
    assert by_path(document)["open"]["open"] == 1
    assert [end["region"] for end in document["unmatched_ends"]] == ["slove"]
    assert [event["counting_threads"] for event in document["events"]] == [9, 9, 9, 0]


@pytest.mark.parametrize("dropped", [(1, 0, 0), (0, 1, 0), (0, 0, 1)])
def test_dropped_calls_make_the_totals_partial(run, folder, dropped):
    write_process(folder, Thread([Region("a", 1, [5])], dropped=dropped), rank=0)
    write_process(folder, Thread([Region("a", 1, [5]), Region("b", 1, [5])]), rank=1)
    a, b = run.json("report", "--by", "rank")["regions"]
    statuses = [each["values"]["elapsed"]["status"] for each in (a, b, *a["members"])]
    assert statuses == ["partial", "partial", "partial", "exact"]


def test_a_gap_in_the_ranks_makes_the_totals_partial_but_not_one_files(run, folder):
    files = [write_process(folder, one_region(), rank=rank) for rank in (0, 2)]
    for place, status in ((folder, "partial"), (files[1], "exact")):
        assert run.json("report", place)["regions"][0]["values"]["elapsed"]["status"] == status


def test_many_killed_workers_share_a_note(run, folder):
    for _ in range(10):
        write_process(folder, one_region(), span=(1, 0))
    (note,) = run.json("report")["notes"]
    assert "on node and 2 more left no record of their end" in note
