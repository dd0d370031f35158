"""Each sentence sampler against the enumerated posterior.

Chains that start together must reach it. Those that start from it must move and yet preserve it,
which takes few sweeps to test, and is all that can be asked under priors of 0.001.
"""

import numpy as np
import pytest
from scipy import special, stats

from jaxtext.inference import jitted
from jaxtext.models.roles.tagger.crf import clamped, label_marginals
from jaxtext.ops.cuda import checks
from jaxtext.ops.sums import plan_sums
from jaxtext.samplers.roles import (
    dmr,
    label_chain,
    multicorpus,
    role_tokens,
    sent_lda_sentences,
    sent_lda_words,
)
from jaxtext.samplers.roles.groups import Groups
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers.toys import FEW_SWEEPS

CHAINS = 4000
SLOW = pytest.mark.slow, pytest.mark.many_draws
each_start = pytest.mark.parametrize(
    "start", ["posterior", *(pytest.param(name, marks=SLOW) for name in ("together", "tiny"))]
)


@pytest.fixture
def token_sweep(request):
    with on_gpu(request.param == "fused"):
        yield


def each_token_sweep(quick, slow):
    sweeps = [quick, pytest.param(slow, marks=SLOW)]
    return pytest.mark.parametrize("token_sweep", sweeps, indirect=True)


def priors(start, *shapes):
    """Lopsided tables, which expose swapped axes; if tiny, all but a few cells are about 0.001."""
    rng = np.random.default_rng(0)
    tables = [rng.uniform(0.3, 1.6, shape) for shape in shapes]
    if start == "tiny":
        tables = [np.where(np.arange(len(t))[:, None] == 1, t, 0.001 * t) for t in tables]
    return [table.astype(np.float32) for table in tables]


def check(kernel, data, states, exact, start, sweeps, others=lambda rows, rng: {}):
    rng = np.random.default_rng(1)
    rows = (
        rng.choice(len(states), CHAINS, p=exact) if start != "together" else np.zeros(CHAINS, int)
    )
    first = {"assignments": states[rows].astype(np.uint8)} | others(rows, rng)
    sweeps = FEW_SWEEPS if start == "posterior" else sweeps
    last = jitted.run_sweeps(kernel, first, jitted.chain_keys(0, CHAINS), data, 0, sweeps)
    draws = np.asarray(last["assignments"])
    assert (draws != states[rows]).any(1).mean() > 0.03
    assert chi_square_p_value(draws, states, exact) > 1e-3, "not the posterior"
    return last


def token_layout(sentences, words, domains=None, num_topics=0):
    """Words of three tokens are drawn; the rest are collapsed, in two lanes of unequal length."""
    layout = role_tokens.lay_out(
        sentences,
        words,
        0 * words if domains is None else domains,
        shape=(sentences.max() + 1, words.max() + 2),
        num_domains=1 if domains is None else 2,
        num_labels=2,
        num_topics=num_topics,
        num_lanes=2,
        frequent=3,
    )
    assert (layout.rare < 0).any()
    assert (layout.segments is not None) == checks.supported()
    return layout


SENTENCES, WORDS = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, 1, 1, 0, 2, 3, 0, 2])


@each_start
@each_token_sweep("fused", "plain")
def test_sent_lda_w(start, token_sweep):
    members = np.array([0, 1, 0])
    word_prior, group_prior = priors(start, (5, 2), (2, 2))

    def log_joint(z):
        labels = log_dirichlet_multinomial(members[SENTENCES], z, group_prior)
        return labels + log_dirichlet_multinomial(z, WORDS, word_prior.T)

    layout = token_layout(SENTENCES, WORDS)
    data = sent_lda_words.Data(layout, word_prior, Groups(group_prior, members))
    check(sent_lda_words.KERNEL, data, *enumerate_posterior(log_joint, [range(2)] * 8), start, 40)


@each_start
@pytest.mark.parametrize(
    "members",
    [np.array([0, 1, 0, 1, 1]), pytest.param(None, marks=SLOW)],
    ids=["shared", "own"],
)
def test_sent_lda_s(start, members):
    texts = [[0, 1, 1], [0, 0, 2], [2, 3, 3, 4], [], [5]]
    words = np.concatenate(texts).astype(np.int32)
    sentences = np.repeat(range(5), list(map(len, texts)))
    groups = np.arange(5) if members is None else members
    word_prior, group_prior = priors(start, (6, 3), (groups.max() + 1, 3))

    def log_joint(z):
        labels = log_dirichlet_multinomial(groups, z, group_prior)
        return labels + log_dirichlet_multinomial(z[sentences], words, word_prior.T)

    layout = sent_lda_sentences.lay_out(sentences, words, shape=(5, 6), num_lanes=3, frequent=3)
    assert (layout.sizes > 0).sum(1).max() > 1  # so that the Metropolis test has work to do
    data = sent_lda_sentences.Data(layout, word_prior, Groups(group_prior, members))
    states, exact = enumerate_posterior(log_joint, [range(3)] * 5)
    check(sent_lda_sentences.KERNEL, data, states, exact, start, 40)


