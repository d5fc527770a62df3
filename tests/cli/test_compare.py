"""tare compare. Verdicts are tested on page faults and on large gaps, which load cannot undo."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from region_files import clean_environment, squeezed
from stat_runs import WORK

PAST_THRESHOLD, CANNOT_TELL = 3, 4
MIB = 1 << 20
PAGE = os.sysconf("SC_PAGE_SIZE")


def results(document, event, path=None):
    (found,) = (m for m in document["measures"] if (m["event"], m["path"]) == (event, path))
    return found["results"]


def judged(document):
    return [(m["path"], m["event"]) for m in document["measures"] if m["threshold"] is not None]


@pytest.fixture
def touching(marked):
    return lambda pages, name="fill": shlex.join(
        [str(marked), f"+{name}", f"touch={pages}", f"-{name}"]
    )


def test_more_work_fails_and_the_same_work_passes(run, touching):
    words = ["-e", "page-faults", "--threshold", "5%", touching(1000)]
    document = run.json("compare", *words, touching(1190), touching(1000), status=PAST_THRESHOLD)
    assert (document["format"], document["version"]) == ("tare-compare", 1)
    assert (document["verdict"], document["ended"]) == ("exceeded", "clear")
    assert judged(document) == [(None, "page-faults"), ("fill", "page-faults")]
    a, b, c = results(document, "page-faults", "fill")
    assert (a["verdict"], b["verdict"], c["verdict"]) == ("unchecked", "exceeded", "passed")
    assert len(a["values"]) == document["rounds"] >= 10
    assert a["median"] == pytest.approx(1000, abs=3)
    for key in ("ratio_low", "ratio", "ratio_high"):
        assert b[key] == pytest.approx(1.19, abs=0.01)
    whole_a, whole_b, _ = results(document, "page-faults")
    assert whole_b["median"] - whole_a["median"] == pytest.approx(190, abs=10)

    assert "Passed: 2 values of page-faults" in run.text("compare", *words, touching(1000))
    text = squeezed(run.text("compare", *words, touching(1190), status=PAST_THRESHOLD))
    assert re.search(r'page-faults in "fill" rose \+1[89]\.\d%', text)


def test_too_few_rounds_cannot_tell_and_say_how_many_more(run):
    words = ["-r", "3", "--threshold", "elapsed=5", "true", "true"]
    assert "at least 4 more rounds" in run.text("compare", *words, status=CANNOT_TELL)
    document = run.json("compare", *words, status=CANNOT_TELL)
    assert (document["verdict"], document["more_rounds"]) == ("unknown", 4)
    assert results(document, "elapsed")[1]["ratio_high"] is None
    document = run.json("compare", "--time", "1us", "true", "true")
    assert (document["rounds"], document["ended"], document["verdict"]) == (1, "time", None)


def test_more_values_take_more_rounds(run, marked):
    many = shlex.join([str(marked), *(f"{sign}{name}" for name in range(40) for sign in "+-")])
    words = ["-r", "3", "-e", "page-faults", "--threshold", "5", many, many]
    assert run.json("compare", *words, status=CANNOT_TELL)["more_rounds"] == 10


def test_a_command_that_sleeps_is_judged_by_its_elapsed_time(run, touching):
    document = run.json("compare", "-r1", "--threshold=5", "true", "sleep 0.1", status=CANNOT_TELL)
    assert judged(document) == [(None, "elapsed"), (None, "cpu-time")]
    assert results(document, "elapsed")[1]["median"] >= 1e8
    assert not document["only_compute"]


def test_the_sentence_names_the_faster(run, touching):
    text = squeezed(run.text("compare", "-r", "20", touching(4000), touching(1)))
    assert re.search(r"B is faster than A: B takes 0\.\d+ times as", text)


def test_peak_memory_is_the_commands_own(run, touching):
    words = ["--threshold", "RSS=5", "true", touching(16 * MIB // PAGE)]
    small, large = results(run.json("compare", *words, status=PAST_THRESHOLD), "peak-memory")
    assert 16 * MIB < large["median"] < 24 * MIB
    assert max(small["values"]) < 8 * MIB
    assert large["status"] == "exact"


@pytest.mark.parametrize("spelling", ["faults", " Page-Faults ", "page_faults", "page-faults:u"])
def test_a_threshold_takes_any_spelling(run, spelling):
    words = ["-r1", "-e", "time,page-faults", f"--threshold={spelling}=5", "true", "true"]
    assert judged(run.json("compare", *words, status=CANNOT_TELL)) == [(None, "page-faults")]


def test_an_event_that_cannot_be_counted_does_not_pass(filtered):
    result = filtered(1, "compare", "--threshold", "page-faults=5", "true", "true")
    assert result.returncode == CANNOT_TELL, result.stdout + result.stderr
    assert "page-faults cannot be checked" in result.stdout
    assert '"page-faults" was not counted' in result.stdout


def test_each_round_runs_each_command_once_in_a_new_order(run, tmp_path):
    run("compare", "--shell", "-r", "40", "-w", "2", "printf a >>log", "printf b >>log")
    rounds = re.findall("..", (tmp_path / "log").read_text())
    assert len(rounds) == 42
    assert set(rounds[2:]) == {"ab", "ba"}


def test_commands_are_split_as_a_shell_would(run, tmp_path):
    arguments = r"""a\ b 'c "d" |' "e \"f\" \g >" '' x=1"""
    command = f"""sh -c 'printf "[%s]" "$@" >words' sh {arguments}"""
    assert run("compare", "-r1", command, "true").stderr == ""
    assert (tmp_path / "words").read_text() == r'[a b][c "d" |][e "f" \g >][][x=1]'
    assert '"*" in "true *.c" is passed on' in run("compare", "-r1", "true *.c", "true").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["true | true", "true"], "--shell"),
        (["true >out", "true"], "--shell"),
        (["N=4 true", "true"], "--shell"),
        (["true 'a", "true"], "within quotes"),
        ([" ", "true"], "empty"),
        (["true"], "2 to 26 commands"),
        (["true"] * 27, "2 to 26 commands"),
        (["--time", "soon", "true", "true"], "--time"),
        (["--json", "--markdown", "true", "true"], "together"),
        (["--threshold", "page-fualts=5", "true", "true"], "page-faults"),
        (["-e", "rate = page-faults / task-clock", "true", "true"], "ratio"),
    ],
)
def test_bad_input_is_refused(run, words, message):
    result = run("compare", *words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("sh -c 'echo oops >&2; exit 3'", 1, r"command B, .* status 3 in the warm-up\.\n.*\noops"),
        ("sh -c 'kill -KILL $$'", 1, "command B, .* signal 9"),
        ("mkdir made", 1, 'B, "mkdir made", exited with status 1 in round 1'),
        ("./missing", 127, 'cannot run "./missing"'),
    ],
)
@pytest.mark.parametrize("events", [[], ["-e", "page-faults"]])
def test_a_command_that_fails_is_named(run, tmp_path, command, status, message, events):
    (tmp_path / "tmp").mkdir()
    result = run("compare", *events, "true", command, status=status, TMPDIR="tmp")
    assert re.search(message, result.stderr), result.stderr
    assert not list((tmp_path / "tmp").iterdir())


def test_commands_leave_no_output_and_no_files_and_take_no_input(tare, tmp_path, touching):
    noisy = "sh -c 'echo out; echo err >&2; ! read line'"
    result = subprocess.run(
        [tare, "compare", "--json", "-r2", noisy, touching(1)],
        input=b"line\n" * 9,
        capture_output=True,
        check=True,
        cwd=tmp_path,
        env=clean_environment(TMPDIR=str(tmp_path)),
    )
    assert results(json.loads(result.stdout), "elapsed", "fill")[0]["status"] == "absent"
    assert result.stderr == b""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]
)
def test_an_interruption_prints_what_is_known(tare, tmp_path, number, send):
    os.mkfifo(tmp_path / "ready")
    fifth_hangs = "echo >>log; test $(wc -l <log) -lt 5 || { echo >ready; exec sleep 100; }"
    with subprocess.Popen(
        [tare, "compare", "--json", "--shell", "true", fifth_hangs],
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        env=clean_environment(TMPDIR=str(tmp_path)),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        (tmp_path / "ready").read_text()
        send(process.pid, number)
        document = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 128 + number
    assert (document["ended"], document["rounds"]) == ("interrupted", 3)
    assert [len(result["values"]) for result in results(document, "elapsed")] == [3, 3]
    assert {file.name for file in tmp_path.iterdir()} == {"log", "ready"}


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--json"]])
def test_an_interruption_before_the_first_round_is_no_verdict(tare, tmp_path, form):
    stops_tare = "kill $(cut -d' ' -f4 /proc/$PPID/stat); exec sleep 100"
    words = [tare, "compare", *form, "--threshold=5", "--shell", stops_tare, "true"]
    result = subprocess.run(words, capture_output=True, text=True, check=False, cwd=tmp_path)
    assert result.returncode == 128 + signal.SIGTERM
    assert "No round was finished" in result.stdout


def test_a_terminal_shows_progress(tare):
    ours, theirs = pty.openpty()
    subprocess.run(
        [tare, "compare", "-r1", "sleep 0.51", "sleep 0.51"],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env=clean_environment(TERM="xterm"),
        check=True,
    )
    os.close(theirs)
    assert b"\r0 rounds: 0%" in os.read(ours, 4096)
    os.close(ours)


def test_users_text_stays_text(run, touching):
    name = "a|`b`<img>\x1b\n@me [x](y)"
    words = ["-e", "page-faults", "--threshold=5", touching(10, name), touching(99, name)]
    assert "\x1b" not in run.text("compare", *words, status=PAST_THRESHOLD)
    text = run("compare", "--markdown", *words, status=PAST_THRESHOLD).stdout
    assert r"Region `` a|`b`<img>\x1b\x0a@me [x](y) ``" in text
    assert r'in "a\|\`b\`\<img\>\\x1b\\x0a@&#8288;me \[x\](y)" rose' in text
    assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {8}


def test_two_more_instructions_are_caught_on_the_emulated_pmu(x86_guest, compile_c):
    source = Path(__file__).parent / "programs/padded.c"
    files = [
        compile_c(source, f"nops{n}", flags=[f"-DNOPS={n}", "-Wl,-rpath,/opt/tare/lib"])
        for n in (0, 2)
    ]
    options = "--threshold instructions=0 --json"
    script = f"""
        tare compare -r 10 {options} ./nops0 ./nops2 ./nops0 | tr -d '\\n'; echo
        for n in 0 2; do tare run -e instructions --no-report -o $n.out ./nops$n; done
        tare diff {options} 0.out 2.out | tr -d '\\n'; echo"""
    result = x86_guest("skylake-6.1")(script, files=files)
    lines = [line for line in result.stdout.splitlines() if line.startswith("{")]
    assert len(lines) == 2, result.stdout + result.stderr
    compared, diffed = map(json.loads, lines)
    a, b, c = results(compared, "instructions", "loop")
    assert (b["median"] - a["median"], b["verdict"], c["verdict"]) == (2, "exceeded", "passed")
    assert diffed["regions"][0]["values"]["instructions"]["change"] == 2
    assert diffed["verdict"] == "exceeded"


def test_a_child_that_the_kernel_stops_counting_takes_the_counts_away(guest, compile_c, tmp_path):
    """The kernel treats an unreadable program as it does a setuid one. It does half of B's work."""
    result = guest(
        """set -e
        cp work /tmp/open; cp work /tmp/secret; chmod 111 /tmp/secret
        tare compare -r 2 --shell --json -e instructions:u >/out/json \\
            '/tmp/open loop 100000000; /tmp/open loop 100000000; true' \\
            '/tmp/open loop 100000000; /tmp/secret loop 100000000; true' """,
        [compile_c(WORK, "work", arm64=True)],
        out=tmp_path,
        user=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    document = json.loads((tmp_path / "json").read_text())
    a, b = results(document, "instructions:u")
    assert a["values"] == pytest.approx([2e8, 2e8], rel=0.02)
    assert b["values"] == [None, None]
    assert all(value > 1e8 for value in results(document, "elapsed")[1]["values"])
    assert any("not counted: some of the CPU time" in note for note in document["notes"])
