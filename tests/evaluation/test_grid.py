import numpy as np
import pytest

import jaxtext as jt
from jaxtext.evaluation import grid as grid_module
from jaxtext.inference.plans import Options
from tests.report.saved import fitted

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")
SHORT = {"num_chains": 2, "num_sweeps": 40, "burn_in": 20}


@pytest.fixture(scope="module")
def parts():
    rng = np.random.default_rng(0)
    documents = [[f"w{doc % 3}_{w}" for w in rng.integers(8, size=30)] for doc in range(60)]
    return jt.Corpus.from_tokens(documents).split(0.2, seed=0)


@pytest.fixture
def batches(monkeypatch):
    sizes, sample = [], grid_module.sample

    def counted(jobs, progress):
        sizes.append(len(jobs))
        return sample(jobs, progress)

    monkeypatch.setattr(grid_module, "sample", counted)
    return sizes


def test_the_grid_finds_the_planted_number_of_topics_and_resumes(parts, tmp_path, batches):
    models = [jt.LDA(1), jt.LDA(3)]
    jt.grid(models[:1], *parts, folder=tmp_path, **SHORT | {"num_sweeps": 25})
    table = jt.grid(models, *parts, folder=tmp_path, **SHORT)
    assert table["num_topics"].tolist() == [1, 3]
    assert table["perplexity"][1] < 0.5 * table["perplexity"][0]
    assert table["coherence"][1] > table["coherence"][0]
    assert table["stability"][1] > 0.9
    assert [jt.load(path).num_sweeps for path in table["run"]] == [40, 40]
    assert jt.grid(models, *parts, folder=tmp_path, **SHORT).equals(table)
    assert batches == [1, 1, 1]
    lines = [ax.lines[0].get_ydata().tolist() for ax in jt.plot_grid(table).axes]
    assert lines == table[["perplexity", "coherence", "stability"]].T.to_numpy().tolist()


def test_only_settings_that_differ_in_priors_share_a_batch(parts):
    options = Options(num_sweeps=10, engine="jax")
    models = {"a": jt.LDA(3, alpha=0.1), "b": jt.LDA(2, alpha=0.1), "c": jt.LDA(3, alpha=5.0)}
    models["learned"] = jt.LDA(3)
    jobs = {name: model._job(parts[0], options, None, False) for name, model in models.items()}
    assert list(grid_module._batches(jobs)) == [["a", "c"], ["b"], ["learned"]]


@pytest.mark.slow
def test_priors_run_as_one_batch_and_equal_their_own_fits(parts, batches):
    models = [jt.LDA(3, alpha=0.1), jt.LDA(3, alpha=5.0), jt.LDA(3, alpha=0.1)]
    table = jt.grid(models, *parts, engine="jax", **SHORT)
    assert batches == [2]
    for model, score in zip(models, table["perplexity"], strict=True):
        alone = jt.perplexity(model.fit(parts[0], engine="jax", **SHORT), parts[1])
        assert score == pytest.approx(alone.value, rel=1e-6)
    assert table["perplexity"][0] != table["perplexity"][1]


def test_bad_grids_are_refused_before_any_fit(parts, batches):
    with pytest.raises(TypeError, match="list of sampled models"):
        jt.grid([jt.NaiveBayes()], *parts)
    with pytest.raises(ValueError, match="author"):
        jt.grid([jt.LDA(2), jt.AuthorTopic(2)], *parts)
    with pytest.raises(ValueError, match="no word"):
        jt.grid([jt.LDA(2)], parts[0], ["unheard of"])
    with pytest.raises(ValueError, match="two or more known words"):
        jt.grid([jt.LDA(2)], parts[0], [["w0_1"], ["w0_2", "unheard"]])
    assert not batches


def test_role_models_are_scored_on_labelled_sentences(monkeypatch):
    fit = fitted("role-tagger")
    monkeypatch.setattr(grid_module, "sample", lambda *_: [fit])
    table, expected = jt.grid([fit.model], fit.corpus, fit.corpus), jt.label_scores(fit, fit.corpus)
    assert table.loc[0, ["accuracy", "baseline", "macro_f1"]].tolist() == [
        *expected.loc["accuracy", ["value", "baseline"]],
        expected.loc["macro_f1", "value"],
    ]
    assert "accuracy" in jt.plot_grid(table, "word_scale").axes[0].get_ylabel()


@pytest.mark.slow
def test_role_models_and_topic_models_share_a_table():
    corpus = fitted("role-tagger").corpus
    table = jt.grid([jt.RoleTagger(), jt.LDA(2)], corpus, corpus, **SHORT)
    assert table["accuracy"][0] > table["baseline"][0]
    assert table["accuracy"].isna().tolist() == table["perplexity"].notna().tolist() == [0, 1]


@pytest.mark.parametrize("name", ["role-tagger", "sent-lda-w", "multicorpus-lda", "dmr"])
def test_sentences_that_cannot_score_a_role_model_are_refused_before_any_fit(name, batches):
    fit = fitted(name)
    words = [[" ".join(fit.vocabulary)]]
    for validation, cause in [
        (words[0], "whole documents"),
        (jt.Corpus.from_sentences(words), "has a label"),
        (jt.Corpus.from_sentences(words, labels=[["other"]]), "spell them alike"),
    ]:
        with pytest.raises(ValueError, match=cause):
            jt.grid([fit.model], fit.corpus, validation)
    assert not batches


def test_models_are_compared_by_paired_errors(parts):
    models = [jt.LDA(1), jt.LDA(3), jt.LDA(3, beta=0.0101)]
    # Documents of very unequal difficulty: the last ones mix all the themes.
    mixed = [[f"w{word % 3}_{word % 8}" for word in range(30)]] * 2
    validation = parts[1]._concatenate(jt.Corpus.from_tokens(mixed, ids=["x", "y"]))
    table = jt.grid(models, parts[0], validation, **SHORT)
    np.testing.assert_allclose(table["difference"], table["perplexity"] - table["perplexity"].min())
    assert table["advice"][0] == "worse"
    assert table["advice"][table["perplexity"].idxmin()] == "best"
    assert table["paired_stderr"][1:].max() < 0.1 * table["stderr"][1:].min()
