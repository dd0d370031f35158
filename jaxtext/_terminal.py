"""A progress bar, and a Ctrl-C that keeps the work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


def _console(show: bool | None) -> Console | None:
    """Where progress goes. By default, nowhere off a terminal."""
    console = Console(stderr=True)
    if show is None:
        show = console.file.isatty() or console.is_jupyter
    return console if show else None


@contextmanager
def busy_bar(title: str, show: bool | None) -> Iterator[None]:
    """A bar for work of unknown length, which leaves no trace."""
    if (console := _console(show)) is None:
        yield
        return
    columns = title, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, redirect_stdout=False, transient=True) as bar:
        bar.add_task("", total=None)
        yield


@contextmanager
def progress_bar(
    done: int, total: int, show: bool | None, title: str = "Sweeps"
) -> Iterator[Callable[..., None]]:
    """Yield a function of the sweeps done and any new total."""
    if (console := _console(show)) is None:
        yield lambda *_: None
        return
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda sweeps, total=None: bar.update(task, completed=sweeps, total=total)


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
