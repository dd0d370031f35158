"""Working through the parts of a large input on all cores, with the results in order.

A small input is done in this process. Workers are new interpreters, not forks, so they are safe
beside JAX, and they run nothing of the user's script.
"""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from jaxtext import mapped

Item, Result = TypeVar("Item"), TypeVar("Result")

_ITEM_BYTES = 64
_PARTS_FOR_EACH_WORKER = 4
# More would wait for the one process that gathers their results.
_MOST_BY_DEFAULT = 32
# Workers whose parent was killed end after this long.
_IDLE_SECONDS = 300
_jobs = count()
# In a worker, the functions of the latest jobs, which may hold caches.
_functions: dict[int, Callable[[Any], Any]] = {}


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

    @cached_property
    def size(self) -> int:
        import multiprocessing

        if multiprocessing.current_process().daemon:  # It may have no children.
            return 1
        from joblib import cpu_count

        return self.asked or min(cpu_count(), _MOST_BY_DEFAULT)

    def is_used_for(self, size: float) -> bool:
        """Whether workers take an input that has reached this many bytes. They start if so."""
        if not self.has_begun and mapped.is_large(size / 2):
            self.has_begun = True
            _reuse_memory()
            if self.size > 1:
                from joblib.externals.loky import ProcessPoolExecutor

                one_thread = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
                self.executor = ProcessPoolExecutor(
                    self.size, timeout=_IDLE_SECONDS, initializer=_begin_work, env=one_thread
                )
        return self.executor is not None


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


def in_order(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    size_of: Callable[[Item], int],
    *,
    only_if_asked: bool = False,
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, within ``sharing``. Only a few items are held at a time.

    Each worker keeps one copy of the function, and calls it on its items in their order.

    Args:
        function: What to do with each item. Both must pickle.
        items: The parts of the input.
        size_of: About how many bytes of text an item stands for.
        only_if_asked: Use no workers unless the user gave their number.
    """
    pool, job, size = _pool.get(), next(_jobs), 0
    assert pool is not None
    waiting: deque[tuple[Item, Any]] = deque()

    def finished(leaving: int) -> Iterator[tuple[Item, Result]]:
        while len(waiting) > leaving:
            item, future = waiting.popleft()
            yield item, _result(future)

    for item in items:
        size += size_of(item)
        if (only_if_asked and pool.asked is None) or not pool.is_used_for(size):
            yield item, function(item)
        else:
            waiting.append((item, pool.executor.submit(_call, job, function, item)))
            yield from finished(leaving=_PARTS_FOR_EACH_WORKER * pool.size)
    yield from finished(leaving=0)


def _result(future: Any) -> Any:
    from concurrent.futures import BrokenExecutor
    from pickle import PicklingError

    try:
        return future.result()
    except (BrokenExecutor, PicklingError) as error:
        raise ChildProcessError(
            "A process that was reading the texts failed, perhaps for lack of memory, or because "
            "your tokeniser cannot be sent to it: read them with workers=1."
        ) from error


def _reuse_memory() -> None:
    """glibc maps fresh pages for each part, which is slow, until it has freed a larger block."""
    bytes(2**24)


def _begin_work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    _reuse_memory()


def _call(job: int, function: Callable[[Item], Result], item: Item) -> Result:
    function = _functions[job] = _functions.pop(job, function)
    for old in list(_functions)[:-2]:
        del _functions[old]
    return function(item)
