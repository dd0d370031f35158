"""Independent chains against the enumerated posterior, with lanes and blocks really in use."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import jaxtext as jt
from jaxtext.models.authors.queries import bylines_of
from jaxtext.models.core.sweep_plans import jax_layout, numba_layout
from jaxtext.models.flat import model as flat_topics
from jaxtext.ops.cpu import threads
from jaxtext.samplers.sweep.cpu import layout as cpu_layout
from jaxtext.samplers.sweep.cpu.counts import Counts
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers.toys import (
    CORPUS,
    FEW_SWEEPS,
    LEVEL,
    MANY_WORDS,
    NUM_CHAINS,
    engine_from,
    last_draws,
    lda_log_joint,
    lda_posterior,
    lda_preserved,
    lopsided,
    plan_of,
    rows_from,
)

KERNELS = {
    "textbook": ("lanes", 1),
    "two lanes": ("lanes", 2),
    "a split document": ("lanes", 3),
    "blocked": ("blocked", 4),
    "fused": ("fused", 3),
    "one tile": ("tiles", 1),
    "four tiles": ("tiles", 4),
    "lone words": ("tiles", 8),
    "sparse": ("sparse", 2),
    "across": ("across", 4),
    "sharded": ("sharded", 2),
}
QUICK = ["a split document", "blocked", "fused", "sharded"]
QUICK += ["four tiles", "sparse", "across"]
SLOW = pytest.mark.slow, pytest.mark.many_draws


def cases(names, *marks):
    """Tests of one kernel stay on one worker, to share what it compiles."""
    return [pytest.param(name, marks=[pytest.mark.xdist_group(name), *marks]) for name in names]


def each_kernel(quick, slow=()):
    return pytest.mark.parametrize("name", cases(quick) + cases(slow, *SLOW))


def test_the_toy_layouts_update_tokens_together():
    def layout(name, corpus=CORPUS):
        return jax_layout(corpus, 2, plan_of(None, *KERNELS[name]))

    for name in "two lanes", "a split document":
        assert (layout(name).tokens >= 0).all(1).any()
        assert len(np.unique(layout(name).word_blocks)) >= 4
    assert np.bincount(layout("two lanes").word_blocks).max() > 1
    assert list(layout("a split document").split_rows) == [0]
    # Two blocks of several words, and two pieces of a frequent one.
    assert sorted(layout("fused").segments.table[:, 3]) == [0, 0, 1, 1]
    tiles = numba_layout(CORPUS, 2, plan_of(None, *KERNELS["four tiles"]))
    assert (tiles.slots.num_groups, sorted(tiles.block_words)) == (2, [1, 1, 1, 2])
    assert tiles.slots.steps.max() > 1


@pytest.mark.xdist_group("large runs")
@pytest.mark.parametrize(
    "name", ["four tiles", *(pytest.param(x, marks=SLOW) for x in ("sparse", "across"))]
)
def test_lda_is_exact_in_the_layout_of_a_large_corpus(name, monkeypatch):
    monkeypatch.setattr(cpu_layout, "_TOKENS_PER_RUN", 2)
    monkeypatch.setattr(cpu_layout.Layout, "count_dtypes", (np.uint8, np.int32))
    assert numba_layout(CORPUS, 2, plan_of(None, *KERNELS[name])).slots.band_runs > 1
    p_value, moved = lda_preserved(KERNELS[name])
    assert p_value > LEVEL
    assert moved > NUM_CHAINS / 2


@each_kernel(QUICK)
def test_lda_preserves_the_enumerated_posterior(name):
    p_value, moved = lda_preserved(KERNELS[name])
    assert p_value > LEVEL
    assert moved > NUM_CHAINS / 2


@each_kernel([], [name for name in KERNELS if name != "sharded"])
def test_lda_reaches_the_enumerated_posterior(name):
    alpha, model = [0.4, 1.1], jt.LDA(2, beta=0.3, learn_priors=False)
    # Numba's four blocks hold several words each only in the second corpus.
    for corpus in (CORPUS, MANY_WORDS)[: 1 + ("tiles" in name)]:
        draws = last_draws(model, corpus, KERNELS[name], start=lopsided(alpha))["assignments"]
        assert chi_square_p_value(draws, *lda_posterior(corpus, alpha, 0.3)) > LEVEL
        assert chi_square_p_value(draws, *lda_posterior(corpus, alpha, 0.4)) < LEVEL


@each_kernel([], ["two lanes", "blocked", "fused", "four tiles", "sparse", "across"])
def test_lda_preserves_its_posterior_under_tiny_priors(name):
    """Such chains barely move, so they start from the posterior."""
    p_value, moved = lda_preserved(KERNELS[name], (0.05, 0.2), 1e-3, num_sweeps=40)
    # Enough chains must move for a wrong move to show; the blocked sampler is the stickiest.
    assert moved > 500
    assert p_value > LEVEL


@each_kernel([], ["two lanes", "fused", "one tile", "sparse", "across"])
def test_lda_is_exact_with_more_topics_than_a_vector_holds(name):
    corpus, alpha = jt.Corpus.from_tokens([["a", "b"], ["a"]]), np.linspace(0.02, 0.3, 18)
    draws = last_draws(
        jt.LDA(18, beta=0.2, learn_priors=False), corpus, KERNELS[name], 15, lopsided(alpha)
    )["assignments"]
    states, probabilities = lda_posterior(corpus, alpha, 0.2)
    for pair in [0, 1], [0, 2]:
        assert chi_square_p_value(draws[:, pair], states[:, pair], probabilities) > LEVEL


@each_kernel([], ["two lanes", "fused", "four tiles"])
@pytest.mark.parametrize("given", [{}, {"alpha": 0.7}, {"beta": 0.5}], ids=str)
def test_learned_priors_match_enumeration_with_quadrature(name, given, monkeypatch):
    monkeypatch.setattr(flat_topics, "ALPHA", 0.7)
    monkeypatch.setattr(flat_topics, "BETA", 0.5)
    corpus, model = CORPUS[:2], jt.LDA(2, **given)
    # The numba engine redraws its priors in Python, a chain at a time.
    num_chains = NUM_CHAINS // (6 if "tiles" in name else 1)
    draws = last_draws(model, corpus, KERNELS[name], 60, num_chains=num_chains)
    grid = np.exp(np.linspace(-7, 2.5, 48))
    alphas, betas = (np.array([given[x]]) if x in given else grid for x in ("alpha", "beta"))
    alpha_weights, beta_weights = (
        stats.gamma(2, scale=mean / 2).pdf(x) * x for x, mean in ((alphas, 0.7), (betas, 0.5))
    )

    def rising(base, count):
        return np.prod([base + i for i in range(count)], axis=0) * np.ones_like(base)

    def integrals(topics):
        """The joint, and the joint times beta and times alpha's sum, over the priors."""
        first, second = np.meshgrid(alphas, alphas)
        mixtures, words = np.outer(alpha_weights, alpha_weights), beta_weights
        for doc in range(len(corpus)):
            own = topics[corpus.docs == doc]
            mixtures = mixtures * rising(first, (own == 0).sum()) * rising(second, own.sum())
            mixtures = mixtures / rising(first + second, len(own))
        for topic in 0, 1:
            counts = np.bincount(corpus.words[topics == topic])
            words = words * np.prod([rising(betas, n) for n in counts], axis=0)
            words = words / rising(corpus.num_words * betas, counts.sum())
        a, b = mixtures.sum(), words.sum()
        return a * b, a * (words * betas).sum(), (mixtures * (first + second)).sum() * b

    states, probabilities = enumerate_posterior(lambda z: np.log(integrals(z)[0]), [range(2)] * 7)
    assert chi_square_p_value(draws["assignments"], states, probabilities) > LEVEL
    total, *moments = np.sum([integrals(state) for state in states], axis=0)
    for values, moment in zip((draws["beta"], draws["alpha"].sum(1)), moments, strict=True):
        assert abs(values.mean() - moment / total) < 4 * stats.sem(values) + 1e-5


