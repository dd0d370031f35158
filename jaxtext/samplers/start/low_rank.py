"""The topics that many factorisations of one low-rank sketch have in common.

One non-negative factorisation, like one Gibbs chain, ends in a poor local optimum: it merges two
topics and splits another. Each errs in its own way, so their consensus recurs far better.

Nearly all of the work is matrix products, written once for NumPy and JAX. All random choices come
with the ``Sample``, so the two agree up to rounding.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from jaxtext.samplers.start.samples import Sample

Table: TypeAlias = Any
"""An array of NumPy's or JAX's. On the host, documents x words is a sparse one of SciPy's."""

_POWER_ITERATIONS, _ROUNDS, _EM_STEPS = 4, 14, 5
_PENALTY = 0.3
# Chosen on the training parts of Reuters and 20 Newsgroups.
_BLUR, _RICH_IN_KEYWORDS = 0.6, 1 / 200
_TINY = 1e-12


class Library(NamedTuple):
    """What the host and a device do differently.

    Attributes:
        xp: NumPy, or JAX's.
        log1p: For a table of counts.
        repeat: ``(times, step, state) -> state``.
        each_member: ``(function, docs, seeds)``: the function's rows for all the members.
        ward: ``(similarities, size)``: each unit vector's cluster, by Ward's method.
        expected: ``(counts, mixtures, word_topic)``: the tokens that EM expects in each of those.
    """

    xp: ModuleType
    log1p: Callable[[Table], Table]
    repeat: Callable[[int, Callable[[Any], Any], Any], Any]
    each_member: Callable[[Callable[[Table, Table], Table], Table, Table], Table]
    ward: Callable[[Table, int], Table]
    expected: Callable[[Table, Table, Table], tuple[Table, Table]]


def pooled_topics(
    library: Library, counts: Table, sample: Sample, keywords: Table, background: float
) -> Table:
    """Words x topics: the expected counts, all positive, of the sample's documents.

    Args:
        library: Where to work.
        counts: The sample's documents x words, in float32. Empty rows have no effect.
        sample: The random choices.
        keywords: Words x named topics: prior counts, as shares of the corpus's tokens.
        background: The share of every document that first goes to the broadest free topic.
    """
    xp, num_free = library.xp, sample.seeds.shape[1]
    left, right = _sketch(library, counts, sample.directions)
    # A named topic is the centre of the documents that have most of its keywords.
    scores = library.log1p(counts) @ xp.sign(keywords)
    named = _unit(xp, xp.maximum((scores**2).T @ left @ right, 0))

    def members(docs: Table, seeds: Table) -> Table:
        return _factorise(library, left[docs], right, left[seeds] @ right, named)

    topics = named
    if num_free:
        found = library.each_member(members, sample.member_docs, sample.seeds)
        topics = xp.concat([named, _consensus(library, found)])
    mixtures = _mixtures(library, left, right, topics)
    if len(named):
        mixtures = _towards_keywords(xp, counts, mixtures, keywords)
    if num_free:
        broadest = len(named) + _broadest(xp, counts.T @ mixtures[:, len(named) :], counts.sum(0))
        mixtures += background * ((xp.arange(len(topics)) == broadest) - mixtures)
    pseudo_counts = xp.pad(keywords, ((0, 0), (0, num_free))) * counts.sum()
    return _as_counts(library, counts, mixtures, pseudo_counts)


def token_weights(xp: ModuleType, topics: Table, alpha: float) -> tuple[Table, Table]:
    """Words x topics, and the prior counts, with which the tokens draw their first topics.

    The last row is that of the rarer words, which take their topics from their documents.
    """
    sizes = topics.sum(0)
    return xp.vstack([topics / sizes, xp.ones_like(sizes)]), alpha * sizes / sizes.mean()


def _unit(xp: ModuleType, rows: Table) -> Table:
    return rows / (xp.linalg.norm(rows, axis=-1, keepdims=True) + _TINY)


def _sketch(library: Library, counts: Table, directions: Table) -> tuple[Table, Table]:
    """Documents x rank and rank x words, whose product approximates the tf-idf table."""
    xp, logs = library.xp, library.log1p(counts)
    num_docs, frequencies = (counts.sum(1) > 0).sum(), (counts > 0).sum(0)
    idf = xp.log((num_docs + 1) / xp.maximum(frequencies, 1)).astype(xp.float32)[:, None]
    # Rows of unit length would give short documents too much say, and raw ones long documents.
    scales = ((logs * logs) @ idf**2 + _TINY) ** -0.25

    def project(basis: Table) -> Table:
        return scales * (logs @ (idf * basis))

    def iterate(basis: Table) -> Table:
        return xp.linalg.qr(idf * (logs.T @ (scales * project(basis))))[0]

    basis = library.repeat(_POWER_ITERATIONS, iterate, directions)
    left = project(basis)
    squares, rotation = xp.linalg.eigh(left.T @ left)
    values = xp.sqrt(xp.maximum(squares, _TINY))
    # Directions near the cut differ from sample to sample, so they fade out instead of ending.
    floor = values[0] if basis.shape[1] < len(basis) else 0
    return left @ (rotation * (1 - floor / values)), rotation.T @ basis.T


