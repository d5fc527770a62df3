"""Writes region files with chosen totals, and runs the commands that read them."""

import csv
import io
import itertools
import json
import os
import struct
import subprocess
import zlib
from dataclasses import dataclass, field

SECOND = 10**9
SEAL_AT, CPU_AT = 768, 864
THREAD, PATH, MISTAKE, UNKNOWN = 2, 3, 4, 77
pids = itertools.count(100)


@dataclass(frozen=True)
class Layout:
    """`new_bytes` is how much a later tare has added to the header and to each fixed part."""

    version: int = 1
    chores: int = 9
    new_bytes: int = 0
    new_records: bool = False

    @property
    def new(self):
        """Zeros for the fields that this tare may know, and then others."""
        return bytes(min(self.new_bytes, 128)).ljust(self.new_bytes, b"\xa5")

    def with_fields(self, fields):
        """The same, beginning with those of the fields that there is room for."""
        return (fields + self.new[len(fields) :])[: self.new_bytes]

    @property
    def header_size(self):
        return SEAL_AT if self.version == 1 else 1024 + 8 * self.new_bytes


@dataclass
class Column:
    name: str
    unit: str = ""
    cause: str = ""
    scale: float = 1
    own_cost: float = 0
    pair_cost: float = 0
    noise: float = 0
    last_chore_cost: float = 0
    flags: int = 0


@dataclass
class Region:
    """`totals` has one number for elapsed and for each column without a cause.

    A total of None was not counted, and `(total, share)` was counted for that share of the time.
    """

    name: str | bytes
    calls: int
    totals: list
    inside: list = field(default_factory=list)
    open: bool = False
    abandoned: int = 0
    last_chores: int = 0
    borrowed: bool = False
    sent: int = 0
    span: tuple | None = None  # the seconds at which its first call began and its last ended


@dataclass
class Thread:
    regions: list
    columns: list = field(default_factory=list)
    elapsed: Column = field(default_factory=lambda: Column("elapsed", "ns"))
    unmatched: dict = field(default_factory=dict)
    dropped: tuple = (0, 0, 0)


