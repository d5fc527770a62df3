"""Box plots of what calls cost, by the number of events in the set."""

import math

import pandas as pd
from matplotlib.patches import Patch

from . import style
from .style import Picture

PATHS = {
    "user": ("tare, in user mode", style.BLUE),
    "syscall": ("tare, by system calls", style.ORANGE),
    "papi": ("PAPI", style.PINK),
}
FIGURES = {"whislo": "min", "q1": "q1", "med": "median", "q3": "q3", "whishi": "p99"}
MOST_COLUMNS = 5
FLOOR_NS = 0.5  # a logarithmic axis has no 0, which a minimum may be after the timer's own cost


def _tick_below(ns: float) -> float:
    """The axis begins at a label, so that the lowest boxes lie between two."""
    decade = 10.0 ** math.floor(math.log10(ns))
    return max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= ns)


@style.styled()
def cost(frame: pd.DataFrame) -> Picture:
    """Draws tare.frames.cost()."""
    plain = frame[~frame["fenced"]]
    timed = plain.dropna(subset=list(FIGURES.values()))
    if timed.empty:
        raise style.NothingToDrawError("it has no timed operations. Run `tare cost --json`.")
    if timed.duplicated(["operation", "path", "events"]).any():
        raise style.NothingToDrawError("it times a call twice. Draw one study at a time.")
    operations, paths = list(timed["operation"].unique()), list(timed["path"].unique())
    sizes = sorted(timed["events"].unique())
    machine = frame.attrs.get("machines", [{}])[0]
    title = "The cost of a call" + (f" on {machine['cpu']}" if machine.get("cpu") else "")
    picture = style.new_picture(
        "cost", title, frame, 1.3 + 2.9 * -(-len(operations) // MOST_COLUMNS)
    )
    looks = {path: PATHS.get(path, (style.label(path), style.GREY)) for path in paths}

    panels = style.grid_of(picture.figure, len(operations), MOST_COLUMNS, share_y=True)
    step = 0.8 / len(paths)
    for axes, operation in zip(panels, operations, strict=True):
        for row in timed[timed["operation"] == operation].to_dict("records"):
            colour = looks[row["path"]][1]
            line = {"color": colour}
            position = sizes.index(row["events"]) - 0.4 + step * (paths.index(row["path"]) + 0.5)
            axes.bxp(
                [{key: max(row[name], FLOOR_NS) for key, name in FIGURES.items()}],
                [position],
                widths=0.9 * step,
                showfliers=False,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": colour + "55", "edgecolor": colour},
                medianprops={**line, "linewidth": 1.8},
                whiskerprops=line,
                capprops=line,
            )
            if row["path"] == paths[0]:
                place = (position, max(row["min"], FLOOR_NS))
                text = axes.annotate(
                    style.duration(row["median"]), place, (0, -3), textcoords="offset points"
                )
                text.set(ha="center", va="top", color=colour, size=7.5)
        axes.set(title=style.label(operation), yscale="log", xlim=(-0.75, len(sizes) - 0.4))
        axes.set_xticks(range(len(sizes)), [str(size) for size in sizes])
        axes.set_xlabel("events")
        axes.grid(axis="y")
    panels[0].set_ylim(bottom=_tick_below(max(timed["min"].min(), FLOOR_NS) / 1.4))
    for axes in panels:
        style.show_durations(axes.yaxis)
    picture.figure.legend(
        handles=[Patch(color=colour, label=name) for name, colour in looks.values()],
        loc="outside lower center",
        ncols=len(looks),
        title="Boxes: quartiles. Lines and figures: medians. Whiskers: minimum, 99th percentile.",
    )

    if machine.get("events"):
        picture.notes.append(
            f"A set of N events has the first N of {', '.join(machine['events'])}."
        )
    for reason, rows in plain.dropna(subset=["reason"]).groupby("reason"):
        calls = ", ".join(f"{r.operation} ({r.path}, {r.events})" for r in rows.itertuples())
        picture.notes.append(f"Not timed: {calls}: {reason!s}")
    picture.table = [["operation", "path", "events", "median", "99th percentile"]] + [
        [row["operation"], row["path"], str(row["events"])]
        + [style.duration(row[name]) for name in ("median", "p99")]
        for row in timed.to_dict("records")
    ]
    return picture
