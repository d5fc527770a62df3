"""What the pictures have in common."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from .._errors import TareError
from .._text import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"
PINK, SKY, RED = "#cc79a7", "#56b4e9", "#d55e00"
GREY = "#8a8f98"
COLOURS = [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#f0e442", "#5b4b9a", "#7a5230"]
WIDTH = 9.0  # inches

SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two $ is not a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tare",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    "savefig.dpi": 130,
}


class NothingToDrawError(TareError):
    """The file is sound, but lacks what this picture shows."""


def nothing_in(frame: pd.DataFrame, lack: str, advice: str = "") -> NothingToDrawError:
    """The frame's notes may have the cause, such as that a recording was cut short."""
    return NothingToDrawError(" ".join([lack, *frame.attrs.get("notes", []), advice]).strip())


@dataclass
class Picture:
    kind: str
    title: str
    figure: Figure
    notes: list[str] = field(default_factory=list)
    tips: dict[str, str] = field(default_factory=dict)  # what hovering shows, by SVG id
    table: list[list[str]] = field(default_factory=list)  # for the page, headings first

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        return rendered(self, "png")


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only a PNG depends on our fonts
        yield


@styled()
def rendered(picture: Picture, kind: str) -> bytes:
    buffer = io.BytesIO()
    nothing = dict.fromkeys(["Date", "Creator", "Format", "Type"] if kind == "svg" else [])
    picture.figure.savefig(buffer, format=kind, metadata=nothing)
    return buffer.getvalue()


def new_picture(kind: str, title: str, frame: pd.DataFrame | None, height: float) -> Picture:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(label(title, 92), x=0.008, ha="left", fontsize=11, fontweight="bold")
    notes = [] if frame is None else list(frame.attrs.get("notes", []))
    return Picture(kind, printable(title), figure, notes)


def label(text: object, width: int = 40) -> str:
    shown = printable(str(text))
    return shown if len(shown) <= width else shown[: width - 1] + "…"


def path_label(path: object, width: int = 36) -> str:
    """A path's end tells it from its neighbours, and a long name's start says what it is."""
    outer, slash, own = printable(str(path)).rpartition("/")
    if len(outer + slash + own) <= width:
        return outer + slash + own
    if len(own) + 2 <= width:
        return "…" + (outer + slash + own)[1 - width :]
    start = ("…/" if slash else "") + own
    return f"{start[: width // 2]}…{own[width // 2 + 1 - width :]}"


def distinct_labels(texts: Sequence[str], width: int) -> list[str]:
    """Long texts lose the start that they share, so that their difference shows."""
    shown = [printable(text) for text in texts]
    spare = max(map(len, shown)) - width + 1
    shared = itertools.takewhile(lambda each: len(set(each)) == 1, zip(*shown, strict=False))
    cut = min(spare, len(list(shared)) - width // 2)
    return [label("…" + text[cut:] if spare > 1 and cut > 1 else text, width) for text in shown]


def legend_beside(
    axes: Axes, handles: Sequence[Artist], names: Sequence[str], title: str | None = None
) -> None:
    # Labels are set afterwards, as a legend leaves out those that start with an underscore.
    blanks = ["-"] * len(handles)
    legend = axes.legend(handles, blanks, loc="upper left", bbox_to_anchor=(1.03, 1), title=title)
    legend.set_alignment("left")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def numbers(column: "pd.Series[Any]") -> NDArray[np.float64]:
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def duration(ns: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if abs(ns) >= 0.9995 * size:
            return f"{ns / size:,.0f} {unit}" if abs(ns) >= 99 * size else f"{ns / size:.3g} {unit}"
    return f"{ns:.3g} ns"


def amount(value: float, unit: str) -> str:
    if unit == "ns":
        return duration(value)
    for name, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if unit == "bytes" and abs(value) >= size:
            return amount(value / size, name)
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


def change(ratio: float) -> str:
    if ratio >= 3 or 0 < ratio < 0.1:
        return f"×{ratio:,.0f}" if ratio >= 100 else f"×{ratio:.2g}"
    percent = 100 * (ratio - 1)
    digits = 3 if abs(percent) >= 100 else 2
    text = np.format_float_positional(percent, digits, fractional=False, trim="-", sign=True)
    return text.replace("-", "−") + "%" if percent else "±0%"


def show_amounts(axis: Axis, unit: str) -> None:
    """Labels a linear axis."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    if unit == "ns":
        show_durations(axis)
    else:
        axis.set_major_formatter(EngFormatter(sep=" "))


def show_durations(axis: Axis) -> None:
    """Labels an axis of nanoseconds."""
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        steps = (1,) if high > 1e6 * low else (1, 3) if high > 1e4 * low else (1, 2, 5)
        if high > 4 * low:
            axis.set_major_locator(LogLocator(subs=steps, numticks=20))
        else:
            axis.set_major_locator(MaxNLocator(6))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda ns, _: duration(ns) if ns else "0"))


def grid_of(figure: Figure, count: int, most_columns: int, *, share_y: bool) -> list[Axes]:
    rows = -(-count // most_columns)
    columns = -(-count // rows)
    panels = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for spare in panels[count:]:
        spare.set_visible(False)
    return panels[:count]
