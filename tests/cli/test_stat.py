"""`tare stat`: beside perf on this machine, then on the emulated PMU."""

import contextlib
import errno
import json
import os
import pty
import random
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from stat_runs import WORK, parse, prose, run, started, values


@pytest.fixture
def stat(tare):
    return lambda *words, **options: run(tare, *words, **options)


@pytest.fixture(scope="module")
def work(compile_c):
    return compile_c(WORK, "work")


def on_terminal(tare, *words, key=b"", after=b"ready"):
    """The exit status and all that a terminal was sent. `key` is pressed once `after` appears."""
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(tare, ["tare", "stat", *map(str, words)], os.environ | {"TERM": "xterm"})
    seen = b""
    with contextlib.suppress(OSError):  # EIO, once the other side has closed
        while chunk := os.read(terminal, 4096):
            seen += chunk
            if key and after in seen:
                os.write(terminal, key)
                key = b""
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(terminal)
    return status, seen.decode()


@pytest.mark.parametrize(
    "script",
    [
        "cc -O1 -c {source} -o {folder}/work.o",
        "gzip -c {folder}/data >{folder}/data.gz",
        "{work} pages 1000 4",
        "cat {folder}/data | od | sort | wc -l",
    ],
    ids=["compiler", "gzip", "threads", "pipeline"],
)
def test_page_faults_agree_with_perf(tare, perf, work, tmp_path, script):
    (tmp_path / "data").write_bytes(random.Random(1).randbytes(200_000))
    script = script.format(source=WORK, folder=tmp_path, work=work)
    subprocess.run(script, shell=True, check=True, capture_output=True)  # into the page cache
    theirs, ours = (
        values(run(tool, "-x,", "-r5", "-e", "faults", "sh", "-c", script).stderr, repeated=True)
        for tool in (perf, tare)
    )
    assert ours == pytest.approx(theirs, rel=0.05)


FORMS = {
    "plain": ([], {}),
    "repeated": (["-r", "2"], {"repeated": True}),
    "intervals": (["-I", "10"], {"intervals": True}),
}
SOME_EVENTS = ["-e", "task-clock,page-faults,cycles"]
NOTHING_COUNTED = r'not counted|(^[^,]*,|"counter-value" ?: ?")0(\.0+)?[,"]'


def rows_of_some_events(tool, style, form):
    """With -I, those of the first interval in which the command both ran and took page faults."""
    words = [style, *SOME_EVENTS, *FORMS[form][0]]
    if form != "intervals":
        return run(tool, *words, "true").stderr
    with started(tool, "stat", *words, "sh", "-c", "while echo; do env true; done") as counter:
        while True:
            rows = [next(counter.stderr) for _ in range(3)]
            if not any(re.search(NOTHING_COUNTED, row) for row in rows[:2]):
                return "".join(rows)


@pytest.mark.parametrize("form", FORMS)
def test_separated_fields_are_perfs(tare, perf, form):
    def outline(tool):
        rows = parse(rows_of_some_events(tool, "-x,", form), **FORMS[form][1])
        return [
            (
                row["event"],
                row["unit"],
                re.sub(r"\d+", "0", row["value"]),
                row["percent"],
                row["metric_unit"].lstrip("KM"),
            )
            for row in rows
        ]

    assert outline(tare) == outline(perf)


@pytest.mark.parametrize("form", FORMS)
def test_json_keys_and_types_are_perfs(tare, perf, form):
    def outline(tool):
        text = rows_of_some_events(tool, "-j", form)
        return [
            [(key, type(value)) for key, value in json.loads(line).items()]
            for line in text.splitlines()[:2]
        ]

    assert outline(tare) == outline(perf)


def test_the_table_has_the_default_events_and_the_times(stat):
    text = stat("true").stderr
    assert re.search(r"\d\.\d\d msec task-clock +# +\d\.\d{3} CPUs utilized", text)
    assert re.search(r"\d +page-faults +# +\d+\.\d{3} [KM]?/sec", text)
    for word in ("context-switches", "cpu-migrations", "cycles", "instructions", "branch-misses"):
        assert word in text
    assert len(re.findall(r"\d\.\d{6} seconds (time elapsed|user|sys)", text)) == 3


