"""The report's sections on topics, which are the nodes where the model has a graph."""

from collections import defaultdict

import numpy as np
import pandas as pd

from jaxtext.analysis.blocks import each_column, taken
from jaxtext.analysis.cooccurrence import has_pairs
from jaxtext.analysis.documents import typicality
from jaxtext.analysis.trends import has_trends
from jaxtext.exports.topic_map import squared_distances
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.capabilities import offers
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.tables import best
from jaxtext.ops.vectors import unit_rows
from jaxtext.report.page.graph import Nodes
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.sections import Section, link_list
from jaxtext.report.page.trends import trend_section
from jaxtext.report.page.trust import trust_section, trust_table
from jaxtext.report.page.values import Json, clipped, percent, rounded
from jaxtext.report.page.words import ranked_words, search_index
from jaxtext.report.plots.bubbles import bubbles

MAX_TOPICS = 1000
_NUM_AUTHORS = 5
_WORDS_COMPARED, _LEAST_LIKENESS = 50, 0.15
_DOCS_FOR_TYPICAL, _TOPICS_FOR_TYPICAL = 10, 300
_RATIO = "times as often as expected, with its interval"

Link = tuple[int, str]


def topic_sections(fit: TopicFit) -> list[Section]:
    corpus, topic_word, share = fit.corpus, fit.topic_word, fit.topic_share
    ids, overall = np.sort(best(share, MAX_TOPICS)), share @ topic_word
    passages, circles = Passages(corpus, len(ids)), bubbles(topic_word[ids], share[ids])
    distances = squared_distances(topic_word[ids]) + 9 * np.eye(len(ids))
    nearest = dict(zip(ids.tolist(), ids[distances.argmin(1)].tolist(), strict=True))
    trust = trust_table(fit, nearest, passages.copies)
    measures, names = trust.drop(columns="cautions"), fit._topics.names.given
    nodes = Nodes(fit, ids) if offers(fit, can.HasGraph) else None
    similar, companions = _similar(topic_word, overall, ids), {} if nodes else _companions(fit)
    filled, entries = np.flatnonzero(fit._topics.kept_tokens), []

    def quoted(
        topic: int, docs: np.ndarray, scores: np.ndarray, n: int | None = None
    ) -> list[Json]:
        return [
            _document(fit, passages, doc, topic) | copies | (nodes.end(doc, topic) if nodes else {})
            for doc, copies in passages.strongest(docs, scores, n)
        ]

    for row, column in enumerate(each_column("Passages", fit.doc_topic, ids)):
        topic = int(ids[row])
        docs = filled if nodes is None else filled[np.isin(filled, nodes.reaching[topic])]
        documents, typical = quoted(topic, docs, shares := column[docs]), []
        if len(docs) > _DOCS_FOR_TYPICAL and len(ids) <= _TOPICS_FOR_TYPICAL:
            scores = typicality(shares, fit._topics.kept_tokens[docs])
            scores[best(shares, _DOCS_FOR_TYPICAL // 2)] = -np.inf
            typical = quoted(topic, docs, scores, 2)
        links = [
            *(nodes.links(topic) if nodes else []),
            *_author_links(fit, topic),
            link_list(
                "Similar topics", "topics", "how far their words agree, up to 1", similar[topic]
            ),
            link_list(
                "Found in the same documents", "topics", _RATIO, companions.get(topic, [])[:4]
            ),
        ]
        entry = {
            "id": topic,
            "name": clipped(names[topic] or ""),
            "size": rounded([share[topic]])[0],
            "measures": rounded(measures.loc[topic]),
            "cautions": list(trust.loc[topic, "cautions"].items()),
            "trust": trust.index.get_loc(topic),
            "circle": rounded(circles[row]),
            "documents": documents,
            "typical": typical,
            "links": links,
        }
        entries.append(ranked_words(corpus.vocabulary, topic_word[topic], overall) | entry)
    explorer = {
        "noun": "Topic",
        "total": len(topic_word),
        "sizeIs": "share of tokens",
        "documentsTitle": "Documents where it is strongest",
        "measures": list(measures),
        "nameable": True,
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


def _similar(topic_word: np.ndarray, overall: np.ndarray, ids: np.ndarray) -> dict[int, list[Link]]:
    """By the words that set each apart. Whole distributions would make all vague topics alike."""
    marks = np.zeros((len(ids), len(overall)), np.float32)
    for row, own in zip(marks, topic_word[ids], strict=True):
        words = best(own - overall, _WORDS_COMPARED)
        row[words] = np.sqrt((own - overall)[words].clip(0))
    marks = unit_rows(marks[:, marks.any(0)])
    likeness = marks @ marks.T - np.eye(len(ids))
    return {
        topic: [(int(ids[k]), f"{row[k]:.2f}") for k in best(row, 3) if row[k] >= _LEAST_LIKENESS]
        for topic, row in zip(ids.tolist(), likeness, strict=True)
    }


def _companions(fit: TopicFit) -> dict[int, list[Link]]:
    """For each topic, those that clearly share its documents."""
    found = defaultdict(list)
    if has_pairs(fit._topics):
        table = fit.cooccurrence()
        for row in table[(table["q_value"] < 0.1) & (table["ratio"] > 1)].itertuples():
            for topic, other in (row.topic, row.other), (row.other, row.topic):
                found[topic].append((other, f"{row.ratio:.1f} ({row.low:.1f} to {row.high:.1f})"))
    return found


def _dropped(fit: TopicFit) -> str:
    if not (share := 1 - fit._topics.kept_tokens.sum() / fit._topics.sizes(fit.corpus).sum()):
        return ""
    return f" Dropped topics hold {percent(share)} of the tokens, and shares are of the rest."


def _document(fit: TopicFit, passages: Passages, doc: int, topic: int) -> Json:
    """Each word takes the colour of its likeliest topic in this document, if that is a main one."""
    mixture = taken(fit.doc_topic, slice(doc, doc + 1))[0]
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
