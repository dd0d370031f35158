"""The three samplers against posteriors enumerated from their definitions."""

import itertools
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import special

import jaxtext as jt
from jaxtext.inference import jitted
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.core import jobs
from jaxtext.samplers.graphs.cpu_graph_lda import moves
from jaxtext.samplers.graphs.cpu_graph_lda.kernel import _sweep
from jaxtext.samplers.host_kernel import chain_of
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial
from tests.samplers.toys import FEW_SWEEPS, rows_from

pytestmark = pytest.mark.filterwarnings("ignore")

CHAINS = 8000
SLOW = pytest.mark.slow, pytest.mark.many_draws
DOCS = [["a", "a", "b"], ["b"], ["c"]]


def last_draws(model, corpus, num_sweeps, start=None, num_chains=CHAINS, host=False, **options):
    """Independent chains from one start. The ``host``'s moves would hide a JAX kernel's faults."""
    plan = model._plan(corpus, Options(CHAINS, **options))
    first = model._start(jitted.start_keys(0, 1), corpus, model._prepare(corpus, plan)[1])
    first = {name: np.repeat(array, num_chains, axis=0) for name, array in first.items()}
    first |= {name: array.astype(first[name].dtype) for name, array in (start or {}).items()}
    engine = jobs.prepare(model, corpus, plan)[0](Run(0, Schedule(1, 0, 1), {}, first))
    if not host:
        engine._moves = None
    engine.sweep(0, num_sweeps)
    return engine.draws()


def assert_follows(draws, states, probabilities):
    assert chi_square_p_value(draws, states, probabilities) > 1e-3


def assert_mean(draws, exact):
    assert abs(draws.mean() - exact) < 3.5 * draws.std() / np.sqrt(len(draws))


# GraphLDA with depth 3 and width 2: the root is 0, above 1 and 2, above 3 and 4.
PATHS = [(0,), (0, 1), (0, 2), (0, 1, 3), (0, 1, 4), (0, 2, 3), (0, 2, 4)]
OPTIONS = {0: (1, 2, None), 1: (3, 4, None), 2: (3, 4, None)}
ORDERS = list(itertools.permutations(range(3)))
PRIORS = {"alpha": 0.7, "gamma": 1.6, "beta": 0.4, "tau_prior": (1.5, 2.5)}
COSTS = {"node_cost": 0.3, "edge_cost": 0.9}


def stick_by_order(counts, alpha, gamma):
    """For each order, the probability of a node's steps."""
    rows = np.array([[counts[option] for option in order] for order in ORDERS])[..., None]
    terms = [special.beta(alpha + rows[:, j], gamma + rows[:, j + 1 :].sum(1)) for j in (0, 1)]
    return terms[0] * terms[1] / special.beta(alpha, gamma) ** 2


def log_costs(model, paths, lengths):
    """The expectation of every share to its power, as ratios of multivariate Beta functions."""

    def log_moment(nodes, taken, cost):
        powers = np.array([cost * lengths[np.equal(taken, node)].sum() for node in nodes])
        logs = special.gammaln(1 + powers).sum() - special.gammaln(len(nodes) + powers.sum())
        return logs + special.gammaln(len(nodes))

    _, middles, ends = np.array([(*path, -1, -1)[:3] for path in paths]).T
    return (
        log_moment((1, 2, -1), middles, model.node_cost)
        + log_moment((3, 4, -1), ends, model.node_cost)
        + sum(log_moment((1, 2), middles * (ends == end), model.edge_cost) for end in (3, 4))
    )