def test_threads_and_children_are_counted(stat, work):
    result = stat("-x,", "-e", "faults", "sh", "-c", f"{work} pages 1000 4; {work} pages 3000 1")
    assert 7000 <= values(result.stderr)["faults"] < 7400


def test_the_commands_streams_and_words_pass_through(stat):
    script = 'cat; printf "[%s]" "$@"; printf oops >&2'
    words = ["-e", "--", "", "a b", "--help"]
    result = stat("-o", os.devnull, "sh", "-c", script, "sh", *words, input=b"\0\xff", text=False)
    assert (result.stdout, result.stderr) == (b"\0\xff[-e][--][][a b][--help]", b"oops")


def test_the_command_inherits_nothing_of_tares(tare, tmp_path):
    def set_up():
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, 999))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    options = {"capture_output": True, "preexec_fn": set_up}
    for command in (
        ["ls", "/proc/self/fd"],
        ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"],
    ):
        alone = subprocess.run(command, check=True, **options)
        counted = subprocess.run(
            [tare, "stat", "-o", tmp_path / "o", *command], check=True, **options
        )
        assert counted.stdout == alone.stdout


@pytest.mark.parametrize(("script", "status"), [("true", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(stat, script, status):
    result = stat("-x,", "-e", "faults", "sh", "-c", script)
    assert result.returncode == status
    assert values(result.stderr)["faults"] > 0


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("no-such-program", 127, "command not found"),
        ("./absent", 127, "No such file"),
        ("", 127, "command not found"),
        ("plain", 127, "Write ./plain"),
        ("./plain", 126, "permission denied"),
        ("/", 126, "directory"),
        ("./crlf", 126, "interpreter"),
    ],
)
def test_a_command_that_cannot_run_gives_no_counts(stat, tmp_path, program, status, cause):
    (tmp_path / "plain").touch()
    (tmp_path / "crlf").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "crlf").chmod(0o755)
    result = stat("--", program, cwd=tmp_path)
    assert result.returncode == status
    assert re.fullmatch(f'tare: cannot run "{program}": .*{cause}.*\n', result.stderr)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-e", "task-clock,page-fautls"], '"page-fautls".*page-faults'),
        (["-e", ""], "empty"),
        (["-e", "{faults"], "brace"),
        (["-M", "cahce"], 'Did you mean "cache"'),
        (["-M", ""], "The groups are .*ipc"),
        (["-r", "0"], "from 1 to"),
        (["-I", "fast"], "from 1 to"),
        (["-I", "10", "-r", "2"], "one run"),
        (["-x", ""], "separator"),
        (["-x,", "-j"], "Choose one"),
        (["-a", "-p", "1"], "Choose one"),
        (["-p", "me"], "--pid must be"),
        (["-p", "2147483647"], "no process"),
        (["-p", "1,2", "-e", "rate = faults / task-clock"], "one process"),
        (["-C", "0-x"], "0-x"),
        (["-C", "4000"], "4000"),
        (["-o", "/no/such/folder"], "No such file"),
    ],
)
def test_mistakes_are_refused_before_the_command_starts(stat, words, message):
    result = stat(*words, "--", "echo", "ran")
    assert (result.stdout, result.returncode in (1, 2)) == ("", True)
    assert re.search(message, prose(result.stderr))


def test_a_mistyped_name_leaves_the_output_file_alone(stat, tmp_path):
    (tmp_path / "old").write_text("kept")
    assert stat("-e", "page-fautls", "-o", tmp_path / "old", "true").returncode == 2
    assert (tmp_path / "old").read_text() == "kept"


def test_names_as_people_type_them(stat):
    result = stat("-x,", "-e", " Page-Faults , faults,", "-e", "{PAGE_FAULTS}", "true")
    counts = values(result.stderr)
    assert (list(counts), len(set(counts.values()))) == (
        ["Page-Faults", "faults", "PAGE_FAULTS"],
        1,
    )


