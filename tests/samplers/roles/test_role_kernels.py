"""Each sentence sampler against the enumerated posterior, and with a planted bug.

Chains that start from the posterior must move and yet preserve it, which takes few sweeps to test,
and is all that can be asked under priors of 0.001. The NUTS checks show that chains reach it.
"""

import functools

import numpy as np
import pytest
from scipy import optimize, special, stats

from jaxtext.inference import hosted, jitted
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.roles.tagger.crf import clamped, label_marginals
from jaxtext.ops.sums import plan_sums
from jaxtext.samplers import steps
from jaxtext.samplers.host_kernel import HostKernel
from jaxtext.samplers.roles import (
    cpu_sentences,
    cpu_tokens,
    dmr,
    label_chain,
    multicorpus,
    role_tokens,
    sent_lda_sentences,
)
from jaxtext.samplers.roles.cue_data import Data
from jaxtext.samplers.sweep.lanes import SweepOrder
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers.toys import FEW_SWEEPS

CHAINS = 4000
SLOW = pytest.mark.slow, pytest.mark.many_draws


def each_case(name, *engines, slow=()):
    """A kernel's cases stay on one worker, and in one stage of the suite, so it compiles once."""
    cases = []
    for engine in *engines, *slow:
        marks = [pytest.mark.xdist_group(f"{name}-{engine}"), *SLOW * (engine in slow)]
        cases += [pytest.param(engine, start, marks=marks) for start in ("posterior", "tiny")]
    return pytest.mark.parametrize(("engine", "start"), cases)


def priors(start, *shapes):
    """Lopsided tables, which expose swapped axes; if tiny, all but a few cells are about 0.001."""
    rng = np.random.default_rng(0)
    tables = [rng.uniform(0.3, 1.6, shape) for shape in shapes]
    if start == "tiny":
        tables = [np.where(np.arange(len(t))[:, None] == 1, t, 0.001 * t) for t in tables]
    return [table.astype(np.float32) for table in tables]


def check(prepare, data, posterior, start, bug, others=lambda rows, rng: {}):
    """The last draws. ``bug`` has data that the same kernel must fail with."""
    (states, exact), rng = posterior, np.random.default_rng(1)
    rows = rng.choice(len(states), CHAINS, p=exact)
    first = {"assignments": states[rows].astype(np.uint8)} | others(rows, rng)

    def last_draws(kernel, data):
        if not isinstance(kernel, HostKernel):
            return jitted.run_sweeps(
                kernel, first, jitted.chain_keys(0, CHAINS), data, 0, FEW_SWEEPS
            )
        chains = hosted.HostedChains(kernel, data, Run(0, Schedule(1, 0, 1), {}, first))
        chains.sweep(0, FEW_SWEEPS)
        return chains.draws()

    last = {name: np.asarray(x) for name, x in last_draws(*prepare(data)).items()}
    assert (last["assignments"] != states[rows]).any(1).mean() > 0.03
    assert chi_square_p_value(last["assignments"], states, exact) > 1e-3
    if start == "posterior":
        wrong = np.asarray(last_draws(*prepare(data._replace(**bug)))["assignments"])
        assert chi_square_p_value(wrong, states, exact) < 1e-3
    return last


def check_tokens(engine, data, *arguments):
    """Words of three tokens are drawn, unless in numba. The rest share two blocks."""

    def prepare(data):
        if engine == "numba":
            return cpu_tokens.KERNEL, data._replace(layout=cpu_tokens.lay_out(data, 2))
        layout = role_tokens.lay_out(data, 2, frequent=3)
        assert isinstance(layout.order, SweepOrder) == (engine == "fused")
        assert np.bincount(layout.word_blocks).max() > 1
        return role_tokens.KERNEL, data._replace(layout=layout)

    with on_gpu(engine == "fused"):
        return check(prepare, data, *arguments)


SENTENCES, WORDS = np.int32([[0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 1, 1, 0, 2, 3, 0, 2, 5]])


@each_case("words", "numba", "fused")
def test_sent_lda_w(engine, start):
    members = np.array([0, 1, 0])
    word_prior, group_prior = priors(start, (6, 2), (2, 2))

    def log_joint(z):
        labels = log_dirichlet_multinomial(members[SENTENCES], z, group_prior)
        return labels + log_dirichlet_multinomial(z, WORDS, word_prior.T)

    data = Data(SENTENCES, WORDS, word_prior, members, group_prior)
    posterior = enumerate_posterior(log_joint, [range(2)] * 9)
    check_tokens(engine, data, posterior, start, {"word_prior": 2 * word_prior})


