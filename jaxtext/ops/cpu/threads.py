"""Spreading compiled, GIL-free work over the cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba

# Below this, waking another thread costs more than it saves.
_TOKENS_FOR_THREADS = 30_000
# Threads that wait for one another must enter the pool together.
_submitting = threading.Lock()

Span = tuple[int, int]
"""The first number and the stop."""


def num_threads() -> int:
    """The cores open to this process, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(num_threads(), thread_name_prefix="jaxtext")


def _share(num_jobs: int, number: int, num_shares: int) -> Span:
    return num_jobs * number // num_shares, num_jobs * (number + 1) // num_shares


def in_parallel(work: Callable[[int, int], object], num_jobs: int) -> None:
    """Call ``work(first, stop)`` on even shares of the jobs, and wait for all of them."""
    shares = max(min(num_threads(), num_jobs), 1)
    with _submitting:
        others = [_pool().submit(work, *_share(num_jobs, n, shares)) for n in range(1, shares)]
    try:
        work(*_share(num_jobs, 0, shares))
    finally:
        for other in others:
            other.result()


def over_tiles(
    sweep: Callable[[Span, Span, Span], None], num_chains: int, num_groups: int, size: int
) -> None:
    """Sweep every tile of every chain, to the same result as one thread going by diagonals.

    On diagonal d, the group of blocks g meets the group of lanes g + d, which group g + 1 has
    just left. So a thread that keeps to its own groups waits only for its neighbour.

    Args:
        sweep: Takes the chains, the diagonals and the groups.
        num_chains: Independent sets of tiles.
        num_groups: Tiles along each side.
        size: Tokens in all chains together.
    """
    threads = num_threads() if size >= _TOKENS_FOR_THREADS else 1

    def duration(num_teams: int) -> int:
        return -(-num_chains // num_teams) * -(-num_groups // (threads // num_teams))

    num_teams = min(range(min(threads, num_chains), 0, -1), key=duration)
    members = min(threads // num_teams, num_groups)
    left_first_group = [threading.Semaphore(0) for _ in range(num_teams * members)]

    def work(thread: int, _: int) -> None:
        team, member = divmod(thread, members)
        chains = _share(num_chains, team, num_teams)
        if members == 1:
            return sweep(chains, (0, num_groups), (0, num_groups))
        first, stop = _share(num_groups, member, members)
        neighbour = left_first_group[team * members + (member + 1) % members]
        try:
            for diagonal in range(num_groups):
                for group in range(first, stop):
                    if diagonal and group == stop - 1:
                        neighbour.acquire()
                    sweep(chains, (diagonal, diagonal + 1), (group, group + 1))
                    if group == first:
                        left_first_group[thread].release()
        finally:
            # After an error, nobody may be left waiting.
            left_first_group[thread].release(num_groups)

    in_parallel(work, num_teams * members)