def test_a_name_that_holds_the_separator_stays_one_field(stat):
    name = "software/config=2,config1=0/"
    assert values(stat("-x,", "-e", name, "true").stderr)[name] > 0
    assert values(stat("-x", r"\t", "-e", name, "true").stderr, separator="\t")[name] > 0


def test_the_commands_words_cannot_steer_the_terminal(stat):
    assert "'true \\x1b[2J'" in stat("true", "\x1b[2J").stderr


def test_a_formula_has_its_fraction_and_division_by_zero_is_missing(stat):
    events = "faults,eighth = faults / 8,undefined = faults / (faults - faults)"
    for words in ([], ["--exact"]):
        counts = values(stat("-x,", *words, "-e", events, "true").stderr)
        assert (counts["eighth"], counts["undefined"]) == (counts["faults"] / 8, "<not counted>")


def test_a_name_term_labels_the_row_as_in_perf(stat):
    assert list(values(stat("-x,", "-e", "software/config=2,name=mine/", "true").stderr)) == [
        "mine"
    ]


def test_output_files_begin_as_perfs_do(stat, tmp_path):
    path = tmp_path / "counts"
    for words, rows in ((), 1), ((), 1), (["--append"], 2):
        assert stat("-x,", "-e", "faults", "-o", path, *words, "true").stderr == ""
        assert len(parse(path.read_text())) == rows
    assert re.match(r"# started on \w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\n\n\d", path.read_text())


def test_counts_that_a_full_disk_refuses_go_to_standard_error(stat):
    result = stat("-x,", "-e", "faults", "-o", "/dev/full", "true")
    complaint, rest = result.stderr.split("\n", 1)
    assert (result.returncode, "No space left" in complaint) == (1, True)
    assert values(rest)["faults"] > 0


def test_repeats_give_the_mean_and_its_standard_error(stat, work, tmp_path):
    script = f"echo >>runs; exec {work} pages $(wc -l <runs)0000 1"
    result = stat("-x,", "-r3", "-e", "faults", "sh", "-c", script, cwd=tmp_path)
    (row,) = parse(result.stderr, repeated=True)
    assert 20_000 < int(row["value"]) < 20_400
    assert float(row["variance"][:-1]) == pytest.approx(100 * 10_000 / 3**0.5 / 20_200, rel=0.02)


def test_each_repeat_reads_a_redirected_file_from_its_start(stat, tmp_path):
    (tmp_path / "input").write_text("line\n")
    with (tmp_path / "input").open() as file:
        assert stat("-r3", "cat", stdin=file).stdout == "line\n" * 3


def test_a_failed_repeat_is_not_hidden_by_later_ones(stat, tmp_path):
    result = stat("-r3", "sh", "-c", "test -e ran || { touch ran; exit 5; }", cwd=tmp_path)
    assert (result.returncode, "failed in 1 of the runs" in result.stderr) == (5, True)


def test_progress_shows_on_a_terminal_only(tare, stat):
    assert re.findall(r"run (\d) of 3", on_terminal(tare, "-r3", "true")[1]) == ["1", "2", "3"]
    assert "run 1" not in stat("-r3", "true").stderr


def test_intervals_add_up_to_the_whole(tare, work):
    script = f"{work} pages 5000 1; exec {work} await 5000"
    with started(tare, "stat", "-x,", "-I20", "-e", "faults", "sh", "-c", script) as counter:
        text = "".join(counter.stderr.readline() for _ in range(3))
        counter.stdin.close()
        rows = parse(text + counter.stderr.read(), intervals=True)
    times = [float(row["time"]) for row in rows]
    assert len(times) > 2 and times == sorted(times) and times[2] >= 0.06
    assert 10_000 <= sum(int(row["value"]) for row in rows) < 10_500


def test_ctrl_c_ends_the_command_and_the_counts_follow(tare):
    status, seen = on_terminal(tare, "sh", "-c", "echo ready; exec sleep 30", key=b"\x03")
    assert status == 130
    assert re.search(r"\d +page-faults", seen)


