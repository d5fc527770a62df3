"""Marks belong to a thread, which runs other work while a coroutine or generator is suspended."""

import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar

Result = TypeVar("Result")


def stepped(
    steps: Generator[Any, Any, Result], resume: Callable[[], None], pause: Callable[[bool], None]
) -> Generator[Any, Any, Result]:
    """Like `yield from steps`, with calls around each step. `pause` is told if it was the last."""
    advance: Callable[[Any], Any] = steps.send
    given: Any = None
    while True:
        is_last = True
        resume()
        try:
            item = advance(given)
            is_last = False
        except StopIteration as stop:
            result: Result = stop.value
            return result
        finally:
            given = None
            pause(is_last)
        try:
            advance, given = steps.send, (yield item)
        except BaseException as error:  # cancellation and closing included
            advance, given = steps.throw, error


@types.coroutine
def stepped_await(
    steps: Generator[Any, Any, Result], resume: Callable[[], None], pause: Callable[[bool], None]
) -> Generator[Any, Any, Result]:
    return (yield from stepped(steps, resume, pause))
