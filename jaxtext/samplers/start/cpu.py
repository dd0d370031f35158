"""The pooled start on the host's cores."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy import uint64

from jaxtext import mapped
from jaxtext._terminal import task
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.text.tokens import gather_rows
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import draw_topic
from jaxtext.ops.cpu.threads import for_each, num_threads, serial_blas
from jaxtext.ops.cpu.vectors import padded
from jaxtext.samplers.start.low_rank import Library, pooled_topics, token_weights
from jaxtext.samplers.start.samples import PASSES, Sizes, choose_words, draw_sample
from jaxtext.samplers.sweep.settings import PseudoCounts, assignment_dtype

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")

# Small members go through NumPy together; large ones singly, so that they stay in the cache.
_CELLS_PER_BATCH = 2**16
_CHAINS_AT_ONCE = 4
# Blocks this many times smaller than usual keep every thread busy on a small corpus too.
_SPREAD = 128


def first_assignments(
    corpus: Corpus,
    sizes: Sizes,
    alpha: float,
    pseudo: PseudoCounts | None,
    seeds: np.ndarray,
    only: slice | None = None,
) -> np.ndarray:
    """Chains x tokens, from a row of seeds for each chain. The threads have no effect on them.

    Tokens outside the documents ``only`` are left at 0, and read only if they are in a sample.
    """
    columns, keywords = choose_words(corpus._word_counts, sizes, pseudo)
    first, stop, _ = (only or slice(None)).indices(len(corpus))
    spans = list(mapped.document_spans(corpus.offsets[first : stop + 1], token_bytes=_SPREAD))
    own, dtype = slice(*corpus.offsets[[first, stop]].tolist()), assignment_dtype(sizes.topics)
    assignments = mapped.zeros((len(seeds), corpus.num_tokens), dtype, own)

    def start(chain: int) -> None:
        rng = np.random.default_rng(seeds[chain])
        sample = draw_sample(rng, corpus.lengths, sizes, chain)
        counts = _table(corpus, sample.docs, columns, sizes.words)
        topics = pooled_topics(_library(sizes), counts, sample, keywords, sizes.background)
        weights, priors = token_weights(np, topics, alpha)
        seed = rng.integers(2**64, dtype=np.uint64)
        weights, priors = padded(weights / weights.max(1, keepdims=True)), padded(priors)
        given = corpus.words, corpus.offsets, columns, weights, priors, seed, assignments[chain]

        def assign(number: int) -> None:
            docs, tokens = spans[number]
            _assign(*given, first + docs.start, first + docs.stop)
            mapped.release(corpus.words[tokens], assignments[chain, tokens])
            tick(tokens.stop - tokens.start)

        for_each(assign, len(spans), corpus.num_tokens)

    def start_several(number: int) -> None:
        for chain in range(number, len(seeds), _CHAINS_AT_ONCE):
            start(chain)

    with serial_blas(), task("First topics", assignments[:, own].size) as tick:
        for_each(start_several, _CHAINS_AT_ONCE, corpus.num_tokens)
    return assignments


def peak_bytes(sizes: Sizes, num_tokens: int, num_chains: int) -> int:
    """The most that ``first_assignments`` holds beside its result. The sample has these tokens."""
    rows, num_topics = sizes.docs + sizes.words, sizes.topics
    pooled = sizes.members * num_topics
    chain = 40 * num_tokens + rows * (24 * sizes.rank + 24 * num_topics)
    chain += 12 * pooled * (sizes.words + pooled)
    member = (sizes.member_docs + sizes.words) * (4 * sizes.rank + 28 * num_topics)
    chains = min(num_chains, num_threads(), _CHAINS_AT_ONCE)
    return chains * chain + min(num_threads(), chains * sizes.members) * member


def _table(corpus: Corpus, docs: np.ndarray, columns: np.ndarray, size: int) -> "csr_array":
    from scipy.sparse import csr_array

    words, offsets = _sampled_words(corpus, docs)
    cells = np.ones(len(words), np.float32), columns[words], offsets.astype(np.int32)
    # Transposing sorts the cells in one pass, and leaves the rarer words in a last column.
    by_word = csr_array(cells, (len(docs), size + 1)).tocsc()
    by_word.sum_duplicates()
    return by_word[:, :size].tocsr()


def _sampled_words(corpus: Corpus, docs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens and offsets of some documents, which are in ascending order."""
    parts = []
    for span, tokens in mapped.document_spans(corpus.offsets):
        own = docs[slice(*np.searchsorted(docs, [span.start, span.stop]))] - span.start
        places, _ = gather_rows(corpus.offsets[span.start : span.stop + 1] - tokens.start, own)
        parts.append(corpus.words[tokens][places])
        mapped.release(corpus.words[tokens])
    return np.concatenate(parts), np.append(0, corpus.lengths[docs].cumsum())


