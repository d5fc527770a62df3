"""Runs `tare stat` or `perf stat`, and reads what they write."""

import contextlib
import csv
import re
import subprocess
from pathlib import Path

WORK = Path(__file__).parents[1] / "cli/programs/work.c"
FIELDS = ["value", "unit", "event", "runtime", "percent", "metric", "metric_unit"]
MISSING = ("<not supported>", "<not counted>")
SHAPES = {
    "time": r" *\d+\.\d{9}",
    "value": r"\d+(\.\d+)?|<not supported>|<not counted>",
    "variance": r"\d+\.\d\d%",
    "runtime": r"\d+",
    "percent": r"\d+\.\d\d",
    "metric": r"(\d+\.\d+)?",
}


def parse(text, *, repeated=False, intervals=False, separator=","):
    """A strict reader of `perf stat -x`, which the tests also hold to perf's own output."""
    names = ["time"] * intervals + FIELDS[:3] + ["variance"] * repeated + FIELDS[3:]
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    rows = [dict(zip(names, row, strict=True)) for row in csv.reader(lines, delimiter=separator)]
    for row in rows:
        for name in row.keys() & SHAPES.keys():
            assert re.fullmatch(SHAPES[name], row[name]), (name, row)
    return rows


def values(text, **form):
    return {
        row["event"]: row["value"] if row["value"] in MISSING else float(row["value"])
        for row in parse(text, **form)
    }


def prose(text):
    return " ".join(text.split())


def run(program, *words, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options = {"capture_output": True, "text": True, "timeout": 60} | options
    return subprocess.run([program, "stat", *map(str, words)], check=False, **options)


@contextlib.contextmanager
def started(*command, **options):
    """A process that has written its first line."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes | options) as process:
        try:
            if process.stdout:
                process.stdout.readline()
            yield process
        finally:
            process.kill()
