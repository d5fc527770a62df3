"""perf's flags in `tare stat`: on our own processes here, and on whole CPUs in a guest."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from stat_runs import WORK, parse, prose, run, started, values

FAULTS = ["-x,", "-e", "faults"]
# Each line of input makes its second thread touch that many pages, and then answer.
TOUCHER = """
import mmap, sys, threading
def serve():
    print(threading.get_native_id(), flush=True)
    for line in sys.stdin:
        size = int(line) * mmap.PAGESIZE
        with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            for at in range(0, size, mmap.PAGESIZE):
                memory[at] = 1
        print(flush=True)
threading.Thread(target=serve).start()
"""


@pytest.fixture
def stat(tare):
    return lambda *words, **options: run(tare, *words, **options)


@pytest.fixture(scope="module")
def work(compile_c):
    return compile_c(WORK, "work")


def about(pages):
    return pytest.approx(pages + 250, abs=250)


@contextlib.contextmanager
def piped(*command, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def touch(toucher, pages):
    print(pages, file=toucher.stdin, flush=True)
    toucher.stdout.readline()


class Controller:
    def __init__(self, folder):
        self.paths = [folder / "commands", folder / "acks"]
        for path in self.paths:
            os.mkfifo(path)
        self.fds = [os.open(path, os.O_RDWR) for path in self.paths]
        self.channels = {
            "fd": "fd:{},{}".format(*self.fds),
            "fifo": "fifo:{},{}".format(*self.paths),
        }

    def send(self, command):
        os.write(self.fds[0], command.encode())
        assert os.read(self.fds[1], 5) == b"ack\n\0"


@pytest.fixture
def control(tmp_path):
    controller = Controller(tmp_path)
    yield controller
    for fd in controller.fds:
        os.close(fd)


@contextlib.contextmanager
def controlled(tool, control, path, *words, channel="fifo"):
    """A toucher that `stat` has started, with counting off."""
    words = ["-x,", "-o", path, "-D", "-1", f"--control={control.channels[channel]}", *words]
    with piped(
        tool, "stat", *words, sys.executable, "-c", TOUCHER, pass_fds=control.fds
    ) as counter:
        counter.stdout.readline()
        yield counter
        counter.stdin.close()
        assert counter.wait(60) == 0


@pytest.mark.parametrize("channel", ["fd", "fifo"])
def test_control_counts_only_while_enabled(tare, control, tmp_path, channel):
    events = ["-e", "faults,same = faults / faults"]
    with controlled(tare, control, tmp_path / "o", *events, channel=channel) as counter:
        touch(counter, 4000)
        for pages, ending in (1000, "\n"), (2000, ""):
            control.send("enable" + ending)
            control.send("enable\n")
            touch(counter, pages)
            control.send("disable" + ending)
            touch(counter, 4000)
        control.send("ping\0")
    assert values((tmp_path / "o").read_text()) == {"faults": about(3000), "same": 1}


def test_an_interval_is_all_on_or_all_off(tare, control, tmp_path):
    with controlled(tare, control, tmp_path / "o", "-e", "faults", "-I", 3_600_000) as counter:
        control.send("enable\n")
        touch(counter, 1000)
        control.send("disable\n")
    before, during, after = parse((tmp_path / "o").read_text(), intervals=True)
    assert before["value"] == after["value"] == "<not counted>"
    assert int(during["value"]) == about(1000)


def test_an_event_that_control_names_alone_is_not_counted(tare, control, tmp_path):
    with controlled(tare, control, tmp_path / "o", "-e", "faults,minor-faults") as counter:
        control.send("nonsense\nenable\n")
        control.send("disable faults\n")
        touch(counter, 1000)
        control.send("disable\n")
    counts = values((tmp_path / "o").read_text())
    assert counts == {"faults": "<not counted>", "minor-faults": about(1000)}


def test_a_delay_leaves_out_what_comes_before_it(tare, stat, work):
    result = stat(*FAULTS, "-D", 3_600_000, work, "pages", 1000, 1)
    assert result.stderr == "Events disabled\n<not counted>,,faults,0,0.00,,\n"
    with started(tare, "stat", *FAULTS, "--delay=1", work, "await", 2000) as counter:
        said = [counter.stderr.readline() for _ in range(2)]
        assert said == ["Events disabled\n", "Events enabled\n"]
        counter.stdin.close()
        assert values(counter.stderr.read()) == {"faults": about(2000)}


def test_a_timeout_ends_the_command_and_is_no_failure(stat, work):
    result = stat(*FAULTS, "--timeout", 10, "sleep", 1000)
    assert (result.returncode, list(values(result.stderr))) == (0, ["faults"])
    with started(work, "await", 1) as idle:
        assert stat(*FAULTS, "--timeout=10", "-p", idle.pid).returncode == 0
        assert idle.poll() is None


def test_after_the_last_interval_the_command_runs_on(tare):
    words = [*FAULTS, "-I1", "--interval-count", 3, "sh", "-c", "read line; exit 4"]
    with piped(tare, "stat", *words) as counter:
        rows = "".join(counter.stderr.readline() for _ in range(3))
        assert (counter.communicate("\n")[1], counter.returncode) == ("", 4)
    assert len(parse(rows, intervals=True)) == 3


@pytest.mark.parametrize("by", ["pid", "tid"])
def test_each_thread_has_its_row_and_the_busiest_comes_first(tare, control, by):
    with piped(sys.executable, "-c", TOUCHER) as toucher:
        thread = int(toucher.stdout.readline())
        subject = ["-p", toucher.pid] if by == "pid" else ["-t", f"{toucher.pid},{thread}"]
        words = ["-je", "faults", "--per-thread", *subject, "--control", control.channels["fifo"]]
        with piped(tare, "stat", *words) as counter:
            control.send("ping\n")
            touch(toucher, 1000)
            counter.send_signal(signal.SIGINT)
            rows = [json.loads(line) for line in counter.stderr]
    assert [(int(row["thread"].split("-")[-1]), float(row["counter-value"])) for row in rows] == [
        (thread, about(1000)),
        (toucher.pid, about(0)),
    ]


@pytest.mark.parametrize("is_busy", [True, False])
def test_a_tid_is_one_thread_and_is_counted_until_it_ends(tare, control, is_busy):
    with piped(sys.executable, "-c", TOUCHER) as toucher:
        thread = int(toucher.stdout.readline())
        words = ["-t", thread if is_busy else toucher.pid, "--control", control.channels["fifo"]]
        with piped(tare, "stat", *FAULTS, *words) as counter:
            control.send("ping\n")
            touch(toucher, 9000)
            toucher.communicate()
            assert (values(counter.stderr.read())["faults"] >= 9000) == is_busy


def test_no_inherit_leaves_out_threads_and_children(stat, work):
    for command in [work, "pages", 3000, 1], ["sh", "-c", f"{work} await 3000; true"]:
        assert values(stat(*FAULTS, "-i", *command).stderr) == {"faults": about(0)}


def test_all_user_and_all_kernel_choose_the_mode(stat, work):
    events = ["-x,", "-e", "faults,{minor-faults,cs},twice = 2 * faults"]
    user = values(stat(*events, "--all-user", work, "pages", 2000, 1).stderr)
    assert (user["faults"], user["twice"]) == (about(2000), 2 * user["faults"])
    kernel = values(stat(*events, "--all-kernel", work, "pages", 2000, 1).stderr)
    for name in "faults", "minor-faults":
        assert kernel[name] in (about(0), "<not supported>")


def test_scripts_run_round_each_run_uncounted(stat, work):
    before = f"{work} pages 3000 1; echo pre"
    result = stat(*FAULTS, "-r2", "--pre", before, "--post=echo post", "echo", "ran")
    assert result.stdout.split() == ["pre", "ran", "post"] * 2
    assert values(result.stderr, repeated=True) == {"faults": about(0)}


def test_a_script_that_fails_ends_the_runs(stat):
    result = stat(*FAULTS, "--pre", "exit 3", "echo", "ran")
    assert (result.returncode, result.stdout) == (3, "")
    assert result.stderr == "tare: the script of --pre failed with status 3.\n"
    result = stat("-r2", "--post", "exit 5", "echo", "ran")
    assert (result.returncode, result.stdout, "page-faults" in result.stderr) == (5, "ran\n", True)


def test_the_counts_go_where_they_are_sent(stat, tmp_path):
    assert "faults" in values(stat(*FAULTS, "-o", "-", "--append", "true", cwd=tmp_path).stderr)
    assert not list(tmp_path.iterdir())
    result = stat(*FAULTS, "--log-fd=1", "true")
    assert (list(values(result.stdout)), result.stderr) == (["faults"], "")
    (tmp_path / "log").write_text("# kept\n")
    with (tmp_path / "log").open("r+") as log:
        stat(*FAULTS, "--log-fd", log.fileno(), "--append", "true", pass_fds=[log.fileno()])
    assert re.fullmatch(r"# kept\n\d+,,faults.*\n", (tmp_path / "log").read_text())


def test_digits_are_grouped_unless_that_is_turned_off(stat, work):
    for flag, shape in ("-B", r" 2,\d{3} "), ("--no-big-num", r" 2\d{3} "):
        assert re.search(shape, stat(flag, "-e", "faults", work, "pages", 2000, 1).stderr)


def test_a_null_run_has_only_the_times(stat):
    assert stat("-n", "-x,", "true").stderr == ""
    text = stat("--null", "-r2", "true").stderr
    assert ("time elapsed" in text, "task-clock" in text) == (True, False)


def test_verbose_gives_the_counts_as_read_and_the_encodings(stat):
    encoding, unscaled, row = stat("-vv", *FAULTS, "true").stderr.splitlines()[:3]
    assert re.match(r"faults(:u)? is page-faults:uk? \(type 1, config 0x2\)", encoding)
    (counted,) = parse(row)
    assert unscaled == "{event}: {value} {runtime} {runtime}".format(**counted)


def test_user_and_system_time_are_not_counted_in_intervals(stat):
    events = ["-x,", "-e", "user_time,system_time,task-clock"]
    rows = parse(stat(*events, "-I", 3_600_000, "true").stderr, intervals=True)
    assert [row["value"] for row in rows[:2]] == ["<not counted>"] * 2


def test_a_list_may_be_longer_than_a_set(stat):
    rows = parse(stat("-x,", "-e", ",".join(["faults:u"] * 300), "true").stderr)
    assert (len(rows), len({row["value"] for row in rows})) == (300, 1)


@pytest.mark.parametrize(
    "words",
    [
        ["-d"],
        ["-d", "--detailed"],
        ["-ddd"],
        ["-e", "faults/name='a:b=c'/u,g{1:2:u,l1d-miss}:W,user_time,dummy:u"],
    ],
)
def test_the_rows_are_named_as_by_perf(tare, perf, words):
    def names(tool):
        text = run(tool, "-x,", "-e", "faults:u", *words, "true").stderr
        return [row["event"].removesuffix(":u") for row in parse(text)]

    theirs = names(perf)
    if any("/" in name for name in theirs):
        pytest.skip("perf gives each type of this CPU's cores its own rows")
    assert names(tare) == theirs


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--topdown"], '"--topdown". It is perf\'s. Use -M topdown'),
        (["-iS"], '"-S". It is perf\'s. Use --pre sync'),
        (["--filter=x"], '"--filter". It is perf\'s'),
        (["-A"], "Add -a or -C"),
        (["--per-thread"], "Add -p, -t or -a"),
        (["-a", "-G", "/"], "Put -e first"),
        (["-ae", "cs", "-G", "/,/"], "no event is left"),
        (["-ae", "cs", "-G", "no-such-group"], "no-such-group"),
        (["-aAe", "cs/percore=1/"], "Use --per-core"),
        (["-p", "1", "-t", "1"], "Choose one"),
        (["-t", "2147483647"], "no process or thread"),
        (["--all-user", "--all-kernel"], "Choose one"),
        (["--all-user", "-e", "faults:k"], "asks for kernel mode"),
        (["-D", "-2"], "from -1 to"),
        (["--interval-count", "2"], "-I"),
        (["--timeout", "10", "-I", "10"], "--interval-count"),
        (["--log-fd", "3"], "descriptor 3"),
        (["--log-fd", "1", "-o", "file"], "Choose one"),
        (["-Bx,"], "Leave out -B"),
        (["--control", "3"], "fd:N"),
        (["--control", "fd:3"], "descriptor 3"),
        (["--control", "fd:0,3"], "descriptor 3"),
        (["--control", "fifo:/dev/null"], "mkfifo"),
    ],
)
def test_mistakes_are_refused_before_the_command_starts(stat, words, message):
    result = stat(*words, "--", "echo", "ran")
    assert (result.stdout, result.returncode in (1, 2)) == ("", True)
    assert message in prose(result.stderr)


# What perf 6.1 writes before the count, with -x and with -j, on a machine with two cores.
PLACES = {
    "no-aggr": ([["CPU0"], ["CPU1"]] * 2, ["cpu"]),
    "per-core": (
        [["S0-D0-C0", "1"]] * 2 + [["S0-D0-C1", "1"]] * 2,
        ["core", "aggregate-number"],
    ),
    "per-socket": ([["S0", "2"]] * 2, ["socket", "aggregate-number"]),
}


@pytest.fixture(scope="module")
def whole_machine(x86_guest, work, tmp_path_factory):
    out = tmp_path_factory.mktemp("stat")
    result = x86_guest("skylake-6.1")(
        f"""set -e
        grep -q tracefs /proc/mounts || mount -t tracefs none /sys/kernel/tracing
        mkdir /tmp/groups; mount -t cgroup2 none /tmp/groups
        echo +pids >/tmp/groups/cgroup.subtree_control; mkdir /tmp/groups/busy /tmp/groups/idle
        for flag in {" ".join(PLACES)}; do
          tare stat -a --$flag -x, -o /out/$flag -e faults,cpu-clock \
            taskset -c 1 ./work pages 2000 1
          tare stat -a --$flag -j -o /out/$flag.json -e faults true
        done
        tare stat -a -x, -o /out/cgroups -e faults,faults,instructions:u,faults -G busy,idle,busy \
          sh -c './work pages 1000 1; echo $$ >/tmp/groups/busy/cgroup.procs; ./work pages 2000 1'
        tare stat -C 0 -x, -o /out/one-cpu sleep 0.3
        tare stat -a -x, -o /out/all-cpus sleep 0.3
        (until grep -qs faults /out/until-ctrl-c; do usleep 10000; done
          ./work pages 2000 1; kill -INT $(pidof tare)) &
        tare stat -a -x, -o /out/until-ctrl-c -I 10 -e faults
        tare stat -a --per-thread -x, -o /out/threads -e cs true
        tare stat -x, -o /out/glob -e 'sched:sched_process_[ef]??[ck]' \
          sh -c './work pages 1 0; exit'
        """,
        files=[work],
        out=out,
        cpus=2,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return {path.name: path.read_text().splitlines()[2:] for path in out.iterdir()}


def fields(lines):
    return [line.split(",") for line in lines]


@pytest.mark.parametrize("flag", PLACES)
def test_places_come_in_perfs_fields_and_order(whole_machine, flag):
    places, keys = PLACES[flag]
    rows = fields(whole_machine[flag])
    assert [row[:-7] for row in rows] == places
    faults = [int(row[-7]) for row in rows if row[-5] == "faults"]
    assert faults[-1] >= 2000 > sum(faults[:-1])
    first = json.loads(whole_machine[f"{flag}.json"][0])
    assert list(first)[: len(keys) + 1] == [*keys, "counter-value"]


def test_whole_cpus_are_counted_until_ctrl_c(whole_machine):
    rows = parse("\n".join(whole_machine["until-ctrl-c"]), intervals=True)
    assert sum(int(row["value"]) for row in rows) >= 2000


@pytest.mark.parametrize(("name", "cpus"), [("one-cpu", 1), ("all-cpus", 2)])
def test_a_list_chooses_the_cpus(whole_machine, name, cpus):
    clock = parse("\n".join(whole_machine[name]))[0]
    assert (clock["event"], float(clock["metric"])) == ("cpu-clock", pytest.approx(cpus, rel=0.02))


def test_each_event_counts_its_cgroup(whole_machine):
    busy, idle, instructions, everything = fields(whole_machine["cgroups"])
    assert [row[3] for row in (busy, idle, instructions, everything)] == [
        "busy",
        "idle",
        "busy",
        "",
    ]
    assert (int(busy[0]), idle[0]) == (about(2000), "0")
    assert int(instructions[0]) > 2000
    assert int(everything[0]) >= 3000


def test_of_all_threads_only_those_that_counted_have_rows(whole_machine):
    counts = {row[0].rsplit("-", 1)[0]: int(row[1]) for row in fields(whole_machine["threads"])}
    assert "tare" in counts
    assert min(counts.values()) > 0


def test_a_glob_gives_each_tracepoint_a_row(whole_machine):
    assert values("\n".join(whole_machine["glob"])) == {
        "sched:sched_process_fork": 1,
        "sched:sched_process_exec": 2,
    }


def test_an_estimate_that_was_counted_all_the_time_does_not_look_exact(stat):
    events = ["-e", "less = major-faults - minor-faults,faults", "--", "true"]
    floored, exact = (line.split(",") for line in stat("-x,", *events).stderr.splitlines())
    assert (floored[4], exact[4]) == ("99.99", "100.00")
    assert re.search(r"less +\S*.*\(estimated\)", stat(*events).stderr)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be sure to count the kernel")
def test_a_label_shows_the_modes_that_braces_add(stat):
    rows = stat("-x,", "-e", "{faults:u,cs}:k", "--", "true").stderr.splitlines()
    assert [row.split(",")[2] for row in rows] == ["faults:uk", "cs"]
