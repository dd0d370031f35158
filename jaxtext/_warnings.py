"""Warnings that point at the user's own line."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_GIVEN: ContextVar[set[str] | None] = ContextVar("given", default=None)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """For a call that makes several tables, which would all warn of the same thing."""
    token = _GIVEN.set(set() if (given := _GIVEN.get()) is None else given)
    try:
        yield
    finally:
        _GIVEN.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the frame that called into jaxtext, however deep this call lies."""
    if (given := _GIVEN.get()) is not None:
        if message in given:
            return
        given.add(message)
    frames = enumerate(traceback.walk_stack(sys._getframe()), 1)
    ours = [n for n, (frame, _) in frames if frame.f_globals.get("__name__", "")[:8] == "jaxtext."]
    warnings.warn(message, category, stacklevel=ours[-1] + 1)
