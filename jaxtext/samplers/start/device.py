"""The pooled start on an accelerator. Every chain runs the same few programs.

Only whole numbers are added by scattering, so the result does not depend on the order of threads.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.arrays import Carry, take
from jaxtext.ops.random import invert_cdf_twice
from jaxtext.samplers.start.low_rank import Library, pooled_topics, token_weights
from jaxtext.samplers.start.samples import PASSES, Sample, Sizes, choose_words, draw_sample
from jaxtext.samplers.sweep.settings import PseudoCounts, assignment_dtype

_WEIGHTS_PER_STEP = 2**25


def first_assignments(
    corpus: Corpus,
    sizes: Sizes,
    alpha: float,
    pseudo: PseudoCounts | None,
    seeds: np.ndarray,
) -> np.ndarray:
    """Chains x tokens, from a row of seeds for each chain."""
    words, lengths = jax.device_put(corpus.words), corpus.lengths.astype(np.int32)
    docs, word_sizes = _index(words, lengths, corpus.num_words)
    columns, keywords = choose_words(np.asarray(word_sizes), sizes, pseudo)
    assignments = np.empty((len(seeds), corpus.num_tokens), assignment_dtype(sizes.topics))
    for chain, own in enumerate(seeds):
        rng = np.random.default_rng(own)
        sample = draw_sample(rng, lengths, sizes, chain)
        rows = np.full(len(corpus), sizes.docs + 1, np.int32)
        rows[sample.docs] = np.arange(len(sample.docs))
        topics = _topics(docs, words, rows, columns, _padded(sample, sizes), keywords, sizes)
        seed = rng.integers(2**32, dtype=np.uint32)
        assignments[chain] = _assign(seed, docs, words, columns, topics, alpha, len(corpus))
    return assignments


def peak_bytes(sizes: Sizes, num_tokens: int, num_docs: int) -> int:
    """The most that ``first_assignments`` holds on the device."""
    num_topics, rows = sizes.topics, sizes.member_docs + sizes.words
    member = 4 * sizes.member_docs * sizes.rank + 28 * num_topics * rows
    pool = 16 * sizes.docs * sizes.words + 12 * (sizes.members * num_topics) ** 2
    pool += sizes.members * member
    step = 12 * min(_WEIGHTS_PER_STEP, num_tokens * num_topics)
    return 24 * num_tokens + max(pool, step + 12 * num_docs * num_topics)


def _padded(sample: Sample, sizes: Sizes) -> Sample:
    """The same choices at chain 0's sizes. Empty rows and equal repeats change nothing."""
    spare = sizes.member_docs - sample.member_docs.shape[1]
    member_docs = np.pad(sample.member_docs, ((0, 0), (0, spare)), constant_values=sizes.docs)
    members = np.arange(sizes.members) % len(member_docs)
    docs = np.zeros(sizes.docs + 1, np.int8)
    return Sample(docs, sample.directions, member_docs[members], sample.seeds[members])


@partial(jax.jit, static_argnames="num_words")
def _index(words: Array, lengths: Array, num_words: int) -> tuple[Array, Array]:
    """Each token's document, and each word's number of tokens."""
    docs = jnp.zeros(len(words), jnp.int32).at[lengths.cumsum()].add(1, mode="drop").cumsum()
    return docs, jnp.zeros(num_words, jnp.int32).at[words].add(1)


def ward(similarities: Float[Array, "points points"], size: int) -> Int[Array, " points"]:
    """Merge the closest pair of clusters until ``size`` are left, by Lance and Williams' rule."""
    points = jnp.arange(len(similarities))

    def merge(_: Array, state: Carry) -> Carry:
        squares, sizes, labels = state
        kept, gone = jnp.divmod(squares.argmin(), len(points))
        merged = (sizes + sizes[kept]) * squares[kept] + (sizes + sizes[gone]) * squares[gone]
        merged = (merged - sizes * squares[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        squares = jnp.where((points == kept)[:, None], merged, squares)
        squares = jnp.where(points == kept, merged[:, None], squares)
        squares = jnp.where((points == gone)[:, None] | (points == gone), jnp.inf, squares)
        sizes = sizes + (points == kept) * sizes[gone]
        return squares, sizes, jnp.where(labels == gone, kept, labels)

    squares = jnp.where(points[:, None] == points, jnp.inf, jnp.maximum(2 - 2 * similarities, 0))
    first = squares, jnp.ones(len(points), jnp.float32), points
    labels = jax.lax.fori_loop(0, len(points) - size, merge, first)[2]
    return (labels == points).cumsum()[labels] - 1


def _expected(counts: Array, mixtures: Array, word_topic: Array) -> tuple[Array, Array]:
    ratios = counts / (mixtures @ word_topic.T)
    return mixtures * (ratios @ word_topic), word_topic * (ratios.T @ mixtures)


_LIBRARY = Library(
    xp=jnp,
    log1p=jnp.log1p,
    repeat=lambda times, step, state: jax.lax.fori_loop(0, times, lambda _, x: step(x), state),
    each_member=lambda function, docs, seeds: function(docs, seeds),
    ward=ward,
    expected=_expected,
)


@partial(jax.jit, static_argnames="sizes")
def _topics(
    docs: Array,
    words: Array,
    rows: Array,
    columns: Array,
    sample: Sample,
    keywords: Array,
    sizes: Sizes,
) -> Float[Array, "columns topics"]:
    counts = jnp.zeros((len(sample.docs), len(keywords)), jnp.int32)
    counts = counts.at[take(rows, docs), take(columns, words)].add(1, mode="drop")
    # By default, accelerators round the factors of a product to ten bits or fewer.
    with jax.default_matmul_precision("float32"):
        table = counts.astype(jnp.float32)
        return pooled_topics(_LIBRARY, table, sample, keywords, sizes.background)


@partial(jax.jit, static_argnames="num_docs")
def _assign(
    seed: Array,
    docs: Array,
    words: Array,
    columns: Array,
    topics: Float[Array, "columns topics"],
    alpha: float,
    num_docs: int,
) -> Integer[Array, " tokens"]:
    """As ``cpu._assign``, but a pass draws all tokens at once, given the pass before."""
    num_tokens, num_topics = len(words), topics.shape[1]
    weights, priors = token_weights(jnp, topics, alpha)
    num_steps = -(-num_tokens * num_topics // _WEIGHTS_PER_STEP)
    docs, columns = (
        jnp.pad(x, (0, -num_tokens % num_steps), constant_values=fill).reshape(num_steps, -1)
        for x, fill in ((docs, num_docs), (take(columns, words), 0))
    )

    def redraw(number: Array, state: Carry) -> Carry:
        def draw(step: Carry) -> Array:
            key, old, docs, columns = step
            own = (old[:, None] == jnp.arange(num_topics)) & (number > 0)
            odds = (take(state[1], docs) - own + priors) * take(weights, columns)
            uniforms = jax.random.uniform(key, (2, len(old)), jnp.float32)
            return invert_cdf_twice(odds, uniforms).astype(old.dtype)

        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), number), num_steps)
        drawn = jax.lax.map(draw, (keys, state[0], docs, columns))
        return drawn, jnp.zeros_like(state[1]).at[docs, drawn.astype(jnp.int32)].add(1)

    counts = jnp.zeros((num_docs + 1, num_topics), jnp.int32)
    first = jnp.zeros(docs.shape, assignment_dtype(num_topics)), counts
    return jax.lax.fori_loop(0, PASSES, redraw, first)[0].ravel()[:num_tokens]