@each_case("sentences", "numba", "jax")
@pytest.mark.parametrize("shared", [True, pytest.param(False, marks=SLOW)])
def test_sent_lda_s(engine, start, shared):
    texts = [[0, 1, 1], [0, 0, 2], [2, 3, 3, 4, 0], [], [5]]
    words = np.concatenate(texts).astype(np.int32)
    sentences = np.repeat(range(5), list(map(len, texts)))
    groups = np.array([0, 1, 0, 1, 1]) if shared else np.arange(5)
    word_prior, group_prior = priors(start, (6, 3), (groups.max() + 1, 3))

    def log_joint(z):
        labels = log_dirichlet_multinomial(groups, z, group_prior)
        return labels + log_dirichlet_multinomial(z[sentences], words, word_prior.T)

    def prepare(data):
        if engine == "numba":
            return cpu_sentences.KERNEL, data._replace(layout=cpu_sentences.lay_out(data))
        layout = sent_lda_sentences.lay_out(data, num_lanes=2)
        assert np.bincount(layout.word_blocks).max() > 1
        return sent_lda_sentences.KERNEL, data._replace(layout=layout)

    data = Data(sentences, words, word_prior, groups if shared else None, group_prior)
    posterior = enumerate_posterior(log_joint, [range(3)] * 5)
    check(prepare, data, posterior, start, {"word_prior": 2 * word_prior})


def test_a_sentence_whose_odds_underflow_gets_its_exact_label():
    """Its 400 words are in no other sentence, so only the priors weigh."""
    prior = np.ones((401, 3), np.float32)
    prior[:400, 1], prior[400] = 1.002, [1000, 1000, 1e6]
    words = np.arange(400, dtype=np.int32)
    data = Data(0 * words, words, prior, None, np.ones((1, 3), np.float32))
    log_joint = lambda z: log_dirichlet_multinomial(z[0 * words], words, prior.T)  # noqa: E731

    def prepare(data):
        return cpu_sentences.KERNEL, data._replace(layout=cpu_sentences.lay_out(data))

    check(prepare, data, enumerate_posterior(log_joint, [range(3)]), "long", None)


def draw_from_rows(weights, rng):
    return (weights.cumsum(1) < rng.random((len(weights), 1)) * weights.sum(1)[:, None]).sum(1)


def assert_mean(draws, exact):
    assert (np.abs(draws.mean(0) - exact) < 4 * stats.sem(draws)).all()


@functools.cache
def multicorpus_toy(tiny):
    sentences, words = np.int32([[0, 0, 0, 1, 2, 2], [0, 1, 0, 0, 1, 2]])
    docs = np.array([0, 0, 1])  # each document is a domain
    word_prior, group_prior, doc_prior = priors("tiny" * tiny, (4, 6), (3, 2), (2, 2))
    # Topics are rare unless the labels expect a word that never occurs.
    word_prior[3, :2], doc_prior = 300, doc_prior / 2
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

    topics = multicorpus.Topics(docs, docs, np.array([3, 2, 1], np.int32), doc_prior)
    means = {key: weights @ np.c_[a, b] / total for key, (weights, total) in cache.items()}
    expected = exact @ [means[tuple(np.bincount(sentences, z >= 2))] for z in states]
    data = Data(sentences, words, word_prior, None, group_prior, topics)
    return data, (states, exact), switch_priors, expected


@each_case("multicorpus", "numba", "jax", slow=["fused"])
def test_multicorpus_lda_with_a_and_b(engine, start):
    data, posterior, switch_priors, expected = multicorpus_toy(start == "tiny")
    bug = {"topics": data.topics._replace(prior=4 * data.topics.prior)}
    last = check_tokens(engine, data, posterior, start, bug, switch_priors)
    assert_mean(last["switch_prior"], expected)


def test_a_and_b_reach_their_posterior_from_afar():
    """Of 40 sentences of three tokens, 10 have one topical token and 5 have two."""
    topics = multicorpus.Topics(None, None, np.array([40, 40, 40]), None)
    a, b = np.exp(np.mgrid[-5:4:200j, -1:6:200j].reshape(2, -1))
    logs = sum(n * special.betaln(a + k, b + 3 - k) for k, n in enumerate([25, 10, 5]))
    logs += np.log(stats.gamma.pdf(a, 1) * stats.gamma.pdf(b, 5, scale=15) * a * b)
    weights, prior = special.softmax(logs - 40 * special.betaln(a, b)), np.full((1000, 2), 5.0)
    generators, switches = (
        np.random.default_rng(0).spawn(1000),
        np.array([[15, 5, 0], [40, 35, 25]]),
    )
    for _ in range(30):
        prior = multicorpus.redraw_switch_prior(generators, prior, switches, topics)
    assert_mean(prior, weights @ np.c_[a, b])


