"""How often tare gives the right cause for the slow requests that kv_server plants.

usage: slow_requests.py [ROUNDS [TARE]]

Each round records 100,000 requests, of which 100 are slow. For the cause "cpu", the function must
be right too. Run it as root and as another user, since only one of them may sample the kernel.
"""

import csv
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from servers import BUILT, output_of

SERVER = BUILT.with_name("kv_server")
SLEEP_NS = 20_000_000


def true_causes(row: dict[str, str]) -> set[str]:
    """What was planted; and waiting, if the kernel's accounts show that it outweighed that."""
    on_cpu = int(row["cpu_ns"])
    off_cpu = int(row["elapsed_ns"]) - on_cpu
    own = {"blocked": SLEEP_NS, "preempted": off_cpu}.get(row["cause"], on_cpu)
    crowded_out = off_cpu - own if row["cause"] == "blocked" else off_cpu
    causes = {row["cause"]}
    if crowded_out > own and int(row["preemptions"]):
        causes.add("preempted")
    return causes


def one_round(tare: str, budget: str, folder: Path) -> Counter[str]:
    """How many requests were "right", and how many had each kind of miss."""
    recording, planted = folder / "tare.rec", folder / "planted.csv"
    output_of(tare, "record", "-f", "-o", recording, "-b", budget, SERVER, "--planted", planted)
    report = json.loads(output_of(tare, "report", recording, "--slowest", 1000, "--json"))
    found = {request["id"]: request for request in report["requests"]}
    verdicts: Counter[str] = Counter()
    for row in csv.DictReader(planted.read_text().splitlines()):
        request = found.get(int(row["id"]), {"cause": "not slow"})
        if request["cause"] not in true_causes(row):
            verdicts[f"{row['cause']} was called {request['cause']}"] += 1
        elif request["cause"] == "cpu" and request["function"] != row["function"]:
            verdicts["cpu lacked its function"] += 1
        else:
            verdicts["right"] += 1
    return verdicts


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    tare = sys.argv[2] if len(sys.argv) > 2 else str(BUILT)
    if not SERVER.exists():
        print(f"Skipped: {SERVER} is not built. Run `make` first.")
        return
    for budget in ("2%", "1%"):
        verdicts: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as name:
            for _ in range(rounds):
                verdicts += one_round(tare, budget, Path(name))
        total, right = verdicts.total(), verdicts.pop("right", 0)
        print(f"At a budget of {budget}, {right} of {total} causes are right (native).")
        for miss, count in verdicts.most_common():
            print(f"{count:5}  {miss}")


if __name__ == "__main__":
    main()
