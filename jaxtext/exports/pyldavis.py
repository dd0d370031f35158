"""A fit's topics as the arguments of pyLDAvis."""

from typing import Any

import numpy as np

from jaxtext.exports.topic_map import topic_map
from jaxtext.models.core.base import normalised
from jaxtext.models.core.capabilities import Fitted, HasTopics, needs


def to_pyldavis(fit: Fitted) -> dict[str, Any]:
    """The arguments for ``pyLDAvis.prepare(**jaxtext.to_pyldavis(fit))``.

    Topics keep their numbers, and the map is the report's. Empty documents are left out.
    pyLDAvis's hover effects assume that topics count from 1: for those, set ``start_index`` to 1,
    which shows topic k as k + 1.
    """
    fit = needs(fit, HasTopics, "to_pyldavis", "topics")
    corpus = fit.corpus
    filled = corpus.lengths > 0
    return {
        "topic_term_dists": normalised(fit.topic_word.astype(np.float64)).copy(),
        "doc_topic_dists": normalised(fit.doc_topic[filled].astype(np.float64)).copy(),
        "doc_lengths": corpus.lengths[filled],
        "vocab": list(corpus.vocabulary),
        "term_frequency": np.bincount(corpus.words, minlength=corpus.num_words),
        # pyLDAvis's own map can have complex coordinates, which it then fails to write.
        "mds": topic_map,
        "sort_topics": False,
        "start_index": 0,
    }
