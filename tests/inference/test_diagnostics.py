import numpy as np
import pytest
from numpyro import diagnostics as oracle
from scipy import signal, stats

from jaxtext.analysis.alignment import match
from jaxtext.inference.diagnostics import drift, effective_size, r_hat, summarise


def chains(correlation=0.0, length=2000):
    noise = np.random.default_rng(0).normal(size=(4, length + 200))
    return signal.lfilter([1], [1, -correlation], noise)[:, 200:]


@pytest.mark.parametrize("correlation", [-0.3, 0.0, 0.5, 0.9])
def test_effective_size_is_that_of_an_autoregression(correlation):
    draws = chains(correlation, 50_000)
    exact = draws.size * (1 - correlation) / (1 + correlation)
    # Sokal's variance of the estimate is 2 (2 M + 1) / n, for a window M of under 100 lags here.
    assert effective_size(draws) == pytest.approx(exact, rel=3 * (402 / draws.size) ** 0.5)


def test_both_equal_numpyros_on_the_normal_scores_of_split_chains():
    draws = np.exp(chains(0.7) + np.arange(4)[:, None] / 4)
    ranks = stats.rankdata(draws).reshape(draws.shape)
    scores = stats.norm.ppf((ranks - 3 / 8) / (draws.size + 1 / 4))
    row = summarise({"x": draws}).loc["x"]
    assert row["r_hat"] == pytest.approx(oracle.split_gelman_rubin(scores))
    assert row["ess_bulk"] == pytest.approx(oracle.effective_sample_size(scores.reshape(8, -1)))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x + np.array([[0], [0], [0], [1.5]]),
        lambda x: x * np.array([[1], [1], [1], [4]]),
        lambda x: x + np.linspace(0, 3, x.shape[1]),
        lambda x: np.tan(np.pi * stats.norm.cdf(x)) + np.array([[0], [0], [0], [4]]),
    ],
    ids=["shifted", "wider", "drifting", "shifted with no variance"],
)
def test_r_hat_tells_agreeing_chains_from_spoiled_ones(spoil):
    assert r_hat(chains()) < 1.01
    assert r_hat(spoil(chains())) > 1.05


def test_short_constant_and_stuck_chains():
    table = summarise({"short": chains(length=3), "constant": np.ones((4, 50))})
    assert table[["r_hat", "ess_bulk", "ess_tail"]].isna().all(axis=None)
    assert r_hat(np.repeat([[0.0], [1.0]], 50, axis=1)) > 100


def test_a_permuted_chain_aligns_exactly_and_a_lost_topic_shows():
    rng = np.random.default_rng(0)
    topics, order = rng.dirichlet(np.full(200, 0.05), 30), rng.permutation(30)
    partly = topics.copy()
    partly[7] = rng.dirichlet(np.full(200, 0.05))
    pairs = match(topics, topics[order])
    np.testing.assert_array_equal(order[pairs.other], np.arange(30))
    np.testing.assert_allclose(pairs.overlap, 1)
    assert np.flatnonzero(match(topics, partly).overlap < 0.5).tolist() == [7]


@pytest.mark.parametrize("num_chains", [1, 4])
def test_drift_is_a_change_that_is_large_per_token_and_beside_its_noise(num_chains):
    tokens, sweeps = 500_000, np.arange(500, 1000, 10)
    noise = 300 * chains(0.5, 50)[:num_chains]
    modes = 20_000 * np.arange(num_chains)[:, None]
    climb = 0.1 * tokens * np.log(sweeps)
    exact = 0.1 * np.log(sweeps[25:] / sweeps[:25]).mean()
    assert drift(modes + noise + climb, tokens) == pytest.approx(exact, abs=1e-3)
    assert drift(modes + noise - climb, tokens) == pytest.approx(-exact, abs=1e-3)
    assert drift(modes + noise, tokens) == 0
    # Plain to see but too small to matter, and then large but mere noise.
    assert drift(noise + climb / 10, tokens) == 0 < drift(noise + climb / 10, tokens, 1e-3)
    assert drift(noise, 10) == 0
    assert drift(np.linspace(0, 100, 20)[None], 1000) == 0


def test_a_steep_start_is_drift_and_a_short_trace_has_no_value():
    assert drift(chains(length=50) - 1000 / np.arange(1, 51) ** 2, 100) > 0.5
    assert drift(np.ones((2, 50)), 100) == 0
    assert np.isnan(drift(chains(length=3), 100))
