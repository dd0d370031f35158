"""The programs' own draws, and simulated corpora, against exact probabilities."""

import itertools
import re

import jax
import numpy as np
import numpyro
import pytest
from numpyro import handlers
from numpyro.infer import Predictive
from scipy import special, stats

import jaxtext as jt
from jaxtext.models.core.generation import with_words
from jaxtext.models.graphs.programs import ShuffledSticks
from tests.oracles import chi_square_p_value, log_dirichlet_multinomial

CORPUS = jt.Corpus.from_tokens([["b", "a"], ["b"]])
CORPORA = np.array(list(itertools.product(range(2), repeat=3)))
PATH_SITES = {"topic_word", "root_topic", "doc_word", "shared_node", "words"}
MODELS = {
    jt.GraphLDA(3, 2, alpha=1.5): {"beta", "gamma", "steps", "tau", "path_length", *PATH_SITES}
    | {"node_shares", "parent_shares", "costs"},
    jt.HLDA(3, 2, beta=0.3, gamma=0.1): {"sticks", "levels", *PATH_SITES},
    jt.HPAM(2, alpha=0.5, beta=0.3): {"root_alpha", "super_alpha", "alpha_sums"}
    | {"root_steps", "super_steps", *PATH_SITES - {"shared_node"}},
}


@pytest.mark.parametrize(
    "model",
    [pytest.param(m, marks=[] if m._name == "graph-lda" else pytest.mark.slow) for m in MODELS],
    ids=lambda model: model._name,
)
def test_a_program_draws_words_with_the_probabilities_that_it_gives_them(model):
    programs = [model.program(with_words(CORPUS, words)) for words in CORPORA]

    def log_likelihood(program, parameters):
        site = handlers.trace(handlers.substitute(program, parameters)).get_trace()["words"]
        return site["fn"].log_prob(site["value"]).sum()

    @jax.jit
    def draw_and_score(key):
        sites = handlers.trace(handlers.seed(programs[0], key)).get_trace()
        assert {name for name in sites if sites[name]["type"] != "plate"} == MODELS[model]
        given = {name: site["value"] for name, site in sites.items() if site["type"] == "sample"}
        given = {name: value for name, value in given.items() if name not in ("words", "costs")}
        predict = Predictive(handlers.condition(programs[0], given), num_samples=4000)
        return predict(key, observed=False)["words"], [log_likelihood(p, given) for p in programs]

    words, exact = jax.device_get(draw_and_score(jax.random.key(0)))
    assert words.shape == (4000, CORPUS.num_tokens)
    assert np.exp(exact).sum() == pytest.approx(1, abs=1e-4)
    assert chi_square_p_value(words, CORPORA, special.softmax(np.float64(exact))) > 1e-3


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("model", MODELS, ids=lambda model: model._name)
def test_a_program_is_rendered_and_sampled_with_numpyro_s_defaults(model):
    program = model.program(CORPUS)
    assert re.search("(topic|doc)_word -> words", numpyro.render_model(program).source)
    mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(program), num_warmup=50, num_samples=20)
    mcmc.run(jax.random.key(0))
    assert np.ptp(mcmc.get_samples()["doc_word"], axis=0).min() > 0
    words = Predictive(program, mcmc.get_samples())(jax.random.key(1), observed=False)["words"]
    assert words.shape == (20, CORPUS.num_tokens)
    assert (words != CORPUS.words).any()


def test_the_sticks_draws_and_density_have_the_moments_of_their_definition():
    alpha, gamma, sticks = 3.0, 1.2, ShuffledSticks(3.0, 1.2, 3)
    taken, left = stats.beta(alpha, gamma).moment(2), stats.beta(gamma, alpha).moment(2)
    exact = (taken + left * taken + left**2) / 3
    even = np.random.default_rng(0).dirichlet(np.ones(3), 5000)
    run = jax.jit(lambda key, even: (sticks.sample(key, (len(even),)), sticks.log_prob(even)))
    drawn, log_density = jax.device_get(run(jax.random.key(0), even))
    for squares in drawn**2, even**2 * np.exp(log_density)[:, None] / 2:
        assert (np.abs(squares.mean(0) - exact) < 4 * stats.sem(squares)).all()


