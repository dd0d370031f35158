"""LDA on a corpus with embeddings, from making them to every use of the fit."""

import functools
import sys
import types
import zipfile
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami
from typer.testing import CliRunner

import jaxtext as jt
from jaxtext.cli.app import app
from jaxtext.corpus.meaning import encoders

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("embeddings"),
]
THEMES = "fruit", "tool", "bird"
SHORT = {"num_chains": 2, "num_sweeps": 40}


class Themes:
    """Knows a word's theme by its start, and gives each text some noise of its own."""

    def __init__(self, order=(0, 1, 2)):
        self.order, self.seen = order, []

    def encode(self, texts, **options):
        self.seen += texts
        vectors = np.array(
            [
                np.random.default_rng([zlib.crc32(x.encode()), self.order[0]]).normal(0, 0.3, 12)
                for x in texts
            ]
        )
        vectors[:, self.order] += [[text.count(theme) for theme in THEMES] for text in texts]
        vectors[:, -1] = 0
        return vectors


def plain(size=300, seed=0):
    """Two words each, of so many that words alone say little."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=size)
    texts = [" ".join(f"{THEMES[k]}{n}" for n in rng.integers(100, size=2)) for k in labels]
    covariates = {"shop": np.where(rng.random(size) < 0.2 + 0.6 * (labels == 0), "grocer", "other")}
    return jt.Corpus.from_texts(
        texts,
        labels=labels.tolist(),
        time=rng.integers(9, size=size),
        covariates=covariates,
        min_count=2,
    )


@functools.cache
def fitted():
    return jt.LDA(3).fit(plain().embed(Themes()), **SHORT)


def topic_of(fit, theme):
    return fit.topic_word[:, [word.startswith(theme) for word in fit.vocabulary]].sum(1).argmax()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """In place of sentence-transformers: the models, by name, that must be downloaded."""
    models = {"themes": Themes(), "others": Themes((3, 4, 5))}

    def load(name, trust_remote_code, local_files_only):
        if local_files_only or trust_remote_code:
            raise OSError("not found")
        return models[name]

    monkeypatch.setitem(
        sys.modules, "sentence_transformers", types.SimpleNamespace(SentenceTransformer=load)
    )
    monkeypatch.setattr(encoders, "_LOADED", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return models


def test_vectors_find_themes_that_the_words_do_not_show():
    fit, words_alone = fitted(), jt.LDA(3).fit(plain(), **SHORT)
    table = fit.document_topics()
    assert ami(fit.corpus.labels, table["top_topic"]) > 0.95
    assert ami(fit.corpus.labels, words_alone.doc_topic.argmax(1)) < 0.6
    assert (table["tokens"] == 0).any()
    assert not table["empty"].any()
    assert (fit.topics()["chains"] == 2).all()
    assert fit.diagnostics().index.isin(["main_count"]).any()


def test_useless_vectors_are_pointed_out_and_not_followed():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    corpus = jt.Corpus.from_tokens([(20 * k + rng.integers(20, size=8)).tolist() for k in labels])
    with pytest.warns(UserWarning, match="rows are in the documents' order"):
        fit = jt.LDA(3).fit(corpus.replace(embeddings=rng.normal(size=(300, 30))), **SHORT)
    assert ami(labels, fit.doc_topic.argmax(1)) > 0.99


def test_new_texts_get_topics_by_their_meaning_in_any_chain():
    for fit in fitted(), fitted().chain(1):
        table = fit.document_topics(["birdie birdlike", "toolbox toolkit", ""])
        assert table["top_topic"].tolist()[:2] == [topic_of(fit, "bird"), topic_of(fit, "tool")]
        assert table["empty"].tolist() == [False, False, True]
        assert table.filter(like="topic_").max(axis=1).tolist()[0] > 0.9
    np.testing.assert_allclose(fitted().transform(fitted().corpus), fitted().doc_topic, atol=0.1)


def test_search_goes_by_meaning():
    fit = fitted()
    assert fit.search("birdsong birdcage", 5)["text"].str.startswith("bird").all()
    assert fit.search(fit.corpus.embeddings[7], 1)["id"].tolist() == [7]


def test_held_out_scores_never_see_a_vector():
    fit, new = fitted(), plain(80, seed=1)
    vectors = new.embed(Themes()).embeddings
    for over in "means", "draws":
        given = new, new.replace(embeddings=vectors), new.replace(embeddings=-vectors)
        assert len({jt.perplexity(fit, own, over=over).value for own in given}) == 1
    moved = fit.corpus.replace(embeddings=None)
    assert jt.perplexity(fit, fit.corpus, words_seen=0, over="draws") == jt.perplexity(
        fit, moved, words_seen=0, over="draws"
    )


def test_effects_count_documents_that_have_only_a_vector():
    fit = fitted()
    is_fruit, is_other = np.equal(fit.corpus.labels, 0), fit.corpus.covariates["shop"] == "other"
    row = fit.effects("shop").set_index("topic").loc[topic_of(fit, "fruit")]
    truth = is_fruit[is_other].mean() - is_fruit[~is_other].mean()
    assert abs(row["estimate"]) == pytest.approx(abs(truth), abs=0.02)
    assert len(fit.drop([0]).trends()) == 2


def test_keywords_and_prevalence_go_with_embeddings():
    corpus = fitted().corpus
    model = jt.LDA(3, keywords={"birds": ["bird1*", "bird2*"]}, prevalence="shop")
    fit = model.fit(corpus, **SHORT)
    assert np.mean((fit.doc_topic.argmax(1) == 0) == np.equal(corpus.labels, 2)) > 0.97
    assert fit.transform(corpus[:3]).shape == (3, 3)


def test_a_run_without_texts_keeps_no_vector_and_still_goes_on(tmp_path):
    fit = fitted().rename({0: "First"})
    fit.save(tmp_path / "run.jaxtext", texts=False)
    with zipfile.ZipFile(tmp_path / "run.jaxtext") as archive:
        assert not any(
            fit.corpus.embeddings[0].tobytes() in archive.read(name) for name in archive.namelist()
        )
    loaded, new = jt.load(tmp_path / "run.jaxtext"), plain(30, seed=2)
    assert loaded.corpus.embeddings is None
    np.testing.assert_array_equal(loaded.resume(4).doc_topic, fit.resume(4).doc_topic)
    with pytest.raises(ValueError, match="with_encoder"):
        loaded.transform(new)
    loaded = loaded.with_encoder(Themes())
    np.testing.assert_array_equal(loaded.transform(new), fit.transform(new))
    assert np.equal(np.take(fit.corpus.labels, loaded.search("toolbox toolkit")["id"]), 1).all()
    for old in fit, loaded:
        grown = old.update(new, add_topics=0, num_sweeps=20)
        assert grown.topic_names[0] == "First"
        assert ami(grown.corpus.labels, grown.doc_topic.argmax(1)) > 0.95


def test_a_checkpoint_goes_on_only_with_the_same_vectors(tmp_path):
    corpus, path = plain().replace(embeddings=fitted().corpus.embeddings), tmp_path / "run.jaxtext"
    first, again = (jt.LDA(3).fit(corpus, **SHORT, checkpoint=path) for _ in range(2))
    np.testing.assert_array_equal(first.doc_topic, again.doc_topic)
    with pytest.raises(FileExistsError, match="another run"):
        jt.LDA(3).fit(corpus.replace(embeddings=corpus.embeddings[::-1]), **SHORT, checkpoint=path)


def test_vectors_follow_their_documents():
    corpus = fitted().corpus
    train, test = corpus.split(0.3)
    np.testing.assert_array_equal(test.embeddings, corpus.embeddings[list(test.ids)])
    whole = jt.Corpus.concat([train, test]).prune(min_count=3)
    np.testing.assert_array_equal(whole.embeddings, corpus.embeddings[list(whole.ids)])
    with pytest.raises(ValueError, match="Only some"):
        jt.Corpus.concat([train, test.replace(embeddings=None)])
    long = jt.Corpus.from_texts(["fruit1 fruit2 fruit3.\n\nbird1 bird2 bird3."]).embed(Themes())
    assert long.passages(3).embeddings.argmax(1).tolist() == [0, 2]
    own = long.replace(embeddings=[[1, 2]]).passages(3)
    assert own.embeddings.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (np.ones((299, 4)), "a row for each of the 300"),
        (np.ones(300), "shape"),
        ([[1, 2], [3]] * 150, "rows of one length"),
        (np.r_[np.ones((299, 2)), [[1, np.nan]]], "first in row 299"),
        (np.zeros((300, 2)), "Every embedding is zeros"),
    ],
)
def test_bad_vectors_are_refused(vectors, message):
    with pytest.raises(ValueError, match=message):
        jt.LDA(3).fit(plain().replace(embeddings=vectors))


def test_other_vectors_are_refused_for_new_documents():
    fit, new = fitted(), plain(20, seed=3)
    for given, message in [
        (new.embed(Themes((3, 4, 5))), "another encoder"),
        (new.replace(embeddings=np.ones((20, 5))), "5 dimensions"),
        (new.replace(embeddings=np.random.default_rng(0).normal(size=(20, 12))), "another encoder"),
        ([["fruit1"]], "need them too"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.transform(given)
    own = jt.LDA(3).fit(plain().replace(embeddings=fit.corpus.embeddings), **SHORT)
    with pytest.raises(ValueError, match="does not give the fit's"):
        own.with_encoder(Themes((3, 4, 5)))
    np.testing.assert_array_equal(own.with_encoder(Themes()).transform(new), fit.transform(new))


def test_a_text_is_encoded_once_for_each_encoder_s_weights(hub, tmp_path):
    corpus, model = jt.Corpus.from_texts(["fruit1", "tool1", "fruit1", " "]), hub["themes"]
    first, again = corpus.embed("themes"), corpus.embed("themes")
    np.testing.assert_array_equal(first.embeddings, again.embeddings)
    assert (model.seen.count("fruit1"), first.embeddings[3].any()) == (1, False)
    model.order = 6, 7, 8
    assert corpus.embed("themes").embeddings[0].argmax() == 6
    (file,) = (tmp_path / "cache").rglob("*.sqlite")
    assert b"fruit1" not in file.read_bytes()
    file.write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="cache of vectors cannot be used"):
        assert corpus.embed("themes").embeddings[0].argmax() == 6


def test_the_whole_of_a_long_text_is_encoded():
    model = Themes()
    model.max_seq_length = 8 + 50
    model.tokenizer = lambda text, **_: {
        "offset_mapping": [(i, i + 1) for i in range(0, len(text), 5)]
    }
    text = "tool " * 60 + "bird " * 140
    vector = jt.Corpus.from_texts([text]).embed(model).embeddings[0]
    assert "".join(piece for piece in model.seen if piece[:4] in THEMES) == text
    assert vector[2] > vector[1] > 0.2


def test_one_command_takes_short_texts_to_a_report(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": plain().texts}).to_csv("short.csv")

    def run(words):
        result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
        return result.output

    fit = "fit short.csv --text text --topics 3 --sweeps 20 --chains 2"
    assert "add --encoder" in run(fit)
    assert "add --encoder" not in run(
        f"{fit} --encoder themes --no-texts --out run.jaxtext --report r.html"
    )
    assert (tmp_path / "r.html").exists()
    assert not (tmp_path / "cache").exists()
    assert jt.load("run.jaxtext").corpus.embeddings is None
    encoders._LOADED.clear()
    with pytest.raises(ValueError, match="with_encoder"):
        run("apply run.jaxtext short.csv --text text")
    assert len(run("apply run.jaxtext short.csv --text text --encoder themes").splitlines()) == 301
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_the_number_of_topics_is_chosen_with_embeddings():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"{THEMES[k % 3]}{n}" for n in rng.integers(60, size=6)) for k in range(1700)]
    corpus = jt.Corpus.from_texts(texts).embed(Themes())
    assert jt.choose_num_topics(corpus, max_topics=6, num_sweeps=30, num_chains=1).best == 3
