"""tare's files as pandas frames.

What was not counted is pandas.NA, never 0. A frame's attrs["notes"] has the sentences that the
command would print under its table, such as that records were lost. Failures raise FileError.
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _extras, _native
from ._errors import FileError, TareError
from ._files import Document, PathLike, Source, blaming, open_source

_extras.require("pandas")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

__all__ = [
    "calibration",
    "cost",
    "functions",
    "lines",
    "metrics",
    "plans",
    "regions",
    "requests",
    "samples",
    "spans",
    "stacks",
    "streams",
    "usage",
]


def _columns(**names_by_type: str) -> dict[str, str]:
    """Turns `Int64="a b"` into a type for each of the columns a and b."""
    return {name: kind for kind, names in names_by_type.items() for name in names.split()}


def _frame(
    rows: Sequence[Document], columns: dict[str, str], notes: Iterable[str] = (), **attrs: Any
) -> pd.DataFrame:
    """Every column is there with its type, even if no row has a value for it."""
    frame = pd.DataFrame(
        {
            name: pd.Series([row.get(name) for row in rows], dtype=kind)
            for name, kind in columns.items()
        }
    )
    frame.attrs.update(attrs, notes=[str(note) for note in notes])
    return frame


def _require_run(path: str, saved: list[str], run: str) -> None:
    if len(saved) != 1 or not saved[0].startswith(run):
        raise FileError(
            f'"{path}" was saved from run {" and ".join(saved)}, so it cannot give "{run}". '
            "Give the folder of region files."
        )


def _region_report(source: Source, by: str | None, run: str, *options: str) -> Document:
    if by not in (None, "rank", "thread"):
        raise ValueError(f'by must be "rank", "thread" or None, not {by!r}')
    report = source.document(f"--run={run}", *([f"--by={by}"] if by else []), *options)
    with blaming(source):
        if by and report["by"] != by:
            raise FileError(f'"{source.path}" is not split by {by}. Write it with --by {by}.')
        if source.saved and run.strip() not in ("latest", "all"):
            _require_run(source.path, report["runs"], run.strip())
    return report


def _region_frame(
    report: Document, rows: Sequence[Document], columns: dict[str, str], by: str | None
) -> pd.DataFrame:
    if by:
        columns = columns | _columns(Int64="rank pid tid", string="host")
    notes, others = list(report["notes"]), report["other_runs"]
    if others:
        notes.append(
            f"Not included: {len(others):,} other run{'s' if len(others) > 1 else ''} in the "
            'folder. Choose a run by its id, or "all".'
        )
    return _frame(rows, columns, notes, runs=report["runs"], other_runs=others)


def regions(
    path: PathLike = "tare-output",
    *,
    by: Literal["rank", "thread"] | None = None,
    run: str = "latest",
) -> pd.DataFrame:
    """A row for each call path and event, and with `by` for each rank or thread as well.

    `path` is a folder of region files, one such file, or saved `tare report --json`. `run` is as
    for `tare report --run`. The first event is always "elapsed". attrs has the ids of the `runs`
    that were read, and of the `other_runs`.
    """
    source = open_source(path, "regions", "report")
    report = _region_report(source, by, run)
    columns = _columns(
        string="path region event unit status exclusive_status",
        Int64="id parent depth calls threads open abandoned bytes",
        Float64="net raw net_exclusive raw_exclusive min max coverage noise",
        boolean="within_noise",
    )
    with blaming(source):
        units = {event["name"]: event["unit"] for event in report["events"]}
        rows = [
            {**region, **member, **member["values"][event], "event": event, "unit": unit}
            for region in report["regions"]
            for member in (region["members"] if by else [region])
            for event, unit in units.items()
        ]
        return _region_frame(report, rows, columns, by)


def metrics(
    path: PathLike = "tare-output",
    *,
    metrics: str | None = None,
    by: Literal["rank", "thread"] | None = None,
    run: str = "latest",
) -> pd.DataFrame:
    """A row for each call path and metric, with the arguments of regions().

    `metrics` is as for `tare report -M`. Saved JSON gives the metrics that it has.
    """
    source = open_source(path, "regions", "report")
    report = _region_report(source, by, run, *([f"--metrics={metrics}"] if metrics else []))
    columns = _columns(
        string="path region metric unit status",
        Int64="id parent depth calls threads",
        Float64="value elapsed_ns",
        boolean="within_noise",
    )
    with blaming(source):
        units = {metric["name"]: metric["unit"] for metric in report["metrics"]}
        rows = [
            {**region, **member, **member["metrics"][name], "metric": name, "unit": unit}
            | {"elapsed_ns": member["values"].get("elapsed", {}).get("net")}
            for region in report["regions"]
            for member in (region["members"] if by else [region])
            for name, unit in units.items()
        ]
        return _region_frame(report, rows, columns, by)


def _profile_table(path: PathLike, key: str, columns: dict[str, str]) -> pd.DataFrame:
    source = open_source(path, "recording", "functions")
    report = source.document()
    with blaming(source):
        about = {name: report.get(name) for name in ("whole", "unsampled")}
        return _frame(report[key], columns, report["notes"], recording=report["recording"], **about)


def functions(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A recording's functions, the heaviest first.

    A weight is the sum of the samples' periods, scaled up beside gaps. Divide it by
    `attrs["whole"]["weight"]` for a share that allows for `attrs["unsampled"]`.
    """
    columns = _columns(string="function binary", Int64="samples weight with_callees")
    return _profile_table(path, "functions", columns)


