"""Which edges a fit shows, and how sure it says they are."""

import numpy as np

import jaxtext as jt
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.graphs.layers import option_counts

WIDTH = 4


def fit_with(*chains):
    """A fit of chains that stood still. A document is a path, and has a word for each node."""
    model, words = jt.GraphLDA(3, WIDTH, beta=0.01), chains[0]
    corpus = jt.Corpus.from_tokens([[f"w{node}" for node in path] * 9 for path in words])
    paths, slots = np.array(chains), 1 + 2 * WIDTH
    state = {
        "paths": paths,
        "levels": np.tile([0, 1, 2], (len(paths), 9 * len(corpus))),
        "named": np.zeros((len(paths), 0), int),
    }
    options = np.stack([option_counts(own, WIDTH) for own in paths])
    draws = [{name: array[chain] for name, array in state.items()} for chain in range(len(paths))]
    means = {
        "counts": np.stack([model._counts(corpus, draw) for draw in draws]),
        "beta": np.full(len(paths), model.beta),
        "ends": np.eye(slots)[paths[..., -1]],
        "doc_topic": np.eye(slots)[paths].mean(2),
        "steps": options / options.sum(2, keepdims=True).clip(1),
        "used": options[..., :-1] > 0,
    }
    scores = -np.arange(len(paths))
    return model._result(corpus, Run(0, Schedule(1, 0, 1), {}, state, means=means, scores=scores))


def test_edges_without_support_are_left_out_unless_asked_for():
    uses = {(1, 5): 40, (2, 5): 5, (3, 5): 4, (2, 6): 3, (3, 6): 2, (3, 7): 1}
    fit = fit_with([(0, *edge) for edge, count in uses.items() for _ in range(count)])
    shown, every = (fit.edges(unsupported=flag).query("parent > 0") for flag in (False, True))
    assert sorted(shown["documents"]) == [1, 3, 5, 40]
    assert sorted(every.query("not supported")["documents"]) == [2, 4]
    assert fit.topics()["parents"].map(len).tolist() == [0, 1, 1, 1, 2, 1, 1]
