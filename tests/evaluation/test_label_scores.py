import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import jaxtext as jt


def corpus_of(labels):
    return jt.Corpus.from_sentences([["x"] * len(row) for row in labels], labels=labels)


@pytest.fixture(scope="module")
def example():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    scores = rng.normal(size=(200, 3)) + 1.5 * np.eye(3)[truth]
    return pd.DataFrame(scores), truth, corpus_of(truth.reshape(20, 10).tolist())


def test_f1_and_accuracy_agree_with_scikit_learn(example):
    table, truth, corpus = example
    scores = jt.label_scores(table, corpus, shares={0: 5, 1: 4, 2: 1})
    marked, true = table.rank(ascending=False) <= [100, 80, 20], np.eye(3)[truth]
    expected = [
        metrics.accuracy_score(truth, table.idxmax(axis=1)),
        *(metrics.f1_score(true, marked, average=kind) for kind in ("macro", "micro")),
        *metrics.f1_score(true, marked, average=None),
        metrics.f1_score(truth, table.idxmax(axis=1), average="macro"),
        *metrics.f1_score(truth, table.idxmax(axis=1), average=None),
    ]
    np.testing.assert_allclose(scores["value"], expected)
    assert (scores["low"] < scores["value"]).all()
    assert (scores["value"] < scores["high"]).all()
    assert scores.loc["accuracy", "baseline"] == (truth == 0).mean()


def test_the_labels_that_a_table_names_are_the_ones_scored(example):
    table, truth, corpus = example
    plain = jt.label_scores(table, corpus, num_resamples=0)["value"]
    named = jt.label_scores(table.assign(label=truth % 2), corpus, num_resamples=0)["value"]
    assert named["accuracy"] == (truth < 2).mean()
    assert named[["predicted_f1 1", "predicted_f1 2"]].tolist() == [1, 0]
    assert named["macro_f1"] == plain["macro_f1"]


def test_interpolated_precision_agrees_with_scikit_learn(example):
    table, truth, corpus = example
    found = jt.interpolated_precision(table, corpus, num_resamples=20)["value"]
    for label in range(3):
        precision, recall, _ = metrics.precision_recall_curve(truth == label, table[label])
        expected = [precision[:-1][recall[:-1] >= r / 10 - 1e-9].max() for r in range(11)]
        np.testing.assert_allclose(found[label], expected)


def test_ties_score_the_mean_over_their_orders():
    table = pd.DataFrame({"a": [0.9, 0.5, 0.5, 0.5], "b": [0.1, 0.5, 0.5, 0.5]})
    for tied in set(itertools.permutations("abb")):
        scores = jt.label_scores(table, corpus_of([["a", *tied]]))
        assert scores.loc["f1 a", "value"] == pytest.approx((1 + 1 / 3) / 2)


def test_the_bootstrap_resamples_whole_articles():
    table = pd.DataFrame({"a": [1.0] * 100, "b": 0.0})
    accuracy = jt.label_scores(table, corpus_of([["a"] * 50, ["b"] * 50])).loc["accuracy"]
    assert accuracy[["low", "value", "high"]].tolist() == [0, 0.5, 1]


def test_unlabelled_sentences_are_left_out_and_unforeseen_labels_count_against():
    table = pd.DataFrame({"a": [0.9, 0.2, 0.6], "b": [0.1, 0.8, 0.4]})
    assert jt.label_scores(table, corpus_of([["a", None, "c"]])).loc["accuracy", "value"] == 0.5
    for labels, message in ([None] * 3, "No sentence"), ("xyz", "spell"), ("ab", "each of the 2"):
        with pytest.raises(ValueError, match=message):
            jt.label_scores(table, corpus_of([list(labels)]))


def test_both_kappas_on_a_worked_example():
    # Pairs agree in 1, 1/3, 1 and 1/3 of cases; 9 of the 12 votes are for "a".
    scores = jt.annotator_agreement([["a", "a", "a", "b"], ["a", "a", "a", "b"], list("acaa")])
    chance = (9**2 + 2**2 + 1) / 12**2
    expected = [2 / 3, (2 / 3 - chance) / (1 - chance), (2 / 3 - 1 / 3) / (1 - 1 / 3)]
    np.testing.assert_allclose(scores["value"], expected)
    with pytest.raises(ValueError, match="same sentences"):
        jt.annotator_agreement([["a"], ["a", "b"]])


def test_the_data_sets_kappas(shared_data):
    path = shared_data / "sentence_corpus" / "SentenceCorpus.zip"
    versions = [jt.read_sentences(path, subset="test", annotator=n) for n in (1, 2, 3)]
    assert jt.annotator_agreement(versions)["value"].round(2).tolist() == [0.83, 0.70, 0.78]