def test_a_command_that_handles_ctrl_c_gets_it_once(tare):
    script = "trap 'echo caught' INT; echo ready; read line; sleep 0.2; exit 3"
    status, seen = on_terminal(tare, "-e", "faults", "sh", "-c", script, key=b"\x03\n")
    assert (status, seen.count("caught\r\n")) == (3, 1)


def test_a_repeat_that_was_cut_short_is_left_out(tare, work, tmp_path):
    script = f"mkdir {tmp_path}/ran && exec {work} pages 5000 1; echo ready; exec sleep 30"
    status, seen = on_terminal(tare, "-r9", "-e", "faults", "sh", "-c", script, key=b"\x03")
    assert (status, "1 of the 9 runs" in seen) == (130, True)
    assert re.search(r" 5,\d{3} +faults", seen)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_for_tare_is_passed_on(tare, work, number):
    options = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with started(tare, "stat", "-x,", "-e", "faults", work, "await", 1, **options) as counter:
        counter.send_signal(number)
        assert counter.wait(30) == 128 + number
        assert values(counter.stderr.read())["faults"] > 0


@contextlib.contextmanager
def following(tare, *words):
    """A `tare stat -I` that has begun to count."""
    with started(tare, "stat", "-x,", "-I10", "-e", "faults", *words, stdout=None) as counter:
        counter.stderr.readline()
        yield counter


def total_at_exit(counter):
    rows = parse(counter.stderr.read(), intervals=True)
    assert counter.wait(30) == 0
    return sum(int(row["value"]) for row in rows)


def test_running_processes_are_counted_until_the_last_ends(tare, work):
    with (
        started(work, "await", 1000) as first,
        started(work, "await", 2000) as second,
        following(tare, "-p", f"{first.pid}, {second.pid},{first.pid}") as counter,
    ):
        for process in (second, first):
            process.communicate()
        assert 3000 <= total_at_exit(counter) < 3050


def test_a_command_sets_how_long_a_process_is_counted_and_is_not_counted_itself(stat, work):
    with started(work, "await", 1) as idle:
        while ") S " not in Path(f"/proc/{idle.pid}/stat").read_text():
            assert idle.poll() is None
        result = stat("-x,", "-e", "faults", "-p", idle.pid, work, "pages", 1000, 1)
    assert (result.returncode, values(result.stderr)) == (0, {"faults": 0})


@pytest.mark.parametrize("error", [errno.EPERM, errno.EACCES, errno.ENOSYS])
def test_under_seccomp_the_command_runs_and_the_filter_is_named(filtered, error):
    result = filtered(error, "stat", "sh", "-c", "echo ran; exit 4")
    assert (result.returncode, result.stdout) == (4, "ran\n")
    assert (result.stderr.count("<not supported>"), ":u" in result.stderr) == (8, False)
    assert prose(result.stderr).count("a seccomp filter blocks perf_event_open") == 1


LOOP = 200_000_000
TWELVE = ",".join(["instructions:u"] * 12)

# The kernel stops counting a process that runs a file which its user may not read.
HIDING = """set -e
cp /work/work /tmp/open; cp /work/work /tmp/secret; chmod 111 /tmp/secret
count() { tare stat -e instructions:u,task-clock,duration_time "$@"; }
count -x, -o /out/open sh -c "(/tmp/open loop 100000000; true); true"
count -x, -o /out/secret sh -c "(/tmp/secret loop 100000000; true); true"
count -x, -o /out/intervals -I 100000 sh -c "/tmp/secret loop 100000000; true"
count -o /out/table sh -c "/tmp/open loop 300000000; /tmp/secret loop 100000000; true"
"""


