"""Toy corpora, their enumerated posteriors, and many independent chains on them.

An exact kernel preserves the posterior however few sweeps it makes, so the quick tests start from
it. The slow ones start elsewhere, and must reach it.
"""

from dataclasses import replace

import numpy as np

import jaxtext as jt
from jaxtext.corpus.meaning.features import Features, Projection
from jaxtext.inference import jitted
from jaxtext.inference.plans import SweepPlan
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.core import jobs
from jaxtext.samplers.sweep.settings import NUMBA_METHODS
from tests.gpu import on_gpu
from tests.oracles import chi_square_p_value, enumerate_posterior, log_dirichlet_multinomial

NUM_CHAINS = 12_000
LEVEL = 1e-4
FEW_SWEEPS = 4
# Five words in four blocks, one of them frequent; one document is too long for a lane of its own.
CORPUS = jt.Corpus.from_tokens([list("aabce"), list("ad"), list("c"), [], list("a")])
MANY_WORDS = jt.Corpus.from_tokens([list("abc"), list("cde"), list("fga")])


def plan_of(model, method, num_lanes, num_shards=1):
    learns = getattr(model, "_learns", lambda _: getattr(model, "learn_priors", False))
    every = int(any(map(learns, ("alpha", "beta"))))
    return SweepPlan(
        engine="numba" if method in NUMBA_METHODS else "jax",
        method=method,
        num_lanes=num_lanes,
        num_shards=num_shards,
        update_priors_every=every,
    )


def last_draws(model, corpus, options, num_sweeps=None, start=None, num_chains=NUM_CHAINS):
    """Each chain's last draw, with its own numbering of topics."""
    # numba's sweeps are collapsed, so need fewer; and they cost Python's time for each chain.
    num_sweeps = num_sweeps or (20 if options[0] in NUMBA_METHODS else 40)
    with on_gpu(options[0] == "fused"):
        return draws_after(model, corpus, plan_of(model, *options), num_sweeps, start, num_chains)


def engine_from(model, corpus, plan, start, num_chains):
    """Chains of either engine, from the given parts of their first draws."""
    engine, data = jobs.prepare(model, corpus, plan)
    start = start or {}
    # A start is slow to make on the host, so one serves if the chains get their own topics.
    copies = num_chains if start.keys() & {"assignments", "choices"} else 1
    first = model._start(jitted.start_keys(0, num_chains // copies), corpus, data)
    first = {name: np.asarray(array).repeat(copies, axis=0) for name, array in first.items()}
    first |= {name: array.astype(first[name].dtype) for name, array in start.items()}
    return engine(Run(0, Schedule(1, 0, 1), plan.to_record(), first))


def draws_after(model, corpus, plan, num_sweeps, start, num_chains):
    engine = engine_from(model, corpus, plan, start, num_chains)
    engine.sweep(0, num_sweeps)
    return engine.draws()


def lda_log_joint(corpus, topics, alpha, beta):
    mixtures = log_dirichlet_multinomial(corpus.docs, topics, np.tile(alpha, (len(corpus), 1)))
    prior = np.full((len(alpha), corpus.num_words), beta)
    return mixtures + log_dirichlet_multinomial(topics, corpus.words, prior)


def lda_posterior(corpus, alpha, beta):
    choices = [range(len(alpha))] * corpus.num_tokens
    return enumerate_posterior(lambda z: lda_log_joint(corpus, z, alpha, beta), choices)


def lopsided(alpha):
    return {"alpha": np.tile(np.float32(alpha), (NUM_CHAINS, 1))}


def rows_from(probabilities, num_chains=NUM_CHAINS):
    return np.random.default_rng(0).choice(len(probabilities), num_chains, p=probabilities)


def lda_preserved(options, alpha=(0.4, 1.1), beta=0.3, num_sweeps=FEW_SWEEPS):
    """The p-value of chains that started from the posterior, and how many of them have moved."""
    states, probabilities = lda_posterior(CORPUS, alpha, beta)
    start = lopsided(alpha) | {"assignments": states[rows_from(probabilities)].astype(np.uint8)}
    draws = last_draws(
        jt.LDA(2, beta=beta, learn_priors=False), CORPUS, options, num_sweeps, start
    )["assignments"]
    return chi_square_p_value(draws, states, probabilities), (draws != start["assignments"]).any(
        1
    ).sum()


def with_features(corpus, values):
    """As if it were a saved run's, which kept only these of its embeddings."""
    size = len(values[0])
    projection = Projection(np.zeros(size), np.empty((0, size)), np.eye(size), np.empty((0, size)))
    return replace(corpus, _features=Features(np.float32(values), projection, 2, 0))
