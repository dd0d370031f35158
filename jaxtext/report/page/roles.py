"""The report's sections on sentence roles, from the model's labels for a sample of articles."""

from itertools import pairwise

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places, sentences_of
from jaxtext.models.core.capabilities import LabelsSentences
from jaxtext.ops.tables import best
from jaxtext.report.page.copies import Copies
from jaxtext.report.page.evidence import Evidence, sentence_text, spelled_out
from jaxtext.report.page.headings import document_id
from jaxtext.report.page.sections import Section
from jaxtext.report.page.values import clipped, rounded
from jaxtext.report.page.words import ranked_words, search_index, word_frequencies

_MAX_ARTICLES = 100
_MAX_SENTENCES = 3000
_MAX_SHOWN_EACH = 150
_MAX_CHARACTERS = 1000
_NUM_EXAMPLES = 5
_MIN_EXAMPLE_TOKENS = 5


def role_sections(fit: LabelsSentences) -> list[Section]:
    evidence = Evidence(fit, _sample(fit.corpus))
    return [_roles(fit, evidence), _articles(evidence)]


def _sample(corpus: Corpus) -> Corpus:
    """Articles spread through the corpus, few enough to label quickly."""
    filled, sizes = np.flatnonzero(corpus.lengths), np.diff(sentences_of(corpus).doc_offsets)
    count = np.clip(_MAX_SENTENCES // sizes[filled].mean(), 1, min(_MAX_ARTICLES, len(filled)))
    return corpus[filled[np.linspace(0, len(filled) - 1, int(count)).astype(int)]]


def _roles(fit: LabelsSentences, evidence: Evidence) -> Section:
    sample, overall = evidence.corpus, word_frequencies(fit.corpus)
    places = Places(sample)
    copies = Copies(Corpus(sample.words, places.sentences.offsets, sample.vocabulary))
    shares = np.bincount(evidence.labels, minlength=len(fit.labels)) / len(places)
    telling = places.lengths >= min(_MIN_EXAMPLE_TOKENS, np.median(places.lengths))
    entries, label_word = [], fit.label_word
    for role, (name, meaning) in enumerate(spelled_out(fit)):
        # A sentence's evidence is for its own label, so only those that have this one will do.
        chances = np.where(evidence.labels == role, evidence.chances[:, role] + telling, -np.inf)
        ranked = best(chances, _MAX_SHOWN_EACH)
        rows = [row for row, *_ in copies.groups(ranked, _NUM_EXAMPLES)]
        examples = [
            sentence | {"article": int(places.docs[row]), "section": ""}
            for row, sentence in zip(rows, evidence.of(rows, _MAX_CHARACTERS), strict=True)
        ]
        entry = ranked_words(sample.vocabulary, label_word[role], overall)
        entry |= {"id": role, "name": name, "meaning": meaning, "sentences": examples}
        entries.append(entry | {"size": rounded([shares[role]])[0]})
    ids = np.arange(len(entries))
    explorer = {
        "total": len(entries),
        "sizeIs": "share of sentences",
        "sentencesTitle": "Sentences most likely to have this role",
        "slider": 3,
        "entries": entries,
        "index": search_index(fit.corpus, label_word, np.ones(len(ids)), ids),
    }
    about = (
        "What a sentence does in its article. Shares and examples are model-labelled, in "
        f"{len(sample):,} of the {len(fit.corpus):,} training articles."
    )
    return Section("roles", about, explorer=explorer)


def _articles(evidence: Evidence) -> Section:
    sample, entries = evidence.corpus, []
    for doc, (start, end) in enumerate(pairwise(sentences_of(sample).doc_offsets.tolist())):
        name, opening = document_id(sample, doc, "Article"), clipped(sentence_text(sample, start))
        entry = {"id": doc, "name": name, "size": end - start, "label": opening}
        shown = evidence.of(range(start, end)[:_MAX_SHOWN_EACH], _MAX_CHARACTERS)
        entries.append(entry | {"sentences": shown})
    explorer = {"total": len(entries), "sizeIs": "sentences", "sizeIsCount": True}
    about = (
        "Those articles, with each sentence's likeliest role, its probability, and the words that "
        "speak most for it. A sentence's place and neighbours can count too. The model has seen "
        "these articles, so it is surer of them than it would be of new ones."
    )
    return Section("articles", about, explorer=explorer | {"entries": entries})