def graph_posterior(model, corpus, allowed, num_draws):
    """Rows of each path and level, their probabilities, expectations given each row, and draws."""
    points, weights = special.roots_sh_jacobi(40, sum(model.tau_prior) - 1, model.tau_prior[0])
    betas, gammas, hyperprior = np.array([model.beta]), np.array([model.gamma]), np.ones(1)
    if model.learn_priors:
        betas = gammas = np.exp(np.linspace(-12, 4, 120))
        hyperprior = betas * np.exp(-betas)
    per_doc = []
    for length, paths in zip(corpus.lengths, allowed, strict=True):
        per_doc.append([])
        for path in paths:
            for depths in itertools.product(range(len(path)), repeat=length):
                back = len(path) - 1 - np.array(depths)[:, None]
                levels = points * (1 - points) ** back / (1 - (1 - points) ** len(path))
                odds = weights * levels.prod(0)
                per_doc[-1].append((path, depths, odds.sum(), odds / odds.sum()))
    rows, masses, expected, given = [], [], [], []
    costs = cache(lambda paths: np.exp(log_costs(model, paths, corpus.lengths)))
    for docs in itertools.product(*per_doc):
        paths, depths, odds, taus = zip(*docs, strict=True)
        steps = Counter(step for path in paths for step in itertools.pairwise((*path, None)))
        sticks = [
            stick_by_order([steps[node, option] for option in options], model.alpha, gammas)
            for node, options in OPTIONS.items()
        ]
        by_gamma = hyperprior * np.prod([stick.sum(0) for stick in sticks], axis=0)
        nodes = [path[depth] for path, own in zip(paths, depths, strict=True) for depth in own]
        by_beta = hyperprior.copy()
        for count in Counter(zip(nodes, corpus.words, strict=True)).values():
            by_beta *= special.poch(betas, count)
        for count in Counter(nodes).values():
            by_beta /= special.poch(corpus.num_words * betas, count)
        factor = costs(paths)
        padded = [node for path in paths for node in (*path, -1, -1)[:3]]
        rows.append([*padded, *itertools.chain(*depths)])
        masses.append(np.prod(odds) * factor * by_beta.sum() * by_gamma.sum())
        priors = by_beta @ betas / by_beta.sum(), by_gamma @ gammas / by_gamma.sum()
        orders = sticks[0] / sticks[0].sum(0) @ by_gamma / by_gamma.sum()
        expected.append([taus[0] @ points, *priors, *orders])
        given.append((taus, by_beta, by_gamma, sticks))
    rows, probabilities, rng = (
        np.array(rows),
        np.array(masses) / sum(masses),
        np.random.default_rng(1),
    )

    def pick(odds):
        return (odds / rng.exponential(size=odds.shape)).argmax(-1)

    chosen, chains = rows_from(probabilities, num_draws), np.arange(num_draws)
    taus, by_beta, by_gamma, sticks = (np.array(part)[chosen] for part in zip(*given, strict=True))
    gamma = pick(by_gamma)
    draws = {
        "paths": rows[chosen, :9].reshape(-1, 3, 3),
        "levels": rows[chosen, 9:],
        "logit_taus": special.logit(points[pick(taus)]),
        "orders": np.array(ORDERS)[pick(sticks[chains, ..., gamma])],
        "beta": betas[pick(by_beta)],
        "gamma": gammas[gamma],
    }
    return rows, probabilities, np.array(expected), draws


def assert_has_posterior(state, posterior):
    (rows, probabilities, expected, _), size = posterior, len(state["paths"])
    draws = np.hstack([state["paths"].reshape(size, -1), state["levels"]])
    for columns in slice(None), slice(9), [0, 1, 2, 9, 10, 11]:
        assert_follows(draws[:, columns], rows[:, columns], probabilities)
    tau, beta, gamma, *orders = probabilities @ expected
    assert_mean(special.expit(state["logit_taus"][:, 0]), tau)
    assert_follows(state["orders"][:, 0], np.array(ORDERS), np.array(orders))
    return beta, gamma


@cache
def unlabelled_posterior():
    model = jt.GraphLDA(3, 2, learn_priors=False, **PRIORS, **COSTS)
    corpus = jt.Corpus.from_tokens([["a", "b"], ["a"], ["b"]])
    return model, corpus, graph_posterior(model, corpus, [PATHS] * 3, CHAINS)