def record(kind, body):
    size = -(-(8 + len(body)) // 64) * 64
    return (struct.pack("<II", kind, size) + body).ljust(size, b"\0")


def thread_record(thread, tid, layout):
    columns = [thread.elapsed, *thread.columns]
    table, strings, series = b"", b"", 0
    strings_at = 56 + layout.new_bytes + (56 + layout.new_bytes + 8 * layout.chores) * len(columns)
    for column in columns:
        for text in (column.name, column.unit, column.cause):
            table += struct.pack("<I", strings_at + len(strings))
            strings += text.encode() + b"\0"
        table += struct.pack("<hhd", -1 if column.cause else series, 0, column.scale)
        table += layout.with_fields(struct.pack("<Q", column.flags))
        table += struct.pack("<4d", column.own_cost, column.noise, column.pair_cost, column.noise)
        table += bytes(8 * layout.chores - 8) + struct.pack("<d", column.last_chore_cost)
        series += not column.cause
    head = struct.pack("<4QiIII", 0, *thread.dropped, tid, 0, len(columns), series)
    return record(THREAD, head + layout.new + table + strings)


def path_record(region, thread_at, parent_at, layout):
    sums, times = struct.pack("<Q", sum(inner.calls for inner in region.inside)), b""
    for given in region.totals:
        total, share = given if isinstance(given, tuple) else (given or 0, 1)
        each = total // max(region.calls, 1)
        sums += struct.pack("<3q", total, each, each)
        uncounted = region.calls if given is None else 0
        times += struct.pack("<4Q", SECOND, int(SECOND * share), 0, uncounted)
    chores = bytes(8 * layout.chores - 8) + struct.pack("<Q", region.last_chores)
    copy = sums + chores + struct.pack("<Q", region.totals[0]) + times
    head = struct.pack("<4Q", thread_at, parent_at, region.abandoned, region.calls)
    first, last = (int(seconds * SECOND) for seconds in region.span or (0, 0))
    latest = last and last - region.totals[0] // region.calls
    bytes_sent = (region.sent, region.calls - 1, 0) if region.sent else (0, 0, 0)
    head += layout.with_fields(
        struct.pack("<7Q", 0, 3 * region.borrowed, *bytes_sent, first, latest)
    )
    return record(PATH, head + 2 * copy + os.fsencode(region.name) + b"\0")


def seal_of(data):
    crc = zlib.crc32(data[:SEAL_AT] + data[SEAL_AT + 8 :])
    return struct.pack("<II", crc, crc ^ 0xFFFFFFFF)


def write_process(folder, *threads, rank=-1, run="run", span=(1, 2), **facts):
    """`span` is the start and the end in seconds; an end of 0 is a process that did not exit."""
    pid = next(pids)
    is_recent = "cpu" in facts or any(c.flags for thread in threads for c in thread.columns)
    layout = facts.get("layout", Layout(2, new_bytes=64) if is_recent else Layout())
    body = bytearray(layout.header_size - layout.new_bytes) + b"\xa5" * layout.new_bytes
    for number, thread in enumerate(threads):
        thread_at = len(body)
        body += thread_record(thread, 10 * pid + number, layout)
        if layout.new_records:
            body += record(UNKNOWN, b"\xa5" * 100)
        pending = [(region, 0) for region in reversed(thread.regions)]
        while pending:
            region, parent_at = pending.pop()
            if region.open:
                struct.pack_into("<Q", body, thread_at + 8, len(body))
            pending += [(inner, len(body)) for inner in reversed(region.inside)]
            body += path_record(region, thread_at, parent_at, layout)
        for name, count in thread.unmatched.items():
            head = struct.pack("<3Q", thread_at, 0, count) + layout.new
            body += record(MISTAKE, head + os.fsencode(name) + b"\0")
    struct.pack_into(
        "<8sIIQQQqqQii72s112s512s",
        body,
        0,
        *(b"TAREREG\n", layout.version, layout.header_size, len(body), 1 << 24),
        facts.get("family", pid),
        *(int(span[0] * SECOND), int(span[1] * SECOND), facts.get("unsaved", 0), pid, rank),
        *map(os.fsencode, (facts.get("host", "node"), run, facts.get("command", "./solver"))),
    )
    if layout.version > 1:
        sizes = (size + layout.new_bytes for size in (56, 24, 40, 32))
        struct.pack_into("<5I", body, SEAL_AT + 8, layout.chores, *sizes)
        struct.pack_into("64s", body, CPU_AT, facts.get("cpu", "").encode())
        body[SEAL_AT : SEAL_AT + 8] = seal_of(body) if span[1] else bytes(8)
    folder.mkdir(exist_ok=True)
    path = folder / f"{pid}.tare"
    path.write_bytes(body)
    return path


def clean_environment(**more):
    ours = ("TARE_", "OMPI_", "PMI", "SLURM_", "FLUX_", "PALS_", "ALPS_")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | more


class Tare:
    """The command, run in `folder`. Output that is not valid UTF-8 is an error."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def __call__(self, *words, status=0, **variables):
        result = subprocess.run(
            [self.program, *words],
            cwd=self.folder,
            env=clean_environment(**variables),
            capture_output=True,
            check=False,
            timeout=120,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def text(self, *words, **options):
        text = self(*words, **options).stdout
        assert max(map(len, text.split("\n"))) <= 80, text
        return text

    def json(self, command, *words, **options):
        return json.loads(self(command, "--json", *words, **options).stdout)

    def csv(self, command, *words, **options):
        text = self(command, "--csv", *words, **options).stdout
        rows = list(csv.DictReader(io.StringIO(text), strict=True))
        assert all(None not in row and None not in row.values() for row in rows), text
        return rows


def by_path(document):
    return {region["path"]: region for region in document["regions"]}


def calls_of(document):
    return {region["path"]: region["calls"] for region in document["regions"]}


def squeezed(text):
    """With single spaces only, so that a row or a wrapped sentence is easy to look for."""
    return " ".join(text.split())
