"""Sets of counters."""

from __future__ import annotations

import errno
import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypedDict

from . import _native
from ._errors import TareError
from ._events import describe
from ._text import c_string, event_list
from ._values import CopiedCounts, Counts, Detail, NotCounted, Value, detail_of

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Options(TypedDict, total=False):
    """struct tare_options, with a keyword for each flag."""

    scope: Literal["thread", "inherit", "process", "task", "cpu"]
    pid: int
    cpus: str
    fenced: bool
    no_parking: bool
    syscall_reads: bool
    require_fast: bool
    require_all: bool
    allow_missing: bool
    with_kernel: bool
    with_children: bool
    no_multiplexing: bool
    pinned: bool
    net: bool


class Set(_native.Set):
    """Events that are counted together, on the calling thread unless `scope` says otherwise.

    It opens stopped. If only some events can be counted here, the others' values are NotCounted.
    A `with` block closes it, as does losing the last reference.

    Keywords:
      scope            "thread"; "inherit", with the threads that it starts later; "process";
                       "task", the one thread `pid`; or "cpu", whatever runs on `cpus`
      pid              for "process" and "task"; 0 is this process
      cpus             for "cpu": a list such as "0,4-7", or "" for all

    These are False unless given:
      fenced           finish earlier instructions before a read, and hold later ones back
      no_parking       give the hardware back at each stop
      syscall_reads    read by read(), even where a faster path exists
      require_fast     fail rather than fall back to read()
      require_all      fail unless every event can be counted
      allow_missing    open even if names are unknown or no event can be counted
      with_kernel      count kernel mode too, for events with neither :u nor :k
      with_children    count child processes too, in "inherit" and "process"
      no_multiplexing  fail if the events would have to take turns on the counters
      pinned           the same, and go ahead of other users' events that take turns
      net              leave out the work of the calls on the set, the interpreter's included
    """

    def __init__(self, *events: str | Iterable[str], **options: Unpack[Options]) -> None:
        scope, pid = options.pop("scope", "thread"), options.pop("pid", 0)
        cpus = c_string(options.pop("cpus", ""), "cpus")
        if scope not in _native.SCOPES:
            raise ValueError(f"there is no scope {scope!r}. Use {', '.join(_native.SCOPES)}")
        if not isinstance(pid, int) or not 0 <= pid < 2**31:
            raise ValueError(f"pid must be the id of a process or a thread, not {pid!r}")
        for name in options.keys() - _native.FLAGS.keys():
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"there is no option {name!r}. The options are {known}")
        flags = sum(_native.FLAGS[name] for name, wanted in options.items() if wanted)
        super().__init__(event_list(events), flags, _native.SCOPES[scope], pid, cpus)
        if repeated := [name for name in self.events if self.events.count(name) > 1]:
            self.close()
            raise ValueError(f"the event {repeated[0]!r} is named twice, and values go by name")

    def measure(self) -> Measurement:
        """Counts a `with` block, and leaves the set open for the next."""
        return Measurement(self, closes=False)

    def details(self) -> dict[str, Detail]:
        """Like read(), with each value's unit, times, read path and overhead."""
        return {detail.name: detail for detail in map(detail_of, self._details())}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"tare.Set({','.join(self.events)!r})"


# The extension module runs these two to learn what the interpreter adds to a count.
def _empty_calls(counters: Set) -> None:
    counters.start()
    counters.stop()


def _empty_block(counters: Set) -> None:
    with Measurement(counters, closes=False):
        pass


class Measurement(Counts, dict[str, Value]):
    """The counts of one `with` block: so far inside it, and final after it.

    It is a dict for the sake of json.dumps() and its like, and cannot be changed.
    """

    def __init__(self, counters: Set, *, closes: bool) -> None:
        unfinished = (
            (name, NotCounted(name, "the block has not ended")) for name in counters.events
        )
        dict.__init__(self, unfinished)
        self._counters = counters
        self._closes = closes
        self._running = False
        self._final: Counts | TareError | None = None

    def __enter__(self) -> Self:
        if self._running or self._final is not None:
            raise TareError("this measurement has been made. Call measure() again for another.")
        self._counters._begin_measuring()
        self._running = True
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            self._final = self._counters._end_measuring()
            dict.update(self, self._final)
        except TareError as failure:
            self._final = failure
            # A forked child may leave the block, and the block's own exception comes first.
            if kind is None and failure.errno != errno.ECHILD:
                raise
        finally:
            self._running = False
            if self._closes:
                self._counters.close()

    def read(self) -> Counts:
        """All the values at one instant."""
        if self._running:
            return self._counters.read()
        if self._final is None:
            raise TareError("nothing was measured. Write `with tare.measure(...) as counts:`.")
        if isinstance(self._final, TareError):
            raise self._final
        return self._final

    @property
    def exact(self) -> bool:
        """Whether every value is."""
        return self.read().exact

    def records(self) -> list[dict[str, Any]]:
        """Plain data with each value's status, for JSON or a DataFrame. What is missing is None."""
        return self.read().records()

    def _refuse_change(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a measurement cannot be changed. Change a copy: dict(counts)")

    __setitem__ = __delitem__ = __ior__ = _refuse_change
    clear = pop = popitem = setdefault = update = _refuse_change

    def __getitem__(self, name: str) -> Value:
        return self.read()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._counters.events)

    def __len__(self) -> int:
        return len(self._counters.events)

    def __repr__(self) -> str:
        measured = self._running or isinstance(self._final, Counts)
        return repr(self.read()) if measured else f"<measurement of {', '.join(self)}, not made>"

    def __reduce__(self) -> tuple[object, ...]:
        return CopiedCounts, (list(self.read().items()),)


@functools.cache
def _default_events() -> list[str]:
    hardware = [event.name for event in describe("cycles,instructions") if event.available]
    return [*hardware, "task-clock", "page-faults", "duration_time"]


def measure(*events: str | Iterable[str], **options: Unpack[Options]) -> Measurement:
    """Opens the events, counts one `with` block, and closes them.

    With none named, it counts task-clock, page-faults and duration_time, and cycles and
    instructions where the machine can.

    The keywords are Set's: scope, pid, cpus, fenced, no_parking, syscall_reads, require_fast,
    require_all, allow_missing, with_kernel, with_children, no_multiplexing, pinned and net.
    """
    return Measurement(Set(*events or _default_events(), **options), closes=True)
