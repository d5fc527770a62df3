"""Each function takes a frame from tare.frames and gives a Picture, with a matplotlib `figure`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from .. import _extras

_extras.require("plot")

import pandas as pd  # noqa: E402

from .. import frames  # noqa: E402
from .._files import Source  # noqa: E402
from .comparison import comparison  # noqa: E402
from .cost import cost  # noqa: E402
from .flame import flame  # noqa: E402
from .latency import requests  # noqa: E402
from .model import calibration, prediction  # noqa: E402
from .output import save  # noqa: E402
from .regions import regions  # noqa: E402
from .roofline import roofline  # noqa: E402
from .style import NothingToDrawError, Picture  # noqa: E402

__all__ = [
    "NothingToDrawError",
    "Picture",
    "calibration",
    "comparison",
    "cost",
    "flame",
    "prediction",
    "regions",
    "requests",
    "roofline",
    "save",
]


def _regions_by_run(
    files: Sequence[Source], by: Literal["rank", "thread"] | None, runs: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """A run is named by what tells it from the others: its file, its --run, or both."""
    found = {}
    for file in files:
        split = by or (file.saved.get("by") if file.saved else "rank")
        for run in runs:
            words = [file.path.rstrip("/")] if len(files) > 1 or len(runs) == 1 else []
            name = " ".join(words + [run] * (len(runs) > 1))
            found[name] = frames.regions(file, by=None if split == "process" else split, run=run)
    return found


def offered(
    sources: Sequence[Source],
    event: str,
    by: Literal["rank", "thread"] | None,
    runs: Sequence[str],
    slowest: int | None,
    peaks: tuple[Mapping[str, float], Mapping[str, float]],
) -> Iterator[tuple[str, Sequence[Source], Callable[[], Picture]]]:
    """Each picture that files may give: its kind, its files, and a call that draws it."""

    def draw(kind: str, files: Sequence[Source], run: str) -> Picture:
        first = files[0]
        if kind == "regions":
            return regions(_regions_by_run(files, by, runs), event)
        if kind == "comparison":
            return comparison(first)
        if kind == "roofline":
            return roofline(frames.metrics(first, metrics="roofline", run=run), *peaks)
        if kind == "flame":
            return flame(frames.stacks(first))
        if kind == "requests":
            return requests(frames.requests(first), slowest)
        if kind == "cost":
            return cost(frames.cost(first))
        if kind == "calibration":
            return calibration(frames.calibration(first))
        return prediction(frames.plans(*files))

    kinds = {"recording": ["flame", "requests"], "plan": ["prediction"]}
    kinds["regions"] = kinds["report"] = ["regions", "roofline"] if all(peaks) else ["regions"]
    offers = [
        (kind, source) for source in sources for kind in kinds.get(source.kind, [source.kind])
    ]
    for kind, source in offers:
        files = [source]
        if kind in ("regions", "prediction"):  # their files share one picture
            files = [other for own, other in offers if own == kind]
        if source is files[0]:
            for run in runs if kind == "roofline" else runs[:1]:
                yield kind, files, partial(draw, kind, files, run)
