"""The likelihood that both author models' NumPyro programs end with."""

import numpy as np
from jaxtyping import Array, Float

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus


def observe_words(
    corpus: Corpus, bylines: Bylines, author_word: Float[Array, "authors words"]
) -> None:
    """Draw each word from the even mixture of its document's authors."""
    import numpyro
    import numpyro.distributions as dist

    doc_author = np.zeros((len(corpus), bylines.num_authors))
    for doc in range(len(corpus)):
        doc_author[doc, bylines.of(doc)] = 1 / len(bylines.of(doc))
    doc_word = doc_author @ numpyro.deterministic("author_word", author_word)
    with numpyro.plate("tokens", corpus.num_tokens):
        numpyro.sample("words", dist.Categorical(doc_word[corpus.docs]), obs=corpus.words)