def draw_from_rows(weights, rng):
    return (weights.cumsum(1) < rng.random((len(weights), 1)) * weights.sum(1)[:, None]).sum(1)


def assert_mean(draws, exact):
    assert (np.abs(draws.mean(0) - exact) < 4 * stats.sem(draws)).all()


@each_start
@each_token_sweep("plain", "fused")
def test_multicorpus_lda_with_a_and_b(start, token_sweep):
    check_multicorpus_lda(start)


@pytest.mark.parametrize("token_sweep", ["plain"], indirect=True)
def test_a_doubled_topic_alpha_is_noticed(token_sweep):
    check_multicorpus_lda("posterior", mostly_topical=True)
    with pytest.raises(AssertionError, match="not the posterior"):
        check_multicorpus_lda("posterior", mostly_topical=True, fault=2)


def check_multicorpus_lda(start, mostly_topical=False, fault=1):
    sentences, words = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 1, 0, 0, 1, 2])
    docs = np.array([0, 0, 1])  # each document is a domain
    word_prior, group_prior, doc_prior = priors(start, (4, 6), (3, 2), (2, 2))
    if mostly_topical:  # The labels then expect a word that never occurs.
        word_prior[3, :2], doc_prior = 1000, doc_prior / 2
    a, b = np.exp(np.mgrid[-9:3:240j, -1:6:140j].reshape(2, -1))
    hyperprior = stats.gamma.pdf(a, 1) * stats.gamma.pdf(b, 5, scale=15) * a * b
    lengths, cache = np.bincount(sentences), {}

    def switch_weights(z):
        topical = tuple(np.bincount(sentences, z >= 2))
        if topical not in cache:
            pairs = zip(topical, lengths, strict=True)
            logs = sum(special.betaln(a + k, b + n - k) - special.betaln(a, b) for k, n in pairs)
            cache[topical] = hyperprior * np.exp(logs), (hyperprior * np.exp(logs)).sum()
        return cache[topical]

    def log_joint(z):
        x, owners = z >= 2, docs[sentences]
        return (
            log_dirichlet_multinomial(sentences[~x], z[~x], group_prior)
            + log_dirichlet_multinomial(owners[x], z[x] - 2, doc_prior)
            + log_dirichlet_multinomial(z + 2 * owners * x, words, word_prior.T)
            + np.log(switch_weights(z)[1])
        )

    states, exact = enumerate_posterior(log_joint, [range(4)] * 6)

    def switch_priors(rows, rng):
        cells, distinct = np.empty(len(rows), int), np.unique(rows)
        for row in distinct:
            weights, total = switch_weights(states[row])
            cells[rows == row] = rng.choice(len(a), (rows == row).sum(), p=weights / total)
        return {"switch_prior": np.c_[a[cells], b[cells]].astype(np.float32)}

    layout = token_layout(sentences, words, docs[sentences], num_topics=2)
    longer = np.array([3, 2, 1], np.int32)
    data = multicorpus.Data(
        layout, word_prior, Groups(group_prior, None), docs, fault * doc_prior, longer
    )
    last = check(multicorpus.KERNEL, data, states, exact, start, 30, switch_priors)
    means = {key: weights @ np.c_[a, b] / total for key, (weights, total) in cache.items()}
    expected = exact @ [means[tuple(np.bincount(sentences, z >= 2))] for z in states]
    assert_mean(np.asarray(last["switch_prior"]), expected)


FEATURES = np.array([[1, 0.0], [1, 1.0], [1, -1.5]], np.float32)


def dmr_data(word_prior, alpha, exact=True):
    whitener = dmr.whitener(FEATURES, np.bincount(SENTENCES), 1.0)
    scalars = np.float32(alpha), np.float32(1)
    return dmr.Data(token_layout(SENTENCES, WORDS), word_prior, FEATURES, *scalars, whitener, exact)


@each_start
def test_dmr_with_its_coefficients(start):
    check_dmr(start, alpha=3.0)


def test_a_doubled_dmr_alpha_is_noticed():
    check_dmr("posterior", alpha=1.5)
    with pytest.raises(AssertionError, match="not the posterior"):
        check_dmr("posterior", alpha=1.5, fault=2)


def check_dmr(start, alpha, fault=1):
    (word_prior,) = priors(start, (5, 2))
    # With two labels only the difference of their coefficients matters; its variance is 2.
    grid = np.mgrid[-6:6:49j, -6:6:49j].reshape(2, -1).T
    prior = alpha * special.expit((grid @ FEATURES.T)[..., None] * [-1, 1])

    def grid_weights(z):
        counts = np.stack([np.bincount(SENTENCES, z == label) for label in (0, 1)], 1)
        logs = (special.gammaln(prior + counts) - special.gammaln(prior)).sum((1, 2))
        return np.exp(logs - (grid**2).sum(1) / 4)

    def log_joint(z):
        return np.log(grid_weights(z).sum()) + log_dirichlet_multinomial(z, WORDS, word_prior.T)

    states, exact = enumerate_posterior(log_joint, [range(2)] * 8)
    weights = np.array([grid_weights(z) for z in states])

    def coefficients(rows, rng):
        half = grid[draw_from_rows(weights[rows], rng)][..., None] * [-0.5, 0.5]
        common = rng.normal(0, 0.5**0.5, (len(rows), 2, 1))
        return {"coefficients": (half + common).astype(np.float32)}

    data = dmr_data(word_prior, fault * alpha)
    last = check(
        dmr.KERNEL, data, states, exact, start, 21 if start == "tiny" else 81, coefficients
    )
    differences = np.diff(last["coefficients"])[..., 0]
    for power in 1, 2:
        assert_mean(differences**power, exact / weights.sum(1) @ weights @ grid**power)


