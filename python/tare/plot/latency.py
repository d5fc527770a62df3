"""Each request's latency over time, with the slow ones marked by their cause."""

import numpy as np
import pandas as pd

from . import style
from .style import Picture

CAUSES = {
    "cpu": (style.RED, "o", 22),
    "stalled": (style.ORANGE, "v", 22),
    "page-faults": (style.GREEN, "s", 22),
    "blocked": (style.BLUE, "^", 22),
    "preempted": (style.PINK, "D", 22),
    "unknown": ("#5f656d", "o", 7),
}
MOST_VECTOR_POINTS = 500  # more go into an SVG as one image


def _culprits(slow: pd.DataFrame) -> str:
    """A line for each function that a good part of them blame."""
    votes = slow["function"].value_counts().head(2)
    return "".join(
        f"\n{count:,} in {style.label(name, 22)}"
        for name, count in votes.items()
        if 4 * count >= len(slow)
    )


@style.styled()
def requests(frame: pd.DataFrame, slowest: int | None = None) -> Picture:
    """Draws tare.frames.requests(). It marks the `slowest`, or those above the 99th percentile."""
    timed = frame.dropna(subset=["latency_ns", "start_ns"])
    if timed.empty:
        raise style.nothing_in(frame, "it has no request marks.")
    timed = timed.sort_values("latency_ns", ascending=False, kind="stable")
    percentiles = frame.attrs["latency_ns"]
    if slowest is None:
        slowest = max(1, int((timed["latency_ns"] > percentiles["p99"]).sum()))
    slow, usual = timed.iloc[:slowest], timed.iloc[slowest:]
    total = frame.attrs["request_count"]
    count = f"{len(timed):,}" if len(timed) == total else f"{len(timed):,} of {total:,}"
    title = f"{count} requests of {frame.attrs['recording']['command']}"
    picture = style.new_picture("requests", title, frame, 4.0)
    axes = picture.figure.subplots()

    def scatter(rows: pd.DataFrame, name: str, colour: str, marker: str, size: float) -> None:
        axes.scatter(
            style.numbers(rows["start_ns"]),
            np.maximum(style.numbers(rows["latency_ns"]), 1),
            s=size,
            color=colour,
            marker=marker,
            linewidths=0,
            label=name,
            rasterized=len(rows) > MOST_VECTOR_POINTS,
        )

    for cause, rows in slow.groupby("cause", sort=False):
        look = CAUSES.get(str(cause), CAUSES["unknown"])
        scatter(rows, f"{style.label(cause)}: {len(rows):,}{_culprits(rows)}", *look)
    if not usual.empty:
        scatter(usual, f"the other {len(usual):,}", "#c3c7cd", "o", 5)
    for key, name, dashes in (("p99", "99th percentile", "--"), ("p50", "median", ":")):
        text = f"{name}, {style.duration(percentiles[key])}"
        axes.axhline(max(percentiles[key], 1), color="#333333", lw=0.9, ls=dashes, label=text)
    axes.set(xlabel="start of the request", ylabel="latency", yscale="log")
    style.show_durations(axes.xaxis)
    style.show_durations(axes.yaxis)
    axes.grid(axis="y")
    axes.legend(
        loc="upper left",
        bbox_to_anchor=(1, 1),
        title=f"The slowest {len(slow):,}, by cause",
        alignment="left",
        labelspacing=0.8,
    )
    picture.table = [["request", "latency", "cause", "function", "doubt"]] + [
        [str(row["id"]), style.duration(row["latency_ns"])]
        + [row[name] or "" for name in ("cause", "function", "doubt")]
        for row in slow.head(20).to_dict("records")
    ]
    return picture
