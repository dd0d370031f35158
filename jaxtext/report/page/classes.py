"""The report's sections on a classifier's classes and on the components of a decomposition."""

from collections import defaultdict

import numpy as np

from jaxtext.models.core.capabilities import HasClasses, HasComponents
from jaxtext.ops.tables import best
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.sections import Section
from jaxtext.report.page.values import clipped, rounded
from jaxtext.report.page.words import ranked_words, search_index, word_frequencies, word_label

MAX_ENTRIES = 1000
_DISTINCTIVE_RATIO = 1.5
_CANDIDATES = 2000
_COLOURED_WORDS = 100
_NUM_HIGH, _NUM_LOW = 10, 5


def class_section(fit: HasClasses) -> Section:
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
        chosen = passages.strongest(docs, typical)
        entry["documents"] = [passages.of(doc, colours) | copies for doc, copies in chosen]
        entries.append(entry)
    explorer = {
        "total": len(prior),
        "sizeIs": "share of labels",
        "documentsTitle": "Typical documents",
        "slider": 6,
        "entries": entries,
        "index": search_index(corpus, class_word, prior, ids),
    }
    about = (
        "Each class has its own word probabilities. Coloured words are at least 1.5 times as "
        "common in the class as in the whole corpus."
    )
    if missing := sum(labels is None or labels == () for labels in corpus.labels or ()):
        about += (
            f" Of the {len(corpus):,} documents, {missing:,} came without a label; typical ones "
            "are chosen from the others."
        )
    return Section("classes", about, explorer=explorer)


def component_section(fit: HasComponents) -> Section:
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
        words = np.concatenate([high[:_NUM_HIGH], low[:_NUM_LOW][::-1]])
        documents = [
            passages.of(doc, slots.take) | copies | {"score": f"{fit.doc_vectors[doc, row]:.3g}"}
            for doc, copies in passages.strongest(filled, scores)
        ]
        entry = {
            "id": row,
            "label": word_label(corpus.vocabulary, high),
            "size": rounded([energy[row] / energy.sum()])[0],
            "measures": rounded([fit.singular_values[row]]),
            "words": [clipped(corpus.vocabulary[word], 40) for word in words],
            "weights": rounded(loadings[words]),
        }
        entries.append(entry | {"documents": documents})
    explorer = {
        "noun": "Component",
        "total": int(np.count_nonzero(energy)),
        "sizeIs": "share of the kept sum of squares",
        "documentsTitle": "Documents furthest along it",
        "measures": ["singular value"],
        "entries": entries,
        "index": search_index(corpus, fit.components**2, energy, ids),
    }
    about = (
        "A component is a direction among the words. Blue words load on it most positively, and "
        "orange words most negatively."
    )
    return Section("components", about, explorer=explorer)