FEATURES = np.array([[1, 0.0], [1, 1.0], [1, -1.5]], np.float32)


def regression(alpha, exact=True):
    return dmr.regression(FEATURES, np.bincount(SENTENCES), alpha, 1.0, exact)


@each_case("dmr", "numba", slow=["jax"])
def test_dmr_with_its_coefficients(engine, start):
    (word_prior,), alpha = priors(start, (6, 2)), 1.5
    # With two labels only the difference of their coefficients matters; its variance is 2.
    grid = np.mgrid[-6:6:49j, -6:6:49j].reshape(2, -1).T
    prior = alpha * special.expit((grid @ FEATURES.T)[..., None] * [-1, 1])

    def grid_weights(z):
        counts = np.stack([np.bincount(SENTENCES, z == label) for label in (0, 1)], 1)
        logs = (special.gammaln(prior + counts) - special.gammaln(prior)).sum((1, 2))
        return np.exp(logs - (grid**2).sum(1) / 4)

    def log_joint(z):
        return np.log(grid_weights(z).sum()) + log_dirichlet_multinomial(z, WORDS, word_prior.T)

    states, exact = enumerate_posterior(log_joint, [range(2)] * 9)
    weights = np.array([grid_weights(z) for z in states])

    def coefficients(rows, rng):
        half = grid[draw_from_rows(weights[rows], rng)][..., None] * [-0.5, 0.5]
        common = rng.normal(0, 0.5**0.5, (len(rows), 2, 1))
        return {"coefficients": (half + common).astype(np.float32)}

    data = Data(SENTENCES, WORDS, word_prior, None, np.ones((3, 2)), None, regression(alpha))
    bug = {"regression": regression(2 * alpha)}
    last = check_tokens(engine, data, (states, exact), start, bug, coefficients)
    differences = np.diff(last["coefficients"])[..., 0]
    for power in 1, 2:
        assert_mean(differences**power, exact / weights.sum(1) @ weights @ grid**power)


def test_the_optimiser_finds_the_mode_of_the_coefficients():
    counts = np.array([[3, 0], [1, 2], [2, 0]])

    def loss(flat):
        prior = 3 * special.softmax(FEATURES @ flat.reshape(2, 2), axis=1)
        return (flat**2).sum() / 2 - (
            special.gammaln(prior + counts) - special.gammaln(prior)
        ).sum()

    found = dmr.maximise(np.zeros((2, 2), np.float32), counts.T, regression(3.0, False), 100)
    np.testing.assert_allclose(found.ravel(), optimize.minimize(loss, np.zeros(4)).x, atol=2e-3)


@pytest.mark.parametrize("num_steps", [8, 200])
def test_no_two_uses_in_a_step_share_a_block_of_several_cells(num_steps):
    rng = np.random.default_rng(0)
    cells, turns = rng.zipf(1.2, 3000) % 900, rng.integers(num_steps, size=3000)
    owners = rng.integers(4, size=1000)
    blocks, num_shared = steps.gather_cells(cells, turns, owners)
    shared = blocks[cells] < num_shared
    assert len(set(zip(blocks[cells][shared], turns[shared], strict=True))) == shared.sum() > 500
    assert len(set(zip(blocks, owners, strict=True))) == blocks.max() + 1 < 400
    assert set(np.bincount(blocks)[num_shared:]) == {1}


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


@each_case("tagger", "numba", "jax")
def test_the_taggers_markov_model(engine, start):
    term_prior, transition_prior = priors(start, (4, 2), (6, 2))

    def log_joint(z, rows):
        terms = log_dirichlet_multinomial(z[CHAIN["sentences"]], CHAIN["terms"], term_prior.T)
        return terms + log_dirichlet_multinomial(rows, z, transition_prior)

    if start == "tiny":
        # A chain whose every transition is all but fixed could not move at all.
        transition_prior[[0, 2, 3, 5]] *= 1000
    tables = term_prior.T, transition_prior.reshape(2, 3, 2)
    data = label_chain.Data(
        *CHAIN.values(), *tables, plan_sums(CHAIN["sentences"], 7, CHAIN["terms"])
    )
    kernel = label_chain.HOST_KERNEL if engine == "numba" else label_chain.KERNEL
    bug, posterior = {"transition_prior": 4 * tables[1]}, chain_posterior(log_joint)

    check(lambda data: (kernel, data), data, posterior, start, bug)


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
