import jax
import numpy as np
import pytest

from jaxtext.ops.sums import add_up, plan_batches, plan_sums

VALUES = np.random.default_rng(0).integers(-99, 99, (2000, 3)).astype(np.float32)


@pytest.mark.parametrize("size", [0, 2000])
def test_uneven_and_empty_segments_get_their_sums_from_small_tables(size):
    rng = np.random.default_rng(0)
    segments, terms = rng.zipf(1.5, size) % 300, rng.integers(2000, size=size)
    expected = np.zeros((310, 3))
    np.add.at(expected, segments, VALUES[terms])
    sums = plan_sums(segments, 310, terms)
    np.testing.assert_array_equal(jax.jit(add_up)(VALUES, sums), expected)
    assert sum(table.size for table in sums) <= 2 * size + 32 * 310


def test_each_batch_adds_its_own_terms():
    sizes = np.array([[3, 0, 100], [0, 0, 0], [9, 8, 1]])
    found = jax.jit(jax.vmap(add_up, (None, 0)))(VALUES, tuple(plan_batches(sizes)))
    for sums, own in zip(found, sizes, strict=True):
        parts = np.split(VALUES, own.cumsum())[:-1]
        np.testing.assert_array_equal(sums, [part.sum(0) for part in parts])
