"""The report's sections on a classifier's classes and on the components of a decomposition."""

from collections import defaultdict

import numpy as np

from jaxtext.models.core.capabilities import HasClasses, HasComponents
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.values import Json, best, clipped, rounded
from jaxtext.report.page.words import (
    NUM_WORDS,
    ranked_words,
    search_index,
    word_frequencies,
    word_label,
)

MAX_ENTRIES = 1000
_DISTINCTIVE_RATIO = 1.5
_CANDIDATES = 2000
_COLOURED_WORDS = 100


def class_section(fit: HasClasses) -> Json:
    corpus, class_word, prior = fit.corpus, fit.class_word, fit.class_prior
    ids, overall = np.sort(best(prior, MAX_ENTRIES)), word_frequencies(corpus)
    passages, counts, lengths = Passages(corpus, len(ids)), corpus.counts(), corpus.lengths
    members = defaultdict(list)
    for doc, labels in enumerate(corpus.labels or ()):
        if lengths[doc]:
            for label in labels if isinstance(labels, tuple) else [labels]:
                members[label].append(doc)
    entries = []
    for row in ids.tolist():
        ratios = class_word[row] / overall
        docs = np.array(members[fit.classes[row]][:_CANDIDATES], int)
        # Dividing by the root of the length favours neither the longest nor the shortest.
        typical = counts[docs] @ np.log(ratios.clip(1e-9)) / np.sqrt(lengths[docs] + 100)
        colours = (ratios > _DISTINCTIVE_RATIO).astype(int).take
        entry = ranked_words(corpus.vocabulary, class_word[row], overall)
        entry |= {"id": row, "name": clipped(fit.classes[row]), "size": rounded([prior[row]])[0]}
        chosen = docs[best(typical, passages.per_entry)]
        entries.append(entry | {"documents": [passages.of(doc, colours) for doc in chosen]})
    return {
        "key": "classes",
        "title": "Classes",
        "total": len(prior),
        "sizeIs": "share of labels",
        "about": "Each class has its own word probabilities. Coloured words are at least 1.5 times "
        "as common in the class as in the whole corpus.",
        "documentsTitle": "Typical documents",
        "slider": 6,
        "entries": entries,
        "index": search_index(corpus, class_word, prior, ids),
    }


def component_section(fit: HasComponents) -> Json:
    corpus, energy = fit.corpus, fit.singular_values**2
    ids = np.flatnonzero(energy)[:MAX_ENTRIES]
    passages, filled = Passages(corpus, len(ids)), np.flatnonzero(corpus.lengths)
    entries = []
    for row in ids.tolist():
        loadings, scores = fit.components[row], fit.doc_vectors[filled, row]
        high, low = best(loadings, _COLOURED_WORDS), best(-loadings, _COLOURED_WORDS)
        high, low = high[loadings[high] > 1e-9], low[loadings[low] < -1e-9]
        slots = np.zeros(len(loadings), int)
        slots[high], slots[low] = 1, 2
        words = np.concatenate([high[: NUM_WORDS - 5], low[:5][::-1]])
        documents = [
            passages.of(int(filled[place]), slots.take) | {"score": f"{scores[place]:.3g}"}
            for place in best(scores, passages.per_entry)
        ]
        entries.append(
            {
                "id": row,
                "label": word_label(corpus.vocabulary, high),
                "size": rounded([energy[row] / energy.sum()])[0],
                "measures": rounded([fit.singular_values[row]]),
                "words": [clipped(corpus.vocabulary[word], 40) for word in words],
                "weights": rounded(loadings[words]),
                "documents": documents,
            }
        )
    return {
        "key": "components",
        "title": "Components",
        "noun": "Component",
        "total": int(np.count_nonzero(energy)),
        "sizeIs": "share of the kept sum of squares",
        "about": "A component is a direction among the words. Blue words load on it most "
        "positively, and orange words most negatively.",
        "documentsTitle": "Documents furthest along it",
        "measures": ["singular value"],
        "entries": entries,
        "index": search_index(corpus, fit.components**2, energy, ids),
    }
