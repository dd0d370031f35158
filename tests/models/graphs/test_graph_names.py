"""A graph's nodes are named, and analysed, by the code that serves any topics."""

import networkx as nx
import numpy as np
import pytest

import jaxtext as jt
from jaxtext.cli.curation_file import curated
from tests.contract.write_saved_runs import SAVED

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def stored(name):
    return jt.load(SAVED / "format-2" / f"{name}.jaxtext")


@pytest.mark.parametrize("name", ["graph-lda-numba", "hlda-numba", "hpam"])
def test_a_name_reaches_every_table_and_file(name, tmp_path):
    stored(name).rename({0: "Root"}).save(tmp_path / "run.jaxtext")
    fit = jt.load(tmp_path / "run.jaxtext")
    assert fit.topic_names[0] == fit.topics()["name"][0] == fit.graph.nodes[0]["name"] == "Root"
    assert fit.top_documents("root").equals(stored(name).top_documents(0))
    effects = fit.effects("x", covariates={"x": np.arange(len(fit.corpus))})
    assert effects["name"][0] == "Root"
    fit.export_graph(tmp_path / "a.graphml")
    assert nx.read_graphml(tmp_path / "a.graphml").nodes["0"]["name"] == "Root"


def test_names_follow_their_nodes_into_another_chain_and_a_longer_run():
    plain = stored("hpam")
    fit = plain.rename({node: f"n{node}" for node in range(len(plain.topic_word))})
    for other in fit.chain(1 - fit.best_chain), fit.resume(4):
        pairs = [(int(name[1:]), k) for k, name in enumerate(other.topic_names) if name[0] == "n"]
        assert len(pairs) > 1
        assert all(
            np.minimum(fit.topic_word[a], other.topic_word[b]).sum() >= 0.5 for a, b in pairs
        )
    assert fit.chain(1 - fit.best_chain).best_chain == plain.best_chain


def test_an_update_keeps_the_names():
    fit = stored("graph-lda-numba").rename({1: "First"})
    assert fit.update(["fig saw fig"], num_sweeps=4).topic_names[:2] == fit.topic_names[:2]


def test_a_curation_file_names_nodes_and_drops_none(tmp_path):
    (path := tmp_path / "names.csv").write_text("topic,name\n1,First\n")
    assert curated(stored("hpam"), path).topic_names[1] == "First"
    path.write_text("topic,drop\n1,yes\n")
    with pytest.raises(ValueError, match="can be named, but not merged or dropped"):
        curated(stored("hpam"), path)
