"""The regions of one run or of several, on one axis and with one colour for each."""

from collections.abc import Mapping

import pandas as pd

from . import paths, region_bars, region_stacks, style
from .style import Picture


def _member(rows: pd.DataFrame) -> str:
    if rows["tid"].notna().any():
        return "thread"
    return "rank" if rows["rank"].notna().any() else "process"


@style.styled()
def regions(frame: pd.DataFrame | Mapping[str, pd.DataFrame], event: str = "elapsed") -> Picture:
    """Draws tare.frames.regions(), or several by their names, as in `{"old": a, "new": b}`.

    Each rank or thread is a stack of its exclusive values. If each run has only one, or is not
    split, each call path is a bar.
    """
    frames = {"": frame} if isinstance(frame, pd.DataFrame) else frame
    if not frames:
        raise ValueError("there are no runs to draw.")
    runs = paths.join(frames, event)
    is_split = len(runs.members) > len(frames)
    title = f"Regions by {_member(runs.rows)}" if is_split else "Regions"
    picture = style.new_picture("regions", f"{title}: {runs.event}", runs.rows, 3)
    picture.notes += [
        f"{name}: {note}" if len(frames) > 1 else note
        for name, each in frames.items()
        for note in each.attrs.get("notes", [])
    ]
    (region_stacks if is_split else region_bars).draw(picture, runs)
    return picture
