"""The report's section on authors."""

from collections import defaultdict

import numpy as np

from jaxtext.models.core.capabilities import HasAuthors, HasAuthorTopics, offers
from jaxtext.report.page.headings import catalogue
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.sections import Section, link_list
from jaxtext.report.page.values import Json, best, clipped, percent
from jaxtext.report.page.words import ranked_words, word_frequencies, word_label

MAX_AUTHORS = 2500
_DISTINCTIVE_RATIO = 3


def author_section(fit: HasAuthors) -> Section:
    papers = defaultdict(list)
    for doc, byline in enumerate(fit.corpus.authors or ()):
        for name in byline:
            papers[name].append(doc)
    names = fit.authors
    ids = best(np.array([len(papers[name]) for name in names]), MAX_AUTHORS).tolist()
    entries = [{"id": a, "name": clipped(names[a]), "size": len(papers[names[a]])} for a in ids]
    written = [papers[names[author]] for author in ids]
    if offers(fit, HasAuthorTopics):
        _by_topics(fit, entries)
    else:
        _by_words(fit, entries, written)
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


def _by_words(fit: HasAuthors, entries: list[Json], papers: list[list[int]]) -> None:
    corpus = fit.corpus
    passages = Passages(corpus, len(entries))
    overall, lengths = word_frequencies(corpus), corpus.lengths
    for entry, docs in zip(entries, papers, strict=True):
        # One author at a time: the whole of author_word may not fit in memory.
        own = fit._authors.distributions(np.array([entry["id"]]))[0]
        colours = (own > _DISTINCTIVE_RATIO * overall).astype(int).take
        filled = np.array([doc for doc in docs if lengths[doc]], int)
        # What they wrote with the fewest others is most surely theirs.
        alone = -np.array([len((corpus.authors or ())[doc]) for doc in filled])
        chosen = passages.strongest(filled, alone)
        entry |= ranked_words(corpus.vocabulary, own, overall)
        entry["documents"] = [passages.of(doc, colours) | copies for doc, copies in chosen]
