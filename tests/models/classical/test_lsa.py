import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import jaxtext as jt
from jaxtext.models.classical.lsa import LSA, WEIGHTINGS

TEXTS = [
    "car engine wheel",
    "automobile engine wheel",
    "automobile road wheel",
    "apple pear fruit",
    "pear plum fruit",
    "",
]


def random_counts(shape):
    rng = np.random.default_rng(0)
    return rng.poisson(rng.gamma(0.3, 1, (shape[0], 4)) @ rng.gamma(0.3, 1, (4, shape[1])))


def dense_weighting(counts, weighting):
    if weighting == "counts":
        return counts
    if weighting == "tfidf":
        return TfidfTransformer().fit_transform(counts).toarray()
    shares = counts / counts.sum(0).clip(1)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(0)
    matrix = np.log1p(counts) * (1 - entropy / np.log(len(counts) + 1))
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-300)


@pytest.mark.parametrize("shape", [(30, 12), (12, 30), (510, 520)])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_vectors_are_those_of_the_dense_svd(shape, weighting):
    counts = random_counts(shape)
    fit = LSA(3, weighting=weighting).fit(jt.Corpus.from_counts(counts))
    left, values, right = np.linalg.svd(dense_weighting(counts, weighting), full_matrices=False)
    signs = np.sign(right[np.arange(3), np.abs(right[:3]).argmax(1)])
    np.testing.assert_allclose(fit.singular_values, values[:3])
    np.testing.assert_allclose(fit.doc_vectors, left[:, :3] * values[:3] * signs, atol=1e-8)
    np.testing.assert_allclose(fit.word_vectors, right[:3].T * values[:3] * signs, atol=1e-8)
    np.testing.assert_allclose(fit.transform(fit.corpus[[5, 2]]), fit.doc_vectors[[5, 2]])


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize("num_components", [3, 9])
def test_rank_two_matrix_with_a_zero_row(copies, num_components):
    counts = np.array([[2, 1, 0, 0], [0, 0, 0, 0], [0, 1, 3, 1], [2, 2, 3, 1]])
    corpus = jt.Corpus.from_counts(sparse.csr_array(np.tile(counts, (copies, copies))))
    with pytest.warns(UserWarning, match="rank 2"):
        fit = LSA(num_components).fit(corpus)
    assert fit.doc_vectors.shape == fit.word_vectors.shape == (4 * copies, num_components)
    assert not fit.doc_vectors[1].any()
    assert not fit.doc_vectors[:, 2:].any()
    assert (fit.components[:2].max(1) > -fit.components[:2].min(1)).all()


def test_search_finds_documents_without_the_query_word():
    fit = LSA(2).fit(jt.Corpus.from_texts(TEXTS, ids=list("abcdef")))
    found = fit.search("Car", n=10)
    assert list(found.columns) == ["id", "score", "text"]
    assert set(found["id"][:3]) == set("abc")
    np.testing.assert_allclose(found["score"], [1, 1, 1, 0, 0], atol=1e-9)
    with pytest.raises(ValueError, match="vocabulary"):
        fit.search("zebra")


def test_neighbours_share_contexts():
    fit = LSA(2).fit(jt.Corpus.from_texts(TEXTS))
    assert set(fit.neighbours("Apple", 3)["word"]) == {"pear", "plum", "fruit"}
    with pytest.raises(ValueError, match="give one"):
        fit.neighbours("apple pear")


def test_unknown_words_lie_at_the_origin():
    table = LSA(2).fit(jt.Corpus.from_texts(TEXTS))._apply(["zebra", "plum"])
    assert list(table["empty"]) == [True, False]
    assert list(table[["component_0", "component_1"]].any(axis=1)) == [False, True]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="num_components"):
        LSA(0)
    with pytest.raises(ValueError, match="'log-entropy'"):
        LSA(weighting="bm25")