SIGNED = jt.Corpus.from_tokens(
    [list("ab"), list("cd"), list("a"), list("e")], authors=[["A", "B", "C"], ["A", "B"], ["B"], []]
)


def token_authors(corpus):
    _, bylines = bylines_of(corpus)
    return bylines.num_authors, [bylines.of(doc) for doc in corpus.docs]


def author_topic_posterior():
    """Rows of each token's topic and then the authors' counts, and their probabilities."""
    (num_authors, authors), alpha, size = token_authors(SIGNED), [0.4, 1.1], SIGNED.num_tokens

    def log_joint(state):
        topics, writers = state[:size], state[size:]
        mixtures = log_dirichlet_multinomial(writers, topics, np.tile(alpha, (num_authors, 1)))
        return mixtures + log_dirichlet_multinomial(topics, SIGNED.words, np.full((2, 5), 0.3))

    states, probabilities = enumerate_posterior(log_joint, [range(2)] * size + authors)
    counts = [
        np.bincount(2 * state[size:] + state[:size], minlength=2 * num_authors) for state in states
    ]
    return np.c_[states[:, :size], counts], probabilities


def author_topic_draws(name, num_sweeps=None, **start):
    model, start = jt.AuthorTopic(2, beta=0.3, learn_priors=False), lopsided([0.4, 1.1]) | start
    draws = last_draws(model, SIGNED, KERNELS[name], num_sweeps, start)
    return np.c_[draws["assignments"], draws["author_counts"].reshape(NUM_CHAINS, -1)]


@each_kernel(["fused", "four tiles"])
def test_author_topic_preserves_the_enumerated_posterior(name):
    states, probabilities = author_topic_posterior()
    first = states[rows_from(probabilities)]
    topics, counts = np.split(first, [SIGNED.num_tokens], axis=1)
    start = {
        "assignments": np.uint8(topics),
        "author_counts": np.int32(counts).reshape(NUM_CHAINS, -1, 2),
    }
    found = author_topic_draws(name, FEW_SWEEPS, **start)
    assert (found != first).any(1).mean() > 0.5
    assert chi_square_p_value(found, states, probabilities) > LEVEL


