"""The corpus of an update, whose documents may bring new words."""

from collections import Counter
from dataclasses import replace

import numpy as np

from jaxtext._warnings import warn
from jaxtext.corpus import encode
from jaxtext.corpus.columns import canonical
from jaxtext.corpus.concat import objections
from jaxtext.corpus.corpus import Corpus, Documents, document_words
from jaxtext.corpus.excluded import numbered_alike
from jaxtext.corpus.meaning.matching import embedded_like
from jaxtext.corpus.text.dropped import TOO_COMMON, TOO_RARE, Dropped, Pruning, without

_USUAL_MIN_COUNT = 5
_TOKENS_THAT_IDENTIFY = 8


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
        warn(
            f"The old documents have {name} and the new ones none, so tables by {name} will "
            f"leave them out: give {argument}= when you make or read them."
        )
    if old._has_vectors:
        new = embedded_like(old, new)
    elif new._has_vectors:
        warn("The old documents have no embeddings, so those of the new ones are not used.")
        new = new.replace(embeddings=None)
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
    warn(
        f"{is_repeat.sum():,} of the {len(new):,} new documents are in the fit already, and were "
        "not added again."
    )
    rest = new[~is_repeat]
    return rest if has_ids else rest.replace(ids=None)


def _fewest_uses(corpus: Corpus) -> int:
    """The count that its words had to reach, as recorded or else as it seems."""
    if corpus._pruning and corpus._pruning.min_count:
        return corpus._pruning.min_count
    counts = corpus._word_counts
    rare = [count for count, reason in (corpus._dropped or {}).values() if reason == TOO_RARE]
    return max(int(counts[counts > 0].min()), min(max(rare, default=0) + 1, _USUAL_MIN_COUNT))


def _widened(old: Corpus, new: Corpus, min_count: int | None) -> tuple[Corpus, Corpus]:
    """Both in the old words, and then those of the new documents that meet the old limits."""
    added, known = encode.retokenize(old, new), set(old.vocabulary)
    earlier, dropped = encode.unpruned(old) or old._row_tokens, dict((old._dropped or {}).items())
    before = dict(zip(earlier.vocabulary, earlier.word_counts().tolist(), strict=True))
    counts = zip(added.vocabulary, added.word_counts(), strict=True)
    unknown = [word for word, count in counts if count and word not in known]
    fewest, limits = _fewest_uses(old), old._pruning or Pruning()
    room = limits.max_words and max(limits.max_words - old.num_words, 0)
    limits = limits._replace(min_count=min_count or fewest, max_words=room)
    wholes = encode.with_tokens(old, earlier), encode.with_tokens(new, added)
    reasons = objections(wholes, unknown, limits, dropped) | dict.fromkeys(known, "")
    if old._pruning is None:
        # A run of format 1 gives no reasons, but so frequent a word did not go for its rarity.
        frequent = (word for word in unknown if before.get(word, 0) >= fewest)
        reasons |= {word: TOO_COMMON for word in frequent if word not in dropped}
    left_out: Dropped = {}
    added = without(added, [reasons.get(word, TOO_RARE) for word in added.vocabulary], left_out)
    vocabulary = [*old.vocabulary, *sorted(set(added.vocabulary) - known)]
    for word in before.keys() & vocabulary[old.num_words :]:
        dropped.pop(word, None)
    return (
        encode.with_tokens(old, earlier.translate(vocabulary), _dropped=dropped),
        encode.with_tokens(new, added.translate(vocabulary), _dropped=left_out),
    )
