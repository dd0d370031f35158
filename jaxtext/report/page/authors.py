"""The report's section on authors."""

import numpy as np
from scipy import sparse

from jaxtext.analysis.facts import numbered
from jaxtext.models.core.capabilities import HasAuthors, HasAuthorTopics, offers
from jaxtext.ops.tables import best
from jaxtext.report.page.headings import catalogue
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.sections import Section, link_list
from jaxtext.report.page.values import Json, clipped, percent
from jaxtext.report.page.words import ranked_words, word_frequencies, word_label

MAX_AUTHORS = 2500
_DISTINCTIVE_RATIO = 3


def author_section(fit: HasAuthors) -> Section:
    names, (numbers, bylines) = fit.authors, _bylines(fit)
    sizes = np.bincount(numbers, minlength=bylines.shape[0]) @ bylines
    ids = best(sizes, MAX_AUTHORS).tolist()
    entries = [{"id": a, "name": clipped(names[a]), "size": int(sizes[a])} for a in ids]
    papers = bylines[:, ids][numbers].tocsc()
    written = np.split(papers.indices, papers.indptr[1:-1])
    if offers(fit, HasAuthorTopics):
        _by_topics(fit, entries)
    else:
        _by_words(fit, entries, written, bylines.sum(1)[numbers])
    explorer = {
        "total": len(names),
        "sizeIs": "documents",
        "sizeIsCount": True,
        "documentsTitle": "From their documents",
        "catalogue": catalogue(fit.corpus, entries, written),
        "catalogueTitle": "Documents" + ", newest first" * (fit.corpus.time is not None),
        "entries": entries,
    }
    about = "The model shares the words of each joint document among its authors."
    return Section("authors", about, explorer=explorer)


def _bylines(fit: HasAuthors) -> tuple[np.ndarray, sparse.csr_array]:
    """Each document's byline by number, and bylines x authors."""
    numbers, bylines = numbered(fit.corpus, "authors")
    places = {name: place for place, name in enumerate(fit.authors)}
    links = np.fromiter((places[name] for byline in bylines for name in byline), np.int32)
    ends = np.cumsum([0, *map(len, bylines)])
    matrix = np.ones(len(links), np.int32), links, ends
    return numbers, sparse.csr_array(matrix, (len(bylines), len(places)))


def _by_topics(fit: HasAuthorTopics, entries: list[Json]) -> None:
    vocabulary = fit.corpus.vocabulary
    labels: dict[int, str] = {}
    for entry in entries:
        mixture = fit.author_topic[entry["id"]]
        topics = best(mixture, 5).tolist()
        if topics[0] not in labels:
            labels[topics[0]] = word_label(vocabulary, best(fit.topic_word[topics[0]], 6))
        rows = [[topic, percent(mixture[topic])] for topic in topics]
        entry["label"] = labels[topics[0]]
        entry["links"] = [link_list("Main topics", "topics", "share of their tokens", rows)]


def _by_words(
    fit: HasAuthors, entries: list[Json], papers: list[np.ndarray], num_authors: np.ndarray
) -> None:
    corpus = fit.corpus
    passages = Passages(corpus, len(entries))
    overall, lengths = word_frequencies(corpus), corpus.lengths
    for entry, docs in zip(entries, papers, strict=True):
        # One author at a time: the whole of author_word may not fit in memory.
        own = fit._authors.distributions(np.array([entry["id"]]))[0]
        colours = (own > _DISTINCTIVE_RATIO * overall).astype(int).take
        filled = docs[lengths[docs] > 0]
        # What they wrote with the fewest others is most surely theirs.
        chosen = passages.strongest(filled, -num_authors[filled])
        entry |= ranked_words(corpus.vocabulary, own, overall)
        entry["documents"] = [passages.of(doc, colours) | copies for doc, copies in chosen]
