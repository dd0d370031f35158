import numpy as np
import pytest

import jaxtext as jt
from jaxtext import selection
from jaxtext.cli.app import main
from jaxtext.evaluation.paired import DocumentScores, paired_stderr
from tests.report import planted

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")


def scores_of(log_perplexity, num_topics, noise=0.01):
    """Documents that differ far more among themselves than between models."""
    sizes, difficulty = np.full(400, 50), np.random.default_rng(0).normal(size=400)
    own = np.random.default_rng(num_topics).normal(0, noise, 400)
    return DocumentScores(-sizes * (log_perplexity + difficulty + own - own.mean()), sizes, 0.0)


@pytest.fixture
def choose(monkeypatch):
    """Choose with a given curve of log perplexity in place of the fits' own."""

    def chosen(curve, noise=0.01, **options):
        tried = []

        def fit(model, *_, **__):
            tried.append(model.num_topics)
            return found

        def score(*_):
            return scores_of(curve(tried[-1]), tried[-1], noise)

        monkeypatch.setattr(jt.LDA, "fit", fit)
        monkeypatch.setattr(selection, "score_documents", score)
        return jt.choose_num_topics(planted.corpus(), **options)

    found = planted.fit()
    return chosen


@pytest.mark.xdist_group("planted")
class TestTheSearch:
    @pytest.mark.parametrize("truth", [1, 2, 5, 15, 40, 100])
    def test_it_finds_where_the_curve_levels_off(self, choose, truth):
        choice = choose(lambda k: 7 - 0.3 * np.log(min(k, truth)))
        assert choice.low == choice.best == pytest.approx(truth, rel=0.1)
        if choice.best >= truth:
            assert choice.high == choice.table["num_topics"].max() > truth
        assert len(choice.table) <= 16
        assert choice.reason.startswith(f"Use {choice.best} topic")

    def test_gains_too_small_to_matter_are_mentioned_and_not_taken(self, choose):
        def curve(k):
            return 7 - 0.2 * np.log2(min(k, 16)) - 0.03 * np.log2(max(k / 16, 1))

        choice = choose(curve)
        assert (choice.low, choice.best, choice.high) == (16, 16, 16)
        assert "32 topics predict 3.0% better still" in choice.reason
        finer = choose(curve, min_gain=0.01, max_topics=100)
        assert finer.best > 90
        assert jt.plot_num_topics(choice).lines[-1].get_xdata() == [16, 16]

    def test_gains_that_are_noise_leave_one_topic(self, choose):
        assert choose(lambda k: 7 - 0.001 * np.log2(min(k, 4)), noise=0.1).best == 1

    def test_weak_topics_are_still_counted(self, choose):
        assert choose(lambda k: 7 - 0.02 * np.log2(min(k, 16))).best == 16

    def test_the_command_line_fits_what_it_chose(self, choose, tmp_path, monkeypatch, capsys):
        choice, fitted = choose(lambda k: 7 - np.log(min(k, 3))), []
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(jt, "choose_num_topics", lambda *_, **__: choice)
        monkeypatch.setattr(jt.LDA, "fit", lambda m, *_, **__: fitted.append(m) or planted.fit())
        (tmp_path / "d.csv").write_text("text\napple pear\nnail saw\n")
        for options, said in [
            ("--topics Auto --beta 0.5 --plot k.png", choice.reason),
            ("--topics many", "whole number or auto"),
            ("--topics auto --model lsa", "for lda and author-topic"),
            ("--plot other.png", "give both"),
            ("--topics auto --plot k.doc", "must end in"),
        ]:
            with pytest.raises(SystemExit):
                main(f"fit d.csv {options}".split())
            assert said in capsys.readouterr().err
        assert fitted == [jt.LDA(3, beta=0.5)]
        assert (tmp_path / "k.png").read_bytes().startswith(b"\x89PNG")


def test_paired_errors_leave_out_the_documents_difficulty_and_add_the_chains():
    one, other = scores_of(7, 1), scores_of(7, 2)
    # The standard deviation of 400 values is itself known to 3.5%.
    assert paired_stderr(one, other) == pytest.approx(0.01 * (2 / 400) ** 0.5, rel=0.12)
    assert paired_stderr(one, other._replace(chain_variance=0.01)) == pytest.approx(0.1, rel=1e-3)


def test_held_out_words_are_known():
    corpus = jt.Corpus.from_tokens([[*"abcdefgh", f"own{doc}"] for doc in range(30)])
    parts = [held_out for _, held_out in selection._parts(corpus, 0)]
    assert sorted(name for part in parts for name in part.ids) == list(range(30))
    rows = np.array(corpus.vocabulary)[np.hstack([part.words for part in parts])].reshape(30, 8)
    assert {"".join(sorted(row)) for row in rows} == {"abcdefgh"}


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(ValueError, match="needs 20 documents"):
        jt.choose_num_topics(planted.corpus()[:19])
    with pytest.raises(TypeError, match="LDA or an AuthorTopic"):
        jt.choose_num_topics(planted.corpus(), jt.HLDA())
    with pytest.raises(ValueError, match="min_gain"):
        jt.choose_num_topics(planted.corpus(), min_gain=5)
    with pytest.raises(ValueError, match="too few words"):
        jt.choose_num_topics(jt.Corpus.from_tokens([[f"w{doc}"] * 2 for doc in range(30)]))


@pytest.mark.slow
@pytest.mark.parametrize("model", [None, jt.AuthorTopic(1)])
def test_the_planted_number_is_found(model):
    corpus = planted.corpus().replace(authors=planted.corpus().labels)
    assert jt.choose_num_topics(corpus, model, num_sweeps=100).best == 3
