"""The corpus of an update, and its chains' first assignments."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jaxtext.corpus import encode
from jaxtext.corpus.columns import canonical
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.dropped import DELIBERATE, TOO_COMMON, TOO_RARE, Dropped, Pruning, without
from jaxtext.corpus.excluded import numbered_alike
from jaxtext.corpus.tokens import Tokens, offsets_of
from jaxtext.models.core.fixed_topics import document_words
from jaxtext.models.core.flat_topics import count_pairs
from jaxtext.models.core.generation import draw_from_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_USUAL_MIN_COUNT = 5
_TOKENS_THAT_IDENTIFY = 8
_EM_ROUNDS = 20
_CELLS_AT_ONCE = 2**22


def grown(old: Corpus, documents: Documents, min_count: int | None) -> Corpus:
    """The old documents and then the new. Old words keep their ids, and old tokens their order."""
    new = documents if isinstance(documents, Corpus) else encode.as_corpus(old, documents)
    if new.vocabulary != old.vocabulary and numbered_alike(old, new):
        # The other part of a split spells the words that the saved part could not.
        whole = {"vocabulary": new.vocabulary, "_parent_words": new._parent_words}
        old = replace(old, tokenizer=new.tokenizer, **whole)  # type: ignore[arg-type]
    new = _not_yet_seen(old, new)
    if min_count is not None or new.vocabulary != old.vocabulary:
        old, new = _widened(old, new, min_count)
    if not new.num_tokens:
        raise ValueError(
            f"An update needs at least one token, but its {len(new)} documents have none."
        )
    given = set(map(canonical, new._covariates or ()))
    lacking = [name for name in old._covariates or () if canonical(name) not in given]
    for name in "authors", "time":
        lacking += [name] * (getattr(old, name) is not None and getattr(new, name) is None)
    for name in lacking:
        argument = name if name in ("authors", "time") else "covariates"
        warnings.warn(
            f"The old documents have {name} and the new ones none, so tables by {name} will "
            f"leave them out: give {argument}= when you make or read them.",
            stacklevel=3,
        )
    if old.texts is None:  # Texts that were left out of a fit stay out.
        new = replace(
            new, texts=None, sentences=new.sentences and replace(new.sentences, texts=None)
        )
    return old._concatenate(new)


def _not_yet_seen(old: Corpus, new: Corpus) -> Corpus:
    """The new documents, less those that the fit has already."""
    encoded, has_ids = old._encode(new, quiet=True)[0], new.ids != tuple(range(len(new)))
    with_ids = has_ids and old.ids != tuple(range(len(old)))
    shared = [n for n in ("authors", "time") if all(getattr(c, n) is not None for c in (old, new))]

    def keys(corpus: Corpus) -> list[tuple[object, ...]]:
        words = (document_words(corpus, doc).tobytes() for doc in range(len(corpus)))
        facts = [map(str, getattr(corpus, name)) for name in [*shared, *["ids"] * with_ids]]
        return list(zip(map(hash, words), *facts, strict=True))

    unmatched, is_repeat = Counter(keys(old)), np.zeros(len(new), bool)
    for doc, key in enumerate(keys(encoded)):
        is_repeat[doc] = unmatched[key] > 0
        unmatched[key] -= 1
    # Without ids, two people may well give the same short answer, unless most of the old are here.
    if not with_ids and 2 * is_repeat.sum() <= len(old):
        is_repeat &= encoded.lengths >= _TOKENS_THAT_IDENTIFY
    if not is_repeat.any():
        return new
    if is_repeat.all():
        raise ValueError(f"The fit has all {len(new):,} of these documents: give it new ones.")
    warnings.warn(
        f"{is_repeat.sum():,} of the {len(new):,} new documents are in the fit already, and were "
        "not added again.",
        stacklevel=4,
    )
    rest = new[~is_repeat]
    return rest if has_ids else rest.replace(ids=None)


def _fewest_uses(corpus: Corpus) -> int:
    """The count that its words had to reach, as recorded or else as it seems."""
    if corpus._pruning and corpus._pruning.min_count:
        return corpus._pruning.min_count
    counts = np.bincount(corpus.words)
    rare = [count for count, reason in (corpus._dropped or {}).values() if reason == TOO_RARE]
    return max(int(counts[counts > 0].min()), min(max(rare, default=0) + 1, _USUAL_MIN_COUNT))


def _widened(old: Corpus, new: Corpus, min_count: int | None) -> tuple[Corpus, Corpus]:
    """Both in the old words, and then those of the new documents that meet the old limits."""
    added, known, dropped = (
        encode.retokenize(old, new),
        set(old.vocabulary),
        dict(old._dropped or {}),
    )
    rows = old if old.sentences is None else old.sentences
    earlier = encode.unpruned(old, {}) or Tokens(old.words, rows.offsets, old.vocabulary)
    before = dict(zip(earlier.vocabulary, earlier.word_counts().tolist(), strict=True))
    fewest, limits = _fewest_uses(old), old._pruning or Pruning()
    counts = zip(added.vocabulary, added.word_counts(), strict=True)
    unknown = [word for word, count in counts if count and word not in known]
    parts = [
        encode.with_tokens(corpus, tokens.translate(unknown), old)
        for corpus, tokens in ((old, earlier), (new, added))
    ]
    lengths = np.concatenate([part.lengths for part in parts])
    both = Tokens(np.concatenate([p.words for p in parts]), offsets_of(lengths), tuple(unknown))
    room = limits.max_words and max(limits.max_words - old.num_words, 0)
    limits = limits._replace(min_count=min_count or fewest, max_words=room)
    pruned = dict(zip(unknown, limits.reasons(both), strict=True))

    def objection(word: str) -> str:
        if word in known:
            return ""
        if word in dropped and dropped[word][1] in DELIBERATE:
            return dropped[word][1]
        # A run of format 1 gives no reasons, but so frequent a word did not go for its rarity.
        if old._pruning is None and word not in dropped and before.get(word, 0) >= fewest:
            return TOO_COMMON
        return pruned.get(word, TOO_RARE)

    left_out: Dropped = {}
    added = without(added, list(map(objection, added.vocabulary)), left_out)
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
