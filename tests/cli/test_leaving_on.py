"""tare record --keep and --trigger, several processes, and a file for each rank."""

import json
import os
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from calibrations import store_calibration

OBEDIENT = Path(__file__).parent / "programs/obedient.c"
MPI_SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

RANK_READER = r"""
#include <stdio.h>
#include <tare/recording.h>
int main(int count, char **words) {
  struct tare_recording *recording;
  if (count < 2 || tare_recording_open(&recording, words[1]) < 0) return 1;
  printf("%d\n", (int)tare_recording_origin(recording)->rank);
  return 0;
}
"""


@pytest.fixture(scope="module")
def obedient(compile_c):
    return compile_c(OBEDIENT, "obedient")


@pytest.fixture(scope="module")
def rank_of(compile_c):
    reader = compile_c(RANK_READER, "rank_reader")
    return lambda path: int(subprocess.check_output([reader, path]))


@pytest.fixture(scope="module")
def calibrated(tare, cache):
    store_calibration(tare, cache)


pytestmark = pytest.mark.usefixtures("own_folders", "calibrated")


def run(*words, **options):
    return subprocess.run(
        words, capture_output=True, text=True, check=False, timeout=120, **options
    )


def report(tare, path, *words):
    result = run(tare, "report", "--json", path, *words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class Running(subprocess.Popen):
    """The obedient program, a recorder, or one inside the other."""

    def order(self, *orders):
        for order in orders:
            print(order, file=self.stdin, flush=True)
            assert self.stdout.readline() == "done\n"

    def says(self, words):
        while words not in (line := self.stderr.readline()):
            assert line, f"it ended without saying {words}"
        return line

    def next_file(self):
        return self.says("tare: wrote ").split()[2]

    def save(self):
        self.send_signal(signal.SIGUSR2)
        return self.next_file()

    def summary(self, status=0):
        self.stdin.close()
        text = self.stderr.read()
        assert self.wait() == status, text
        return json.loads(text.splitlines()[-1])


@contextmanager
def start(*words, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Running(words, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def recording(tare, obedient):
    @contextmanager
    def begin(*words, **options):
        with start(tare, "record", "--json", *words, "--", obedient, **options) as recorder:
            recorder.program = int(recorder.stdout.readline())
            yield recorder

    return begin


def functions_in(profile):
    return {row["function"] for row in profile["functions"]}


def pids_in(tare, path):
    return {row["pid"] for row in report(tare, path, "--by", "process")["members"]}


def test_each_file_keeps_the_names_of_a_program_that_is_gone(tare, obedient):
    copy = shutil.copy(obedient, "copy")
    with start(tare, "record", "--json", "--keep", "1h", "-c", "500000", f"./{copy}") as recorder:
        recorder.stdout.readline()
        recorder.order("early 30")
        recorder.send_signal(signal.SIGUSR2)
        recorder.order("late 100")  # most likely while the names are looked up
        first = recorder.next_file()
        summary = recorder.summary()
    os.remove(copy)
    assert "early" in functions_in(report(tare, first))
    last = report(tare, "tare.rec")
    assert {"early", "late"} <= functions_in(last)
    assert last["recording"]["samples"] == summary["samples"]


def test_the_signal_writes_a_file_and_does_not_reach_the_program(tare, recording):
    with recording("--keep", "1h") as recorder:
        recorder.order("flood 100")
        assert os.listdir() == []
        first = recorder.save()
        recorder.order("flood 50")
        second = recorder.save()
        kept = recorder.summary()["keep"]
    files = [(file["path"], file["cause"]) for file in kept["files"]]
    assert files == [(first, "signal"), (second, "signal"), ("tare.rec", "end")]
    assert sorted(os.listdir()) == sorted([first, second, "tare.rec"])
    counts = [report(tare, path, "--requests")["request_count"] for path, _ in files]
    assert counts == [100, 150, 150]
    assert os.stat(first).st_mode & 0o777 == 0o600


def test_without_keep_the_signal_harms_nobody(recording):
    with recording() as recorder:
        recorder.send_signal(signal.SIGUSR2)
        recorder.says("only with --keep")
        recorder.order("flood 10")
        summary = recorder.summary()
    assert (summary["requests"], summary["keep"]) == (10, None)


def test_the_program_has_its_own_signal_as_it_would_without_tare(tare):
    result = run(tare, "record", "--keep", "1s", "--", "sh", "-c", "kill -USR2 $$")
    assert result.returncode == 128 + signal.SIGUSR2


def test_a_size_bounds_the_file_even_if_the_time_is_not_reached(recording):
    with recording("--keep", "1h, 64K") as recorder:
        recorder.order("flood 20000")
        recorder.save()  # so that the last drain, which is always kept, is a small one
        summary = recorder.summary()
    assert summary["bytes"] < 100_000
    assert summary["requests"] < summary["keep"]["whole_run"]["requests"] == 20000
    assert any("64 KiB held only" in note for note in summary["notes"])


@pytest.mark.parametrize("order", ["slow", "queued"])
def test_a_slow_request_is_in_the_file_that_it_triggers(tare, recording, order):
    with recording("--keep", "10M", "--trigger", "50ms") as recorder:
        recorder.order(f"{order} 60")
        path = recorder.next_file()
        kept = recorder.summary()["keep"]
    (slowest,) = report(tare, path, "--slowest", "1")["requests"]
    assert slowest["id"] == 60
    assert kept["files"][0]["request"] == {key: slowest[key] for key in ("id", "pid", "latency_ns")}
    assert (kept["slow_requests"], kept["file_count"]) == (1, 2)


def test_faster_requests_trigger_nothing(recording):
    with recording("--keep", "10M", "--trigger", "10min") as recorder:
        recorder.order("flood 1000", "queued 1")
        assert recorder.summary()["keep"]["slow_requests"] == 0
    assert os.listdir() == ["tare.rec"]


def test_triggered_files_stop_at_their_limit_until_one_is_moved(recording):
    with recording("--keep", "200ms", "--trigger", "5ms", "--max-files", "1") as recorder:
        recorder.order("slow 6")
        first = recorder.next_file()
        recorder.order("slow 7")
        recorder.says("writes no more")
        assert os.listdir() == [first]
        os.rename(first, "moved")
        recorder.order("slow 8")
        summary = recorder.summary()
    assert [file["request"]["id"] for file in summary["keep"]["files"][:-1]] == [6, 8]
    assert any("No file was written for 1 slow request" in note for note in summary["notes"])


def test_slow_requests_that_come_close_together_share_a_file(recording):
    with recording("--keep", "10M", "--trigger", "1ms", "--max-files", "100") as recorder:
        recorder.order(*["slow 20"] * 20)
        kept = recorder.summary()["keep"]
    assert kept["slow_requests"] == 20
    assert kept["file_count"] <= 3 + kept["whole_run"]["elapsed_ns"] // 10e9


def test_only_the_file_that_was_there_is_replaced_and_only_by_force(tare, recording):
    mine = Path("tare.rec")
    mine.write_text("mine")
    assert "exists" in run(tare, "record", "--keep", "1s", "--", "touch", "ran").stderr
    with recording("--keep", "1s", "--force") as recorder:
        assert mine.read_text() == "mine"
        recorder.summary()
    assert report(tare, mine)["recording"]["complete"]
    with recording("--keep", "1s", "--force") as recorder:
        mine.unlink()
        mine.write_text("newer")
        assert recorder.summary()["path"].endswith("/tare-2.rec")
    assert mine.read_text() == "newer"
    assert sorted(os.listdir()) == ["tare-2.rec", "tare.rec"]


def test_a_file_that_does_not_fit_is_an_error_and_recording_goes_on(recording):
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    with recording("--keep", "1h") as recorder:
        recorder.order("flood 100")
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (1000, unlimited[1]))
        recorder.send_signal(signal.SIGUSR2)
        assert "File too large" in recorder.says("cannot write")
        assert os.listdir() == []
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, unlimited)
        recorder.order("flood 100")
        summary = recorder.summary(status=1)
    assert summary["requests"] == 200
    assert any("1 file could not be written" in note for note in summary["notes"])


@pytest.mark.parametrize(
    ("typed", "ns", "size"),
    [
        ("1.5 Seconds", 1.5e9, 256 << 20),
        ("100 MiB", None, 100 << 20),
        ("2mb,10min", 600e9, 2 << 20),
    ],
)
def test_what_to_keep_may_be_typed_in_several_ways(recording, typed, ns, size):
    with recording("--keep", typed) as recorder:
        kept = recorder.summary()["keep"]
    assert (kept["ns"], kept["bytes"]) == (ns, size)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--keep 60", "a time such as 60s"),
        ("--keep=", "a time such as 60s"),
        ("--keep=-5s", "a time such as 60s"),
        ("--keep nans", "a time such as 60s"),
        ("--keep 5m", "5min or 5M"),
        ("--keep 1ms", "at least"),
        ("--keep 1K", "at least"),
        ("--keep 2G", "at most"),
        ("--keep 1s -o /dev/null", "files of its own"),
        ("--keep 1s -o absent/x.rec", "No such file"),
        ("--trigger 5ms", "--keep"),
        ("--keep 1s --trigger 5", "with its unit"),
        ("--keep 1s --trigger 2s", "would not fit"),
        ("--keep 1s --trigger 5ms --no-marks", "needs requests"),
        ("--keep 1s --max-files 3", "--trigger"),
        ("--count cycles --no-marks", "the marks read the counters"),
        ("--count cycles --request libc.so.6:read", "probes take their place"),
        ("-p ,", "needs a process id"),
        ("-p 12,x", "whole number"),
        ("--cgroup=", "needs a cgroup"),
        ("-G /no/such/group", 'cgroup "/no/such/group"'),
        ("-G 4:memory:/some/group", "cgroup v1"),
    ],
)
def test_bad_input_is_refused_before_the_command_runs(tare, words, cause):
    result = run(tare, "record", *words.split(), "--", "touch", "ran")
    assert result.returncode != 0
    assert cause in result.stderr
    assert os.listdir() == []


