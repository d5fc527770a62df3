"""Request marks, which `tare record` ties samples to."""

import operator
from collections.abc import Awaitable
from typing import TypeVar

from ._native import request_begin, request_end, request_kind, request_pause, request_resume
from ._stepping import stepped_await
from ._text import c_string

Result = TypeVar("Result")


class _Turns:
    """Marks each step of a request's coroutine."""

    def __init__(self, request: "Request") -> None:
        self.request = request
        self.has_begun = False

    def __enter__(self) -> None:
        (self.request.resume if self.has_begun else self.request.begin)()
        self.has_begun = True

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        (request_pause if kind is None else request_end)()


class Request:
    """A thread works on one request at a time. Marks do next to nothing unless it is recorded."""

    __slots__ = ("_kind", "id")

    def __init__(self, id: int, kind: str | None = None) -> None:
        self.id = operator.index(id)
        if not 0 <= self.id < 2**64:
            raise ValueError(f"a request's id must be from 0 to 2**64 - 1, and {id} is not")
        self._kind = b"" if kind is None else c_string(kind, "a request's kind")

    def begin(self) -> None:
        request_begin(self.id)
        if self._kind:
            request_kind(self._kind)

    def set_kind(self, kind: str) -> None:
        """For a kind that is known only once the request is open. Call it in the request."""
        request_kind(c_string(kind, "a request's kind"))

    def pause(self) -> None:
        """Sets the request aside, for any thread to resume."""
        request_pause()

    def resume(self) -> None:
        request_resume(self.id)

    def end(self) -> None:
        request_end()

    def __enter__(self) -> "Request":
        self.begin()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        request_end()

    def __repr__(self) -> str:
        return f"tare.request({self.id})"

    async def run(self, work: Awaitable[Result]) -> Result:
        """Awaits `work` as this request, which is paused while other tasks have the thread."""
        return await stepped_await(work.__await__(), _Turns(self))


def request(id: int, kind: str | None = None) -> Request:
    """`with tare.request(id):`, or in asynchronous code `await tare.request(id).run(serve())`.

    A report compares a request with those of the same `kind`, such as "GET".
    """
    return Request(id, kind)