@each_kernel([], ["two lanes", "blocked", "fused", "four tiles", "sparse", "across"])
def test_author_topic_reaches_the_enumerated_posterior(name):
    assert chi_square_p_value(author_topic_draws(name), *author_topic_posterior()) > LEVEL


@each_kernel([], ["two lanes", "four tiles"])
def test_author_topic_with_an_author_for_each_document_is_lda(name):
    corpus, alpha = MANY_WORDS.replace(authors=["A", "B", "C"]), [0.4, 1.1]
    draws = last_draws(
        jt.AuthorTopic(2, beta=0.3, learn_priors=False),
        corpus,
        KERNELS[name],
        start=lopsided(alpha),
    )
    assert chi_square_p_value(draws["assignments"], *lda_posterior(corpus, alpha, 0.3)) > LEVEL


@pytest.mark.parametrize(
    ("num_lanes", "from_posterior"),
    [(3, True), *(pytest.param(n, False, marks=SLOW) for n in (1, 3))],
)
def test_the_author_model_has_the_enumerated_posterior(num_lanes, from_posterior):
    tokens, bylines = [list("aabc"), list("cde"), list("aa"), ["e"]], ["A; B; C", "A; B", "B", None]
    corpus = jt.Corpus.from_tokens(tokens, authors=bylines)
    num_authors, authors = token_authors(corpus)

    def log_joint(choices):
        writers = [options[choice] for options, choice in zip(authors, choices, strict=True)]
        return log_dirichlet_multinomial(writers, corpus.words, np.full((num_authors, 5), 0.3))

    states, exact = enumerate_posterior(log_joint, [range(len(options)) for options in authors])
    first = np.uint8(states[rows_from(exact)])
    run = (FEW_SWEEPS, {"choices": first}) if from_posterior else ()
    draws = last_draws(jt.AuthorModel(beta=0.3), corpus, ("lanes", num_lanes), *run)["choices"]
    assert (draws != first).any(1).mean() > 0.5
    assert chi_square_p_value(draws, states, exact) > LEVEL
    if from_posterior:
        wrong = last_draws(jt.AuthorModel(beta=0.6), corpus, ("lanes", num_lanes), *run)["choices"]
        assert chi_square_p_value(wrong, states, exact) < LEVEL


@pytest.mark.slow
def test_the_traced_log_joint_is_the_enumerated_one():
    fit = jt.LDA(2, alpha=0.4, beta=0.3).fit(CORPUS, num_chains=1, num_sweeps=4, burn_in=0)
    expected = lda_log_joint(CORPUS, fit.assignments[0], [0.4, 0.4], 0.3)
    assert fit.traces()["log_joint"].iloc[-1] == pytest.approx(expected, rel=1e-5)


ZIPF_COUNTS = np.random.default_rng(0).poisson(8 / np.arange(1, 121) ** 0.7, (100, 120))


@pytest.mark.parametrize("method", ["tiles", "sparse", "across"])
def test_counts_stay_true_and_threads_change_nothing_on_long_lists(method, monkeypatch):
    """Enumeration cannot reach words with dozens of topics, or tiles worth a thread."""
    corpus = jt.Corpus.from_counts(ZIPF_COUNTS)
    model = jt.LDA(70, alpha=0.3, beta=0.2)
    plan = plan_of(model, method, 16 if method == "sparse" else 100)

    def run(num_threads):
        pool = ThreadPoolExecutor(num_threads)
        monkeypatch.setattr(threads, "num_threads", lambda: num_threads)
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        engine = engine_from(model, corpus, plan, None, 3)
        engine.sweep(0, 4)
        return engine._state.counts

    monkeypatch.setattr(threads, "_TOKENS_FOR_THREADS", 0)
    counts = run(1)
    recounted = Counts(counts.assignments(), counts.layout)
    for other in recounted, run(2), run(5), run(12):
        for table in "row", "word", "block":
            np.testing.assert_array_equal(getattr(other, table), getattr(counts, table))
        np.testing.assert_array_equal(other.assignments(), counts.assignments())


@each_kernel([], ["sparse"])
def test_a_word_with_dozens_of_topics_has_the_exact_number_of_them(name):
    """With one word, topics follow the Polya urn of alpha, and their number is known."""
    corpus, size, alpha = jt.Corpus.from_tokens([["a"] * 24, ["a"] * 24]), 40, 0.8
    start = {"alpha": np.full((2000, size), alpha, np.float32)}
    draws = last_draws(jt.LDA(size, learn_priors=False), corpus, KERNELS[name], 30, start, 2000)[
        "assignments"
    ]
    absent = stats.betabinom(24, alpha, (size - 1) * alpha).pmf(0)
    for tokens, chance in (draws[:, :24], absent), (draws, absent**2):
        used = np.array([len(set(chain)) for chain in tokens.tolist()])
        assert abs(used.mean() - size * (1 - chance)) < 4 * stats.sem(used)
