import itertools

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

import jaxtext as jt
from jaxtext.evaluation.coherence import coherence, exclusivity
from tests.report.saved import fitted
from tests.report.staged import with_topics

WORDS = [f"w{number}" for number in range(30)]
TOPICS = [WORDS[:5], WORDS[12:7:-1], WORDS[::6]]


def texts(repeats):
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(3, 33)
    return [
        rng.choice(WORDS, rng.integers(1, 25), repeats, weights / weights.sum()).tolist()
        for _ in range(60)
    ]


@pytest.mark.parametrize(
    ("measure", "theirs", "repeats", "window"),
    # gensim forgets a word when one of two copies leaves its window, so NPMI gets no repeats.
    [("npmi", "c_npmi", False, 10), ("npmi", "c_npmi", False, 2), ("umass", "u_mass", True, 10)],
)
def test_coherence_equals_gensims(measure, theirs, repeats, window):
    documents = texts(repeats)
    oracle = CoherenceModel(
        topics=TOPICS,
        texts=documents,
        dictionary=Dictionary(documents),
        coherence=theirs,
        window_size=window,
        processes=1,
    )
    ours = coherence(TOPICS, jt.Corpus.from_tokens(documents), measure=measure, window=window)
    np.testing.assert_allclose(ours, oracle.get_coherence_per_topic(), rtol=1e-9)


@pytest.mark.parametrize("window", [3, 10, 100])
def test_npmi_counts_each_window_once_where_words_repeat(window):
    documents = texts(repeats=True)
    windows = [
        set(text[start : start + window])
        for text in documents
        for start in range(max(len(text) - window + 1, 1))
    ]

    def share(*words):
        return np.mean([held.issuperset(words) for held in windows])

    def npmi(a, b):
        joint = share(a, b) + 1e-12
        return np.log(joint / share(a) / share(b)) / -np.log(joint)

    expected = [np.mean([npmi(*pair) for pair in itertools.combinations(t, 2)]) for t in TOPICS]
    ours = coherence(TOPICS, jt.Corpus.from_tokens([[], *documents, []]), window=window)
    np.testing.assert_allclose(ours, expected, rtol=1e-9)


@pytest.mark.parametrize(("measure", "lowest", "best"), [("npmi", -1, 1), ("umass", -27.631, 0)])
def test_a_top_word_missing_from_the_reference_gets_a_defined_score(measure, lowest, best):
    reference = jt.Corpus.from_tokens([["cat", "dog"], ["dog", "cat"]])
    with pytest.warns(UserWarning, match="lacks 2 .* 'yak'"):
        scores = coherence(
            [["cat", "dog"], ["yak", "cat"], ["cat", "emu"]], reference, measure=measure
        )
    np.testing.assert_allclose(scores, [best, lowest, lowest], atol=1e-3)
    with pytest.warns(UserWarning, match="lacks 2"):
        assert coherence([["yak", "emu"]], reference, measure=measure)[0] < -0.99


def test_a_fit_is_scored_on_its_own_corpus_or_on_texts():
    documents = ["apple pear plum", "apple pear", "saw nail", "nail saw drill"]
    fit = jt.NaiveBayes().fit(jt.Corpus.from_texts(documents, labels=list("aabb"), min_count=1))
    scores = coherence(fit, n=2)
    assert scores.to_dict() == pytest.approx({"a": 1, "b": 1})
    assert (coherence(fit, ["Apple, saw", "pear nail"], n=2) < -0.9).all()


def test_exclusivity_is_a_topics_share_of_its_top_words():
    fit = with_topics(fitted("lda-numba"), np.array([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]))
    scores = exclusivity(fit, n=2)
    np.testing.assert_allclose(scores, [(5 / 6 + 3 / 4) / 2, (8 / 10 + 1 / 6) / 2])
    assert scores.index.name == "topic"


def test_bad_arguments_are_named():
    corpus = jt.Corpus.from_tokens(TOPICS)
    with pytest.raises(ValueError, match="measure"):
        coherence(TOPICS, corpus, measure="c_v")
    with pytest.raises(ValueError, match="equally long"):
        coherence([["a", "b"], ["c"]], corpus)
    with pytest.raises(TypeError, match="Corpus"):
        coherence(TOPICS)
    with pytest.raises(TypeError, match="topics"):
        exclusivity(corpus)


def test_a_model_must_be_fitted_first():
    with pytest.raises(TypeError, match=r"model\.fit"):
        jt.coherence(jt.LDA(2))