@pytest.mark.many_draws
@pytest.mark.slow
@pytest.mark.parametrize("engine", ["jax", "numba"])
def test_graph_lda_reaches_the_enumerated_posterior(engine):
    model, corpus, posterior = unlabelled_posterior()
    # From the root, numba's chains near the posterior by a factor of e in about 40 sweeps.
    size, num_sweeps = (4000, 50) if engine == "jax" else (1000, 300)
    assert_has_posterior(
        last_draws(model, corpus, num_sweeps, None, size, engine=engine), posterior
    )


@pytest.mark.parametrize("move", ["SPLIT_OR_MERGE", "MOVE_SUBTREE", "SWAP_WITH_PARENT", "paths"])
def test_each_move_of_the_numba_engine_alone_keeps_the_enumerated_posterior(move):
    model, corpus, (rows, probabilities, _, first) = unlabelled_posterior()
    kernel, data = model._prepare(corpus, model._plan(corpus, Options(engine="numba")))
    state = kernel.unpack(first | {"named": np.zeros((CHAINS, 0))}, data)
    rng = np.random.default_rng(2)  # Seeds 0 and 1 drew the starts.
    chains = [chain_of(state, chain) for chain in range(CHAINS)]
    if move == "paths":
        for chain in 5 * chains:
            _sweep(rng, chain, data)
        assert (state.paths != first["paths"]).any((1, 2)).mean() > 0.5
    else:
        kinds = np.full(40, getattr(moves, move))
        assert np.mean([moves.restructure(rng, chain, data, kinds) for chain in chains]) > 1
    draws = np.hstack([state.paths.reshape(CHAINS, -1), state.levels])
    for columns in slice(None), slice(9), slice(9, None), [1, 4, 7]:
        assert_follows(draws[:, columns], rows[:, columns], probabilities)
    np.testing.assert_array_equal(kernel.unpack(kernel.pack(state, data), data).word, state.word)


@cache
def labelled_posterior():
    edges = [("root", "x"), ("root", "y"), ("x", "p"), ("x", "q"), ("y", "q")]
    model = jt.GraphLDA(3, 2, graph=edges, alpha=1.3, beta=0.5, tau_prior=(2, 1), **COSTS)
    corpus = jt.Corpus.from_tokens(DOCS, labels=[["p", "y", "root"], "q", None])
    allowed = [[(0,), (0, 2), (0, 1, 3)], [(0, 1, 4), (0, 2, 4)], PATHS]
    return model, corpus, graph_posterior(model, corpus, allowed, 2000)


@pytest.mark.xdist_group("graph-labels")
@pytest.mark.parametrize(
    ("engine", "host"),
    [
        ("numba", False),
        *(pytest.param("jax", host, marks=pytest.mark.slow) for host in (False, True)),
    ],
)
def test_graph_lda_keeps_it_with_labels_a_given_graph_and_learned_priors(engine, host):
    model, corpus, posterior = labelled_posterior()
    first = posterior[-1]
    state = last_draws(model, corpus, 12, first, 2000, host, engine=engine)
    assert (state["paths"] != first["paths"]).any((1, 2)).mean() > 0.5
    beta, gamma = assert_has_posterior(state, posterior)
    assert_mean(state["beta"], beta)
    assert_mean(state["gamma"], gamma)


def renumbered(nodes):
    return [list(dict.fromkeys(nodes)).index(node) for node in nodes]


@cache
def hlda_posterior(width):
    """Three documents can fill a layer of two, which rules out the trees with three leaves.

    Only with room for three does a new branch compete with the leaves of two parents.
    """
    corpus, model = jt.Corpus.from_tokens(DOCS), jt.HLDA(3, width, alpha=0.6, beta=0.3, gamma=1.7)

    def log_joint(state):
        middles, leaves, depths = list(state[:3]), list(state[3:6]), state[6:]
        paths = np.array([[0] * 3, np.add(middles, 1), np.add(leaves, 4)]).T
        tree = len(set(zip(middles, leaves, strict=True))) == len(set(leaves))
        if not tree or middles != renumbered(middles) or leaves != renumbered(leaves):
            return -np.inf
        seated, total = Counter(), 0.0
        for path in paths:
            for parent, child in itertools.pairwise(path):
                total += np.log((seated[child] or model.gamma) / (seated[parent] + model.gamma))
            seated.update(path)
        total += log_dirichlet_multinomial(corpus.docs, depths, np.full((3, 3), model.alpha))
        nodes = paths[corpus.docs, depths]
        return total + log_dirichlet_multinomial(nodes, corpus.words, np.full((7, 3), model.beta))

    choices = [[0], range(width), range(width)] * 2 + [range(3)] * corpus.num_tokens
    return model, corpus, *enumerate_posterior(log_joint, choices)


