"""How a document's tokens pick their authors, in both models' programs and simulations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from jaxtext.corpus.bylines import Bylines
from jaxtext.corpus.corpus import Corpus
from jaxtext.models.core.generation import sample_words

if TYPE_CHECKING:
    from jaxtyping import Array, Float


def observe_words(
    corpus: Corpus, bylines: Bylines, author_word: Float[Array, "authors words"], observed: bool
) -> None:
    """Draw each word from the even mixture of its document's authors."""
    doc_author = np.zeros((len(corpus), bylines.num_authors))
    for doc in range(len(corpus)):
        doc_author[doc, bylines.of(doc)] = 1 / len(bylines.of(doc))
    sample_words((doc_author @ author_word)[corpus.docs], corpus, observed)


def draw_authors(corpus: Corpus, bylines: Bylines, rng: np.random.Generator) -> np.ndarray:
    """For each token, any one of its document's authors."""
    docs = corpus.docs
    return bylines.authors[bylines.offsets[docs] + rng.integers(bylines.sizes[docs])]
