"""Sentence embeddings as evidence, and what a saved run may do to get them."""

import functools
import json
import sys
import types

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.corpus.meaning import encoders
from tests.contract.write_saved_runs import SAVED
from tests.models.roles.articles import abstracts, fit_briefly

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("encoder"),
]
KINDS = ["cat dog horse animals", "red blue green colours"]
NEW = [["the horse"], ["the green"]]


class Kinds:
    """A stand-in that knows which words are of a kind."""

    def encode(self, sentences, **options):
        kinds = [set(kind.split()) for kind in KINDS]
        return [[*(len(kind & set(text.split())) for kind in kinds), 0.1] for text in sentences]


class Other:
    def encode(self, sentences):
        return np.ones((len(sentences), 3))


def sentences(labelled=True):
    texts = [["the cat"], ["the dog"], ["the red"], ["the blue"]] * 5
    labels = [["animal"], ["animal"], ["colour"], ["colour"]] * 5
    return jt.Corpus.from_sentences(texts, labels=labels if labelled else None)


@functools.cache
def fitted():
    return fit_briefly(jt.RoleTagger(encoder=Kinds()), sentences())


def chances(fit):
    return fit.predict(NEW)[["animal", "colour"]].to_numpy().diagonal()


@pytest.fixture
def library(monkeypatch):
    """In place of sentence-transformers: a hub with one model, and the calls that were made."""
    calls = []

    def load(name, **options):
        calls.append(options)
        if name != "kinds" or options["local_files_only"]:
            raise OSError("not found")
        return Kinds()

    module = types.SimpleNamespace(SentenceTransformer=load)
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    monkeypatch.setattr(encoders, "_LOADED", {})
    return calls


def test_embeddings_carry_labels_to_words_never_seen():
    assert chances(fitted()).min() > 0.7
    assert chances(fit_briefly(jt.RoleTagger(), sentences())).min() < 0.55


@pytest.mark.slow
def test_descriptions_are_enough_with_an_encoder():
    model = jt.RoleTagger(roles={"animal": "animals", "colour": "colours"}, encoder=Kinds())
    assert chances(fit_briefly(model, sentences(labelled=False))).min() > 0.9


def test_an_object_is_not_saved_and_must_be_given_again(tmp_path):
    fitted().save(tmp_path / "run.jaxtext")
    loaded = jt.load(tmp_path / "run.jaxtext")
    with pytest.raises(ValueError, match="Kinds object, which is not saved"):
        loaded.predict(NEW)
    with pytest.raises(ValueError, match="embeddings differ"):
        loaded.with_encoder(Other())
    assert loaded.with_encoder(Kinds()).predict(NEW).equals(fitted().predict(NEW))


def test_a_stored_run_downloads_only_when_asked(library):
    fit = jt.load(SAVED / "encoder-in-format-2.jaxtext")
    assert (fit.model.encoder, library) == ("kinds", [])
    for use in lambda: fit.predict(NEW), fit.label_next, lambda: fit.chain(0).predict(NEW):
        with pytest.raises(ValueError, match="with_encoder"):
            use()
    assert all(call["local_files_only"] for call in library)
    np.testing.assert_allclose(chances(fit.with_encoder("kinds")), [0.948289, 0.967586], atol=1e-5)
    assert not any(call["trust_remote_code"] for call in library)


def test_a_folder_with_its_own_code_is_refused(library, tmp_path):
    (tmp_path / "modules.json").write_text(json.dumps([{"type": "own_code.Model"}]))
    with pytest.raises(ValueError, match="its own code"):
        jt.RoleTagger(encoder=tmp_path).fit(sentences())
    assert library == []


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (3, "encoder must be"),
        ("", "encoder must be"),
        ("no-such-model", "check the name"),
        (types.SimpleNamespace(encode=lambda texts: [1.0]), "a row of finite numbers"),
    ],
)
def test_a_bad_encoder_is_refused_before_sampling(encoder, message, library):
    with pytest.raises(ValueError, match=message):
        jt.RoleTagger(encoder=encoder).fit(sentences(), num_sweeps=10**6)


@pytest.mark.slow
def test_a_real_encoder_by_name_and_from_a_folder(tmp_path):
    pytest.importorskip("sentence_transformers", reason="needs the embeddings extra")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    roles = {"money": "who paid for the work", "ethics": "permission to run the experiment"}
    fit = fit_briefly(jt.RoleTagger(roles=roles, encoder=name), abstracts())
    new = [["A charity financed us."], ["The review board approved the protocol."]]
    assert fit.predict(new)["label"].tolist() == ["money", "ethics"]
    fit.save(tmp_path / "run.jaxtext")
    encoders.open_encoder(name).model.save(str(tmp_path / "model"))
    del encoders._LOADED[name]
    loaded = jt.load(tmp_path / "run.jaxtext")
    for again in loaded, loaded.with_encoder(tmp_path / "model"):
        np.testing.assert_allclose(again.predict(new)["money"], fit.predict(new)["money"], 1e-4)
