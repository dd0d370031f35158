"""Progress bars, and a Ctrl-C that keeps the work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

# The time left is judged from this much of the past, which must hold several of the longest steps.
_ESTIMATE_SECONDS = 1800
_busy: ContextVar["Progress | None"] = ContextVar("busy", default=None)


def _console(show: bool | None) -> "Console | None":
    """Where progress goes. By default, nowhere off a terminal."""
    from rich.console import Console

    console = Console(stderr=True)
    if show is None:
        show = console.file.isatty() or console.is_jupyter
    return console if show else None


@contextmanager
def busy_bar(title: str, show: bool | None) -> Iterator[None]:
    """A bar for a phase of the work, which shows each ``task`` within it and leaves no trace."""
    if _busy.get() or (console := _console(show)) is None:
        yield
        return
    from rich.progress import (
        BarColumn,
        Progress,
        TextColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
    )

    columns = TextColumn("{task.description}", markup=False), BarColumn()
    bar = Progress(
        *(*columns, TimeElapsedColumn(), TimeRemainingColumn()),
        console=console,
        redirect_stdout=False,
        transient=True,
        speed_estimate_period=_ESTIMATE_SECONDS,
    )
    with bar:
        bar.add_task(title, total=None)
        token = _busy.set(bar)
        try:
            yield
        finally:
            _busy.reset(token)


@contextmanager
def task(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function, for any thread, of the amount just done. A ``busy_bar`` shows the rest."""
    if (bar := _busy.get()) is None:
        yield lambda _: None
        return
    row = bar.add_task(f"  {title}", total=total)
    try:
        yield partial(bar.advance, row)
    finally:
        bar.remove_task(row)


@contextmanager
def progress_bar(
    done: int, total: int, show: bool | None, title: str = "Sweeps"
) -> Iterator[Callable[..., None]]:
    """Yield a function of the sweeps done and any new total."""
    if (console := _console(show)) is None:
        yield lambda *_: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(
        *columns, console=console, redirect_stdout=False, speed_estimate_period=_ESTIMATE_SECONDS
    ) as bar:
        row = bar.add_task("", total=total, completed=done)
        yield lambda sweeps, total=None: bar.update(row, completed=sweeps, total=total)


class _Deferred(threading.Event):
    """A handler of Ctrl-C that sets itself, and from then on calls the one before."""

    def __init__(self, previous: Callable[..., object]) -> None:
        super().__init__()
        self.previous = previous

    def __call__(self, *arguments: object) -> None:
        if self.is_set():
            self.previous(*arguments)
        self.set()


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn a first Ctrl-C into a flag, to be read between sweeps. A second acts at once.

    Nested uses share the flag.
    """
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield threading.Event()
    elif isinstance(previous, _Deferred):
        yield previous
    else:
        signal.signal(signal.SIGINT, requested := _Deferred(previous))
        try:
            yield requested
        finally:
            signal.signal(signal.SIGINT, previous)
