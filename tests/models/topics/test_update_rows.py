"""An update keeps every row once, with its id, text, covariates and the old limits on words."""

from pathlib import Path

import pytest

import jaxtext as jt
from jaxtext import storage
from jaxtext.cli.app import main

pytestmark = pytest.mark.filterwarnings("ignore")
FIT = {"num_chains": 1, "num_sweeps": 4}
TEXTS = [f"{'apple pear ' * (n + 4)}{'saw nail ' * (10 - n)}" for n in range(10)]


def updated(corpus, new):
    return jt.LDA(2).fit(corpus, **FIT).update(new, num_sweeps=4).corpus


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code


def test_ids_do_not_repeat_after_a_split():
    corpus = updated(jt.Corpus.from_texts(TEXTS).split(0.3)[0], ["apple saw"] * 5)
    assert len(set(corpus.ids)) == len(corpus) == 12


def test_a_document_that_is_given_again_counts_once_and_a_like_answer_does_not():
    old = jt.Corpus.from_texts([*TEXTS, "apple"])
    with pytest.warns(UserWarning, match="2 of the 4 new documents are in the fit"):
        corpus = updated(old, [*TEXTS[:2], "apple", "saw pear"])
    assert (corpus.texts[11:], corpus.ids) == (("apple", "saw pear"), tuple(range(13)))
    assert len(updated(old, [*old.texts, "saw pear"])) == 12
    named = jt.Corpus.from_texts(TEXTS[:2], ids=["a", "b"])
    assert updated(named, jt.Corpus.from_texts(TEXTS[:2], ids=["a", "c"])).ids == tuple("abc")
    with pytest.raises(ValueError, match="has all 2"):
        updated(named, named)


@pytest.mark.parametrize(
    ("limits", "added"),
    [({}, ("fig", "wren")), ({"min_docs": 2}, ("fig",)), ({"max_words": 5}, ("wren",))],
)
def test_new_words_must_meet_the_old_limits(limits, added, tmp_path):
    jt.LDA(2).fit(jt.Corpus.from_texts(TEXTS, **limits), **FIT).save(tmp_path / "run")
    new = jt.load(tmp_path / "run").update(["wren " * 9 + "fig", "fig saw"], num_sweeps=4)
    assert new.corpus.vocabulary[4:] == added


def test_old_texts_stay_if_the_new_documents_have_none():
    fit = jt.LDA(2).fit(jt.Corpus.from_texts(TEXTS), **FIT).update([["saw", "pear"]], num_sweeps=4)
    assert fit.corpus.texts == (*TEXTS, "")
    other = jt.LDA(2).fit(jt.Corpus.from_texts([*TEXTS[:3], "wren"]), **FIT)
    assert other.document_topics(fit.corpus)["tokens"].iloc[-1] == 2


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{'Left' if n % 2 else 'Right'},{text}\n" for n, text in enumerate(TEXTS * 3))
    Path("a.csv").write_text("party,text\n" + "".join(rows))
    assert (
        run("fit", "a.csv", "--topics", 2, "--sweeps", 8, "--covariates", "party", "--out", "run")
        == 0
    )


def test_the_command_keeps_the_runs_covariates(saved):
    Path("b.csv").write_text("text,Party\napple saw,left\n")
    assert run("update", "run", "b.csv", "--out", "next", "--sweeps", 4) == 0
    assert jt.load("next").corpus.covariates["party"].iloc[-1] == "Left"


def test_a_name_with_a_bare_comma_is_refused(saved, capsys):
    Path("names.csv").write_text("topic,name\n0,Law, tax\n")
    assert run("curate", "run", "names.csv", "--out", "next") == 1
    assert "put quotes round" in capsys.readouterr().err


@pytest.mark.parametrize("option", [["--prevalence", "party"], ["--keywords", "keywords.txt"]])
@pytest.mark.slow
def test_the_number_of_topics_is_chosen_with_covariates_or_keywords(option, saved):
    Path("keywords.txt").write_text("fruit: apple\ntools: saw\nmore: pear\n")
    assert run("fit", "a.csv", "--topics", "auto", "--sweeps", 8, "--out", "next", *option) == 0
    assert jt.load("next").model.num_topics >= (4 if "--keywords" in option else 1)


@pytest.mark.parametrize("command", [["topics"], ["effects"], ["apply", "a.csv"], ["tables", "x"]])
def test_a_stopped_run_does_not_pass_as_finished(command, saved, capsys):
    record = storage.read("run")
    record["result"]["run"]["schedule"]["num_sweeps"] = 100
    storage.write("run", record, overwrite=True)
    capsys.readouterr()
    assert run(command[0], "run", *command[1:]) == 0
    assert "is unfinished" in capsys.readouterr().err
    assert "unfinished" in repr(jt.load("run"))
