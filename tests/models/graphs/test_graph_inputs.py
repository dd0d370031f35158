"""Labels, graphs and options as users give them."""

from types import SimpleNamespace

import networkx as nx
import pandas as pd
import pytest

import jaxtext as jt
from experiments.cuda.emulator import pretend
from jaxtext.inference.plans import Options
from jaxtext.ops import backend

EDGES = [("all", "a"), ("all", "b"), ("a", "c"), ("b", "c")]


def known(labels, **settings):
    corpus = jt.Corpus.from_tokens([["word"]] * len(labels), labels=labels)
    return jt.GraphLDA(**settings)._known(corpus)


def test_every_form_of_a_graph_gives_the_same_model():
    forms = [
        nx.DiGraph(EDGES),
        pd.DataFrame(EDGES, columns=["parent", "child"]),
        {"all": ["a", "b"], "a": "c", "b": ["c"]},
        [[" all", "a "], *EDGES],
    ]
    assert {jt.GraphLDA(graph=form) for form in forms} == {jt.GraphLDA(graph=EDGES)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph": [*EDGES, ("c", "a")]}, "cycle 'a' -> 'c' -> 'a'"),
        ({"graph": [*EDGES, ("c", "c")]}, "cycle 'c' -> 'c'"),
        ({"graph": [("x", "y"), *EDGES]}, "'all' cannot reach 'x'"),
        ({"graph": nx.DiGraph({"all": ["a"], "z": []})}, "cannot reach 'z'"),
        ({"graph": [*EDGES, ("all", "c")]}, "'all' -> 'c' skips a layer"),
        ({"graph": EDGES, "depth": 2}, "down to 'c'.*set depth=3"),
        ({"graph": EDGES, "width": 1}, "raise width"),
        ({"edge_cost": -1}, "edge_cost must be a number from 0"),
        ({"node_cost": "0.1"}, "node_cost must be a number from 0"),
        ({"graph": [("a", "b", "c")]}, "pair of names"),
        ({"graph": [("a", None)]}, "pair of names"),
        ({"graph": EDGES, "separator": "/"}, "in one way"),
        ({"separator": ""}, "separator must be"),
        ({"depth": 1}, "depth must be"),
        ({"width": 10**6}, "width must be at most"),
        ({"tau_prior": 2}, "two numbers"),
        ({"gamma": 0}, "gamma must be"),
    ],
)
def test_a_graph_that_cannot_be_held_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        jt.GraphLDA(**settings)


@pytest.mark.parametrize("graph", [nx.Graph(EDGES), "edges.csv"])
def test_other_kinds_of_graph_are_refused(graph):
    with pytest.raises(TypeError, match="DiGraph"):
        jt.GraphLDA(graph=graph)


def test_labels_find_their_nodes_whatever_their_case_or_type():
    facts = known(["A", 7, None, ["a", "new"]], graph=[("all", "a"), ("a", "7")])
    assert facts.names == ["all", "a", "7", "new"]
    assert facts.depths.tolist() == [0, 1, 2, -1]
    assert facts.labels.tolist() == [[1, -1], [2, -1], [-1, -1], [1, 3]]


def test_category_paths_share_a_root_or_get_one():
    shared = known(["top.a.misc", " top . b . misc.", "top"], separator=".")
    assert shared.names == ["top", "top.a", "top.b", "top.a.misc", "top.b.misc"]
    assert shared.labels.ravel().tolist() == [3, 4, 0]
    several = known(["a/x", "b"], separator="/")
    assert several.names == [None, "a", "b", "a/x"]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([None, "other"], {"graph": EDGES}, "No document is labelled with a node"),
        (["AB"], {"graph": [("all", "ab"), ("all", "Ab")]}, "could be 'ab', 'Ab'"),
        (list("abcd"), {"depth": 2, "width": 2}, "name 4 nodes"),
        (["a/b/c/d"], {"separator": "/"}, "set depth=4"),
    ],
)
def test_labels_that_do_not_fit_are_refused(labels, settings, message):
    with pytest.raises(ValueError, match=message):
        known(labels, **settings)


@pytest.mark.parametrize(("processes", "engine"), [(1, "numba"), (2, "jax")])
@pytest.mark.parametrize("model", [jt.HLDA(), jt.HPAM(2)], ids=lambda model: model._name)
def test_jax_is_the_engine_when_there_are_several_processes(model, processes, engine, monkeypatch):
    monkeypatch.setattr(backend, "on_accelerator", lambda: False)
    devices = [SimpleNamespace(process_index=index) for index in range(processes)]
    monkeypatch.setattr(backend, "_surely_one_cpu", lambda: False)
    monkeypatch.setattr(backend, "devices", lambda: devices)
    corpus = jt.Corpus.from_tokens([["word"]])
    assert model._plan(corpus, Options(2)).engine == engine


@pytest.mark.parametrize("model", [jt.HLDA(), jt.GraphLDA(edge_cost=0, node_cost=0)])
def test_a_gpu_does_not_change_the_engine(model):
    with pretend("cuda"):
        assert model._plan(jt.Corpus.from_tokens([["word"]]), Options(2)).engine == "numba"


@pytest.mark.parametrize(
    ("model", "option"),
    [
        (jt.GraphLDA(), {"kernel": "fused"}),
        (jt.HLDA(), {"kernel": "lanes"}),
        (jt.HLDA(), {"num_lanes": 4}),
    ],
)
def test_a_model_with_one_kernel_refuses_another(model, option):
    with pytest.raises(ValueError, match="has one kernel"):
        model.fit(jt.Corpus.from_tokens([["word"]]), **option)
