"""A fit's topics as the arguments of pyLDAvis."""

from typing import Any

import numpy as np

from jaxtext.analysis.names import TopicNames
from jaxtext.exports.topic_map import topic_map
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.tables import normalised

_KEY_CHARACTERS = 80


def to_pyldavis(fit: TopicFit) -> dict[str, Any]:
    """The arguments for ``pyLDAvis.prepare(**jaxtext.to_pyldavis(fit))``.

    Topics keep their numbers, and the map is the report's. Empty documents are left out.
    pyLDAvis's hover effects assume that topics count from 1: for those, set ``start_index`` to 1,
    which shows topic k as k + 1. It cannot label circles, so names go in a key along the map's
    axis, as far as there is room, and all of them in ``plot_opts["topic_names"]``.
    """
    needs(fit, TopicFit, "to_pyldavis", "topics")
    corpus, lengths = fit.corpus, fit._topics.kept_tokens
    filled = lengths > 0
    return _key(fit._topics.names) | {
        "topic_term_dists": normalised(fit.topic_word.astype(np.float64)).copy(),
        "doc_topic_dists": normalised(fit.doc_topic[filled].astype(np.float64)).copy(),
        "doc_lengths": lengths[filled],
        "vocab": list(corpus._included.vocabulary),
        "term_frequency": corpus._word_counts.copy(),
        # pyLDAvis's own map can have complex coordinates, which it then fails to write.
        "mds": topic_map,
        "sort_topics": False,
        "start_index": 0,
    }


def _key(names: TopicNames) -> dict[str, Any]:
    if not names:
        return {}
    # pyLDAvis pastes its options into a script, which a "<" could end.
    labels = [label.replace("<", "\uff1c") for label in names.labels]
    key = "; ".join(f"{k} {labels[k]}" for k, name in enumerate(names.given) if name)
    shown = key if len(key) <= _KEY_CHARACTERS else f"{key[:_KEY_CHARACTERS]}…"
    return {"plot_opts": {"xlab": shown, "ylab": "", "topic_names": labels}}