def test_several_processes_are_recorded_until_all_have_ended(tare, obedient):
    with start(obedient) as first, start(obedient) as second, start(obedient) as other:
        pids = [process.stdout.readline() for process in (first, second, other)]
        words = ["-p", pids[0], "-p", f"{second.pid},{first.pid}", "-c", "500000"]
        with start(tare, "record", "--json", "--keep", "1h", *words) as recorder:
            recorder.says("recording.")
            first.order("early 50")
            other.order("late 20")
            first.stdin.close()
            first.wait()
            recorder.save()
            second.order("late 50")
            second.stdin.close()
            recorder.summary()
    assert {"early", "late"} <= functions_in(report(tare, "tare.rec"))
    assert pids_in(tare, "tare.rec") == {first.pid, second.pid}


def test_the_path_may_name_the_process_and_the_host(recording):
    with recording("-o", "%h.%p.%r.100%.%%p") as recorder:
        recorder.summary()
    assert os.listdir() == [f"{os.uname().nodename}.{recorder.program}.0.100%.%p"]


@pytest.mark.parametrize("words", [[], ["--force"], ["--force", "--keep", "1s"]])
def test_two_recorders_do_not_share_a_file(tare, recording, words):
    with recording() as recorder:
        assert "another recorder" in run(tare, "record", *words, "--", "true").stderr
        recorder.order("flood 10")
        recorder.summary()
    assert report(tare, "tare.rec", "--requests")["request_count"] == 10


