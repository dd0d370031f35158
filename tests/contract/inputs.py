"""A digest of all that each case gives its kernel: with the seed, that fixes the draws."""

import dataclasses
import hashlib

import jax
import numpy as np

from jaxtext.inference.plans import Options
from jaxtext.models.core.same_job import fingerprint
from jaxtext.models.core.sampled import SampledModel
from tests.contract.case import all_cases


def arrays(data):
    """JAX takes a dataclass for one leaf, and NumPy would keep only its address."""
    for leaf in jax.tree.leaves(data):
        yield from arrays(vars(leaf)) if dataclasses.is_dataclass(leaf) else [np.asarray(leaf)]


def fingerprints():
    lines = []
    for name, case in all_cases().items():
        model, corpus = case.model(), case.corpus()
        parts = [model._settings(), corpus._to_record()]
        if isinstance(model, SampledModel):
            plan = model._plan(corpus, Options(**case.options))
            parts += [repr(plan), *arrays(model._prepare(corpus, plan)[1])]
        else:
            parts.append(model.fit(corpus)._result_record())
        lines.append(f"{name} {hashlib.sha256(fingerprint(parts).encode()).hexdigest()}")
    return lines


if __name__ == "__main__":
    print("\n".join(fingerprints()))
