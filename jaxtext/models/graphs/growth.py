"""The documents of an update, which unlike those to be scored may bring new words."""

import numpy as np

from jaxtext.corpus import encode
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.tokens import Tokens


def with_new_words(old: Corpus, documents: Documents) -> Corpus:
    """New documents, tokenised like the old, in the old words and the new ones worth keeping.

    A corpus keeps the words of its own vocabulary, and token lists keep all theirs. Of raw texts,
    a new word is kept if it is as frequent as the rarest old word.
    """
    if isinstance(documents, Corpus):
        new, tokens = documents, encode.retokenize(old, documents)
        wanted = set(documents.vocabulary)
    else:
        new = encode.as_corpus(old, documents)
        tokens = Tokens(new.words, new.offsets, new.vocabulary)
        counts = np.bincount(old.words)
        least = 1 if new.texts is None else counts[counts > 0].min()
        wanted = {tokens.vocabulary[w] for w in np.flatnonzero(tokens.word_counts() >= least)}
    extra = sorted(wanted.intersection(tokens.vocabulary).difference(old.vocabulary))
    new = encode.with_tokens(new, tokens.translate([*old.vocabulary, *extra]), old)
    if not new.num_tokens:
        raise ValueError(
            f"An update needs at least one token, but its {len(new)} documents have none."
        )
    return new