def _library(sizes: Sizes) -> Library:
    def each_member(
        function: Callable[..., np.ndarray], docs: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        found = np.empty((*seeds.shape, sizes.words), np.float32)
        cells = seeds.shape[1] * (sizes.words + docs.shape[1])
        size = max(_CELLS_PER_BATCH // cells, 1)

        def work(job: int) -> None:
            batch = slice(job * size, (job + 1) * size)
            found[batch] = function(docs[batch], seeds[batch])

        for_each(work, -(-len(docs) // size))
        return found

    return Library(np, lambda counts: counts.log1p(), _repeat, each_member, ward, _expected)


def _repeat(times: int, step: Callable[[T], T], state: T) -> T:
    for _ in range(times):
        state = step(state)
    return state


def ward(similarities: np.ndarray, size: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(similarities) == size:
        return np.arange(size)
    distances = np.sqrt((2 - 2 * squareform(similarities, checks=False)).clip(0))
    return fcluster(linkage(distances, "ward"), size, "maxclust") - 1


def _expected(
    counts: "csr_array", mixtures: np.ndarray, word_topic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    given = [np.ascontiguousarray(x, np.float32) for x in (mixtures, word_topic)]
    docs, words = map(np.zeros_like, given)
    _share_out(counts.indptr, counts.indices, counts.data, given[0], given[1], docs, words)
    return docs, words


@compiled(fastmath=True)
def _share_out(
    offsets: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    mixtures: np.ndarray,
    word_topic: np.ndarray,
    docs: np.ndarray,
    words: np.ndarray,
) -> None:
    for doc in range(len(mixtures)):
        for cell in range(offsets[doc], offsets[doc + 1]):
            word, total = columns[cell], np.float32(0)
            for topic in range(mixtures.shape[1]):
                total += mixtures[doc, topic] * word_topic[word, topic]
            for topic in range(mixtures.shape[1]):
                share = counts[cell] / total * mixtures[doc, topic] * word_topic[word, topic]
                docs[doc, topic] += share
                words[word, topic] += share


@compiled()
def _assign(
    words: np.ndarray,
    offsets: np.ndarray,
    word_rows: np.ndarray,
    weights: np.ndarray,
    alpha: np.ndarray,
    seed: uint64,
    topics: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Fill ``topics`` by a few passes of Gibbs sampling in each document, with the topics fixed.

    Word w has the positive probabilities ``weights[word_rows[w]]``, up to a factor.
    """
    counts, running = np.empty(len(alpha), np.int32), np.empty(len(alpha), np.float32)
    for doc in range(first, stop):
        counts[:] = 0
        for number in range(PASSES):
            for i in range(offsets[doc], offsets[doc + 1]):
                if number:
                    counts[topics[i]] -= 1
                row, counter = word_rows[words[i]], i * PASSES + number
                topics[i] = draw_topic(weights, alpha, counts, row, running, seed, counter)
                counts[topics[i]] += 1