@pytest.mark.parametrize(
    ("model", "labels", "advice"),
    [
        (jt.GraphLDA(), None, "use width=2 or 3"),
        (jt.GraphLDA(3, 2), ["x", None], "put them in graph="),
        (jt.HLDA(gamma=10), None, "use gamma of 1 or less"),
        (jt.HLDA(3, 1), None, "width of at least the number of documents"),
    ],
)
def test_a_program_that_cannot_be_built_says_what_to_do(model, labels, advice):
    with pytest.raises(ValueError, match=advice):
        model.program(CORPUS.replace(labels=labels))


@pytest.mark.parametrize("model", [jt.GraphLDA(3, 2), jt.HLDA(), jt.HPAM()], ids=lambda m: m._name)
def test_a_corpus_too_large_for_a_program_is_refused(model):
    with pytest.raises(ValueError, match="short documents, or sample this corpus with fit"):
        model.program(jt.Corpus.from_counts(np.ones((10, 4000), int)))


def assert_simulates(model, draw, old_words, old_nodes, beta, choices):
    """``choices`` holds each way to give the new tokens nodes, with its log probability."""
    exact, prior = np.zeros(len(CORPORA)), np.full((5, 2), beta)
    np.add.at(prior, (old_nodes, old_words), 1)
    for nodes, log_chance in choices:
        exact += [np.exp(log_chance + log_dirichlet_multinomial(nodes, w, prior)) for w in CORPORA]
    assert exact.sum() == pytest.approx(1)
    fit, rng = model._result(CORPUS, None), np.random.default_rng(0)
    draw = {name: np.array(value) for name, value in draw.items()}
    words = np.array([fit._simulate(draw, rng).words for _ in range(2000)])
    assert chi_square_p_value(words, CORPORA, exact) > 1e-3


def test_graph_lda_simulates_new_levels_and_topics_on_the_same_paths():
    paths, taus = np.array([[0, 2, 3], [0, 2, -1]]), np.array([0.6, 0.2])
    draw = {"paths": paths, "levels": [2, 0, 1], "logit_taus": special.logit(taus), "beta": 0.15}
    weights = np.array([[0.16, 0.4, 1], [0.8, 1, 0]]) / [[1.56], [1.8]]
    choices = [
        (paths[CORPUS.docs, levels], np.log(weights[CORPUS.docs, levels]).sum())
        for levels in itertools.product(range(3), range(3), range(2))
    ]
    assert_simulates(jt.GraphLDA(3, 2, beta=5), draw, CORPUS.words, [3, 0, 2], 0.15, choices)


def test_hlda_simulates_new_weights_and_topics_on_the_same_paths():
    paths, shapes = np.array([[0, 1, 3], [0, 1, 4]]), np.array([[1, 0, 1], [0, 1, 0]]) + 0.3
    choices = [
        (paths[CORPUS.docs, levels], log_dirichlet_multinomial(CORPUS.docs, levels, shapes))
        for levels in map(np.array, itertools.product(range(3), repeat=3))
    ]
    # A draw's levels follow each document's words in sorted order.
    model, words = jt.HLDA(3, 2, alpha=0.3, beta=0.15), [*sorted(CORPUS.words[:2]), CORPUS.words[2]]
    assert_simulates(model, {"paths": paths, "levels": [2, 0, 1]}, words, [3, 0, 1], 0.15, choices)


def test_hpam_simulates_new_mixtures_and_topics():
    root, supers = np.array([0.2, 0.5, 0.1]), np.array([[0.1, 0.4, 0.2], [0.6, 0.1, 0.3]])
    draw = {"assignments": [4, 0, 2], "branches": [1, 0, 2]}
    root_shapes, super_shapes = root + np.array([[1, 1, 0], [0, 0, 1]]), np.tile(supers, (2, 1))
    super_shapes[[0, 3], [2, 0]] += 1
    routes = [(0, 0, 0)] + [(s, k, 2 + k if k else s) for s in (1, 2) for k in range(3)]
    choices = []
    for branches, options, topics in map(np.transpose, itertools.product(routes, repeat=3)):
        rows, below = 2 * CORPUS.docs + branches - 1, branches > 0
        log_chance = log_dirichlet_multinomial(CORPUS.docs, branches, root_shapes)
        log_chance += log_dirichlet_multinomial(rows[below], options[below], super_shapes)
        choices.append((topics, log_chance))
    draw |= {"root_alpha": root, "super_alpha": supers}
    assert_simulates(jt.HPAM(2, alpha=5, beta=0.15), draw, CORPUS.words, [4, 0, 2], 0.15, choices)
