"""The options of `tare-plot`. Its manual page is made from them, before the module is built."""

import argparse
import math
from pathlib import Path

from . import KINDS


def _word(text: str) -> str:
    return text.strip().lower()


def _peak(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        if 0 < float(number) < math.inf:
            return name.strip(), float(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is no peak. Write it like 250 or DRAM=250")


def parser(version: str = "") -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        prog="tare-plot",
        description="Draws tare's files as PNG, SVG or one self-contained HTML page.",
        epilog="kinds:\n" + "".join(f"  {kind:13}{text}\n" for kind, text in KINDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = result.add_argument
    add("files", nargs="+", metavar="FILE", help="region output, a recording, or saved JSON")
    add(
        "-o",
        "--output",
        type=Path,
        default="tare.html",
        metavar="FILE",
        help="a .png, .svg or .html file; tare.html unless given. Several images get their kinds "
        "added to the name",
    )
    add(
        "-k",
        "--kind",
        action="append",
        type=_word,
        choices=KINDS,
        metavar="KIND",
        help="draw only this kind; may be repeated",
    )
    add("-e", "--event", default="elapsed", help="the regions' event; elapsed unless given")
    add("--by", type=_word, choices=("rank", "thread"), help="what the regions' bars stand for")
    add("--run", action="append", help="a folder's run, as for `tare report`; may be repeated")
    add("--slowest", type=int, metavar="N", help="mark N requests; the slowest 1%% unless given")
    for option, unit in (("--peak-flops", "GFLOP/s"), ("--peak-bandwidth", "GB/s")):
        text = f"a roof of the roofline, in {unit} for the whole run; may be repeated"
        add(option, action="append", type=_peak, default=[], metavar="[NAME=]PEAK", help=text)
    add("--version", action="version", version=f"tare-plot {version}", help="show the version")
    return result
