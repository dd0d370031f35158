"""The fused sweep: every token of every chain redrawn in one launch of ``sweep.cu``. Exact."""

from pathlib import Path

import chex
import jax.numpy as jnp
from jaxtyping import Array, Float, Integer, PRNGKeyArray

from jaxtext.ops.cuda.launch import Entry, launch, seed_of
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.scans import Counts, with_blocks

# What fits in the 48 KB of shared memory that every GPU gives a block.
MAX_TOPICS = 2048
_TOPICS_PER_THREAD = 16
TALLY = Entry(Path(__file__).with_name("tally.cu"), "tally", 256)


def group_size(width: int) -> int:
    """The threads that share a token. With few topics, a warp takes several segments."""
    return min(1 << ((width - 1) // _TOPICS_PER_THREAD).bit_length(), 32)


def entry(width: int, word_prior: bool) -> Entry:
    macros = ("WIDTH", width), ("GROUP", group_size(width)), ("WORD_PRIOR", word_prior)
    return Entry(Path(__file__).with_name("sweep.cu"), "sweep", 32, macros)


def count(topics: Integer[Array, " tokens"], layout: SweepOrder) -> Counts:
    """Tally topics that are in slot order."""
    assert layout.segments is not None
    chex.assert_shape(topics, (layout.num_tokens,))
    topics, runs = topics.astype(jnp.uint16), layout.segments.runs
    heights = layout.num_rows, layout.num_words
    row, word = launch(
        TALLY,
        layout.num_tokens,
        [layout.num_tokens, len(runs), *heights, layout.width],
        [jnp.asarray(array, jnp.int32) for array in (runs, layout.rows)],
        [topics],
        [jnp.zeros((height, layout.width), jnp.int32) for height in heights],
    )
    return with_blocks(topics, row, word, layout)


def sweep(
    key: PRNGKeyArray,
    counts: Counts,
    layout: SweepOrder,
    masses: Float[Array, "blocks width"],
    theta: Float[Array, "rows width"],
    beta: Float[Array, ""] | Float[Array, "words width"],
    block_prior: Float[Array, "blocks #width"],
) -> Counts:
    """Draw each token given the mixtures, the block masses and its block's other tokens."""
    assert layout.segments is not None
    rows, words, blocks = layout.num_rows, layout.num_words, layout.num_blocks
    width, segments = layout.width, layout.segments
    # The kernel takes bare pointers, so nothing later would notice a wrong shape or type.
    chex.assert_shape(counts.topics, (layout.num_tokens,))
    chex.assert_shape([counts.row, theta], (rows, width))
    chex.assert_shape([counts.word, *[beta] * (beta.ndim > 0)], (words, width))
    chex.assert_shape([counts.block, masses], (blocks, width))
    chex.assert_shape(block_prior, (blocks, width if beta.ndim else 1))
    shared = [segments.table, segments.runs, layout.rows, layout.word_blocks]
    floats = [array.astype(jnp.float32) for array in (theta, masses, beta, block_prior)]
    updated = launch(
        entry(width, beta.ndim > 0),
        len(segments.table) * group_size(width),
        [len(segments.table), layout.num_tokens, rows, words, blocks],
        [jnp.asarray(array, jnp.int32) for array in shared],
        [seed_of(key), *floats],
        [counts.topics.astype(jnp.uint16), *(table.astype(jnp.int32) for table in counts[1:])],
    )
    return Counts(*updated)