@pytest.mark.xdist_group("hlda-posterior")
@pytest.mark.parametrize(
    ("engine", "width", "from_posterior"),
    [pytest.param("jax", 3, True, marks=pytest.mark.slow), ("numba", 2, True), ("numba", 3, True)]
    + [pytest.param(engine, 3, False, marks=SLOW) for engine in ("jax", "numba")],
)
def test_hlda_has_the_enumerated_posterior(engine, width, from_posterior, monkeypatch):
    monkeypatch.setattr("jaxtext.models.graphs.hlda._HOST_EVERY", 2)
    model, corpus, states, probabilities = hlda_posterior(width)
    first = states[rows_from(probabilities, CHAINS)]
    paths = np.stack([0 * first[:, :3], 1 + first[:, :3], 1 + width + first[:, 3:6]], axis=2)
    start = {"paths": paths, "levels": first[:, 6:]} if from_posterior else None
    num_sweeps = 20 if start is None or engine == "jax" else FEW_SWEEPS
    state = last_draws(model, corpus, num_sweeps, start, host=not from_posterior, engine=engine)
    trees = [renumbered(list(p[:, 1])) + renumbered(list(p[:, 2])) for p in state["paths"]]
    draws = np.hstack([trees, state["levels"]])
    for columns in slice(None), slice(6):
        assert (draws != first)[:, columns].any(1).mean() > 0.15
        assert_follows(draws[:, columns], states[:, columns], probabilities)


@pytest.mark.parametrize(
    ("kernel", "from_posterior"),
    [("fused", True), ("numba", True)]
    + [pytest.param(k, False, marks=SLOW) for k in ("lanes", "blocked", "numba")],
)
def test_hpam_has_the_enumerated_posterior(kernel, from_posterior):
    corpus = jt.Corpus.from_tokens([["a", "a", "b"], ["b"]])
    model = jt.HPAM(3, num_subtopics=2, alpha=0.4, beta=0.3, learn_priors=False)
    # Each route is a branch, an option there, and the topic that results.
    routes = np.array(
        [(0, 0, 0)] + [(s, k, 3 + k if k else s) for s in (1, 2, 3) for k in range(3)]
    )

    def log_joint(state):
        branches, options, topics = routes[state].T
        mixtures = (corpus.docs * 3 + branches - 1)[branches > 0]
        return (
            log_dirichlet_multinomial(corpus.docs, branches, np.full((2, 4), model.alpha))
            + log_dirichlet_multinomial(
                mixtures, options[branches > 0], np.full((6, 3), model.alpha)
            )
            + log_dirichlet_multinomial(topics, corpus.words, np.full((6, 2), model.beta))
        )

    states, probabilities = enumerate_posterior(log_joint, [range(len(routes))] * 4)
    states = np.hstack([routes[states, 0], routes[states, 2]])
    first = states[rows_from(probabilities, CHAINS)]
    start = {"branches": first[:, :4], "assignments": first[:, 4:]}
    run = (FEW_SWEEPS, start) if from_posterior else (40,)
    options = {"engine": "numba"} if kernel == "numba" else {"engine": "jax", "kernel": kernel}
    with on_gpu(kernel == "fused"):
        state = last_draws(model, corpus, *run, **options)
    draws = np.hstack([state["branches"], state["assignments"]])
    assert (draws != first).any(1).mean() > 0.5
    for columns in slice(None), [0, 1, 4, 5]:
        assert_follows(draws[:, columns], states[:, columns], probabilities)
