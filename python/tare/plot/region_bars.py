"""One process's regions: a bar with its value for each call path, and for each run."""

from typing import Any

import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Rectangle

from . import style
from .paths import DOUBTS, Runs
from .style import Picture

MOST_BARS = 40
LEAST_PATHS = 10
BAR_INCHES = 0.17
GAP = 0.45  # between paths, in bars
PALE = 0.35
HATCHES = dict.fromkeys(DOUBTS, "///")

Row = dict[Any, Any]


def _value(row: Row, column: str, status: str, unit: str) -> str:
    if pd.isna(row[column]):
        return "not counted" if row["calls"] else "no finished call"
    doubt = DOUBTS.get(row[status])
    return style.amount(row[column], unit) + (f" ({doubt})" if doubt else "")


def _is_firm(row: Row | None) -> bool:
    return row is not None and row["status"] == "exact" and row["within_noise"] is not True


def _text(row: Row | None, first: Row | None, unit: str) -> str:
    if row is None:
        return "not in this run"
    text = _value(row, "net", "status", unit)
    if row["within_noise"] is True:
        text += " (within the noise)"
    if first and first is not row and _is_firm(row) and _is_firm(first) and first["net"] > 0:
        text += ", " + style.change(row["net"] / first["net"])
    return text


def draw(picture: Picture, runs: Runs) -> None:
    rows, count = runs.rows, len(runs.names)
    # A parent is no smaller than its children, so it stays whenever one of them does.
    sizes = rows.groupby("key")["net"].max().sort_values(ascending=False, kind="stable")
    shown = sorted(sizes.index[: max(MOST_BARS // count, LEAST_PATHS)])
    found = {(r["key"], r["run"]): r for r in rows[rows["key"].isin(shown)].to_dict("records")}
    colours, pitch = style.COLOURS if count > 1 else [style.BLUE], count + GAP
    picture.figure.set_figheight(1.3 + BAR_INCHES * pitch * len(shown))
    axes = picture.figure.subplots()
    picture.table = [["region", "run", "calls", "inclusive", "exclusive"]]
    paths, texts, has_inner = [], [], False
    for place, key in enumerate(shown):
        each = [found.get((key, run)) for run in range(count)]
        paths.append(next(row["path"] for row in each if row))
        for run, (name, row) in enumerate(zip(runs.names, each, strict=True)):
            y, end = place * pitch + run, 0.0
            if row:
                values = [
                    _value(row, "net", "status", runs.unit),
                    _value(row, "net_exclusive", "exclusive_status", runs.unit),
                ]
                picture.table.append([paths[-1], name, f"{row['calls']:,}", *values])
            if row and not pd.isna(row["net"]):
                end, colour = row["net"], colours[place % len(colours)]
                own = 0 if pd.isna(row["net_exclusive"]) else row["net_exclusive"]
                has_inner |= own < end
                for width, alpha, status in (end, PALE, "status"), (own, 1, "exclusive_status"):
                    tip, hatch = f"region-{len(picture.tips)}", HATCHES.get(row[status])
                    picture.tips[tip] = f"{paths[-1]}: {values[0]}; exclusive, {values[1]}"
                    look = {"fc": to_rgba(colour, alpha), "hatch": hatch, "gid": tip}
                    axes.add_patch(Rectangle((0, y - 0.43), width, 0.86)).set(**look)
            before = f"{style.path_label(name, 18)}: " if count > 1 else ""
            texts.append((before + _text(row, each[0], runs.unit), end, y))
    for text, x, y in texts:
        axes.annotate(text, (x, y), (4, 0), textcoords="offset points", va="center")

    middles = [place * pitch + (count - 1) / 2 for place in range(len(shown))]
    axes.set_yticks(middles, [style.path_label(path) for path in paths])
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(shown) * pitch - GAP - 0.3, -0.7)
    # A text takes about a hundredth of the axes' width for each of its characters.
    axes.set_xlim(0, max(x / max(1 - 0.012 * len(text), 0.3) for text, x, _ in texts) or 1)
    summed = ", summed over threads" if (rows["threads"] > 1).any() else ""
    axes.set_xlabel(runs.caption("net" + summed))
    style.show_amounts(axes.xaxis, runs.unit)
    axes.grid(axis="x")
    if has_inner:
        looks = {"in the region itself": 1, "in the regions inside it": PALE}
        key_colour = "#555555" if count > 1 else style.BLUE
        handles = [
            Patch(fc=to_rgba(key_colour, alpha), label=name) for name, alpha in looks.items()
        ]
        picture.figure.legend(handles=handles, loc="outside lower center", ncols=2)
    if len(sizes) > len(shown):
        axes.set_title(f"The largest {len(shown)} of {len(sizes):,} call paths", loc="left")
