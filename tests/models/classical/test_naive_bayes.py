import gzip
import json

import numpy as np
import pytest
from scipy import special, stats
from sklearn.naive_bayes import MultinomialNB

import jaxtext as jt
from jaxtext.models.classical.naive_bayes import NaiveBayes
from jaxtext.ops.classifier import RULES

TEXTS = ["apple pear apple", "pear plum", "saw drill saw nail", "nail apple", "drill"]
LABELS = ["fruit", "fruit", "tools", "tools", "tools"]


def corpus_of(texts=TEXTS, labels=LABELS):
    return jt.Corpus.from_tokens([text.split() for text in texts], labels=labels)


def test_posterior_mean_gives_scikit_learns_probabilities():
    rng = np.random.default_rng(0)
    counts, labels = rng.poisson(0.7, (60, 30)), rng.integers(4, size=60)
    fit = NaiveBayes(beta=0.3).fit(jt.Corpus.from_counts(counts[:40], labels=labels[:40]))
    peer = MultinomialNB(alpha=0.3).fit(counts[:40], labels[:40])
    new = jt.Corpus.from_counts(counts[40:])
    np.testing.assert_allclose(fit.predict_proba(new), peer.predict_proba(counts[40:]), rtol=1e-10)
    np.testing.assert_array_equal(fit.predict(new), peer.predict(counts[40:]))


@pytest.mark.slow
def test_scikit_learns_probabilities_on_20_newsgroups(shared_data):
    with gzip.open(shared_data / "20newsgroups" / "20newsgroups.jsonl.gz", "rt") as lines:
        posts = [json.loads(line) for line in lines][::6]
    corpus = jt.Corpus.from_texts(
        [post["text"] for post in posts], labels=[post["label"] for post in posts]
    )
    in_train = np.array([post["split"] == "train" for post in posts])
    train, test = corpus[in_train], corpus[~in_train]
    peer = MultinomialNB(alpha=0.1).fit(train.counts(), train.labels)
    fit = NaiveBayes(beta=0.1).fit(train)
    assert list(fit.classes) == list(peer.classes_)
    assert np.abs(fit.predict_proba(test) - peer.predict_proba(test.counts())).max() < 1e-5


def test_bayesian_rule_is_the_dirichlet_multinomial():
    fit = NaiveBayes(beta=0.5, rule="bayesian").fit(corpus_of())
    bags = np.array([[3, 0, 1, 0, 0, 2], [0, 0, 0, 7, 1, 0], [1, 0, 0, 0, 0, 0]])
    logs = [
        [stats.dirichlet_multinomial.logpmf(bag, row + 0.5, bag.sum()) for row in fit.counts]
        for bag in bags
    ]
    new = jt.Corpus.from_counts(bags, fit.vocabulary)
    expected = special.softmax(logs + np.log([0.4, 0.6]), axis=1)
    np.testing.assert_allclose(fit.predict_proba(new), expected, rtol=1e-10)


def test_zero_probabilities_go_to_the_class_with_the_fewest():
    fit = NaiveBayes(rule="maximum_likelihood").fit(corpus_of())
    chances = fit.predict_proba(["pear " + "apple " * 3, "pear saw saw", "pear saw", "apple"])
    np.testing.assert_array_equal(chances[:2], [[1, 0], [0, 1]])
    tied = np.array([[0.4 * 2 / 5, 0.6 * 2 / 7], [0.4 * 2 / 5, 0.6 * 1 / 7]])
    np.testing.assert_allclose(chances[2:], tied / tied.sum(1, keepdims=True))
    evidence = fit.evidence("pear saw apple", "fruit").set_index("word")["evidence"]
    assert evidence.to_dict() == pytest.approx(
        {"pear": np.inf, "apple": np.log(14 / 5), "saw": -np.inf}
    )


@pytest.mark.parametrize("rule", RULES)
def test_empty_documents_and_classes_never_give_nan(rule):
    fit = NaiveBayes(beta=1, rule=rule).fit(corpus_of([*TEXTS, ""], [*LABELS, "void"]))
    chances = fit.predict_proba(["", "unheard", "plum drill " * 5000])
    np.testing.assert_allclose(chances[:2], [fit.class_prior] * 2)
    np.testing.assert_allclose(chances.sum(1), 1)
    assert fit.predict([]).shape == (0,)
    assert fit.evidence("").empty
    assert not fit.evidence("plum drill", "tools", "fruit")["evidence"].isna().any()
    assert list(fit._apply(["", "saw"])["empty"]) == [True, False]


@pytest.mark.parametrize("rule", ["posterior_mean", "bayesian"])
def test_evidence_adds_up_to_the_log_odds(rule):
    fit = NaiveBayes(rule=rule).fit(corpus_of())
    text = "saw apple saw saw plum"
    table = fit.evidence(text)
    assert (table.attrs["label"], table.attrs["against"]) == ("tools", "fruit")
    assert list(table["word"]) == ["saw", "apple", "plum"]
    fruit, tools = fit.predict_log_proba(text)[0]
    assert table["evidence"].sum() + table.attrs["log_prior_odds"] == pytest.approx(tools - fruit)


def test_one_class_has_probability_one():
    fit = NaiveBayes().fit(corpus_of(labels=["all"] * 5))
    np.testing.assert_array_equal(fit.predict_proba(["saw", ""]), [[1], [1]])
    with pytest.raises(ValueError, match="two classes"):
        fit.evidence("saw")


def test_several_labels_count_for_each_and_missing_ones_warn():
    with pytest.warns(UserWarning, match="1 of 3 documents have no label"):
        fit = NaiveBayes().fit(corpus_of(["x x", "y", "z"], [["b", 7], "b", None]))
    assert list(fit.classes) == [7, "b"]
    np.testing.assert_array_equal(fit.counts, [[2, 0, 0], [2, 1, 0]])
    np.testing.assert_allclose(fit.class_prior, [1 / 3, 2 / 3])


def test_top_words_set_classes_apart():
    assert NaiveBayes().fit(corpus_of()).top_words(1)[1].to_dict() == {
        "fruit": "pear",
        "tools": "drill",
    }


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: NaiveBayes(beta=0), "beta must be a positive"),
        (lambda: NaiveBayes(rule="mean"), "rule must be one of"),
        (lambda: NaiveBayes(rule="map"), "at least 1"),
        (lambda: NaiveBayes().fit(corpus_of(labels=None)), "no labels"),
        (lambda: NaiveBayes().fit(corpus_of()).evidence(["saw", "pear"]), "one document"),
        (lambda: NaiveBayes().fit(corpus_of()).evidence("saw", "veg"), "'veg' is not a class"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.slow
def test_posterior_agrees_with_nuts():
    check = jt.check_against_nuts(NaiveBayes(beta=0.7), corpus_of(), num_nuts_draws=1000)
    assert check, check.table
