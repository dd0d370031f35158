"""The corpus of an update, and its chains' first assignments."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxtext.corpus import encode
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.dropped import DELIBERATE, TOO_COMMON, TOO_RARE, Dropped, without
from jaxtext.corpus.duplicates import first_copies
from jaxtext.corpus.tokens import Tokens
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.generation import draw_from_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_USUAL_MIN_COUNT = 5
_EM_ROUNDS = 20
_CELLS_AT_ONCE = 2**22


def grown(old: Corpus, documents: Documents, min_count: int | None) -> Corpus:
    """The old documents and then the new. Old words keep their ids, and old tokens their order."""
    new = documents if isinstance(documents, Corpus) else encode.as_corpus(old, documents)
    if min_count is not None or new.vocabulary != old.vocabulary:
        old, new = _widened(old, new, min_count)
    if not new.num_tokens:
        raise ValueError(
            f"An update needs at least one token, but its {len(new)} documents have none."
        )
    for name in "authors", "time":
        if getattr(old, name) is not None and getattr(new, name) is None:
            warnings.warn(
                f"The old documents have {name} and the new ones none, so tables by {name} will "
                f"leave them out: give {name}= when you make or read them.",
                stacklevel=3,
            )
    corpus = old._concatenate(new)
    if old.texts is not None and corpus.texts is None:
        message = "The new documents hold no raw texts, so the updated fit holds none."
        warnings.warn(message, stacklevel=3)
    is_repeat = first_copies(corpus.words, corpus.offsets)[len(old) :] < len(old)
    if repeats := np.count_nonzero(is_repeat & (new.lengths > 0)):
        warnings.warn(
            f"{repeats:,} of the {len(new):,} new documents have the same words as an old one, and "
            "now count twice: give an update only those that the fit lacks.",
            stacklevel=3,
        )
    return corpus


def _unpruned(corpus: Corpus) -> Tokens:
    """Its rows with the words that were pruned, if its texts still give the rest as they are."""
    rows = corpus if corpus.sentences is None else corpus.sentences
    tokens, tokenizer = Tokens(corpus.words, rows.offsets, corpus.vocabulary), corpus.tokenizer
    if rows.texts is None or tokenizer is None:
        return tokens
    if tokenizer.function_name is not None and tokenizer.function is None:
        return tokens
    whole = encode.retokenize(corpus, corpus)
    kept = whole.translate(corpus.vocabulary)
    return whole if all(map(np.array_equal, kept[:2], tokens[:2])) else tokens


def _fewest_uses(corpus: Corpus) -> int:
    """The count that its words had to reach. In a slice, some are rarer than that."""
    counts = np.bincount(corpus.words)
    rare = [count for count, reason in (corpus._dropped or {}).values() if reason == TOO_RARE]
    return max(int(counts[counts > 0].min()), min(max(rare, default=0) + 1, _USUAL_MIN_COUNT))


def _counts(tokens: Tokens) -> dict[str, int]:
    return dict(zip(tokens.vocabulary, tokens.word_counts().tolist(), strict=True))


def _widened(old: Corpus, new: Corpus, min_count: int | None) -> tuple[Corpus, Corpus]:
    """Both in the old words, and then those of the new documents that are frequent enough."""
    added, earlier = encode.retokenize(old, new), _unpruned(old)
    before, known, dropped = _counts(earlier), set(old.vocabulary), dict(old._dropped or {})
    fewest = _fewest_uses(old)

    def objection(word: str, count: int) -> str:
        if word in known:
            return ""
        if word in dropped and dropped[word][1] in DELIBERATE:
            return dropped[word][1]
        # A run of format 1 gives no reasons, but so frequent a word did not go for its rarity.
        if word not in dropped and before.get(word, 0) >= fewest:
            return TOO_COMMON
        return "" if count and count + before.get(word, 0) >= (min_count or fewest) else TOO_RARE

    reasons = [objection(word, count) for word, count in _counts(added).items()]
    left_out: Dropped = {}
    added = without(added, reasons, left_out)
    vocabulary = [*old.vocabulary, *sorted(set(added.vocabulary) - known)]
    for word in before.keys() & vocabulary[old.num_words :]:
        dropped.pop(word, None)
    return (
        encode.with_tokens(old, earlier.translate(vocabulary), old, dropped),
        encode.with_tokens(new, added.translate(vocabulary), old, left_out),
    )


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
