"""What users do with concept graphs: recover, query, update, export and draw them."""

import re
from functools import cache
from itertools import pairwise
from statistics import mode

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

import jaxtext as jt
from experiments.graphs.simulation import Design, recovery_of_fit, simulate
from jaxtext import storage
from jaxtext.cli.app import app

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("graph-fits"),
]

SCHEDULE = {"num_chains": 1, "num_sweeps": 20}
HOSTILE = 'a "b" <c> &amp; $x^$ \\N'
CATEGORIES = ["art/song", f"art/{HOSTILE}", "sea/fish", "sea/ship", "sea"]


def articles(categories, copies, seed=0):
    """Every category, and the root, has eight words of its own."""
    rng, labels = np.random.default_rng(seed), [c for c in categories for _ in range(copies)]
    stems = [["the", *(re.sub(r"\W", "", part) for part in c.split("/"))] for c in labels]
    texts = [
        " ".join(rng.choice(own) + rng.choice(list("stuvwxyz")) for _ in range(60)) for own in stems
    ]
    return jt.Corpus.from_texts(texts, labels=labels, stop_words=None, min_count=1)


@cache
def fitted(name):
    models = {
        "graph-lda": jt.GraphLDA(width=5, separator="/"),
        "hlda": jt.HLDA(width=12),
        "hpam": jt.HPAM(2, num_subtopics=4),
    }
    return models[name].fit(articles(CATEGORIES, 8), **SCHEDULE)


every_model = pytest.mark.parametrize("name", ["graph-lda", "hlda", "hpam"])


@pytest.mark.parametrize(
    ("labelled", "given"), [(0, False), (50, False), (800, False), (50, True), (800, True)]
)
def test_the_defaults_find_a_simulated_graph_with_second_parents(labelled, given):
    truth = simulate(Design((1, 2, 3), 7, 800, 100, 500), seed=0)
    edges = [(f"n{parent}", f"n{child}") for parent, child in sorted(truth.edges)]
    fit = jt.GraphLDA(graph=edges if given else None).fit(truth.labelled(labelled), **SCHEDULE)
    assert recovery_of_fit(truth, fit)["F1"] == 1


@every_model
def test_the_graph_is_rooted_and_layered_and_holds_every_path(name):
    fit = fitted(name)
    graph = fit.graph
    assert list(graph) == list(range(len(fit.topic_word))) == list(fit.topics().index)
    assert nx.single_source_shortest_path_length(graph, 0) == dict(graph.nodes(data="depth"))
    assert sorted(d for _, docs in graph.nodes(data="documents") for d in docs) == list(range(40))
    assert fit.edges()["probability"].between(0, 1).all()
    new = ["fishs fisht seau thev", "nothing known", ""]
    for path in [*fit.paths()["path"], *fit.paths(new)["path"]]:
        assert path[0] == 0
        assert all(graph.has_edge(*edge) for edge in pairwise(path))
    assert fit.paths(new)["empty"].tolist() == [False, True, True]
    for rows in fit.topic_word, fit.doc_topic, fit.transform(new):
        np.testing.assert_allclose(rows.sum(1), 1)
    assert fit.corpus.labels[fit.search("fishs fisht", 1)["id"].item()] == "sea/fish"


@every_model
def test_held_out_scores_beat_unigrams_and_agree_with_each_other(name):
    fit, test = fitted(name), articles(CATEGORIES, 1, seed=1)
    unigram = np.bincount(fit.corpus.words) / fit.corpus.num_tokens
    baseline = np.exp(-np.log(unigram[fit.corpus._encode(test)[0].words]).mean())
    scores = {m: jt.perplexity(fit, test, method=m).value for m in fit._perplexity_methods}
    scores["draws"] = jt.perplexity(fit, test, over="draws").value
    assert max(scores.values()) < 0.8 * baseline
    if "exact" in scores:
        assert scores["left-to-right"] == pytest.approx(scores["exact"], rel=0.01)


@pytest.mark.parametrize("name", ["graph-lda", "hlda"])
def test_scores_keep_the_mass_of_unused_paths(name):
    fit = fitted(name)
    words = [[word] for word in fit.vocabulary]
    [scores] = fit._log_likelihoods(fit.corpus._encode(words)[0], "exact", np.zeros(99, int), False)
    assert np.exp(scores).sum() == pytest.approx(1)
    assert len(
        fit.model._scorer(fit.corpus, fit._run.draws_of(0)[-1], fit._run.means_of(0)).topic_word
    ) > len(fit.graph)


def test_labelled_documents_end_at_their_nodes_and_new_ones_find_them():
    fit, new = fitted("graph-lda"), articles(CATEGORIES, 1, seed=1)
    assert tuple(fit.paths()["name"]) == fit.corpus.labels
    assert list(fit.paths(new.texts)["name"]) == CATEGORIES
    assert fit.edges()["given"].all()
    assert {word[:3] for word in fit.graph.nodes[0]["words"][:8]} == {"the"}


def test_an_update_starts_from_the_old_paths_and_gives_a_new_concept_a_node(monkeypatch):
    before = fitted("graph-lda")
    # The sweeps would compile anew for the larger corpus.
    monkeypatch.setattr(jt.GraphLDA, "_sample", lambda model, corpus, run, *_: run)
    run = before.update(articles(["sea/whale"], 8, seed=2).replace(labels=None))
    [paths], old = run.state["paths"], before._topics.outline.paths
    assert run.plan["num_fixed"] == len(old)
    assert (paths[:40] == old).all()
    [(_, parent, leaf)] = np.unique(paths[40:], axis=0)
    assert parent == old[-1, 1]
    assert leaf not in old