def test_a_rank_replaces_its_own_file_and_not_another_ranks(tare, rank_of):
    def as_rank(rank):
        settings = os.environ | {"PMI_RANK": str(rank), "PMI_SIZE": "2"}
        return run(tare, "record", "-f", "-o", "job.rec", "--", "true", env=settings)

    assert [as_rank(0).returncode for _ in range(2)] == [0, 0]
    assert "%r" in as_rank(1).stderr
    assert rank_of("job.rec") == 0


@pytest.mark.skipif(not shutil.which("ompi_info"), reason="Open MPI is not installed")
def test_under_mpirun_each_rank_has_its_own_file(tare, rank_of):
    launch = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    result = run(*launch, tare, "record", "--", "true", env=os.environ | MPI_SETTINGS)
    assert result.returncode == 0, result.stderr
    assert {path: rank_of(path) for path in os.listdir()} == {"tare.0.rec": 0, "tare.1.rec": 1}


# Three programs take turns to work: one in the cgroup, one below it, and one outside.
IN_GUEST = """
keep() { n=$1; shift; "$@" 2>/out/$n.err; echo $? >/out/$n.status; }
export LD_LIBRARY_PATH=/opt/tare/lib
mkdir -p "/tmp/v 2" /tmp/v1 /tmp/small
keep unmounted tare record -G /service -- true
mount -t cgroup2 none "/tmp/v 2"
mount -t cgroup -o none,name=old none /tmp/v1
mount -t tmpfs -o size=4k none /tmp/small
mkdir -p "/tmp/v 2/service/below" /tmp/v1/old
cat >work <<'END'
for group in service service/below ""; do
  sh -c 'echo $$ >"/tmp/v 2/$0/cgroup.procs"; exec ./obedient <orders' "$group" >said
  head -n 1 said
done
END
# They linger, as a process that comes and goes between two drains is not seen.
echo early 60 idle 500 >orders
record() { n=$1; shift; keep $n tare record --json -e cpu-clock -c 2000000 -o /out/$n.rec "$@"; }
record all -a -- sh work >/out/all.pids
record cgroup -G /service --keep 1h -- sh work >/out/cgroup.pids
record directory -G "/tmp/v 2/service" --duration 50ms
record line -G 0::/service/below --duration 50ms
record idle -a --duration 0.05
mount -t tracefs none /sys/kernel/tracing
probed="--request ./obedient:slow --keep 1M --trigger 20ms"
echo slow 30 | record probed $probed -- ./obedient >/dev/null
echo early 60 begin 0 idle 600 end 0 late 20 | record part --keep 300ms -- ./obedient >/dev/null
record missing -G /servic -- true
record old -G /old -- true
record old-directory -G /tmp/v1/old -- true
record both -a -p 1 -- true
echo full >/tmp/small/full
keep full tare record -e cpu-clock -c 2000000 --keep 1s -o /tmp/small/x.rec -- true
ls -A /tmp/small >/out/full.left
echo 2 >/proc/sys/kernel/perf_event_paranoid
keep user-all su user -c 'tare record -e cpu-clock -o /tmp/user.rec -a -- true'
keep user-cgroup su user -c 'tare record -e cpu-clock -o /tmp/user.rec -G /service -- true'
"""


