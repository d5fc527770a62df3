"""Regions by operational intensity and FLOP/s, under the machine's peaks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from . import style
from .style import COLOURS, Picture

AXES = ["operational_intensity", "gflops"]
MARKERS = "os"
MOST_REGIONS = len(COLOURS) * len(MARKERS)


def _points(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """A row for each region that has a place on logarithmic axes, and how many have none."""
    x, y = (frame[frame["metric"] == name].set_index("id") for name in AXES)
    both = y.assign(x=x["value"], y=y["value"])
    both["estimated"] = y["status"].eq("estimated") | x["status"].reindex(y.index).eq("estimated")
    known = both.dropna(subset=["x", "y"])
    known = known[(known["x"] > 0) & (known["y"] > 0) & ~known["within_noise"].fillna(False)]
    return known.sort_values("elapsed_ns", ascending=False), len(both) - len(known)


def _draw_roofs(axes: Axes, flops: Mapping[str, float], bandwidths: Mapping[str, float]) -> None:
    left, right = axes.get_xlim()
    bottom = axes.get_ylim()[0]
    top, widest = max(flops.values()), max(bandwidths.values())

    def draw(xs: list[float], ys: list[float], *, is_roof: bool) -> None:
        axes.plot(xs, ys, color="black" if is_roof else style.GREY, lw=1.4 if is_roof else 1)

    for name, peak in flops.items():
        draw([peak / widest, right], [peak, peak], is_roof=peak == top)
        text = f"{style.label(name, 24)} {style.amount(peak, 'GFLOP/s')}".strip()
        axes.annotate(text, (right, peak), (-3, 3), textcoords="offset points", ha="right")
    for name, peak in bandwidths.items():
        draw([left, top / peak], [left * peak, top], is_roof=peak == widest)
        text = f"{style.label(name, 24)} {style.amount(peak, 'GB/s')}".strip()
        x = 1.3 * max(left, bottom / peak)
        axes.text(
            x,
            1.2 * x * peak,
            text,
            rotation=np.degrees(np.arctan(1.2 * peak)),
            rotation_mode="anchor",
            transform_rotates_text=True,
        )


@style.styled()
def roofline(
    frame: pd.DataFrame,
    peak_flops: float | Mapping[str, float],
    peak_bandwidth: float | Mapping[str, float],
) -> Picture:
    """Draws tare.frames.metrics(metrics="roofline"). The peaks are in GFLOP/s and GB/s, for all the
    machines of the run together. Each is a number, or several by their names."""
    flops, bandwidths = (
        dict(peaks) if isinstance(peaks, Mapping) else {"": peaks}
        for peaks in (peak_flops, peak_bandwidth)
    )
    peaks = [*flops.values(), *bandwidths.values()]
    if not flops or not bandwidths or not all(0 < peak < np.inf for peak in peaks):
        raise ValueError("a roofline needs peaks of FLOP/s and of bandwidth, all above 0.")
    if "rank" in frame:
        raise ValueError("the metrics are split. Load them without `by`.")
    points, left_out = _points(frame)
    if points.empty:
        lack = "no region has both FLOP/s and memory traffic."
        raise style.nothing_in(frame, lack, "Count them with `tare run -M roofline`.")

    shown, top, widest = points.head(MOST_REGIONS), max(flops.values()), max(bandwidths.values())
    picture = style.new_picture("roofline", "Roofline", frame, 5)
    axes = picture.figure.subplots()
    xs, ys = style.numbers(shown["x"]), style.numbers(shown["y"])
    ridges = [peak / bandwidth for peak in flops.values() for bandwidth in bandwidths.values()]
    left, right = min(*xs, min(ridges) / 8) / 2, max(*xs, max(ridges) * 3) * 2
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set_ylim(min(*ys, left * widest) / 2, max(*ys, top) * 2)
    _draw_roofs(axes, flops, bandwidths)

    picture.table = [["region", "FLOP/B", "GFLOP/s", "of its roof", "bound by"]]
    handles, names = [], []
    rows = zip(shown["path"], xs, ys, shown["estimated"], strict=True)
    for index, (path, x, y, estimated) in enumerate(rows):
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index // len(COLOURS)]
        tip, face = f"roofline-{index}", "white" if estimated else colour
        handles += axes.plot(x, y, marker, ms=7, mew=1.6, color=colour, mfc=face, gid=tip)
        share, doubt = y / min(top, x * widest), " (estimated)" if estimated else ""
        bound = "memory" if x * widest < top else "arithmetic"
        names.append(f"{style.path_label(path)}: {share:.0%}{doubt}")
        picture.tips[tip] = f"{path}: {y:.3g} GFLOP/s at {x:.3g} FLOP/B{doubt}"
        picture.table.append([path + doubt, f"{x:.3g}", f"{y:.4g}", f"{share:.0%}", bound])
    style.legend_beside(axes, handles, names, "Share of the highest roof above it")
    axes.set(xlabel="operations per byte of DRAM traffic", ylabel="GFLOP/s")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.grid()
    if len(points) > len(shown):
        axes.set_title(f"The {len(shown)} longest of {len(points):,} regions", loc="left")

    if np.any(ys > np.minimum(top, xs * widest)):
        picture.notes.append("A region is above the roof. Give the peaks of the whole run.")
    if left_out:
        picture.notes.append(f"Left out for lack of FLOP/s or of an intensity: {left_out:,}.")
    return picture
