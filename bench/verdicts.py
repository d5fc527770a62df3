"""How often `tare compare` is right beside a busy neighbour, and what it adds to a run.

usage: verdicts.py [TRIALS [TARE]]

A trial is one `tare compare --threshold 5%`, with every other setting at its default. The trials
share one CPU with a process that spins. Then tare and hyperfine take turns to time `true`.
Exits with 1 if a limit is missed.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from servers import BUILT

MORE = 1.19
REGION_NS, REGION_CALLS = 70, 3000
WHOLE_NS = 3e6

Document = dict[str, Any]


def compare(tare: str, *words: str) -> Document:
    result = subprocess.run([tare, "compare", "--json", *words], capture_output=True, check=False)
    if result.returncode not in (0, 3, 4):
        sys.exit(result.stderr.decode())
    document: Document = json.loads(result.stdout)
    return document


def results(document: Document, event: str) -> list[Document]:
    """Of the last region, or else of the whole command."""
    found: list[Document] = [m["results"] for m in document["measures"] if m["event"] == event][-1]
    return found


def build_work(tare: str, folder: str) -> str:
    here, lib = Path(__file__).parent, Path(tare).resolve().parent.parent / "lib"
    program = f"{folder}/known_work"
    words = ["cc", "-O2", f"{here}/known_work.c", f"-I{here}/../include", "-o", program]
    subprocess.run([*words, f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltare"], check=True)
    return program


@contextlib.contextmanager
def busy_neighbour() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()
            os.sched_setaffinity(0, allowed)


def judge(tare: str, trials: int, title: str, event: str, commands: tuple[str, str]) -> bool:
    documents = [compare(tare, "--threshold", "5%", *commands) for _ in range(trials)]
    counts = Counter(document["verdict"] for document in documents)
    rounds = statistics.median(document["rounds"] for document in documents)
    ratio = statistics.median(results(document, event)[1]["ratio"] for document in documents)
    ns = statistics.median(results(document, event)[0]["median"] for document in documents)
    size = f"{ns / 1e6:.1f} ms" if event == "cpu-time" else f"{ns / REGION_CALLS:.0f} ns"
    if commands[0] == commands[1]:
        kept = counts["exceeded"] <= 0.02 * trials and counts["passed"] >= 0.8 * trials
    else:
        kept = counts["exceeded"] >= 0.95 * trials and counts["passed"] == 0
    figures = "".join(f"{counts[verdict]:9}" for verdict in ("passed", "exceeded", "unknown"))
    print(
        f"{title:24}{size:>8}{ratio:7.3f}{figures}{rounds:8.0f}",
        "" if kept else "MISSED",
        flush=True,
    )
    return kept


def judge_all(tare: str, trials: int, work: str) -> bool:
    steps = 2_000_000
    idle, busy = results(compare(tare, "-r15", f"{work} 0 1", f"{work} {steps} 1"), "cpu-time")
    step_ns = (busy["median"] - idle["median"]) / steps

    def whole(factor: float) -> str:
        """Starting the process is part of the work."""
        return f"{work} {round((factor * WHOLE_NS - idle['median']) / step_ns)} 1"

    def regions(count: float) -> str:
        return f"{work} {round(count)} {REGION_CALLS} regions"

    # A short loop overlaps with the marks around it, so its length is found by trying.
    tried = [REGION_NS / step_ns * factor for factor in (1, 2)]
    found = results(compare(tare, "-r30", *map(regions, tried)), "task-clock")
    short, long = (result["median"] / REGION_CALLS for result in found)
    region_steps = tried[0] + (REGION_NS - short) * (tried[1] - tried[0]) / (long - short)

    cases = [
        ("program, 19% more", "cpu-time", (whole(1), whole(MORE))),
        ("program, itself", "cpu-time", (whole(1), whole(1))),
        ("region, 19% more", "task-clock", (regions(region_steps), regions(region_steps * MORE))),
        ("region, itself", "task-clock", (regions(region_steps), regions(region_steps))),
    ]
    print(f"{f'{trials} trials each':24}       A  ratio   passed   failed  unknown  rounds")
    with busy_neighbour():
        return all([judge(tare, trials, *case) for case in cases])  # noqa: C419


def race_hyperfine(tare: str, folder: str) -> bool:
    if not shutil.which("hyperfine"):
        print("The comparison with hyperfine is skipped: it is not installed.")
        return True
    runs, program, export = 100, shutil.which("true") or "true", Path(folder, "hyperfine.json")

    def ours() -> float:
        document = compare(tare, f"-r{runs}", program, program)
        return (
            float(statistics.median(v for r in results(document, "elapsed") for v in r["values"]))
            / 1e3
        )

    def theirs() -> float:
        words = ["hyperfine", "-N", "-w1", f"-r{runs}", "--style=none", f"--export-json={export}"]
        subprocess.run([*words, program, program], capture_output=True, check=True)
        found = json.loads(export.read_text())["results"]
        return float(statistics.median(v for result in found for v in result["times"])) * 1e6

    reported: dict[str, list[float]] = {"tare": [], "hyperfine": []}
    taken: dict[str, list[float]] = {"tare": [], "hyperfine": []}
    turns = [("tare", ours), ("hyperfine", theirs)]
    for _ in range(21):
        for name, measure in turns:
            start = time.perf_counter()
            reported[name].append(measure())
            taken[name].append((time.perf_counter() - start) * 1e6 / (2 * runs + 2))
        turns.reverse()
    print("\nA run of `true`, in us   reported    taken")
    for name in reported:
        print(
            f"{name:24}{statistics.median(reported[name]):9.0f}{statistics.median(taken[name]):9.0f}"
        )
    return statistics.median(reported["tare"]) <= statistics.median(reported["hyperfine"])


def main() -> int:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    tare = sys.argv[2] if len(sys.argv) > 2 else str(BUILT)
    with tempfile.TemporaryDirectory() as folder:
        kept = trials == 0 or judge_all(tare, trials, build_work(tare, folder))
        return int(not (race_hyperfine(tare, folder) and kept))


if __name__ == "__main__":
    sys.exit(main())
