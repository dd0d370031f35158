"""The tagger with no labels: built-in schemes, the user's own roles, and what to label next."""

import functools
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from typer.testing import CliRunner

import jaxtext as jt
from jaxtext.cli.app import app
from jaxtext.models.roles.cues import moves, schemes
from jaxtext.models.roles.tagger import scorer
from jaxtext.models.roles.tagger.crf import USUAL_SHARPNESS, Chains, fit_sharpness
from tests.contract.write_saved_runs import SAVED
from tests.models.roles.articles import ABSTRACTS, CUES, abstracts, fit_briefly, planted

pytestmark = [
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
    pytest.mark.xdist_group("abstracts"),
]


@functools.cache
def on_abstracts():
    return fit_briefly(jt.RoleTagger(roles="abstract"), abstracts())


def test_three_abstracts_need_no_labels():
    table = on_abstracts().predict(abstracts())
    assert on_abstracts().labels == schemes.SCHEMES["abstract"]
    truth = [label for article in ABSTRACTS for label, _ in article]
    assert (table["label"] == truth).mean() > 0.85


@pytest.mark.parametrize(
    ("sentence", "label"),
    [
        ("The purpose of this trial was to compare two diets.", "objective"),
        ("Volunteers were recruited and randomly assigned to a diet.", "method"),
        ("Weight was significantly lower at 12 months (p = 0.02).", "result"),
        ("These findings suggest that further research is needed.", "conclusion"),
    ],
)
def test_cues_count_although_the_training_text_lacked_them(sentence, label):
    assert on_abstracts().predict([[sentence]])["label"].item() == label


def test_unlabelled_text_shows_how_a_field_words_a_role(monkeypatch):
    """Two unknown words go with known ones. Without the Markov model, only guesses show that."""
    rng = np.random.default_rng(0)
    texts = ["Samples were collected and measured {}.", "Scores were significantly higher {}."]
    articles = [[texts[k].format(["zib", "zob"][k]) for k in rng.permutation(2)] for _ in range(40)]
    fit = fit_briefly(jt.RoleTagger(roles="abstract"), jt.Corpus.from_sentences(articles))
    monkeypatch.setattr(scorer, "_TRUSTS", scorer._TRUSTS * [0, 1])

    def log_odds_ratio():
        table = replace(fit).predict([["zib"], ["zob"]])
        return -np.diff(np.log(table["method"] / table["result"])).item()

    assert log_odds_ratio() > 0.02
    monkeypatch.setattr(scorer, "_MOST_GUESSED", 0)
    assert log_odds_ratio() == pytest.approx(0)


@pytest.mark.slow
def test_a_loaded_run_labels_its_own_corpus_without_its_tokeniser(tmp_path):
    texts = [[text for _, text in article] for article in ABSTRACTS]
    corpus = jt.Corpus.from_sentences(texts, tokenizer=lambda text: text.lower().split())
    fit = fit_briefly(jt.RoleTagger(roles="abstract"), corpus)
    fit.save(tmp_path / "run.jaxtext")
    loaded = jt.load(tmp_path / "run.jaxtext")
    assert loaded.predict(loaded.corpus).equals(fit.predict(corpus))


def test_headings_within_an_abstract_or_over_a_section_count():
    fit, plain = on_abstracts(), ["Cells and tissues."] * 4
    headed = [f"{name}: {plain[0]}" for name in ("METHODS", "Results")]
    found = fit.predict([[headed[0], plain[0], headed[1], plain[0]]])["label"]
    assert found.tolist() == ["method", "method", "result", "result"]
    sections = [["Conclusions", "Results", "Methods", "Methods"]]
    found = fit.predict(jt.Corpus.from_sentences([plain], sections))["label"]
    assert found.tolist() == ["conclusion", "result", "method", "method"]


@pytest.mark.parametrize("column", ["Abstract", "abstract note", "AB"])
def test_an_abstract_is_known_by_its_columns_name(column, tmp_path):
    text = "Background: Cells grow. We count them.\nResults: There are 40."
    pd.DataFrame({"title": ["Cells"], column: [text]}).to_csv(tmp_path / "a.csv", index=False)
    sentences = jt.read_sentences(tmp_path / "a.csv").sentences
    assert sentences.sections == ("abstract",) * 3
    assert " ".join(sentences.texts).split() == text.split()
    assert jt.read_sentences(tmp_path / "a.csv", text="title").sentences.sections == (None,)


def test_every_move_has_examples_and_every_scheme_a_label_for_it():
    assert moves.examples().keys() == moves.MOVES.keys()
    for name, labels in schemes.SCHEMES.items():
        assigned = moves.assign_moves(schemes.known_roles(schemes.as_roles(name)))
        assert moves.MOVES.keys() - assigned.keys() <= {"outline"}
        assert set(assigned.values()) == set(range(len(labels)))


def test_a_description_names_a_known_role_or_gives_cues():
    roles = {"why": "The goal of the study", "what": "What was found", "cash": "Funding of a study"}
    assert schemes.known_roles(roles) == {"AIM": 0, "RESULT": 1}
    cues = schemes.own_cues(roles, ["goals", "goalkeeper", "study", "fundings", "the"])
    assert (cues[0], cues[2]) == (("goal", "goals"), ("funding", "fundings"))


