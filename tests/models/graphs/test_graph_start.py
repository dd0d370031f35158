"""The start of GraphLDA, and what earlier files and pickles mean."""

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.inference.hosted import start_seeds
from tests.contract.write_saved_runs import SAVED

FIELDS = ["art/song", "art/film", "art/dance", "sea/fish", "sea/ship", "law"]


def articles(fields, labels=None):
    """Twelve of each field. It, its subject and the root each have eight words of their own."""
    rng, own = np.random.default_rng(0), np.repeat(fields, 12)
    stems = [rng.choice(["the", *field.split("/")], 60) for field in own]
    tokens = [[f"{stem}{rng.integers(8)}" for stem in row] for row in stems]
    return jt.Corpus.from_tokens(tokens, labels=labels and np.repeat(labels, 12).tolist())


def first_paths(model, corpus):
    """The one path of each field."""
    draw = model._start(start_seeds(0, 1), corpus, None)
    model._check_paths(corpus, draw, 1)
    paths = draw["paths"][0].reshape(-1, 12, model.depth)
    assert (paths == paths[:, :1]).all()
    return [tuple(path[path >= 0]) for path in paths[:, 0]]


@pytest.mark.parametrize("depth", [3, 5])
@pytest.mark.parametrize("labels", [None, FIELDS, ["song", None, None, None, "ship", None]])
def test_fields_that_share_words_get_a_parent_and_a_lone_one_none(depth, labels):
    paths = first_paths(jt.GraphLDA(depth), articles(FIELDS, labels))
    song, film, dance, fish, ship, _ = paths
    assert [len(path) for path in set(paths)].count(3) == 5 == len(set(paths)) - 1
    assert song[1] == film[1] == dance[1] != fish[1] == ship[1]


def test_unlabelled_documents_join_known_nodes_or_make_one_under_the_right_parent():
    fields = [*FIELDS[1:], "art/song", "sea/fish"]
    paths = first_paths(jt.GraphLDA(separator="/"), articles(fields, [*FIELDS[1:], None, None]))
    film, _, fish, *_, song, more_fish = paths
    assert more_fish == fish
    assert song[:2] == film[:2]
    assert paths.count(song) == 1


@pytest.mark.parametrize(("depth", "width"), [(2, 3), (3, 1), (3, 2), (4, 3)])
@pytest.mark.parametrize("tokens", [[["a"]], [["a"], [], ["b"]], 30 * [["a", "b"]], None])
def test_any_corpus_starts_within_the_layers(depth, width, tokens):
    model, corpus = jt.GraphLDA(depth, width), jt.Corpus.from_tokens(tokens) if tokens else None
    corpus = corpus or articles(FIELDS)
    model._check_paths(corpus, model._start(start_seeds(0, 1), corpus, None), 1)


@pytest.mark.parametrize("num_labels", [3, 4, 5])
def test_labels_that_overflow_the_last_layer_take_the_places_above(num_labels):
    model, corpus = jt.GraphLDA(3, 2), articles(FIELDS[:num_labels], FIELDS[:num_labels])
    assert len({path[-1] for path in first_paths(model, corpus)}) == num_labels


def test_files_without_costs_hold_the_model_of_the_thesis():
    model = jt.load(SAVED / "format-1" / "graph-lda.jaxtext").model
    assert (model.node_cost, model.edge_cost) == (0, 0)
