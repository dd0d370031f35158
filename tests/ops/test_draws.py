import jax
import jax.numpy as jnp
import numba
import numpy as np
import pytest
from scipy import special, stats

from jaxtext.ops.cpu.draws import select
from jaxtext.ops.cpu.vectors import WIDTH, load
from jaxtext.ops.random import invert_cdf, invert_cdf_twice, log_gamma, slice_sample
from jaxtext.ops.special import log_rising

EXTREMES = np.array([0, 1 - 2**-24], np.float32)


@pytest.mark.parametrize("size", [2000, 50_000], ids=["retried in place", "retries gathered"])
def test_log_gamma_has_the_gamma_distribution(size):
    draw = jax.jit(log_gamma)
    for seed, shape in enumerate([1e-3, 0.3, 1.0, 2.5, 3000.0]):
        logs = np.asarray(draw(jax.random.key(seed), jnp.full(size, shape)))
        assert stats.kstest(logs, stats.loggamma(shape).cdf).pvalue > 1e-4


def test_log_rising_keeps_its_digits_in_float32():
    base, count = np.meshgrid([1e-9, 0.01, 1, 7.5, 1e4, 1e7], [0, 1, 10, 5000, 2**24])
    expected = special.gammaln(base + count) - special.gammaln(base)
    np.testing.assert_allclose(log_rising(base, count), expected, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize(("shrinks", "width"), [(12, 2.0), (2, 20.0)], ids=["usual", "too few"])
def test_slice_sampling_reaches_a_skewed_density(shrinks, width, monkeypatch):
    monkeypatch.setattr("jaxtext.ops.random._SHRINKS", shrinks)

    def chain(key):
        def move(step, x):
            own = jax.random.fold_in(key, step)
            return slice_sample(own, lambda x: 2 * x - jnp.exp(x), x, width)

        return jax.lax.fori_loop(0, 60, move, jnp.float32(0))

    draws = jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(0), 4000))
    assert stats.kstest(np.exp(draws), stats.gamma(2).cdf).pvalue > 1e-3


def gappy_weights(size):
    rng = np.random.default_rng(0)
    weights = (rng.gamma(0.3, size=(500, size)) * (rng.random((500, size)) < 0.5)).astype(
        np.float32
    )
    weights[:, 1] += 1e-3
    weights[:, [0, -1]] = 0
    return weights


@numba.njit
def select_in_numba(running, first, second):
    vectors = len(running) // WIDTH
    return select(
        load(running, len(running) - WIDTH), running, np.uint64(0), vectors, first, second
    )


@pytest.mark.parametrize("size", [5, 16, 48, 320])
def test_extreme_uniforms_never_select_a_zero_weight(size):
    weights = gappy_weights(size)
    rows = np.arange(len(weights))
    padded = np.pad(weights, ((0, 0), (0, -size % WIDTH)))
    running = padded.reshape(len(rows), -1, WIDTH).cumsum(1).reshape(len(rows), -1)
    for first in EXTREMES:
        assert weights[rows, jax.jit(invert_cdf)(weights, np.full(len(rows), first))].all()
        for second in EXTREMES:
            uniforms = np.repeat([[first], [second]], len(rows), axis=1)
            assert weights[rows, jax.jit(invert_cdf_twice)(weights, uniforms)].all()
            assert padded[rows, [select_in_numba(row, first, second) for row in running]].all()


@pytest.mark.parametrize("size", [48, 320])
def test_two_level_draws_follow_the_weights(size):
    rng = np.random.default_rng(0)
    weights, uniforms = (
        rng.uniform(0.2, 2, size).astype(np.float32),
        rng.random((2, 30_000), np.float32),
    )
    running = weights.reshape(-1, WIDTH).cumsum(0).ravel()
    for draws in (
        jax.jit(invert_cdf_twice)(np.tile(weights, (30_000, 1)), uniforms),
        [select_in_numba(running, *pair) for pair in uniforms.T],
    ):
        expected = 30_000 * weights / weights.sum(dtype=float)
        assert (
            stats.chisquare(np.bincount(np.array(draws, int)), expected, sum_check=False).pvalue
            > 1e-3
        )
