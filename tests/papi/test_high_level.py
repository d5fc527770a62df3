"""The high-level calls, their output, and `tare report` on that and on PAPI's own."""

import fcntl
import json
import os
import random
import shutil
import signal
import subprocess

import pytest
from papi_programs import build, build_for_guest, drop_in, environment
from region_files import Tare, by_path, squeezed

FAULTS = "perf::PAGE-FAULTS"


@pytest.fixture(scope="module")
def program(stage, tmp_path_factory):
    ours = drop_in(stage)
    return build(
        "marked.c", tmp_path_factory.mktemp("hl") / "marked", ours, f"-Wl,-rpath,{ours.lib}"
    )


@pytest.fixture(scope="module")
def papi_wrote(guest, tmp_path_factory):
    """PAPI's own files. It runs emulated, as it counts nothing on a CPU newer than its libpfm4."""
    inner = "+inner touch=100 '?inner' -inner"
    runs = {"long": f"+outer {inner} {inner} touch=300 -outer pairs=500", "short": "+a +b -b -a"}
    out = tmp_path_factory.mktemp("papi")
    lines = [f"export PMI_RANK=0 PAPI_EVENTS={FAULTS},perf::CPU-CLOCK=instant"]
    for name, words in runs.items():
        lines.append(f"./marked {words} && mv papi_hl_output/rank_000000.json /out/{name}")
    result = guest(" && ".join(lines), [build_for_guest("marked.c", out / "marked")], out=out)
    assert result.returncode == 0, result.stdout + result.stderr
    return lambda name: (out / name).read_text()


