import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import jaxtext as jt
from jaxtext.sklearn import LDA, AuthorTopic, NaiveBayes, TopicModel
from tests.report import planted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]

TEXTS, LABELS = list(planted.corpus().texts), np.array(planted.corpus().labels)
COUNTS = planted.corpus().counts()
ONE_SPLIT = [(np.arange(0, 60, 2), np.arange(1, 60, 2))]


@pytest.mark.slow
def test_a_grid_search_over_counts_prefers_the_planted_number_of_topics():
    pipeline = make_pipeline(CountVectorizer(stop_words=["the", "and"]), LDA(num_sweeps=40))
    search = GridSearchCV(pipeline, {"lda__num_topics": [1, 3]}, cv=ONE_SPLIT, error_score="raise")
    assert search.fit(TEXTS).best_params_ == {"lda__num_topics": 3}
    assert search.best_estimator_.get_feature_names_out().tolist() == ["lda0", "lda1", "lda2"]
    assert search.best_estimator_[-1].components_.shape == (3, 19)


def test_topics_of_texts_feed_a_classifier_and_equal_the_librarys_own():
    topics = LDA(3, num_sweeps=40, random_state=5, corpus_options={"stop_words": ["the", "and"]})
    pipeline = make_pipeline(topics, LogisticRegression()).fit(pd.Series(TEXTS), LABELS)
    assert pickle.loads(pickle.dumps(pipeline)).score(TEXTS, LABELS) == 1
    own = jt.LDA(3).fit(planted.corpus(), num_chains=1, num_sweeps=40, seed=5)
    np.testing.assert_array_equal(topics.transform(TEXTS[:3]), own.transform(TEXTS[:3]))
    assert topics.score(TEXTS) == pytest.approx(-np.log(jt.perplexity(own, TEXTS).value))


def test_any_topic_model_can_be_wrapped_and_its_settings_searched():
    estimator = TopicModel(jt.LDA(3), num_sweeps=40)
    search = GridSearchCV(estimator, {"model__beta": [1000, 0.01]}, cv=ONE_SPLIT, refit=False)
    assert search.fit(COUNTS).best_params_ == {"model__beta": 0.01}
    assert clone(estimator).set_params(model__alpha=2).model == jt.LDA(3, alpha=2)


def test_author_topic_reads_authors_from_a_table():
    table = pd.DataFrame({"text": TEXTS, "authors": [f"{label} fan" for label in LABELS]})
    estimator = AuthorTopic(3, num_sweeps=40).fit(table)
    assert estimator.fit_.authors.tolist() == ["tools fan", "birds fan", "fruit fan"]
    unclear = pd.DataFrame({"text": "thing", "authors": ["tools fan", "birds fan"]})
    np.testing.assert_array_equal(
        estimator.transform(unclear).argmax(1), estimator.fit_.author_topic[:2].argmax(1)
    )


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.toarray().tolist(), lambda x: 1.0 * x])
@pytest.mark.parametrize("labels", [LABELS, LABELS == "fruit", np.resize(["", " a", "a"], 60)])
def test_naive_bayes_equals_scikit_learns(form, labels):
    ours, theirs = (
        NaiveBayes(5).fit(form(COUNTS), labels),
        MultinomialNB(alpha=5).fit(COUNTS, labels),
    )
    np.testing.assert_allclose(ours.predict_proba(form(COUNTS)), theirs.predict_proba(COUNTS))
    np.testing.assert_array_equal(ours.predict(form(COUNTS)), theirs.predict(COUNTS), strict=True)


@pytest.mark.parametrize("documents", [TEXTS, np.array(TEXTS), [text.split() for text in TEXTS]])
def test_naive_bayes_is_searched_on_texts_or_tokens(documents):
    grid = {"rule": ["posterior_mean", "bayesian"]}
    assert GridSearchCV(NaiveBayes(), grid, cv=2).fit(documents, LABELS).best_score_ == 1


COLUMNS = {
    "objects": lambda texts: np.array(texts, object)[:, None],
    "strings": lambda texts: np.array(texts)[:, None],
    "lists": lambda texts: [[text] for text in texts],
}


@pytest.mark.parametrize("form", COLUMNS.values(), ids=COLUMNS)
def test_a_column_of_texts_is_texts(form):
    plain, new = NaiveBayes().fit(TEXTS, LABELS), ["A wren and a robin", "Apple"]
    for estimator in plain, NaiveBayes().fit(form(TEXTS), LABELS):
        np.testing.assert_array_equal(estimator.predict_proba(form(new)), plain.predict_proba(new))
    np.testing.assert_array_equal(plain.predict(form(["1984"])), plain.predict(["1984"]))


def test_texts_pass_through_an_imputer():
    table = pd.DataFrame({"body": [np.nan, *TEXTS[1:]], "title": TEXTS}, dtype=object)

    def pipeline(*columns):
        filled = SimpleImputer(strategy="constant", fill_value=""), list(columns)
        return make_pipeline(make_column_transformer(filled), NaiveBayes())

    assert pipeline("body").fit(table[::2], LABELS[::2]).score(table[1::2], LABELS[1::2]) == 1
    with pytest.raises(ValueError, match="2 columns, with texts among them"):
        pipeline("body", "title").fit(table, LABELS)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_counts_stored_as_objects_are_counts(form):
    objects, plain = form(COUNTS.toarray().astype(object)), NaiveBayes().fit(COUNTS, LABELS)
    for estimator in plain, NaiveBayes().fit(objects, LABELS):
        np.testing.assert_array_equal(estimator.predict_proba(objects), plain.predict_proba(COUNTS))


def test_tokens_stay_tokens_in_an_array_or_alone():
    estimator = NaiveBayes().fit(np.array([["new york", "city"], ["oak", "elm"]]), ["town", "tree"])
    assert set(estimator.fit_.vocabulary) == {"new york", "city", "oak", "elm"}
    assert estimator.predict_proba([["new york"]])[0, 0] > 0.9


FAILING_BEFORE_1_7_2 = {
    "check_positive_only_tag_during_fit": "Its own code subtracts a float from integers in place."
}


# AuthorTopic is left out, as the checks give no authors.
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize(
    "estimator",
    [
        NaiveBayes(),
        pytest.param(LDA(2, num_sweeps=4), marks=pytest.mark.slow),
        pytest.param(TopicModel(jt.LDA(2), num_sweeps=4), marks=pytest.mark.slow),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks_pass(estimator):
    expected = FAILING_BEFORE_1_7_2 if Version(sklearn.__version__) < Version("1.7.2") else None
    results = check_estimator(estimator, expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        LDA().transform(TEXTS)
    with pytest.raises(ValueError, match="whole"):
        make_pipeline(TfidfVectorizer(), NaiveBayes()).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="column named 'text'"):
        LDA().fit(pd.DataFrame({"title": TEXTS, "body": TEXTS}))
    classifier = NaiveBayes().fit(COUNTS, LABELS)
    with pytest.raises(ValueError, match="expecting 19 features"):
        classifier.predict(COUNTS[:, :5])
    with pytest.raises(ValueError, match="fitted to a matrix"):
        classifier.predict(TEXTS)
    assert classifier.fit(TEXTS, LABELS).predict(["a wren"]) == ["birds"]
