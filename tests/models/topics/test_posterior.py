import itertools

import numpy as np
import pytest
from scipy import special

import jaxtext as jt
from jaxtext.inference.diagnostics import effective_size
from tests.oracles import log_dirichlet_multinomial
from tests.report import planted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]


def test_draws_scatter_round_the_fit_in_its_own_numbers():
    fit = planted.fit()  # Its means are renumbered and its states are not.
    draws = fit.posterior(18)
    assert draws.topic_word.shape == (18, *fit.topic_word.shape)
    assert set(draws.chain) == {fit.best_chain}
    assert draws.overlap.min() > 0.9
    for name in "topic_word", "doc_topic":
        values = getattr(draws, name)
        np.testing.assert_allclose(values.sum(-1), 1)
        np.testing.assert_allclose(values.mean(0), getattr(fit, name), atol=0.05)
        assert len(np.unique(values[:, 0, 0])) == 18
    np.testing.assert_array_equal(fit.posterior(3).doc_topic, draws.doc_topic[:3])
    assert (fit.posterior(1, seed=1).topic_word != draws.topic_word[0]).any()
    assert fit.posterior(5, all_chains=True).chain.tolist() == [0, 1, 0, 1, 0]
    assert set(fit.chain(1).posterior(2, all_chains=True).chain) == {1}


def test_too_many_draws_are_refused_at_once():
    with pytest.raises(MemoryError, match="ask for at most"):
        planted.fit().posterior(2 * 10**9)
    with pytest.raises(ValueError, match="num_draws"):
        planted.fit().posterior(0)


def product_moments(rows):
    """E[x_i x_j] under each row's Dirichlet."""
    totals = rows.sum(1)[:, None, None]
    pairs = rows[:, :, None] * (rows[:, None, :] + np.eye(rows.shape[1]))
    return pairs / (totals * (totals + 1))


@pytest.mark.slow
@pytest.mark.parametrize("model", [jt.LDA, jt.AuthorTopic])
def test_one_chains_draws_have_the_enumerated_moments(model):
    tokens, bylines = [list("aab"), list("bcc")], [[0], [0, 1]]
    corpus = jt.Corpus.from_tokens(tokens, authors=[["Ann"], ["Ann", "Bo"]])
    alpha, beta, words = np.full((2, 2), 0.4), np.full((2, 3), 0.3), corpus.words
    choices = [[doc] if model is jt.LDA else bylines[doc] for doc in corpus.docs]
    weights, moments = [], []
    for owners, z in itertools.product(
        itertools.product(*choices), itertools.product(range(2), repeat=6)
    ):
        weights.append(
            log_dirichlet_multinomial(owners, z, alpha) + log_dirichlet_multinomial(z, words, beta)
        )
        a, b = alpha.copy(), beta.copy()
        np.add.at(a, (owners, z), 1)
        np.add.at(b, (z, words), 1)
        theta, phi = a / a.sum(1, keepdims=True), b / b.sum(1, keepdims=True)
        squares = np.einsum("kww->kw", product_moments(b))
        pairs = np.where(np.eye(2)[..., None], squares[:, None], phi[:, None] * phi)
        second = np.einsum("dkl,klw->dw", product_moments(a), pairs)
        moments.append([theta @ phi, second])
    exact = np.tensordot(special.softmax(weights), moments, 1)

    fit = model(2, alpha=0.4, beta=0.3).fit(corpus, num_chains=1, num_sweeps=100)
    draws = fit.posterior(1200, thin=3)
    owner_word = (draws.doc_topic if model is jt.LDA else draws.author_topic) @ draws.topic_word
    for values, expected in zip((owner_word, owner_word**2), exact, strict=True):
        for series, mean in zip(values.reshape(1200, -1).T, expected.ravel(), strict=True):
            assert (
                abs(series.mean() - mean) < 4 * series.std() / effective_size(series[None]) ** 0.5
            )