def lines(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A recording's source lines, the heaviest first."""
    columns = _columns(string="function file", Int64="line samples weight")
    return _profile_table(path, "lines", columns)


def requests(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A recording's requests, the slowest first, each with where its time went."""
    source = open_source(path, "recording", "requests")
    report = source.document("--requests")
    columns = _columns(
        UInt64="id",
        Int64="start_ns latency_ns running_ns faulting_ns blocked_ns preempted_ns paused_ns "
        "samples faults pid",
        string="cause function doubt kind",
    )
    with blaming(source):
        rows = [{**row, **(row["times"] or {})} for row in report["requests"]]
        notes = list(report["notes"])
        if len(rows) < report["request_count"]:
            notes.append(f"These are the slowest {len(rows):,} of {report['request_count']:,}.")
        return _frame(
            rows,
            columns,
            notes,
            **{key: report[key] for key in ("recording", "latency_ns", "request_count")},
        )


def stacks(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A recording's stacks with their weights. Each is a tuple of functions, outermost first.

    Time in which no sample could fall is the stack `("[unsampled]",)`.
    """
    source = open_source(path, "recording")
    report = source.document("--limit=1")
    rows = []
    for line in source.report("--folded=-")[0].split("\n")[:-1]:
        text, _, weight = line.rpartition(" ")
        thread, *stack = (name.replace("\\x3b", ";") for name in text.split(";"))
        rows.append({"thread": thread, "stack": tuple(stack), "weight": int(weight)})
    columns = {"thread": "string", "weight": "Int64"}
    notes = [note for note in report["notes"] if "--limit" not in note]  # the stacks are whole
    frame = _frame(rows, columns, notes, recording=report["recording"])
    frame.insert(1, "stack", pd.Series([row["stack"] for row in rows], dtype=object))
    return frame


def _records(path: PathLike, record_type: int, names: str) -> pd.DataFrame:
    source = open_source(path, "recording")
    try:
        words, lost, ending, notes = _native.read_records(os.fsencode(source.path), record_type)
    except TareError as error:
        raise FileError(str(error)) from None
    columns = names.split()
    frame = pd.DataFrame(np.frombuffer(words, np.int64).reshape(-1, len(columns)), columns=columns)
    endings = {
        _native.ENDING_CUT_SHORT: ["The recording is cut short; this is its start."],
        _native.ENDING_DAMAGED: ["The recording is damaged; this is what could be read."],
    }
    frame.attrs["notes"] = [
        *([f"{lost:,} records were lost, and some may have been samples."] if lost else []),
        *endings.get(ending, []),
        *dict.fromkeys(note.decode(errors="backslashreplace") for note in notes),
    ]
    return frame


def samples(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A row for each sample. `time_ns` is since the start, and `period` is the sample's weight.

    `stream` is a row of streams(). The weights are not scaled for the gaps that spans() shows.
    """
    names = "time_ns pid tid cpu ip period in_kernel rough_time stream"
    frame = _records(path, _native.RECORD_SAMPLE, names)
    return frame.astype({"ip": "uint64", "in_kernel": "bool", "rough_time": "bool"})


def spans(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A row for each stretch of a recording. One that is not `sampled` is a gap between bursts.

    Bit i of `streams` is set if row i of streams() was open. `cpu_ns` and `events` are the
    program's.
    """
    frame = _records(path, _native.RECORD_SPAN, "start_ns end_ns streams cpu_ns events")
    frame = frame.astype({"streams": "uint64", "events": "Int64"})
    frame["events"] = frame["events"].mask(frame["events"] == np.iinfo(np.int64).min)
    frame["sampled"] = frame["streams"] % 2 == 1
    return frame


def usage(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A row for each time that a thread read what it had used since its start."""
    return _records(path, _native.RECORD_USAGE, "time_ns pid tid cpu_ns waits preemptions faults")


def streams(path: PathLike = "tare.rec") -> pd.DataFrame:
    """A row for each event that a recording opened. `share` limits its part of the budget."""
    source = open_source(path, "recording")
    try:
        described = _native.read_streams(os.fsencode(source.path))
    except TareError as error:
        raise FileError(str(error)) from None
    roles = dict(enumerate(["samples", "faults", "switches", "tasks", "total"], start=1))
    rows = [
        {
            "event": event.decode(errors="backslashreplace"),
            "role": roles.get(role),
            "share": share or None,
            "on_cpus": on_cpus,
        }
        for event, role, share, on_cpus in described
    ]
    return _frame(rows, _columns(string="event role", Float64="share", boolean="on_cpus"))


def cost(*paths: PathLike) -> pd.DataFrame:
    """From `tare cost --json`: a row for each operation, path and size of set, in nanoseconds.

    A row that could not be timed has no figures, and a `reason`.
    """
    columns = _columns(
        string="file operation path reason",
        boolean="fenced",
        Int64="events calls batch",
        Float64="first min q1 median q3 p99 max mean deviation speedup",
    )
    sources = [open_source(path, "cost") for path in paths]
    rows: list[Document] = []
    notes, machines = [], []
    with blaming(*sources):
        for source in sources:
            study = source.document()
            papi = study.get("against") or {}
            plain = study["results"] + study["missing"]
            plain += papi.get("results", []) + papi.get("missing", [])
            fenced = study.get("fenced", []) + study.get("fenced_missing", [])
            rows += [{**row, "file": source.path, "fenced": False} for row in plain]
            rows += [{**row, "file": source.path, "fenced": True} for row in fenced]
            machines.append({**study.get("machine", {}), "events": study["events"]["names"]})
            if study.get("interrupted"):
                notes.append(f"The study in {source.path} was interrupted.")
        return _frame(rows, columns, notes, machines=machines)


def calibration(path: PathLike) -> pd.DataFrame:
    """From `tare calibrate --json`: a row for each period. The fit's figures are in attrs."""
    source = open_source(path, "calibration")
    fit = source.document()
    with blaming(source):
        figures = ("alpha_ns", "alpha_low_ns", "alpha_high_ns", "base_ns", "r_squared")
        return _frame(
            fit["points"],
            _columns(Int64="period", Float64="samples elapsed_ns"),
            [],
            sampling=fit["sampling"],
            **{name: float("nan" if fit[name] is None else fit[name]) for name in figures},
        )


def plans(*paths: PathLike) -> pd.DataFrame:
    """From `tare plan --json`: a row for each file. Only --verify gives `measured_ns`."""
    columns = _columns(
        string="file event mechanism",
        Int64="period measured_samples",
        Float64="budget alpha_ns samples base_ns predicted_ns measured_ns error",
    )
    sources = [open_source(path, "plan") for path in paths]
    with blaming(*sources):
        found = [{**source.document(), "file": source.path} for source in sources]
        notes = [f"{plan['file']}: {note}" for plan in found for note in plan["notes"]]
        return _frame([{**plan, **plan["sampling"]} for plan in found], columns, notes)
