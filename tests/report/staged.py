"""Fits that hold what a reader of the report meets, made without sampling them."""

import dataclasses
import functools
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd

import jaxtext as jt
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.topics import Chain, Topics
from jaxtext.models.core.base import Fit
from jaxtext.models.core.topic_fit import TopicFit
from tests.report import planted

CODES = ["ax", "g9v", "b8f", "a86", "1d9", "bhj", "qq"]
PATHS = 4 * [(0, 1 + leaf % 9, leaf) for leaf in range(10, 40)] + 3 * [(0, 5, 10)] + [(0, 6, 11)]


@functools.cache
def messy():
    """The planted fit, with its birds turned into debris, long texts, reposts and covariates."""
    corpus = planted.corpus()
    spelling = dict(zip([*planted.THEMES["birds"], "thing"], CODES, strict=True))
    spelling |= {"melon": "x-ray", "quince": "c++"}
    corpus = corpus[np.r_[0, 0, 0, 3:60]]
    vocabulary = [spelling.get(word, word) for word in corpus.vocabulary]
    words = np.array(vocabulary)[corpus.words].reshape(60, -1)
    texts = [f"{' '.join(row)}. Zoë's café. {'And so on. ' * 60}Finis." for row in words]
    texts = [
        t if label == "tools" else t[: t.index(".")]
        for t, label in zip(texts, corpus.labels, strict=True)
    ]
    corpus = dataclasses.replace(
        corpus, vocabulary=vocabulary, texts=texts, ids=planted.corpus().ids
    )
    corpus = corpus.replace(covariates={"shop": ["=iron"] * 30 + ["green"] * 30})
    fit = planted.fit()
    means = fit._run.means | {"doc_topic": fit._run.means["doc_topic"].copy()}
    means["doc_topic"][:, :3] = np.eye(3)[planted.topic_of("tools")]
    return dataclasses.replace(fit, corpus=corpus, _run=dataclasses.replace(fit._run, means=means))


class Prolific(Fit):
    """Ann has 30 papers, which are not in the order of their years, and Bo shares three."""

    _result_record = _overview = _apply = None
    authors = np.array(["Ann", "Bo"])

    @classmethod
    def make(cls):
        years = [1980 + 7 * row % 30 for row in range(30)]
        texts = [f"7\nApples of\nthe year {year}\nAnn and Bo\napple pear" for year in years]
        bylines = [["Ann", "Bo"] if row < 3 else ["Ann"] for row in range(30)]
        return cls(jt.AuthorModel(), jt.Corpus.from_texts(texts, authors=bylines, time=years))

    @property
    def _authors(self):
        even = np.full((1, self.corpus.num_words), 1 / self.corpus.num_words)
        return SimpleNamespace(distributions=lambda authors: even)


def climbing():
    """Several chains whose log joint still rises."""
    run = planted.fit()._run
    trace = run.traces["log_joint"]
    traces = run.traces | {"log_joint": trace + 50 * np.arange(trace.shape[1])}
    return dataclasses.replace(planted.fit(), _run=dataclasses.replace(run, traces=traces))


class FortyNodes(TopicFit):
    """A root, 9 children and 30 leaves. Leaf 10 has a second parent, and leaf 11 a weak one."""

    _mixtures = _simulate = None

    @functools.cached_property
    def _topics(self):
        # Documents off a node's paths have the larger share of it, and must still not be shown.
        doc_topic = np.array([[1 if node in path else 2 for node in range(40)] for path in PATHS])
        chain = Chain(np.eye(40) + 0.001, doc_topic, doc_topic.sum(0))
        return Topics(corpus=self.corpus, chains={0: chain}, curation=Curation.plain(0, 40))

    def _what_recurs(self):
        return ""

    @classmethod
    def make(cls):
        rng = np.random.default_rng(0)
        tokens = [[f"word{n}" for n in rng.permutation(40)] for _ in PATHS]
        return cls(jt.GraphLDA(), jt.Corpus.from_tokens(tokens), planted.fit()._run)

    @functools.cached_property
    def graph(self):
        graph = nx.DiGraph()
        for row in self._all_edges().itertuples():
            graph.add_edge(
                row.parent, row.child, documents=row.documents, supported=row.documents > 1
            )
        return graph

    def _all_edges(self):
        steps = [step for path in PATHS for step in nx.utils.pairwise(path)]
        counts = pd.DataFrame(steps, columns=["parent", "child"]).value_counts()
        return counts.rename("documents").reset_index().assign(probability=1.0)

    def edges(self):
        return self._all_edges().query("documents > 1")

    def paths(self):
        return pd.DataFrame({"path": PATHS})


def with_topics(fit, topic_word, doc_topic=None, corpus=None):
    """A fit that hands over these arrays, from one chain."""
    fit, size = dataclasses.replace(fit, corpus=corpus or fit.corpus), len(topic_word)
    chains = {0: Chain(topic_word, doc_topic, np.ones(size))}
    vars(fit)["_topics"] = Topics(
        corpus=fit.corpus, chains=chains, curation=Curation.plain(0, size)
    )
    return fit
