"""Each rank's regions, as a stacked bar. Exclusive values are stacked, so a bar is their total."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from . import style
from .paths import DOUBTS, Runs
from .style import Picture

MOST_LABELS = 32


def _layers(runs: Runs) -> list[tuple[str, str, pd.DataFrame]]:
    """The name, colour and rows of the largest paths over all runs, and then of the rest."""
    counted = runs.rows.dropna(subset=["net_exclusive"])
    totals = counted.groupby("key")["net_exclusive"].sum().sort_values(ascending=False)
    colours = dict(zip(sorted(totals.index[: len(style.COLOURS)]), style.COLOURS, strict=False))
    each = [(counted[counted["key"] == key], colour) for key, colour in colours.items()]
    layers = [(rows["path"].iloc[0], colour, rows) for rows, colour in each]
    rest = counted[~counted["key"].isin(colours)]
    if count := rest["key"].nunique():
        layers.append(
            (f"{count:,} others" if count > 1 else rest["path"].iloc[0], style.GREY, rest)
        )
    return layers


def _name_bars(axes: Axes, runs: Runs, names: list[str]) -> None:
    """Each run's first bar is named, however many there are."""
    step, ticks = -(-len(names) // MOST_LABELS), []
    for run in range(len(runs.names)):
        own = [bar for bar, member in enumerate(runs.members) if member[0] == run]
        ticks += own[: max(1, len(own) - step + 1) : step]
        if run:
            axes.axhline(own[0] - 0.5, color="#333333", lw=0.8)
    axes.set_yticks(ticks, [names[tick] for tick in ticks])
    axes.set_ylim(len(names) - 0.4, -0.6)


def draw(picture: Picture, runs: Runs) -> None:
    rows, unit, layers = runs.rows, runs.unit, _layers(runs)
    is_several = len(runs.names) > 1
    names = [
        f"{style.path_label(runs.names[run], 18)}, {name}" if is_several else name
        for run, name in runs.members
    ]
    picture.figure.set_figheight(max(1.3 + 0.3 * min(len(names), 24), 1 + 0.21 * len(layers)))
    picture.table = [["region", "least", "mean", "most"]]
    axes = picture.figure.subplots()
    starts = np.zeros(len(names))
    handles, legend = [], []
    is_crowded = len(names) > MOST_LABELS
    for path, colour, layer in layers:
        sums = layer.groupby("bar")["net_exclusive"].sum()
        values, places = style.numbers(sums), sums.index.to_numpy(dtype=int)
        doubts = {
            bar: f" ({word})"
            for status, word in DOUBTS.items()
            for bar in layer[layer["exclusive_status"] == status]["bar"]
        }
        ends = starts + np.bincount(places, values, len(names))
        if is_crowded:  # thousands of separate bars would take long to draw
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
        starts = ends
        doubt = "".join(sorted(set(doubts.values())))
        handles.append(Patch(color=colour))
        legend.append(style.path_label(path) + doubt)
        for run, own in layer.groupby("run"):
            each = style.numbers(own.groupby("bar")["net_exclusive"].sum())
            where = f", in {runs.names[int(str(run))]}" if is_several else ""
            spread = (style.amount(value, unit) for value in (each.min(), each.mean(), each.max()))
            picture.table.append([path + where + doubt, *spread])

    # A forked child also has its parent's open paths, with no call of its own to count.
    called = rows[(rows["calls"] + rows["open"] + rows["abandoned"]) > 0]
    gaps = set(called[called["net_exclusive"].isna()]["bar"])
    for bar, total in [] if is_crowded else enumerate(starts):
        text = style.amount(total, unit) + (" + not counted" if bar in gaps else "")
        colour = style.RED if bar in gaps else "black"
        axes.annotate(text, (total, bar), (4, 0), textcoords="offset points", va="center", c=colour)
    _name_bars(axes, runs, names)
    axes.set_xlim(0, (starts.max() or 1) * (1.02 if is_crowded else 1.5 if gaps else 1.17))
    lacking = f"; {len(gaps):,} bars lack values" if gaps else ""
    axes.set_xlabel(runs.caption("net and exclusive") + lacking)
    style.show_amounts(axes.xaxis, unit)
    axes.grid(axis="x")
    style.legend_beside(axes, handles, legend)
