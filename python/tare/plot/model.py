"""The cost model of sampling: its calibration, and how well it predicts."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from . import style
from .style import Picture

BAND = 0.04  # the error that Akiyama and Hirofuchi published for this model


@style.styled()
def calibration(frame: pd.DataFrame) -> Picture:
    """Draws tare.frames.calibration()."""
    fit = frame.attrs
    alpha, base = fit["alpha_ns"], fit["base_ns"]
    if frame.empty or not np.isfinite(alpha + base):
        raise style.NothingToDrawError("it has no fit. Run `tare calibrate --json`.")
    how = fit["sampling"]
    title = f"A sample of {how['event']} by {how['mechanism']} costs {style.duration(alpha)}"
    picture = style.new_picture("calibration", title, frame, 4.2)
    axes = picture.figure.subplots()
    samples, elapsed = style.numbers(frame["samples"]), style.numbers(frame["elapsed_ns"])
    ends = np.array([0, 1.05 * np.nanmax(samples)])
    low, high = style.duration(fit["alpha_low_ns"]), style.duration(fit["alpha_high_ns"])
    axes.plot(
        ends,
        base + alpha * ends,
        color=style.BLUE,
        label=f"{style.duration(base)} + {style.duration(alpha)} × samples\n"
        f"95% interval of the slope: {low} to {high}; R² {fit['r_squared']:.4f}",
    )
    axes.scatter(samples, elapsed, color=style.RED, zorder=3, label="measured, at one period")
    axes.set(xlabel="samples taken", ylabel="time of a fixed loop", xlim=tuple(ends))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.show_durations(axes.yaxis)
    axes.grid()
    axes.legend(loc="upper left")
    picture.table = [["period", "samples", "elapsed"]] + [
        [style.amount(period, how["unit"]), f"{count:,.0f}", style.duration(ns)]
        for period, count, ns in zip(style.numbers(frame["period"]), samples, elapsed, strict=True)
    ]
    return picture


@style.styled()
def prediction(frame: pd.DataFrame) -> Picture:
    """Draws tare.frames.plans()."""
    verified = frame.dropna(subset=["measured_ns"])
    if verified.empty:
        raise style.NothingToDrawError("it has no measured run. Give `tare plan` --verify.")
    title = "Predicted and measured time under sampling"
    picture = style.new_picture("prediction", title, frame, max(4.2, 1.2 + 0.2 * len(verified)))
    left, right = picture.figure.subplots(1, 2)
    predicted = style.numbers(verified["predicted_ns"])
    measured = style.numbers(verified["measured_ns"])
    errors = measured / predicted - 1
    names = [Path(file).stem for file in verified["file"]]
    if len(set(names)) < len(names):
        names = list(verified["file"])

    both = np.concatenate([predicted, measured])
    ends = np.array([both.min() / 1.15, both.max() * 1.15])
    band = f"within {BAND:.0%}"
    left.fill_between(ends, ends * (1 - BAND), ends * (1 + BAND), color="#dcebf5", label=band)
    left.plot(ends, ends, color=style.BLUE, linewidth=1, label="as predicted")
    left.scatter(predicted, measured, color=style.RED, zorder=3)
    left.set(xlabel="predicted", ylabel="measured", xscale="log", yscale="log")
    left.set(xlim=tuple(ends), ylim=tuple(ends))
    style.show_durations(left.xaxis)
    style.show_durations(left.yaxis)
    left.grid()
    left.legend(loc="upper left")

    right.axvspan(-BAND, BAND, color="#dcebf5")
    right.axvline(0, color=style.BLUE, linewidth=1)
    right.scatter(errors, range(len(names)), color=style.RED, zorder=3)
    right.set_yticks(range(len(names)), [style.label(name, 24) for name in names])
    reach = 1.2 * max(BAND, np.abs(errors).max())
    right.set(xlim=(-reach, reach), ylim=(len(names) - 0.5, -0.5))
    right.set_xlabel("(measured − predicted) / predicted")
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.grid(axis="y")

    for file in frame[frame["measured_ns"].isna()]["file"]:
        picture.notes.append(f"{file} is left out, as it was planned without --verify.")
    picture.table = [["plan", "predicted", "measured", "error"]] + [
        [name, style.duration(planned), style.duration(real), f"{error:+.1%}"]
        for name, planned, real, error in zip(names, predicted, measured, errors, strict=True)
    ]
    return picture