@pytest.mark.slow
def test_own_roles_stand_beside_known_ones_and_are_saved(tmp_path):
    roles = {"background": None, "method": [], "result": [], 7: ["funded", "grant"]}
    model = jt.RoleTagger(roles=roles | {"sharing": "where the code is available"})
    fit_briefly(model, abstracts()).save(tmp_path / "run.jaxtext")
    fit = jt.load(tmp_path / "run.jaxtext")
    assert fit.model == model
    new = [["It was funded by a grant."], ["The code is available."], ["Data were collected."]]
    assert fit.predict(new)["label"].tolist() == [7, "sharing", "method"]


def test_roles_take_the_corpuss_spelling_and_further_cues():
    corpus = jt.Corpus.from_sentences([["a", "b"]], labels=[["Methods", "AIM"]])
    roles = jt.RoleTagger(roles="Abstract", cue_words={"results": ["b"]})._roles(corpus)
    assert list(roles) == ["background", "AIM", "Methods", "result", "conclusion"]
    assert roles["result"] == ("b",)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"roles": "abstracts"}, "one of 'abstract'"),
        ({"roles": ["aim"]}, "from 2 to"),
        ({"roles": ["aim", "Aim"]}, "name of its own"),
        ({"roles": {"aim": 3, "own": []}}, r"roles\['aim'\] must be a list"),
        ({"roles": ["aim", "north", "south"]}, "'north', 'south' apart"),
        ({"roles": ["method", "result"]}, "label 'aim', which is none"),
        ({"roles": "abstract", "cue_words": {"north": ["we"]}}, "no role"),
        ({"roles": {"aim": "A goal", "own": []}, "cue_words": {"aim": ["we"]}}, "one of them"),
    ],
)
def test_mistaken_roles_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        jt.RoleTagger(**settings).fit(jt.Corpus.from_sentences([["We aim."]], labels=[["aim"]]))


def test_a_warning_says_when_nearly_everything_gets_one_label():
    with pytest.warns(UserWarning, match="20 of 20 sentences get the label 'objective'"):
        on_abstracts().predict([["We aimed to develop a model."]] * 20)
    with warnings.catch_warnings(action="error"):
        on_abstracts().predict(abstracts())


def test_favouring_rare_roles_moves_labels_to_rarer_ones_only():
    fit = on_abstracts()
    examples = [[text] for listed in moves.examples().values() for text in listed]
    usual, favoured = (fit.predict(examples, favour_rare=x) for x in (False, True))
    assert usual.drop(columns="label").equals(favoured.drop(columns="label"))
    shares = pd.Series(fit._plan.shares, fit.labels)
    moved = usual["label"] != favoured["label"]
    assert moved.any()
    assert (favoured["label"].map(shares) < usual["label"].map(shares))[moved].all()


def test_label_next_ranks_the_articles_that_still_have_unlabelled_sentences():
    fit = jt.load(SAVED / "format-1" / "role-tagger.jaxtext")
    table = fit.label_next(100)
    assert table.columns.tolist() == ["document", "score"]
    assert sorted(table["document"]) == ["=SUM(A1)", "b", "e", "f"]
    assert table["score"].is_monotonic_decreasing
    assert fit.label_next(2).equals(table[:2])
    with pytest.raises(ValueError, match="n must"):
        fit.label_next(0)


@pytest.mark.slow
def test_label_next_puts_the_doubtful_article_first():
    vague = jt.Corpus.from_sentences([["then it and the"] * 8], ids=["vague"])
    clear = replace(planted(30, 0, labelled=3), ids=tuple(f"r{n}" for n in range(30)))
    fit = fit_briefly(jt.RoleTagger(cue_words=CUES), jt.Corpus.concat([clear, vague]))
    assert fit.label_next(1)["document"].item() == "vague"


@pytest.mark.parametrize("power", [0.4, 1.5])
def test_calibration_finds_the_power_that_made_the_labels(power):
    rng, size = np.random.default_rng(0), 3000
    scores = 2 * rng.normal(size=(size, 3))
    known = (special.softmax(power * scores, 1).cumsum(1) < rng.random((size, 1))).sum(1)
    chains = Chains(scores, np.zeros((1, 4, 3)), np.zeros(size, np.int32), np.ones(size, bool))
    rest = sparse.csr_array((size, 1)), np.zeros((size, 3, 0)), known
    # On 1,000 held-out labels, the power's standard error is about 7%.
    assert fit_sharpness(chains, *rest, np.arange(size)) == pytest.approx(power, rel=0.25)
    assert fit_sharpness(chains, *rest, np.zeros(size)) == USUAL_SHARPNESS


def test_a_checkpoint_of_the_first_release_is_taken_up(tmp_path):
    path = shutil.copy(SAVED / "format-1" / "role-tagger.jaxtext", tmp_path)
    old = jt.load(path)
    options = {"num_chains": 2, "num_sweeps": 10, "burn_in": 2, "thin": 2}
    assert jt.RoleTagger().fit(old.corpus, checkpoint=path, **options).traces().equals(old.traces())


def test_the_command_line_takes_roles_and_favours_rare_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"Abstract": abstracts().texts}).to_csv("papers.csv", index=False)
    fit = "fit papers.csv --model role-tagger --roles abstract --chains 1 --sweeps 10"
    assert "objective" in CliRunner().invoke(app, f"{fit} --out run.jaxtext").output
    CliRunner().invoke(app, "apply run.jaxtext papers.csv --favour-rare --out roles.csv")
    expected = jt.load("run.jaxtext").predict(jt.read_sentences("papers.csv"), favour_rare=True)
    assert pd.read_csv("roles.csv")["label"].tolist() == expected["label"].tolist()
    refused = CliRunner().invoke(app, "apply run.jaxtext papers.csv --encoder x")
    assert "no encoder" in str(refused.exception)
