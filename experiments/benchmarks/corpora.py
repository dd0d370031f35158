"""The benchmark corpora, as plain arrays that every library reads alike."""

from pathlib import Path

import numpy as np
import pandas as pd

import jaxtext as jt

GENERATED_LENGTH = 250
# Distinct training tokens, how often they are repeated, words, and the length of a document.
GPU_SIZES = {"NIPS-sized": (2_300_000, 1, 13_600, 1330), "100M": (5_000_000, 20, 100_000, 250)}
_CUES = {"cue_words": {"own": ["w0"], "past": ["w1"], "aim": ["w2"]}}
GPU_MODELS = {
    "LDA": jt.LDA(100),
    "LDA, fixed priors": jt.LDA(100, learn_priors=False),
    "LDA with embeddings": jt.LDA(100),
    "AuthorTopic": jt.AuthorTopic(100),
    "AuthorModel": jt.AuthorModel(),
    "Sent-LDA-W": jt.SentLDA(**_CUES),
    "Sent-LDA-S": jt.SentLDA("sentence", **_CUES),
    "MulticorpusLDA": jt.MulticorpusLDA(**_CUES),
    "DMR": jt.DMR(**_CUES),
    "RoleTagger": jt.RoleTagger(**_CUES),
    "GraphLDA": jt.GraphLDA(3, 5),
    "HLDA": jt.HLDA(3, 5),
    "HPAM": jt.HPAM(),
}


def generated(
    num_tokens: int, num_words: int = 20_000, num_topics: int = 100, length: int = GENERATED_LENGTH
) -> jt.Corpus:
    """Documents drawn from LDA, with Zipf's law over the words and one to three authors each."""
    rng = np.random.default_rng(0)
    num_docs = num_tokens // length
    topic_word = rng.gamma(0.1, size=(num_topics, num_words)) / np.arange(10, num_words + 10)
    counts = rng.multinomial(length, rng.dirichlet(np.full(num_topics, 0.1), num_docs))
    topics = np.repeat(np.tile(np.arange(num_topics, dtype=np.uint8), num_docs), counts.ravel())
    words = np.empty(len(topics), np.int32)
    for topic, weights in enumerate(topic_word):
        own = np.flatnonzero(topics == topic)
        words[own] = rng.choice(num_words, len(own), p=weights / weights.sum())
    authors = [
        [f"a{n}" for n in rng.integers(num_docs // 3 + 1, size=size)]
        for size in rng.integers(1, 4, num_docs)
    ]
    offsets = np.arange(num_docs + 1) * length
    return jt.Corpus(words, offsets, tuple(f"w{n}" for n in range(num_words)), authors=authors)


def for_gpu(size: str, scale: float = 1) -> tuple[jt.Corpus, jt.Corpus]:
    """Generated training and test documents. Repeats save the time to generate 100M tokens."""
    num_tokens, repeats, num_words, length = GPU_SIZES[size]
    num_docs = max(int(scale * num_tokens / length), 4)
    corpus = generated((num_docs + 100) * length, max(int(scale * num_words), 200), length=length)
    return _repeated(corpus[:num_docs], repeats), corpus[num_docs:]


def for_model(name: str, corpus: jt.Corpus) -> jt.Corpus:
    """A generated corpus, with the embeddings or sentences that one of ``GPU_MODELS`` needs."""
    rng = np.random.default_rng(0)
    if "embeddings" in name:
        return corpus.replace(embeddings=rng.normal(size=(len(corpus), 48)))
    if not hasattr(GPU_MODELS[name], "cue_words"):
        return corpus
    words = np.array(corpus.vocabulary)[corpus.words].reshape(len(corpus), -1)
    articles = rng.permuted(words, axis=1).reshape(len(corpus), -1, 10).tolist()
    return jt.Corpus.from_sentences(articles, domains=[f"d{n % 2}" for n in range(len(corpus))])


def _repeated(corpus: jt.Corpus, times: int) -> jt.Corpus:
    offsets = np.append(0, np.tile(corpus.lengths, times).cumsum())
    authors = list(corpus.authors) * times
    return jt.Corpus(np.tile(corpus.words, times), offsets, corpus.vocabulary, authors=authors)


def read(name: str, data: Path) -> jt.Corpus:
    """ "kos", "ap", "20newsgroups", "nips", "10xnips", or a size such as "25M"."""
    if name == "nips":
        from experiments.authors.author_topic import read_nips

        return read_nips(data)
    if name == "10xnips":
        return _repeated(read("nips", data), 10)
    if name == "kos":
        return jt.read_corpus(data / "kos" / "docword.kos.txt.gz")
    if name == "ap":
        return jt.read_corpus(data / "ap" / "ap.dat", vocabulary=data / "ap" / "vocab.txt")
    if name == "20newsgroups":
        posts = pd.read_json(data / name / f"{name}.jsonl.gz", lines=True).query("split == 'train'")
        return jt.Corpus.from_texts(posts["text"], min_count=10)
    return generated(int(float(name.removesuffix("M")) * 1e6))


def prepare(name: str, data: Path, folder: Path) -> Path:
    """Write ``NAME.npz`` with each document's tokens shuffled.

    ``NAME-train.npz`` and ``NAME-test.npz`` hold nine tenths and a tenth of the documents.
    """
    path = folder / f"{name}.npz"
    if not path.exists():
        corpus, rng = read(name, data), np.random.default_rng(0)
        train, test = corpus.split(0.1, seed=0)
        for suffix, part in ("-train", train), ("-test", test), ("", corpus):
            words = part.words.copy()
            for first, stop in zip(part.offsets[:-1], part.offsets[1:], strict=True):
                rng.shuffle(words[first:stop])
            bylines = [";".join(byline) for byline in part.authors or ()]
            np.savez(
                folder / f"{name}{suffix}.npz",
                words=words,
                offsets=part.offsets,
                num_words=part.num_words,
                authors=np.array(bylines, str),
            )
    return path
