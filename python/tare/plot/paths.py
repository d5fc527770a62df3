"""What the two pictures of regions share: an event's rows in each run, matched by call path."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from . import style

DOUBTS = {"estimated": "estimated", "partial": "lower bound"}


@dataclass
class Runs:
    """`rows` has a row for each run, member and path. Its `key` is the same for a path in every
    run, and sorts a region after its parent. `bar` numbers the members of all runs."""

    names: list[str]
    rows: pd.DataFrame
    members: list[tuple[int, str]]  # for each bar, its run and its name
    event: str
    unit: str

    def caption(self, kind: str) -> str:
        unit = f" in {self.unit}" if self.unit not in ("", "ns") else ""
        return f"{style.label(self.event + unit, 50)}, {kind}"


def _rows_of(frame: pd.DataFrame, event: str, subject: str) -> pd.DataFrame:
    if frame.empty:
        raise style.NothingToDrawError(f"{subject} has no regions.")
    rows = frame[frame["event"].str.casefold() == event.strip().casefold()]
    if rows.empty:
        known = ", ".join(frame["event"].unique())
        raise style.NothingToDrawError(f'{subject} has no event "{event}". Its events are {known}.')
    return rows


def _members(rows: pd.DataFrame) -> tuple[list[str], list[int]]:
    """The members' names in order, and each row's member."""
    if "rank" not in rows:
        return ["all together"], [0] * len(rows)
    known = rows[["rank", "host", "pid", "tid"]].astype(object).fillna(-1)
    keys = list(known.itertuples(index=False, name=None))
    order = {key: index for index, key in enumerate(sorted(set(keys)))}
    names = [
        (f"rank {rank}" if rank >= 0 else f"process {pid}") + (f", thread {tid}" if tid > 0 else "")
        for rank, _, pid, tid in order
    ]
    return names, [order[key] for key in keys]


class _Tree:
    """Joins the runs' call paths. Ids differ between runs, and a path's text may be shortened."""

    def __init__(self) -> None:
        self.children: list[dict[str, int]] = [{}]

    def add(self, frame: pd.DataFrame) -> dict[int, int]:
        """The node for each id."""
        nodes: dict[int, int] = {}
        paths = frame.drop_duplicates("id").sort_values("id")
        for own, parent, name in zip(paths["id"], paths["parent"], paths["region"], strict=True):
            siblings = self.children[0 if pd.isna(parent) else nodes.get(parent, 0)]
            if name not in siblings:
                siblings[name] = len(self.children)
                self.children.append({})
            nodes[own] = siblings[name]
        return nodes

    def places(self) -> dict[int, int]:
        order: dict[int, int] = {}
        waiting = [0]
        while waiting:
            node = waiting.pop()
            order[node] = len(order)
            waiting += reversed(self.children[node].values())
        return order


def join(frames: Mapping[str, pd.DataFrame], event: str) -> Runs:
    tree, parts = _Tree(), []
    members: list[tuple[int, str]] = []
    for run, (name, frame) in enumerate(frames.items()):
        rows = _rows_of(frame, event, f'"{name}"' if len(frames) > 1 else "it")
        names, places = _members(rows)
        bars = [len(members) + place for place in places]
        parts.append(rows.assign(run=run, bar=bars, key=rows["id"].map(tree.add(rows))))
        parts[-1].attrs = {}
        members += [(run, member) for member in names]
    rows = pd.concat(parts, ignore_index=True)
    rows["key"] = rows["key"].map(tree.places())
    event, unit = rows["event"].iloc[0], rows["unit"].iloc[0]
    if rows["net"].isna().all():
        notes = (note for frame in frames.values() for note in frame.attrs.get("notes", []))
        raise style.NothingToDrawError(
            f'"{event}" was not counted. {" ".join(dict.fromkeys(notes))}'
        )
    return Runs(list(frames), rows, members, event, unit)
