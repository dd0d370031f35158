"""The report's sections on topics, which are the nodes where the model has a graph."""

import numpy as np
import pandas as pd

from jaxtext.analysis.trends import has_trends
from jaxtext.exports.topic_map import squared_distances
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.capabilities import offers
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.graph import Nodes
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.sections import Section, link_list
from jaxtext.report.page.trends import trend_section
from jaxtext.report.page.trust import trust_section, trust_table
from jaxtext.report.page.values import Json, best, clipped, percent, rounded
from jaxtext.report.page.words import ranked_words, search_index
from jaxtext.report.plots.bubbles import bubbles

MAX_TOPICS = 1000
_NUM_AUTHORS = 5


def topic_sections(fit: TopicFit) -> list[Section]:
    corpus, topic_word, share = fit.corpus, fit.topic_word, fit.topic_share
    ids, overall = np.sort(best(share, MAX_TOPICS)), share @ topic_word
    passages, circles = Passages(corpus, len(ids)), bubbles(topic_word[ids], share[ids])
    similar = _similar(topic_word, ids)
    nearest = {topic: rows[0][0] if rows else topic for topic, rows in similar.items()}
    trust = trust_table(fit, nearest, passages.copies)
    measures, names = trust.drop(columns="cautions"), fit._topics.names.given
    nodes = Nodes(fit, ids) if offers(fit, can.HasGraph) else None
    filled, entries = np.flatnonzero(fit._topics.kept_tokens), []
    for row, topic in enumerate(ids.tolist()):
        docs = filled if nodes is None else filled[np.isin(filled, nodes.reaching[topic])]
        documents = [
            _document(fit, passages, doc, topic) | copies | (nodes.end(doc, topic) if nodes else {})
            for doc, copies in passages.strongest(docs, fit.doc_topic[docs, topic])
        ]
        links = [*(nodes.links(topic) if nodes else []), *_author_links(fit, topic)]
        links.append(link_list("Similar topics", "topics", "likeness, up to 1", similar[topic]))
        entry = {
            "id": topic,
            "name": clipped(names[topic] or ""),
            "size": rounded([share[topic]])[0],
            "measures": rounded(measures.loc[topic]),
            "cautions": list(trust.loc[topic, "cautions"].items()),
            "trust": trust.index.get_loc(topic),
            "circle": rounded(circles[row]),
            "documents": documents,
            "links": links,
        }
        entries.append(ranked_words(corpus.vocabulary, topic_word[topic], overall) | entry)
    explorer = {
        "noun": "Topic",
        "total": len(topic_word),
        "sizeIs": "share of tokens",
        "documentsTitle": "Documents where it is strongest",
        "measures": list(measures),
        "nameable": nodes is None,
        "entries": entries,
        "index": search_index(corpus, topic_word, share, ids),
    }
    about = (
        "A topic is a set of words that tend to occur together. Numbers are the same in every "
        "table, plot and export." + _dropped(fit)
    )
    return [
        *([nodes.section(explorer)] if nodes else []),
        Section("topics", about, explorer=explorer),
        trust_section(fit, trust),
        *([trend_section(fit, explorer)] if has_trends(fit._topics) else []),
    ]


def _similar(topic_word: np.ndarray, ids: np.ndarray) -> dict[int, list[tuple[int, str]]]:
    nearness = 1 - squared_distances(topic_word[ids])
    np.fill_diagonal(nearness, -np.inf)
    return {
        topic: [(int(ids[other]), f"{row[other]:.2f}") for other in best(row, 3)]
        for topic, row in zip(ids.tolist(), nearness, strict=True)
    }


def _dropped(fit: TopicFit) -> str:
    if not (share := 1 - fit._topics.kept_tokens.sum() / fit._topics.sizes(fit.corpus).sum()):
        return ""
    return f" Dropped topics hold {percent(share)} of the tokens, and shares are of the rest."


def _document(fit: TopicFit, passages: Passages, doc: int, topic: int) -> Json:
    """Each word takes the colour of its likeliest topic in this document, if that is a main one."""
    mixture = fit.doc_topic[doc]
    others = [k for k in best(mixture, 3).tolist() if k != topic and mixture[k] >= 0.05][:2]
    slots = np.zeros(len(mixture), int)
    slots[[topic, *others]] = np.arange(len(others) + 1) + 1
    rivals = np.union1d(best(mixture, 30), [topic])

    def colours(words: np.ndarray) -> np.ndarray:
        weights = mixture[rivals, None] * fit.topic_word[np.ix_(rivals, words)]
        return slots[rivals[weights.argmax(0)]]

    legend = [[k, percent(mixture[k])] for k in (topic, *others)]
    return passages.of(doc, colours) | {"legend": legend}


def _author_links(fit: TopicFit, topic: int) -> list[Json]:
    if not offers(fit, can.HasAuthorTopics):
        return []
    table = fit.topic_authors(topic, _NUM_AUTHORS)
    numbers = pd.Index(fit.authors).get_indexer(table["author"])
    rows = zip(numbers.tolist(), table["probability"], table["author"], strict=True)
    listed = [[number, percent(share), clipped(name)] for number, share, name in rows]
    return [link_list("Who writes it", "authors", "share of the topic's tokens", listed)]
