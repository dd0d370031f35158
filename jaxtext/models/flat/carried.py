"""The first assignments of an update's chains."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.generation import draw_from_rows
from jaxtext.ops.tables import count_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_EM_ROUNDS = 20
_CELLS_AT_ONCE = 2**22


def _new_themes(
    counts: "csr_array", expected: np.ndarray, number: int, rng: np.random.Generator
) -> np.ndarray:
    """Words x themes: counts beyond the expected, each from documents that resemble each other."""
    totals = counts.sum(0)
    excess = counts * (1 - expected / totals.clip(1)).clip(0)
    themes = np.zeros((len(totals), number))
    for theme in themes.T:
        lengths = np.sqrt((excess * excess).sum(1)).clip(1e-30)
        centre = excess.sum(0) * rng.exponential(size=len(totals))
        for _ in range(_EM_ROUNDS):
            nearness = excess @ centre / lengths
            nearness /= max(nearness.max(), 1e-30)
            centre = (nearness**2 / lengths) @ excess
        members = nearness > 0.3
        theme[:] = members @ excess
        excess = excess * ~members[:, None]
    return themes


def carried_assignments(
    old: Corpus,
    assignments: np.ndarray,
    corpus: Corpus,
    priors: tuple[np.ndarray, float],
    num_added: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """One chain's topics for the grown corpus. Old tokens keep theirs.

    The rest are drawn from mixtures that EM fits to them, beside the old tokens' fixed counts. An
    added topic starts from a theme of the new documents. This is only the sampler's start.
    """
    from scipy import sparse

    (alpha, beta), docs, words = priors, corpus.docs, corpus.words
    is_new = (docs >= len(old)) | (words >= old.num_words)
    shapes = (len(corpus), len(alpha)), (corpus.num_words, len(alpha))
    doc_counts = count_pairs(docs[~is_new], assignments, shapes[0]) + alpha
    word_counts = count_pairs(words[~is_new], assignments, shapes[1]) + beta
    docs, words = docs[is_new], words[is_new]
    counts = sparse.csr_array((np.ones(len(docs)), (docs, words)), (len(corpus), corpus.num_words))
    cells = counts.tocoo(copy=True)
    theta, phi = doc_counts, word_counts.copy()
    if num_added:
        expected = len(words) * np.bincount(old.words, minlength=len(phi)) / old.num_tokens
        phi[:, -num_added:] += _new_themes(counts, expected, num_added, rng)

    def weights(docs: np.ndarray, words: np.ndarray) -> Iterator[np.ndarray]:
        step = max(_CELLS_AT_ONCE // len(alpha), 1)
        for first in range(0, len(docs), step):
            yield theta[docs[first : first + step]] * phi[words[first : first + step]]

    is_unseen = (phi == beta).all(1)
    phi /= phi.sum(0)
    # An unseen word waits for its documents' mixtures, or the smallest topic would take them all.
    phi[is_unseen] = 1
    for done in range(_EM_ROUNDS):
        totals = np.concatenate([part.sum(1) for part in weights(cells.row, cells.col)])
        counts.data = cells.data / totals
        theta, before = doc_counts + theta * (counts @ phi), theta
        if 2 * done >= _EM_ROUNDS:
            phi = word_counts + phi * (counts.T @ before)
            phi /= phi.sum(0)
    drawn = [draw_from_rows(rng, part, np.arange(len(part))) for part in weights(docs, words)]
    topics = np.empty(corpus.num_tokens, assignments.dtype)
    topics[~is_new], topics[is_new] = assignments, np.concatenate(drawn)
    return topics
