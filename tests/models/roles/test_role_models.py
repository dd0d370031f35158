import functools
import html.parser

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxtext as jt
from jaxtext.cli.app import app
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.roles.priors import Grouping, word_prior
from jaxtext.report.page.evidence import EMPTY_WORDS
from jaxtext.samplers.held_out.cpu_roles import token_labels
from tests.contract.write_saved_runs import SAVED
from tests.models.roles.articles import CUES, FILLERS, MODELS, papers, planted
from tests.oracles import enumerate_posterior, log_dirichlet_multinomial

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
# These tests compile one tagger between them.
recipes = pytest.mark.xdist_group("recipes")


@functools.cache
def on_papers(name):
    """A stored fit of two chains, which spares compiling. The contract tests make fresh ones."""
    return jt.load(SAVED / "format-1" / f"{name}.jaxtext")


def accuracy(model, training, names=None):
    fit = model.fit(training, num_chains=1, num_sweeps=40)
    scores = jt.label_scores(fit, planted(20, 1, names=names), num_resamples=0)
    assert scores.loc["accuracy", "baseline"] < 0.4
    return scores.loc["accuracy", "value"]


def test_the_word_prior_follows_the_thesiss_example():
    counts = np.array([[10, 0, 0, 3, 5], [1, 2, 3, 4, 5]])
    np.testing.assert_allclose(word_prior(counts, [[0, 4], []], "counts", 18)[0], [10, 1, 1, 1, 5])
    prior = word_prior(counts, [[0, 1, 4], []], "one", 16)
    np.testing.assert_allclose(prior, [[10, 1 / 3, 1 / 3, 1 / 3, 5], [3.2] * 5])


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("global", [0, 0, 0, 0, 0, 0, 0]),
        ("section", [0, 0, 1, 1, 1, 1, 2]),
        ("position", [1, 3, 0, 1, 2, 3, 2]),
        ("section-position", [1, 3, 4, 5, 6, 7, 10]),
    ],
)
def test_sentences_are_grouped(name, groups):
    sections = [["A", "a", "b", "b", "b", "b", "new"]]
    places = Places(jt.Corpus.from_sentences([["x"] * 7], sections))
    assert Grouping(name, ["a", "b"]).members(places).tolist() == groups


def test_new_tokens_are_labelled_as_enumeration_says():
    rng = np.random.default_rng(0)
    likelihoods, prior = rng.uniform(0.1, 1, (5, 4)), rng.uniform(0.3, 2, (2, 2))
    sentences, switch_prior = np.array([0, 0, 0, 1, 1], np.int32), np.array([0.7, 1.5])

    def log_joint(z):
        x = z >= 2
        return (
            np.log(likelihoods[range(5), z]).sum()
            + log_dirichlet_multinomial(sentences[~x], z[~x], prior)
            + log_dirichlet_multinomial(0 * z[x], z[x] - 2, [[0.5, 0.5]])
            + log_dirichlet_multinomial(sentences, 1 - x, [switch_prior] * 2)
        )

    states, exact = enumerate_posterior(log_joint, [range(4)] * 5)
    given = likelihoods, sentences, prior, True, switch_prior, 0.5, 500
    runs = np.array(
        [token_labels(np.uint64(seed), *given) for seed in rng.integers(2**63, size=100)]
    )
    errors = runs.mean(0) - np.einsum("s,stk->tk", exact, states[..., None] == np.arange(2))
    assert (abs(errors) < 4 * runs.std(0) / 10).all()


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(jt.RoleTagger, marks=recipes),
        functools.partial(jt.SentLDA, "sentence"),
    ],
)
def test_two_cues_a_label_are_enough_without_any_labelled_sentence(model):
    assert accuracy(model(cue_words=CUES), planted(60, 0, labelled=0)) > 0.95


@pytest.mark.slow
def test_the_tagger_learns_any_labels_from_one_article_without_cues():
    names = {"setup": 7, "cook": 0, "serve": 2}
    assert accuracy(jt.RoleTagger(), planted(60, 0, labelled=1, names=names), names) > 0.95


@pytest.mark.slow
def test_the_taggers_defaults_suit_lone_sentences_in_another_script():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    words = {True: list("猫犬鳥魚"), False: list("赤青白黒")}
    articles = [[[*rng.choice(words[bool(label)], 2), "の"]] for label in truth]
    labels = [[label] if number < 20 else None for number, label in enumerate(truth)]
    fit = jt.RoleTagger().fit(jt.Corpus.from_sentences(articles, labels=labels))
    assert fit.predict(articles[20:])["label"].tolist() == truth[20:].tolist()


