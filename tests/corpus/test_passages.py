"""Long documents as passages."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxtext as jt
from jaxtext.cli.app import main
from jaxtext.corpus.passages import cut_text

SENTENCE = "Mr. Pear met J. Plum at the fig stall today."
PARAGRAPH = " ".join([SENTENCE] * 4)
TEXTS = ["\n\n".join([PARAGRAPH] * 6), "", "Lime kiwi.", PARAGRAPH + " Lime kiwi."]


def corpus_of(**options):
    return jt.Corpus.from_texts(
        TEXTS,
        ids=list("abcd"),
        time=[1, 2, 3, 4],
        covariates={"x": list("pqpq")},
        min_count=1,
        **options,
    )


def test_texts_are_cut_at_paragraphs_or_else_sentences_or_else_words():
    assert cut_text(TEXTS[0], 45) == [PARAGRAPH] * 6
    assert cut_text(PARAGRAPH, 12) == [SENTENCE, f"{SENTENCE} {SENTENCE}", SENTENCE]
    assert cut_text("fig " * 30, 10) == [" ".join(["fig"] * 10)] * 3
    assert cut_text("今天天气很好我们去玩。" * 4, 10) == ["今天天气很好我们去玩。" * 2] * 2


@given(st.text("ab.\n 天", max_size=200), st.integers(1, 20))
def test_no_text_is_lost(text, size):
    assert "".join("".join(cut_text(text, size)).split()) == "".join(text.split())


@pytest.mark.parametrize("keep_texts", [True, False])
def test_passages_keep_every_token_and_their_parents_metadata(keep_texts):
    whole = corpus_of(keep_texts=keep_texts)
    corpus = whole.passages(40 if keep_texts else int(whole.lengths[0]) // 6)
    assert (corpus.words == whole.words).all() and corpus.vocabulary == whole.vocabulary
    assert (corpus.parents, corpus.places) == (tuple("aaaaaabcd"), (0, 1, 2, 3, 4, 5, 0, 0, 0))
    assert corpus.ids[1] == "a#1" and corpus.time.tolist() == [1] * 6 + [2, 3, 4]
    assert "".join(corpus.covariates["x"]) == "ppppppqpq"
    assert corpus[[8, 2]].places == (0, 2)


def test_a_split_keeps_a_parents_passages_together_and_concat_keeps_parents_apart():
    corpus = jt.Corpus.from_tokens(
        [[f"w{row}x{n}" for n in range(8)] for row in range(10)]
    ).passages(2)
    train, test = corpus.split(0.3)
    assert len(test) == 12 and set(train.parents).isdisjoint(test.parents)
    assert len(set(jt.Corpus.concat([train, test]).parents)) == 10
    assert len(set(jt.Corpus.concat([corpus, corpus]).parents)) == 20
    assert jt.Corpus.concat([corpus, jt.Corpus.from_tokens([["a"]], ids=["z"])]).parents[-1] == "z"


@pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
def test_the_command_suggests_passages_cuts_them_and_saves_their_parents(tmp_path, capsys):
    pd.DataFrame({"text": [TEXTS[0] * 5, TEXTS[0] * 4]}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    command = ["fit", str(path), "--topics", "2", "--sweeps", "4"]
    run(command)
    assert "cut them up with --passages 150" in capsys.readouterr().err
    run([*command, "--passages", "150", "--no-texts", "--out", str(tmp_path / "run")])
    assert "cut it up" not in capsys.readouterr().err
    fit = jt.load(tmp_path / "run")
    assert (
        fit.corpus.texts is None and fit.corpus.places == jt.read_corpus(path, passages=150).places
    )
    jt.write_tables(fit, tmp_path)
    assert pd.read_csv(tmp_path / "parents.csv")["id"].tolist() == [0, 1]
    assert tuple(pd.read_csv(tmp_path / "documents.csv")["parent"]) == fit.corpus.parents


def run(arguments):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
