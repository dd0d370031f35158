import itertools

import numpy as np
import pytest
from gensim.corpora import Dictionary
from scipy import sparse, stats

import jaxtext as jt
from jaxtext.corpus.bylines import Bylines
from jaxtext.evaluation.perplexity import _shuffled
from jaxtext.models.authors import profiles
from jaxtext.models.authors.profiles import TopicProfiles, WordProfiles
from jaxtext.samplers.held_out import cpu_topics, fixed_topics
from jaxtext.samplers.held_out.fixed_topics import FixedTopics
from tests.oracles import log_dirichlet_multinomial

TOPICS = np.array([[0.6, 0.3, 0.08, 0.02], [0.05, 0.15, 0.3, 0.5]])
ALPHA = np.array([0.3, 0.9])
WORDS = np.array([0, 3, 1])
VOCABULARY = tuple("abcd")
NUM_REPEATS = 40


def documents(*texts):
    words = [VOCABULARY.index(letter) for text in texts for letter in text]
    return jt.Corpus(np.array(words, int), np.cumsum([0, *map(len, texts)]), VOCABULARY)


def probability(words, topics=TOPICS, priors=ALPHA[None]):
    """Summed over every token's topic and owner: 8 assignments for three tokens and one owner."""
    total, size = 0.0, len(words)
    for owners in itertools.product(range(len(priors)), repeat=size):
        for z in itertools.product(range(len(topics)), repeat=size):
            mixtures = np.exp(log_dirichlet_multinomial(owners, z, priors))
            total += mixtures * topics[z, words].prod() / len(priors) ** size
    return total


@pytest.fixture
def unbiased(monkeypatch):
    """Check an estimator's mean over seeds against its own standard error."""

    def check(log_estimate, exact, precision=0.003):
        values = []
        for seed in np.random.default_rng(0).integers(2**63, size=NUM_REPEATS, dtype=np.uint64):
            for module in fixed_topics, profiles:
                monkeypatch.setattr(module, "seed_from", lambda words, seed=seed: seed)
            values.append(np.exp(log_estimate()))
        assert 0 < stats.sem(values) < precision * exact
        assert abs(np.mean(values) - exact) < 4 * stats.sem(values)

    return check


@pytest.fixture
def sampled(monkeypatch):
    monkeypatch.setattr(cpu_topics, "MAX_SUMMED", 0)


def score(text="adb", topics=TOPICS, **options):
    return jt.perplexity(topics, documents(text), alpha=ALPHA, **options).log_likelihood


def test_left_to_right_is_the_sum_over_eight_assignments(unbiased, sampled):
    unbiased(lambda: score(method="left-to-right"), probability(WORDS))


def test_left_to_right_is_unbiased_when_particles_are_resampled(unbiased, sampled):
    # Each word overturns what the earlier ones said, and there are more than the moves revisit.
    words, topics = np.array([1, 0, 0, 3, 3, 0, 3, 3, 0, 0, 0]), TOPICS**3
    topics /= topics.sum(1, keepdims=True)
    text = "".join(VOCABULARY[word] for word in words)
    exact = probability(words, topics)
    unbiased(lambda: score(text, topics, method="left-to-right"), exact, precision=0.02)


def test_completion_is_a_ratio_of_such_sums(unbiased, sampled):
    words = _shuffled(documents("adb")).words
    unbiased(score, probability(words) / probability(words[:2]))


def test_completion_is_the_same_for_sorted_tokens_and_beats_the_unigram_model():
    rng = np.random.default_rng(0)
    words = [rng.choice(4, 40, p=row) for row in rng.dirichlet(ALPHA, 50) @ TOPICS]
    texts = ["".join(VOCABULARY[word] for word in row) for row in words]
    as_written, in_order = documents(*texts), documents(*map(sorted, texts))
    found = jt.perplexity(TOPICS, in_order, alpha=ALPHA)
    assert found == jt.perplexity(TOPICS, as_written, alpha=ALPHA)
    assert found.value < jt.perplexity([ALPHA @ TOPICS], in_order, alpha=1).value


def test_completion_scores_each_later_word_given_the_seen_ones_alone():
    words = _shuffled(documents("adb")).words
    exact = probability(words[[0, 1]]) * probability(words[[0, 2]]) / probability(words[:1]) ** 2
    assert score(words_seen=1) == pytest.approx(np.log(exact))
    marginals = [probability(WORDS[[place]]) for place in range(3)]
    assert score(words_seen=0) == pytest.approx(np.log(marginals).sum())


def test_completion_of_a_joint_paper_sums_over_its_authors_too(unbiased):
    priors = np.array([[0.1, 0.6], [0.5, 0.1], ALPHA])
    authors = TopicProfiles(FixedTopics(TOPICS), priors)
    exact = probability(WORDS, priors=priors[:2]) / probability(WORDS[:2], priors=priors[:2])
    paper = documents("adb"), Bylines(np.arange(2), np.array([0, 2]), 2)
    unbiased(lambda: authors.completions(*paper, np.array([2]))[0], exact)
    marginals = [probability([word], priors=priors[:2]) for word in WORDS]
    assert authors.completions(*paper, np.array([0])) == pytest.approx(np.log(marginals).sum())