def test_one_chain_of_a_tagger_is_saved_as_that_chain(tmp_path):
    fit = on_papers("role-tagger")
    other = fit.chain(1 - fit.best_chain)
    other.save(tmp_path / "run.jaxtext")
    assert not np.array_equal(other.label_word, fit.label_word)
    np.testing.assert_array_equal(jt.load(tmp_path / "run.jaxtext").label_word, other.label_word)


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_probabilities_for_any_article(name):
    fit = on_papers(name)
    assert fit.labels == ("AIM", "OWN", "CONT", "MISC")
    np.testing.assert_allclose(fit.label_word.sum(1), 1)
    assert fit.top_words(3).index.tolist() == list(fit.labels)
    unseen = jt.Corpus.from_sentences(
        [["We propose cells", "qqq"], []], [["x", None], []], None, ["u", "v"]
    )
    for articles in unseen, "We propose cells. Qqq.", [["we propose cells", ""]]:
        table = fit.predict(articles)
        assert table.index.tolist() == [(0, 0), (0, 1)]
        np.testing.assert_allclose(table[list(fit.labels)].sum(axis=1), 1)
        assert table["label"].tolist() == table[list(fit.labels)].idxmax(axis=1).tolist()
    assert fit.predict([[]]).empty
    corpus = fit.corpus
    blind = jt.Corpus.from_sentences(
        [corpus.sentences.texts[:3]], [corpus.sentences.sections[:3]], None, ["ml"], ["a"]
    )
    pd.testing.assert_frame_equal(
        fit.predict(blind), fit.predict(corpus).iloc[:3], check_index_type=False
    )


def test_the_models_own_tables():
    topics = on_papers("multicorpus-lda").domain_topics(3)
    assert topics.shape == (6, 3)
    assert topics.index[:3].tolist() == [("ml", 0), ("ml", 1), ("bio", 0)]
    coefficients = on_papers("dmr").coefficients
    assert coefficients.shape == (7, 4)
    assert coefficients.loc["first person", "AIM"] > coefficients.loc["first person", "CONT"]


def test_dmr_learns_where_each_role_comes():
    fit = jt.DMR(cue_words=CUES).fit(planted(60, 0, labelled=0), num_chains=1, num_sweeps=60)
    assert fit.coefficients.loc["position"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: jt.SentLDA("clause"), "unit must be"),
        (lambda: jt.MulticorpusLDA(grouping="page"), "grouping must be"),
        (lambda: jt.DMR().fit(papers(), kernel="lanes"), "leave out kernel"),
        (lambda: jt.RoleTagger(cue_words=["we"]), "must map each label"),
        (lambda: jt.DMR(cue_words={"AIM": "we"}), "list of strings"),
        (lambda: jt.RoleTagger().fit(jt.Corpus.from_texts(["cat dog"])), "read_sentences"),
        (lambda: jt.RoleTagger().fit(jt.Corpus.from_sentences([["cat"]])), "nothing tells"),
        (lambda: jt.SentLDA().fit(jt.Corpus.from_sentences([["a"]], labels=[["x"]])), "from 2 to"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append((self.tags[-1] if self.tags else None, data))

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def marked(self):
        return " ".join(text for tag, text in self.texts if tag == "mark").lower()


@pytest.mark.parametrize("name", MODELS)
def test_the_page_keeps_text_as_text_and_marks_the_reasons(name, tmp_path):
    path = tmp_path / "page.html"
    jt.write_article(on_papers(name), papers(), path)
    page = Page(path)
    assert not {"script", "link", "img"} & set(page.tags)
    assert all(text in "".join(part for _, part in page.texts) for text in papers().sentences.texts)
    fit = on_papers(name)
    labels = fit.predict(papers())[list(fit.labels)].to_numpy().argmax(1)
    reasons = {reason for row in fit._reasons(fit._places(papers()), labels) for reason in row}
    words = {word for reason in reasons for word in reason.split() if word.islower()}
    words -= EMPTY_WORDS
    assert len(words) > 5
    assert all(word in page.marked() for word in words)
    with pytest.raises(FileExistsError):
        jt.write_article(on_papers(name), papers(), path)


@recipes
def test_the_command_line_fits_and_labels_an_article(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = planted(60, 0, labelled=0)
    rows = {"article": Places(corpus).docs, "sentence": corpus.sentences.texts}
    pd.DataFrame(rows).to_json("recipes.jsonl", orient="records", lines=True)
    (tmp_path / "cues.txt").write_text("\n".join(f"{k}: {', '.join(v)}" for k, v in CUES.items()))
    (tmp_path / "new.txt").write_text(
        "Chop it and rinse well. Then fry and roast it. Slice, enjoy!"
    )

    def run(command):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == 0, result.output
        return result.output

    fit = "fit recipes.jsonl --model role-tagger --cue-words cues.txt --chains 1 --sweeps 40"
    assert "simmer" in run(f"{fit} --set word_scale=0.3 --out run.jaxtext")
    run("apply run.jaxtext new.txt --out labels.csv")
    assert pd.read_csv("labels.csv")["label"].tolist() == ["setup", "cook", "serve"]
    run("apply run.jaxtext new.txt --out new.html")
    marks = [text.lower() for tag, text in Page(tmp_path / "new.html").texts if tag == "mark"]
    assert "roast" in " ".join(marks)
    assert all(set(mark.split()) - set(FILLERS) for mark in marks)
