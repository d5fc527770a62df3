"""Recordings whose every record a test chooses, over real ELF files."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

US, MS = 1000, 1_000_000
PID = 100
KERNEL_ADDRESS = 0xFFFF_FFFF_0000_1000

# From <tare/sample.h>.
SAMPLE, FAULT, OUT, IN, BEGIN, END, PAUSE, RESUME, MAPPING, NAME, EXEC, FORK = range(1, 13)
LOST, DROPPED, THROTTLE, PERIOD, NOTE, SPAN, USAGE, USER_STATE = range(14, 22)
KIND, COUNTS, WAIT, WAIT_STACK, WAKER_STACK = range(22, 27)
TOO_DEEP, NOT_UNWOUND = 128, 256
IN_KERNEL, HAS_TAG, ROUGH_TIME, PREEMPTED, PREEXISTING, UNBALANCED = 1, 4, 8, 16, 32, 64
CHAINS, MEMORY, TAGS, KERNEL, SWITCHES, FAULTS = 1, 4, 8, 16, 32, 64
WAITS = 1 << 14
MISSING = -(2**63)
# The bits of write_recording's streams.
ALL_STREAMS, FAULT_STREAM, SWITCH_STREAM, NO_STREAMS = 63, 2, 4, 0

FUNCTIONS = ["usual", "heavy", "light", "caller", "toucher", "other"]
# Function number N is all on line N + 1.
SOURCE = "".join(
    f"int {name}(int x) {{ return x * {i + 3}; }}\n" for i, name in enumerate(FUNCTIONS)
)
SOURCE += "int main(void) { return 0; }\n"

needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Image:
    """An ELF file as a process would map it, `bias` above its own addresses."""

    def __init__(self, path, bias=0x5500_0000_0000):
        self.path, self.bias = Path(path), bias
        found = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))
        self.build_id = found[1] if found else ""
        headers = output_of("readelf", "-lW", path)
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers).groups()
        self.offset, self.start, self.length = (int(field, 16) for field in code)
        symbols = re.findall(r"^(\w+) (\w+) [TtW] (.+)$", output_of("nm", "-S", path), re.M)
        self.symbols = {name: (int(start, 16), int(size, 16)) for start, size, name in symbols}
        self.status = self.path.stat()

    def __getitem__(self, name):
        """An address just inside a function."""
        return self.bias + self.symbols[name][0] + 1

    def end_of(self, name):
        return self.bias + sum(self.symbols[name])


def build_image(folder, source=SOURCE, name="program.c", flags=(), **placing):
    path = folder / name
    path.write_text(source)
    program = path.with_suffix("")
    output_of("c++" if path.suffix == ".cpp" else "cc", "-O1", "-g", path, "-o", program, *flags)
    return Image(program, **placing)


class Script:
    """Records, in order. `now` is the time, and only waiting, running and faulting advance it."""

    def __init__(self, writer, path, image):
        self.writer, self.path, self.image = writer, path, image
        self.lines, self.now, self.pid, self.tid = [], 1001, PID, PID
        self.periods, self.span_start = 0, 1
        self.add(EXEC, 0, "program")
        self.map(image)

    def add(self, kind, *fields, flags=0):
        words = [kind, flags, self.pid, self.tid, self.now, *fields]
        self.lines.append(" ".join(map(as_word, words)) + "\n")

    def map(self, image, flags=0):
        status = image.status
        place = image.bias + image.start, image.length, image.offset
        identity = status.st_size, status.st_mtime_ns, str(image.path), image.build_id
        self.add(MAPPING, *place, *identity, flags=flags)

    def end_span(self, streams=ALL_STREAMS, cpu_ns=None, events=MISSING, cost_ns=0):
        """Unless told otherwise, the program was on a CPU for all of it."""
        cpu_ns = (self.now - self.span_start) // MS * MS if cpu_ns is None else cpu_ns
        self.add(SPAN, self.span_start, streams, cpu_ns, events, cost_ns)
        self.span_start = self.now

    def gap(self, milliseconds, **details):
        self.now += milliseconds * MS
        self.end_span(NO_STREAMS, **details)

    def sample(self, *chain, period=MS, kind=SAMPLE, flags=0, tag=None, data=(0, 0, 0)):
        """`chain` has addresses or names, innermost first."""
        chain = [self.image[each] if isinstance(each, str) else each for each in chain]
        depth = sum(address >> 63 for address in chain)
        flags |= (IN_KERNEL if depth else 0) | (0 if tag is None else HAS_TAG)
        self.periods += period if kind == SAMPLE else 0
        self.add(kind, period, tag or 0, *data, depth, *chain, flags=flags)

    def run(self, milliseconds, *chain, **details):
        for _ in range(milliseconds):
            self.now += MS // 2
            self.sample(*chain, **details)
            self.now += MS // 2

    def fault(self, milliseconds, function, sampled):
        """500 faults a millisecond, with a sample of the kernel in each if `sampled`."""
        for step in range(milliseconds * 5):
            self.now += 100 * US
            self.sample(function, period=100, kind=FAULT)
            if sampled and step % 5 == 0:
                self.sample(KERNEL_ADDRESS, function)
            self.now += 100 * US

    def spend(self, nanoseconds):
        """Time on a CPU without a sample."""
        self.now += nanoseconds

    def leave_cpu(self, milliseconds, flags=0):
        self.add(OUT, flags=flags)
        self.now += milliseconds * MS
        self.add(IN)

    def request(self, request_id, *steps, kind=None, counts=()):
        """Takes 10 us besides its steps, each a function and its arguments."""
        self.add(BEGIN, request_id)
        if kind is not None:
            self.add(KIND, kind)
        for step, *arguments in steps:
            step(*arguments)
        self.now += 10 * US
        if counts:
            self.add(COUNTS, *counts)
        self.add(END, request_id)
        self.now += US

    def usual_requests(self, *steps, **details):
        for number in range(40):
            self.request(1000 + number, *steps, **details)

    def write(self, flags=KERNEL | SWITCHES | FAULTS, event="cpu-clock", **settings):
        given = {"has_time": 1, "total": self.periods, "command": "program", "on_cpus": 0}
        given |= {"complete": 1, "switch_cost": 0, "counted": "", "probes": 0, "rank": -1}
        given |= {"wakers": 0} | settings
        unit = "ns" if event == "cpu-clock" else ""
        # To the writer, a rank of 0 means the launcher's.
        environment = {**os.environ, "PMI_RANK": str(given["rank"])}
        with self.path.open("wb") as file:
            command = [self.writer, event, unit, str(flags), *map(str, given.values())]
            records = "".join(self.lines).encode()
            subprocess.run(command, input=records, stdout=file, env=environment, check=True)
        return self.path


def as_word(field):
    return (
        "x" + field.encode(errors="surrogateescape").hex() if isinstance(field, str) else str(field)
    )


def perf_functions(path):
    """What `perf report` makes of a file: periods by symbol."""
    command = ["perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none", "-t", "\t"]
    result = subprocess.run(
        [*command, "-F", "period,sym"],
        env={
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(path.parent),
            "DEBUGINFOD_URLS": "",
        },
        capture_output=True,
        text=True,
        check=True,
    )
    periods = {}
    for period, name in re.findall(r"^ *(\d+) *\t\[.\] (.*?) *$", result.stdout, re.M):
        periods[name] = periods.get(name, 0) + int(period)
    return periods
