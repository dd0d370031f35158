"""Working through the parts of a large input on all cores, with the results in order.

A small input is done in this process. Workers are new interpreters, not forks, so they are safe
beside JAX, and they run nothing of the user's script.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import count
from pickle import PicklingError
from typing import Any, TypeVar

from jaxtext import mapped
from jaxtext.corpus.exchange import Exchange, Message

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEM_BYTES = 64
# Less text than so many large arrays hold is done before workers have started and warmed up.
_LARGE_ARRAYS_TO_START = 4
_PARTS_FOR_EACH_WORKER = 4
# More would wait for the one process that gathers their results.
_MOST_BY_DEFAULT = 32
# On Windows, workers cannot see that their parent was killed, and end after this long.
_IDLE_SECONDS = 300
_jobs = count()
# In a worker, the functions of the latest jobs, which may hold caches.
_functions: dict[int, Callable[[Any], Any]] = {}
_exchange = Exchange(None)


def part_bytes() -> int:
    """How much text makes a part."""
    return max(mapped.BLOCK_BYTES // 8, 1)


def parts_of(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Rows or texts in lists, each of about that size."""
    part, room = [], part_bytes()
    for item in items:
        part.append(item)
        if (room := room - size_of(item) - _ITEM_BYTES) < 0:
            yield part
            part, room = [], part_bytes()
    if part:
        yield part


class _Pool:
    def __init__(self, asked: int | None) -> None:
        self.asked, self.has_begun = asked, False
        self.executor: Any = None
        self.exchange = Exchange(None)
        self.slots_in_use: set[int] = set()

    @cached_property
    def size(self) -> int:
        import multiprocessing

        if multiprocessing.current_process().daemon:  # It may have no children.
            return 1
        from joblib import cpu_count

        return self.asked or min(cpu_count(), _MOST_BY_DEFAULT)

    def is_used_for(self, size: float) -> bool:
        """Whether workers take an input that has reached this many bytes. They start if so."""
        if not self.has_begun and mapped.is_large(size / _LARGE_ARRAYS_TO_START):
            self.has_begun = True
            _reuse_memory()
            if self.size > 1:
                from joblib.externals.loky import ProcessPoolExecutor

                self.exchange = Exchange.new()
                self.executor = ProcessPoolExecutor(
                    self.size,
                    timeout=_IDLE_SECONDS,
                    initializer=_begin_work,
                    initargs=(self.exchange, os.getpid()),
                    env=dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"),
                )
        return self.executor is not None

    def submit(self, job: int, function: Callable[[Any], Any], item: object) -> Callable[[], Any]:
        """Hand an item to a worker, and give the function that waits for its result."""
        from concurrent.futures import BrokenExecutor

        @contextmanager
        def explaining() -> Iterator[None]:
            try:
                yield
            except (BrokenExecutor, PicklingError) as error:
                raise ChildProcessError(
                    "A process that was reading the texts failed, perhaps for lack of memory, or "
                    "because your tokeniser cannot be sent to it: read them with workers=1."
                ) from error

        def result() -> Any:
            with explaining():
                value = self.exchange.get(future.result(), slot)
            self.slots_in_use.remove(slot)
            return value

        self.slots_in_use.add(slot := next(n for n in count() if n not in self.slots_in_use))
        with explaining():
            future = self.executor.submit(_call, job, function, self.exchange.put(item, slot), slot)
        return result


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def sharing(workers: int | None = None) -> Iterator[None]:
    """Let the work within use one set of processes, by default one for each core."""
    if _pool.get() is not None:
        yield
        return
    token = _pool.set(pool := _Pool(workers))
    try:
        yield
    finally:
        _pool.reset(token)
        if pool.executor is not None:
            pool.executor.shutdown()
            pool.exchange.close()


def in_order(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    size_of: Callable[[Item], int],
    *,
    expected: int = 0,
    only_if_asked: bool = False,
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, within ``sharing``. Only a few items are held at a time.

    Each worker keeps one copy of the function, and calls it on its items in their order.

    Args:
        function: What to do with each item. Both must pickle.
        items: The parts of the input.
        size_of: About how many bytes of text an item stands for.
        expected: The sum of those sizes, as far as it is known.
        only_if_asked: Use no workers unless the user gave their number.
    """
    pool, job, size = _pool.get(), next(_jobs), 0
    assert pool is not None
    waiting: deque[tuple[Item, Callable[[], Result]]] = deque()

    def finished(leaving: int) -> Iterator[tuple[Item, Result]]:
        while len(waiting) > leaving:
            item, result = waiting.popleft()
            yield item, result()

    for item in items:
        size += size_of(item)
        if (only_if_asked and pool.asked is None) or not pool.is_used_for(max(size, expected)):
            yield item, function(item)
        else:
            waiting.append((item, pool.submit(job, function, item)))
            yield from finished(leaving=_PARTS_FOR_EACH_WORKER * pool.size)
    yield from finished(leaving=0)


def _reuse_memory() -> None:
    """glibc maps fresh pages for each part, which is slow, until it has freed a larger block."""
    bytes(2**24)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _begin_work(exchange: Exchange, parent: int) -> None:
    global _exchange
    _exchange = exchange
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _reuse_memory()


def _call(job: int, function: Callable[[Any], Any], item: Message, slot: int) -> Message:
    function = _functions[job] = _functions.pop(job, function)
    for old in list(_functions)[:-2]:
        del _functions[old]
    return _exchange.put(function(_exchange.get(item, slot)), slot)
