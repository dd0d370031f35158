"""Every probabilistic model has a NumPyro program, and every such fit simulates."""

import jax
import numpy as np
import numpyro
import pytest
from numpyro.infer import Predictive
from numpyro.infer.util import log_density

import jaxtext as jt
from experiments.cuda.exactness import MODELS, toy_corpus
from tests.contract.test_contract import CASES
from tests.contract.write_saved_runs import SAVED

PROGRAMS = MODELS | {"NaiveBayes": jt.NaiveBayes(1.0)}


def test_only_lsa_has_no_program():
    kinds = {type(case.model()) for case in CASES.values()}
    assert kinds - {type(model) for model in PROGRAMS.values()} == {jt.LSA}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_has_a_density_and_draws_words_on_request(name):
    """Traced only: the NUTS checks run them."""
    corpus = toy_corpus(PROGRAMS[name])
    program = PROGRAMS[name].program(corpus)

    def draws(key):
        sites = Predictive(program, num_samples=1)(key, observed=False)
        first = {site: value[0] for site, value in sites.items() if site != "words"}
        return sites["words"], log_density(program, (), {}, first)[0]

    words, density = jax.eval_shape(draws, jax.random.key(0))
    assert (words.shape[0], words.dtype.kind, density.shape) == (1, "i", ())
    with pytest.raises(TypeError, match="Corpus"):
        PROGRAMS[name].program(["not a corpus"])


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_renders(name):
    model = PROGRAMS[name]
    assert "->" in numpyro.render_model(model.program(toy_corpus(model))).source


@pytest.mark.parametrize("name", [name for name in CASES if name != "lsa"])
def test_a_simulated_corpus_has_the_same_documents_and_other_words(name):
    fit = jt.load(min(SAVED.glob(f"*/{name}.jaxtext")))
    corpus, simulated = fit.corpus, fit.simulate(seed=3)
    for kept in "offsets", "vocabulary", "ids", "authors", "time":
        np.testing.assert_equal(getattr(simulated, kept), getattr(corpus, kept))
    assert simulated.texts is None
    np.testing.assert_array_equal(fit.simulate(seed=3).words, simulated.words)
    assert not np.array_equal(fit.simulate(seed=4).words, simulated.words)
    with pytest.raises(ValueError, match="seed"):
        fit.simulate(seed=-1)


def expected_words(fit):
    """Documents x words: the probability of one more token, averaged over the saved draws."""
    corpus = fit.corpus
    if isinstance(fit, jt.NaiveBayesFit):
        members = [np.isin(fit.classes, labels) for labels in corpus.labels]
        return (members / np.sum(members, 1, keepdims=True)) @ fit.class_word
    sites = [fit.model._program_statistics(corpus, draw) for draw in fit._pooled_draws()]
    if "doc_word" in sites[0]:
        return np.mean([site["doc_word"] for site in sites], 0)
    author_word = np.mean([site["author_word"] for site in sites], 0)
    return np.array([author_word[np.isin(fit.authors, names)].mean(0) for names in corpus.authors])


@pytest.mark.parametrize("name", ["lda-numba", "author-topic-jax", "author-model", "naive-bayes"])
def test_simulated_words_have_the_posterior_predictive_mean(name):
    fit, size = jt.load(SAVED / "format-1" / f"{name}.jaxtext"), 500
    counts = np.array([fit.simulate(seed).counts().toarray() for seed in range(size)])
    lengths, chances = fit.corpus.lengths[:, None], expected_words(fit)
    # A rare word may never have come up, but its variance is at least the binomial's.
    variance = np.maximum(counts.var(0), lengths * chances * (1 - chances))
    assert (np.abs(counts.mean(0) - lengths * chances) <= 4.5 * np.sqrt(variance / size)).all()
