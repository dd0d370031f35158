"""The samplers against NUTS, tightly enough to notice a wrong prior."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.evaluation import nuts

pytestmark = [pytest.mark.slow, pytest.mark.many_draws, pytest.mark.filterwarnings("ignore")]

CORPUS = jt.Corpus.from_tokens([list("aaab"), list("aab"), list("ccbc")], labels=["p", None, None])
EDGES = [("root", "x"), ("x", "p")]
# Each model, and a prior that its sampler might have got wrong.
WRONG_PRIORS = {
    jt.GraphLDA(3, 2, graph=EDGES, alpha=1.5, tau_prior=(2, 3), node_cost=0.2, edge_cost=0.6): {
        "node_cost": 0.05,
        "edge_cost": 0.1,
    },
    jt.HLDA(3, 4, alpha=0.8, beta=0.6, gamma=0.3): {"gamma": 0.4},
    jt.HPAM(2, alpha=1.5, beta=0.6): {"alpha": 1.7},
}


def check(model, program, engine):
    class Sampler(type(model)):
        def _start(self, keys, corpus, data):
            # Finding the start of each chain would be slow.
            first = super()._start(keys[:1], corpus, data)
            return {name: np.repeat(array, len(keys), axis=0) for name, array in first.items()}

        def _program(self, corpus):
            return program

    sampler = Sampler(**model.get_params())
    # The chains share a start, which still shows in their means after a burn-in of 30 sweeps.
    schedule = {"num_chains": 1024, "num_sweeps": 100, "burn_in": 60, "thin": 5}
    return jt.check_against_nuts(sampler, CORPUS, engine=engine, **schedule)


@pytest.mark.parametrize(
    "model",
    [pytest.param(x, marks=[pytest.mark.long] * (x._name != "hlda")) for x in WRONG_PRIORS],
    ids=lambda model: model._name,
)
def test_the_sampler_agrees_with_nuts_but_not_with_a_wrong_prior(model, monkeypatch):
    monkeypatch.setattr(nuts, "_nuts", cache(nuts._nuts))  # One NUTS run serves every check.
    program = model.program(CORPUS)
    for engine in ("numba", "jax") if isinstance(model, jt.HPAM) else ("jax", "numba"):
        right = check(model, program, engine)
        assert right, f"{engine}: {right}\n{right.table}"
    # The check's power is the same for both engines.
    broken = check(replace(model, **WRONG_PRIORS[model]), program, engine)
    assert not broken.inconclusive
    assert broken.max_z > broken.threshold