@pytest.fixture(scope="module")
def emulated(guest, compile_c, tmp_path_factory):
    out = tmp_path_factory.mktemp("stat")
    result = guest(
        f"""set -e
        tare stat -x, -o /out/loop -e instructions:u,cycles:u,instructions,cycles ./work loop {LOOP}
        tare stat -x, -o /out/turns -e {TWELVE} ./work loop {LOOP}
        tare stat -o /out/turns.txt -e {TWELVE} ./work loop {LOOP // 4}
        tare stat -x, -o /out/exact --exact -e '{TWELVE},faults,{{cycles, instructions}}:u' \
          sh -c 'echo >>/out/runs; exec ./work loop {LOOP // 2}'
        tare stat -x, -o /out/ipc -M ipc ./work loop 1000000
        tare stat -o /out/lacking -e faults,stalled-cycles-backend true
        tare stat -x, -o /out/times -e user_time,system_time,task-clock \
          sh -c './work pages 2000 1; ./work loop {LOOP // 2}'
        su user -c '{HIDING}'
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        su user -c 'tare stat -x, -e faults,instructions,cycles:u,cs,task-clock \
          /work/work loop {LOOP // 2}' 2>/out/user
        su user -c 'tare stat -e faults,cs true' 2>/out/user.txt
        su user -c 'tare stat -a echo ran' >/out/denied 2>&1 || echo "status $?" >>/out/denied
        """,
        files=[compile_c(WORK, "work", arm64=True)],
        out=out,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return {path.name: path.read_text() for path in out.iterdir()}


def test_a_known_loop_has_its_length(emulated):
    counts = values(emulated["loop"])
    assert counts["instructions:u"] == pytest.approx(LOOP, rel=0.001)
    assert counts["instructions"] > counts["instructions:u"]
    for row in parse(emulated["loop"])[::2]:
        assert (row["metric"], row["metric_unit"]) == ("1.00", "insn per cycle")


def test_events_that_take_turns_are_scaled_and_marked(emulated):
    for row in parse(emulated["turns"]):
        assert int(row["value"]) == pytest.approx(LOOP, rel=0.1)
        assert 30 < float(row["percent"]) < 70
    assert emulated["turns.txt"].count("(estimated from ") == 12
    assert "take turns" in prose(emulated["turns.txt"])


def test_exact_runs_the_command_once_for_each_group(emulated):
    rows = parse(emulated["exact"])
    assert [row["event"] for row in rows[11:]] == [
        "instructions:u",
        "faults",
        "cycles",
        "instructions",
    ]
    assert ({row["percent"] for row in rows}, len(emulated["runs"])) == ({"100.00"}, 3)
    for row in rows[:12] + rows[13:]:
        assert int(row["value"]) == pytest.approx(LOOP // 2, rel=0.01)


def test_a_group_of_metrics(emulated):
    assert values(emulated["ipc"])["ipc"] == pytest.approx(1, rel=0.01)


def test_an_event_that_the_cpu_lacks_has_its_cause_and_the_others_count(emulated):
    text = prose(emulated["lacking"])
    assert re.search(r"\d faults <not supported> stalled-cycles-backend", text)
    assert "stalled-cycles-backend not supported: this CPU does not support it" in text


def test_an_unprivileged_user_counts_user_mode_and_is_told(emulated):
    counts = values(emulated["user"])
    assert list(counts) == ["faults:u", "instructions:u", "cycles:u", "cs", "task-clock"]
    assert counts["instructions:u"] == pytest.approx(LOOP // 2, rel=0.002)
    assert counts["cs"] == "<not supported>"
    assert "kernel.perf_event_paranoid=1" in emulated["user.txt"]


def test_whole_cpus_without_permission_are_refused_with_the_remedy(emulated):
    assert re.fullmatch(r"tare: .*perf_event_paranoid=0.*\nstatus 1\n", emulated["denied"])


def test_user_and_system_time_are_the_whole_commands(emulated):
    times = values(emulated["times"])
    total_ms = (times["user_time"] + times["system_time"]) / 1e6
    assert total_ms == pytest.approx(times["task-clock"], rel=0.1)


def test_a_grandchild_that_the_kernel_hides_takes_the_counts_away(emulated):
    assert values(emulated["open"])["instructions:u"] > 1e8
    for name, intervals in ("secret", False), ("intervals", True):
        counts = values(emulated[name], intervals=intervals)
        assert counts["instructions:u"] == counts["task-clock"] == "<not counted>"
        assert counts["duration_time"] > 1e8
    assert "not counted: some of the CPU time" in prose(emulated["table"])
