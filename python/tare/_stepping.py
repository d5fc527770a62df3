"""Marks belong to a thread, which runs other work while a coroutine or generator is suspended."""

import types
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

Result = TypeVar("Result")


def stepped(
    steps: Generator[Any, Any, Result], mark: AbstractContextManager[None]
) -> Generator[Any, Any, Result]:
    """Like `yield from steps`, with each step inside `mark`. The last leaves by an exception."""
    advance: Callable[[Any], Any] = steps.send
    given: Any = None
    while True:
        try:
            with mark:
                item = advance(given)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        finally:
            given = None
        try:
            advance, given = steps.send, (yield item)
        except BaseException as error:  # cancellation and closing included
            advance, given = steps.throw, error


@types.coroutine
def stepped_await(
    steps: Generator[Any, Any, Result], mark: AbstractContextManager[None]
) -> Generator[Any, Any, Result]:
    return (yield from stepped(steps, mark))
