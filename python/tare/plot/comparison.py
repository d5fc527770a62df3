"""What `tare compare` found: each round's time, and each measure's ratio with its interval."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from .. import _files
from .._files import Document, PathLike
from .._text import printable
from . import style
from .style import Picture

# Verdicts come first where rows must be left out, in this order.
LOOKS = {
    "exceeded": ("beyond the threshold", style.RED, "s"),
    "unknown": ("cannot tell", style.PINK, "D"),
    "passed": ("within the threshold", style.GREEN, "o"),
    "unchecked": ("no threshold", "#444a52", "o"),
}
MOST_ROWS = 30
MOST_VECTOR_POINTS = 500
WIDEST_RATIO = 100.0
ROW_INCHES = 0.25


@dataclass
class _Row:
    measure: Document
    result: Document
    name: str

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.result["ratio_low"], self.result["ratio_high"]
        return low or 0.0, np.inf if high is None else high

    def medians(self) -> str:
        pair = self.measure["results"][0], self.result
        return " → ".join(_median(result, self.measure["unit"]) for result in pair)

    def change(self) -> str:
        if self.result["ratio"] is None:
            verdict = self.result["verdict"]
            return "" if verdict == "unchecked" else f"({LOOKS[verdict][0]})"
        if self.ends == (0, np.inf):
            return f"{style.change(self.result['ratio'])} (no interval)"
        low, high = (style.change(end) if 0 < end < np.inf else "?" for end in self.ends)
        return style.change(self.result["ratio"]) + (f" ({low} to {high})" if low != high else "")

    def urgency(self) -> tuple[int, bool, float]:
        low, high = self.ends
        certain = max(low, 1 / high if high else np.inf, 1)
        verdict = min(list(LOOKS).index(self.result["verdict"]), 2)
        return verdict, self.measure["path"] is not None, -certain


def _median(result: Document, unit: str) -> str:
    if result["median"] is None:
        return "absent" if result["status"] == "absent" else "not counted"
    sign = {"estimated": "~", "partial": "> ", "at most": "≤ "}.get(result["status"], "")
    return sign + style.amount(result["median"], unit)


def _rows(document: Document) -> list[_Row]:
    rows = []
    for measure in document["measures"]:
        name = style.label(measure["event"], 22)
        if measure["path"] is not None:
            name = f"{style.path_label(measure['path'], 44 - len(name))}: {name}"
        for result in measure["results"][1:]:
            label = f", {style.label(result['label'], 4)}" * (len(measure["results"]) > 2)
            rows.append(_Row(measure, result, name + label))
    return rows


def _draw_rounds(axes: Axes, document: Document) -> None:
    elapsed, names = document["measures"][0]["results"], []
    commands = style.distinct_labels([each["command"] for each in document["commands"]], 42)
    for y, (command, result) in enumerate(zip(commands, elapsed, strict=True)):
        names.append(f"{style.label(result['label'], 4)}: {command}")
        values = np.array(result["values"], dtype=float)
        spread = y + 0.5 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
        dots = axes.scatter(values, spread, s=9, color=style.BLUE, alpha=0.45, linewidths=0)
        dots.set_rasterized(len(values) > MOST_VECTOR_POINTS)
        if result["median"] is not None:
            axes.vlines(result["median"], y - 0.38, y + 0.38, color="black", lw=1.6)
        _write_beside(axes, y, f"median {_median(result, 'ns')}")
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.03 * axes.get_xlim()[1]))
    axes.set_xlabel(f"elapsed, in each of {document['rounds']:,} rounds")
    style.show_amounts(axes.xaxis, "ns")


def _write_beside(axes: Axes, y: int, text: str) -> None:
    place = axes.get_yaxis_transform()
    axes.annotate(text, (1, y), (8, 0), xycoords=place, textcoords="offset points", va="center")


def _span(rows: list[_Row]) -> tuple[float, float]:
    """Holds every ratio and threshold. An interval that is far wider runs off the edge."""
    points = [row.result["ratio"] for row in rows] + [1.01, 0.99]
    points += [1 + (row.measure["threshold"] or 0) / 100 for row in rows]
    logs = np.log(np.clip([p for p in points if p], 1 / WIDEST_RATIO, WIDEST_RATIO))
    low, high, reach = logs.min(), logs.max(), np.ptp(logs)
    ends = [np.log(end) for row in rows for end in row.ends if 0 < end < np.inf]
    near = [end for end in ends if low - reach < end < high + reach]
    low, high = min([low, *near]), max([high, *near])
    return float(np.exp(low - 0.08 * (high - low))), float(np.exp(high + 0.08 * (high - low)))


def _draw_ratios(axes: Axes, rows: list[_Row], first: str) -> None:
    left, right = _span(rows)
    axes.set(xscale="log", xlim=(left, right), ylim=(len(rows) - 0.4, -0.6))
    axes.axvline(1, color="#333333", lw=0.9)
    for y, row in enumerate(rows):
        _, colour, marker = LOOKS[row.result["verdict"]]
        _write_beside(axes, y, f"{row.medians()}   {row.change()}")
        if (threshold := row.measure["threshold"]) is not None:
            axes.vlines(1 + threshold / 100, y - 0.5, y + 0.5, color=style.RED, lw=1, ls=":")
        if (ratio := row.result["ratio"]) is None:
            continue
        axes.plot(np.clip(row.ends, left, right), [y, y], color=colour, lw=1.8)
        if row.ends[0] < left:
            axes.plot(left, y, "<", color=colour, ms=5, clip_on=False)
        if row.ends[1] > right:
            axes.plot(right, y, ">", color=colour, ms=5, clip_on=False)
        axes.plot(ratio, y, marker, color=colour, ms=5)
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.set_xlabel(f"change from {style.label(first, 4)}, with its 95% interval")
    steps = (1,) if right > 60 * left else (1, 2, 5)
    is_wide = right > 4 * left
    axes.xaxis.set_major_locator(
        LogLocator(subs=steps) if is_wide else MaxNLocator(5, steps=[1, 2, 5])
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _tick(x, is_wide=is_wide)))


def _tick(ratio: float, *, is_wide: bool) -> str:
    if is_wide:
        return f"×{ratio:g}"
    percent = round(100 * (ratio - 1), 6)
    return f"{percent:+g}%".replace("-", "−") if percent else "0"


@style.styled()
def comparison(path: PathLike) -> Picture:
    """Draws a file that `tare compare --json` wrote."""
    source = _files.open_source(path, "comparison")
    with _files.blaming(source):
        return _draw(source.document())


def _draw(document: Document) -> Picture:
    every = _rows(document)
    if not every or not document["rounds"]:
        raise style.NothingToDrawError("it has no finished round. Run `tare compare` again.")
    chosen = sorted(range(len(every)), key=lambda index: every[index].urgency())[:MOST_ROWS]
    rows = [every[index] for index in sorted(chosen)]
    summary = printable(" ".join(document["summary"]))
    lines = textwrap.wrap(summary, 118, max_lines=4, placeholder="…")
    heights = [0.1 + 0.34 * len(document["commands"]), 0.1 + ROW_INCHES * len(rows)]
    outcomes = {"passed": "passed", "exceeded": "failed", "unknown": "cannot tell"}
    title = "Comparison" + (f": {outcomes[document['verdict']]}" if document["verdict"] else "")
    picture = style.new_picture("comparison", title, None, 1.7 + 0.17 * len(lines) + sum(heights))
    picture.notes += [str(note) for note in document["notes"]]
    part = picture.figure.add_subfigure(picture.figure.add_gridspec()[0])
    part.suptitle("\n".join(lines), x=0.008, ha="left", fontsize=9.5)
    above, below = part.subplots(2, 1, height_ratios=heights)
    _draw_rounds(above, document)
    _draw_ratios(below, rows, document["commands"][0]["label"])
    for axes in (above, below):
        axes.grid(axis="x")
        axes.tick_params(axis="y", length=0, pad=7)

    kinds = [word for word in ("exclusive", "per_call") if document[word]]
    about = [f"Regions' values are {' and '.join(kinds).replace('_', ' ')}."] if kinds else []
    if len(rows) < len(every):
        about.append(f"The {len(rows)} of {len(every):,} rows that matter most.")
    below.set_title(" ".join(about), loc="left")
    if document["verdict"]:
        used = {row.result["verdict"] for row in rows}
        handles = [
            Line2D([], [], label=name, color=colour, marker=marker, ms=5)
            for verdict, (name, colour, marker) in LOOKS.items()
            if verdict in used
        ]
        handles.append(Line2D([], [], label="threshold", color=style.RED, lw=1, ls=":"))
        picture.figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    picture.table = [["region", "event", "command", "medians", "change", "verdict"]] + [
        [
            row.measure["path"] or "",
            row.measure["event"],
            row.result["label"],
            row.medians(),
            row.change(),
            LOOKS[row.result["verdict"]][0],
        ]
        for row in every
    ]
    return picture
