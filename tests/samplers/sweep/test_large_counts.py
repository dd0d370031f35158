"""Counts that are too large for a list of their tokens, or for float32."""

import numpy as np
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext.samplers.sweep.cpu import layout, priors
from jaxtext.samplers.sweep.cpu.counts import Counts
from jaxtext.samplers.sweep.settings import PseudoCounts

COUNTS = np.array([[3, 0], [70_000, 2**16], [5, 2 * 10**9], [90_000, 80_000]], np.int32)


@pytest.mark.parametrize("taken", [0, 10, 85_000])
def test_the_log_density_is_that_of_the_gamma_function(taken):
    added = np.zeros(COUNTS.shape)
    added[3, 0] = taken
    pseudo = PseudoCounts(*np.array([[3], [0], [taken]], np.int32)) if taken else None
    prior, sizes = added + 0.25, (COUNTS - added).sum(0)
    expected = (special.gammaln(COUNTS + 0.25) - special.gammaln(prior)).sum()
    expected -= (special.gammaln(prior.sum(0) + sizes) - special.gammaln(prior.sum(0))).sum()
    found = priors.log_dirichlet_multinomial(COUNTS, sizes, np.array(0.25), pseudo)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("prior", [np.array(2.0), np.array([0.5, 4.0])])
def test_a_prior_has_the_same_update_with_tails_as_with_a_list(prior, monkeypatch):
    counts, rng = np.array([[0, 3], [40, 2], [9, 300]], np.int32), np.random.default_rng(0)
    sizes = counts.sum(prior.ndim).astype(float)

    def draws():
        return np.array([priors.redraw(rng, counts, sizes, prior, 1.0) for _ in range(1000)])

    listed = draws()
    monkeypatch.setattr(priors, "_LISTED", 2)
    assert np.min(stats.ks_2samp(listed, draws()).pvalue) > 1e-3
    late = priors._late_tables
    monkeypatch.setattr(priors, "_late_tables", lambda g, a, first, n: late(g, a, first + 2, n))
    assert np.min(stats.ks_2samp(listed, draws()).pvalue) < 1e-3


def test_a_count_past_float32_stays_whole():
    corpus, taken = jt.Corpus.from_tokens([["a", "a", "a", "b"]]), 2**24
    pseudo = PseudoCounts(*np.array([[0], [0], [taken]], np.int32))
    counts = Counts(np.zeros((1, 4), np.uint8), layout.lay_out(corpus, 2, "tiles", 1, pseudo))
    assert counts.layout.method == "tiles"
    assert counts.topic_word()[0, 0].tolist() == [taken + 3, 1]
