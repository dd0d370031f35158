"""Simulated studies, whose true effects and themes are known."""

import numpy as np
from scipy import optimize, special

import jaxtext as jt

NUM_TOPICS, NUM_WORDS, NUM_COMMON = 6, 500, 30
DOCUMENTS = {12: 2000, 30: 1000, 100: 500, 200: 400}
# Fixed before any fit was run.
NEWSGROUPS = {
    "sci.space": ["space", "nasa", "orbit", "launch", "moon"],
    "sci.crypt": ["encryption", "key", "clipper", "privacy", "nsa"],
    "sci.med": ["doctor", "disease", "medical", "patients", "treatment"],
    "rec.sport.hockey": ["hockey", "nhl", "playoffs", "goal", "puck"],
    "rec.motorcycles": ["bike", "motorcycle", "ride", "helmet", "riding"],
    "talk.politics.guns": ["gun", "guns", "firearms", "weapons", "handgun"],
}


def _topics(rng: np.random.Generator, size: int = NUM_TOPICS, common: bool = False) -> np.ndarray:
    """Topics over words of Zipf's frequencies. With ``common``, all share a fifth of them."""
    frequencies = 1 / np.arange(20, NUM_WORDS + 20)
    topic_word = rng.dirichlet(30 * frequencies / frequencies.sum(), size)
    shared = np.full((size, NUM_COMMON), 0.2 / NUM_COMMON)
    return np.hstack([0.8 * topic_word, shared]) if common else topic_word


def _dirichlet(rng: np.random.Generator, shapes: np.ndarray) -> np.ndarray:
    draws = rng.gamma(shapes) + 1e-30
    return draws / draws.sum(1, keepdims=True)


def _corpus(rng, lengths, doc_topic, topic_word, **covariates) -> jt.Corpus:
    counts = rng.multinomial(lengths, doc_topic @ topic_word)
    words = [f"w{word}" for word in range(topic_word.shape[1])]
    return jt.Corpus.from_counts(counts, words, covariates=covariates)


def known_effect(
    length: int, common: bool, correlated: bool, seed: int, scale: float = 1
) -> tuple[jt.Corpus, np.ndarray, np.ndarray]:
    """A corpus in which a party moves share from topic 1 to 0; its topics; and the true effects.

    Mixtures are Dirichlet, or logistic normal with three pairs of topics that go together.
    """
    rng = np.random.default_rng([length, common, correlated, seed])
    topic_word, base = _topics(rng, common=common), rng.dirichlet(np.full(NUM_TOPICS, 15))
    moves = np.r_[1, -1, np.zeros(NUM_TOPICS - 2)]
    covariance = 2.25 * (np.eye(NUM_TOPICS) + 0.7 * np.roll(np.eye(NUM_TOPICS), 3, axis=0))

    def mixtures(party: np.ndarray) -> np.ndarray:
        if not correlated:
            return _dirichlet(rng, base + 0.6 * base[1] * party[:, None] * moves)
        noise = rng.multivariate_normal(0 * base, covariance, len(party))
        return special.softmax(np.log(base) + noise + 0.7 * party[:, None] * moves, axis=1)

    party = rng.integers(2, size=round(DOCUMENTS[length] * scale))
    lengths = 1 + rng.poisson(length - 1, len(party))
    truth = mixtures(np.ones(200_000)).mean(0) - mixtures(np.zeros(200_000)).mean(0)
    return _corpus(rng, lengths, mixtures(party), topic_word, party=party), topic_word, truth


def counterparts(fit: jt.LDAFit, topic_word: np.ndarray) -> np.ndarray:
    """The true topic that each fitted one stands for."""
    overlap = np.minimum(fit.topic_word[:, None], topic_word).sum(2)
    return optimize.linear_sum_assignment(overlap, maximize=True)[1]


def speakers(size: int, seed: int) -> jt.Corpus:
    """Speakers with tastes of their own, and from 5 to 45 speeches each."""
    rng = np.random.default_rng([size, seed])
    tastes = rng.dirichlet(np.full(NUM_TOPICS, 2), size)
    speaker = np.arange(size).repeat(np.linspace(5, 45, size).astype(int))
    doc_topic = _dirichlet(rng, 2 * tastes[speaker])
    return _corpus(rng, rng.poisson(60, len(speaker)), doc_topic, _topics(rng), speaker=speaker)


def of_lengths(lengths: np.ndarray, seed: int) -> jt.Corpus:
    """Documents that differ only in length, from topics of very unequal sizes."""
    rng, sizes = np.random.default_rng(seed), 0.55 ** np.arange(NUM_TOPICS)
    doc_topic = _dirichlet(rng, np.tile(sizes / sizes.sum(), (len(lengths), 1)))
    return _corpus(rng, lengths, doc_topic, _topics(rng, common=True))


def themes(seed: int) -> tuple[jt.Corpus, dict[str, list[str]], np.ndarray, int]:
    """A corpus of 8 themes; keywords and true shares for three; and a number of topics to fit.

    The three hold 19%, 12% and 5% of the tokens. Their keywords are five of the 15 words that most
    set each apart. The fit has two topics to spare, which is what lets a named one collapse.
    """
    rng, sizes = np.random.default_rng(seed), np.r_[0.19, 0.12, 0.05, np.full(5, 0.128)]
    topic_word = _topics(rng, len(sizes), common=True)
    doc_topic = _dirichlet(rng, np.tile(sizes, (1000, 1)))
    corpus = _corpus(rng, rng.poisson(80, 1000), doc_topic, topic_word)
    telling = np.argsort(-(topic_word**2) / topic_word.sum(0), axis=1)[:3, :15:3]
    keywords = {f"theme {k}": [f"w{word}" for word in own] for k, own in enumerate(telling)}
    return corpus, keywords, doc_topic[:, :3], len(sizes) + 2
