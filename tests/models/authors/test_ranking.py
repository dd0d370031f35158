"""The ranking of authors, on corpora where the truth is planted."""

import numpy as np
import pytest
from scipy import special

import jaxtext as jt
from jaxtext.models.authors import ranking
from jaxtext.models.authors.queries import bylines_of
from jaxtext.models.authors.ranking import Papers, byline_matrix


def written(bylines, rng, signal=0.2, **metadata):
    """Each author has eight words of their own, in a text that is mostly noise."""
    texts = [
        np.where(
            rng.random(25) < signal,
            (8 * rng.choice(byline, 25) + rng.integers(8, size=25)) % 300,
            rng.integers(300, size=25),
        )
        for byline in bylines
    ]
    authors = [[f"A{author}" for author in byline] for byline in bylines]
    return jt.Corpus.from_tokens([list(map(str, t)) for t in texts], authors=authors, **metadata)


def learned(corpus):
    return ranking.Ranking.learn(Papers([corpus], bylines_of(corpus)[0]))


def probabilities(ranked, test):
    names = ranked.papers.names
    truth = byline_matrix(test.authors, names)[:, : len(names)].toarray()
    return special.expit(list(ranked.log_odds(test))), truth


@pytest.mark.parametrize(
    ("num_authors", "byline_size", "signal"), [(10, 1, 0.1), (40, 3, 0.4), (2000, 2, 0.3)]
)
def test_probabilities_are_calibrated(num_authors, byline_size, signal):
    rng = np.random.default_rng(0)
    bylines = [rng.choice(num_authors, byline_size, replace=False) for _ in range(700)]
    corpus = written(bylines, rng, signal)
    stated, truth = probabilities(learned(corpus[:400]), corpus[400:])
    firsts = np.arange(300), stated.argmax(1)
    for errors in (truth - stated)[firsts], (truth - stated).sum(1):
        # The 400 papers that set the curve add their own error to that of these 300.
        assert abs(errors.mean()) < 3 * errors.std() * np.sqrt(1 / 300 + 1 / 400)
    assert truth[firsts].mean() > 3 * truth.mean()


@pytest.mark.parametrize("stamp", [int, lambda year: f"{year}-03-01"], ids=["years", "dates"])
def test_times_tell_who_is_still_writing(stamp):
    # Authors 75 apart have the same words, and each writes for three years.
    rng, years = np.random.default_rng(0), np.arange(360) // 40
    bylines = (rng.integers(8, size=360) + 75 * (years // 3))[:, None]
    corpus = written(bylines, rng, 0.5, time=[stamp(2000 + year) for year in years])
    right = []
    for train in corpus[:320], corpus[:320].replace(time=None):
        stated, truth = probabilities(learned(train), corpus[320:])
        right.append(truth[np.arange(40), stated.argmax(1)].mean())
    assert right[0] > 0.9 > 0.6 > right[1]


def test_a_paper_filed_twice_does_not_vouch_for_itself():
    rng = np.random.default_rng(0)
    corpus = written(rng.integers(10, size=(160, 1)), rng, signal=0)
    stated, _ = probabilities(learned(corpus[np.tile(np.arange(80), 2)]), corpus[:80])
    assert stated.max(1).mean() < 0.5


def test_with_one_paper_each_the_text_still_decides():
    corpus = written(np.arange(30)[:, None], np.random.default_rng(0), 0.8)
    again = written(np.arange(30)[:, None], np.random.default_rng(1), 0.8)
    stated, _ = probabilities(learned(corpus), corpus._encode(again, quiet=True)[0])
    assert stated.argmax(1).tolist() == list(range(30))


@pytest.mark.parametrize("texts", [["plum"], ["plum", "plum"], ["plum", ""], ["plum", "pear"]])
def test_the_smallest_corpora_give_finite_scores(texts):
    corpus = jt.Corpus.from_texts(texts, authors=["Ann", "Bo"][: len(texts)])
    with np.errstate(all="raise", under="ignore"):
        scores = list(learned(corpus).log_odds(corpus._encode(["plum", ""])[0]))
    assert np.isfinite(scores).all()


def test_similarities_are_scikit_learns():
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    corpus = written(rng.integers(5, size=(20, 1)), rng)
    papers = Papers([corpus], bylines_of(corpus)[0])
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(corpus.counts()).toarray()
    np.testing.assert_allclose(list(papers.similarities(papers.vectors)), vectors @ vectors.T)
