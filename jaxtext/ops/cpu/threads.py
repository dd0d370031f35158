"""Spreading compiled, GIL-free work over the cores.

The caller works too, and takes whatever no other thread has begun. So calls may nest, or come from
several threads at once, and never wait for a place in the pool.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

# Below this, waking another thread costs more than it saves.
_TOKENS_FOR_THREADS = 30_000

T = TypeVar("T")
Span = tuple[int, int]
"""The first number and the stop."""


@cache
def num_threads() -> int:
    """The cores open to this process, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    from joblib import cpu_count

    return max(int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count()), 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(num_threads() - 1, 1), thread_name_prefix="jaxtext")


@cache
def _blas() -> tuple[ThreadpoolController, threading.Lock]:
    return ThreadpoolController(), threading.Lock()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep each of NumPy's matrix products on one thread, so that its rounding is always the same.

    The setting is the whole process's, so callers take turns.
    """
    controller, lock = _blas()
    with lock, controller.limit(limits=1, user_api="blas"):
        yield


if hasattr(os, "register_at_fork"):
    # A child inherits the pool and the lock, but none of their threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_blas.cache_clear)


def _threads_for(size: int) -> int:
    return num_threads() if size >= _TOKENS_FOR_THREADS else 1


def for_each(work: Callable[[int], T], num_jobs: int, size: int | None = None) -> list[T]:
    """``work(job)`` for each job, on all cores. The jobs begin in order.

    ``size`` counts the tokens or cells of all the jobs, if there may be too few for threads.
    """
    jobs, lock, failed = iter(range(num_jobs)), threading.Lock(), threading.Event()
    results: dict[int, T] = {}

    def take_jobs() -> None:
        try:
            while not failed.is_set():
                with lock:
                    job = next(jobs, None)
                if job is None:
                    return
                results[job] = work(job)
        except BaseException:
            failed.set()
            raise

    threads = min(num_threads() if size is None else _threads_for(size), num_jobs)
    others = [_pool().submit(take_jobs) for _ in range(threads - 1)]
    try:
        take_jobs()
    finally:
        for other in others:
            if not other.cancel():
                other.result()
    return [results[job] for job in range(num_jobs)]


def in_parallel(work: Callable[[int, int], object], num_jobs: int, size: int | None = None) -> None:
    """Call ``work(first, stop)`` on even shares of the jobs, and wait for all of them."""
    shares = max(min(num_threads() if size is None else _threads_for(size), num_jobs), 1)
    for_each(lambda n: work(num_jobs * n // shares, num_jobs * (n + 1) // shares), shares)


def over_tiles(
    sweep: Callable[[Span, Span], None], num_chains: int, num_groups: int, size: int
) -> None:
    """Sweep every tile of every chain, to the same result as one thread going by diagonals.

    Tile ``d * num_groups + g`` is where, on diagonal d, the group of words g meets the group of
    rows g + d. It follows tiles g and g + 1 of the diagonal before.

    Args:
        sweep: Takes the chains and the tiles.
        num_chains: Independent sets of tiles.
        num_groups: Tiles along each side.
        size: Tokens in all chains together.
    """
    threads, num_tiles = _threads_for(size), num_groups**2
    # Threads share the tiles only of the chains that are left when each has had as many.
    whole = num_chains - num_chains % threads if num_groups > 1 else num_chains
    if whole:
        in_parallel(lambda *chains: sweep(chains, (0, num_tiles)), whole, size)
    left = num_chains - whole
    unfinished = [threading.Lock() for _ in range(left * num_tiles)]
    for lock in unfinished:
        lock.acquire()

    def work(job: int) -> None:
        tile, chain = divmod(job, left)
        diagonal, group = divmod(tile, num_groups)
        try:
            for before in (group, (group + 1) % num_groups) if diagonal else ():
                with unfinished[((diagonal - 1) * num_groups + before) * left + chain]:
                    pass
            sweep((whole + chain, whole + chain + 1), (tile, tile + 1))
        finally:
            unfinished[job].release()

    for_each(work, len(unfinished))
