import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxtext.corpus.corpus import Corpus

FORMS = [
    np.asarray,
    np.ndarray.tolist,
    pd.DataFrame,
    sparse.csr_array,
    sparse.csc_matrix,
    sparse.coo_array,
]


@pytest.mark.parametrize("form", FORMS)
def test_whole_floats_are_counts(form):
    counts = np.array([[2.0, 0, 1, 0], [0, 0, 0, 0], [0, 3, 1, 0]])
    corpus = Corpus.from_counts(form(counts))
    np.testing.assert_array_equal(corpus.counts().toarray(), counts)
    np.testing.assert_array_equal(corpus.words, Corpus.from_counts(counts).words)
    assert corpus.counts().dtype == np.int32


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [0.4, -1, np.nan, np.inf])
def test_other_values_are_named_with_their_position(form, value):
    with pytest.raises(ValueError, match=f"row 1, column 2 is {value}"):
        Corpus.from_counts(form(np.array([[2.0, 0, 0], [0, 1, value]])))


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_huge_counts_are_refused_before_any_allocation():
    def refused():
        with pytest.raises(ValueError, match="2,147,483,650 tokens, over the limit"):
            Corpus.from_counts(np.full((1, 2), 2**30 + 1, np.int32))

    assert peak_bytes(refused) < 1e6


@pytest.mark.slow
def test_a_count_beyond_float32_is_exact():
    assert Corpus.from_counts([[2**24 + 1]]).counts()[0, 0] == 2**24 + 1


def test_sparse_counts_are_never_made_dense():
    matrix = sparse.eye_array(5000, format="csc")
    assert peak_bytes(lambda: Corpus.from_counts(matrix)) < 5000 * 5000 / 5


def test_tokens_are_shuffled_alike_in_any_batch():
    counts = np.random.default_rng(0).integers(1, 4, (200, 30))
    corpus = Corpus.from_counts(counts)
    np.testing.assert_array_equal(Corpus.from_counts(counts[[7]]).words, corpus[7].words)
    # The first word of a shuffled document is uniform: mean 14.5, standard error 8.7 / sqrt(200).
    assert abs(corpus.words[corpus.offsets[:-1]].mean() - 14.5) < 4 * 0.62


def test_gensim_bags_and_dictionary():
    corpora = pytest.importorskip("gensim.corpora")
    documents = [["pear", "fig", "pear"], [], ["fig", "apple"]]
    dictionary = corpora.Dictionary(documents)
    corpus = Corpus.from_counts(map(dictionary.doc2bow, documents), dictionary)
    assert corpus.vocabulary == ("fig", "pear", "apple")
    assert corpus.counts().toarray().tolist() == [[1, 2, 0], [0, 0, 0], [1, 0, 1]]


def test_scikit_learn_vectorizer():
    vectorizer = pytest.importorskip("sklearn.feature_extraction.text").CountVectorizer()
    matrix = vectorizer.fit_transform(["pear fig pear", "apple"])
    for names in (vectorizer, vectorizer.get_feature_names_out(), vectorizer.vocabulary_):
        corpus = Corpus.from_counts(matrix, names)
        assert corpus.vocabulary == ("apple", "fig", "pear")
        assert (corpus.counts() != matrix).nnz == 0


def test_counts_are_pruned_only_on_request():
    corpus = Corpus.from_counts(
        [[5, 1, 2]], ["The", "emu", "cat"], stop_words="english", min_count=2
    )
    assert corpus.vocabulary == ("cat",)


@pytest.mark.parametrize(
    ("matrix", "vocabulary", "message"),
    [
        (np.ones((2, 3)), ["a", "b"], "transpose"),
        (np.ones((1, 2)), ["a", "a"], "'a' more than once"),
        (np.ones(3), None, "documents x words"),
        ([[(5, 1)]], ["a"], "word id 5"),
        ([["cat"]], None, "from_tokens"),
    ],
)
def test_mistakes_are_named(matrix, vocabulary, message):
    with pytest.raises(ValueError, match=message):
        Corpus.from_counts(matrix, vocabulary)
