"""Named regions."""

import functools
import itertools
import os
import time
import warnings
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
)
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from . import _native
from ._errors import RegionWarning, TareError
from ._events import describe
from ._stepping import stepped, stepped_await
from ._text import c_string, event_list

Function = TypeVar("Function", bound=Callable[..., Any])

_UNDONE = (Awaitable, Iterator, AsyncIterator, AbstractContextManager, AbstractAsyncContextManager)


class Region(_native.Region):
    """A context manager and a decorator. One object serves any thread, and may recurse."""

    def __init__(self, name: str) -> None:
        encoded = c_string(name, "a region's name")
        if len(encoded) > _native.MAX_REGION_NAME:
            raise ValueError(
                f"the region {name[:40]!r}... has a name of {len(encoded):,} bytes, "
                f"and the limit is {_native.MAX_REGION_NAME:,}"
            )
        super().__init__(encoded)
        self.name = name

    def __call__(self, function: Function) -> Function:
        """A coroutine or generator is in the region only while it runs: each step is a call."""
        import inspect  # it is slow to load

        if isinstance(function, classmethod | staticmethod):
            return cast(Function, type(function)(self(function.__func__)))
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"the region {self.name!r} decorates functions, not {function!r}")

        # Unlike begin() before a `try`, `with` leaves no gap for Ctrl-C to fall into.
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def marked_generator(*arguments: Any, **keywords: Any) -> Any:
            return (yield from stepped(function(*arguments, **keywords), self))

        async def marked_coroutine(*arguments: Any, **keywords: Any) -> Any:
            return await stepped_await(function(*arguments, **keywords).__await__(), self)

        def marked_wrapper(*arguments: Any, **keywords: Any) -> Any:
            return self._following(marked(*arguments, **keywords))

        bodies = (function, type(function).__call__)  # the second for an object that is called
        if any(map(inspect.isasyncgenfunction, bodies)):
            raise TypeError(
                f"the region {self.name!r} cannot decorate an asynchronous generator. "
                "Mark the code between its awaits and yields."
            )
        wrapper, inmost = marked, inspect.unwrap(function)
        if any(map(inspect.iscoroutinefunction, bodies)):
            wrapper = marked_coroutine
        elif any(map(inspect.isgeneratorfunction, bodies)):
            wrapper = marked_generator
        elif (
            inspect.iscoroutinefunction(inmost)
            or inspect.isgeneratorfunction(inmost)
            or inspect.isasyncgenfunction(inmost)
        ):
            wrapper = marked_wrapper
        return cast(Function, functools.wraps(function)(wrapper))

    def _following(self, result: Any) -> Any:
        """Another decorator lies below this one, and may have returned the work undone."""
        if isinstance(result, Coroutine):
            return self._awaiting(result)
        if isinstance(result, Generator):
            return stepped(result, self)
        if isinstance(result, _UNDONE):
            warnings.warn(
                f"the region {self.name!r} covers only the making of a {type(result).__name__}, "
                "not its work. Put @tare.region below the other decorators.",
                RegionWarning,
                stacklevel=3,
            )
        return result

    async def _awaiting(self, work: Coroutine[Any, Any, Any]) -> Any:
        return await stepped_await(work.__await__(), self)

    def __repr__(self) -> str:
        return f"tare.region({self.name!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return region, (self.name,)


_named = functools.lru_cache(maxsize=4096)(Region)


def _name_of(function: Any) -> str:
    """With its module, so that namesakes stay apart. Spawned workers rename the main one."""
    named = function if hasattr(function, "__qualname__") else type(function)
    module = getattr(named, "__module__", None)
    prefix = "" if module in (None, "__main__", "__mp_main__") else f"{module}."
    return f"{prefix}{named.__qualname__}"


@overload
def region(name: str, /) -> Region: ...
@overload
def region(function: Function, /) -> Function: ...
def region(target: Any, /) -> Any:
    """`with tare.region("solve"):`, `@tare.region("solve")`, or `@tare.region` for its own name."""
    if callable(target) or isinstance(target, classmethod):
        return _named(_name_of(target))(target)
    return _named(target)


def configure_regions(
    events: str | Iterable[str] | None = None, output: str | os.PathLike[str] | None = None
) -> None:
    """Sets TARE_EVENTS and TARE_OUTPUT, for child processes too. Call it before the first mark."""
    _configure(_native.configure_regions, events, output)


_restarts = itertools.count(1)


@functools.cache
def _first_run() -> str:
    return os.environ.get("TARE_RUN") or f"python-{os.getpid()}-{int(time.time())}"


def restart_regions(
    events: str | Iterable[str] | None = None, output: str | os.PathLike[str] | None = None
) -> None:
    """Like configure_regions(), at any time outside a region: later marks make a new run.

    The earlier run stays in its folder. What is not given stays as it was.
    """
    _configure(_native.restart_regions, events, output)
    os.environ["TARE_RUN"] = f"{_first_run()}.{next(_restarts)}"  # which workers follow too


def _configure(
    configure: Callable[[bytes, bytes], None],
    events: str | Iterable[str] | None,
    output: str | os.PathLike[str] | None,
) -> None:
    names = b"" if events is None else event_list([events])
    for event in describe(os.fsdecode(names)) if names else []:
        if event.availability == "unknown":
            raise TareError(f'cannot count "{event.name}": {event.cause.rstrip(".")}.')
    folder = c_string("" if output is None else os.path.abspath(output), "the output folder")
    configure(names, folder)
    # Workers that are spawned, and not forked, know only the environment.
    settings = {b"TARE_EVENTS": names, b"TARE_OUTPUT": folder}
    os.environb.update({variable: text for variable, text in settings.items() if text})


def region_file() -> Path | None:
    """The file that holds this process's totals, or None while there is none."""
    path = _native.region_file()
    return Path(os.fsdecode(path)) if path else None
