"""Whether tare explains lock waits in Debian's PostgreSQL, unchanged. It needs root.

usage: lock_waits.py [OPTIONS [TARE]]

pgbench makes 200 transactions a second, each of which updates one row of pgbench_branches. Ten
times, another connection holds that row for 0.2 s. Those updates must be the ten slowest of their
kind, each with the waiter's stack and the holder's pid.
The recorder's OPTIONS are "-F 99" unless given.
"""

import glob
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from servers import BUILT, output_of, postgresql

PLANTED = 10
KIND = "UPDATE pgbench_branches"
HOLD = [
    "BEGIN",
    "SELECT pg_backend_pid() FROM pgbench_branches FOR UPDATE",
    "SELECT pg_sleep(0.2)",
    "COMMIT",
]


def plant(folder: Path) -> list[int]:
    """Returns the holders' pids."""
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    login = ["-h", str(folder / "data"), "-U", "bench", "postgres"]
    load = [str(programs / "pgbench"), "-n", "-R", "200", "-T", str(PLANTED + 1), *login]
    hold = [programs / "psql", "-qAt", *(f"--command={each}" for each in HOLD), *login]
    holders = []
    with subprocess.Popen(load, stdout=subprocess.DEVNULL):
        for _ in range(PLANTED):
            time.sleep(0.7)
            holders.append(int(output_of(*hold).split()[0]))
    return holders


def explained(report: str, holders: list[int]) -> int:
    wakers = {
        wait["woken_by"]["pid"]
        for request in json.loads(report)["requests"]
        for wait in request["waits"]
        if request["cause"] == "blocked" and wait["woken_by"] and "ProcSleep" in wait["stack"]
    }
    return len(wakers.intersection(holders))


def main() -> None:
    options = (sys.argv[1] if len(sys.argv) > 1 else "-F 99").split()
    tare = sys.argv[2] if len(sys.argv) > 2 else str(BUILT)
    if os.geteuid() or not glob.glob("/usr/lib/postgresql/*/bin"):
        print("Skipped: it needs root, and Debian's package of PostgreSQL.")
        return
    output_of(tare, "calibrate")
    with tempfile.TemporaryDirectory() as name, postgresql(folder := Path(name)) as server:
        recording = str(folder / "tare.rec")
        record = [tare, "record", *options, "-o", recording, "-p", str(server.pid)]
        record += ["--request", "postgres:usdt:query-start,query-done", "--request-kind=arg1:text"]
        with subprocess.Popen(record) as recorder:
            time.sleep(3)
            holders = plant(folder)
            recorder.send_signal(signal.SIGINT)
        print(output_of(tare, "report", recording, "--requests"))
        report = [tare, "report", recording, "--kind", KIND, "--slowest"]
        print(output_of(*report, 1))
        found = explained(output_of(*report, PLANTED, "--json"), holders)
        print(f"{found} of {PLANTED} planted waits have their stack and their holder (native).")


if __name__ == "__main__":
    main()
