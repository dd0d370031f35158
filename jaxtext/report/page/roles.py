"""The report's sections on sentence roles, from the model's labels for a sample of articles."""

import numpy as np
import pandas as pd

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import sentences_of
from jaxtext.models.core.capabilities import LabelsSentences
from jaxtext.report.page.passages import Passages, sentence_text
from jaxtext.report.page.values import Json, best, clipped, percent, rounded
from jaxtext.report.page.words import ranked_words, search_index, word_frequencies

_MAX_ARTICLES = 100
_MAX_SENTENCES = 3000
_MAX_SHOWN_EACH = 150
_MIN_EXAMPLE_TOKENS = 5
_DISTINCTIVE_RATIO = 1.5


def role_sections(fit: LabelsSentences) -> list[Json]:
    sample = _sample(fit.corpus)
    table = fit.predict(sample)
    chances, sentences = table[list(fit.labels)].to_numpy(float), _as_documents(sample)
    return [_roles(fit, sentences, chances, len(sample)), _articles(sample, chances)]


def _sample(corpus: Corpus) -> Corpus:
    """Articles spread through the corpus, few enough to label quickly."""
    filled, sizes = np.flatnonzero(corpus.lengths), np.diff(sentences_of(corpus).doc_offsets)
    count = np.clip(_MAX_SENTENCES // sizes[filled].mean(), 1, min(_MAX_ARTICLES, len(filled)))
    return corpus[filled[np.linspace(0, len(filled) - 1, int(count)).astype(int)]]


def _as_documents(sample: Corpus) -> Corpus:
    """A document for each sentence, under its article's id."""
    sentences = sentences_of(sample)
    ids = tuple(pd.Index(sample.ids, dtype=object).repeat(np.diff(sentences.doc_offsets)))
    return Corpus(
        sample.words, sentences.offsets, sample.vocabulary, ids=ids, texts=sentences.texts
    )


def _roles(fit: LabelsSentences, sentences: Corpus, chances: np.ndarray, num_articles: int) -> Json:
    overall, labels = word_frequencies(fit.corpus), chances.argmax(1)
    shares = np.bincount(labels, minlength=len(fit.labels)) / len(labels)
    passages, entries = Passages(sentences, len(fit.labels)), []
    telling = sentences.lengths >= min(_MIN_EXAMPLE_TOKENS, np.median(sentences.lengths))
    for row, (name, own) in enumerate(zip(fit.labels, fit.label_word, strict=True)):
        colours = (own > _DISTINCTIVE_RATIO * overall).astype(int).take
        scores = np.where(telling, chances[:, row], -np.inf)
        examples = [
            passages.of(sentence, colours) | {"score": f"probability {percent(scores[sentence])}"}
            for sentence in best(scores, passages.per_entry).tolist()
        ]
        facts = {"id": row, "name": clipped(name), "size": rounded([shares[row]])[0]}
        entries.append(ranked_words(sentences.vocabulary, own, overall) | facts)
        entries[-1]["documents"] = examples
    ids = np.arange(len(entries))
    return {
        "key": "roles",
        "title": "Roles",
        "total": len(entries),
        "sizeIs": "share of sentences",
        "about": "What a sentence does in its article. Shares and examples are model-labelled, "
        f"in {num_articles:,} of the {len(fit.corpus):,} training articles.",
        "documentsTitle": "Sentences most likely to have this role",
        "slider": 3,
        "entries": entries,
        "index": search_index(fit.corpus, fit.label_word, np.ones(len(ids)), ids),
    }


def _articles(sample: Corpus, chances: np.ndarray) -> Json:
    def row(sentence: int) -> list[str | int]:
        text = sentence_text(sample, sentence, max_words=200)
        return [
            clipped(text, 500),
            int(chances[sentence].argmax()),
            percent(chances[sentence].max()),
        ]

    entries, starts = [], sentences_of(sample).doc_offsets.tolist()
    for doc, name in enumerate(sample.ids):
        numbers = range(starts[doc], starts[doc + 1])
        rows = [row(sentence) for sentence in numbers[:_MAX_SHOWN_EACH]]
        facts = {"id": doc, "name": clipped(name), "size": len(numbers), "documents": []}
        entries.append(facts | {"label": clipped(rows[0][0]), "sentences": rows})
    return {
        "key": "articles",
        "title": "Articles",
        "total": len(entries),
        "sizeIs": "sentences",
        "sizeIsCount": True,
        "about": "Those articles, with each sentence's likeliest role and its probability.",
        "entries": entries,
    }