def test_the_author_models_completion_sums_over_eight_attributions(unbiased):
    counts, words = np.array([[3, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]), np.array([0, 3, 0])

    def total(words):
        choices = itertools.product(range(2), repeat=len(words))
        logs = [log_dirichlet_multinomial(x, words, counts[:2] + 0.2) for x in choices]
        return np.exp(logs).mean()

    authors = WordProfiles(sparse.csr_array(counts), 0.2)
    unbiased(lambda: authors.completion(np.arange(2), words, 2), total(words) / total(words[:2]))


def test_the_author_model_adds_the_seen_words_to_a_sole_author():
    authors = WordProfiles(sparse.csr_array([[3, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]), 0.2)
    bylines = Bylines(np.array([0, 5, 0, 1, 1]), np.array([0, 1, 2, 4, 5]), 6)
    papers, seen = documents("adaab", "bb", "c", "a"), np.array([3, 1, 0, 1])
    exact = [5.2 / 7.8 * 0.2 / 7.8, 1.2 / 1.8, (1.2 / 4.8 + 0.2 / 1.8) / 2, 1]
    np.testing.assert_allclose(np.exp(authors.completions(papers, bylines, seen)), exact)


def test_any_librarys_matrix_is_matched_by_spelling():
    test, order = documents("adbba", "ccd", ""), [2, 0, 3, 1]
    words = [VOCABULARY[word] for word in order]
    expected = jt.perplexity(TOPICS, test, alpha=ALPHA, words_seen=0)
    counts = (TOPICS * [[700], [30]])[:, order]
    for matrix, vocabulary in [
        (counts, words),
        (counts.astype(np.float32).tolist(), {word: column for column, word in enumerate(words)}),
        (sparse.csr_array(counts), Dictionary([[word] for word in words])),
    ]:
        found = jt.perplexity(matrix, test, alpha=ALPHA, words_seen=0, vocabulary=vocabulary)
        assert found.value == pytest.approx(expected.value)


@pytest.mark.parametrize("method", ["completion", "left-to-right"])
def test_words_that_the_topics_cannot_give_are_counted_and_skipped(method):
    topics, options = TOPICS * [1, 1, 0, 1], {"alpha": 0.5, "method": method}
    found = jt.perplexity(topics, documents("acdcb", "cc"), **options)
    assert found.value == jt.perplexity(topics, documents("adb"), **options).value
    seen = 2 if method == "completion" else 0
    assert (found.num_skipped, found.num_seen, found.num_scored) == (4, seen, 3 - seen)
    assert found.method == method


def test_a_word_too_rare_for_float32_keeps_its_probability():
    topics = np.array([[1, 1, 1, 1e-60], [1, 1, 1, 3e-60]]) / 3
    found = score("d", topics, method="left-to-right")
    assert found == pytest.approx(np.log(probability([3], topics)))


def test_the_standard_error_is_the_spread_between_test_sets():
    rng = np.random.default_rng(0)

    def test_set():
        sizes, mixtures = rng.integers(2, 30, 40), rng.dirichlet(ALPHA, 40)
        words = [rng.choice(4, n, p=p) for n, p in zip(sizes, mixtures @ TOPICS, strict=True)]
        return jt.Corpus(np.concatenate(words), np.cumsum([0, *sizes]), VOCABULARY)

    scores = [jt.perplexity(TOPICS[:1], test_set(), alpha=1, words_seen=0) for _ in range(200)]
    ratio = np.mean([s.stderr for s in scores]) / np.std([s.value for s in scores], ddof=1)
    assert abs(ratio - 1) < 4 / np.sqrt(2 * len(scores))
    assert np.isnan(jt.perplexity(TOPICS, documents("adb"), alpha=1).stderr)


@pytest.mark.parametrize(
    ("topics", "options", "message"),
    [
        (TOPICS.T, {}, "transpose"),
        (np.log(TOPICS), {}, "not negative"),
        (TOPICS * np.nan, {}, "finite"),
        (TOPICS, {"alpha": None}, "give alpha"),
        (TOPICS, {"alpha": [1, 1, 1]}, "give alpha"),
        (TOPICS, {"alpha": [1, 0]}, "alpha must be a positive"),
        (TOPICS, {"method": "authors"}, "method must be one of"),
        (TOPICS, {"method": "left-to-right", "words_seen": 1}, "goes with"),
        (TOPICS, {"words_seen": -1}, "words_seen must be"),
        (TOPICS, {"words_seen": 3}, "No token is left"),
        (TOPICS, {"vocabulary": list("wxyz")}, "3 unknown words"),
        (TOPICS, {"vocabulary": list("abca")}, "more than once"),
        (jt.LDA(2), {}, "model.fit"),
    ],
)
def test_mistakes_are_named(topics, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jt.perplexity(topics, documents("adb"), **{"alpha": ALPHA} | options)
