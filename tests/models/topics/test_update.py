"""An update grows the corpus, and keeps topics' numbers and names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxtext as jt
from jaxtext.corpus.growth import grown
from jaxtext.models.flat import updates
from jaxtext.ops.tables import count_pairs
from tests.analysis.test_curation import both, fit
from tests.report import planted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("planted"),
]


def later(*themes):
    rng = np.random.default_rng(1)
    texts = [" ".join(rng.choice(theme, 30)) for theme in themes for _ in range(4)]
    size = len(texts)
    return jt.Corpus.from_texts(texts, authors=[["new", "all"]] * size, time=[2010] * size)


FRUIT, STARS = [*planted.THEMES["fruit"], "mango"], ["vega", "rigel", "sirius", "deneb"]


def words_of(corpus):
    return " ".join(corpus.vocabulary[word] for word in corpus.words)


def test_rare_words_come_in_where_the_texts_were_kept():
    texts = ["said fig kiwi fig", "said plum plum lime", "said"]
    old = jt.Corpus.from_texts(texts, min_count=2, max_doc_fraction=0.9, stop_words=["and"])
    new = ["Kiwi and date, said date and yam"]
    corpus = grown(old, new, None)
    assert corpus.vocabulary == ("fig", "plum", "date", "kiwi")
    assert words_of(corpus) == "fig kiwi fig plum plum kiwi date date"
    reasons = corpus.word_table()["reason"]
    assert (reasons["kiwi"], reasons["yam"]) == ("", reasons["lime"])
    assert corpus.word_table().loc["said", "count"] == 4
    assert grown(replace(old, _dropped=None), new, None).vocabulary == corpus.vocabulary
    assert grown(old, new, 1).vocabulary[2:] == ("date", "kiwi", "yam")
    bare = jt.Corpus.from_texts(texts, min_count=2, max_doc_fraction=0.9, keep_texts=False)
    assert grown(bare, new, None).vocabulary[2:] == ("date",)
    with pytest.raises(ValueError, match="at least one token"):
        grown(old, ["yam"], None)
    with pytest.warns(UserWarning, match="old documents have time and the new ones none"):
        grown(old.replace(time=[1, 2, 3]), new, None)


@both
def test_chains_start_from_their_old_states(model):
    old = fit(model)
    corpus = grown(old.corpus, later(FRUIT), None)
    draw = updates._start(model(4), old.corpus, old._run.state, corpus, seed=0)
    before, after = np.split(draw["assignments"], [old.corpus.num_tokens], axis=1)
    assert (before == old._run.state["assignments"]).all()
    for chain in range(2):
        is_fruit = np.isin(old.vocabulary[old.corpus.words], FRUIT)
        assert np.isin(after[chain], before[chain, is_fruit]).mean() > 0.95
        if model is jt.AuthorTopic:
            sizes = count_pairs(0 * corpus.words, draw["assignments"][chain], (1, 4))[0]
            assert (draw["author_counts"][chain].sum(0) == sizes).all()


@pytest.mark.parametrize("chain", [0, 1])
def test_numbers_and_names_hold_and_an_added_topic_takes_the_new_theme(chain):
    found = jt.LDA(3).fit(fit().corpus, num_chains=2, num_sweeps=60, num_lanes=4).chain(chain)
    fruit = found.topic_word[:, found.corpus.vocabulary.index("apple")].argmax()
    old = found.rename({fruit: "Fruit"})
    new = old.update(later(FRUIT, STARS), add_topics=1, num_sweeps=40)
    assert (len(new.corpus), new.topic_names) == (68, (*old.topic_names, "topic_3"))
    table = new.changes()
    assert table["overlap"][:3].min() > 0.8
    assert np.isnan(table.loc[3, "overlap"])
    assert set(table.loc[3, "gained"].split()) == set(STARS)
    # The new fruit stays with its documents' topics.
    assert table.loc[3, "share"] == pytest.approx(120 / new.corpus.num_tokens, abs=0.003)
    np.testing.assert_allclose(table["change"], new.topic_share - [*old.topic_share, 0])
    with pytest.raises(ValueError, match="not an update"):
        old.changes()


@both
def test_an_update_keeps_merges_and_takes_a_checkpoint(model, tmp_path):
    old, path = fit(model).merge([1, 3], name="A").drop(0), tmp_path / "run.jaxtext"
    options = {"num_chains": 1, "burn_in": 4, "checkpoint": path}
    old.update(later(FRUIT), num_sweeps=6, **options)
    continued = old.update(later(FRUIT), num_sweeps=12, **options)
    unbroken = old.update(later(FRUIT), num_sweeps=12, **options | {"checkpoint": None})
    assert continued.topic_names == ("A", "topic_1")
    pd.testing.assert_frame_equal(jt.load(path).changes(), unbroken.changes())
    with pytest.raises(FileExistsError, match="another run"):
        old.rename({0: "B"}).update(later(FRUIT), num_sweeps=12, **options)
    with pytest.raises(FileExistsError, match="another run"):
        model(4).fit(continued.corpus, num_sweeps=12, **options)


def test_authors_that_were_folded_in_are_kept():
    guests = later(FRUIT).replace(authors=["guest"] * 4)
    new = fit(jt.AuthorTopic).add_authors(guests).update(later(STARS), num_sweeps=4)
    assert list(new.authors[-2:]) == ["new", "guest"]
    assert new.author_topic.shape == (6, 4)


def test_keywords_and_covariates_carry_over(tmp_path):
    def with_sides(corpus, sides):
        return corpus.replace(covariates={"side": np.resize(list(sides), len(corpus))})

    model = jt.LDA(3, keywords={"Tools": ["hammer"], "Fruit": ["apple"]}, prevalence="side")
    options = {"num_chains": 2, "num_sweeps": 40, "num_lanes": 4}
    old = model.fit(with_sides(fit().corpus, "ab"), **options).rename({"Fruit": "Food"}).drop(2)
    for sides, terms in ("ab", 1), ("bc", 2):
        new = old.update(with_sides(later(FRUIT, STARS), sides), add_topics=1, num_sweeps=40)
        assert new.topic_names == ("Tools", "Food", "topic_2")
        assert new.changes()["overlap"][:2].min() > 0.7
        assert len(new.coefficients()) == 3 * terms
    new.save(tmp_path / "run.jaxtext")
    new = jt.load(tmp_path / "run.jaxtext").resume(2)
    assert new.document_topics()["dropped"].between(0, 1).all()
    with pytest.raises(ValueError, match="side"):
        old.update(later(FRUIT), num_sweeps=4)