def test_an_update_adds_concepts_and_keeps_all_that_was_there(tmp_path):
    before, new = fitted("graph-lda"), articles(["sea/whale", "art/song", "art/dance"], 8, seed=2)
    with pytest.warns(UserWarning, match="depth 2 is full"):
        after = before.update(
            new.replace(labels=16 * [None] + 8 * ["art/dance"]), width=6, num_sweeps=20
        )
    paths, size = after.paths(), len(before.graph)
    assert list(paths["path"][:40]) == list(before.paths()["path"])
    assert list(after.topics()["name"]) == [*before.topics()["name"], "art/dance", None]
    assert list(paths["node"][40:48]) == [size + 1] * 8
    assert tuple(paths["name"][48:]) == new.labels[8:]
    added = {
        (after.graph.nodes[edge.parent]["name"], mode(word[:5] for word in edge.words.split()))
        for edge in after.added().itertuples()
    }
    assert after.added()["new_node"].all()
    assert added == {("sea", "whale"), ("art", "dance")}
    after.save(tmp_path / "run.jaxtext")
    with pytest.warns(UserWarning, match="depth 2 is full"):
        assert jt.load(tmp_path / "run.jaxtext").resume(4).paths()["path"].equals(paths["path"])


def test_an_update_that_cannot_be_made_says_why():
    before = fitted("graph-lda")
    with pytest.raises(ValueError, match="raise width"):
        before.update(articles(["sea/crab", "sea/whale"], 1))
    with pytest.raises(ValueError, match="not an update"):
        before.added()
    with pytest.raises(ValueError, match="at least one token"):
        before.update([""])
    with pytest.raises(ValueError, match="width must be"):
        before.update(["seas"], width=4)


def test_an_update_takes_in_new_words_by_the_rule_of_every_model():
    old = jt.Corpus.from_texts(["plum pear plum pear", "plum pear fig"], min_count=2)
    for model in jt.GraphLDA(2, 4), jt.LDA(2):
        fit = model.fit(old, num_chains=1, num_sweeps=2).update(["Plum fig kiwi"], num_sweeps=2)
        assert fit.corpus.vocabulary[2:] == ("fig",)


def test_exports_keep_the_graph_and_leave_names_as_text(tmp_path):
    fit = fitted("graph-lda")
    for suffix in "graphml", "DOT":
        fit.export_graph(tmp_path / f"graph.{suffix}")
    loaded = nx.read_graphml(tmp_path / "graph.graphml", node_type=int)
    assert list(loaded.edges(data=True)) == list(fit.graph.edges(data=True))
    assert dict(loaded.nodes(data="name")) == dict(fit.graph.nodes(data="name"))
    dot = (tmp_path / "graph.DOT").read_text()
    assert r'name="art/a \"b\" <c> &amp;amp; $x^$ \\N"' in dot
    assert re.findall(r"(\d+) -> (\d+)", dot) == [(str(p), str(c)) for p, c in fit.graph.edges]
    with pytest.raises(FileExistsError):
        fit.export_graph(tmp_path / "graph.DOT")
    with pytest.raises(ValueError, match="suffix"):
        fit.export_graph(tmp_path / "graph.png")


@every_model
def test_the_picture_gives_each_node_a_place_of_its_own(name):
    fit = fitted(name)
    ax = jt.plot_graph(fit)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 2 * len(fit.graph) + 1
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert jt.plot_graph(fit, max_nodes=3).texts[-1].get_text().startswith("3 of")
    pyplot.close("all")


def test_a_forged_path_is_refused(tmp_path):
    fitted("graph-lda").save(file := tmp_path / "run.jaxtext")
    record = storage.read(file)
    record["result"]["run"]["state"]["paths"][0, 0, 1] = -1
    storage.write(file, record, overwrite=True)
    with pytest.raises(ValueError, match="path is broken"):
        jt.load(file)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("graph-lda", "--labels category --width 5 --set separator=/"),
        ("graph-lda", "--labels category --width 5 --depth 3 --graph edges.csv"),
        ("hlda", "--width 12"),
        ("hpam", "--width 2 --set num_subtopics=4"),
    ],
)
def test_the_command_line_fits_and_applies(name, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = articles(CATEGORIES, 8)
    # In a file, a semicolon would separate two labels.
    labels = [label.replace(";", "") for label in corpus.labels]
    pd.DataFrame({"text": corpus.texts, "category": labels}).to_csv("in.csv", index=False)
    edges = [("all", "art"), ("all", "sea"), *((c[:3], c) for c in labels[:32:8])]
    pd.DataFrame(edges, columns=["parent", "child"]).to_csv("edges.csv", index=False)
    # The same tokens as in fitted(), so that nothing compiles again.
    options += " --stop-words none --min-count 1 --chains 1 --sweeps 20"
    command = f"fit in.csv --model {name} {options} --out run.jaxtext"
    fit = CliRunner().invoke(app, command.split())
    assert fit.exit_code == 0, fit.output
    assert "fish" in fit.output
    if name == "graph-lda":
        assert list(jt.load("run.jaxtext").paths()["name"]) == labels
    applied = CliRunner().invoke(app, ["apply", "run.jaxtext", "in.csv"])
    assert applied.exit_code == 0, applied.output
    assert "0 > " in applied.output


@every_model
def test_a_simulated_corpus_is_new_but_its_documents_keep_their_subjects(name):
    old, new = fitted(name).corpus, fitted(name).simulate(seed=1)
    assert (new.labels, new.ids, new.vocabulary) == (old.labels, old.ids, old.vocabulary)
    assert (new.lengths == old.lengths).all()
    assert (new.words != old.words).mean() > 0.8
    by_label = old.counts().toarray().reshape(len(CATEGORIES), 8, -1).any(1)
    assert by_label[new.docs // 8, new.words].mean() > 0.85
