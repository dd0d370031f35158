"""Which edges a fit shows, and how sure it says they are."""

import numpy as np

import jaxtext as jt
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.graphs.base import option_counts

WIDTH = 4


def fit_with(*chains, **settings):
    """A fit of chains that stood still. A document is a path, and has a word for each node."""
    model = jt.GraphLDA(3, WIDTH, beta=0.01, **settings)
    corpus = jt.Corpus.from_tokens([[f"w{node}" for node in path] * 9 for path in chains[0]])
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


def test_a_node_of_two_documents_is_not_shown_in_a_large_corpus():
    fit = fit_with(150 * [(0, 1, 5)] + 3 * [(0, 1, 6)] + 2 * [(0, 2, 7)])
    assert fit.edges()["documents"].tolist() == [153, 150, 3]
    assert jt.plot_graph(fit).texts[-1].get_text().startswith("4 of 6 nodes, 3 of 5 edges")


def test_probabilities_count_the_chains_that_have_the_same_nodes_under_other_numbers():
    first = 6 * [(0, 1, 5)] + 4 * [(0, 1, 6)] + 9 * [(0, 2, 7)] + 3 * [(0, 2, 8)]
    # Node 6 has the other parent, and node 8 is missing.
    second = 6 * [(0, 4, 8)] + 4 * [(0, 3, 5)] + 12 * [(0, 3, 6)]
    fit = fit_with(first, second)
    edges = fit.edges().set_index("documents")["probability"]
    assert edges.to_dict() == {12: 1, 10: 1, 9: 1, 3: 0.5, 6: 1, 4: 0.5}
    assert fit.paths()["probability"].tolist() == 19 * [1] + 3 * [0.5]
    assert (fit.chain(0).edges()["probability"] == 1).all()


def test_a_new_document_takes_a_rare_edge_only_if_it_gains_more_than_the_edge_costs():
    paths = 40 * [(0, 1, 5)] + [(0, 2, 5)] + 40 * [(0, 2, 6)]
    slight, clear = (["w0", "w5"] * 50 + ["w1"] * 20 + ["w2"] * count for count in (26, 60))
    taken = {
        cost: [path[1] for path in fit_with(paths, edge_cost=cost).paths([slight, clear])["path"]]
        for cost in (0, 0.2)
    }
    # Slot 2 has more documents, and so is node 1.
    assert taken == {0: [1, 1], 0.2: [2, 1]}
