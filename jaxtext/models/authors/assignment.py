"""The assignment of reviewers with the highest total score, by SciPy's solvers.

Tables are submissions x reviewers. A conflict has the score minus infinity.
"""

import numpy as np
from scipy import sparse

_CELLS_AT_ONCE = 2**22
_SPARE_PAIRS = 6
_PRICE_ROUNDS = 15
_TOLERANCE = 1e-5
_LOWEST_PRICE = -1e3


def _blocks(table: np.ndarray) -> list[slice]:
    step = _CELLS_AT_ONCE // table.shape[1] + 1
    return [slice(first, first + step) for first in range(0, len(table), step)]


def any_assignment(allowed: np.ndarray, per_paper: int, loads: np.ndarray) -> np.ndarray | None:
    """The flat places of an assignment within the limits, or None if there is none.

    It is a maximum flow over a random sample of pairs, which grows until it has them all.
    """
    from scipy.sparse.csgraph import maximum_flow

    num_docs, rng = len(allowed), np.random.default_rng(0)
    free, loads = allowed.sum(1), np.minimum(loads, allowed.sum(0))
    if free.min() < per_paper or loads.sum() < num_docs * per_paper:
        return None
    source = sparse.csr_array(np.full((1, num_docs), per_paper, np.int32))
    sink = sparse.csr_array(loads[:, None].astype(np.int32))
    for size in per_paper * 16 ** np.arange(1, 9):
        samples = (
            allowed[rows] & (rng.random(allowed[rows].shape) < size / free[rows, None])
            for rows in _blocks(allowed)
        )
        pairs = sparse.vstack([sparse.csr_array(sample, dtype=np.int32) for sample in samples])
        # The nodes are the source, the submissions, the reviewers and the sink.
        edges = sparse.block_diag([sparse.csr_array((0, 1), dtype=np.int32), source, pairs, sink])
        graph = sparse.csr_array(edges)
        graph.resize(graph.shape[1], graph.shape[1])
        result = maximum_flow(graph, 0, graph.shape[0] - 1)
        if result.flow_value == num_docs * per_paper:
            used = result.flow[1 : num_docs + 1, num_docs + 1 : -1]
            return np.ravel_multi_index(used.nonzero(), allowed.shape)
        if size >= free.max():
            break
    return None


def _cutoffs(scores: np.ndarray, prices: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each row, a value that just ``limits`` of its scores exceed once prices are paid."""
    cutoffs = np.empty(len(scores), np.float32)
    for rows in _blocks(scores):
        gains = np.sort(np.subtract(scores[rows], prices, order="C"))
        places = np.clip(gains.shape[1] - limits[rows, None] - [0, 1], 0, gains.shape[1] - 1)
        cutoffs[rows] = np.take_along_axis(gains, places, 1).mean(1)
    return np.maximum(cutoffs, _LOWEST_PRICE)


def _best_buys(scores: np.ndarray, prices: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's n highest scores, once prices are paid."""
    rng, n, columns = np.random.default_rng(0), min(n, scores.shape[1]), []
    for rows in _blocks(scores):
        gains = np.subtract(prices, scores[rows], order="C", dtype=np.float64)
        # Without noise, tied rows would all ask for the same columns.
        gains += _TOLERANCE / 10 * rng.random(gains.shape)
        columns.append(np.argpartition(gains, n - 1)[:, :n].ravel())
    return np.arange(len(scores)).repeat(n), np.concatenate(columns)


def best_assignment(
    scores: np.ndarray, per_paper: int, loads: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Submissions x ``per_paper``: the reviewers, best first, from any feasible ``start``.

    The linear program's vertices are whole. It is solved on a few pairs for each submission, and
    its dual prices name the other pairs that could improve it. When none is left, it is optimal.
    """
    from scipy.optimize import linprog

    (num_docs, num_reviewers), size = scores.shape, per_paper + _SPARE_PAIRS
    wanted, prices = np.full(num_docs, per_paper), np.zeros(num_reviewers, np.float32)
    # Rough prices make the first few pairs nearly the right ones.
    for _ in range(_PRICE_ROUNDS):
        doc_prices = _cutoffs(scores, prices, wanted)
        prices = np.maximum(_cutoffs(scores.T, doc_prices, loads), 0)
    pairs, untried = start, scores.copy()
    untried.flat[pairs] = -np.inf
    solution = None
    while True:
        docs, reviewers = _best_buys(untried, prices, size)
        gains = untried[docs, reviewers] - doc_prices[docs] - prices[reviewers]
        if solution is not None and gains.max() < _TOLERANCE:
            break
        others = _best_buys(untried.T, doc_prices, num_docs * size // num_reviewers)[::-1]
        more = np.union1d(
            *(np.ravel_multi_index(cells, scores.shape) for cells in ((docs, reviewers), others))
        )
        pairs = np.concatenate([pairs, more[np.isfinite(untried.flat[more])]])
        untried.flat[more] = -np.inf
        docs, reviewers = np.unravel_index(pairs, scores.shape)
        ones, places = np.ones(len(pairs)), np.arange(len(pairs))
        result = linprog(
            -scores[docs, reviewers],
            A_ub=sparse.csr_array((ones, (reviewers, places)), (num_reviewers, len(pairs))),
            b_ub=loads,
            A_eq=sparse.csr_array((ones, (docs, places))),
            b_eq=wanted,
            bounds=(0, 1),
            method="highs-ipm",
            options={"presolve": False},
        )
        if not result.success:
            raise RuntimeError(f"The solver failed on a feasible assignment: {result.message}")
        solution = pairs[result.x > 0.5]
        doc_prices, prices = -result.eqlin.marginals, -result.ineqlin.marginals
    docs, reviewers = np.unravel_index(solution, scores.shape)
    order = np.lexsort((reviewers, -scores[docs, reviewers], docs))
    return reviewers[order].reshape(num_docs, per_paper)
