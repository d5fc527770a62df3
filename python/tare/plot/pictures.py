"""Each function takes a frame from tare.frames and gives a Picture, with a matplotlib `figure`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from .. import _extras

_extras.require("plot")

from .. import frames  # noqa: E402
from .._files import Source  # noqa: E402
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
    "cost",
    "flame",
    "prediction",
    "regions",
    "requests",
    "roofline",
    "save",
]


def offered(
    sources: Sequence[Source],
    event: str,
    by: Literal["rank", "thread"] | None,
    run: str,
    slowest: int | None,
    peaks: tuple[Mapping[str, float], Mapping[str, float]],
) -> Iterator[tuple[str, Sequence[Source], Callable[[], Picture]]]:
    """Each picture that files may give: its kind, its files, and a call that draws it."""

    def draw(kind: str, files: Sequence[Source]) -> Picture:
        first = files[0]
        if kind == "regions":
            split = by or (first.saved or {}).get("by") or "rank"
            return regions(frames.regions(first, by=split, run=run), event)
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
    plans = [source for source in sources if source.kind == "plan"]
    for source in sources:
        files = plans if source.kind == "plan" else [source]
        for kind in kinds.get(source.kind, [source.kind]) if source is files[0] else []:
            yield kind, files, partial(draw, kind, files)