@pytest.fixture(scope="module")
def from_guest(x86_guest, obedient, tmp_path_factory):
    out = tmp_path_factory.mktemp("guest")
    result = x86_guest("skylake-6.1")(IN_GUEST, [obedient], out=out)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return out


def outcome(folder, name):
    return int((folder / f"{name}.status").read_text()), (folder / f"{name}.err").read_text()


@pytest.mark.parametrize(("name", "recorded"), [("all", 3), ("cgroup", 2)])
def test_a_machine_or_a_cgroup_has_its_processes_and_no_others(tare, from_guest, name, recorded):
    status, errors = outcome(from_guest, name)
    assert status == 0, errors
    pids = [int(word) for word in (from_guest / f"{name}.pids").read_text().split()]
    assert len(pids) == 3
    assert pids_in(tare, from_guest / f"{name}.rec") & set(pids) == set(pids[:recorded])


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("directory", "the processes of /tmp/v 2/service"),
        ("line", "the processes of /tmp/v 2/service/below"),
        ("idle", "all processes"),
    ],
)
def test_a_machine_or_a_cgroup_is_recorded_for_a_duration(tare, from_guest, name, command):
    status, errors = outcome(from_guest, name)
    assert status == 0, errors
    assert json.loads(errors.splitlines()[-1])["elapsed_ns"] > 40e6
    assert report(tare, from_guest / f"{name}.rec")["recording"]["command"] == command


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unmounted", "no cgroup2 file system is mounted"),
        ("missing", 'no cgroup "/servic" under /tmp/v 2'),
        ("old", "a group of cgroup v1"),
        ("old-directory", "a group of cgroup v1"),
        ("both", "Give only one"),
        ("full", "No space left on device"),
        ("user-all", "CAP_PERFMON"),
        ("user-cgroup", "CAP_PERFMON"),
    ],
)
def test_a_refusal_in_the_guest_names_its_cause(from_guest, name, cause):
    status, errors = outcome(from_guest, name)
    assert status != 0
    assert cause in errors
    assert not (from_guest / f"{name}.rec").exists()


def test_a_part_has_its_own_names_totals_and_requests(tare, from_guest):
    status, errors = outcome(from_guest, "part")
    assert status == 0, errors
    summary, path = json.loads(errors.splitlines()[-1]), from_guest / "part.rec"
    profile, requests = report(tare, path), report(tare, path, "--requests")
    assert "late" in functions_in(profile)
    assert "early" not in functions_in(profile)
    assert profile["recording"]["complete"]
    assert profile["recording"]["samples"] == summary["samples"]
    assert profile["recording"]["overhead"] == summary["spent"]
    assert profile["recording"]["total"] == summary["events"]
    assert summary["cpu_ns"] < summary["keep"]["whole_run"]["cpu_ns"] - 55e6
    assert summary["bytes"] == path.stat().st_size
    assert requests["request_count"] == summary["requests"] > 0
    assert (requests["unbalanced_marks"], requests["incomplete_requests"]) == (0, 0)
    assert any("This is the latest" in note for note in profile["notes"])


def test_a_full_disk_is_left_with_no_draft(from_guest):
    assert (from_guest / "full.left").read_text() == "full\n"


def test_probes_take_the_place_of_marks_and_trigger_a_file(tare, from_guest):
    status, errors = outcome(from_guest, "probed")
    assert status == 0, errors
    summary = json.loads(errors.splitlines()[-1])
    assert (summary["requests"], summary["requests_in_bursts_only"]) == (1, False)
    (path,) = from_guest.glob("probed-*-slow.rec")
    assert report(tare, path, "--requests")["latency_ns"]["max"] > 30e6