def test_optax_finds_the_mode_of_the_coefficients():
    from scipy.optimize import minimize

    counts = np.array([[3, 0], [1, 2], [2, 0]])

    def loss(flat):
        prior = 3 * special.softmax(FEATURES @ flat.reshape(2, 2), axis=1)
        return (flat**2).sum() / 2 - (
            special.gammaln(prior + counts) - special.gammaln(prior)
        ).sum()

    data = dmr_data(*priors("posterior", (5, 2)), 3.0, exact=False)
    found = dmr.maximise(np.zeros((2, 2), np.float32), counts, data, 100)
    np.testing.assert_allclose(np.ravel(found), minimize(loss, np.zeros(4)).x, atol=1e-3)


def test_a_batch_of_sentences_shares_no_rare_word():
    rng = np.random.default_rng(0)
    sentences, words = np.sort(rng.integers(0, 300, 3000)), rng.zipf(1.4, 3000) % 400
    layout = sent_lda_sentences.lay_out(
        sentences, words, shape=(300, 400), num_lanes=8, frequent=32
    )
    assert sorted(layout.members[layout.members >= 0]) == list(range(300))
    assert (layout.rare_lanes >= 0).sum() == (np.bincount(words)[words] < 32).sum()
    for lanes, rare in zip(layout.rare_lanes, layout.rare_words, strict=True):
        pairs = {(word, lane) for word, lane in zip(rare, lanes, strict=True) if lane >= 0}
        assert len(pairs) == len({word for word, _ in pairs})


CHAIN = {
    "sentences": np.array([0, 0, 1, 2, 2, 3, 5, 6, 6]),
    "terms": np.array([0, 1, 1, 0, 2, 3, 1, 2, 0]),
    "groups": np.array([0, 1, 1, 0, 0, 1, 0]),
    "starts": np.array([1, 0, 0, 1, 1, 0, 1], bool),
    "known": np.array([-1, 1, -1, -1, -1, -1, -1]),
}


def chain_posterior(log_weight):
    choices = [range(2) if label < 0 else [label] for label in CHAIN["known"]]
    before = lambda z: np.where(CHAIN["starts"], 2, np.roll(z, 1))  # noqa: E731
    return enumerate_posterior(lambda z: log_weight(z, 3 * CHAIN["groups"] + before(z)), choices)


@each_start
def test_the_taggers_markov_model(start):
    term_prior, transition_prior = priors(start, (4, 2), (6, 2))

    def log_joint(z, rows):
        terms = log_dirichlet_multinomial(z[CHAIN["sentences"]], CHAIN["terms"], term_prior.T)
        return terms + log_dirichlet_multinomial(rows, z, transition_prior)

    if start == "tiny":
        # A chain whose every transition is all but fixed could not move at all.
        transition_prior[[0, 2, 3, 5]] *= 1000
    order = label_chain.lay_out(np.array([0, 3, 4, 6, 7]))
    assert (order < 0).any()
    tables = term_prior.T, transition_prior.reshape(2, 3, 2)
    sums = plan_sums(CHAIN["sentences"], 7, CHAIN["terms"])
    data = label_chain.Data(*CHAIN.values(), order, *tables, sums)
    check(label_chain.KERNEL, data, *chain_posterior(log_joint), start, 30)


def test_forward_backward_equals_the_sum_over_all_labellings():
    rng = np.random.default_rng(0)
    scores, transitions = rng.normal(size=(7, 2)), rng.normal(size=(6, 2))

    def log_weight(z, rows):
        return scores[range(7), z].sum() + transitions[rows, z].sum()

    states, exact = chain_posterior(log_weight)
    rows = 3 * CHAIN["groups"] + np.where(CHAIN["starts"], 2, np.roll(states, 1, axis=1))
    expected = np.zeros((6, 2))
    np.add.at(expected, (rows, states), exact[:, None])
    given = clamped(scores, CHAIN["known"]), transitions.reshape(2, 3, 2)
    total, marginals, counts = label_marginals(*given, CHAIN["groups"], CHAIN["starts"])
    assert total == pytest.approx(special.logsumexp(list(map(log_weight, states, rows))))
    np.testing.assert_allclose(marginals[:, 1], exact @ states)
    np.testing.assert_allclose(counts.reshape(6, 2), expected)
