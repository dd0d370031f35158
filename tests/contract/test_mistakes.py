"""Mistakes that every model must name. The stored runs serve, so nothing is compiled."""

import numpy as np
import pytest

import jaxtext as jt
from tests.report.saved import every_model, fitted


@every_model
def test_a_model_asked_for_a_result_says_to_fit_first(name):
    fit = fitted(name)
    results = {member for member in dir(fit) if member[0] != "_"} - set(dir(fit.model))
    assert "save" in results
    for member in results:
        assert not hasattr(fit.model, member)
        with pytest.raises(AttributeError, match=f"no '{member}'.* call fit first"):
            getattr(fit.model, member)


def test_a_bug_in_a_models_property_is_not_blamed_on_the_user(monkeypatch):
    monkeypatch.setattr(jt.LDA, "size", property(lambda _: None.ours), raising=False)
    with pytest.raises(AttributeError, match="ours"):
        _ = jt.LDA(2).size


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("lda-numba", "transform"),
        ("lda-numba", "document_topics"),
        ("author-topic-numba", "transform"),
        ("naive-bayes", "predict"),
        ("lsa", "transform"),
        ("hlda", "paths"),
        ("graph-lda", "update"),
    ],
)
def test_counts_without_a_vocabulary_are_refused_by_a_fit_with_words(name, method):
    fit = fitted(name)
    for options in {}, {"max_words": 3}:
        with pytest.raises(ValueError, match=r"from_counts\(matrix, fit.vocabulary\)"):
            getattr(fit, method)(jt.Corpus.from_counts(fit.corpus.counts(), **options))


def test_numbered_words_match_only_numbered_words():
    counts, labels = np.array([[3, 0, 1], [0, 4, 1]]), ["fruit", "tools"]
    fit = jt.NaiveBayes().fit(jt.Corpus.from_counts(counts, labels=labels))
    assert list(fit.predict(jt.Corpus.from_counts(counts[:, :2]))) == labels
    named = jt.Corpus.from_counts(counts, ["apple", "saw", "2"], labels=labels)
    for documents in ["2 apples and pears"], jt.Corpus.from_texts(["a saw"]), named:
        with pytest.raises(ValueError, match="only by number"):
            fit.predict(documents)
    with pytest.raises(ValueError, match="no vocabulary"):
        jt.NaiveBayes().fit(named).predict(fit.corpus)
