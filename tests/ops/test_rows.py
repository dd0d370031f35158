import jax
import numpy as np
import pytest

from jaxtext.ops.arrays import ROWS_AT_ONCE, in_pieces


@pytest.mark.parametrize("num_rows", [ROWS_AT_ONCE, ROWS_AT_ONCE + 1, 3 * ROWS_AT_ONCE - 7])
def test_pieces_give_the_result_of_the_whole_table(num_rows):
    tables = np.random.default_rng(0).integers(100, size=(2, num_rows, 3), dtype=np.int32)
    sums, doubled = jax.vmap(lambda t: in_pieces(lambda x: (x.sum(1), 2 * x), t))(tables)
    np.testing.assert_array_equal(sums, tables.sum(2))
    np.testing.assert_array_equal(doubled, 2 * tables)
