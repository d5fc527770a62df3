"""What recording costs stock servers, beside perf: Redis and PostgreSQL over Unix sockets.

usage: servers.py [ROUNDS [TARE]]

Each round runs one client against the server under `tare record --budget 2%` and under
`perf record -F 99`, in a shuffled order. The figure is the server's CPU time for each request.
A machine's speed drifts, so each run is short, and is set against a plain run just before it.
"""

import contextlib
import glob
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

BUILT = Path(__file__).resolve().parent.parent / "build/native/bin/tare"
BUDGET = "2"
RUN_SECONDS = 0.5
TRIAL_REQUESTS = 20_000
# The kernel keeps its hooks in every switch for a second after the last event is closed.
REST_SECONDS = 1.1


@dataclass
class Server:
    name: str
    pid: int
    load: Callable[[int], object]  # makes that many requests


@dataclass
class Run:
    plain_ns: float
    recorded_ns: float
    summary: dict[str, float] | None


def output_of(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def wait_for(path: Path) -> None:
    deadline = time.monotonic() + 30
    while not path.exists():
        if time.monotonic() > deadline:
            sys.exit(f"{path} did not appear")
        time.sleep(0.02)


@contextlib.contextmanager
def redis(folder: Path) -> Iterator[Server]:
    socket = folder / "redis.sock"
    words = ["redis-server", "--port", "0", "--unixsocket", str(socket), "--save", ""]

    def load(requests: int) -> None:
        output_of("redis-benchmark", "-s", socket, "-c", 1, "-t", "get", "-n", requests, "-q")

    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(socket)
            yield Server("Redis, GET", process.pid, load)
        finally:
            process.terminate()


@contextlib.contextmanager
def postgresql(folder: Path) -> Iterator[Server]:
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    data = folder / "data"
    data.mkdir()
    owner = []
    if os.geteuid() == 0:  # which PostgreSQL refuses to run as
        folder.chmod(0o755)
        shutil.chown(data, "nobody")
        owner = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    output_of(*owner, programs / "initdb", "-D", data, "-U", "bench", "-A", "trust", "-N")
    words = [*owner, str(programs / "postgres"), "-D", str(data), "-k", str(data), "-h", "", "-F"]
    client = [programs / "pgbench", "-h", data, "-U", "bench"]

    def load(requests: int) -> None:
        output_of(*client, "-n", "-S", "-t", requests, "postgres")

    with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(data / ".s.PGSQL.5432")
            time.sleep(1)
            output_of(*client, "-i", "postgres")
            yield Server("PostgreSQL, select", process.pid, load)
        finally:
            process.send_signal(signal.SIGINT)


def cpu_ns(pid: int) -> float:
    """Of a process and its ended children. PostgreSQL has a child for each connection."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    own = time.clock_gettime_ns(~pid << 3 | 2)
    return own + sum(map(int, ticks)) * 1e9 / os.sysconf("SC_CLK_TCK")


def ns_a_request(server: Server, requests: int) -> float:
    before = cpu_ns(server.pid)
    server.load(requests)
    time.sleep(0.05)  # for the connection's process to end
    return (cpu_ns(server.pid) - before) / requests


def measure(server: Server, requests: int, recorder: list[str]) -> Run:
    time.sleep(REST_SECONDS)
    plain = ns_a_request(server, requests)
    words = [*recorder, "-p", str(server.pid)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        time.sleep(0.3)
        recorded = ns_a_request(server, requests)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    return Run(plain, recorded, json.loads(said.splitlines()[-1]) if "--json" in words else None)


def report(name: str, runs: list[Run]) -> None:
    added = [100 * (run.recorded_ns / run.plain_ns - 1) for run in runs]
    low, middle, high = statistics.quantiles(added, n=4)
    plain = statistics.median(run.plain_ns for run in runs)
    recorded = statistics.median(run.recorded_ns for run in runs)
    line = f"  {name:<12}{plain:7,.0f} ns alone, {recorded:7,.0f} ns recorded"
    line += f"  {middle:+5.1f}% (quartiles {low:+.1f} to {high:+.1f})"
    if summaries := [run.summary for run in runs if run.summary]:
        spent = statistics.median(each["spent"] for each in summaries)
        gaps = statistics.median(each["gap_cpu_ns"] / each["cpu_ns"] for each in summaries)
        samples = statistics.median(each["samples"] for each in summaries)
        line += f"  spent {spent:.2%}, coverage {1 - gaps:.1%}, {samples:,.0f} samples"
    print(line, flush=True)


def study(server: Server, recorders: dict[str, list[str]], rounds: int) -> None:
    runs: dict[str, list[Run]] = {name: [] for name in recorders}
    order = random.Random(1)
    start = time.monotonic()
    server.load(TRIAL_REQUESTS)
    requests = int(TRIAL_REQUESTS * RUN_SECONDS / (time.monotonic() - start))
    for _ in range(rounds):
        for name in order.sample(list(recorders), len(recorders)):
            runs[name].append(measure(server, requests, recorders[name]))
    print(f"{server.name}: the server's CPU time a request, median of {rounds} rounds (native)")
    for name, each in runs.items():
        report(name, each)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 45
    tare = sys.argv[2] if len(sys.argv) > 2 else str(BUILT)
    # Waking an idle CPU costs far more than recording does, and varies in a virtual machine.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    output_of(tare, "calibrate")
    for needs, start in [("redis-benchmark", redis), ("pg_ctlcluster", postgresql)]:
        if not shutil.which(needs) or not shutil.which("perf"):
            print(f"Skipped {start.__name__}: it needs Debian's package of it, and linux-perf.")
            continue
        with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as server:
            record = [tare, "record", "-b", BUDGET, "--json", "-f", "-o", f"{folder}/tare.rec"]
            recorders = {
                "tare": record,
                "perf -F 99": ["perf", "record", "-F", "99", "-o", f"{folder}/perf.data"],
            }
            study(server, recorders, rounds)


if __name__ == "__main__":
    main()
