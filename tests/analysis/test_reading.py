"""Other orders of a topic's words, its typical documents, and the topics that it occurs with."""

from dataclasses import replace

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.analysis.topics import Chain, Draw
from tests.report import planted, staged

pytestmark = pytest.mark.xdist_group("planted")


def test_each_rank_follows_its_published_definition():
    """The corpus has a, b, c, d and e in the shares 0.5, 0.2, 0.2, 0.05 and 0.05. In topic 0:

    word          a      b      c      d      e
    probability   0.40   0.30   0.15   0.11   0.04
    its quantile  1      0.8    0.6    0.4    0.2
    exclusivity   0.40   0.75   0.375  0.917  0.50     (over the sum of both topics')
    its quantile  0.4    0.8    0.2    1      0.6
    FREX          0.571  0.8    0.3    0.571  0.3      (their harmonic mean)
    lift          0.8    1.5    0.75   2.2    0.8
    relevance     -0.64  -0.56  -1.25  -1.01  -2.02    (0.6 log probability + 0.4 log lift)
    """
    from jaxtext.analysis.words import word_scores

    corpus = jt.Corpus.from_counts([[10, 4, 4, 1, 1]], list("abcde"))
    topics = np.array([[0.4, 0.3, 0.15, 0.11, 0.04], [0.6, 0.1, 0.25, 0.01, 0.04]])
    fit = staged.with_topics(planted.fit(), topics, corpus=corpus)
    np.testing.assert_allclose(word_scores(fit._topics, "frex")[0], [4 / 7, 0.8, 0.3, 4 / 7, 0.3])
    np.testing.assert_allclose(word_scores(fit._topics, "lift")[0], [0.8, 1.5, 0.75, 2.2, 0.8])
    assert "".join(fit.top_words(5, rank="relevance").loc[0]) == "badce"
    assert fit.topics(2, rank="lift")["words"][0] == "d b"
    with pytest.raises(ValueError, match="frex"):
        fit.top_words(rank="best")


def test_typical_documents_lie_where_half_of_the_topic_s_tokens_do():
    shares = np.array([0.9, 0.5, 0.45, 0.4, 0.1, 0.05])
    corpus = jt.Corpus.from_counts(np.full((6, 1), 10))
    fit = staged.with_topics(planted.fit(), np.ones((2, 1)), np.c_[shares, 1 - shares], corpus)
    assert fit.typical_documents(0, 2)[["id", "score"]].to_numpy().tolist() == [[1, 0.5], [2, 0.45]]


def with_mixtures(mixtures, rng, length=40):
    """A fit whose one draw has the tokens' true topics."""
    size, counts = mixtures.shape[1], rng.multinomial(length, mixtures)
    corpus = jt.Corpus(
        rng.integers(50, size=counts.sum()),
        length * np.arange(len(counts) + 1),
        list(map(str, range(50))),
    )
    draw = Draw(np.tile(np.arange(size), len(counts)).repeat(counts.ravel()), None)
    fit = staged.with_topics(planted.fit(), np.ones((size, 50)), mixtures, corpus)
    chain = Chain(np.ones((size, 50)), mixtures, np.ones(size), None, [draw])
    vars(fit)["_topics"] = replace(fit._topics, chains={0: chain})
    return fit


def test_shares_that_only_sum_to_one_do_not_occur_together():
    rng, alpha, held = np.random.default_rng(0), [2, 0.6, 0.3, 0.3, 0.2, 0.1], []
    for _ in range(30):
        table = with_mixtures(rng.dirichlet(alpha, 600), rng).cooccurrence()
        held.append(((table["low"] < 1) & (table["high"] > 1)).mean())
    assert abs(np.mean(held) - 0.9) < 4 * np.std(held) / len(held) ** 0.5


def test_a_planted_pair_comes_first_and_is_drawn():
    rng = np.random.default_rng(0)
    weights = rng.gamma(0.5, size=(600, 6))
    weights[:, [1, 4]] = weights[:, [1]] * rng.dirichlet([3, 3], 600)
    fit = with_mixtures(weights / weights.sum(1, keepdims=True), rng)
    first = fit.cooccurrence().iloc[0]
    assert (first["topic"], first["other"], first["low"] > 1.5, first["q_value"] < 1e-6) == (
        1,
        4,
        True,
        True,
    )
    order = [label.get_text() for label in jt.plot_cooccurrence(fit).get_xticklabels()]
    assert abs(order.index("1") - order.index("4")) == 1
    with pytest.raises(ValueError, match="4 to 1,000 topics"):
        planted.fit().cooccurrence()
