"""The report's section on topics, which are the nodes where the model has a graph."""

import warnings

import numpy as np
import pandas as pd

from jaxtext.evaluation.coherence import coherence, exclusivity
from jaxtext.exports.topic_map import squared_distances
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.capabilities import offers
from jaxtext.report.page.passages import Passages
from jaxtext.report.page.values import Json, best, clipped, percent, rounded
from jaxtext.report.page.words import ranked_words, search_index
from jaxtext.report.plots.bubbles import bubbles

MAX_TOPICS = 1000
_MAX_PERIODS = 60
_MAX_TOKENS_FOR_COHERENCE = 50_000_000
_NUM_LINKS = 5
_NUM_TRENDS = 4


def shown_topics(fit: can.HasTopics) -> np.ndarray:
    """The ids of the topics on the page: all, or the largest."""
    return np.sort(best(fit.topic_share, MAX_TOPICS))


def topic_section(fit: can.HasTopics) -> Json:
    corpus, topic_word, share = fit.corpus, fit.topic_word, fit.topic_share
    ids, overall = shown_topics(fit), share @ topic_word
    measures, passages = _measures(fit), Passages(corpus, len(ids))
    circles = bubbles(topic_word[ids], share[ids])
    nearness = 1 - squared_distances(topic_word[ids])
    np.fill_diagonal(nearness, -np.inf)
    filled = np.flatnonzero(can.kept_tokens(fit))
    entries = []
    for row, topic in enumerate(ids.tolist()):
        docs = filled[best(fit.doc_topic[filled, topic], passages.per_entry)]
        similar = [[int(ids[k]), f"{nearness[row, k]:.2f}"] for k in best(nearness[row], 3)]
        entries.append(
            ranked_words(corpus.vocabulary, topic_word[topic], overall)
            | {
                "id": topic,
                "name": _name(fit, topic),
                "size": rounded([share[topic]])[0],
                "measures": rounded(measures.iloc[topic]),
                "circle": rounded(circles[row]),
                "documents": [_document(fit, passages, doc, topic) for doc in docs],
                "links": [
                    *_graph_links(fit, topic),
                    *_author_links(fit, topic),
                    {"title": "Similar topics", "to": "topics", "rows": similar},
                ],
            }
        )
    section = {
        "key": "topics",
        "title": "Topics",
        "noun": "Topic",
        "total": len(topic_word),
        "sizeIs": "share of tokens",
        "about": "A topic is a set of words that tend to occur together. Numbers are the same in "
        "every table, plot and export." + _dropped(fit),
        "documentsTitle": "Documents where it is strongest",
        "measures": list(measures),
        "entries": entries,
        "index": search_index(corpus, topic_word, share, ids),
    }
    return section | (_trends(fit, entries) if can.has_trends(fit) else {})


def _dropped(fit: can.HasTopics) -> str:
    if not (share := 1 - can.kept_tokens(fit).sum() / fit.corpus.num_tokens):
        return ""
    return f" Dropped topics hold {percent(share)} of the tokens, and shares are of the rest."


def _measures(fit: can.HasTopics) -> pd.DataFrame:
    table = pd.DataFrame({"exclusivity": exclusivity(fit).to_numpy()})
    if fit.corpus.num_tokens <= _MAX_TOKENS_FOR_COHERENCE:
        # After a split, an unused topic's top words may all be in the other part.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            table.insert(0, "coherence", coherence(fit).to_numpy())
    if (matches := can.stability(fit)) is not None:
        table = table.assign(stability=matches["stability"], chains=matches["chains"])
        table = table.join(matches.filter(["overlap"]))
    return table


def _document(fit: can.HasTopics, passages: Passages, doc: int, topic: int) -> Json:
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


def _author_links(fit: can.HasTopics, topic: int) -> list[Json]:
    if not offers(fit, can.HasAuthorTopics):
        return []
    table = fit.topic_authors(topic, _NUM_LINKS)
    numbers = pd.Index(fit.authors).get_indexer(table["author"])
    rows = zip(numbers.tolist(), table["probability"], table["author"], strict=True)
    listed = [[number, percent(share), clipped(name)] for number, share, name in rows]
    return [{"title": "Who writes it", "to": "authors", "rows": listed}]


def _name(fit: can.HasTopics, topic: int) -> str:
    name = can.topic_names(fit).given[topic]
    if offers(fit, can.HasGraph):
        name = fit.graph.nodes.get(topic, {}).get("name", name)
    return "" if name is None else clipped(name)


def _graph_links(fit: can.HasTopics, topic: int) -> list[Json]:
    if not offers(fit, can.HasGraph) or topic not in fit.graph:
        return []
    links = []
    for title, edges in ("Parents", fit.graph.pred[topic]), ("Children", fit.graph.succ[topic]):
        chances = {int(node): edge.get("probability", 1) for node, edge in edges.items()}
        nodes = sorted(chances, key=lambda node: -chances[node])[:30]
        rows = [[node, percent(chances[node])] for node in nodes]
        links.append({"title": title, "to": "topics", "rows": rows})
    return links


def _trends(fit: can.HasTopics, entries: list[Json]) -> Json:
    """Give each entry its series, and return the time axis with the fastest movers."""
    table, ids = fit.topics_over_time(intervals=True), [entry["id"] for entry in entries]
    periods = table.index.unique("time")
    step = -(-len(periods) // _MAX_PERIODS)
    times = periods.asi8 if isinstance(periods, pd.PeriodIndex) else periods.to_numpy()
    trends = fit.trends().loc[lambda table: table.index.isin(ids)]
    for key, column in ("series", "share"), ("low", "low"), ("high", "high"):
        values = table[column].unstack().groupby(np.arange(len(periods)) // step).mean()
        for entry in entries:
            entry[key] = rounded(values[entry["id"]])
    for entry in entries:
        entry["doubt"] = trends.loc[entry["id"], "doubt"]
    rising, falling = (trends.index[trends["trend"] == way] for way in ("rising", "falling"))
    return {
        "times": rounded(times[::step], 15),
        "periods": [str(period) for period in periods[::step]],
        "rising": rising[:_NUM_TRENDS].tolist(),
        "falling": falling[::-1][:_NUM_TRENDS].tolist(),
    }
