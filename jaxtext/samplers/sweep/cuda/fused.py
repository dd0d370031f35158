"""The fused sweep: every token of every chain redrawn in one launch of ``sweep.cu``. Exact."""

from collections.abc import Sequence
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Integer, PRNGKeyArray

from jaxtext.ops.cuda import checks
from jaxtext.ops.cuda.launch import Entry, launch, seed_of
from jaxtext.samplers.sweep import lanes
from jaxtext.samplers.sweep.lanes import SweepOrder
from jaxtext.samplers.sweep.scans import Counts, with_blocks

# What fits in the 48 KB of shared memory that every GPU gives a block.
MAX_TOPICS = 2048
_TOPICS_PER_THREAD = 16
TALLY = Entry(Path(__file__).with_name("tally.cu"), "tally", 256)
_TOKENS, _ROWS, _WORDS, _LANES, _CHAINS = 1500, 20, 120, 19, 2
# Well above what float32 sums of 2,048 weights lose, and far below what one wrong count does.
_TOLERANCE = 2e-5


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


def usable(num_topics: int, word_prior: bool = False) -> bool:
    """Whether the very kernel that such a job would launch is right on the devices here."""
    fits = num_topics <= MAX_TOPICS
    return fits and checks.passes("the fused sweep", check, num_topics, word_prior)


def philox(seed: Sequence[int], counter: Sequence[np.ndarray | int]) -> np.ndarray:
    """The four words that ``philox.cuh`` makes of each counter, on a last axis."""
    a, b, c, d = np.array(np.broadcast_arrays(*counter), np.uint64)
    low, high, mask = int(seed[0]), int(seed[1]), 2**32 - 1
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ low, second & mask, first >> 32 ^ d ^ high, first & mask
        low, high = low + 0x9E3779B9 & mask, high + 0xBB67AE85 & mask
    return np.stack([a, b, c, d], -1)


def check(num_topics: int, word_prior: bool) -> None:
    """Raise unless each token's uniform selects its new topic, and the counts follow.

    This check at the first use follows a small sweep's draws in float64.
    """
    rng = np.random.default_rng(0)
    rows = np.sort(rng.integers(_ROWS, size=_TOKENS, dtype=np.int32))
    words = (rng.zipf(1.3, _TOKENS) % _WORDS).astype(np.int32)
    sizes = {"num_rows": _ROWS, "num_words": _WORDS, "num_topics": num_topics}
    layout = lanes.lay_out(rows, words, **sizes, method="fused", num_lanes=_LANES)
    words = words[layout.tokens]
    real = np.arange(layout.width) < num_topics

    def tally(topics: np.ndarray) -> list[np.ndarray]:
        owners = layout.rows, words, layout.word_blocks[words]
        tables = [np.zeros((n, layout.width), np.int32) for n in (_ROWS, _WORDS, layout.num_blocks)]
        for table, owner in zip(tables, owners, strict=True):
            np.add.at(table, (owner, topics), 1)
        return [topics, *tables]

    def chain() -> list[np.ndarray]:
        masses, theta = (rng.gamma(0.5, size=(n, len(real))) for n in (layout.num_blocks, _ROWS))
        beta = rng.uniform(0.02, 0.5, (_WORDS, len(real)) if word_prior else ())
        block_prior = np.zeros((layout.num_blocks, len(real) if word_prior else 1))
        np.add.at(block_prior, layout.word_blocks, beta)
        floats = [x.astype(np.float32) for x in (masses * real, theta * real, beta, block_prior)]
        return [*tally(rng.integers(num_topics, size=_TOKENS, dtype=np.uint16)), *floats]

    def run(key: jax.Array, *arrays: jax.Array) -> tuple[jax.Array, Counts]:
        return seed_of(key), sweep(key, count(arrays[0], layout), layout, *arrays[4:])

    chains, keys = [chain() for _ in range(_CHAINS)], jax.random.split(jax.random.key(0), _CHAINS)
    stacked = map(np.stack, zip(*chains, strict=True))
    seeds, after = jax.device_get(jax.jit(jax.vmap(run))(keys, *stacked))
    for before, seed, *found in zip(chains, seeds, *after, strict=True):
        if found[0].max() >= num_topics:
            raise ArithmeticError(f"it drew topic {found[0].max()} of {num_topics}")
        if not all(map(np.array_equal, found, tally(found[0]))):
            raise ArithmeticError("its counts are not those of its topics")
        if not (miss := _worst_miss(layout, words, seed, found[0], *before)) < _TOLERANCE:
            raise ArithmeticError(f"a draw lies {miss:.2g} outside its topic's probability")


def _worst_miss(
    layout: lanes.SweepOrder,
    words: np.ndarray,
    seed: Sequence[int],
    new: np.ndarray,
    *before: np.ndarray,
) -> float:
    """The furthest that any token's uniform lies outside its topic's share of the conditional."""
    assert layout.segments is not None
    old, _, n_w, n_b, masses, theta, beta, block_prior = before
    n_w, n_b, beta = n_w.astype(float), n_b.astype(float), np.broadcast_to(beta, n_w.shape)
    # The kernel adds up the weights thread by thread.
    order = np.argsort(np.arange(layout.width) // 4 % group_size(layout.width), kind="stable")
    places, misses = np.argsort(order), []
    for number, (start, stop, *_) in enumerate(np.asarray(layout.segments.table)):
        bits = philox(seed, (np.arange((stop - start + 3) // 4), number, 0, 0)).ravel()
        for slot, uniform in zip(range(start, stop), (bits >> 8) * 2.0**-24, strict=False):
            w, b = words[slot], layout.word_blocks[words[slot]]
            n_w[w, old[slot]] -= 1
            n_b[b, old[slot]] -= 1
            ratio = (n_w[w] + beta[w]) / (n_b[b] + block_prior[b])
            edges = np.r_[0, (ratio * masses[b] * theta[layout.rows[slot]])[order].cumsum()]
            low, high = edges[places[new[slot]] :][:2] / edges[-1]
            misses += [low - uniform, uniform - high]
            n_w[w, new[slot]] += 1
            n_b[b, new[slot]] += 1
    return float(np.max(misses))
