"""tare run, and the report of real programs."""

import json
import signal
import subprocess

import pytest
from region_files import by_path, calls_of, clean_environment, squeezed

SHOW_VARIABLES = ["sh", "-c", 'printf "%s\\n" "$TARE_EVENTS" "$TARE_OUTPUT" "$TARE_RUN"']


@pytest.fixture
def start(tmp_path):
    """Starts a command, and returns once it has paused. Closing its input lets it go on."""

    def paused(*command, **variables):
        process = subprocess.Popen(
            command,
            cwd=tmp_path,
            env=clean_environment(**variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert process.stdout.readline() == "paused\n"
        return process

    return paused


def faults(region):
    return region["values"]["page-faults"]["net"]


def test_it_counts_and_reports(run, marked):
    words = [marked, "+outer", "touch=100", "+inner", "touch=300", "-inner", "-outer"]
    regions = by_path(run.json("run", "-e", "page-faults", "-e", "task-clock", "--", *words))
    assert faults(regions["outer"]) == pytest.approx(400, abs=10)
    assert faults(regions["outer/inner"]) == pytest.approx(300, abs=5)
    assert list(regions["outer"]["values"]) == ["elapsed", "page-faults", "task-clock"]
    assert by_path(run.json("report")) == regions


def test_the_variables_it_sets(run, tmp_path):
    first = run("run", "-e", "task-clock", *SHOW_VARIABLES, TARE_RUN="stale").stdout.split("\n")
    assert first[:2] == ["task-clock", f"{tmp_path}/tare-output"]
    second = run("run", *SHOW_VARIABLES, TARE_EVENTS="cs", TARE_OUTPUT="a b/c").stdout.split("\n")
    assert second[:2] == ["cs", f"{tmp_path}/a b/c"]
    assert len({"", "stale", first[2], second[2]}) == 4


def test_it_reports_only_its_own_run(run, marked):
    run("run", marked, "+first", "-first")
    script = f"{marked} +own -own; {marked} +own -own; TARE_RUN=other {marked} +stray -stray"
    result = run("run", "--json", "sh", "-c", script)
    assert calls_of(json.loads(result.stdout)) == {"own": 2}
    assert "not included: 1 other run that began" in result.stderr

    result = run("run", "true")
    assert (result.stdout, "left no regions" in result.stderr) == ("", True)


def test_it_exits_as_the_command_did(run, marked):
    assert "work" in run("run", "sh", "-c", f"{marked} +work -work; exit 7", status=7).stdout
    assert "command not found" in run("run", "no-such-program", status=127).stderr
    assert run("run", "--no-report", marked, "+a", "-a").stdout == ""


def test_a_killed_program_leaves_its_finished_calls(run, marked):
    result = run("run", marked, "+main", "+a", "-a", "+a", "-a", "+a", "kill", status=128 + 9)
    assert "ended by signal 9" in result.stderr
    assert '"main/a" is still open' in result.stdout
    assert "was killed" in squeezed(result.stdout)
    assert calls_of(run.json("report")) == {"main": 0, "main/a": 2}


def test_a_program_that_calls_exec_is_not_said_to_have_failed(run, marked):
    text = squeezed(run("run", marked, "+a", "-a", "exec", marked, "+b", "-b").stdout)
    assert text.count("it called exec") == 1
    assert "normally" not in text
    document = run.json("report")
    assert calls_of(document) == {"a": 1, "b": 1}
    assert sorted(process["state"] for process in document["processes"]) == ["exited", "unknown"]


def test_a_fork_inside_a_region_explains_why_its_parts_exceed_it(run, marked):
    work = ["+work", "touch=500", "-work", "-main"]
    document = run.json("run", "-e", "page-faults", marked, "+main", "fork", *work)
    main, inner = (row["values"]["page-faults"]["net"] for row in document["regions"])
    assert 500 <= main < 1000 <= inner
    assert 'forked inside "main". A call' in " ".join(document["notes"])
    assert run.json("run", marked, "fork", "+main", *work)["notes"] == []


def test_a_childs_exclusive_count_is_an_estimate_where_it_inherited_a_call(run, marked):
    words = ["+main", "fork", "+work", "-work", "-main", "+main", "-main"]
    main = run.json("run", marked, *words)["regions"][0]
    assert main["calls"] == 3
    assert main["values"]["elapsed"]["exclusive_status"] == "estimated"


def test_a_signal_is_passed_on_and_the_report_still_comes(tare, marked, start):
    with start(tare, "run", "--json", marked, "+a", "-a", "pause") as process:
        process.terminate()
        assert calls_of(json.loads(process.stdout.read())) == {"a": 1}
        assert process.wait() == 128 + signal.SIGTERM


def test_a_running_program_can_be_reported(run, marked, start):
    with start(marked, "+a", "-a", "pause"):
        assert "is still running" in squeezed(run.text("report"))
        assert calls_of(run.json("report")) == {"a": 1}


@pytest.mark.parametrize("given", ["option", "variable"])
def test_a_list_with_no_known_event_is_refused_before_the_start(run, tmp_path, given):
    events = "task-clokc,page-fautls"
    words, variables = (["-e", events], {}) if given == "option" else ([], {"TARE_EVENTS": events})
    assert '"page-fautls"' in run("run", *words, "touch", "ran", status=2, **variables).stderr
    assert list(tmp_path.iterdir()) == []


def test_an_unchecked_list_may_have_no_known_event(run, marked):
    words = ["--no-check", "-e", "elsewhere", marked, "+a", "-a"]
    assert '"elsewhere" was not counted' in run.text("run", *words)


def test_an_unknown_event_is_named_once_and_the_others_count(run, marked):
    result = run("run", "-e", "page-faults,elsewhere", marked, "+a", "touch=50", "-a")
    assert result.stderr.count('"elsewhere"') == 1
    assert '"elsewhere" was not counted' in result.stdout
    assert faults(run.json("report")["regions"][0]) == pytest.approx(50, abs=5)


@pytest.mark.parametrize("folder", ["file", "file/inside"])
def test_an_unusable_folder_is_refused_before_the_start(run, tmp_path, folder):
    (tmp_path / "file").touch()
    result = run("run", "-o", folder, "touch", "ran", status=1)
    assert f'cannot write to the folder "{folder}": Not a directory.' in result.stderr
    assert not (tmp_path / "ran").exists()


def test_mistakes_are_named_and_the_rest_stays_right(run, marked):
    words = ["-never", "+main", "+solve", "-slove", "-main", "+next", "touch=200", "-next"]
    text = squeezed(run.text("run", "-e", "page-faults", "--", marked, *words))
    assert '1 end of "never" matched no open region.' in text
    assert '1 end of "slove" matched no open region, inside "main/solve".' in text
    assert faults(by_path(run.json("report"))["next"]) == pytest.approx(200, abs=5)


def test_threads_that_share_cpus_and_a_name_keep_their_own_counts(run, marked):
    result = run("run", "--json", "--by", "thread", "-e", "page-faults", marked, "threads")
    document = json.loads(result.stdout)
    assert (result.stderr, document["notes"]) == ("", [])
    (region,) = document["regions"]
    assert [member["calls"] for member in region["members"]] == [10] * 8
    assert sorted(map(faults, region["members"])) == pytest.approx(range(100, 900, 100), abs=8)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_four_processes_share_a_folder(run, marked, start, tmp_path, variable):
    names = ['say "hi"', "it's", "a,b", "back\\slash"]
    processes = []
    for rank in range(4):
        own = [*names[rank:], *names[:rank], f'only "{rank}"']
        words = [word for name in own for word in (f"+{name}", f"-{name}")]
        processes.append(start(marked, *words, "pause", **{variable: str(rank)}))
    for process in processes:
        process.communicate()

    files = list((tmp_path / "tare-output").iterdir())
    assert [len(run.json("report", file)["regions"]) for file in files] == [5] * 4
    document = run.json("report")
    assert calls_of(document) == dict.fromkeys(names, 4) | {f'only "{i}"': 1 for i in range(4)}
    ranks = [process["rank"] for process in document["processes"]]
    assert ranks == [0, 1, 2, 3]
    assert "Merged 4 processes" in run.text("report")


def test_a_program_started_twice_by_hand_is_two_runs(run, marked, tmp_path):
    for _ in range(2):
        subprocess.run([marked, "+a", "-a"], cwd=tmp_path, env=clean_environment(), check=True)
    document = run.json("report")
    assert (calls_of(document), document["other_runs"]) == ({"a": 1}, ["unnamed-1"])


def test_hardware_counts_and_their_ratio_on_the_emulated_pmu(root, compile_c, guest):
    program = compile_c(root / "examples/regions.c", "regions", arm64=True)
    record = "tare run --no-report ./regions >/dev/null"
    gate = "tare diff --threshold instructions=0.1 >/dev/null"
    result = guest(f"{record} && {record} && {gate} && tare report --json", files=[program])
    assert result.returncode == 0, result.stdout + result.stderr
    fill = by_path(json.loads(result.stdout))["round/fill"]
    assert 3 * 200_000 * 3 < fill["values"]["instructions"]["net"] < 3 * 200_000 * 8
    assert fill["metrics"]["ipc"]["value"] == pytest.approx(1, abs=0.01)


def test_threads_that_were_added_together_count_each_and_stay_out_of_the_spread(run, marked):
    run("run", "-e", "page-faults", "--", marked, "churn=300")
    document = run.json("report", "--by", "thread")
    (region,) = document["regions"]
    assert (document["threads"], region["threads"], region["calls"]) == (300, 300, 300)
    assert [(m["threads"], m["calls"]) for m in region["members"] if m["tid"] is None] == [(44, 44)]
    assert region["spread"]["elapsed"]["members"] == 256