@pytest.fixture
def start(program, tmp_path):
    def started(*words, program=program, **variables):
        return subprocess.Popen(
            [program, *words],
            cwd=tmp_path,
            env=environment(**{"PAPI_EVENTS": FAULTS} | variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    return started


@pytest.fixture
def mark(start):
    """Gives the program's standard output and error."""
    return lambda *words, **variables: start(*words, **variables).communicate()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "papi_hl_output"


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


def entries(folder, thread="0"):
    (file,) = folder.iterdir()
    regions = json.loads(file.read_bytes())["threads"][thread]["regions"]
    return {entry["name"]: entry for entry in regions.values()}


def reported(run, *words):
    return by_path(run.json("report", *(words or ["papi_hl_output"])))


def near(value, expected):
    return expected <= int(value) < expected + 30


def test_a_region_has_one_entry_with_its_count(mark, folder, tmp_path):
    inner = ["+inner", "touch=500", "-inner"]
    assert mark("+outer", *inner, *inner, "-outer", "thread", "chdir", "shutdown") == ("", "")
    found = entries(folder)
    assert (found["inner"]["region_count"], found["inner"]["parent_region_id"]) == ("2", "0")
    assert near(found["inner"][FAULTS], 1000)
    assert int(found["outer"]["real_time_nsec"]) > int(found["inner"]["real_time_nsec"]) > 0
    assert near(entries(folder, "1")["thread"][FAULTS], 100)
    assert os.listdir(tmp_path) == ["papi_hl_output"]


@pytest.mark.parametrize("kind", ["summary", "detail"])
@pytest.mark.parametrize("notation", ["raw", "derived"])
def test_papis_own_script_reads_it(mark, tmp_path, kind, notation):
    if not shutil.which("papi_hl_output_writer"):
        pytest.skip("papi-tools is not installed")
    call = ['+a"b', "touch=100", '?a"b', '-a"b']
    events = f"perf::task-clock,{FAULTS},cs=instant,nonsense"
    for rank in (0, 1):
        mark("+open", *call, *call, "+c", "-c", PMI_RANK=rank, PAPI_EVENTS=events, TARE_RUN="one")
    command = ["papi_hl_output_writer", "--type", kind, "--notation", notation]
    result = json.loads(subprocess.check_output(command, cwd=tmp_path))
    if kind == "detail":
        assert near(result["ranks"]["1"]["threads"]["0"]["regions"]["0"][FAULTS]["read_1"], 200)
    else:
        assert result['a"b']["Region count" if notation == "derived" else "region_count"] == 4
        assert near(result['a"b'][FAULTS]["total"], 400)


def test_reads_and_levels(mark, folder):
    call = ["+a", "touch=100", "?a", "touch=200", "+b", "?a", "-b", "touch=400", "-a"]
    out, _ = mark(*call, "touch=1000", *call, "?a", PAPI_EVENTS=f"{FAULTS}, minor-faults = Instant")
    assert out == "?a gave -1\n"
    entry = entries(folder)["a"]
    for key, total, level in (
        ("read_1", 200, 1800),
        ("read_2", 600, 2000),
        ("region_value", 1400, 2400),
    ):
        assert near(entry[FAULTS][key], total)
        assert near(entry["minor-faults"][key], level)


@pytest.mark.parametrize(
    "events", [" perf::page-faults , ", "PAGE-FAULTS\r", '"page-faults=delta,page-faults"']
)
def test_events_as_people_type_them(mark, folder, events):
    assert mark("+a", "touch=100", "-a", PAPI_EVENTS=events) == ("", "")
    (value,) = list(entries(folder)["a"].values())[5:]
    assert near(value, 100)


def test_default_events_and_none(mark, folder):
    assert mark("+a", "-a", PAPI_EVENTS="") == ("", "")
    assert int(entries(folder)["a"]["perf::TASK-CLOCK"]) > 0
    shutil.rmtree(folder)
    out, _ = mark("+a", "-a", PAPI_EVENTS="NONE", PAPI_REPORT=1)
    assert json.loads(out)["event_definitions"] == {}
    assert list(entries(folder)["a"])[-1] == "real_time_nsec"


@pytest.mark.parametrize("bad", ["PAPI_NONSENSE", "{cs", "cs:zz", "ipc", "x" * 300])
def test_a_bad_event_is_named_and_the_good_one_counts(mark, folder, run, bad):
    _, said = mark("+a", "touch=100", "-a", PAPI_EVENTS=f"{bad},{FAULTS}")
    assert f'cannot count "{bad[:200]}"' in said
    assert near(entries(folder)["a"][FAULTS], 100)
    assert bad not in entries(folder)["a"]
    assert reported(run)["a"]["values"][bad[:200]]["status"] == "not counted"


def test_context_switches_are_counted(mark, folder):
    mark("+a", "sleeps=100", "-a", PAPI_EVENTS="perf::CONTEXT-SWITCHES")
    assert int(entries(folder)["a"]["perf::CONTEXT-SWITCHES"]) >= 90


def test_a_million_calls_take_no_more_room_than_a_few(mark, folder):
    out, _ = mark("pairs=10", "memory", "pairs=999990", "memory", PAPI_EVENTS="task-clock")
    before, after = map(int, out.split())
    assert after - before < 1024
    assert entries(folder)["pair"]["region_count"] == "1000000"
    assert next(folder.iterdir()).stat().st_size < 4096


def test_a_leak_checker_finds_nothing(stage, start, tmp_path):
    ours = drop_in(stage)
    checked = build("marked.c", tmp_path / "m", ours, f"-Wl,-rpath,{ours.lib}", "-fsanitize=leak")
    process = start("+a", "?a", "-a", "thread", program=checked, PAPI_EVENTS="cs,{")
    _, said = process.communicate()
    assert process.returncode == 0, said


def test_any_name_gives_valid_json(mark, folder):
    names = ['a"b', "a\nb\t\x1b", "back\\slash", "größe 🙂", ""]
    broken = [b"\xff\xc3", b"\xed\xa0\x80", b"\xc0\x80"]
    mark(*(sign + os.fsencode(name) for name in names + broken for sign in (b"+", b"-")))
    assert list(entries(folder)) == [*names, r"\xff\xc3", r"\xed\xa0\x80", r"\xc0\x80"]


def test_the_folder_above_papis_own_is_reported_too(mark, run):
    mark("+a", "-a")
    assert reported(run, ".")["a"]["calls"] == 1


def test_open_and_mistyped_regions_lose_nothing_else(mark, folder, run):
    out, said = mark("+main", "+solve", "-slove", "+io", "touch=100", "-io", "null")
    assert out == "-slove gave -1\nnull gave -1\n"
    assert 'an end of "slove" matched no open region' in said
    assert 'region "main" was left open' in said
    assert list(entries(folder)) == ["io"]
    assert near(reported(run)["main/io"]["values"][FAULTS]["raw"], 100)
    assert '"slove" matched no open region' in squeezed(run("report", "papi_hl_output").stdout)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_finished_calls_outlive_a_signal(mark, folder, run, number):
    mark("+a", "touch=100", "-a", f"kill={number:d}", PMI_RANK=1, TARE_RUN="job")
    assert near(reported(run, "papi_hl_output/")["a"]["values"][FAULTS]["raw"], 100)
    mark("+a", "touch=100", "-a", PMI_RANK=0, TARE_RUN="job")
    assert os.listdir(folder) == ["rank_000000.json"]
    assert reported(run)["a"]["calls"] == 2


def test_an_unwritable_folder_is_named_and_another_is_used(mark, tmp_path):
    _, said = mark("+a", "-a", PAPI_OUTPUT_DIRECTORY="/dev/null/out", TMPDIR=tmp_path)
    (elsewhere,) = tmp_path.iterdir()
    assert f'"/dev/null/out": Not a directory. The output goes to "{elsewhere}"' in said
    assert "a" in entries(elsewhere / "papi_hl_output")


def test_the_region_file_stays_if_the_json_cannot_be_written(mark, folder, run):
    folder.write_text("in the way")
    assert "`tare report` can read the totals" in mark("+a", "-a")[1]
    assert reported(run)["a"]["calls"] == 1


def age(folder):
    os.utime(folder, (1e9, 1e9))


@pytest.mark.parametrize("ranked", [True, False])
def test_many_processes_rename_an_older_folder_once(start, mark, folder, tmp_path, run, ranked):
    mark("+old", "-old")
    age(folder)
    ranks = [
        start(
            *(f'+own "{rank}"', f'-own "{rank}"', "+all", "touch=100", "-all"),
            **({"OMPI_COMM_WORLD_RANK": rank} if ranked else {"TARE_RUN": "one"}),
        )
        for rank in range(12)
    ]
    assert [process.communicate() for process in ranks] == [("", "")] * 12
    (older,) = tmp_path.glob("papi_hl_output?*")
    assert older.name.startswith("papi_hl_output-200109")
    assert list(entries(older)) == ["old"]
    assert len([json.loads(file.read_text()) for file in folder.iterdir()]) == 12
    regions = reported(run)
    assert (regions["all"]["calls"], regions['own "7"']["calls"]) == (12, 1)
    assert 1200 <= regions["all"]["values"][FAULTS]["raw"] < 1300
    if ranked:
        assert "rank_000011.json" in os.listdir(folder)
        assert len(reported(run, "papi_hl_output", "--by", "rank")["all"]["members"]) == 12


@pytest.mark.parametrize("step", [{}, {"SLURM_PROCID": 0, "SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0}])
def test_programs_one_after_the_other_have_a_folder_each(mark, folder, tmp_path, step):
    for name in "abc":
        mark(f"+{name}", f"-{name}", **step)
    assert list(entries(folder)) == ["c"]
    assert sorted(name for each in tmp_path.iterdir() for name in entries(each)) == list("abc")


def test_unrelated_programs_at_once_have_a_folder_each(start, tmp_path):
    processes = [start(f"+{number}", "sleeps=20", f"-{number}") for number in range(8)]
    assert [process.communicate() for process in processes] == [("", "")] * 8
    folders = [each for each in tmp_path.iterdir() if each.suffix != ".tare"]
    assert sorted(name for each in folders for name in entries(each)) == list("01234567")


def test_a_late_rank_joins_its_job_and_the_next_job_does_not(mark, folder, tmp_path):
    for rank in (0, 1):
        mark("+a", "-a", SLURM_PROCID=rank, SLURM_JOB_ID=5, SLURM_STEP_ID=0)
        age(folder)
    assert len(os.listdir(folder)) == 2
    for step in (1, 2):
        mark("+a", "-a", SLURM_PROCID=0, SLURM_JOB_ID=5, SLURM_STEP_ID=step)
        age(folder)
    assert sorted(len(os.listdir(each)) for each in tmp_path.iterdir()) == [1, 1, 2]


def test_a_killed_rank_stays_with_its_own_run(mark, run, tmp_path):
    mark("+old", "-old", "kill=9", PMI_RANK=1)
    mark("+old", "-old", PMI_RANK=0)
    mark("+new", "-new", PMI_RANK=0)
    assert list(reported(run)) == ["new"]
    assert reported(run, min(tmp_path.glob("papi_hl_output-*")))["old"]["calls"] == 2


def test_a_forked_child_has_a_file_of_its_own(mark, folder, run):
    mark("+a", "?a", "-a", "fork", "+b", "-b", PMI_RANK=0)
    assert len(os.listdir(folder)) == 2
    assert '"name":"a"' in (folder / "rank_000000.json").read_text()
    assert {name: region["calls"] for name, region in reported(run).items()} == {"a": 1, "b": 2}


def test_regions_go_on_after_a_stop(mark, folder):
    call = ["+a", "touch=100", "-a"]
    out, _ = mark("stop", *call, "stop", "stop", "touch=500", *call, "+b", "stop", "-b")
    assert out == "stop gave -7\nstop gave -7\nstop gave -10\n"
    assert near(entries(folder)["a"][FAULTS], 200)


def test_report_adds_up_what_papi_wrote(papi_wrote, folder, run):
    text = papi_wrote("long")
    folder.mkdir()
    (folder / "rank_000000.json").write_text(text)
    calls = json.loads(text)["threads"]["0"]["regions"].values()
    (folder / "rank_000001.json").write_text("\ufeff" + text.replace("\n", "\r\n"))
    regions = reported(run)
    assert (regions["pair"]["calls"], regions["outer/inner"]["calls"]) == (1000, 4)
    elapsed = sum(int(call["real_time_nsec"]) for call in calls if call["name"] == "pair")
    assert regions["pair"]["values"]["elapsed"]["raw"] == 2 * elapsed
    assert near(regions["outer/inner"]["values"][FAULTS]["raw"], 400)
    assert near(regions["outer"]["values"][FAULTS]["raw_exclusive"], 600)
    assert regions["outer"]["values"]["perf::CPU-CLOCK"]["status"] == "not counted"


def test_a_damaged_file_is_named_and_skipped(mark, folder, run):
    mark("+a", "+b", "-b", "-a", PMI_RANK=0)
    check_damaged_copies(folder, run)


def test_a_damaged_file_that_papi_wrote_is_named_and_skipped(papi_wrote, folder, run):
    folder.mkdir()
    (folder / "rank_000000.json").write_text(papi_wrote("short"))
    check_damaged_copies(folder, run)


def check_damaged_copies(folder, run):
    text = (folder / "rank_000000.json").read_text().replace('"pid":"', '"pid":"1')
    orphan = text.replace('"parent_region_id":"0"', '"parent_region_id":"7"')
    damaged = [text[:-40], "", "[" * 9999, '{"a":1}', "{}"]
    damaged.append(orphan.replace('"parent":"0"', '"parent":"7"').replace('"pid":"', '"pid":"-'))
    for rank, content in enumerate(damaged, 1):
        (folder / f"rank_{rank:06}.json").write_text(content)
    assert reported(run)["a/b"]["calls"] == 1
    said = squeezed(run("report", "papi_hl_output").stdout)
    for rank in range(1, len(damaged) + 1):
        assert f'Skipped "papi_hl_output/rank_{rank:06}.json": it ' in said


def in_order(value, arrange):
    if isinstance(value, dict):
        return {key: in_order(value[key], arrange) for key in arrange(list(value))}
    return [in_order(item, arrange) for item in value] if isinstance(value, list) else value


def papis_layout():
    calls = {
        str(i): {"name": "abc"[i % 3], "parent_region_id": str(i - 1 if i % 3 else -1)}
        | {"real_time_nsec": str(900 - 300 * (i % 3)), FAULTS: {"region_value": str(i)}}
        for i in range(120)
    }
    events = {FAULTS: {"component": "perf_event", "type": "delta"}}
    threads = {"0": {"regions": calls}, "1": {"regions": calls}}
    return {"papi_version": "7.0.0.0", "event_definitions": events, "threads": threads}


@pytest.mark.parametrize("writer", ["drop-in", "papi"])
@pytest.mark.parametrize(
    "arrange", [sorted, reversed, lambda keys: random.Random(1).sample(keys, len(keys))]
)
def test_the_order_of_keys_changes_nothing(mark, folder, run, writer, arrange):
    file = folder / "rank_000000.json"
    if writer == "papi":
        folder.mkdir()
        file.write_text(json.dumps(papis_layout()))
    else:
        words = ["+a", "+b", "+c", "-typo", "-c", "-b", "-a", "thread"]
        mark(*words, PMI_RANK=0, PAPI_EVENTS=f"{FAULTS},nonsense")
    before = run.json("report", folder)
    assert by_path(before)["a/b/c"]["calls"] == (80 if writer == "papi" else 1)
    file.write_text(json.dumps(in_order(json.loads(file.read_text()), arrange)))
    after = run.json("report", folder)
    for key in ("regions", "notes", "unmatched_ends", "runs"):
        assert after[key] == before[key]


def papi_6_layout():
    solve = {"region_count": "3", "cycles": {"total": "4000000", "read_1": "5"}}
    solve |= {FAULTS: {"total": "900", "read_1": "7"}, "rapl:::PACKAGE_ENERGY:PACKAGE0": "50"}
    setup = solve | {"region_count": "1", "cycles": "2000", FAULTS: "-4"}
    first = {"id": "140737353934656", "regions": [{"solve": solve}, {"setup": setup}]}
    return {"cpu in mhz": "2000", "threads": [first, {"id": "43", "regions": [{"solve": solve}]}]}


@pytest.mark.parametrize("arrange", [list, sorted])
@pytest.mark.parametrize("names", [["rank_0000", "rank_0001"], ["rank_a1B2c3", "rank_7xYz9Q"]])
def test_report_adds_up_what_papi_6_wrote(folder, run, names, arrange):
    folder.mkdir()
    for name in names:
        (folder / name).write_text(json.dumps(in_order(papi_6_layout(), arrange)))
    regions = reported(run)
    values = regions["solve"]["values"]
    assert (regions["solve"]["calls"], values[FAULTS]["raw"]) == (12, 3600)
    assert (values["elapsed"]["raw"], values["elapsed"]["status"]) == (8_000_000, "estimated")
    assert values[FAULTS]["min"] is None
    assert regions["setup"]["values"]["clock ticks"]["max"] == 2000
    assert regions["setup"]["values"]["clock ticks"]["exclusive_status"] == "not counted"
    assert regions["setup"]["values"][FAULTS]["status"] == "not counted"
    said = squeezed(run("report", "papi_hl_output").stdout)
    assert "over the CPU's highest frequency" in said
    assert "99%" not in said


def test_a_damaged_file_of_papi_6_is_named_and_skipped(folder, run):
    folder.mkdir()
    text = json.dumps(papi_6_layout())
    damaged = [text[:-9], text.replace('"3"', '"-3"'), text.replace("total", "sum")]
    damaged += [text.replace('"900"', '"9x"'), '{"cpu in mhz":"1","threads":[]}']
    for rank, content in enumerate([text, *damaged]):
        (folder / f"rank_{rank:04}").write_text(content)
    assert reported(run)["solve"]["calls"] == 6
    said = squeezed(run("report", "papi_hl_output").stdout)
    for rank in range(1, len(damaged) + 1):
        assert f'Skipped "papi_hl_output/rank_{rank:04}": it ' in said


def test_a_file_in_utf_16_is_named_as_such(folder, run):
    folder.mkdir()
    (folder / "rank_000000.json").write_text(json.dumps(papis_layout()), encoding="utf-16")
    assert "it is in UTF-16" in run("report", folder, status=1).stderr


def test_messages_stay_out_of_a_file_that_has_taken_standard_errors_number(mark, tmp_path):
    assert "left open" in mark("+open", PAPI_EVENTS="NO_SUCH_EVENT")[1]
    assert mark("reuse-stderr", "+open", PAPI_EVENTS="NO_SUCH_EVENT") == ("", "")
    assert (tmp_path / "data").read_text() == ""


@pytest.mark.parametrize("pipe", ["broken", "full"])
def test_a_message_into_a_dead_pipe_neither_kills_nor_hangs(program, tmp_path, pipe):
    reader, writer = os.pipe()
    if pipe == "broken":
        os.close(reader)
    else:
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    variables = environment(PAPI_EVENTS=FAULTS)
    words = [program, "+a", "-a", "+open"]
    ended = subprocess.run(
        words, cwd=tmp_path, env=variables, stderr=writer, timeout=30, check=False
    )
    os.close(writer)
    if pipe == "full":
        os.close(reader)
    assert ended.returncode == 0
    assert len(list((tmp_path / "papi_hl_output").iterdir())) == 1