def _improve(xp: ModuleType, state: Table, other: Table, inner: Table, outer: Table) -> Table:
    """One ADMM step towards a ``factor >= 0`` with ``other.T @ factor`` near ``inner @ outer``.

    The state's positive part is that factor, and its negative part the dual variable.
    """
    other = xp.maximum(other, 0)
    gram, size = other @ other.mT, other.shape[-2]
    penalty = _PENALTY / size * xp.linalg.trace(gram)[..., None, None] + _TINY
    inverse = xp.linalg.inv(gram + penalty * xp.eye(size, dtype=xp.float32))
    fitted = inverse @ (other @ inner) @ outer
    fitted += (penalty * inverse) @ xp.abs(state)
    fitted += xp.minimum(state, 0)
    return fitted


def _factorise(library: Library, left: Table, right: Table, first: Table, named: Table) -> Table:
    """Members x free topics x words. A row's squared length is its share of the sketch."""
    xp = library.xp
    fixed = xp.broadcast_to(named, (len(left), *named.shape))

    def alternate(states: tuple[Table, Table]) -> tuple[Table, Table]:
        docs = _improve(xp, *states, right.T, left.mT)
        words = _improve(xp, states[1], docs, left, right)
        return docs, xp.concat([fixed, words[:, len(named) :]], axis=1) if len(named) else words

    words = xp.concat([fixed, _unit(xp, xp.maximum(first, 0))], axis=1)
    docs = xp.zeros((*words.shape[:2], left.shape[1]), xp.float32)
    docs, words = library.repeat(_ROUNDS, alternate, (docs, words))
    sizes = xp.linalg.norm(xp.maximum(docs, 0), axis=-1, keepdims=True)
    return (xp.maximum(words, 0) * sizes)[:, len(named) :]


def _consensus(library: Library, members: Table) -> Table:
    """Cluster all the members' topics, and add up each cluster, the larger topics weighing more."""
    xp, (_, size, num_words) = library.xp, members.shape
    topics = members.reshape(-1, num_words)
    units = _unit(xp, topics)
    belongs = library.ward(units @ units.T, size) == xp.arange(size)[:, None]
    return _unit(xp, (belongs * xp.linalg.norm(topics, axis=1)) @ topics)


def _mixtures(library: Library, left: Table, right: Table, topics: Table) -> Table:
    """Documents x topics: each document's shares of the factorisation with these topics."""
    xp = library.xp
    docs = xp.zeros((len(topics), len(left)), xp.float32)
    docs = library.repeat(_ROUNDS, lambda docs: _improve(xp, docs, topics, right.T, left.T), docs)
    weights = xp.maximum(docs.T, 0) * topics.sum(1)
    return weights / (weights.sum(1, keepdims=True) + _TINY)


def _towards_keywords(xp: ModuleType, counts: Table, mixtures: Table, keywords: Table) -> Table:
    """Give the named topics a head start.

    Free topics fit the parts of a named theme better, and would leave it only its keywords. So they
    are blurred, and a document that is rich in a topic's keywords goes to that topic.
    """
    num_named, num_free = keywords.shape[1], mixtures.shape[1] - keywords.shape[1]
    named, free = mixtures[:, :num_named], mixtures[:, num_named:]
    free = free + _BLUR * (free.sum(1, keepdims=True) / max(num_free, 1) - free)
    shares = (counts @ xp.sign(keywords)) / (counts.sum(1)[:, None] + _TINY)
    pull = (shares / _RICH_IN_KEYWORDS) ** 4
    return xp.concat([named + pull, free], axis=1) / (1 + pull.sum(1, keepdims=True))


def _broadest(xp: ModuleType, word_topic: Table, word_sizes: Table) -> Table:
    """The topic most like the whole sample, by the Bhattacharyya coefficient."""
    return (xp.sqrt(word_sizes) @ xp.sqrt(word_topic / (word_topic.sum(0) + _TINY))).argmax()


def _as_counts(library: Library, counts: Table, mixtures: Table, pseudo_counts: Table) -> Table:
    """A few steps of EM, from the scale of tf-idf back to that of tokens."""
    prior = pseudo_counts + 1e-3

    def step(state: tuple[Table, Table]) -> tuple[Table, Table]:
        docs, words = library.expected(counts, state[0], state[1] / state[1].sum(0))
        return docs + 1e-2, words + prior

    return library.repeat(_EM_STEPS, step, (mixtures + 1e-3, counts.T @ mixtures + prior))[1]
