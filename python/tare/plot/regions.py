"""Each rank's regions, as a stacked bar."""

import numpy as np
import pandas as pd
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import StrMethodFormatter

from . import style
from .style import Picture

COLOURS = [style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY, style.RED]
COLOURS += ["#f0e442", "#5b4b9a", "#7a5230"]
MOST_LABELS = 32
DOUBTS = {"estimated": "estimated", "partial": "lower bound"}


def _members(frame: pd.DataFrame) -> tuple[list[str], list[int]]:
    """The bars' names in order, and each row's bar."""
    known = frame[["rank", "host", "pid", "tid"]].astype(object).fillna(-1)
    keys = list(known.itertuples(index=False, name=None))
    order = {key: index for index, key in enumerate(sorted(set(keys)))}
    names = [
        (f"rank {rank}" if rank >= 0 else f"process {pid}") + (f", thread {tid}" if tid > 0 else "")
        for rank, _, pid, tid in order
    ]
    return names, [order[key] for key in keys]


@style.styled()
def regions(frame: pd.DataFrame, event: str = "elapsed") -> Picture:
    """Draws tare.frames.regions(by=...). Exclusive values are stacked, so a bar is their total."""
    if "rank" not in frame:
        raise ValueError('the regions are not split. Load them with by="rank" or by="thread".')
    if frame.empty:
        raise style.NothingToDrawError("it has no regions.")
    rows = frame[frame["event"].str.casefold() == event.strip().casefold()]
    if rows.empty:
        known = ", ".join(frame["event"].unique())
        raise style.NothingToDrawError(f'it has no event "{event}". Its events are {known}.')
    event, unit = rows["event"].iloc[0], rows["unit"].iloc[0]
    names, bars = _members(rows)
    rows = rows.assign(bar=bars)
    counted = rows.dropna(subset=["net_exclusive"])
    if counted.empty:
        cause = " ".join(frame.attrs.get("notes", []))
        raise style.NothingToDrawError(f'"{event}" was not counted. {cause}')

    totals = counted.groupby("id")["net_exclusive"].sum().sort_values(ascending=False)
    shown = sorted(totals.index[: len(COLOURS)])
    layers = [(counted[counted["id"] == path], "") for path in shown]
    if len(totals) > len(shown):
        layers.append((counted[~counted["id"].isin(shown)], f"{len(totals) - len(shown):,} others"))

    member = "rank" if rows["rank"].notna().any() else "process"
    member = "thread" if rows["tid"].notna().any() else member
    height = max(1.3 + 0.3 * min(len(names), 24), 1 + 0.21 * len(layers))
    picture = style.new_picture("regions", f"Regions by {member}: {event}", frame, height)
    picture.table = [["region", "least", "mean", "most"]]
    axes = picture.figure.subplots()
    starts = np.zeros(len(names))
    handles = []
    is_crowded = len(names) > MOST_LABELS
    for (layer, others), colour in zip(layers, [*COLOURS, style.GREY], strict=False):
        path = others or layer["path"].iloc[0]
        sums = layer.groupby("bar")["net_exclusive"].sum()
        values, places = style.numbers(sums), sums.index.to_numpy(dtype=int)
        doubts = {
            bar: f" ({word})"
            for status, word in DOUBTS.items()
            for bar in layer[layer["exclusive_status"] == status]["bar"]
        }
        if is_crowded:  # thousands of separate bars would take long to draw
            ends = starts + np.bincount(places, values, len(names))
            edges = np.arange(len(names) + 1) - 0.5
            axes.stairs(
                ends, edges, baseline=starts, orientation="horizontal", fill=True, fc=colour
            )
        for bar, value in [] if is_crowded else zip(places, values, strict=True):
            tip, hatch = f"region-{len(picture.tips)}", "///" if bar in doubts else None
            corner = (starts[bar], bar - 0.38)
            axes.add_patch(Rectangle(corner, value, 0.76, fc=colour, hatch=hatch, gid=tip))
            picture.tips[tip] = f"{path}, {names[bar]}: {style.amount(value, unit)}"
            picture.tips[tip] += doubts.get(bar, "")
        starts = starts + np.bincount(places, values, len(names))
        doubt = "".join(sorted(set(doubts.values())))
        handles.append(Patch(color=colour, label=style.path_label(path) + doubt))
        spread = (values.min(), values.mean(), values.max())
        picture.table.append([path + doubt, *(style.amount(value, unit) for value in spread)])

    # A forked child also has its parent's open paths, with no call of its own to count.
    called = rows[(rows["calls"] + rows["open"] + rows["abandoned"]) > 0]
    gaps = sorted(set(called[called["net_exclusive"].isna()]["bar"]))
    for bar in [] if is_crowded else gaps:
        axes.text(starts[bar], bar, " + not counted", va="center", color=style.RED)
    ticks = range(0, len(names), -(-len(names) // MOST_LABELS))
    axes.set_yticks(ticks, [names[tick] for tick in ticks])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlim(0, (starts.max() or 1) * (1.2 if gaps else 1.02))
    caption = f"{event}{f' in {unit}' if unit not in ('', 'ns') else ''}, net and exclusive"
    axes.set_xlabel(
        style.label(caption, 60) + (f"; {len(gaps):,} bars lack values" if gaps else "")
    )
    if unit == "ns":
        style.show_durations(axes.xaxis)
    elif starts.max() >= 10:
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="x")
    style.legend_beside(axes, handles, [str(handle.get_label()) for handle in handles])
    return picture
