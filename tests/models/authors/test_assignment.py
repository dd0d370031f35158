"""The solver, against trying every assignment and against the whole integer program."""

import itertools

import numpy as np
import pytest
from scipy import optimize, sparse

from jaxtext.models.authors import assignment
from jaxtext.models.authors.assignment import any_assignment, best_assignment


def total(scores, per_paper, loads):
    start = any_assignment(np.isfinite(scores), per_paper, loads)
    if start is None:
        return -np.inf
    chosen = best_assignment(scores, per_paper, loads, start)
    assert (np.bincount(chosen.ravel(), minlength=len(loads)) <= loads).all()
    assert all(len(set(row)) == per_paper for row in chosen)
    matches = np.take_along_axis(scores, chosen, 1)
    assert (np.diff(matches) <= 0).all()
    return matches.sum(dtype=float)


def test_small_cases_match_enumeration():
    rng, found = np.random.default_rng(0), []
    for _ in range(60):
        scores = np.where(rng.random((3, 4)) < 0.25, -np.inf, rng.integers(-4, 3, (3, 4)))
        per_paper, loads = rng.integers(1, 3), rng.integers(0, 4, 4)
        every = itertools.product(itertools.combinations(range(4), per_paper), repeat=3)
        totals = [
            np.take_along_axis(scores, chosen, 1).sum()
            for chosen in map(np.array, every)
            if (np.bincount(chosen.ravel(), minlength=4) <= loads).all()
        ]
        found.append(total(scores, per_paper, loads))
        assert found[-1] == max(totals, default=-np.inf)
    assert 10 < np.isfinite(found).sum() < 50


@pytest.mark.parametrize("price_rounds", [1, 15])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_few_pairs_at_a_time_reach_the_optimum_over_all(monkeypatch, price_rounds, noise):
    monkeypatch.setattr(assignment, "_PRICE_ROUNDS", price_rounds)
    monkeypatch.setattr(assignment, "_CELLS_AT_ONCE", 1000)
    rng, loads = np.random.default_rng(1), np.full(80, 3)
    # Everyone wants the same reviewers, and every place is needed.
    scores = np.outer(rng.random(120), rng.gamma(2, size=80)) + noise * rng.normal(size=(120, 80))
    scores, allowed = scores.astype(np.float32), rng.random(scores.shape) > 0.1
    limits = [
        optimize.LinearConstraint(sparse.kron(sparse.eye(120), np.ones((1, 80))), 2, 2),
        optimize.LinearConstraint(sparse.kron(np.ones((1, 120)), sparse.eye(80)), 0, loads),
    ]
    exact = optimize.milp(-scores.ravel(), constraints=limits, bounds=(0, allowed.ravel()))
    assert total(np.where(allowed, scores, -np.inf), 2, loads) == pytest.approx(-exact.fun)


def test_an_assignment_that_needs_one_rare_pair_is_found():
    allowed, loads = np.ones((300, 300), bool), np.ones(300, int)
    allowed[:, :5] = np.eye(300, 5, dtype=bool)
    docs, reviewers = np.divmod(any_assignment(allowed, 1, loads), 300)
    assert allowed[docs, reviewers].all()
    assert sorted(docs) == sorted(reviewers) == list(range(300))
    allowed[:, 0] = allowed[:, 1]
    assert any_assignment(allowed, 1, loads) is None
