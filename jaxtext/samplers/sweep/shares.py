"""What a kernel needs in order to run on one device's share of the documents.

Each function takes None for a corpus that is whole, and then changes nothing.
"""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.shards import AXIS


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Share:
    """All shares have the same rows, of which the first ``own_docs`` are documents.

    ``num_docs`` and ``num_shards`` are those of the whole corpus.
    """

    own_docs: Int[HostOrDevice, ""]
    num_docs: int = field(metadata={"static": True})
    num_shards: int = field(metadata={"static": True})


def total(values: Array, share: Share | None) -> Array:
    """The sum over the devices."""
    return jax.lax.psum(values, AXIS) if share else values


def own_key(key: PRNGKeyArray, share: Share | None) -> PRNGKeyArray:
    """For draws that belong to the documents. With any other key, all devices draw alike."""
    return jax.random.fold_in(key, jax.lax.axis_index(AXIS)) if share else key


def is_document(num_rows: int, share: Share | None) -> Bool[Array, " rows"]:
    return jnp.arange(num_rows) < (share.own_docs if share else num_rows)


def column_totals(counts: Int[Array, "words topics"], *, wide: bool) -> Array:
    """If ``wide``, they may pass 2^31, so they are floats, from exact sums of each byte.

    Those hold for up to 2^24 words.
    """
    if not wide:
        return counts.sum(0)
    sums = [(counts >> bits & 255).sum(0, jnp.uint32) * 2.0**bits for bits in (0, 8, 16, 24)]
    return sum(sums[1:], sums[0])
