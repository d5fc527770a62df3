"""A flame graph: callers below, and widths in proportion to the samples' weight."""

import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import matplotlib as mpl
import pandas as pd
from matplotlib.patches import Rectangle

from . import style
from .style import Picture

LEAST_SHARE = 0.001  # about a pixel
MOST_DEPTH = 64
MOST_BOXES = 4000
UNKNOWN, UNSAMPLED, NARROW = "[unknown]", "[unsampled]", "[too narrow to draw]"
ADDRESS = re.compile("0x[0-9a-f]+")
ROW_INCHES = 0.21
FONT_POINTS = 8
CHARACTERS_ACROSS = int((style.WIDTH - 0.2) * 72 / (0.61 * FONT_POINTS))  # in a fixed-width font


@dataclass
class _Frame:
    weight: int = 0
    callees: dict[str, "_Frame"] = field(default_factory=dict)


def _shortened(stack: Iterable[str]) -> list[str]:
    """Code without frame pointers gives runs of stray addresses. They and recursion make towers."""
    names = (UNKNOWN if ADDRESS.fullmatch(name) else name for name in stack)
    return [name for name, _ in itertools.groupby(names)]


def _tree_of(frame: pd.DataFrame) -> _Frame:
    root = _Frame()
    for thread, stack, weight in zip(frame["thread"], frame["stack"], frame["weight"], strict=True):
        node = root
        node.weight += weight
        for name in (thread, *_shortened(stack)[:MOST_DEPTH]):
            node = node.callees.setdefault(name, _Frame())
            node.weight += weight
    return root


def _boxes(
    node: _Frame, left: int, depth: int, least: float
) -> Iterator[tuple[str, int, int, int]]:
    narrow = 0
    for name, callee in sorted(node.callees.items()):
        if callee.weight < least:
            narrow += callee.weight
            continue
        yield name, left, callee.weight, depth
        yield from _boxes(callee, left, depth + 1, least)
        left += callee.weight
    if narrow >= least:  # a gap would pass for the caller's own time
        yield NARROW, left, narrow, depth


def _colour(name: str, depth: int) -> str | tuple[float, float, float, float]:
    if depth == 0 or name in (UNKNOWN, UNSAMPLED, NARROW):
        return "#d9dce1"
    shade = 0.2 + 0.3 * (zlib.crc32(name.encode(errors="replace")) % 256) / 255
    return mpl.colormaps["Blues" if name.endswith("_[k]") else "YlOrRd"](shade)


@style.styled()
def flame(frame: pd.DataFrame) -> Picture:
    """Draws tare.frames.stacks(). Threads are lowest, the kernel is blue, recursion is one box."""
    root = _tree_of(frame)
    if not root.weight:
        raise style.nothing_in(frame, "it has no samples.", "Record for longer, or more often.")
    share = LEAST_SHARE
    while len(boxes := list(_boxes(root, 0, 0, share * root.weight))) > MOST_BOXES:
        share *= 2
    rows = 1 + max((depth for *_, depth in boxes), default=0)
    recording = frame.attrs["recording"]
    title = f"{recording['samples']:,} samples of {recording['event']} in {recording['command']}"
    if recording.get("gaps"):
        title = f"Estimated from bursts: {title}"
    picture = style.new_picture("flame", title, frame, 0.5 + ROW_INCHES * rows)
    axes = picture.figure.subplots()
    axes.set(xlim=(0, root.weight), ylim=(0, rows))
    axes.set_axis_off()
    for name, left, weight, depth in boxes:
        tip = f"frame-{len(picture.tips)}"
        part = weight / root.weight
        picture.tips[tip] = f"{name}: {part:.1%}, {style.amount(weight, recording['unit'])}"
        box = Rectangle((left, depth), weight, 1, fc=_colour(name, depth), ec="w", lw=0.5, gid=tip)
        axes.add_artist(box).set_in_layout(False)
        room = int(part * CHARACTERS_ACROSS) - 1
        if room >= 3:
            text = style.label(name, room)
            place = (left + 0.003 * root.weight, depth + 0.45)
            axes.text(
                *place, text, va="center", size=FONT_POINTS, family="monospace", in_layout=False
            )

    deepest = max(len(_shortened(stack)) for stack in frame["stack"])
    if deepest > MOST_DEPTH:
        picture.notes.append(f"Only the outermost {MOST_DEPTH} calls of a stack are drawn.")
    if share > LEAST_SHARE:
        picture.notes.append(f"Calls with less than {share:.1%} of the weight are not drawn.")
    if max(map(len, frame["stack"])) <= 2:
        picture.notes.append("For the functions' callers, record with -g.")
    return picture
