"""Telling users of frequent words in new documents that a fit does not know."""

import numpy as np

from jaxtext._warnings import warn
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.text.dropped import DELIBERATE, document_counts
from jaxtext.corpus.text.stop_words import ENGLISH
from jaxtext.corpus.text.tokens import Tokens

_MIN_COUNT = 10
_MIN_DOCUMENTS = 5
_LARGE_SHARE = 0.03
_FALSE_ALARMS = 0.001
_MAX_LISTED = 10


def warn_of_unknown(corpus: CorpusFields, new: Tokens, num_skipped: int) -> None:
    """Name unknown words that make up much of the new text, or are in more rows than by chance.

    Any text has words that training never saw, and those that were removed on purpose are no news.
    """
    if num_skipped < _MIN_COUNT or (counts := new.word_counts()).max() < _MIN_COUNT:
        return
    dropped, known = corpus._dropped or {}, set(corpus.vocabulary)

    def is_news(word: str) -> bool:
        # Counts made elsewhere lost their stop words and numbers before they came here.
        is_filler = word in ENGLISH or len(word) < 3 or not any(map(str.isalpha, word))
        is_deliberate = dropped.get(word, (0, ""))[1] in DELIBERATE
        return not (word in known or is_deliberate or (corpus.tokenizer is None and is_filler))

    frequent = [w for w in np.flatnonzero(counts >= _MIN_COUNT) if is_news(new.vocabulary[w])]
    if not frequent:
        return
    from scipy.special import betainc

    words, counts = [new.vocabulary[w] for w in frequent], counts[frequent]
    spread = document_counts(new.translate(words))
    # Without a record of what was pruned, a word may have been nearly as common as the rarest.
    totals = corpus._word_counts
    unrecorded = 0 if dropped else totals[totals > 0].min(initial=corpus.words.size + 1) - 1
    earlier = np.array([dropped.get(word, (unrecorded,))[0] for word in words])
    # The chance that so many of a word's documents are new ones, if both sets are alike.
    chance = betainc(spread, earlier + 1, len(new.words) / (len(new.words) + len(corpus.words)))
    is_spread = (spread >= _MIN_DOCUMENTS) & (chance < _FALSE_ALARMS / len(words))
    is_large = (counts >= _LARGE_SHARE * len(new.words)) & (counts > earlier)
    if len(named := np.flatnonzero(is_spread | is_large)):
        named = named[np.argsort(-counts[named], kind="stable")]
        listed = ", ".join(f"{words[w]!r:.40} ({counts[w]:,})" for w in named[:_MAX_LISTED])
        more = f" and {len(named) - _MAX_LISTED:,} more" if len(named) > _MAX_LISTED else ""
        warn(
            f"The fit does not know these frequent words of the new documents: {listed}{more}. "
            f"It skips {num_skipped / len(new.words):.1%} of their tokens in all: to use them, "
            "include such documents in the fit."
        )
