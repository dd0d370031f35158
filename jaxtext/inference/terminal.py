"""A progress bar, and a Ctrl-C that keeps the work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn


@contextmanager
def progress_bar(done: int, total: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that reports the sweeps done. By default, silent off a terminal."""
    console = Console(stderr=True)
    if show is None:
        show = console.file.isatty() or console.is_jupyter
    if not show:
        yield lambda _: None
        return
    columns = "Sweeps", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda sweeps: bar.update(task, completed=sweeps)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn a first Ctrl-C into a flag, to be read between sweeps. A second acts at once."""
    requested = threading.Event()
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield requested
        return

    def request(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, previous)

    signal.signal(signal.SIGINT, request)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, previous)
